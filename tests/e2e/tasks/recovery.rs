use std::fs;

use htx_testkit::tasks::{VERIFICATION, fixing, goal};
use htx_testkit::{Printed, Scratch, assert_has};
use serde_json::{Value, json};

use super::{Task, assert_no_litter, buggy, trusting, verification};

/// Makes the call, and kills it before or after one of its git commands: the `point`th of those moments.
fn is_killed_at(project: &Scratch, point: usize, (tool, arguments): &(&str, Value)) -> bool {
    let (bin, path) = (project.home.join("bin"), project.search_path().into_string().unwrap());
    let (count, git) = (bin.join("count"), bin.join("git"));
    let script = format!(
        "#!/bin/sh\nstep() {{ read n < {0}; echo $((n - 1)) > {0}; [ $n != 0 ] || {{ kill -9 $PPID; exit; }}; }}\n\
         step; PATH='{path}' git \"$@\"; status=$?; step; exit $status\n",
        count.display()
    );
    if !git.exists() {
        project.write_script(git.to_str().unwrap(), &script);
    }
    fs::write(count, format!("{point}\n")).unwrap();
    let (mut command, flags) = (project.htx_command(&[]), htx_testkit::examples::task_words(tool, arguments));
    let printed = Printed::of(command.args(flags).env("PATH", format!("{}:{path}", bin.display())), b"");
    printed.status == -1 || (printed.exits(0), false).1
}

#[test]
fn a_kill_at_each_step_of_each_transition_recovers() {
    let (project, mut kills) = (buggy(), 0);
    let base = project.git(&["rev-parse", "HEAD"]);
    for point in 0.. {
        let mut task = Task::after(&project, 0);
        let (before, cleanup) = (kills, ("agent_workspace_cleanup", task.own(json!({}))));
        for call in fixing(&task.id).iter().chain([&cleanup]) {
            if *call == cleanup {
                project.ok(&["agent", "merge", &task.id]);
                assert_eq!(
                    project.git(&["log", "--format=%s", "--name-only", "HEAD@{1}.."]),
                    "Fix the tax\n\nsrc/tax.sh\n"
                );
            }
            if is_killed_at(&project, point, call) {
                kills += 1;
                let is_busy = |shown: String| shown.contains(": preparing") || shown.contains(": verifying");
                crate::eventually("what the call had started ended", || {
                    !is_busy(project.ok(&["agent", "show", &task.id]))
                });
                task.says("task_recover", json!({}));
                assert_ne!(task.state(), "interrupted");
                task.client.data(call.0, call.1.clone());
            }
        }
        assert_no_litter(&project);
        project.git(&["reset", "-q", "--hard", base.trim()]);
        if kills == before {
            break;
        }
    }
    assert!(kills > 80, "{kills}");
}

#[test]
fn a_run_whose_server_is_killed_is_run_again() {
    let project = buggy();
    trusting(&project, VERIFICATION, verification::WAITING);
    let mut task = Task::after(&project, 2);
    task.says("verify", json!({"wait": 0}));
    task.client = project.mcp();
    crate::eventually("the run ended", || project.ok(&["agent", "list"]).contains("interrupted"));
    task.refuses("task_complete", json!({}), "invalid_state");
    assert_has(&task.says("task_recover", json!({})), "Run it again");
    task.create("go", "");
    task.fix(2..5);
}

#[test]
fn two_servers_lose_none_of_each_others_changes() {
    let project = buggy();
    let id = project.mcp().data("agent_task_create", goal("Fix the tax"))["task_id"].as_str().unwrap().to_owned();
    let open = || Task { client: project.mcp(), id: id.clone() };
    let work = |name: &str| {
        let mut task = open();
        task.fix(0..1);
        (0..8).for_each(|number| _ = task.create(&format!("{name}{number}"), name));
    };
    std::thread::scope(|threads| {
        ["a", "b"].map(|name| threads.spawn(move || work(name))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(open().context()["task"]["changes"].as_array().unwrap().len(), 16);
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 2);
}
