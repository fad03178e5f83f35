//! Starting the MCP server and reading files through it.

use std::io::Write;

use htx_testkit::{Mcp, Scratch, assert_has, memory_kb, peak_memory_kb};
use serde_json::json;

use crate::{HTX, median, millis, race, report, report_alone};

pub const PEER: &str = "filesystem server";

pub fn peer(project: &Scratch) -> Mcp {
    Mcp::connect(
        project.command("mcp-server-filesystem").arg(&project.root).stderr(std::process::Stdio::null()),
        json!({}),
    )
}

pub fn run() {
    let project = Scratch::repository(HTX);
    project.ok(&["init"]);
    let start = |connect: &dyn Fn() -> Mcp| {
        let (time, client) = millis(|| {
            let mut client = connect();
            assert!(client.tools().len() > 4);
            client
        });
        (time, peak_memory_kb(&client.child) / 1024.0, memory_kb(&client.child, "RssAnon:") / 1024.0)
    };
    let (ours, theirs) = (|| project.mcp(), || peer(&project));
    report("Spawn to `tools/list`", PEER, race(15, || start(&ours).0, || start(&theirs).0), "ms");
    report("Memory at that point", PEER, race(3, || start(&ours).1, || start(&theirs).1), "MB");
    report(
        "Of that, the memory that processes do not share",
        PEER,
        race(3, || start(&ours).2, || start(&theirs).2),
        "MB",
    );

    let (mut ours, mut theirs) = (ours(), theirs());
    for (name, size) in [("2 KB", 2_000), ("20 KB", 20_000)] {
        let text = "let total = items.iter().map(|item| item.price).sum();\n".repeat(size / 55);
        project.write("read.rs", &text);
        let read = |client: &mut Mcp, tool: &str| {
            let once = |_| {
                let (time, result) = millis(|| client.call(tool, json!({"path": project.path("read.rs")})));
                assert_has(result["content"][0]["text"].as_str().unwrap(), &text);
                time
            };
            median((0..300).map(once).collect())
        };
        let times = race(7, || read(&mut ours, "common-smart-read"), || read(&mut theirs, "read_text_file"));
        report(&format!("Read {name} over MCP"), PEER, times, "ms");
    }
    huge_files(&project);
}

fn huge_files(project: &Scratch) {
    let fill = |name: &str, piece: &str, megabytes: usize| {
        let (mut file, megabyte) =
            (std::fs::File::create(project.path(name)).unwrap(), piece.repeat((1 << 20) / piece.len()));
        (0..megabytes).for_each(|_| file.write_all(megabyte.as_bytes()).unwrap());
        file.write_all(b" the end\n").unwrap();
    };
    fill("2 GB.log", "2027-01-02 INFO request served in 12 ms\n", 2048);
    fill("200 MB line.json", "{\"id\": 1}, ", 200);
    for path in ["2 GB.log", "200 MB line.json"] {
        for (job, tool, arguments) in [
            ("Read", "common-smart-read", json!({"path": path})),
            ("Tail", "common-smart-read", json!({"path": path, "mode": "tail"})),
            ("Search", "common-grep-search", json!({"path": path, "pattern": "the end"})),
        ] {
            let mut client = project.mcp();
            let (time, text) = millis(|| client.text(tool, arguments));
            assert!(text.len() <= 24_000 && (job != "Search" || text.starts_with("1 match")));
            report_alone(
                &format!("{job} `{path}`"),
                &format!("{time:.0} ms, {:.0} MB", peak_memory_kb(&client.child) / 1024.0),
            );
        }
    }
}
