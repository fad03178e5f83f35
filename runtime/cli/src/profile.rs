//! `htx profile`.

use std::collections::BTreeSet;

use htx_core::declared::{self, Environment, Selection};
use htx_core::sources::Sources;
use htx_core::transaction::Journal;
use htx_core::{Engine, Result, builtin};
use htx_setup::{Workspace, configure, scaffold};

use crate::arguments::Profile;
use crate::terminal::{self, say};
use crate::{Exit, init, install};

pub fn run(engine: &Engine, command: Profile) -> Result<Exit> {
    match command {
        Profile::List => list(engine),
        Profile::Show { name } => show(engine, name)?,
        Profile::Load { name, assistants } => {
            init::configure(engine, "profile load", Some(&name), |workspace| {
                configure::scope_for(workspace, &assistants.ids)
            })?;
            say(format_args!("The active profile is `{name}`."));
        }
        Profile::Install { name, source, fetch } => return install::install(engine, &name, &source, &fetch),
        Profile::Update { name, fetch, preview, yes } => {
            return install::update(engine, name.as_deref(), &fetch, &preview, yes);
        }
        Profile::New { name, extends } => {
            let journal = Journal::open(&engine.project)?;
            let mut workspace = Workspace::new(&engine.project);
            let path = scaffold::profile(&mut workspace, &engine.catalog, &name, &extends)?;
            journal.commit("profile new", &workspace.changes()?)?;
            say(format_args!(
                "Created {}. Edit it, then run `htx profile load {name}{}`.",
                engine.project.located(&path),
                terminal::layer_flag(engine)
            ));
        }
    }
    Ok(Exit::Done)
}

fn list(engine: &Engine) {
    let mut sources = Sources::new(&engine.project);
    let active = Environment::load(&mut sources).ok().and_then(|environment| environment.active_profile);
    let files = declared::profile_files(&mut sources);
    let names: BTreeSet<_> = builtin::PROFILES.keys().chain(files.keys()).collect();
    let row = |name: &String| {
        let description = match Selection::load(name, &mut sources, &engine.catalog) {
            Ok(selection) => selection.resolve(&engine.catalog).description,
            Err(_) => "Has mistakes; `htx check` shows them.".to_owned(),
        };
        let origin = files.get(name).map_or("built in", String::as_str);
        let mark = if active.as_ref() == Some(name) { '*' } else { ' ' };
        (format!("{mark} {name}"), format!("{description} ({origin})").trim_start().to_owned())
    };
    terminal::table(&names.into_iter().map(row).collect::<Vec<_>>());
}

fn show(engine: &Engine, name: Option<String>) -> Result<()> {
    let mut sources = Sources::new(&engine.project);
    let name = name.map_or_else(|| Environment::load(&mut sources)?.profile_name().map(str::to_owned), Ok)?;
    let selection = Selection::load(&name, &mut sources, &engine.catalog)?;
    let profile = selection.resolve(&engine.catalog.extended(&mut sources, Some(&engine.store)).0);
    say(format!("{name}  {}", profile.description).trim_end());
    if let [ancestors @ .., _] = profile.lineage.as_slice()
        && !ancestors.is_empty()
    {
        say(format_args!("Extends: {}", ancestors.join(", ")));
    }
    if !profile.system_prompt.is_empty() {
        say(format_args!("System prompt: {}", profile.system_prompt));
    }
    say(if profile.read_only { "Tools (read-only):" } else { "Tools:" });
    let note = |id: &String| if profile.confirm.contains(id) { "a person confirms each call" } else { "" }.to_owned();
    terminal::table(&profile.tools.iter().map(|id| (id.clone(), note(id))).collect::<Vec<_>>());
    say("Rules:");
    profile.rules.iter().for_each(|rule| say(format_args!("  - {rule}")));
    terminal::warn_all(&selection.warnings);
    Ok(())
}
