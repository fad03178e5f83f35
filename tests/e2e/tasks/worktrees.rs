use std::os::unix::fs::PermissionsExt;

use htx_testkit::tasks::VERIFICATION;
use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::{RUNTIME, Task, assert_no_litter, buggy, trusting};

#[test]
fn cleanup_drops_no_work_unless_a_person_forces_it() {
    let project = buggy();
    let [mut open, mut unmerged, mut untracked] = [2, 5, 1].map(|calls| Task::after(&project, calls));
    open.refuses("workspace_cleanup", json!({}), "invalid_state");
    assert_has(&unmerged.refuses("workspace_cleanup", json!({}), "conflict"), "not merged");
    unmerged.refuses("workspace_cleanup", json!({"force": true}), "needs_confirmation");
    untracked.says("task_cancel", json!({}));
    std::fs::write(untracked.path("notes.txt"), "mine").unwrap();
    assert_has(&project.fails(&["agent", "cleanup", "t3"]), "not committed");
    ["t2", "t3"].iter().for_each(|id| _ = project.ok(&["agent", "cleanup", id, "--force"]));
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "htx/t1\nmain\n");
    open.fix(2..5);
}

#[test]
fn the_branches_and_worktrees_of_others_are_left_alone() {
    let project = buggy();
    let (own, away) = (project.home.join("t1"), project.home.join("unplugged"));
    project.git(&["worktree", "add", "-q", "-b", "htx/t1", own.to_str().unwrap()]);
    std::fs::rename(&own, &away).unwrap();
    let mut task = Task::after(&project, 1);
    assert_eq!(task.context()["task"]["branch"], "htx/t1-2");
    task.says("task_cancel", json!({}));
    task.says("workspace_cleanup", json!({}));
    std::fs::rename(&away, &own).unwrap();
    assert_eq!(project.git(&["-C", own.to_str().unwrap(), "branch", "--show-current"]), "htx/t1\n");
}

#[test]
fn submodules_copies_and_setup_make_it_usable() {
    let (project, library) = (buggy(), crate::repository());
    library.write("lib.sh", "true\n").commit_all();
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root.to_str().unwrap(), "lib"]);
    project
        .write(".gitignore", ".env\nbin\n")
        .write(".env", "KEY=open-sesame\n")
        .write_script("bin/make", "#!/bin/sh\necho made > built\n");
    project.write(RUNTIME, "copy = ['.env', 'bin']\nsetup = [['bin/make']]\n");
    let mut task = Task::after(&project, 0);
    task.refuses("workspace_create", json!({}), "needs_trust");
    trusting(&project, VERIFICATION, "[profiles.unit]\ncommands = [['cat', 'lib/lib.sh', 'built', '.env']]\n");
    task.says("task_cancel", json!({}));
    let mut task = Task::after(&project, 2);
    assert_ne!(task.path("bin/make").metadata().unwrap().permissions().mode() & 0o100, 0);
    let verified = task.says("verify", json!({}));
    assert_has(&verified, "unit: passed");
    assert_lacks(&verified, "sesame");
    task.refuses("workspace_read", json!({"path": ".env"}), "denied");
    task.fix(3..5);
    assert_eq!(project.git(&["diff", "--name-only", "main", "htx/t2"]), "src/tax.sh\n");
    project.ok(&["agent", "merge", "t2"]);
    project.ok(&["agent", "cleanup", "t2"]);
    assert_no_litter(&project);
}

