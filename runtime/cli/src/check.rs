//! `htx check`. It needs no trust and no home, so it runs in CI.

use std::collections::BTreeSet;

use htx_core::declared::{self, Selection};
use htx_core::sources::Sources;
use htx_core::text::counted;
use htx_core::{Engine, Failure, Result};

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
    failures.extend(htx_setup::render::check_sources(&mut sources, &engine.catalog));
    terminal::warn_all(&warnings);
    // Profiles that share an ancestor would each report its mistakes.
    let mut seen = BTreeSet::new();
    failures.iter().flat_map(|failure| failure.message.lines()).filter(|line| seen.insert(*line)).for_each(complain);
    if seen.is_empty() {
        say("The configuration has no mistakes.");
        return Ok(Exit::Done);
    }
    complain(format_args!("Found {}.", counted(seen.len(), "mistake")));
    Ok(Exit::Failed)
}
