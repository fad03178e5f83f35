use htx_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::project;

const GREP: &str = "common-grep-search";

fn files(client: &mut htx_testkit::Mcp, mut arguments: Value) -> String {
    (arguments["pattern"], arguments["files_only"]) = (json!("needle"), json!(true));
    client.data(GREP, arguments)["text"].as_str().unwrap().replace('\n', " ")
}

#[test]
fn filters_and_order() {
    let project = project();
    project.write(".gitignore", "build/\n");
    for (path, count) in [
        ("src/a.rs", 1),
        ("src/deep/b.py", 2),
        ("tests/t.py", 3),
        ("notes.md", 1),
        ("build/x.rs", 1),
        (".venv/y.py", 1),
        ("web/node_modules/z.js", 1),
        (".claude/c.md", 1),
    ] {
        project.write(path, "needle\n".repeat(count));
    }
    let mut client = project.mcp();
    for (arguments, expected) in [
        (json!({}), "src/deep/b.py notes.md src/a.rs tests/t.py"),
        (json!({"source_first": false}), "tests/t.py src/deep/b.py notes.md src/a.rs"),
        (json!({"sort": "path", "all": true}), ".claude/c.md notes.md src/a.rs src/deep/b.py tests/t.py"),
        (json!({"include": "*.rs"}), "src/a.rs"),
        (json!({"extension": ".py", "include_tests": false}), "src/deep/b.py"),
        (json!({"preset": "docs"}), "notes.md"),
        (json!({"preset": "docs", "include": "src"}), "src/deep/b.py src/a.rs"),
        (json!({"exclude": "deep,tests/,md"}), "src/a.rs"),
        (json!({"path": "src", "include": "deep/*.py"}), "src/deep/b.py"),
        (json!({"path": "build"}), "build/x.rs"),
    ] {
        assert_eq!(files(&mut client, arguments.clone()), expected, "{arguments}");
    }
    assert_eq!(
        files(&mut client, json!({"path": "notes.md", "absolute_paths": true})),
        project.path("notes.md").to_str().unwrap()
    );
}

#[test]
fn literal_and_case_blind_unless_asked() {
    let project = project();
    project.write("a.txt", "f(x)\r\nF(X)\r\nfx\r\n");
    let mut client = project.mcp();
    let mut total = |arguments: Value| client.data(GREP, arguments)["total_matches"].clone();
    assert_eq!(total(json!({"pattern": "f(x)"})), 2);
    assert_eq!(total(json!({"pattern": "f(x)", "case_sensitive": true})), 1);
    assert_eq!(total(json!({"pattern": "^f(x)$", "regex": true})), 1);
    assert_has(&client.text(GREP, json!({"pattern": "absent"})), "[NOT FOUND]");
    assert_has(&client.error(GREP, json!({"pattern": "f(", "regex": true}), "invalid_input"), "unclosed group");
}

#[test]
fn context_and_limits_keep_totals_exact() {
    let project = project();
    project.write("a.txt", "one\nhit\nthree\nfour\nfive\nhit\nseven\nhit\n");
    let mut client = project.mcp();
    let text = client.text(GREP, json!({"pattern": "hit", "context": 1, "after": 2, "max_per_file": 1}));
    assert!(
        text.starts_with(
            "3 matches in 1 file\na.txt\n1-one\n2:hit\n3-three\n4-four\n… 2 more here\n[htx:omitted 2 matches;"
        ),
        "{text}"
    );
}

#[test]
fn a_flood_is_cut_and_marked_in_both_forms() {
    let project = project();
    (0..40).for_each(|index| {
        _ = project.write(&format!("f{index}.txt"), format!("hit \"\\{}\n", "é".repeat(200)).repeat(50))
    });
    let mut client = project.mcp();
    for json in [false, true] {
        let result =
            client.call(GREP, json!({"pattern": "hit", "max_results": 9999, "max_per_file": 9999, "json": json}));
        assert_eq!(result["structuredContent"]["data"]["total_matches"], 2000);
        for form in [result["content"][0]["text"].as_str().unwrap(), &result["structuredContent"].to_string()] {
            assert!((15_000..=24_000).contains(&form.len()), "{}", form.len());
            assert_has(form, "matches; narrow path");
        }
    }
}

#[test]
fn other_encodings_match_like_utf8() {
    let project = project();
    let line = "Le café est très bon à côté de l'hôtel\n";
    project
        .write("latin.txt", line.chars().map(|letter| letter as u8).collect::<Vec<_>>())
        .write("bom.txt", format!("\u{feff}{line}"));
    project.write(
        "wide.txt",
        [0xfeff].into_iter().chain(line.encode_utf16()).flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let mut client = project.mcp();
    for arguments in [json!({"pattern": "CAFÉ"}), json!({"pattern": "^Le caf", "regex": true})] {
        assert_eq!(client.text(GREP, arguments).matches(&format!("1:{}", line.trim_end())).count(), 3);
    }
}

#[test]
fn odd_files_get_bounded_answers() {
    let project = project();
    let huge_line = format!("{}needle{}\nneedle again\n", "x".repeat(2_500_000), "y".repeat(1_000_000));
    project.write("huge.txt", huge_line).write("binary.dat", b"needle\0");
    assert!(project.command("mkfifo").arg("pipe").status().unwrap().success());
    let mut client = project.mcp();
    let skipped = client.text(GREP, json!({"pattern": "needle"}));
    assert_has(&skipped, "Skipped 1 text file over 1024 KB, such as huge.txt");
    assert_lacks(&skipped, "binary.dat");
    let found = client.text(GREP, json!({"pattern": "needle", "max_file_size_kb": 0}));
    assert!(
        found.len() < 400 && found.contains("1:…xx") && found.contains("xneedley") && found.ends_with("2:needle again"),
        "{found}"
    );
    assert_eq!(client.data(GREP, json!({"pattern": "^y|x$", "regex": true, "path": "huge.txt"}))["total_matches"], 0);
    for path in ["pipe", "binary.dat"] {
        client.error(GREP, json!({"pattern": "needle", "path": path}), "not_a_file");
    }
}

#[test]
fn a_class_takes_letters_beyond_ascii_only_as_unicode_does() {
    let project = crate::project();
    project
        .write("far.c", "// José\nget_one_item\n")
        .write("near.c", "get_größe_item\n")
        .write("twin.c", "\u{17f}et_\u{e9}_a\n");
    let mut client = project.mcp();
    for (pattern, matches) in [(r"get_\w+_item", 2), (r"get_gr\W+e_item", 0), (r"SET_\w_a", 1)] {
        let arguments = serde_json::json!({"pattern": pattern, "regex": true, "case_sensitive": false});
        assert_eq!(client.data("common-grep-search", arguments)["total_matches"], matches, "{pattern}");
    }
}
