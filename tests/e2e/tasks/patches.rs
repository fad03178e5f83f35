use htx_testkit::assert_has;
use serde_json::json;

use super::{Task, buggy};

#[test]
fn diffs_apply_as_models_write_them() {
    let project = buggy();
    let original = "\u{feff}one\r\n\r\ntwo\r\nthree\r\n";
    project.write("list.txt", original).commit_all();
    let mut task = Task::after(&project, 1);
    for patch in [
        "--- a/list.txt\n+++ b/list.txt\n@@ -40,9 +40,1 @@\n one\n\n-two\n+2\n three\n",
        "```diff\n--- list.txt\n+++ list.txt\n@@ ... @@\n-two\n+2\n```\n",
        "diff --git a/list.txt b/list.txt\r\nindex 1..2 100644\r\n--- a/list.txt\r\n+++ b/list.txt\r\n@@ -3 +3 @@\r\n-two\r\n+2",
    ] {
        std::fs::write(task.path("list.txt"), original).unwrap();
        task.says("patch_apply", json!({"patch": patch}));
        assert_eq!(task.read("list.txt"), original.replace("two", "2"), "{patch}");
    }
}

#[test]
fn what_git_prints_gives_the_same_tree() {
    let project = buggy();
    let long: String = (0..60).map(|line| format!("line {}\n", line % 9)).collect();
    project
        .write("long.txt", &long)
        .write("gone.txt", "-- a\n")
        .write("tail.txt", "a\n")
        .write("old name.txt", "kept\n")
        .commit_all();
    let mut task = Task::after(&project, 1);
    project
        .write("long.txt", format!("{}new\n{}", &long[..210], &long[217..]))
        .remove("gone.txt")
        .write("tail.txt", "a\nb");
    project
        .remove("old name.txt")
        .write("né/new name.txt", "kept\n")
        .write("empty", "")
        .write_script("run.sh", "++ x\n");
    project.git(&["add", "-A"]);
    task.says("patch_apply", json!({"patch": project.git(&["diff", "--cached"])}));
    assert_eq!(project.git(&["-C", task.path("").to_str().unwrap(), "write-tree"]), project.git(&["write-tree"]));
}

#[test]
fn a_patch_is_all_or_nothing_and_ambiguity_is_refused() {
    let project = buggy();
    project.write("twice.txt", "a\nsame\nb\nsame\nc\n").commit_all();
    let mut task = Task::after(&project, 1);
    let with = |path, old| json!({"edits": [{"op": "rename", "path": "tests/test_tax.sh", "to": "t.sh"}, {"op": "edit", "path": path, "old": old, "new": "x"}]});
    assert_has(&task.refuses("patch_apply", with("src/tax.sh", "echo $(($1 / 55))"), "conflict"), "echo $(($1 / 5))");
    assert_has(&task.refuses("patch_apply", with("twice.txt", "same"), "conflict"), "2");
    task.refuses(
        "patch_apply",
        json!({"patch": "--- a/twice.txt\n+++ b/twice.txt\n@@ -9,1 +9,1 @@\n-same\n+x\n"}),
        "conflict",
    );
    task.refuses("patch_apply", json!({"patch": "change same to x"}), "invalid_input");
    assert!(task.context()["task"]["changes"].is_null() && task.path("tests/test_tax.sh").exists());
}

#[test]
fn a_heading_picks_among_equal_lines_unless_the_stated_line_disagrees() {
    let project = buggy();
    project.write("a.py", "def add():\n    pass\ndef sub():\n    pass\n-- note\n").commit_all();
    let mut task = Task::after(&project, 1);
    let with = |header| json!({"patch": format!("--- a/a.py\n+++ b/a.py\n{header}\n-    pass\n+    done\n@@\n--- note\n+++ new\n")});
    task.refuses("patch_apply", with("@@ -2,1 +2,1 @@ def sub():"), "conflict");
    task.says("patch_apply", with("@@ def sub():"));
    assert_eq!(task.read("a.py"), "def add():\n    pass\ndef sub():\n    done\n++ new\n");
    task.refuses(
        "patch_apply",
        json!({"patch": "--- /dev/null\n+++ b/b.py\n@@\n+def f():\n    pass\n"}),
        "invalid_input",
    );
}
