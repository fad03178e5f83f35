use htx_testkit::tasks::VERIFICATION;
use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::{Task, buggy, trusting};

/// Runs until the file `go` exists.
pub const WAITING: &str = "[profiles.unit]\ncommands = [['sh', '-c', 'until [ -e go ]; do sleep 0.02; done']]\n";

#[test]
fn any_later_change_makes_a_result_stale() {
    let project = buggy();
    let mut task = Task::after(&project, 4);
    assert_eq!(task.state(), "reviewed");
    let fixed = task.read("src/tax.sh");
    std::fs::write(task.path("src/tax.sh"), fixed.replace('6', "7")).unwrap();
    assert_eq!(task.context()["task"]["verification"], json!(["unit: stale"]));
    task.refuses("task_complete", json!({}), "invalid_state");
    std::fs::write(task.path("src/tax.sh"), fixed).unwrap();
    task.create("notes.txt", "more");
    task.fix(2..3);
    task.refuses("task_complete", json!({}), "invalid_state");
    task.fix(3..4);
    trusting(&project, VERIFICATION, "[profiles.unit]\ncommands = [['false']]\n");
    task.refuses("task_complete", json!({}), "invalid_state");
}

#[test]
fn only_trusted_profiles_run_and_required_ones_must() {
    let project = buggy();
    let mut task = Task::after(&project, 2);
    assert_has(&task.refuses("verify", json!({"profile": "unti"}), "invalid_input"), "`unit`");
    project.append(VERIFICATION, "[profiles.lint]\ncommands = [['true']]\nrequired = true\n");
    task.refuses("verify", json!({"profile": "lint"}), "needs_trust");
    project.ok(&["trust", "--yes"]);
    assert_has(&task.says("verify", json!({"profile": "unit"})), "task t1: working");
    assert_has(&task.says("verify", json!({})), "task t1: verified");
}

#[test]
fn a_run_writes_only_its_worktree_and_its_leavings_are_not_committed() {
    let project = buggy();
    let mut task = Task::after(&project, 2);
    let (checkout, before) = (project.root.display(), project.snapshot());
    let test =
        format!("echo x > left.log; echo x > '{checkout}/out'; echo x > '{checkout}/.git/out'; echo x > .git; true\n");
    task.says("patch_apply", json!({"edits": [{"op": "delete", "path": "tests/test_tax.sh"}, {"op": "create", "path": "tests/test_tax.sh", "content": test}]}));
    task.fix(2..3);
    assert!(task.path("left.log").exists() && !project.has(".git/out") && project.snapshot() == before);
    let review = |verdict| json!({"verdicts": [{"criterion": "1", "verdict": verdict, "evidence": "seen"}]});
    assert_has(&task.says("review", review("fail")), "changed (M) or deleted (D): M tests/test_tax.sh");
    task.refuses("task_complete", json!({}), "invalid_state");
    task.fix(3..5);
    assert_eq!(project.git(&["diff", "--name-only", "main", "htx/t1"]), "src/tax.sh\ntests/test_tax.sh\n");
}

#[test]
fn a_long_run_is_polled_or_cancelled_from_any_server() {
    let project = buggy();
    trusting(&project, VERIFICATION, WAITING);
    let mut task = Task::after(&project, 2);
    let mut other = Task { client: project.mcp(), id: task.id.clone() };
    assert_has(&task.says("verify", json!({"wait": 0})), "still runs");
    other.refuses("patch_apply", json!({"patch": ""}), "invalid_state");
    assert_has(&other.says("verify", json!({"cancel": true})), "task t1: working");
    task.says("verify", json!({"wait": 0}));
    std::fs::write(task.path("go"), "").unwrap();
    assert_has(&other.says("verify", json!({})), "unit: passed");
}

#[test]
fn completing_runs_nothing_of_the_worktree_and_commits_no_secret() {
    let project = buggy();
    let mark = project.home.join("ran");
    let script = format!("#!/bin/sh\ntouch {}\ncat\n", mark.display());
    ["pre-commit", "post-checkout", "reference-transaction", "post-index-change", "filter"]
        .iter()
        .for_each(|name| _ = project.write_script(&format!("hooks/{name}"), &script));
    project.write(".gitattributes", "*.sh filter=own\n").commit_all();
    for (key, value) in [
        ("core.hooksPath", "hooks"),
        ("filter.own.clean", "hooks/filter"),
        ("filter.own.smudge", "sh hooks/filter"),
        ("core.fsmonitor", "hooks/filter"),
    ] {
        project.git(&["config", key, value]);
    }
    let mut task = Task::after(&project, 2);
    let key = format!("ghp_{}", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx");
    task.create("deploy.py", &format!("token = '{key}'\n"));
    task.fix(2..4);
    assert_lacks(&task.refuses("task_complete", json!({}), "secret_found"), &key);
    task.says("patch_apply", json!({"edits": [{"op": "delete", "path": "deploy.py"}]}));
    task.fix(2..5);
    task.says("diff", json!({}));
    assert!(!mark.exists());
}

#[test]
fn a_run_does_not_see_what_earlier_runs_have_left() {
    let project = buggy();
    let make = "mkdir -p dist cache; touch dist/a made.sh cache/CACHEDIR.TAG";
    let profiles =
        format!("profiles.make.commands = [['sh', '-c', '{make}']]\nprofiles.list.commands = [['ls', '-m']]");
    trusting(project.write(".gitignore", "dist\ncache\nmine\n"), VERIFICATION, &profiles);
    let mut task = Task::after(&project, 2);
    std::fs::write(task.path("mine"), "").unwrap();
    assert_has(&task.says("verify", json!({"profile": "make"})), "The run left made.sh,");
    assert_has(&task.says("verify", json!({"profile": "list"})), "cache, mine, opencode.json, src");
    task.says("verify", json!({"profile": "make"}));
    std::thread::sleep(std::time::Duration::from_millis(20));
    std::fs::write(task.path("made.sh"), "by hand").unwrap();
    assert_has(&task.says("verify", json!({"profile": "list"})), "A made.sh");
}

#[test]
fn a_profile_that_has_failed_must_pass_and_its_output_shows_no_denied_value() {
    let project = buggy();
    let profiles = "profiles.lax.commands = [['true']]\nprofiles.strict.commands = [['sh', '-c', 'git show; false']]";
    trusting(project.write(".env", "WORD=sesame\n"), VERIFICATION, profiles);
    let mut task = Task::after(&project, 2);
    let failed = task.says("verify", json!({"profile": "strict"}));
    assert_has(&failed, "WORD=");
    assert_lacks(&failed, "sesame");
    task.create("other", "");
    assert_has(&task.says("verify", json!({"profile": "lax"})), "task t1: working");
}
