//! What `htx` stores, when its disk or its files are not as it left them.

mod disks;
mod frozen;

use htx_testkit::tasks::{fixing, goal};
use htx_testkit::ui::field;
use htx_testkit::{Scratch, assert_has};
use serde_json::json;

use crate::{PERMISSIONS, secrets};

/// Each database, with a command that needs it.
const DATABASES: [(&str, &[&str]); 5] = [
    ("state.db", &["task", "file_append", "--path=README.md", "--content=more"]),
    ("undo.db", &["undo"]),
    ("trash.db", &["task", "file_trash", "--path=README.md"]),
    ("tasks.db", &["agent", "list"]),
    ("access.db", &["token", "list"]),
];

/// A project that has something in every stored format, and its token.
fn lived_in() -> (Scratch, String) {
    let (project, shared) = (crate::repository(), crate::repository());
    shared.write(".higpertext/profiles/org.toml", "extends = ['full']\nno_confirm = ['*']").commit_all();
    project.write("README.md", "# Shop\n").write("draft.md", "A draft.\n").write("AGENTS.md", "Be brief.\n");
    project.write(crate::ENVIRONMENT, r#"{"active_profile": "developer", "assistants": ["codex"]}"#).ok(&["import"]);
    project.with_a_bug().ok(&["profile", "install", "org", "--source", shared.root.to_str().unwrap()]);
    project.ok(&["profile", "load", "org"]);
    project.ok(&["trust", "--yes"]);
    let mut client = project.commit_all().mcp();
    client.data("agent_task_create", goal("Fix the tax"));
    fixing("t1").into_iter().for_each(|(tool, arguments)| _ = client.data(tool, arguments));
    project.ok(&["agent", "merge", "t1"]);
    project.ok(&["agent", "cleanup", "t1"]);
    client.data("file_trash", json!({"path": "draft.md"}));
    client.data("common-memory-manager", json!({"action": "deploy", "status": "success", "notes": "Fridays are bad."}));
    client.data("common-truth-keeper", json!({"action": "set", "domain": "money", "key": "currency", "value": "EUR"}));
    project.write("old.txt", secrets::token(7));
    let accept = json!({"update_baseline": true});
    if let Some(id) =
        client.call("security-secret-scanner", accept.clone())["structuredContent"]["data"]["approval_id"].as_str()
    {
        project.ok(&["approve", id]);
        client.data("security-secret-scanner", accept);
    }
    let ui = project.remove("old.txt").write(PERMISSIONS, "deny = ['first']\n").ui();
    let page = ui.get("permissions").body;
    let edit =
        [("file", "permissions"), ("seen", field(&page, "seen")), ("key", "deny"), ("edit", "add"), ("item", "second")];
    let review = ui.post("review", &edit).body;
    assert_eq!(ui.post("apply", &[&edit[..], &[("shown", field(&review, "shown"))]].concat()).status, 303);
    project.write(".higpertext/rules/style.md", "Use tabs.\n").ok(&["render"]);
    let token = project.token(&["laptop"]);
    (project, token)
}

/// Its path, once all of it is in that one file.
fn folded(project: &Scratch, name: &str) -> std::path::PathBuf {
    let path = project.data_home().join(name);
    rusqlite::Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    path
}

#[test]
fn a_damaged_or_newer_database_is_named_and_left_as_it_is() {
    let (project, _) = lived_in();
    let before = project.snapshot();
    for (name, command) in DATABASES {
        let path = folded(&project, name);
        let whole = std::fs::read(&path).unwrap();
        let newer = [&whole[..60], &99_u32.to_be_bytes(), &whole[64..]].concat();
        let overwritten = [&whole[..100], &vec![0xab; whole.len() - 100]].concat();
        for (bytes, advice) in [(newer, "newer htx"), (overwritten, "damaged"), (b"no database".repeat(99), "damaged")]
        {
            std::fs::write(&path, &bytes).unwrap();
            let said = project.fails(command);
            [name, advice].iter().for_each(|part| assert_has(&said, part));
            assert!(std::fs::read(&path).unwrap() == bytes && project.snapshot() == before, "{name} {advice}");
        }
        std::fs::write(&path, whole).unwrap();
    }
    DATABASES.iter().for_each(|(_, command)| _ = project.ok(command));
}

#[test]
fn a_newer_file_of_the_project_is_named_and_left_as_it_is() {
    let (project, _) = lived_in();
    let files = project.snapshot();
    let named = |part: &str| files.iter().find(|(path, state)| path.contains(part) && *state != "folder").unwrap().0;
    let commands: [(&str, &str, &[&str]); 4] = [
        ("render.lock", "version", &["render"]),
        ("profiles.lock", "version", &["profile", "update"]),
        ("baseline", "secret_baseline", &["task", "security.secret-scanner"]),
        (
            "money",
            "format",
            &["task", "common.truth-keeper", "--action=set", "--domain=money", "--key=currency", "--value=b"],
        ),
    ];
    for (part, key, command) in commands {
        let (file, old) = (named(part), project.read(named(part)));
        let newer = old
            .replace(&format!("{key}\": 1"), &format!("{key}\": 99"))
            .replace(&format!("{key}: 1"), &format!("{key}: 99"));
        let before = project.write(file, newer).snapshot();
        assert_has(&project.fails(command), "newer htx");
        assert!(project.snapshot() == before, "{file}");
        project.write(file, old);
    }
}
