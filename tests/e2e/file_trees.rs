//! Listing, copying, moving, trashing and restoring.

use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{PERMISSIONS, other_filesystem, with_every_tool};

fn with_tree(project: Scratch) -> Scratch {
    project.write("tree/a.txt", "a").write_script("tree/inner/run.sh", "#!/bin/sh\n").link("tree/link", "a.txt");
    std::fs::create_dir(project.path("tree/empty")).unwrap();
    project
}

#[test]
fn a_listing_is_paged_and_skips_what_is_ignored_or_denied() {
    let project = with_every_tool(with_tree(crate::project()));
    project
        .write(".gitignore", ".venv\nout/")
        .write(".venv/lib/x.rs", "")
        .write("out/y.rs", "")
        .write("src/a.rs", "")
        .write(".env", "");
    let mut client = project.mcp();
    let listed = client.text("file_list", json!({"depth": 3}));
    ["out/ (ignored)", "tree/link -> a.txt", "tree/a.txt\t1 B\t20", "tree/empty/"]
        .iter()
        .for_each(|line| assert_has(&listed, line));
    [".env", "x.rs", "y.rs", ".git/HEAD"].iter().for_each(|name| assert_lacks(&listed, name));
    assert_eq!(client.data("file_list", json!({"include": "*.rs"}))["total"], 1);
    assert_eq!(client.data("file_list", json!({"include": "*.rs", "all": true}))["total"], 3);
    assert_has(
        &client.text("file_list", json!({"path": "tree", "offset": 1, "limit": 1})),
        "tree/empty/\n[htx:omitted 2 more; continue with offset=2]",
    );
    client.error("file_info", json!({"path": ".env"}), "denied");
    let info = client.data("file_info", json!({"path": "tree/link"}));
    assert_eq!((&info["link_to"], &info["bytes"], &info["writable"]), (&json!("tree/a.txt"), &json!(1), &json!(true)));
}

#[test]
fn a_pipe_is_described_and_never_waited_on() {
    let project = with_every_tool(with_tree(crate::project()));
    assert!(project.command("mkfifo").arg("tree/pipe").status().unwrap().success());
    let mut client = project.mcp();
    assert_eq!(client.data("file_info", json!({"path": "tree/pipe"}))["kind"], "special");
    client.error("file_append", json!({"path": "tree/pipe", "content": "x"}), "not_a_file");
    assert_has(&client.error("file_copy", json!({"from": "tree", "to": "copy"}), "io"), "`pipe`");
    assert!(project.snapshot().keys().all(|name| !name.contains("copy") && !name.contains(".htx-")));
}

#[test]
fn nothing_is_overwritten_and_each_trashed_file_comes_back() {
    let project = with_every_tool(crate::project());
    project.write("a.txt", "first").write("b.txt", "b").link("link", "b.txt");
    let mut client = project.mcp();
    for tool in ["file_move", "file_copy"] {
        client.error(tool, json!({"from": "a.txt", "to": "b.txt"}), "conflict");
    }
    client.text("file_trash", json!({"path": "link"}));
    client.text("file_trash", json!({"path": "a.txt"}));
    project.write("a.txt", "second");
    client.text("file_trash", json!({"path": "a.txt"}));
    assert_eq!(client.data("trash_list", json!({"path": "a.txt"}))["total"], 2);
    client.text("file_restore", json!({"path": "a.txt"}));
    client.error("file_restore", json!({"path": "a.txt"}), "conflict");
    client.text("file_restore", json!({"path": "a.txt", "to": "old/a.txt"}));
    client.text("file_restore", json!({"path": "link"}));
    assert_eq!(["a.txt", "old/a.txt", "link"].map(|path| project.read(path)), ["second", "first", "b"]);
    assert_eq!(client.data("trash_list", json!({}))["total"], 0);
}

#[test]
fn restoring_goes_back_step_by_step_and_loses_nothing() {
    let project = with_every_tool(crate::project());
    project.write("f.txt", "1");
    let mut client = project.mcp();
    client.text("file_replace", json!({"path": "f.txt", "content": "2"}));
    client.text("file_edit", json!({"path": "f.txt", "old": "2", "new": "3"}));
    project.write("f.txt", "saved by a person");
    for expected in ["2", "1"] {
        client.text("file_restore", json!({"path": "f.txt"}));
        assert_eq!(project.read("f.txt"), expected);
    }
    client.error("file_restore", json!({"path": "f.txt"}), "not_found");
    let kept = client.text("trash_list", json!({}));
    client.text("file_restore", json!({"path": "f.txt", "id": kept.lines().last().unwrap().split(' ').next()}));
    assert_eq!(project.read("f.txt"), "saved by a person");
}

