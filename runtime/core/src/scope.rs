//! Another checkout of the project, under the rules of this one. Its own configuration, which an agent may have
//! changed, is never read.

use std::sync::OnceLock;

use htx_spec::execution::Execution;
use serde_json::{Map, Value};

use crate::{Arguments, Call, Engine, Project, Reply, Request, Result, Settings, arguments};

/// It owns all that it needs, and so can outlive the call that made it.
pub struct Scope {
    engine: Engine,
    settings: Settings,
    fingerprint: String,
}

impl Scope {
    /// `lifted` are paths that are exempt from the built-in denials there.
    pub fn new(call: &Call<'_>, project: Project, lifted: &[String]) -> Result<Self> {
        // The checkout's own caches and allow-list are not the other's.
        let execution = call.settings.execution.clone()?;
        let outside = |folders: Vec<String>| {
            folders.into_iter().filter(|folder| std::path::Path::new(folder).is_absolute()).collect()
        };
        let execution = Execution {
            read: outside(execution.read),
            caches: outside(execution.caches),
            env: execution.env,
            ..Execution::default()
        };
        let settings = call.settings.elsewhere(call.policy()?.rebased(&project, lifted), execution);
        Ok(Self {
            engine: Engine::new(project, call.engine.catalog.clone()),
            settings,
            fingerprint: (call.fingerprint)(),
        })
    }

    /// A person's yes to the call that made the scope counts in it.
    pub fn enter<T>(&self, request: &Request, job: impl FnOnce(&Call<'_>) -> Result<T>) -> Result<T> {
        let fingerprint = &|| self.fingerprint.clone();
        job(&Call {
            engine: &self.engine,
            settings: &self.settings,
            request,
            fingerprint,
            approved: OnceLock::new(),
            inner_question: OnceLock::new(),
        })
    }

    /// Runs the handler of a built-in tool that only reads. The call that made the scope is the one that is audited.
    pub fn read_with(&self, request: &Request, id: &str, given: &Map<String, Value>) -> Result<Reply<Value>> {
        let tool = self.engine.catalog.get(id)?;
        let values = &arguments::validate(&tool.spec, given, true)?;
        self.enter(request, |call| (tool.prepare)(&Arguments { call, tool: &tool.spec, values })?(call))
    }
}
