//! Showing what a plan changes, and what the assistants will make of it.

use htx_core::text::{self, one_line};
use htx_core::transaction::{Change, Journal};
use htx_core::{Engine, Project, Result};
use htx_oversight::diff;
use htx_setup::Workspace;
use htx_setup::render::Plan;
use htx_spec::adapter::name_of;

use crate::terminal::{self, complain, say};

/// More lines than this would bury what follows them.
const MOST_LISTED: usize = 40;
pub const DONE: [&str; 3] = ["created", "updated", "removed"];

/// Writes what is staged and lists it, or with no journal shows it as a diff.
pub fn carry_out(journal: Option<&Journal<'_>>, label: &str, workspace: &Workspace<'_>) -> Result<()> {
    let changes = workspace.changes()?;
    match journal {
        None if !changes.is_empty() => changes.iter().for_each(|change| say(diff(change).trim_end_matches('\n'))),
        _ => {
            journal.map(|journal| journal.commit(label, &changes)).transpose()?;
            list(workspace.project, &changes, DONE);
        }
    }
    Ok(())
}

/// `words` are for a new, a changed and a deleted file.
pub fn list(project: &Project, changes: &[Change], words: [&str; 3]) {
    if changes.is_empty() {
        say("Everything is up to date.");
    }
    for change in changes.iter().take(MOST_LISTED) {
        let word = words[usize::from(change.before.is_some()) + usize::from(change.after.is_none())];
        say(format_args!("{word} {}", one_line(&project.located(&change.path))));
    }
    if changes.len() > MOST_LISTED {
        say(format_args!("… and {} more", changes.len() - MOST_LISTED));
    }
}

/// What each assistant does with each feature that the project uses.
pub fn report_support(plan: &Plan) {
    let adapters = &plan.adapters;
    let row = |cells: Vec<String>| cells.iter().map(|cell| format!("{cell:13}")).collect::<String>();
    let mut rows = vec![(String::new(), row(adapters.iter().map(|adapter| adapter.name.clone()).collect()))];
    for feature in &plan.features {
        rows.push((
            name_of(feature).replace('-', " "),
            row(adapters.iter().map(|adapter| name_of(adapter.support(*feature))).collect()),
        ));
    }
    say("");
    terminal::table(&rows);
    let unrun: Vec<_> =
        adapters.iter().filter(|adapter| adapter.documentation_only).map(|adapter| adapter.name.as_str()).collect();
    if !unrun.is_empty() {
        say(format_args!("Checked against their documentation only, and not guarded by a hook: {}.", unrun.join(", ")));
    }
}

pub fn report_warnings(plan: &Plan, engine: Option<&Engine>) {
    terminal::warn_all(&plan.notes);
    let awaiting = [
        engine
            .filter(|engine| engine.project.personal.is_none())
            .map(|engine| engine.settings().awaiting_trust())
            .unwrap_or_default(),
        plan.untrusted.clone(),
    ]
    .concat();
    if !awaiting.is_empty() {
        complain("warning: this is inert until you review it with `htx trust`, and render again:");
        awaiting.iter().for_each(|reason| complain(format_args!("  {}", one_line(&text::shorten(reason, 200)))));
    }
}
