//! The Control Center in real Chromium. Screenshots of every page land in `target/tmp/screenshots`.

use htx_testkit::http::Served;
use htx_testkit::tasks::{fixing, goal};
use htx_testkit::{Printed, assert_has};
use serde_json::json;

use crate::Trial;
use crate::remote::script;

/// It stands in for the supervisor, and runs what the unit says.
const SYSTEMCTL: &str = r#"#!/bin/sh
case $2 in
  start) eval "set -- $(sed -n 's/^ExecStart=":/"/p' "$HOME/.config/systemd/user/higpertext.service")"
    setsid timeout 120 "$@" >/dev/null 2>&1 </dev/null & echo $! >"$HOME/pid"; sleep 0.2 ;;
  stop) kill "$(cat "$HOME/pid")" ;;
esac
"#;

fn visit(trial: &Trial, job: &str, language: &str) {
    let project = &trial.project;
    project.write_script("../bin/systemctl", SYSTEMCTL).configure("oauth.toml", "port = 0");
    let path = format!("{}:{}", project.path("../bin").display(), trial.search_path().display());
    let server = Served::start(project.htx_command(&["ui", "--no-open"]).env("PATH", path));
    let catalog = format!("{}/runtime/ui/locales/{language}.ftl", env!("CARGO_MANIFEST_DIR"));
    let pictures = format!("{}/screenshots/{job}-{language}", env!("CARGO_TARGET_TMPDIR"));
    let arguments = [job, language, server.greeting.split_whitespace().last().unwrap(), &catalog, &pictures];
    assert_has(&Printed::of(script(project, "control-center.mjs").args(arguments), b"").exits(0), "finished");
}

#[test]
fn each_page_of_a_folder_that_is_not_set_up_is_accessible() {
    ["en-US", "zh-CN"].iter().for_each(|language| visit(&Trial::new("claude", "current"), "empty", language));
}

fn do_each_pages_job(language: &str) {
    let trial = Trial::new("claude", "current");
    let project = &trial.project;
    project.write(".higpertext/config/environment.json", r#"{"assistants": ["claude", "antigravity"]}"#);
    let mut agent = project.with_a_bug().mcp();
    agent.data("agent_task_create", goal("Charge a sixth as tax, not a fifth"));
    agent.data("agent_task_create", goal("Round the tax to <b>whole</b> cents"));
    for (place, (tool, arguments)) in fixing("t1").into_iter().enumerate() {
        agent.data(tool, arguments);
        if place == 0 {
            agent.data("agent_plan_set", json!({"task_id": "t1", "steps": ["Find the divisor", "Change it"]}));
            for step in [1, 2] {
                agent.data("agent_step_update", json!({"task_id": "t1", "step": step, "status": "done"}));
            }
        }
    }
    agent.error("agent_workspace_cleanup", json!({"task_id": "t1", "force": true}), "needs_confirmation");
    agent.call("common-smart-read", json!({"path": ".env"}));
    project.token(&["nightly"]);
    visit(&trial, "full", language);
}

#[test]
fn each_page_does_its_job_in_english() {
    do_each_pages_job("en-US");
}

#[test]
fn each_page_does_its_job_in_chinese() {
    do_each_pages_job("zh-CN");
}
