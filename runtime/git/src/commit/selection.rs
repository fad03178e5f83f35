//! Which changed files a commit is to hold.

use std::collections::BTreeSet;

use htx_core::text::counted;
use htx_core::{Call, Code, Failure, Result};

use crate::repository::{Repository, Stage, is_in_scope};

const UNFINISHED: [&str; 3] = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];

/// Paths count from the top of the checkout.
#[derive(Default)]
pub struct Selection {
    /// To be committed as they are on disk.
    pub updated: BTreeSet<String>,
    /// To leave the repository, although they may still be on disk.
    pub removed: BTreeSet<String>,
    /// Every changed file, named or not.
    pub changed: BTreeSet<String>,
    denied: usize,
}

impl Selection {
    pub fn of(call: &Call<'_>, repository: &Repository<'_>, names: &[String]) -> Result<Self> {
        let (policy, changes) = (call.policy()?, repository.read(|reader| reader.changes(&[]))?);
        let is_under_way = |head: &&str| repository.git(&["rev-parse", "--verify", "--quiet", head], "").is_ok();
        if changes.iter().any(|change| change.stage == Stage::Conflicted) || UNFINISHED.iter().any(is_under_way) {
            return Err(Failure::new(
                Code::Conflict,
                "A merge, cherry-pick or revert is under way. Finish or abort it with git first.",
            ));
        }
        let changed: Vec<_> =
            changes.iter().flat_map(|change| [&change.path].into_iter().chain(&change.renamed_from)).cloned().collect();
        let named = repository.named(names, &changed)?;
        let scope = repository.scope(&named)?;
        let mut selection = Self { changed: changed.iter().cloned().collect(), ..Self::default() };
        let withheld = crate::repository::withheld(policy, repository.checkout, &changes);
        let mut denied = BTreeSet::new();
        for change in changes.iter().filter(|change| {
            is_in_scope(&change.path, &scope) || change.renamed_from.iter().any(|from| is_in_scope(from, &scope))
        }) {
            let is_untracking = change.stage == Stage::Staged && change.letter == 'D';
            if is_untracking && policy.may_scan(&repository.checkout.join(&change.path)) {
                selection.removed.insert(change.path.clone());
            } else if withheld.contains(&change.path) {
                denied.insert(&change.path);
            } else if !change.path.ends_with('/') {
                // The slash marks a repository inside this one.
                selection.updated.extend([&change.path].into_iter().chain(&change.renamed_from).cloned());
            }
        }
        selection.updated = &selection.updated - &selection.removed;
        selection.denied = denied.into_iter().filter(|path| !selection.removed.contains(*path)).count();
        for path in &named {
            let within = repository.within(path.real())?;
            if !selection.removed.contains(&within) && !path.real().is_symlink() {
                call.readable(&path.real().to_string_lossy())?;
            }
            if path.real().symlink_metadata().is_err()
                && !changed.iter().any(|changed| is_in_scope(changed, std::slice::from_ref(&within)))
            {
                return Err(Failure::new(
                    Code::NotFound,
                    format!(
                        "There is no `{}`, so nothing was committed. Paths start at the project's root.",
                        path.shown()
                    ),
                ));
            }
        }
        Ok(selection)
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.updated.iter().chain(&self.removed)
    }

    pub fn is_empty(&self) -> bool {
        self.paths().next().is_none()
    }

    pub fn add(&mut self, paths: Vec<String>) {
        self.updated.extend(paths);
    }

    pub fn warning(&self) -> Option<String> {
        (self.denied > 0)
            .then(|| format!("Left out {}, which the policy denies.", counted(self.denied, "changed file")))
    }

    pub fn nothing_to_commit(&self) -> Failure {
        let why = format!(
            "The named files have no change to commit, or git ignores them. {}",
            self.warning().unwrap_or_default()
        );
        Failure::new(Code::NothingToCommit, why.trim_end())
    }
}
