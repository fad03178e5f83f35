//! `htx check`. It needs no trust and no home, so it runs in CI.

use std::collections::BTreeSet;

use htx_core::declared::{self, Selection};
use htx_core::sources::Sources;
use htx_core::text::counted;
use htx_core::{Engine, Failure, Result};
use htx_setup::Workspace;
use htx_setup::render::{self, Consent, HandEdits, Options};

use crate::Exit;
use crate::terminal::{self, complain, say};

pub fn run(engine: &Engine) -> Result<Exit> {
    let mut sources = Sources::new(&engine.project);
    let (mut failures, mut warnings) = (Vec::<Failure>::new(), Vec::new());
    let profiles = declared::profile_files(&mut sources);
    for name in profiles.keys() {
        match Selection::load(name, &mut sources, &engine.catalog) {
            Ok(selection) => warnings.extend(selection.warnings),
            Err(failure) => failures.push(failure),
        }
    }
    failures.extend(htx_core::execution::load(&mut sources).err().map(Failure::from));
    // Planning a render reads every source, and every native file that it would edit.
    let options = Options { hand_edits: HandEdits::Overwrite, ..Options::default() };
    match render::plan(&mut Workspace::new(&engine.project), &engine.catalog, &options, &Consent::AsRecorded) {
        Ok(plan) => warnings.extend(plan.notes),
        Err(failure) => failures.push(failure),
    }
    warnings.dedup();
    terminal::warn_all(&warnings);
    // Profiles that share an ancestor would each report its mistakes.
    let mut seen = BTreeSet::new();
    failures
        .iter()
        .flat_map(|failure| failure.message.lines())
        .filter(|line| *line != render::NOTHING_WRITTEN && seen.insert(*line))
        .for_each(complain);
    if seen.is_empty() {
        say("The configuration has no mistakes.");
        return Ok(Exit::Done);
    }
    complain(format_args!("Found {}.", counted(seen.len(), "mistake")));
    Ok(Exit::Failed)
}
