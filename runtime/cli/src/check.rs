//! `htx check`. It needs no trust and no home, so it runs in CI.

use std::collections::BTreeSet;

use htx_core::declared::{self, Selection};
use htx_core::sources::Sources;
use htx_core::text::counted;
use htx_core::{Engine, Failure, Result};
use htx_setup::Workspace;
use htx_setup::render::{self, Consent, HandEdits, Options};

use crate::terminal::{self, complain, say};
use crate::{Exit, examples};

pub fn run(engine: &Engine, runs_writing: bool) -> Result<Exit> {
    let mut sources = Sources::new(&engine.project);
    let (mut failures, mut warnings) = (Vec::<Failure>::new(), Vec::new());
    let (catalog, in_tools) = engine.catalog.extended(&mut sources, None);
    failures.extend(in_tools.or(()).err().map(Failure::from));
    let profiles = declared::profile_files(&mut sources);
    for name in profiles.keys() {
        match Selection::load(name, &mut sources, &catalog) {
            Ok(selection) => warnings.extend(selection.warnings),
            Err(failure) => failures.push(failure),
        }
    }
    failures.extend(htx_core::execution::load(&mut sources, &engine.project).err().map(Failure::from));
    // Planning a render reads every source, and every native file that it would edit.
    let options = Options { hand_edits: HandEdits::Overwrite, ..Options::default() };
    match render::plan(&mut Workspace::new(&engine.project), &engine.catalog, &options, &Consent::AsRecorded) {
        Ok(plan) => warnings.extend(plan.notes),
        Err(failure) => failures.push(failure),
    }
    if failures.is_empty() {
        let (failed, skipped) = examples::run(engine, &catalog, runs_writing);
        (failures, warnings) = (failed, [warnings, skipped].concat());
    }
    warnings.dedup();
    terminal::warn_all(&warnings);
    // Profiles that share an ancestor would each report its mistakes.
    let mut seen = BTreeSet::new();
    failures
        .iter()
        .flat_map(|failure| failure.message.lines())
        .filter(|line| *line != render::NOTHING_WRITTEN && seen.insert(*line))
        .for_each(|line| complain(engine.project.located(line)));
    if seen.is_empty() {
        say("The configuration has no mistakes.");
        return Ok(Exit::Done);
    }
    complain(format_args!("Found {}.", counted(seen.len(), "mistake")));
    Ok(Exit::Failed)
}
