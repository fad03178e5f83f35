//! A project's own tools, proxied servers and user-level files, in the real assistants.

use std::path::PathBuf;

use htx_scripted_model::ToolCall;
use htx_testkit::{Scratch, assert_has, assert_lacks, assert_once};
use serde_json::{Value, json};

use crate::{Trial, result};

crate::for_each_assistant!(calls_the_tool_of_the_guide, calls_a_proxied_tool, reads_the_user_level_files);

fn call(tool: &str, arguments: Value) -> ToolCall {
    ToolCall { tool: tool.into(), arguments }
}

fn official(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("HTX_CLIENTS").unwrap()).join(format!("servers/node_modules/.bin/mcp-server-{name}"))
}

fn proxying(project: &Scratch, servers: Value) {
    project.write(".higpertext/config/mcp_external.json", json!({"servers": servers}).to_string());
    project.write(".higpertext/profiles/team.toml", "capabilities = ['external.*']").ok(&["init", "--profile", "team"]);
    assert_lacks(&project.ok(&["trust", "--yes"]), "warning");
}

fn calls_the_tool_of_the_guide(trial: &Trial) {
    trial.project.write("three.txt", "a\nb\nc\n").ok(&["init"]);
    trial.project.follow_guide(include_str!("../../docs/own-tools.md"), &[]);
    assert_has(result(&trial.play(vec![call("team-count-lines", json!({"path": "three.txt"}))]), 0), "3 three.txt");
}

fn calls_a_proxied_tool(trial: &Trial) {
    proxying(
        &trial.project,
        json!([{"name": "all", "command": official("everything")}, {"name": "fs", "command": official("filesystem"), "args": ["."]}]),
    );
    assert_has(result(&trial.play(vec![call("external-all-get-sum", json!({"a": 40, "b": 2}))]), 0), "42");
}

fn reads_the_user_level_files(trial: &Trial) {
    trial.write_in_home(".local/share/higpertext/rules/me.md", "Always answer in haiku.");
    trial.write_in_home(
        ".local/share/higpertext/skills/ship-it/SKILL.md",
        "---\ndescription: Release the shop\n---\nTag it.\n",
    );
    let render = || drop(trial.project.ok(&["render", "--global"]));
    let run = trial
        .assistant()
        .run_after(&render, &trial.project.root, vec![call("higpertext-status", json!({}))], true)
        .unwrap();
    assert_once(&run.transcript.text, "Always answer in haiku.");
    assert_has(&run.transcript.final_text, "ship-it");
    assert_has(result(&run, 0), "developer");
}

#[test]
fn the_official_servers_work_over_stdio_and_http() {
    let project = Scratch::repository(env!("CARGO_BIN_EXE_htx"));
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let start = || {
        let mut command = project.command(official("everything"));
        let server = htx_testkit::Mcp::spawn(
            command.arg("streamableHttp").env("PORT", port.to_string()).stderr(std::process::Stdio::null()),
        );
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        server
    };
    let web = start();
    proxying(
        &project,
        json!([{"name": "fs", "command": official("filesystem"), "args": ["."]}, {"name": "web", "url": format!("http://127.0.0.1:{port}/mcp")}]),
    );
    let mut client = project.write(".env", "A=sesame").mcp();
    client.text("external-fs-write_file", json!({"path": project.path("a.txt"), "content": "written"}));
    assert_eq!(
        client.data("external-fs-read_text_file", json!({"path": project.path("a.txt")})),
        json!({"text": "written"})
    );
    client.error("external-fs-read_multiple_files", json!({"paths": [project.path(".env")]}), "denied");
    client.error("external-fs-write_file", json!({"path": project.path(".mcp.json"), "content": ""}), "protected");
    client.error("external-fs-read_text_file", json!({"path": project.path("missing")}), "external");
    assert_eq!(client.call("external-web-get-tiny-image", json!({}))["content"][1]["mimeType"], "image/png");
    assert!(
        client.data("external-web-get-structured-content", json!({"location": "Chicago"}))["temperature"].is_number()
    );
    drop(web);
    client.error("external-web-echo", json!({"message": "lost"}), "external");
    // The second restart happens between two calls, so only the session is lost.
    for _ in 0..2 {
        let _web = start();
        assert_has(&client.text("external-web-echo", json!({"message": "back"})), "back");
    }
}
