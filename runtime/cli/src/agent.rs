//! `htx agent`: a person's side of agent tasks. All but merging goes through the agent's own tools.

use htx_core::{Engine, Outcome, Request, Result};
use serde_json::{Value, json};

use crate::arguments::Agent;
use crate::terminal::say;
use crate::{Exit, task};

/// Asking for `force` on the command line is the person's yes.
fn call(engine: &Engine, tool: &str, arguments: Value) -> Result<Exit> {
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    let request = Request {
        tool: tool.to_owned(),
        arguments,
        door: "cli",
        needs_no_grant: true,
        most_bytes: Some(4 << 20),
        ..Request::default()
    };
    let outcome = match engine.call(&request) {
        Outcome::Confirm(asked) => engine.store.approve(&asked.id).map(|_| engine.call(&request))?,
        done => done,
    };
    let envelope = outcome.into_envelope();
    let text = envelope.body();
    Ok(task::print(&envelope, text.rsplit_once("\nnext_actions:").map_or(&text, |(before, _)| before)))
}

pub fn run(engine: &Engine, command: Agent) -> Result<Exit> {
    match command {
        Agent::List { all } => call(engine, "agent_task_list", json!({"all": all, "limit": 200})),
        Agent::Show { id, diff } => {
            call(engine, if diff { "agent_diff" } else { "agent_task_context" }, json!({"task_id": id}))
        }
        Agent::Cleanup { id, force } => call(engine, "agent_workspace_cleanup", json!({"task_id": id, "force": force})),
        Agent::Merge { id } => htx_agent::merge(&engine.project, &id).map(say).map(|()| Exit::Done),
    }
}
