use htx_testkit::{Printed, assert_has};
use serde_json::json;

use crate::project;

#[test]
fn windows_and_linux_render_the_same_files() {
    let project = project("developer");
    project.write(".higpertext/rules/api/style.md", "---\r\npaths: [src/**]\r\n---\r\nKeep it short.\r\n");
    project.write(".higpertext/skills/ship/SKILL.md", "---\ndescription: Ship it.\n---\nRun go.sh.\n");
    project.write_script(".higpertext/skills/ship/go.sh", "#!/bin/sh\n").write(".higpertext/skills/ship/go.cmd", "");
    let on_linux =
        |arguments: &[&str]| Printed::of(project.command(env!("CARGO_BIN_EXE_htx")).args(arguments), b"").exits(0);
    project.fails(&["render", "--check"]);
    on_linux(&["render"]);
    project.ok(&["render", "--check"]);
    project.append(".higpertext/rules/api/style.md", "And plain.\r\n").ok(&["render"]);
    on_linux(&["render", "--check"]);
    assert_has(&project.read("AGENTS.md"), "And plain.");
    project.ok(&["undo"]);
    project.ok(&["clean"]);
    assert!(!project.has("AGENTS.md"));
}

#[test]
fn the_http_server_answers_a_token_and_nobody_else() {
    let project = project("developer");
    let (server, token) = (project.serve(&[]), project.token(&["laptop"]));
    assert_eq!(server.post_mcp("wrong", &[], &json!({})).status, 401);
    assert_has(&server.call(&token, "common-smart-read", json!({"path": "src\\a.rs"})).to_string(), "fn total");
    assert_has(&project.ok(&["audit"]), "laptop");
}

#[test]
fn the_control_center_shows_every_page() {
    let project = project("developer");
    let ui = project.ui();
    for page in ["service", "permissions", "execution", "policy", "tasks", "audit", "diagnostics"] {
        assert_eq!(ui.get(page).status, 200, "{page}");
    }
    assert_has(&ui.get("audit").body, "htx init");
}
