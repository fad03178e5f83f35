//! A driver that knows only `next_actions`.

use std::cell::RefCell;

use proptest::collection::vec;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::{Task, buggy};

const MOST_CALLS_TO_END: usize = 12;

/// What a model would add to an action. One that is not `able` breaks the code and rejects its own work.
fn filled(action: &Value, is_able: bool, number: usize) -> Value {
    let mut arguments = action["arguments"].clone();
    let code = format!("# {number}\ntax() {{ echo {}; }}\n", if is_able { 10 } else { 11 });
    let edits =
        json!([{"op": "delete", "path": "src/tax.sh"}, {"op": "create", "path": "src/tax.sh", "content": code}]);
    let (name, value) = match action["needs"][0].as_str() {
        None => return arguments,
        Some("steps") => ("steps", json!(["Fix it"])),
        Some("verdicts") => (
            "verdicts",
            json!([{"criterion": 1, "verdict": if is_able { "pass" } else { "fail" }, "evidence": "seen"}]),
        ),
        Some("edits or patch") => ("edits", edits),
        Some(name) => (name, json!("src/tax.sh")),
    };
    arguments[name] = value;
    arguments
}

#[test]
fn following_next_actions_always_ends_and_moves_only_as_the_machine_says() {
    let machine: htx_spec::agent::Machine = toml::from_str(include_str!("../../../spec/rules/tasks.toml")).unwrap();
    let (project, ends) = (buggy(), RefCell::new(Vec::new()));
    let config = Config { cases: 24, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() };
    let wander_then_finish = |choices: Vec<(usize, bool)>| {
        let (mut task, limit) = (Task::after(&project, 0), choices.len() + MOST_CALLS_TO_END);
        let (mut now, mut choices) = (task.context(), choices.into_iter());
        for number in 0..limit {
            if now["state"] == "completed" || now["state"] == "cancelled" {
                ends.borrow_mut().push(now["state"].take());
                return Ok(());
            }
            let ((choice, is_able), actions) =
                (choices.next().unwrap_or((0, true)), now["next_actions"].as_array().unwrap());
            let action = &actions[choice % actions.len()];
            let next = task.client.data(action["tool"].as_str().unwrap(), filled(action, is_able, number));
            let mut moves = machine.moves.iter().filter(|known| {
                action["tool"] == known.tool && known.from.iter().any(|from| json!(from) == now["state"])
            });
            assert!(
                next["state"] == now["state"]
                    || moves.any(|known| known.to.iter().any(|to| json!(to) == next["state"])),
                "{action} led from {now} to {next}"
            );
            now = next;
        }
        panic!("it did not end: {now}");
    };
    TestRunner::new(config)
        .run(&vec((proptest::prop_oneof![0..2usize, 0..11usize], proptest::bool::ANY), 0..16), wander_then_finish)
        .unwrap();
    assert!(["completed", "cancelled"].iter().all(|end| ends.borrow().contains(&json!(end))));
}
