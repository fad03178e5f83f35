//! A whole task, in the real assistants.

use htx_scripted_model::ToolCall;
use htx_testkit::tasks::{fixing, goal};
use htx_testkit::{Printed, assert_has};

use crate::{Trial, result};

crate::for_each_assistant!(takes_a_bug_to_a_merged_fix);

fn takes_a_bug_to_a_merged_fix(trial: &Trial) {
    let project = trial.project.with_a_bug();
    let test = || Printed::of(project.command("sh").arg("tests/test_tax.sh"), b"");
    test().exits(1);
    let [create, patch, verify, review, complete] = fixing("t1");
    let calls = [("agent_task_create", goal("Fix the tax")), create, verify.clone(), patch, verify, review, complete];
    let run = trial.play_unrestricted(calls.map(|(tool, arguments)| ToolCall { tool: tool.into(), arguments }).into());
    assert_has(result(&run, 2), "expected 10, got 12");
    assert_has(result(&run, 6), "htx agent merge t1");
    test().exits(1);
    project.ok(&["agent", "merge", "t1"]);
    test().exits(0);
}
