//! `common.quality-resolver`. The real-linter suite is in `tests/clients/linters.rs`.

use htx_testkit::assert_has;
use serde_json::json;

use crate::project;

const RESOLVE: &str = "common-quality-resolver";
const TODO: &str = "remediation_todo.md";

fn items(text: &str) -> Vec<String> {
    let visible = |line: &str| {
        line.split_once(" <!--").map(|(before, after)| format!("{before}{}", after.split_once("-->").unwrap().1))
    };
    text.lines().filter(|line| line.starts_with("- [")).filter_map(visible).collect()
}

#[test]
fn update_ticks_what_is_gone_keeps_notes_and_follows_a_moved_line() {
    let project = project();
    let mut client = project.mcp();
    let mut update = |source: &str, report: &str| {
        project.write("a.py", source).write("lint.txt", report);
        client.data(RESOLVE, json!({"report": "lint.txt"}))
    };
    update(
        "first()\nsecond()\nthird()\n",
        "a.py:1:1: E1 too long (90 > 88)\na.py:2:1: E1 too long (91 > 88)\n./a.py:3: W2 uses <b>\n",
    );
    let edited = project.read(TODO).replace("- [ ] `a.py:3`", "- [x] `a.py:3`").replacen(
        "-->\n- [ ] `a.py:2`",
        "--> ask first\n  - my note\n- [ ] `a.py:2`",
        1,
    );
    project.write(TODO, format!("My intro\n\n{edited}\nMy end").replace('\n', "\r\n"));
    let data = update(
        "\n\nok()\nsecond()\nthird()\n",
        "a.py:4:1: E1 too long (95 > 88)\na.py:5: W2 uses <b>\nb.py(7,2): error TS1: new\n",
    );
    assert_eq!(data, json!({"format": "text", "open": 2, "added": 1, "resolved": 1}));
    let text = project.read(TODO);
    let expected = [
        "- [x] `a.py:1` E1 too long (90 > 88) ask first",
        "- [ ] `a.py:4` E1 too long (91 > 88)",
        "- [x] `a.py:5` W2 uses \\<b>",
        "- [ ] `b.py:7` error TS1: new",
    ];
    assert_eq!(items(&text), expected);
    assert!(
        text.starts_with("My intro\r\n")
            && text.contains("\r\n  - my note\r\n")
            && text.contains("My end\r\n")
            && !text.replace("\r\n", "").contains('\n')
    );
    assert_eq!(update("first()\n", "a.py:1:1: E1 too long (90 > 88)\n")["added"], 0);
    assert_has(&project.read(TODO), "- [ ] `a.py:1`");
}

#[test]
fn a_markdown_report_with_scores() {
    let project = project();
    project.write("code_quality_report.md", "# Reporte\n\n## `src/a.py`\n- **Score:** 80/100\n\n### Penalizaciones aplicadas\n- Función demasiado larga (-10)\n- `src/b.py:4` missing docstring\n\n| File | Issue |\n|---|---|\n| src/c.py:9 | unused |\n");
    project.mcp().text(RESOLVE, json!({}));
    assert_eq!(
        items(&project.read(TODO)),
        [
            "- [ ] `src/a.py` Función demasiado larga (-10)",
            "- [ ] `src/b.py:4` missing docstring",
            "- [ ] `src/c.py:9` unused"
        ]
    );
}

#[test]
fn a_report_that_is_not_understood_ticks_nothing_and_no_other_file_is_replaced() {
    let project = project();
    let mut client = project.write("r", "a.py:1: bad\n").write("README.md", "mine").mcp();
    client.text(RESOLVE, json!({"report": "r"}));
    let before = project.read(TODO);
    for unknown in [
        "sh: ruff: command not found",
        "{\"runs\": [",
        "{\"other\": 1}",
        r#"{"reason":"build-finished","success":false}"#,
    ] {
        project.write("r", unknown);
        client.error(RESOLVE, json!({"report": "r"}), "invalid_input");
    }
    client.error(RESOLVE, json!({}), "not_found");
    project.write("r", "All checks passed!\n");
    client.error(RESOLVE, json!({"report": "r", "todo_file": "README.md", "mode": "create"}), "conflict");
    assert_eq!(project.read(TODO), before);
    assert_eq!(client.data(RESOLVE, json!({"report": "r"}))["resolved"], 1);
    client.text(RESOLVE, json!({"report": "r", "mode": "create"}));
    assert!(items(&project.read(TODO)).is_empty());
}

#[test]
fn of_two_twins_the_fixed_one_is_ticked() {
    let project = project();
    let mut client = project.write("r", "a.py:10:5: E722 bare\ra.py:20:5: E722 bare\r").mcp();
    client.text(RESOLVE, json!({"report": "r"}));
    project.write("r", "a.py:20:5: E722 bare\n");
    client.text(RESOLVE, json!({"report": "r"}));
    ["[x] `a.py:10`", "[ ] `a.py:20`"].iter().for_each(|item| assert_has(&project.read(TODO), item));
}
