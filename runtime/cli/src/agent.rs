//! `htx agent`: a person's side of agent tasks. All but merging goes through the agent's own tools.

use htx_core::{Engine, Result};
use serde_json::{Value, json};

use crate::arguments::Agent;
use crate::terminal::say;
use crate::{Exit, task};

/// Asking for `force` on the command line is the person's yes.
fn call(engine: &Engine, tool: &str, arguments: Value) -> Result<Exit> {
    let envelope = htx_oversight::call(engine, "cli", tool, arguments)?;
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
