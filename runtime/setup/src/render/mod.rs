//! Planning a render. It stages changes in a workspace and writes nothing.

pub mod lock;
mod model;
mod outputs;
mod reconcile;
mod templates;

use std::collections::BTreeSet;

use htx_core::builtin::ADAPTERS;
use htx_core::sources::Sources;
use htx_core::{Catalog, Code, Failure, Result};
use lock::{Lock, Owned};
use model::Model;
use outputs::Target;
use reconcile::Reconciler;
use templates::Facts;

use crate::Workspace;

/// What to do where a person has changed our part of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HandEdits {
    #[default]
    Refuse,
    /// Their lines move out of our block; an edited key or file becomes theirs.
    Keep,
    Overwrite,
}

#[derive(Clone, Debug, Default)]
pub enum Scope {
    #[default]
    Everything,
    Assistants(Vec<String>),
    /// The outputs that name this setup tool.
    Tool(&'static str),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub scope: Scope,
    pub hand_edits: HandEdits,
}

pub struct Plan {
    pub assistants: Vec<String>,
    /// Every file in scope, changed or not.
    pub files: Vec<String>,
    pub tools: usize,
    pub rules: usize,
    pub notes: Vec<String>,
}

impl Scope {
    fn covers(&self, target: Option<&Target>, owned: Option<&Owned>) -> bool {
        match self {
            Self::Everything => true,
            Self::Tool(id) => target.is_some_and(|target| target.tools.contains(*id)),
            Self::Assistants(ids) => {
                let readers =
                    target.map(|target| &target.assistants).into_iter().chain(owned.map(|owned| &owned.assistants));
                readers.flatten().any(|reader| ids.contains(reader))
            }
        }
    }
}

pub fn plan(workspace: &mut Workspace<'_>, catalog: &Catalog, options: &Options) -> Result<Plan> {
    let model = Model::load(&mut workspace.sources(), catalog)?;
    let old = Lock::load(workspace)?;
    let is_for_tool = |tool: &Option<String>| matches!(options.scope, Scope::Tool(id) if tool.as_deref() == Some(id));
    let adapters = ADAPTERS.iter().filter(|adapter| {
        model.assistants.contains(&adapter.id) || adapter.outputs.iter().any(|output| is_for_tool(&output.tool))
    });
    let facts = Facts {
        workspace,
        lock: &old,
        assistants: &model.assistants,
        warnings: Default::default(),
        failure: Default::default(),
    };
    let targets = outputs::collect(&facts, &model, &adapters.collect::<Vec<_>>())?;
    let mut notes = [model.warnings.clone(), facts.warnings.into_inner().unwrap_or_default()].concat();

    let mut lock = old.clone();
    let mut reconciler = Reconciler::new(workspace, options.hand_edits);
    let paths: BTreeSet<&String> = targets.keys().chain(old.files.keys()).collect();
    let (mut files, mut failures) = (Vec::new(), Vec::new());
    for path in paths.into_iter().filter(|path| options.scope.covers(targets.get(*path), old.files.get(*path))) {
        let target = targets.get(path);
        files.extend(target.map(|_| path.clone()));
        if let Err(failure) = settle(&mut reconciler, &mut lock, path, target) {
            failures.push(failure);
        }
    }
    refuse_on(failures, &reconciler.conflicts)?;
    notes.append(&mut reconciler.notes);
    lock.stage(&old, workspace)?;
    let mut seen = BTreeSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    let assistants = if let Scope::Assistants(ids) = &options.scope { ids.clone() } else { model.assistants.clone() };
    Ok(Plan { assistants, files, tools: model.profile.tools.len(), rules: model.rule_count(), notes })
}

/// Everything that is wrong with the files that a render reads.
pub fn check_sources(sources: &mut Sources, catalog: &Catalog) -> Vec<Failure> {
    let permissions = htx_core::declared::permissions(sources).err().map(Failure::from);
    Model::load(sources, catalog).err().into_iter().chain(permissions).collect()
}

/// Stages one file and updates its record.
fn settle(reconciler: &mut Reconciler<'_, '_>, lock: &mut Lock, path: &str, target: Option<&Target>) -> Result<()> {
    // A record whose file has since become a link is about a file that is gone.
    let is_itself = target.is_some() || reconciler.workspace.real(path).is_ok_and(|real| real == path);
    let record =
        lock.files.remove(path).filter(|owned| is_itself && target.is_none_or(|target| target.format == owned.format));
    let Some(mut owned) = record.or_else(|| target.map(|target| Owned::new(target.format))) else { return Ok(()) };
    owned.assistants = target.map(|target| target.assistants.clone()).unwrap_or_default();
    let owned = reconciler.reconcile(path, owned, target.map(|target| &target.wanted))?;
    if owned.covers_anything() {
        lock.files.insert(path.to_owned(), owned);
    }
    Ok(())
}

fn refuse_on(failures: Vec<Failure>, conflicts: &[String]) -> Result<()> {
    if let Some(first) = failures.first() {
        let causes: Vec<_> = failures.iter().map(|failure| failure.message.as_str()).collect();
        return Err(Failure::new(first.code, format!("{}\nNothing was written.", causes.join("\n"))));
    }
    if conflicts.is_empty() {
        return Ok(());
    }
    let message = format!(
        "Rendered text was edited by hand, so nothing was written.\n{}\
         To give the edit to every assistant, make it in .higpertext/ and run `htx render --force`. \
         To keep it in that file only, run `htx render --keep`. To drop it, run `htx render --force`.",
        conflicts.concat()
    );
    Err(Failure::new(Code::Conflict, message))
}
