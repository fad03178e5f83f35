//! `htx init`, the setup tools and the command line.

use htx_testkit::{Printed, Scratch, assert_has, assert_lacks, assert_once};
use serde_json::json;

use crate::{ENVIRONMENT, HTX, initialized, repository};

#[test]
fn init_registers_the_server_for_all_six_and_a_second_run_writes_nothing() {
    let project = repository();
    let said = project.ok(&["init"]);
    for file in [
        ".mcp.json",
        ".codex/config.toml",
        ".gemini/settings.json",
        ".agents/mcp_config.json",
        "opencode.json",
        "AGENTS.md",
        "CLAUDE.md",
    ] {
        assert_has(&said, &format!("created {file}"));
        assert_has(&project.read(file), "higpertext");
        assert_lacks(&project.read(file), project.root.to_str().unwrap());
    }
    assert_has(&said, "Trust the folder");
    assert_lacks(&said, "PATH");
    assert_eq!(project.read("AGENTS.md"), project.read("CLAUDE.md"));
    let written_at = || project.path("AGENTS.md").metadata().unwrap().modified().unwrap();
    let (before, time) = (project.snapshot(), written_at());
    assert_has(&project.ok(&["init"]), "up to date");
    assert_eq!((project.snapshot(), written_at()), (before, time));
}

#[test]
fn init_says_when_htx_is_not_on_path() {
    let project = Scratch::folder(HTX);
    let said = Printed::of(project.htx_command(&["init", "--assistant", "codex"]).env("PATH", ""), b"").exits(0);
    assert_has(&said, "`htx` is not on PATH");
    assert!(project.has("AGENTS.md") && !project.has(".mcp.json"));
}

#[test]
fn init_finds_the_root_from_a_subfolder_and_spares_the_home_folder() {
    let project = repository();
    project.write("src/deep/a.txt", "");
    Printed::of(project.htx_command(&["init"]).current_dir(project.path("src/deep")), b"").exits(0);
    assert!(project.has("AGENTS.md"));
    assert_has(&Printed::of(project.htx_command(&["init"]).current_dir(&project.home), b"").exits(2), "home folder");
}

