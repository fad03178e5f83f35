use htx_testkit::{Mcp, Printed, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{on_windows, project, windows_program};

#[test]
fn files_are_changed_and_restored() {
    let project = project("analyst");
    let mut client = project.mcp();
    client.data("file_create", json!({"path": "notes\\grüße.md", "content": "one\n"}));
    client.data("file_append", json!({"path": "NOTES/grüße.md", "content": "two\n"}));
    client.data("file_edit", json!({"path": on_windows(&project.path("src/a.rs")), "old": "total", "new": "sum"}));
    assert_eq!(project.read("src/a.rs"), "fn sum() {}\r\n");
    client.data("file_copy", json!({"from": "notes", "to": "copy"}));
    client.data("file_move", json!({"from": "copy", "to": "deep\\moved"}));
    client.error("file_move", json!({"from": "src/a.rs", "to": "notes/grüße.md"}), "conflict");
    client.data("file_move", json!({"from": "src/a.rs", "to": "src/A.rs"}));
    assert!(project.has("src/A.rs") && !project.has("src/a.rs"));
    client.data("file_trash", json!({"path": "deep"}));
    assert!(!project.has("deep"));
    client.data("file_restore", json!({"path": "deep"}));
    assert_eq!(project.read("deep/moved/grüße.md"), "one\ntwo\n");
    let listed = client.text("file_list", json!({"include": "*"}));
    assert_has(&listed, "grüße.md");
    assert_lacks(&listed, ".htx-");
}

#[test]
fn code_git_and_tables_are_read() {
    let project = project("full");
    project.commit_all().append("src/a.rs", "fn tax() { total() }\r\n").write("data/a.csv", "n\r\n1\r\n2\r\n");
    let mut client = project.mcp();
    assert_has(&client.text("common-grep-search", json!({"pattern": "tax"})), "src/a.rs");
    assert_lacks(&client.text("common-grep-search", json!({"pattern": "made-up"})), "API_KEY");
    assert_has(&client.text("common-code-skeletonizer", json!({"path": "src"})), "fn tax");
    assert_has(&client.text("git-diff", json!({})), "src/a.rs");
    assert_has(&client.text("common-graph-query", json!({"symbol": "total"})), "tax");
    project.append("src/a.rs", "fn later() { total() }\r\n");
    assert_has(&client.text("common-graph-query", json!({"symbol": "total"})), "later");
    assert_has(&client.text("security-secret-scanner", json!({})), "No secrets");
    let sum = client.data("table_query", json!({"path": "data\\a.csv", "sql": "SELECT sum(n) FROM data"}));
    assert_eq!(sum["rows"], json!([[3]]));
}

fn running() -> (Scratch, Mcp) {
    let project = project("analyst");
    project.write(".higpertext/config/execution.toml", "allow = ['probe']");
    project.write(".higpertext/profiles/team.toml", "extends = ['analyst']\nno_confirm = ['*']");
    project.write(".higpertext/config/environment.json", r#"{"active_profile": "team"}"#);
    assert_has(&project.ok(&["trust", "--yes"]), "cannot confine programs");
    let client = project.mcp();
    (project, client)
}

#[test]
fn a_program_gets_its_arguments_as_written() {
    let (_project, mut client) = running();
    let result = client.call("exec_command", json!({"command": r#"probe echo C:\a\b "c d" 'e&"f'"#}));
    let data = &result["structuredContent"]["data"];
    assert_eq!((&data["stdout"], &data["exit_code"]), (&json!(r#"[C:\a\b][c d][e&"f]"#), &json!(7)), "{result}");
    client.error("exec_command", json!({"command": "cmd /c dir"}), "denied");
    client.error("exec_command", json!({"command": r"probe echo .\.ENV"}), "denied");
}

#[test]
fn the_job_object_ends_what_a_program_leaves_behind() {
    let (project, mut client) = running();
    let probe = |what: &str| Printed::of(&mut windows_program(&project, "probe.exe", &[what]), b"").status;
    let has_ended = || (0..100).any(|_| probe("release") == 0);
    assert_has(&client.text("exec_command", json!({"command": "probe leave"})), "started");
    assert!(has_ended());
    assert_has(&client.call("exec_command", json!({"command": "probe hang", "timeout": 2})).to_string(), "started");
    assert!(has_ended());

    client.start("tools/call", json!({"name": "exec_command", "arguments": {"command": "probe hang"}}));
    assert!((0..500).any(|_| (std::thread::sleep(std::time::Duration::from_millis(20)), project.has("held")).1));
    assert_eq!(probe("release"), 1, "a living child holds the file");
    drop(client);
    assert!(has_ended());
}
