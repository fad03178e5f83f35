//! Planning a render. It stages changes in a workspace and writes nothing.

mod consent;
mod hook_entries;
pub mod lock;
mod model;
mod outputs;
mod partials;
mod reconcile;
pub mod reversal;
mod templates;
mod views;

use std::collections::BTreeSet;

pub use consent::Consent;
pub use hook_entries::lines as hook_lines;
use htx_core::sources::Sources;
use htx_core::{Catalog, Code, Failure, Result, team_hooks};
use htx_spec::adapter::{Adapter, Feature};
use lock::{Lock, Owned};
use model::Model;
use outputs::Target;
use reconcile::Reconciler;
use templates::Facts;

use crate::Workspace;
use crate::merge::fingerprint;

pub const NOTHING_WRITTEN: &str = "Nothing was written.";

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
    pub adapters: Vec<Adapter>,
    /// Every file in scope, changed or not.
    pub files: Vec<String>,
    pub tools: usize,
    pub rules: usize,
    pub features: Vec<Feature>,
    /// What was left out until a person trusts it.
    pub untrusted: Vec<String>,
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

pub fn plan(
    workspace: &mut Workspace<'_>,
    catalog: &Catalog,
    options: &Options,
    consent: &Consent<'_>,
) -> Result<Plan> {
    let mut model = Model::load(&mut workspace.sources(), catalog)?;
    let old = Lock::load(workspace)?;
    consent.keep_accepted_rules(&mut model.permissions);
    let is_for_tool = |tool: &Option<String>| matches!(options.scope, Scope::Tool(id) if tool.as_deref() == Some(id));
    let (assistants, features) = (model.assistants.clone(), model.features());
    let is_wanted = &|adapter: &Adapter| {
        assistants.contains(&adapter.id) || adapter.outputs.iter().any(|output| is_for_tool(&output.tool))
    };
    let named = if let Scope::Assistants(ids) = &options.scope { ids } else { &assistants };
    let adapters = named.iter().filter_map(|id| model.adapters.get(id)).cloned().collect();
    let facts = Facts {
        workspace,
        lock: &old,
        assistants: &assistants,
        warnings: Default::default(),
        failure: Default::default(),
    };
    let mut targets = outputs::collect(&facts, &model, is_wanted)?;
    let mut notes = [model.warnings.clone(), std::mem::take(&mut *htx_core::locked(&facts.warnings))].concat();
    let mut untrusted = consent.untrusted(model.needing_trust(), &old)?;
    let mut held_back = consent::HeldBack::default();
    if !untrusted.is_empty() {
        let mut apart = Vec::new();
        if model.adapters.custom.extract_if(.., |custom| untrusted.contains(&custom.needs_trust)).count() > 0 {
            apart = held_back.whole_files(&facts, &mut targets, &outputs::collect(&facts, &model, is_wanted)?);
        }
        model.drop_all_needing(&untrusted);
        held_back.entries(&facts, &mut targets, &outputs::collect(&facts, &model, is_wanted)?)?;
        targets.extend(apart);
        untrusted.retain(|_| held_back.is_any);
    }

    let mut lock = old.clone();
    lock.untrusted = untrusted.iter().map(|need| fingerprint(need.as_bytes())).collect();
    let mut reconciler = Reconciler::new(workspace, options.hand_edits);
    let paths: BTreeSet<&String> =
        targets.keys().chain(old.files.keys()).filter(|path| !held_back.files.contains(*path)).collect();
    let paths: Vec<_> =
        paths.into_iter().filter(|path| options.scope.covers(targets.get(*path), old.files.get(*path))).collect();
    let failures =
        paths.iter().filter_map(|path| settle(&mut reconciler, &mut lock, path, targets.get(*path)).err()).collect();
    refuse_on(failures, &reconciler.conflicts)?;
    notes.append(&mut reconciler.notes);
    lock.stage(&old, workspace)?;
    let mut seen = BTreeSet::new();
    notes.retain(|note| seen.insert(note.clone()));
    Ok(Plan {
        adapters,
        files: paths.into_iter().filter(|path| targets.contains_key(*path)).cloned().collect(),
        tools: model.profile.tools.len(),
        rules: model.rule_count(),
        features,
        untrusted: untrusted.into_iter().collect(),
        notes,
    })
}

/// Reads all that a render reads, and returns what in it needs trust.
pub fn inspect(sources: &mut Sources, catalog: &Catalog) -> Result<BTreeSet<String>> {
    let hooks = team_hooks::load(sources)?;
    let mut needs = Model::load(sources, catalog)?.needing_trust();
    needs.extend(catalog.for_project(sources)?.needs_trust.iter().filter_map(|need| need()));
    let proxied = htx_core::servers::load(sources)?.into_iter().filter(|server| server.is_proxied());
    needs.extend(proxied.filter_map(|server| htx_core::servers::needs_trust(&sources.project, &server)));
    needs.extend(hooks.iter().map(|hook| team_hooks::needs_trust(&sources.project, hook)));
    Ok(needs)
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
        return Err(Failure::new(first.code, format!("{}\n{NOTHING_WRITTEN}", causes.join("\n"))));
    }
    if conflicts.is_empty() {
        return Ok(());
    }
    let message = format!(
        "Rendered text was edited by hand, so nothing was written.\n{}\
         To give the edit to every assistant, make it in .higpertext/ and run `htx render --force`. \
         To keep it in that file only, repeat the command with `--keep`; to drop it, with `--force`.",
        conflicts.concat()
    );
    Err(Failure::new(Code::Conflict, message))
}
