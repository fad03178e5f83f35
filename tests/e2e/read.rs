use std::io::{Seek, SeekFrom, Write};

use htx_testkit::assert_has;
use serde_json::{Value, json};

use crate::project;

const READ: &str = "common-smart-read";

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

#[test]
fn ranges_at_the_edges() {
    let project = project();
    project.write("a", "1\n2\n3\n").write("unended", "1\r\n2").write("empty", "");
    let mut client = project.mcp();
    for (arguments, expected) in [
        (json!({"path": "a", "mode": "tail", "limit": 1}), "3:3"),
        (json!({"path": "a", "mode": "tail"}), "1:1\n2:2\n3:3"),
        (json!({"path": "a", "offset": 2, "limit": 1}), "2:2"),
        (json!({"path": "a", "offset": 0, "limit": i64::MAX}), "1:1\n2:2\n3:3"),
        (json!({"path": "a", "around_line": 1, "limit": 1}), "1:1\n2:2"),
        (json!({"path": "unended", "mode": "range"}), "1:1\n2:2"),
        (json!({"path": "unended", "mode": "full"}), "1\r\n2"),
        (json!({"path": "empty", "mode": "tail"}), ""),
        (json!({"path": "empty", "mode": "range"}), ""),
    ] {
        assert_eq!(client.data(READ, arguments.clone())["text"], expected, "{arguments}");
    }
    client.error(READ, json!({"path": "a", "limit": 0}), "invalid_input");
    assert_has(&client.error(READ, json!({"path": "a", "offset": 4}), "invalid_input"), "has 3 lines");
    client.error(READ, json!({"path": "absent"}), "not_found");
    client.error(READ, json!({"path": "."}), "not_a_file");
}

#[test]
fn following_the_markers_gives_every_line_once() {
    let project = project();
    project.write("a.txt", numbered(7_000));
    let (mut client, mut seen, mut offset) = (project.mcp(), String::new(), Some(1));
    while let Some(first) = offset.take() {
        let data = client.data(READ, json!({"path": "a.txt", "offset": first, "limit": 99_999}));
        for line in data["text"].as_str().unwrap().lines() {
            match line.split_once("continue with offset=") {
                Some((_, next)) => offset = Some(next.trim_end_matches(']').parse().unwrap()),
                None => seen += &format!("{}\n", line.split_once(':').unwrap().1),
            }
        }
    }
    assert_eq!(seen, numbered(7_000));
}

#[test]
fn a_long_line_is_paged_by_whole_characters() {
    let project = project();
    let line = "a\"é漢😀".repeat(6_000);
    project.write("a.txt", format!("{line}\nend\n"));
    let (mut client, mut seen, mut column) = (project.mcp(), String::new(), Some(1));
    while let Some(first) = column.take() {
        let data = client.data(READ, json!({"path": "a.txt", "limit": 1, "column": first}));
        let text = data["text"].as_str().unwrap().strip_prefix("1:").unwrap();
        seen += text.split("[htx:omitted").next().unwrap();
        column = text.split_once("column=").map(|(_, next)| next.trim_end_matches(']').parse::<usize>().unwrap());
    }
    assert!(seen == line);
    assert!(client.data(READ, json!({"path": "a.txt"}))["text"].as_str().unwrap().ends_with("]\n2:end"));
}

#[test]
fn size_and_token_limits() {
    let project = project();
    project.write("a.txt", numbered(20_000));
    let mut client = project.mcp();
    assert_has(&client.error(READ, json!({"path": "a.txt", "mode": "full"}), "too_large"), "offset");
    assert_has(
        &client.text(READ, json!({"path": "a.txt"})),
        "120:line 120\n[htx:omitted lines from 121; continue with offset=121]",
    );
    assert_has(
        &client.text(READ, json!({"path": "a.txt", "around_line": 10_000, "limit": 5_000})),
        "\n10400:line 10400\n",
    );
    let data = client.data(READ, json!({"path": "a.txt", "max_tokens": 50}));
    assert_eq!((&data["mode"], &data["total_lines"]), (&json!("summary"), &json!(20_000)));
    let text = client.text(READ, json!({"path": "a.txt", "limit": 1, "json": true}));
    assert_eq!(serde_json::from_str::<Value>(text.lines().nth(1).unwrap()).unwrap()["text"], "1:line 1");
}

#[test]
fn utf16_is_decoded_and_a_binary_or_a_pipe_is_described() {
    let project = project();
    project.write(
        "wide.txt",
        [0xfeff].into_iter().chain("héllo\r\n".encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.write("a.bin", b"\x7fELF\0\0");
    assert!(project.command("mkfifo").arg("pipe").status().unwrap().success());
    let mut client = project.mcp();
    assert_eq!(
        client.text(READ, json!({"path": "wide.txt", "limit": 1})),
        "wide.txt: lines 1-1 of 1 (16 B, UTF-16LE)\n1:héllo"
    );
    assert_eq!(client.text(READ, json!({"path": "a.bin"})), "a.bin: binary, not shown (6 B)");
    assert_has(&client.error(READ, json!({"path": "pipe"}), "not_a_file"), "pipe");
}

#[test]
fn both_ends_of_a_huge_log_are_read_without_its_middle() {
    let project = project();
    project.write("huge.log", numbered(20_000));
    let mut file = std::fs::File::options().write(true).open(project.path("huge.log")).unwrap();
    file.seek(SeekFrom::Start(1 << 40)).unwrap();
    file.write_all(b"\nlast but one\nlast\n").unwrap();
    let mut client = project.mcp();
    assert_eq!(
        client.data(READ, json!({"path": "huge.log", "mode": "tail", "limit": 2}))["text"],
        "-2:last but one\n-1:last"
    );
    assert_has(&client.text(READ, json!({"path": "huge.log"})), "120:line 120");
    assert_has(&client.text(READ, json!({"path": "huge.log", "mode": "summary"})), "lines not counted");
}
