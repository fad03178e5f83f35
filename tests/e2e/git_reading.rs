//! `git.diff` and `git.ls-files`.

use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{ENVIRONMENT, HTX, project};

/// Makes libgit2 refuse the repository, so that the `git` program reads it.
fn split_index(project: &Scratch) {
    project.git(&["update-index", "--split-index"]);
}

fn changed_project() -> Scratch {
    let project = project();
    project
        .write("old name.txt", "a long enough text\n".repeat(5))
        .write("café.txt", "one\n")
        .write("gone.txt", "x\n")
        .write(".env", "A=1\n")
        .commit_all();
    project.git(&["mv", "old name.txt", "new name.txt"]);
    project.write("café.txt", "two\n").git(&["add", "café.txt"]);
    project.write("café.txt", "three\n").remove("gone.txt").write("new/file.txt", "x\n").write(".env", "A=hunter2\n");
    project
}

#[test]
fn both_readers_sort_changes_alike() {
    let project = changed_project();
    let mut client = project.mcp();
    let expected = json!({
        "branch": "main",
        "staged": ["M café.txt", "R old name.txt -> new name.txt"],
        "unstaged": ["M café.txt", "D gone.txt"],
        "untracked": ["new/file.txt"],
    });
    for prepare in [|_: &Scratch| (), split_index] {
        prepare(&project);
        assert_eq!(client.data("git-diff", json!({})), expected);
        let diff = client.text("git-diff", json!({"detail": true, "files": "café.txt"}));
        for part in ["```diff\n# staged\n", "-one\n+two\n# unstaged", "-two\n+three\n```", "+++ b/café.txt"] {
            assert_has(&diff, part);
        }
        assert_lacks(&diff, "gone.txt");
        assert_lacks(&client.text("git-diff", json!({"detail": true})), "hunter2");
        assert_eq!(client.data("git-ls-files", json!({"include_untracked": true}))["total"], 4);
    }
}

#[test]
fn reading_writes_nothing_and_starts_no_configured_program() {
    let project = changed_project();
    project
        .write_script("../spy", "#!/bin/sh\ntouch \"$0.ran\"\ncat\n")
        .write(".gitattributes", "* diff=spy\nnew* filter=spy\n");
    let mut client = project.mcp();
    let spy = project.root.with_file_name("spy").display().to_string();
    let keys = ["diff.external", "diff.spy.textconv", "filter.spy.clean", "core.fsmonitor", "core.pager"];
    for prepare in [|_: &Scratch| (), split_index] {
        prepare(&project);
        keys.iter().for_each(|key| drop(project.git(&["config", key, &spy])));
        project.write("new name.txt", project.read("new name.txt"));
        let index = std::fs::read(project.path(".git/index")).unwrap();
        assert_has(&client.text("git-diff", json!({"detail": true})), "+three");
        client.error("git-diff", json!({"files": ["--output=written"], "detail": true}), "not_found");
        assert!(!project.has("../spy.ran") && !project.has("written"));
        assert_eq!(std::fs::read(project.path(".git/index")).unwrap(), index);
        keys.iter().for_each(|key| drop(project.git(&["config", "--unset", key])));
    }
}

#[test]
fn odd_states() {
    let project = project();
    let mut client = project.mcp();
    assert_eq!(client.text("git-diff", json!({})), "main: clean, no changes");
    project.write("a.txt", "base\n").git(&["add", "a.txt"]);
    assert_eq!(client.data("git-diff", json!({}))["staged"], json!(["A a.txt"]));
    project.commit_all().git(&["switch", "-qc", "other"]);
    project.write("a.txt", "theirs\n").commit_all().git(&["switch", "-q", "--detach", "main"]);
    project.write("a.txt", "ours\n").commit_all();
    assert!(!project.command("git").args(["merge", "other"]).output().unwrap().status.success());
    let data = client.data("git-diff", json!({"detail": true}));
    assert_eq!((&data["conflicted"], &data["staged"]), (&json!(["a.txt"]), &json!([])));
    assert_has(data["branch"].as_str().unwrap(), "detached at ");
    assert_eq!(client.data("git-ls-files", json!({}))["total"], 1);
}

#[test]
fn a_linked_worktree_and_a_project_in_a_subfolder() {
    let project = project();
    project.write("top.txt", "a\n").write("pkg/in.txt", "a\n").commit_all().git(&[
        "worktree",
        "add",
        "-qb",
        "side",
        "../linked",
    ]);
    project
        .write(&format!("../linked/pkg/{ENVIRONMENT}"), project.read(ENVIRONMENT))
        .write("../linked/top.txt", "b\n")
        .write("../linked/pkg/in.txt", "b\n");
    let mut client = Mcp::connect(project.htx_command(&["mcp"]).current_dir(project.path("../linked/pkg")), json!({}));
    assert_eq!(client.text("git-diff", json!({})), "side: 1 unstaged\nunstaged:\nM in.txt");
    assert_eq!(client.text("git-ls-files", json!({"mode": "list"})), "1 file on side\nin.txt");
}

