//! Creating, replacing and editing files.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use htx_testkit::{Scratch, assert_has, assert_lacks};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::{PERMISSIONS, audit_actions, secrets::token};

fn project() -> Scratch {
    crate::with_every_tool(crate::project())
}

fn bytes(project: &Scratch, path: &str) -> Vec<u8> {
    fs::read(project.path(path)).unwrap()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}

#[test]
fn create_makes_folders_and_never_overwrites() {
    let project = project();
    let mut client = project.mcp();
    client.text("file_create", json!({"path": "a/b/empty.txt", "content": ""}));
    assert_eq!(project.read("a/b/empty.txt"), "");
    client.error("file_create", json!({"path": "a/b/empty.txt", "content": "x"}), "conflict");
    client.error("file_create", json!({"path": "a/b", "content": "x"}), "conflict");
    client.error("file_create", json!({"path": "folder/", "content": ""}), "invalid_input");
    client.error("file_mkdir", json!({"path": "a/b/empty.txt"}), "conflict");
    assert_has(&client.error("file_replace", json!({"path": "new.txt", "content": "x"}), "not_found"), "file_create");
    assert_eq!(project.read("a/b/empty.txt"), "");
    assert_eq!(audit_actions(&project)[1..3], ["file_create started", "file_create ok"]);
}

#[test]
fn untouched_bytes_stay_however_the_file_is_spelled() {
    let project = project();
    let mut client = project.mcp();
    let spellings: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| text.trim_end().into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| text.chars().map(|letter| letter as u8).collect(),
        |text| [text.as_bytes(), "é\n".repeat(3_000).as_bytes(), b"\xff\n"].concat(),
    ];
    for spell in spellings {
        project.write("f.txt", spell("Le café est très chaud\none\ntwo\nend\n"));
        let diff = client.text("file_edit", json!({"path": "f.txt", "old": "one\ntwo", "new": "one\ndéjà\n2"}));
        assert_eq!(bytes(&project, "f.txt"), spell("Le café est très chaud\none\ndéjà\n2\nend\n"));
        assert_has(&diff, " Le café est très chaud\n one\n-two\n+déjà\n+2\n end");
    }
    for spell in [spellings[1], spellings[3], spellings[5]] {
        project.write("f.txt", spell("Le café est très chaud\n"));
        client.text("file_replace", json!({"path": "f.txt", "content": "Le thé est très froid\n"}));
        client.text("file_append", json!({"path": "f.txt", "content": "été\n"}));
        assert_eq!(bytes(&project, "f.txt"), spell("Le thé est très froid\nété\n"));
    }
    let refusal = client.error("file_edit", json!({"path": "f.txt", "old": "froid", "new": "冷"}), "invalid_input");
    assert_has(&refusal, "has no `冷`");
    project.write("cut.txt", ["日本語\n".repeat(9).as_bytes(), b"end\xe6\x97"].concat());
    client.error("file_edit", json!({"path": "cut.txt", "old": "end", "new": "é"}), "invalid_input");
    client.text("file_edit", json!({"path": "cut.txt", "old": "end", "new": "é", "encoding": "utf-8"}));
    assert!(bytes(&project, "cut.txt").ends_with(b"\xc3\xa9\xe6\x97"));
    project.write("mixed.txt", "a\r\nb\nc\r\nd").write("image.bin", b"ab\0cd");
    client.text("file_edit", json!({"path": "mixed.txt", "old": "a\nb\nc\nd", "new": "a\nb\nc\nd\ne"}));
    assert_eq!(project.read("mixed.txt"), "a\r\nb\nc\r\nd\r\ne");
    client.error("file_edit", json!({"path": "image.bin", "old": "ab", "new": "x"}), "not_a_file");
}