#[test]
fn trees_cross_filesystems_whole() {
    let (project, elsewhere) = (with_tree(crate::project()), other_filesystem());
    let (home, data) = (elsewhere.path().join("home"), elsewhere.path().join("data"));
    project.write(PERMISSIONS, format!("read = ['.', {data:?}]\nwrite = ['.', {data:?}]"));
    crate::use_profile(&project, "extends = ['analyst']");
    assert!(project.htx_command(&["trust", "--yes"]).env("HIGPERTEXT_HOME", &home).output().unwrap().status.success());
    let (mut client, before) =
        (Mcp::connect(project.htx_command(&["mcp"]).env("HIGPERTEXT_HOME", &home), json!({})), project.snapshot());
    client.text("file_edit", json!({"path": "tree/inner/run.sh", "old": "sh", "new": "bash"}));
    client.text("file_trash", json!({"path": "tree"}));
    assert_has(&client.error("file_restore", json!({"path": "tree/inner/run.sh"}), "not_found"), "Restore `tree`");
    client.text("file_restore", json!({"path": "tree"}));
    client.text("file_restore", json!({"path": "tree/inner/run.sh"}));
    assert_eq!(project.snapshot(), before);
    client.text("file_move", json!({"from": "tree", "to": data.join("moved")}));
    assert!(!project.has("tree"));
    client.text("file_copy", json!({"from": data.join("moved"), "to": "tree"}));
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_folder_cannot_carry_what_is_denied_or_protected() {
    let project = crate::project();
    project
        .write(PERMISSIONS, "deny = ['data/private/**']")
        .write("app/deep/.env", "A=1")
        .write("data/private/p.txt", "p");
    project
        .write(".claude/settings.json", "{}")
        .write("staged/settings.json", "{}")
        .link("pointer", "staged")
        .link("alias", "app/deep/.env");
    project.write("node_modules/tls/test.key", "");
    let project = with_every_tool(project);
    let (mut client, before) = (project.mcp(), project.snapshot());
    for tool in ["file_move", "file_copy"] {
        for from in ["app/deep/.env", "app", "data", "data/private", "node_modules"] {
            client.error(tool, json!({"from": from, "to": "open/name"}), "denied");
        }
        client.error(tool, json!({"from": "staged", "to": ".gemini"}), "protected");
        client.error(tool, json!({"from": "staged", "to": "staged/inner"}), "conflict");
    }
    client.error("file_copy", json!({"from": "alias", "to": "name"}), "denied");
    client.error("file_move", json!({"from": "pointer", "to": ".gemini"}), "protected");
    for (path, code) in [("app", "denied"), (".claude", "protected"), (".", "denied")] {
        ["file_trash", "file_delete"].iter().for_each(|tool| drop(client.error(tool, json!({"path": path}), code)));
    }
    client.text("file_trash", json!({"path": "node_modules"}));
    client.error("file_restore", json!({"path": "node_modules", "to": "open"}), "denied");
    client.text("file_restore", json!({"path": "node_modules"}));
    assert_eq!(project.snapshot(), before);
}

#[test]
fn deleting_waits_for_a_person() {
    let project = with_tree(crate::repository());
    project.ok(&["init", "--profile", "analyst"]);
    let mut client = project.mcp();
    let asked = client.call("file_delete", json!({"path": "tree"}))["structuredContent"].take();
    assert_has(asked["error"].as_str().unwrap(), "Delete `tree` (3 files");
    assert!(project.has("tree/a.txt"));
    project.ok(&["approve", asked["data"]["approval_id"].as_str().unwrap()]);
    client.text("file_delete", json!({"path": "tree"}));
    assert!(!project.has("tree"));
    client.error("file_restore", json!({"path": "tree"}), "not_found");
}

#[test]
fn the_trash_keeps_within_its_size_and_age() {
    let project = with_every_tool(crate::project());
    project.write("../home/.local/share/higpertext/config/trash.toml", "\u{feff}megabytes = 1\r\ndays = 2\r\n");
    project.write("huge", vec![b'x'; 2 << 20]).write("edited", vec![b'x'; 400 << 10]);
    let mut client = project.mcp();
    client.error("file_trash", json!({"path": "huge"}), "too_large");
    let trash = |client: &mut Mcp, name: &str| {
        project.write(name, vec![b'x'; 400 << 10]);
        client.text("file_trash", json!({"path": name}))
    };
    trash(&mut client, "one");
    client.text("file_replace", json!({"path": "edited", "content": ""}));
    assert_lacks(&trash(&mut client, "two"), "full");
    assert_lacks(&client.text("trash_list", json!({})), "edited");
    assert_has(&trash(&mut client, "three"), "The trash was full");
    assert_lacks(&client.text("trash_list", json!({})), "one");
    let database = rusqlite::Connection::open(project.data_home().join("trash.db")).unwrap();
    database.execute("UPDATE kept SET at = at - 3 * 86400000", []).unwrap();
    client.text("file_trash", json!({"path": "edited"}));
    assert_eq!(std::fs::read_dir(project.data_home().join("trash")).unwrap().count(), 1);
    assert!(project.has("huge"));
}

#[test]
fn a_name_in_another_letter_case_is_not_overwritten() {
    let project = crate::with_every_tool(crate::project());
    project.write("a.txt", "lower").write("A.txt", "upper");
    project.mcp().error("file_move", json!({"from": "a.txt", "to": "A.txt"}), "conflict");
    assert_eq!(project.read("A.txt"), "upper");
}