#[test]
fn outside_a_repository() {
    let project = Scratch::folder(HTX);
    project.write("a.txt", "a\n").ok(&["init"]);
    let mut client = project.mcp();
    assert_has(&client.error("git-diff", json!({}), "git"), "git init");
    assert_eq!(client.text("git-ls-files", json!({"extension": "txt", "files_only": true})), "1 file\na.txt");
}

#[test]
fn a_huge_change_is_cut_and_marked() {
    let project = project();
    project.write("a.txt", "old\n").commit_all().write("a.txt", "new line\n".repeat(50_000));
    (0..3_000).for_each(|index| _ = project.write(&format!("many/file-{index}.txt"), ""));
    let result = project.mcp().call("git-diff", json!({"detail": true}));
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.len() <= 24_000 && result["structuredContent"].to_string().len() <= 24_000);
    assert_eq!(
        (text.matches("[htx:omitted").count(), text.lines().next()),
        (2, Some("main: 1 unstaged, 3000 untracked"))
    );
}

#[test]
fn the_forms_of_a_listing() {
    let project = project();
    project
        .write("src/a/deep/x.rs", "x")
        .write("src/b.rs", vec![b'x'; 3_000])
        .write("src-old/c.py", "xx")
        .write("README", "")
        .commit_all();
    let mut client = project.mcp();
    for (arguments, expected) in [
        (json!({"mode": "list", "path": "src"}), "src/a/deep/x.rs\nsrc/b.rs"),
        (json!({"mode": "list", "path": "src-"}), "src-old/c.py"),
        (
            json!({"mode": "list", "sort": "size", "show_size": true, "pattern": ".r"}),
            "src/b.rs (2.9 KB)\nsrc/a/deep/x.rs (1 B)",
        ),
        (
            json!({"mode": "list", "group_by": "extension", "exclude": "a", "large_threshold_kb": 2}),
            "[(none)]\nREADME\n[py]\nsrc-old/c.py\n[rs]\nsrc/b.rs (2.9 KB, large)",
        ),
        (
            json!({"mode": "tree", "max_depth": 2, "preset": "code"}),
            "src/ (2 files)\n  a/ (1 file)\n  b.rs\nsrc-old/ (1 file)\n  c.py",
        ),
        (json!({"mode": "dirs", "path": "src"}), "src/a/ (1 file)\nsrc/a/deep/ (1 file)"),
        (
            json!({"mode": "list", "max_results": 1}),
            "README\n[htx:omitted 3 rows; narrow path or include, or raise max_results]",
        ),
    ] {
        assert_eq!(client.data("git-ls-files", arguments.clone())["text"], expected, "{arguments}");
    }
    let file = json!({"path": "src-old/c.py", "size": 2, "extension": "py", "directory": "src-old"});
    let expected = json!({"branch": "main", "source": "git", "mode": "json", "total": 1, "files": [file]});
    assert_eq!(client.data("git-ls-files", json!({"json": true, "include": "*.py", "extension": "rs"})), expected);
}

#[test]
fn nothing_is_reported_that_git_would_not_report() {
    let project = project();
    project.git(&["config", "filter.upper.clean", "tr a-z A-Z"]);
    project
        .write(".gitattributes", "*.up filter=upper\n")
        .write("a.up", "hello\n")
        .write("far/b.txt", "b\n")
        .write("x.sh", "")
        .commit_all();
    project.git(&["sparse-checkout", "set", ".higpertext"]);
    project.write("new.txt", "n\n").write("x.sh", "edited\n").git(&["add", "-N", "new.txt"]);
    std::fs::File::open(project.path("a.up")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    let mut client = project.mcp();
    let data = client.data("git-diff", json!({"detail": true}));
    assert_eq!((&data["staged"], &data["unstaged"]), (&json!([]), &json!(["? a.up", "A new.txt", "M x.sh"])));
    assert_lacks(data["diff"].as_str().unwrap(), "HELLO");
    assert_eq!(client.data("git-diff", json!({"files": "*.sh"}))["unstaged"], json!(["M x.sh"]));
    client.error("git-diff", json!({"files": "nope"}), "not_found");
}

#[test]
fn a_file_that_a_nested_rule_lets_back_in_is_untracked() {
    let project = crate::project();
    project.write(".gitignore", "*.tmp\nlib/\n").write("pk/.gitignore", "!keep.tmp\n!lib/\n").commit_all();
    project.write("pk/keep.tmp", "").write("pk/lib/new.py", "").write("pk/other.tmp", "");
    assert_eq!(project.mcp().data("git-diff", json!({}))["untracked"], json!(["pk/keep.tmp", "pk/lib/new.py"]));
}
