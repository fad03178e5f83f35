//! Agent tasks.

mod driver;
mod patches;
mod recovery;
mod verification;
mod worktrees;

use std::path::PathBuf;

use htx_testkit::tasks::{fixing, goal};
use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::hooks::{send, verdict};

const RUNTIME: &str = ".higpertext/config/agent_runtime.toml";

fn buggy() -> Scratch {
    let project = crate::repository();
    project.with_a_bug();
    project
}

fn trusting(project: &Scratch, file: &str, text: &str) {
    project.write(file, text).commit_all().ok(&["trust", "--yes"]);
}

struct Task {
    client: Mcp,
    id: String,
}

impl Task {
    /// A new task, after the first `calls` of those that fix the bug.
    fn after(project: &Scratch, calls: usize) -> Self {
        let mut client = project.mcp();
        let id = client.data("agent_task_create", goal("Fix the tax"))["task_id"].as_str().unwrap().to_owned();
        let mut task = Self { client, id };
        task.fix(0..calls);
        task
    }

    #[track_caller]
    fn fix(&mut self, calls: std::ops::Range<usize>) {
        for (tool, arguments) in &fixing(&self.id)[calls] {
            self.client.data(tool, arguments.clone());
        }
    }

    fn own(&self, mut arguments: Value) -> Value {
        arguments["task_id"] = json!(self.id);
        arguments
    }

    #[track_caller]
    fn says(&mut self, tool: &str, arguments: Value) -> String {
        self.client.text(&format!("agent_{tool}"), self.own(arguments))
    }

    #[track_caller]
    fn refuses(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        self.client.error(&format!("agent_{tool}"), self.own(arguments), code)
    }

    #[track_caller]
    fn create(&mut self, path: &str, content: &str) -> String {
        self.says("patch_apply", json!({"edits": [{"op": "create", "path": path, "content": content}]}))
    }

    fn context(&mut self) -> Value {
        self.client.data("agent_task_context", self.own(json!({})))
    }

    fn state(&mut self) -> Value {
        self.context()["state"].take()
    }

    fn path(&mut self, relative: &str) -> PathBuf {
        PathBuf::from(self.context()["task"]["worktree"].as_str().unwrap()).join(relative)
    }

    fn read(&mut self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }
}

#[track_caller]
fn assert_no_litter(project: &Scratch) {
    assert_eq!(project.git(&["branch", "--format=%(refname:short)"]), "main\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.data_home().with_file_name("higpertext-tasks").read_dir().into_iter().flatten().count(), 0);
}

#[test]
fn a_bug_goes_from_its_failing_test_to_a_merged_fix() {
    let project = buggy();
    let (before, mut task) = (project.snapshot(), Task::after(&project, 1));
    assert_eq!(task.client.tool_names().iter().filter(|name| name.starts_with("agent_")).count(), 16);
    assert_has(&task.says("verify", json!({})), "src/tax.sh:2: error: expected 10, got 12");
    assert_has(&task.says("workspace_search", json!({"pattern": "/ 5"})), "src/tax.sh");
    assert_has(&task.says("workspace_read", json!({"path": "src"})), "tax.sh");
    task.fix(1..2);
    assert_has(&task.refuses("task_complete", json!({}), "invalid_state"), "Valid now: agent_plan_set, agent_verify");
    assert_has(&project.fails(&["agent", "merge", "t1"]), "not complete");
    task.fix(2..5);
    assert_eq!(project.snapshot(), before);
    assert_has(&project.ok(&["agent", "list"]), "t1 completed: Fix the tax");
    assert_has(&project.ok(&["agent", "show", "t1", "--diff"]), "+  echo $(($1 / 6))");
    project.ok(&["agent", "merge", "t1"]);
    assert_has(&project.read("src/tax.sh"), "/ 6");
    project.ok(&["agent", "cleanup", "t1"]);
    assert_no_litter(&project);
}

#[test]
fn a_repeated_call_does_not_apply_twice() {
    let project = buggy();
    Task::after(&project, 0);
    let mut task = Task::after(&project, 0);
    assert_eq!(task.id, "t1");
    (0..5).flat_map(|call| [call, call]).for_each(|call| task.fix(call..call + 1));
    assert_eq!(project.git(&["rev-list", "--count", "main..htx/t1"]), "1\n");
}

#[test]
fn a_task_has_the_denials_of_its_project_and_stays_in_its_worktree() {
    let project = buggy();
    project.write(".env", "KEY=open-sesame\n").commit_all();
    let mut task = Task::after(&project, 1);
    task.refuses("workspace_read", json!({"path": ".env"}), "denied");
    assert_lacks(&task.says("workspace_search", json!({"pattern": "KEY=open"})), "sesame");
    let before = project.snapshot();
    for path in
        [".git", ".higpertext/config/verification.toml", ".mcp.json", "../out", project.path("new").to_str().unwrap()]
    {
        let edits = json!({"edits": [{"op": "create", "path": path, "content": "x"}]});
        assert_eq!(task.client.call("agent_patch_apply", task.own(edits))["isError"], true, "{path}");
    }
    assert_eq!((project.snapshot(), task.context()["task"]["changes"].take()), (before, Value::Null));
    let other = buggy();
    other.htx_command(&["trust", "--yes"]).env("HIGPERTEXT_HOME", project.data_home()).output().unwrap();
    let mut stranger = Mcp::connect(other.htx_command(&["mcp"]).env("HIGPERTEXT_HOME", project.data_home()), json!({}));
    stranger.error("agent_task_context", json!({"task_id": "t1"}), "not_found");
}

#[test]
fn the_profile_keeps_native_tools_from_the_checkout() {
    let project = buggy();
    for line in [
        "echo x > src/tax.sh",
        "sed -i s/5/6/ src/tax.sh",
        "git commit -am x",
        "git stash",
        "htx agent merge t1",
        "htx agent cleanup t1 --force",
    ] {
        assert!(verdict(&project, line).starts_with("deny"), "{line}");
    }
    ["cat src/tax.sh", "git log", "git stash list", "htx agent list"]
        .iter()
        .for_each(|line| assert_eq!(verdict(&project, line), "allow"));
    let write =
        json!({"cwd": project.root, "tool_name": "Write", "tool_input": {"file_path": project.path("new.txt")}});
    assert_has(&send(&project, "claude", "PreToolUse", &write), "agent_patch_apply");
}
