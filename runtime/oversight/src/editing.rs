//! Changing the configuration as a transaction: validated, shown, applied whole, and recorded.

use htx_core::declared::{ENVIRONMENT, PERMISSIONS, Selection};
use htx_core::transaction::{Change, Journal};
use htx_core::{Code, Engine, Failure, Project, Result, builtin, digest, execution};
use htx_setup::render::{self, Consent, Options, lock};
use htx_setup::{Workspace, configure, lists};
use htx_spec::agent::{VERIFICATION, Verification};
use htx_spec::execution::Execution;
use htx_spec::permissions::Permissions;
use serde_json::Value;

use crate::revisions;

/// The files that can be edited, by their short names.
pub const FILES: [(&str, &str); 4] = [
    ("permissions", PERMISSIONS),
    ("execution", execution::FILE),
    ("verification", VERIFICATION),
    ("environment", ENVIRONMENT),
];

pub enum Edit {
    Item {
        key: String,
        item: String,
        is_wanted: bool,
    },
    CommandRule(Value),
    Text(String),
    Profile(String),
    /// To what a revision made, or else to what it replaced.
    Restore {
        revision: i64,
        is_after: bool,
    },
}

pub struct Proposal {
    /// The file, its digest when the person saw it, and the edit. With none, the assistants' files are only rendered.
    pub edit: Option<(&'static str, String, Edit)>,
}

/// A file's text and its digest.
pub fn current(project: &Project, file: &str) -> Result<(String, String)> {
    let workspace = Workspace::new(project);
    let text = workspace.text(&workspace.real(file)?)?.unwrap_or_default();
    Ok((text.clone(), digest(text)))
}

/// The roots that hold where the project names none.
pub fn usual_list(key: &str) -> Vec<String> {
    let personal = Project::personal()
        .ok()
        .and_then(|layer| htx_core::declared::permissions(&mut htx_core::sources::Sources::new(&layer)).ok());
    let pick = |own: &Permissions| match key {
        "read" => own.read.clone(),
        "write" => own.write.clone(),
        _ => None,
    };
    personal.as_ref().and_then(pick).or_else(|| pick(&builtin::PERMISSIONS)).unwrap_or_default()
}

fn changed_meanwhile() -> Failure {
    Failure::new(Code::Conflict, "A file has changed on disk meanwhile, so nothing was written. Open the page again.")
}

fn stage(engine: &Engine, workspace: &mut Workspace<'_>, (file, seen, edit): &(&str, String, Edit)) -> Result<()> {
    let real = workspace.real(file)?;
    let old = workspace.text(&real)?.unwrap_or_default();
    let new = match edit {
        _ if digest(&old) != *seen => return Err(changed_meanwhile()),
        _ if engine.project.path(&real).metadata().is_ok_and(|found| found.permissions().readonly()) => {
            return Err(Failure::new(Code::Io, format!("`{real}` is marked read-only. Make it writable first.")));
        }
        Edit::Profile(name) => return configure::activate(workspace, &engine.catalog, name).map(drop),
        Edit::Item { key, item, is_wanted } => {
            let usual = if *file == PERMISSIONS { usual_list(key) } else { Vec::new() };
            Some(lists::with_item(file, &old, (key, &usual), item, *is_wanted)?)
        }
        Edit::CommandRule(rule) => Some(lists::with_table(file, &old, "command", rule)),
        Edit::Text(typed) => Some(lists::retyped(&old, typed)),
        Edit::Restore { revision, is_after } => revisions::find(&engine.project, file, *revision)
            .map(|found| if *is_after { found.after } else { found.before })?,
    };
    workspace.stage_text(&real, new)?;
    let text = workspace.sources().text(file)?.unwrap_or_default();
    match *file {
        PERMISSIONS => drop(Permissions::parse(file, &text)?),
        execution::FILE => drop(Execution::parse(file, &text)?),
        VERIFICATION => drop(Verification::parse(&text)?),
        _ => drop(Selection::load(
            configure::environment(workspace)?.profile_name()?,
            &mut workspace.sources(),
            &engine.catalog,
        )?),
    }
    Ok(())
}

/// Equal for two plans that change the same from the same.
pub fn digest_of(changes: &[Change]) -> String {
    let sides = |change: &Change| {
        [&change.before, &change.after].map(|side| side.as_ref().map(|content| digest(&content.bytes)))
    };
    digest(serde_json::json!(Vec::from_iter(changes.iter().map(|change| (&change.path, sides(change))))).to_string())
}

impl Proposal {
    /// What it would change, the edited file first, and why the assistants' files are left as they are, if they are.
    pub fn plan(&self, engine: &Engine) -> Result<(Vec<Change>, Option<Failure>)> {
        let mut workspace = Workspace::new(&engine.project);
        self.edit.iter().try_for_each(|edit| stage(engine, &mut workspace, edit))?;
        let own = workspace.changes()?;
        if self.edit.is_some() && (own.is_empty() || !engine.project.path(lock::PATH).exists()) {
            return Ok((own, None));
        }
        // A hand edit to a rendered file must not keep anyone from narrowing the policy.
        match render::plan(&mut workspace, &engine.catalog, &Options::default(), &Consent::of(engine)) {
            Err(failure) if self.edit.is_some() => Ok((own, Some(failure))),
            planned => {
                let mut changes = planned.and_then(|_| workspace.changes())?;
                changes.sort_by_key(|change| own.iter().all(|edited| edited.path != change.path));
                Ok((changes, None))
            }
        }
    }

    /// Only if its plan still has the digest that the person was shown.
    pub fn apply(&self, engine: &Engine, shown: &str) -> Result<()> {
        let journal = Journal::open(&engine.project)?;
        let changes =
            Some(self.plan(engine)?.0).filter(|changes| digest_of(changes) == shown).ok_or_else(changed_meanwhile)?;
        journal.commit("ui", &changes)?;
        let Some(((file, ..), change)) = self.edit.as_ref().zip(changes.first()) else { return Ok(()) };
        revisions::record(
            &engine.project,
            file,
            [&change.before, &change.after].map(|side| str::from_utf8(&side.as_ref()?.bytes).ok()),
        )
    }
}
