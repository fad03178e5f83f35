//! `htx init` and `htx import`: the two ways to set a project up.

use htx_core::store::Subject;
use htx_core::text::{counted, one_line, shorten};
use htx_core::transaction::Journal;
use htx_core::{Engine, Failure, Result, git_program};
use htx_setup::render::{self, Consent, Options, Plan, Scope};
use htx_setup::{Workspace, configure, import};
use htx_spec::profile;

use crate::arguments::{Init, Preview};
use crate::terminal::{self, complain, say};
use crate::{Exit, changes, engine_outside_home};

pub fn run(arguments: Init) -> Result<Exit> {
    let engine = engine_outside_home(arguments.target.as_deref())?;
    let present = configure::environment(&Workspace::new(&engine.project))?;
    let profile = arguments.profile.or_else(|| present.active_profile.is_none().then(|| profile::DEFAULT.to_owned()));
    let assistants = if arguments.assistants.ids.is_empty() { present.assistants() } else { arguments.assistants.ids };
    let plan = configure(&engine, "init", profile.as_deref(), |workspace| {
        configure::list_assistants(workspace, &assistants)?;
        configure::add_server_list(workspace).map(|()| Scope::Everything)
    })?;
    let name = profile.or(present.active_profile).unwrap_or_default();
    let (tools, rules) = (counted(plan.tools, "tool"), counted(plan.rules, "rule"));
    say(format_args!(
        "\n{} has the profile `{name}`: {tools} and {rules}. Commit these files.",
        engine.project.root.display()
    ));
    say_next_steps(&engine, &plan);
    Ok(Exit::Done)
}

fn say_next_steps(engine: &Engine, plan: &Plan) {
    let mut ignored = git_program::command(&engine.project.root);
    ignored.args(["--no-literal-pathspecs", "check-ignore", "--"]).args(plan.files.iter().take(1_000));
    let ignored =
        ignored.output().map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    if !ignored.is_empty() {
        let names = shorten(&ignored.trim().replace('\n', ", "), 300).into_owned();
        complain(format_args!(
            "warning: git ignores some rendered files, so your team would not get them. Once they hold no secret of your own, take them out of .gitignore: {names}"
        ));
    }
    say("\nWhat each assistant still needs from you:");
    let adapters = plan.adapters.iter().filter(|adapter| !adapter.next_step.is_empty());
    terminal::table(&adapters.map(|adapter| (adapter.name.clone(), adapter.next_step.clone())).collect::<Vec<_>>());
    say(
        "\nA teammate without htx has every tool call blocked. While you roll it out, set `require_htx = false` in a profile.",
    );
    say("`htx doctor` checks that the guard is on.");
    if which::which("htx").is_err() {
        let folder = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.display().to_string()));
        complain(format_args!(
            "\nwarning: `htx` is not on PATH, so no assistant can start it. Add {} to PATH.",
            folder.unwrap_or_default()
        ));
    }
}

/// Activates `profile`, stages what `prepare` does, and renders, all as one transaction.
pub fn configure(
    engine: &Engine,
    label: &str,
    profile: Option<&str>,
    prepare: impl FnOnce(&mut Workspace<'_>) -> Result<Scope>,
) -> Result<Plan> {
    let journal = Journal::open(&engine.project)?;
    let mut workspace = Workspace::new(&engine.project);
    let chosen = profile.map(|name| configure::activate(&mut workspace, &engine.catalog, name)).transpose()?;
    let options = Options { scope: prepare(&mut workspace)?, ..Options::default() };
    let plan = render::plan(&mut workspace, &engine.catalog, &options, &Consent::of(engine))?;
    changes::carry_out(Some(&journal), label, &workspace)?;
    // Choosing a profile by name vouches for a built-in one, but not for the content of a project's file.
    if let Some(chosen) = chosen
        .filter(|_| engine.project.personal.is_none())
        .filter(|chosen| chosen.own.is_empty() || chosen.beyond_default(&engine.catalog).is_empty())
    {
        let content = serde_json::to_string(&chosen).map_err(Failure::internal)?;
        engine.store.trust(&engine.project).accept(Subject::Profile, &content)?;
    }
    changes::report_warnings(&plan, Some(engine));
    Ok(plan)
}

/// Imports and renders as one step, so that the assistants never have the same text twice or not at all.
pub fn import(engine: &Engine, preview: &Preview) -> Result<Exit> {
    let journal = (!preview.diff).then(|| Journal::open(&engine.project)).transpose()?;
    let mut workspace = Workspace::new(&engine.project);
    let present = configure::environment(&workspace)?;
    if present.active_profile.is_none() {
        configure::activate(&mut workspace, &engine.catalog, profile::DEFAULT)?;
    }
    configure::add_server_list(&mut workspace)?;
    let report = import::plan(&mut workspace, &engine.catalog)?;
    configure::list_assistants(&mut workspace, &[present.assistants(), Vec::from_iter(report.assistants)].concat())?;
    let plan = render::plan(&mut workspace, &engine.catalog, &Options::default(), &Consent::of(engine))?;
    changes::carry_out(journal.as_ref(), "import", &workspace)?;
    say("");
    report.imported.iter().for_each(|line| say(format_args!("imported {}", one_line(line))));
    let (imported, duplicates) = (counted(report.imported.len(), "item"), counted(report.duplicates, "duplicate"));
    say(format_args!(
        "{imported} imported, {duplicates} dropped. From now on edit .higpertext/; `htx undo` takes this back."
    ));
    if report.has_tools {
        say("To offer the imported tools and workflows, add them to `capabilities` in a profile, and run `htx trust`.");
    }
    changes::report_support(&plan);
    if present.active_profile.is_none() {
        say_next_steps(engine, &plan);
    }
    terminal::warn_all(&report.notes);
    changes::report_warnings(&plan, Some(engine));
    Ok(Exit::Done)
}
