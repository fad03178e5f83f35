//! The project's memory and this session's usage, as resources.

use std::collections::BTreeMap;
use std::sync::Mutex;

use htx_core::{Engine, Envelope, locked, text};
use htx_knowledge::memory;
use rmcp::model::{ErrorData, Resource};
use serde_json::{Value, json};

const MEMORY: &str = "higpertext://session/memory";
const USAGE: &str = "higpertext://session/usage";

/// Calls and estimated tokens, by tool.
#[derive(Default)]
pub struct Usage(Mutex<BTreeMap<String, (usize, usize)>>);

impl Usage {
    pub fn count(&self, tool: &str, answer: &str) {
        let mut by_tool = locked(&self.0);
        let (calls, tokens) = by_tool.entry(tool.to_owned()).or_default();
        (*calls, *tokens) = (*calls + 1, *tokens + text::tokens(answer.len()));
    }

    fn report(&self) -> Value {
        let by_tool = locked(&self.0);
        let (calls, tokens) = by_tool.values().fold((0, 0), |sum, (calls, tokens)| (sum.0 + calls, sum.1 + tokens));
        let by_tool: Value = by_tool
            .iter()
            .map(|(tool, (calls, tokens))| (tool.clone(), json!({"calls": calls, "tokens": tokens})))
            .collect();
        json!({"calls": calls, "total_tokens": tokens, "by_tool": by_tool})
    }
}

pub fn list(engine: &Engine) -> Vec<Resource> {
    let resource = |uri, name, description| {
        Resource::new(uri, name).with_description(description).with_mime_type("application/json")
    };
    let memory = engine
        .settings()
        .profile
        .tools
        .contains(memory::READER)
        .then(|| resource(MEMORY, "memory", "The project's memory, newest first."));
    memory
        .into_iter()
        .chain([resource(USAGE, "usage", "This session's calls and estimated tokens, by tool.")])
        .collect()
}

pub fn read(
    engine: &Engine,
    usage: &Usage,
    uri: &str,
    (door, client): (&'static str, String),
) -> Result<Value, ErrorData> {
    match uri {
        USAGE => Ok(usage.report()),
        MEMORY => {
            let Envelope { data, error, .. } = memory::read(engine, door, client, memory::recent);
            error.map_or(Ok(data), |error| Err(ErrorData::resource_not_found(error, None)))
        }
        _ => Err(ErrorData::resource_not_found(format!("There are only {MEMORY} and {USAGE}."), None)),
    }
}
