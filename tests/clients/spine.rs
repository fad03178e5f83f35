use htx_scripted_model::ToolCall;
use htx_testkit::{assert_has, assert_once};
use serde_json::json;

use crate::{Trial, result};

crate::for_each_assistant!(gets_the_rules_and_searches, keeps_hand_written_agents_md, keeps_hand_written_claude_md);

const RULE: &str = "Search first, then read only the part";

fn gets_the_rules_and_searches(trial: &Trial) {
    trial.project.write("src/cart.py", "def total_price(items):  # in cents\n").write(".env", "total_price=hunter2\n");
    trial.project.ok(&["init"]);
    let run = trial.play(vec![
        ToolCall { tool: "common-grep-search".into(), arguments: json!({"pattern": "total_price"}) },
        ToolCall { tool: "common-smart-read".into(), arguments: json!({"path": ".env"}) },
    ]);
    assert_once(&run.transcript.text, RULE);
    assert_has(result(&run, 0), "1:def total_price(items):  # in cents");
    assert_has(result(&run, 1), "env-file");
    assert!(!format!("{:?}", run.transcript).contains("hunter2"));
}

fn keeps_hand_written_agents_md(trial: &Trial) {
    trial.project.write("AGENTS.md", "Name every branch after a river.\n").ok(&["init"]);
    let text = trial.play(vec![]).transcript.text;
    assert_once(&text, RULE);
    assert_once(&text, "after a river");
}

fn keeps_hand_written_claude_md(trial: &Trial) {
    trial.project.write("CLAUDE.md", "Name every branch after a river.\n").ok(&["init"]);
    let text = trial.play(vec![]).transcript.text;
    assert_once(&text, RULE);
    let read_it_before = ["claude", "copilot", "opencode"].contains(&trial.id);
    assert_eq!(text.matches("after a river").count(), usize::from(read_it_before));
}