#[test]
fn a_failed_setup_or_a_deleted_folder_leaves_no_litter() {
    let project = buggy();
    trusting(&project, RUNTIME, "setup = [['sh', '-c', 'echo error: no disk; exit 3']]");
    let mut task = Task::after(&project, 0);
    assert_has(&task.refuses("workspace_create", json!({}), "program"), "no disk");
    assert_no_litter(&project);
    project.remove(RUNTIME);
    task.fix(0..2);
    std::fs::remove_dir_all(task.path("")).unwrap();
    assert_eq!(task.context()["next_actions"][0]["tool"], "agent_task_recover");
    assert_has(&task.says("task_recover", json!({})), "branch: htx/t1\n");
    assert_has(&task.read("src/tax.sh"), "/ 6");
    std::fs::remove_dir_all(task.path("")).unwrap();
    task.says("task_cancel", json!({}));
    task.refuses("workspace_cleanup", json!({}), "conflict");
    project.ok(&["agent", "cleanup", "t1", "--force"]);
    assert_no_litter(&project);
}

#[test]
fn a_merge_stops_on_dirty_files_and_on_a_conflict() {
    let project = buggy();
    Task::after(&project, 5);
    let sides = || (project.snapshot(), project.git(&["for-each-ref"]), project.git(&["status"]));
    project.replace("src/tax.sh", "/ 5", "/ 4");
    for why in ["uncommitted changes", "Merge conflict in src/tax.sh"] {
        let before = sides();
        assert_has(&project.fails(&["agent", "merge", "t1"]), why);
        assert_eq!(sides(), before);
        project.append("src/tax.sh", "\n").commit_all();
    }
}

#[test]
fn a_merge_needs_a_branch_with_the_base_and_overwrites_no_ignored_file() {
    let project = buggy();
    project.write(".gitignore", "local.cfg\n").commit_all().write("local.cfg", "mine");
    let mut task = Task::after(&project, 2);
    task.create("local.cfg", "theirs");
    task.fix(2..5);
    assert_lacks(&project.fails(&["agent", "merge", "t1"]), "git merge");
    assert_eq!(project.read("local.cfg"), "mine");
    project.git(&["switch", "-q", "--detach"]);
    assert_has(&project.fails(&["agent", "merge", "t1"]), "on no branch");
    project.git(&["switch", "-qc", "older", "main~"]);
    assert_has(&project.fails(&["agent", "merge", "t1"]), "this branch lacks");
}

#[test]
fn a_project_in_a_subfolder_shows_the_paths_that_it_takes() {
    let mut project = crate::repository();
    project.root = project.write("shop/.higpertext/config/environment.json", "{}").path("shop");
    let mut task = Task::after(project.with_a_bug(), 5);
    let diff = task.says("diff", json!({"path": "src"}));
    ["+++ b/src/tax.sh", "M src/tax.sh"].iter().for_each(|part| assert_has(&diff, part));
}

#[test]
fn a_merge_spares_an_ignored_file_and_follows_a_finished_rebase() {
    let project = buggy();
    let mut task = Task::after(&project, 2);
    task.says("patch_apply", json!({"edits": [{"op": "create", "path": "local.cfg", "content": "theirs\n"}]}));
    task.fix(2..5);
    project.write(".gitignore", "local.cfg\n").write("local.cfg", "mine\n").commit_all();
    project.write(".git/REBASE_HEAD", project.git(&["rev-parse", "HEAD"]));
    assert_has(&project.fails(&["agent", "merge", "t1"]), "would overwrite `local.cfg`");
    assert_eq!(project.read("local.cfg"), "mine\n");
    project.remove("local.cfg").ok(&["agent", "merge", "t1"]);
}

#[test]
fn a_task_of_a_sparse_checkout_has_every_file() {
    let project = buggy();
    project.write("docs/a.md", "a\n").commit_all().git(&["sparse-checkout", "set", "src", "tests", ".higpertext"]);
    let mut task = Task::after(&project, 2);
    assert!(task.path("docs/a.md").exists());
    task.says("patch_apply", json!({"edits": [{"op": "create", "path": "new/a.txt", "content": "a\n"}]}));
    task.fix(2..5);
    assert_eq!(project.git(&["diff", "--name-only", "main", "htx/t1"]), "new/a.txt\nsrc/tax.sh\n");
}
