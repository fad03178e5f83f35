//! Changing and listing files over MCP.

use htx_testkit::{Mcp, Scratch, assert_has};
use serde_json::{Value, json};

use crate::serving::{PEER, peer};
use crate::{HTX, in_corpus, median, millis, output, race, report, report_alone};

fn text_of(lines: usize) -> String {
    (0..lines).map(|line| format!("let total_{line} = items.iter().map(|item| item.price).sum();\n")).collect()
}

/// The median time of `count` calls, each of which must succeed.
pub fn timed(client: &mut Mcp, count: usize, mut call: impl FnMut(usize) -> (&'static str, Value)) -> f64 {
    let once = |round| {
        let (tool, arguments) = call(round);
        let (time, result) = millis(|| client.call(tool, arguments));
        assert_ne!(result["isError"], true, "{result}");
        time
    };
    median((0..count).map(once).collect())
}

pub fn run() {
    let project = Scratch::repository(HTX);
    project.ok(&["init", "--profile", "analyst"]);
    let (mut ours, mut theirs, path) = (project.mcp(), peer(&project), project.path("edited.rs"));
    for (name, lines, count) in [("2 KB", 35, 100), ("1 MB", 17_000, 10), ("10 MB", 170_000, 2)] {
        let text = text_of(lines);
        project.write("edited.rs", &text);
        let words = |round: usize| [["total_20 ", "changed "], ["changed ", "total_20 "]][round % 2];
        let edit = |round| ("file_edit", json!({"path": path, "old": words(round)[0], "new": words(round)[1]}));
        let their_edit = |round| {
            ("edit_file", json!({"path": path, "edits": [{"oldText": words(round)[0], "newText": words(round)[1]}]}))
        };
        let times = race(5, || timed(&mut ours, count, edit), || timed(&mut theirs, count, their_edit));
        assert_eq!(project.read("edited.rs"), text);
        report(&format!("Edit {name} over MCP"), PEER, times, "ms");
    }
    let new = |name: &'static str| {
        let (project, mut count) = (&project, 0..);
        move |_| (name, json!({"path": project.path(&format!("{name}-{:?}", count.next())), "content": text_of(35)}))
    };
    let (mut create, mut write) = (new("file_create"), new("write_file"));
    report(
        "Create 2 KB over MCP",
        PEER,
        race(5, || timed(&mut ours, 100, &mut create), || timed(&mut theirs, 100, &mut write)),
        "ms",
    );
    let mut flips = [["total_20 ", "changed "], ["changed ", "total_20 "]].into_iter().cycle();
    project.write("edited.rs", text_of(35));
    let by_cli = |[old, new]: [&str; 2]| {
        millis(|| {
            output(&mut project.htx_command(&["task", "file_edit", "--path=edited.rs", "--old", old, "--new", new]))
                .exits(0)
        })
        .0
    };
    report_alone("Edit 2 KB, CLI", &format!("{:.1} ms", median(flips.by_ref().take(20).map(by_cli).collect())));

    let linux = in_corpus();
    linux.ok(&["profile", "load", "analyst"]);
    let (mut ours, mut theirs, folder) = (linux.mcp(), peer(&linux), linux.path("kernel"));
    let list = |tool| move |_| (tool, json!({"path": folder}));
    let (list, their_list) = (list.clone()("file_list"), list("list_directory_with_sizes"));
    report(
        "List a folder with sizes over MCP",
        PEER,
        race(5, || timed(&mut ours, 30, &list), || timed(&mut theirs, 30, &their_list)),
        "ms",
    );
    let find = |client: &mut Mcp, tool, arguments| {
        let (time, result) = millis(|| client.call(tool, arguments));
        assert_has(&result.to_string(), "kernel/fork.c");
        time
    };
    let times = race(
        1,
        || find(&mut ours, "file_list", json!({"include": "fork.c"})),
        || find(&mut theirs, "search_files", json!({"path": linux.root, "pattern": "**/fork.c"})),
    );
    report("Find a file in Linux over MCP", PEER, times, "ms");
}
