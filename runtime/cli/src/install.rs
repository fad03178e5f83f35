//! `htx profile install` and `htx profile update`.

use htx_core::transaction::Journal;
use htx_core::{Code, Engine, Failure, Result};
use htx_setup::{Workspace, shared};

use crate::arguments::{Fetch, Preview};
use crate::terminal::{self, complain, say};
use crate::{Exit, changes};

pub fn install(engine: &Engine, name: &str, source: &str, fetch: &Fetch) -> Result<Exit> {
    let (journal, mut workspace) = (Journal::open(&engine.project)?, Workspace::new(&engine.project));
    let installed = shared::installed(&workspace)?;
    if installed.contains_key(name) && !fetch.force {
        return Err(Failure::new(
            Code::Conflict,
            format!("`{name}` is installed. `htx profile update {name}` shows what has changed since."),
        ));
    }
    let sibling = installed.iter().find(|(other, was)| *other != name && was.source == source);
    let revision = fetch.rev.as_deref().or(sibling.and_then(|(_, was)| was.revision.as_deref()));
    let (commit, notes) = shared::stage(&mut workspace, &engine.catalog, name, source, revision, fetch.force)?;
    if let Some((other, was)) = sibling.filter(|(_, was)| was.commit != commit) {
        let message = format!(
            "`{other}` has that source at {:.12}, and the two share its files. Move it to {commit:.12} with `htx profile update {other}` first.",
            was.commit
        );
        return Err(Failure::new(Code::Conflict, message));
    }
    changes::carry_out(Some(&journal), "profile install", &workspace)?;
    say(format_args!(
        "Installed `{name}` at {commit:.12}. Run `htx profile load {name}{}`.",
        terminal::layer_flag(engine)
    ));
    terminal::warn_all(&notes);
    Ok(Exit::Done)
}

pub fn update(engine: &Engine, name: Option<&str>, fetch: &Fetch, preview: &Preview, yes: bool) -> Result<Exit> {
    let (journal, mut workspace) = (Journal::open(&engine.project)?, Workspace::new(&engine.project));
    let mut installed = shared::installed(&workspace)?;
    let known = htx_spec::choices_hint(name.unwrap_or_default(), installed.keys());
    installed.retain(|own, _| name.is_none_or(|name| name == own));
    if installed.is_empty() {
        return Err(Failure::new(Code::NotFound, format!("No such profile is installed. {known}")));
    }
    for (name, was) in &installed {
        let revision = fetch.rev.as_deref().or(was.revision.as_deref());
        let (commit, notes) = shared::stage(&mut workspace, &engine.catalog, name, &was.source, revision, fetch.force)?;
        say(format_args!("`{name}`: {:.12} to {commit:.12}", was.commit));
        terminal::warn_all(&notes);
    }
    changes::carry_out(None, "", &workspace)?;
    if preview.diff || workspace.changes()?.is_empty() {
        return Ok(Exit::Done);
    }
    if !yes && terminal::agrees("Apply this?") != Some(true) {
        complain("Nothing was changed. To apply the above without being asked, repeat with `--yes`.");
        return Ok(Exit::Failed);
    }
    journal.commit("profile update", &workspace.changes()?)?;
    say("Updated. Run `htx trust` and `htx render`, and commit these files.");
    Ok(Exit::Done)
}