#[test]
fn init_changes_no_byte_of_the_users() {
    let project = repository();
    project.write("AGENTS.md", "\u{feff}# Mine\r\nno final newline");
    project.write(".mcp.json", "{\n\t// mine\n\t\"mcpServers\": {\n\t\t\"db\": {\"command\": \"db\"} // last\n\t}\n}");
    project.write(".codex/config.toml", "model = 'x'  # mine\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'\r\n");
    project
        .write(".gemini/settings.json", r#"{"context": {"fileName": "NOTES.md"}}"#)
        .write(ENVIRONMENT, r#"{"wikis": [1]}"#);
    project.ok(&["init"]);
    assert!(
        project
            .read("AGENTS.md")
            .starts_with("\u{feff}# Mine\r\nno final newline\r\n\r\n<!-- higpertext:rules:start -->\r\n")
    );
    assert!(project.read(".mcp.json").starts_with("{\n\t// mine\n\t\"mcpServers\": {\n\t\t\"db\": {\"command\": \"db\"}, // last\n\t\t\"higpertext\": {\n\t\t\t\"type\""));
    assert!(project.read(".codex/config.toml").starts_with(
        "model = 'x'  # mine\r\n\r\n[mcp_servers.db]\r\ncommand = 'db'\r\n\r\n[mcp_servers.higpertext]\r\n"
    ));
    assert_eq!(project.json(".gemini/settings.json")["context"]["fileName"], json!(["NOTES.md", "AGENTS.md"]));
    assert_eq!(project.json(ENVIRONMENT)["wikis"], json!([1]));
}

#[test]
fn init_writes_through_no_link_that_leaves_the_project() {
    let project = repository();
    project.write("../outside.md", "theirs\n").link("AGENTS.md", "../outside.md");
    assert_has(&project.fails(&["init"]), "outside the project");
    assert_eq!((project.read("../outside.md").as_str(), project.has(".higpertext")), ("theirs\n", false));
}

#[test]
fn configure_project_is_idempotent_and_never_overwrites() {
    let project = repository();
    project.write(".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    let mut client = project.mcp();
    let first = client.data("higpertext-configure-project", json!({"profile": "reviewer"}));
    assert_eq!(
        first,
        json!({"created": [ENVIRONMENT, ".higpertext/config/mcp_external.json"], "updated": [".mcp.json"], "skipped": []})
    );
    let before = project.snapshot();
    assert_has(&client.text("higpertext-configure-project", json!({"profile": "full"})), "`reviewer` stays active");
    assert_eq!(project.snapshot(), before);
}

#[test]
fn configure_project_writes_all_or_nothing() {
    let project = repository();
    project.write(".mcp.json", "{\n\n  oops");
    let (before, mut client) = (project.snapshot(), project.mcp());
    client.error("higpertext-configure-project", json!({"profile": "nope"}), "unknown_profile");
    client.error("higpertext-configure-project", json!({"profile": "full"}), "needs_confirmation");
    assert_has(
        &client.error("higpertext-configure-project", json!({"profile": "developer"}), "invalid_config"),
        ".mcp.json:3:",
    );
    assert_eq!(project.snapshot(), before);
}

#[test]
fn generate_codex_rules_replaces_only_the_marked_part() {
    let project = crate::project();
    project.write("AGENTS.md", "above\n<!-- higpertext:rules:start -->\nstale\n<!-- higpertext:rules:end -->\nbelow\n");
    assert_eq!(
        project.mcp().data("higpertext-generate-codex-rules", json!({})),
        json!({"path": "AGENTS.md", "rules": 3})
    );
    let text = project.read("AGENTS.md");
    assert!(
        text.starts_with("above\n<!--")
            && text.ends_with("-->\nbelow\n")
            && !text.contains("stale")
            && !project.has(".mcp.json")
    );
    assert_once(&text, "Search first");
}

#[test]
fn render_adapters_touches_only_the_named_assistants() {
    let project = crate::project();
    let mut client = project.mcp();
    client.text("higpertext-render-adapters", json!({"assistants": "gemini"}));
    assert!(project.has(".gemini/settings.json") && !project.has(".codex"));
    assert_has(
        &client.error("higpertext-render-adapters", json!({"assistants": ["gemni"]}), "invalid_input"),
        "gemini",
    );
}

#[test]
fn parallel_inits_agree() {
    let project = repository();
    std::thread::scope(|scope| (0..6).for_each(|_| drop(scope.spawn(|| project.ok(&["init"])))));
    assert_eq!(project.snapshot(), initialized().snapshot());
}

#[test]
fn task_prints_results_to_stdout_and_exits_by_outcome() {
    let project = initialized();
    project.write("a.txt", "--flag\n");
    let found =
        project.htx(&["task", "common.grep-search", "--pattern", "--flag", "--case_sensitive", "true", "--json"]);
    let envelope: serde_json::Value = serde_json::from_str(&found.stdout).unwrap();
    assert_eq!(envelope["data"]["matches"][0]["lines"][0], json!({"line": 1, "text": "--flag"}));
    let missing = project.htx(&["task", "common.smart-read", "--path", "nope"]);
    assert_eq!((missing.status, missing.stdout.as_str()), (1, ""));
    for wrong in [
        &["task", "no.such"][..],
        &["task", "common.smart-read"],
        &["task", "git.ls-files", "--max-results", "0"],
        &["render", "--assistant", "x"],
    ] {
        project.htx(wrong).exits(2);
    }
    assert_has(&project.ok(&["task"]), "git.diff");
    assert_has(&project.ok(&["completion", "bash"]), "--max-per-file");
}
