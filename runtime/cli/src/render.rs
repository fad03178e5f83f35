//! `htx render`, `htx undo` and `htx clean`.

use std::time::Duration;

use htx_core::sources::Sources;
use htx_core::text::counted;
use htx_core::transaction::Journal;
use htx_core::{Code, Engine, Failure, Result};
use htx_setup::render::{self, Consent, Options, reversal};
use htx_setup::{Workspace, configure};

use crate::arguments::{HandEdits, Preview, Render};
use crate::terminal::{self, complain, say};
use crate::{Exit, changes};

const WATCH_INTERVAL: Duration = Duration::from_millis(300);

pub fn render(engine: &Engine, arguments: &Render) -> Result<Exit> {
    if !arguments.watch {
        return render_once(engine, arguments);
    }
    loop {
        // Read before the render, so that an edit during it is noticed. The render reports any mistake.
        let mut sources = Sources::new(&engine.project);
        let _ = render::inspect(&mut sources, &engine.catalog);
        if let Err(failure) = render_once(engine, arguments) {
            complain(format_args!("error: {failure}"));
        }
        complain("Watching for changes. Ctrl-C stops.");
        while sources.are_unchanged() {
            std::thread::sleep(WATCH_INTERVAL);
        }
    }
}

fn render_once(engine: &Engine, arguments: &Render) -> Result<Exit> {
    let is_dry = arguments.check || arguments.preview.diff;
    let journal = (!is_dry).then(|| Journal::open(&engine.project)).transpose()?;
    let mut workspace = Workspace::new(&engine.project);
    if arguments.layer.global {
        configure::start_personal_layer(&mut workspace, &engine.catalog, &arguments.assistants.ids)?;
    }
    let used = configure::environment(&workspace)?.assistants();
    let scope = configure::scope_for(&mut workspace, &arguments.assistants.ids)?;
    let options = Options { scope, hand_edits: arguments.hand_edits.choice() };
    let consent = if is_dry { Consent::AsRecorded } else { Consent::of(engine) };
    let plan = render::plan(&mut workspace, &engine.catalog, &options, &consent)?;
    if arguments.check && !arguments.preview.diff {
        changes::list(&engine.project, &workspace.changes()?, ["missing", "outdated", "leftover"]);
    } else {
        changes::carry_out(journal.as_ref(), "render", &workspace)?;
    }
    if !is_dry && !arguments.watch && !arguments.layer.global {
        changes::report_support(&plan);
    }
    let added = plan.adapters.iter().filter(|adapter| !used.contains(&adapter.id) && !adapter.next_step.is_empty());
    added.for_each(|adapter| say(format_args!("{}: {}", adapter.name, adapter.next_step)));
    changes::report_warnings(&plan, (!is_dry).then_some(engine));
    let stale = if arguments.check { workspace.changes()?.len() } else { 0 };
    if stale > 0 {
        complain(format_args!("{} out of date. Run `htx render`.", counted(stale, "file")));
    }
    Ok(if stale > 0 { Exit::Failed } else { Exit::Done })
}

pub fn undo(engine: &Engine, hand_edits: &HandEdits) -> Result<Exit> {
    let journal = Journal::open(&engine.project)?;
    let nothing = || {
        Failure::new(
            Code::NotFound,
            "There is nothing to undo in this checkout. `htx clean` removes what htx rendered.",
        )
    };
    let step = journal.last()?.ok_or_else(nothing)?;
    let mut workspace = Workspace::new(&engine.project);
    let notes = reversal::undo(&mut workspace, &step, hand_edits.choice())?;
    let changes = workspace.changes()?;
    journal.commit_undo(&step, &changes)?;
    changes::list(&engine.project, &changes, ["restored", "restored", "removed"]);
    say(format_args!("Took back the last `htx {}`.", step.label));
    terminal::warn_all(&notes);
    Ok(Exit::Done)
}

pub fn clean(engine: &Engine, preview: &Preview, hand_edits: &HandEdits) -> Result<Exit> {
    let journal = (!preview.diff).then(|| Journal::open(&engine.project)).transpose()?;
    let mut workspace = Workspace::new(&engine.project);
    let notes = reversal::clean(&mut workspace, &engine.catalog, hand_edits.choice())?;
    changes::carry_out(journal.as_ref(), "clean", &workspace)?;
    terminal::warn_all(&notes);
    Ok(Exit::Done)
}
