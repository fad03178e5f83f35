//! Keeping out of the native files whatever no person has trusted.

use std::collections::BTreeSet;

use htx_core::store::Trust;
use htx_core::{Engine, Result};
use htx_spec::permissions::Permissions;

use super::HandEdits;
use super::lock::{Lock, Owned};
use super::outputs::{Target, Targets};
use super::reconcile::{Reconciler, Wanted};
use super::templates::Facts;
use crate::Workspace;
use crate::merge::tree::{self, pointer};
use crate::merge::{Text, fingerprint, value_fingerprint};

pub enum Consent<'a> {
    /// For a dry run, which has no home: what the last render left out stays out.
    AsRecorded,
    OfThisUser {
        trust: Trust<'a>,
        accepted: Option<Permissions>,
    },
}

impl<'a> Consent<'a> {
    pub fn of(engine: &'a Engine) -> Self {
        // Only a person writes their own layer.
        if engine.project.personal.is_some() {
            return Self::AsRecorded;
        }
        let settings = engine.settings();
        let accepted = settings.policy.as_ref().ok().and_then(|policy| policy.held().cloned());
        Self::OfThisUser { trust: engine.store.trust(&engine.project), accepted }
    }

    /// A denial that was dropped without a person's trust stays in the native files too.
    pub(super) fn keep_accepted_rules(&self, permissions: &mut Permissions) {
        if let Self::OfThisUser { accepted: Some(accepted), .. } = self {
            let dropped: Vec<_> =
                accepted.deny.iter().filter(|pattern| !permissions.deny.contains(pattern)).cloned().collect();
            permissions.deny.extend(dropped);
            let dropped: Vec<_> =
                accepted.commands.iter().filter(|rule| !permissions.commands.contains(rule)).cloned().collect();
            permissions.commands.extend(dropped);
        }
    }

    pub(super) fn untrusted(&self, needs: BTreeSet<String>, lock: &Lock) -> Result<BTreeSet<String>> {
        let mut untrusted = BTreeSet::new();
        for need in needs {
            let is_trusted = match self {
                Self::AsRecorded => !lock.untrusted.contains(&fingerprint(need.as_bytes())),
                Self::OfThisUser { trust, .. } => trust.is_pinned(&need)?,
            };
            untrusted.extend((!is_trusted).then_some(need));
        }
        Ok(untrusted)
    }
}

#[derive(Default)]
pub struct HeldBack {
    pub is_any: bool,
    /// Whole files that stay as they are.
    pub files: BTreeSet<String>,
}

impl HeldBack {
    /// Holds back each file that untrusted adapters would change, since nothing tells their part from ours. `safe` is
    /// what would be written without them. Returns the targets that differ, which it takes out of `all`.
    pub fn whole_files(&mut self, facts: &Facts<'_>, all: &mut Targets, safe: &Targets) -> Vec<(String, Target)> {
        let dropped = safe.keys().filter(|path| !all.contains_key(*path) && facts.lock.files.contains_key(*path));
        self.files.extend(dropped.cloned());
        let apart: Vec<_> =
            all.extract_if(.., |path, target| safe.get(path).is_none_or(|safe| safe.wanted != target.wanted)).collect();
        for (path, target) in &apart {
            let mut trial = Workspace::new(facts.workspace.project);
            let owned = facts.lock.files.get(path).cloned().unwrap_or_else(|| Owned::new(target.format));
            let tried = Reconciler::new(&mut trial, HandEdits::Overwrite).reconcile(path, owned, Some(&target.wanted));
            let is_there = tried.and_then(|_| trial.changes()).is_ok_and(|changes| changes.is_empty());
            self.files.extend((!is_there).then(|| path.clone()));
        }
        self.is_any |= !self.files.is_empty();
        apart
    }

    /// Takes out of `all` what `safe` lacks, unless the project has it already, as it does after a teammate's render.
    pub fn entries(&mut self, facts: &Facts<'_>, all: &mut Targets, safe: &Targets) -> Result<()> {
        for (path, target) in all.iter_mut() {
            match (&mut target.wanted, safe.get(path).map(|target| &target.wanted)) {
                (Wanted::File(wanted), safe) if !matches!(safe, Some(Wanted::File(same)) if same == wanted) => {
                    let is_new = facts
                        .workspace
                        .read(path)?
                        .is_none_or(|present| fingerprint(&present.bytes) != fingerprint(&wanted.bytes));
                    self.is_any |= is_new && self.files.insert(path.clone());
                }
                (Wanted::Entries(wanted), safe) => {
                    let safe = if let Some(Wanted::Entries(safe)) = safe { &safe.keys[..] } else { &[] };
                    let present = tree::editor(target.format)
                        .value(&Text::new(path, &facts.workspace.text(path)?.unwrap_or_default()))?;
                    let written = facts.lock.files.get(path).map(|owned| &owned.entries.keys);
                    wanted.keys.retain_mut(|entry| {
                        let at = pointer(&entry.0);
                        if safe.contains(entry) || present.pointer(&at) == Some(&entry.1) {
                            return true;
                        }
                        self.is_any = true;
                        // An earlier version of ours stays until the new one is trusted.
                        let earlier = present
                            .pointer(&at)
                            .filter(|found| written.and_then(|keys| keys.get(&at)) == Some(&value_fingerprint(found)));
                        earlier.map(|earlier| entry.1 = earlier.clone()).is_some()
                    });
                }
                _ => {}
            }
        }
        Ok(())
    }
}
