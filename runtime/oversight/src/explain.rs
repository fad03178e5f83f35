//! The verdict on a path or a command, and the rule that decides it. Nothing is opened or run.

use std::path::Path;

use htx_core::policy::Decision;
use htx_core::project::{expand_tilde, resolve};
use htx_core::{Code, Engine, Failure, Result};
use htx_guard::Judge;
use htx_spec::hooks::Language;
use htx_spec::tool::Access;

pub struct Explained {
    /// `read`, `write`, `run`, or `tools` for what holds for our own tools alone.
    pub about: &'static str,
    /// With its message. `None` if no rule speaks.
    pub decision: Option<(Decision, String)>,
}

fn ask(engine: &Engine, about: &'static str, question: impl FnOnce(&mut Judge<'_>)) -> Result<Explained> {
    let settings = engine.settings();
    let mut judge = Judge::new(engine, &settings)?;
    question(&mut judge);
    Ok(Explained { about, decision: judge.finish().map(|found| (found.decision.clone(), found.message())) })
}

pub fn path(engine: &Engine, here: &Path, path: &str) -> Result<Vec<Explained>> {
    let native = [("read", Access::Read), ("write", Access::Write)]
        .map(|(about, access)| ask(engine, about, |judge| judge.path(here, path, access)));
    let (real, settings) =
        (resolve(&expand_tilde(here, path)).map_err(Failure::io("follow", path))?, engine.settings());
    let outside = [Access::Read, Access::Write].into_iter().find_map(|access| {
        settings.policy.as_ref().ok()?.path(&real, access).filter(|found| found.code == Code::OutsideRoots)
    });
    native
        .into_iter()
        .chain(outside.map(|found| Ok(Explained { about: "tools", decision: Some((found.clone(), found.reason)) })))
        .collect()
}

pub fn command(engine: &Engine, here: &Path, line: &str, language: Language) -> Result<Vec<Explained>> {
    Ok(vec![ask(engine, "run", |judge| judge.command_line(line, language, here))?])
}
