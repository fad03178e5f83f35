//! `htx new` and `htx schema`.

use htx_core::transaction::Journal;
use htx_core::{Engine, Failure, Result};
use htx_setup::{Workspace, scaffold, schemas};

use crate::arguments::Novelty;
use crate::terminal::say;
use crate::{Exit, changes};

pub fn new(engine: &Engine, kind: Novelty, name: &str) -> Result<Exit> {
    let (journal, mut workspace, catalog) =
        (Journal::open(&engine.project)?, Workspace::new(&engine.project), &engine.catalog);
    let (file, next_step) = match kind {
        Novelty::Tool => (
            scaffold::tool(&mut workspace, catalog, name)?,
            "add it to `capabilities` in a profile, and run `htx trust`".to_owned(),
        ),
        Novelty::Workflow => (
            scaffold::workflow(&mut workspace, catalog, name)?,
            format!("and try it with `htx workflow run {name} --help`"),
        ),
        Novelty::Adapter if name.contains('/') => {
            (scaffold::adapter(&mut workspace, name)?, "and run `htx trust` and `htx render`".to_owned())
        }
        Novelty::Adapter => (
            scaffold::adapter(&mut workspace, name)?,
            format!("and run `htx trust` and `htx render --assistant {name}`"),
        ),
    };
    let next_step = if engine.project.personal.is_some() { "and run `htx check --global`" } else { &next_step };
    journal.commit("new", &workspace.changes()?)?;
    say(format_args!("Created {}. Edit it, {next_step}.", engine.project.located(&file)));
    Ok(Exit::Done)
}

pub fn schema(engine: &Engine, kind: Option<&str>) -> Result<Exit> {
    let Some(name) = kind else {
        let (journal, mut workspace) = (Journal::open(&engine.project)?, Workspace::new(&engine.project));
        schemas::link_all(&mut workspace)?;
        return changes::carry_out(Some(&journal), "schema", &workspace).map(|()| Exit::Done);
    };
    let hint = || {
        Failure::invalid(format!(
            "There is no schema `{name}`. {}",
            htx_spec::choices_hint(name, schemas::KINDS.iter().map(|kind| kind.name))
        ))
    };
    say(schemas::KINDS.iter().find(|kind| kind.name == name).ok_or_else(hint)?.text()?.trim_end());
    Ok(Exit::Done)
}
