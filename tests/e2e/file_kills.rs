//! `kill -9` at random points of each change.

use std::path::Path;
use std::time::Instant;

use htx_testkit::{Mcp, Scratch};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

const FILES: usize = 12;

fn text(letter: char) -> String {
    format!("{letter} starts\n{}", format!("{letter}\n").repeat(20_000))
}

fn fill(project: &Scratch) {
    for left in ["copy", "moved", "tree", "new"].iter().filter(|name| project.has(name)) {
        project.remove(left);
    }
    project.write("f.txt", text('a'));
    (0..FILES).for_each(|number| _ = project.write(&format!("tree/{}/{number}", number % 3), "content"));
}

fn is_whole(project: &Scratch, folder: &str) -> bool {
    project.has(folder)
        && (0..FILES).all(|number| project.read(&format!("{folder}/{}/{number}", number % 3)) == "content")
}

fn change(round: usize) -> (&'static str, Value) {
    match round % 8 {
        0 => ("file_replace", json!({"path": "f.txt", "content": text('b')})),
        1 => ("file_edit", json!({"path": "f.txt", "old": "a starts", "new": "edited"})),
        2 => ("file_append", json!({"path": "f.txt", "content": text('b')})),
        3 => ("file_create", json!({"path": "new", "content": text('b')})),
        4 => ("file_copy", json!({"from": "tree", "to": "copy"})),
        5 => ("file_move", json!({"from": "tree", "to": "moved"})),
        6 => ("file_trash", json!({"path": "tree"})),
        _ => ("file_restore", json!({"path": "tree"})),
    }
}

fn kill_at_random_points(project: &Scratch, home: &Path, seed: u8) {
    crate::use_profile(project, "extends = ['analyst']");
    assert!(project.htx_command(&["trust", "--yes"]).env("HIGPERTEXT_HOME", home).output().unwrap().status.success());
    let connect = || Mcp::connect(project.htx_command(&["mcp"]).env("HIGPERTEXT_HOME", home), json!({}));
    let (mut random, mut witness) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]), connect());
    let (mut durations, mut outcomes) = (Vec::new(), [0, 0]);
    // The first round of each change is not killed, and says how long it takes.
    for round in 0..108 {
        fill(project);
        let (mut server, (tool, arguments)) = (connect(), change(round));
        server.text("file_append", json!({"path": "warm-up", "content": "x"}));
        if tool == "file_restore" {
            server.text("file_trash", json!({"path": "tree"}));
        }
        let (before, started) = (project.snapshot(), Instant::now());
        if round < 8 {
            server.text(tool, arguments);
            durations.push(started.elapsed());
            continue;
        }
        server.start("tools/call", json!({"name": tool, "arguments": arguments}));
        std::thread::sleep(durations[round % 8] * (random.next_u32() % 120) / 100);
        drop(server);
        outcomes[usize::from(project.snapshot() == before)] += 1;

        let allowed = [text('a'), text('b'), text('a').replace("a starts", "edited"), text('a') + &text('b')];
        assert!(allowed.contains(&project.read("f.txt")), "{tool} tore the file");
        assert!(!project.has("new") || project.read("new") == text('b'));
        assert!(
            ["copy", "moved", "tree"].iter().all(|folder| !project.has(folder) || is_whole(project, folder)),
            "{tool}"
        );
        if project.read("f.txt") != text('a') {
            witness.text("file_restore", json!({"path": "f.txt"}));
        }
        if !project.has("tree") && !project.has("moved") {
            witness.text("file_restore", json!({"path": "tree"}));
        }
        assert!(
            project.read("f.txt") == text('a') && (is_whole(project, "tree") || is_whole(project, "moved")),
            "{tool}"
        );
        witness.text("file_append", json!({"path": "warm-up", "content": "x"}));
        assert!(project.snapshot().keys().all(|name| !name.contains(".htx-")), "{tool} left litter");
    }
    assert!(outcomes.iter().all(|count| *count > 0), "every kill fell on one side: {outcomes:?}");
}

#[test]
fn a_hundred_kills_lose_nothing() {
    let project = crate::project();
    kill_at_random_points(&project, &project.data_home(), 1);
}

#[test]
fn a_hundred_kills_lose_nothing_with_the_trash_on_another_filesystem() {
    kill_at_random_points(&crate::project(), crate::other_filesystem().path(), 2);
}
