//! `htx init` and `htx render`.

use htx_core::store::Subject;
use htx_core::text::{self, counted};
use htx_core::transaction::{Change, Content, Journal};
use htx_core::{Engine, Failure, Project, Result, builtin};
use htx_setup::render::{self, HandEdits, Options, Plan, Scope};
use htx_setup::{Workspace, configure};

use crate::arguments::{Init, Render};
use crate::terminal::{self, complain, say};
use crate::{Exit, catalog};

/// More lines than this would bury what follows them.
const MOST_LISTED: usize = 40;

pub fn init(arguments: Init) -> Result<Exit> {
    let project = arguments.target.as_deref().map_or_else(Project::discover, Project::at)?;
    if arguments.target.is_none() && htx_core::project::user_home() == Some(&project.root) {
        let why = "This is your home folder, where the assistants keep your own settings. Run `htx init` in a project.";
        return Err(Failure::invalid(why));
    }
    let engine = Engine::new(project, catalog());
    let present = configure::environment(&Workspace::new(&engine.project))?;
    let profile =
        arguments.profile.or_else(|| present.active_profile.is_none().then(|| htx_spec::profile::DEFAULT.to_owned()));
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
    say("\nWhat each assistant still needs from you:");
    let adapters = plan.assistants.iter().filter_map(|id| builtin::adapter(id).ok());
    terminal::table(&adapters.map(|adapter| (adapter.name.clone(), adapter.next_step.clone())).collect::<Vec<_>>());
    if which::which("htx").is_err() {
        let folder = std::env::current_exe().ok().and_then(|program| Some(program.parent()?.display().to_string()));
        complain(format_args!(
            "\nwarning: `htx` is not on PATH, so no assistant can start it. Add {} to PATH.",
            folder.unwrap_or_default()
        ));
    }
    Ok(Exit::Done)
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
    let plan = render::plan(&mut workspace, &engine.catalog, &options)?;
    write(&journal, label, workspace.changes()?, &plan)?;
    // Choosing a profile by name vouches for a built-in one, but not for the content of a project's file.
    if let Some(chosen) =
        chosen.filter(|chosen| chosen.own.is_empty() || chosen.beyond_default(&engine.catalog).is_empty())
    {
        let content = serde_json::to_string(&chosen).map_err(Failure::internal)?;
        engine.store.trust(&engine.project).accept(Subject::Profile, &content)?;
    }
    mention_trust(engine);
    Ok(plan)
}

pub fn render(engine: &Engine, arguments: &Render) -> Result<Exit> {
    let is_dry = arguments.check || arguments.diff;
    let journal = (!is_dry).then(|| Journal::open(&engine.project)).transpose()?;
    let mut workspace = Workspace::new(&engine.project);
    let hand_edits = match (arguments.keep, arguments.force) {
        (true, _) => HandEdits::Keep,
        (_, true) => HandEdits::Overwrite,
        _ => HandEdits::Refuse,
    };
    let options = Options { scope: configure::scope_for(&mut workspace, &arguments.assistants.ids)?, hand_edits };
    let plan = render::plan(&mut workspace, &engine.catalog, &options)?;
    let changes = workspace.changes()?;
    if let Some(journal) = journal {
        write(&journal, "render", changes, &plan)?;
        mention_trust(engine);
        return Ok(Exit::Done);
    }
    if arguments.diff && !changes.is_empty() {
        changes.iter().for_each(|change| say(diff(change).trim_end_matches('\n')));
    } else {
        list(&changes, ["missing", "outdated", "leftover"]);
    }
    terminal::warn_all(&plan.notes);
    if arguments.check && !changes.is_empty() {
        complain(format_args!("{} out of date. Run `htx render`.", counted(changes.len(), "file")));
        return Ok(Exit::Failed);
    }
    Ok(Exit::Done)
}

fn write(journal: &Journal<'_>, label: &str, changes: Vec<Change>, plan: &Plan) -> Result<()> {
    journal.commit(label, changes.clone())?;
    list(&changes, ["created", "updated", "removed"]);
    terminal::warn_all(&plan.notes);
    Ok(())
}

/// `words` are for a new, a changed and a deleted file.
fn list(changes: &[Change], words: [&str; 3]) {
    if changes.is_empty() {
        say("Everything is up to date.");
    }
    for change in changes.iter().take(MOST_LISTED) {
        let word = words[usize::from(change.before.is_some()) + usize::from(change.after.is_none())];
        say(format_args!("{word} {}", text::one_line(&change.path)));
    }
    if changes.len() > MOST_LISTED {
        say(format_args!("… and {} more", changes.len() - MOST_LISTED));
    }
}

fn diff(change: &Change) -> String {
    let side = |content: &Option<Content>, prefix: &str| match content {
        Some(content) if text::is_binary(&content.bytes) => {
            (format!("{prefix}/{}", change.path), format!("{} binary bytes\n", content.bytes.len()))
        }
        Some(content) => (format!("{prefix}/{}", change.path), text::decode(&content.bytes).into_owned()),
        None => ("/dev/null".to_owned(), String::new()),
    };
    let ((old_name, old), (new_name, new)) = (side(&change.before, "a"), side(&change.after, "b"));
    diffy::DiffOptions::new()
        .set_original_filename(old_name)
        .set_modified_filename(new_name)
        .create_patch(&old, &new)
        .to_string()
}

fn mention_trust(engine: &Engine) {
    let awaiting = engine.settings().awaiting_trust();
    if !awaiting.is_empty() {
        complain("warning: this is inert until you review it with `htx trust`:");
        awaiting.iter().for_each(|reason| complain(format_args!("  {}", text::one_line(reason))));
    }
}