#[test]
fn any_edit_changes_the_text_as_asked_and_restoring_gives_the_bytes_back() {
    let project = project();
    let client = std::cell::RefCell::new(project.mcp());
    let config = Config { cases: 150, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let text = || "(a|b|é|\n|\r\n){0,8}";
    let run =
        TestRunner::new(config).run(&(text(), "(a|\n){0,3}", text(), "(a|c|\n){0,5}"), |(start, middle, end, new)| {
            let (mut client, old) = (client.borrow_mut(), format!("<{middle}>"));
            let before = format!("{start}{}{end}", old.replacen('\n', "\r\n", 1));
            project.write("f.txt", &before);
            client.text("file_edit", json!({"path": "f.txt", "old": old, "new": new}));
            let after = project.read("f.txt");
            prop_assert!(after.starts_with(&start) && after.ends_with(&end));
            prop_assert_eq!(after[start.len()..after.len() - end.len()].replace("\r\n", "\n"), new);
            client.text("file_restore", json!({"path": "f.txt"}));
            prop_assert_eq!(project.read("f.txt"), before);
            Ok(())
        });
    run.unwrap();
}

#[test]
fn an_edit_that_does_not_match_exactly_once_writes_nothing() {
    let project = project();
    let before = "x=1\ndef f():\n\treturn compute(value)\nx=1\naaa\n";
    project.write("f.py", before);
    let mut client = project.mcp();
    let mut miss = |old: &str, code| client.error("file_edit", json!({"path": "f.py", "old": old, "new": "y"}), code);
    assert_has(&miss("x=1", "conflict"), "occurs 2 times");
    assert_has(&miss("aa", "conflict"), "occurs 2 times");
    assert_has(&miss("", "invalid_input"), "empty");
    let nearest = miss("def f():\n    return compute(value)", "conflict");
    assert_has(&nearest, "line 2, which differs in spacing (the file has tabs):\ndef f():\n\treturn compute(value)");
    client.error("file_edit", json!({"path": "f.py", "old": "aaa"}), "invalid_input");
    let edits = json!([{"old": "aaa", "new": "b"}, {"old": "missing", "new": "c"}]);
    assert_has(&client.error("file_edit", json!({"path": "f.py", "edits": edits}), "conflict"), "edit 2");
    client.error("file_edit", json!({"path": "f.py", "edits": [{"old": "aaa"}]}), "invalid_input");
    assert_has(&client.text("file_edit", json!({"path": "f.py", "old": "aaa", "new": "", "dry_run": true})), "-aaa");
    assert_eq!(project.read("f.py"), before);

    let edits = json!([{"old": "x=1", "new": r"$1 $& \n"}, {"old": "aaa\n", "new": ""}]);
    assert_eq!(
        client.data("file_edit", json!({"path": "f.py", "edits": edits, "replace_all": true}))["replacements"],
        3
    );
    assert_eq!(project.read("f.py"), "$1 $& \\n\ndef f():\n\treturn compute(value)\n$1 $& \\n\n");
}

#[test]
fn modes_and_links_stay() {
    let project = project();
    let mut client = project.mcp();
    for mode in [0o755, 0o600] {
        project.write("f.sh", "one\n");
        fs::set_permissions(project.path("f.sh"), fs::Permissions::from_mode(mode)).unwrap();
        client.text("file_edit", json!({"path": "f.sh", "old": "one", "new": "two"}));
        assert_eq!(project.path("f.sh").metadata().unwrap().mode() & 0o777, mode);
    }
    project.link("soft", "f.sh");
    fs::hard_link(project.path("f.sh"), project.path("hard")).unwrap();
    fs::hard_link(project.path("f.sh"), project.home.join("outside")).unwrap();
    assert_has(
        &client.text("file_edit", json!({"path": "soft", "old": "two", "new": "three"})),
        "keep the old content",
    );
    assert!(project.path("soft").is_symlink());
    assert_eq!(project.path("hard").metadata().unwrap().ino(), project.path("f.sh").metadata().unwrap().ino());
    assert_eq!((project.read("hard"), project.read("../home/outside")), ("three\n".into(), "two\n".into()));
    client.text("file_restore", json!({"path": "soft"}));
    assert_eq!(project.read("hard"), "two\n");
    fs::set_permissions(project.path("f.sh"), fs::Permissions::from_mode(0o444)).unwrap();
    assert_has(&client.error("file_replace", json!({"path": "f.sh", "content": ""}), "io"), "read-only");
}

#[test]
fn a_file_saved_since_it_was_read_is_not_overwritten() {
    let project = project();
    project.write("f.txt", "read\n");
    let mut client = project.mcp();
    let hash = client.data("file_info", json!({"path": "f.txt"}))["hash"].clone();
    client.text("common-smart-read", json!({"path": "f.txt"}));
    project.write("f.txt", "read\nsaved\n");
    client.error("file_replace", json!({"path": "f.txt", "content": "x", "expected_hash": hash}), "conflict");
    client.error("file_edit", json!({"path": "f.txt", "old": "read", "new": "x", "expected_hash": hash}), "conflict");
    let hash = client.data("file_edit", json!({"path": "f.txt", "old": "read", "new": "edited"}))["hash"].clone();
    client.error("file_replace", json!({"path": "f.txt", "content": "x"}), "conflict");
    assert_eq!(project.read("f.txt"), "edited\nsaved\n");
    client.text("file_replace", json!({"path": "f.txt", "content": "x", "expected_hash": hash}));
    client.text("common-smart-read", json!({"path": "f.txt"}));
    ["y", "z"]
        .iter()
        .for_each(|content| drop(client.text("file_replace", json!({"path": "f.txt", "content": content}))));
}

#[test]
fn a_secret_is_neither_shown_in_a_diff_nor_replaced_by_its_mask() {
    let (project, secret) = (project(), token(3));
    project.write("app.py", format!("KEY = '{secret}'\nport = 1\n"));
    let mut client = project.mcp();
    assert_lacks(&client.text("file_edit", json!({"path": "app.py", "old": "port = 1", "new": "port = 2"})), &secret);
    let shown = client.data("common-smart-read", json!({"path": "app.py"}))["text"].clone();
    client.error("file_replace", json!({"path": "app.py", "content": shown}), "invalid_input");
    assert_has(&project.read("app.py"), &secret);
}

#[test]
fn parallel_edits_from_two_servers_all_land() {
    let project = project();
    project.write("f.txt", (0..40).map(|line| format!("old {line}.\n")).collect::<String>());
    let mut clients = [project.mcp(), project.mcp()];
    let mut start = |line: usize| {
        let edit = json!({"path": "f.txt", "old": format!("old {line}."), "new": format!("new {line}.")});
        let calls = [("file_edit", edit), ("file_append", json!({"path": "log.txt", "content": "line\n"}))];
        calls.map(|(name, arguments)| {
            (line % 2, clients[line % 2].start("tools/call", json!({"name": name, "arguments": arguments})))
        })
    };
    for (server, id) in (0..40).flat_map(&mut start).collect::<Vec<_>>() {
        let reply = clients[server].reply_to(id);
        assert_eq!(reply["result"]["isError"], false, "{reply}");
    }
    assert_eq!(project.read("f.txt"), (0..40).map(|line| format!("new {line}.\n")).collect::<String>());
    assert_eq!(project.read("log.txt"), "line\n".repeat(40));
}

#[test]
fn writes_stay_within_the_roots_and_off_the_policy() {
    let project = crate::project();
    project.write("app/a.txt", "a").write("app-old/x", "x").write("docs/d.txt", "d").write("../data/in.txt", "in");
    project.link("../data-link", "data").link("app/out", "../app-old").link("app/dangling", "../app-old/new");
    project.write(PERMISSIONS, "read = ['.', '../data-link']\nwrite = ['app', '../data-link']");
    let project = crate::with_every_tool(project);
    let (mut client, before) = (project.mcp(), project.snapshot());
    for path in ["app-old/y", "app/../y", "app/out/y", "app/dangling", "docs/y"] {
        client.error("file_create", json!({"path": path, "content": ""}), "outside_roots");
        client.error("file_copy", json!({"from": "app/a.txt", "to": path}), "outside_roots");
    }
    client.error("file_move", json!({"from": "docs/d.txt", "to": "app/d.txt"}), "outside_roots");
    client.error("file_trash", json!({"path": "app/out/x"}), "outside_roots");
    client.error("file_trash", json!({"path": "app"}), "denied");
    for (path, code) in [
        ("app/.env", "denied"),
        ("app/.git/hooks/x", "protected"),
        ("app/.mcp.json", "protected"),
        ("app/.higpertext/x", "needs_confirmation"),
    ] {
        client.error("file_append", json!({"path": path, "content": ""}), code);
    }
    assert_eq!(project.snapshot(), before);
    client.text("file_copy", json!({"from": "docs/d.txt", "to": "../data/one.txt"}));
    client.text("file_move", json!({"from": "../data-link/in.txt", "to": "app/in.txt"}));
    assert_has(&client.text("file_list", json!({"path": "../data-link"})), "one.txt");
    project.write(PERMISSIONS, "write = []");
    client.error("file_create", json!({"path": "app/y", "content": ""}), "outside_roots");
}

#[test]
fn a_link_swapped_in_between_check_and_use_does_not_escape() {
    let project = project();
    project.write("folder/f.txt", "inside").write("../home/out/f.txt", "outside").write("../home/out/theirs", "");
    project.link("link", project.home.join("out"));
    let is_done = std::sync::atomic::AtomicBool::new(false);
    let answers = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(std::sync::atomic::Ordering::Relaxed) {
                let [folder, link] = ["folder", "link"].map(|name| project.path(name));
                rustix::fs::renameat_with(
                    rustix::fs::CWD,
                    folder,
                    rustix::fs::CWD,
                    link,
                    rustix::fs::RenameFlags::EXCHANGE,
                )
                .unwrap();
            }
        });
        let mut client = project.mcp();
        let calls = (0..150).flat_map(|round| {
            [
                ("file_create", json!({"path": format!("folder/new-{round}"), "content": ""})),
                ("file_replace", json!({"path": "folder/f.txt", "content": format!("round {round}")})),
                ("file_trash", json!({"path": "folder/theirs"})),
                ("file_list", json!({"path": "folder", "include": "theirs"})),
            ]
        });
        let answers: Vec<_> =
            calls.map(|(tool, arguments)| client.call(tool, arguments)["structuredContent"].take()).collect();
        is_done.store(true, std::sync::atomic::Ordering::Relaxed);
        answers
    });
    assert!(
        answers.iter().any(|answer| answer["ok"] == true)
            && answers.iter().any(|answer| answer["data"]["code"] == "outside_roots")
    );
    assert!(answers.iter().all(|answer| answer["data"]["total"] != 1));
    assert_eq!(
        (fs::read_dir(project.home.join("out")).unwrap().count(), project.read("../home/out/f.txt")),
        (2, "outside".into())
    );
}

#[test]
fn nothing_changes_when_its_record_cannot_be_written() {
    let project = crate::running("allow = ['touch']");
    let database = rusqlite::Connection::open(project.data_home().join("state.db")).unwrap();
    database.execute_batch("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'full'); END").unwrap();
    project.mcp().error("file_create", json!({"path": "new", "content": ""}), "storage");
    project.mcp().error("exec_command", json!({"command": "touch new"}), "storage");
    assert!(!project.has("new"));
}
