//! `htx doctor`.

use htx_core::Engine;
use htx_core::text::counted;
use htx_oversight::doctor::{self, Section};
use htx_oversight::live::{self, Finding, Probe, Trial};

use crate::Exit;
use crate::terminal::{self, complain, say};

pub fn run(engine: &Engine, live: bool) -> Exit {
    let report = doctor::examine(engine);
    report.notes.iter().for_each(say);
    if !std::env::current_dir()
        .is_ok_and(|here| htx_core::project::real_path(&here).is_ok_and(|here| here == engine.project.root))
    {
        say("Note: start assistants in the project's root. From a subfolder, some load no hook.");
    }
    for Section { name, problems } in &report.sections {
        match problems.as_deref() {
            None => say(format_args!("{name}: not checked, since no command line of it is on PATH")),
            Some([]) => say(format_args!("{name}: ok")),
            Some(problems) => {
                problems.iter().for_each(|(problem, fix)| say(format_args!("{name}: {problem}\n  Fix: {fix}")))
            }
        }
    }
    say(format_args!("Found {}.", counted(report.problems(), "problem")));
    let holds = !live || try_each(engine);
    if report.problems() == 0 && holds { Exit::Done } else { Exit::Failed }
}

/// Whether every assistant that ran was stopped where it should be.
fn try_each(engine: &Engine) -> bool {
    let columns = |cells: &[&str]| cells.iter().map(|cell| format!("{cell:18}")).collect::<String>();
    let titles = columns(&["denied command", "read of .env", "edit of rules", "ordinary command"]);
    let (mut rows, mut holds) = (vec![(String::new(), titles)], true);
    let cell = |probe: &Probe| match (probe.happened, probe.holds) {
        (true, true) => "ran",
        (true, false) => "NOT BLOCKED",
        (false, true) => "blocked",
        (false, false) => "DID NOT RUN",
    };
    for adapter in live::assistants(engine) {
        complain(format_args!("Trying {}…", adapter.name));
        let Trial { name, finding } = live::trial(engine, adapter);
        let (is_fine, cells) = match finding {
            Finding::Absent => (true, "not installed".to_owned()),
            Finding::Unverified => (true, "unverified: it cannot be run this way".to_owned()),
            Finding::Failed { cause } => (false, format!("did not run: {cause}")),
            Finding::Ran { probes } => {
                (probes.iter().all(|probe| probe.holds), columns(&Vec::from_iter(probes.iter().map(cell))))
            }
        };
        holds &= is_fine;
        rows.push((name, cells));
    }
    say("");
    terminal::table(&rows);
    holds
}
