//! What programs leave in a worktree. It is not committed, so no later verification may depend on it.

use std::path::Path;
use std::time::SystemTime;

use htx_core::Result;

use crate::task::{Task, Workspace};
use crate::worktree::{PATHS_AT_ONCE, Worktree};

/// Marks a folder that only saves time, such as Cargo's `target` (https://bford.info/cachedir/).
const CACHE_TAG: &str = "CACHEDIR.TAG";

fn change(task: &mut Task, how: impl FnOnce(&mut Workspace)) {
    task.workspace.as_mut().map(how);
}

impl Worktree {
    fn others(&self, how: &[&str]) -> Result<Vec<String>> {
        self.git.entries(&[&["ls-files", "-z", "--others"], how].concat())
    }

    /// The new files that are neither ignored nor by-products.
    pub fn untracked(&self, task: &Task) -> Result<Vec<String>> {
        let known = task.workspace.as_ref().unwrap_or(&self.workspace);
        let modified = |path: &String| known.path.join(path).symlink_metadata().and_then(|found| found.modified()).ok();
        let is_byproduct = |path: &String| {
            known.byproducts.iter().any(|byproduct| Path::new(path).starts_with(byproduct))
                && modified(path) <= known.ran_until
        };
        Ok(self.others(&["--exclude-standard"])?.into_iter().filter(|path| !is_byproduct(path)).collect())
    }

    /// After a program has run: whatever is new is its by-product.
    pub fn note_byproducts(&self, task: &mut Task) -> Result<()> {
        let all = self.others(&["--exclude-standard", "--directory", "--no-empty-directory"])?;
        change(task, |workspace| (workspace.byproducts, workspace.ran_until) = (all, Some(SystemTime::now())));
        Ok(())
    }

    /// Removes what the last verification has left, unless it has become part of the change.
    pub fn before_run(&self, task: &mut Task) -> Result<()> {
        for paths in self.workspace.left_by_run.chunks(PATHS_AT_ONCE) {
            self.git.run(
                &["clean", "-ffdxq", "--"].into_iter().chain(paths.iter().map(String::as_str)).collect::<Vec<_>>(),
            )?;
        }
        let found = self.others(&["--directory"])?;
        change(task, |workspace| (workspace.found_by_run, workspace.left_by_run) = (found, Vec::new()));
        Ok(())
    }

    pub fn after_run(&self, task: &mut Task) -> Result<()> {
        let mut left = self.others(&["--directory"])?;
        change(task, |workspace| {
            let found = std::mem::take(&mut workspace.found_by_run);
            let overlaps = |path: &String| {
                found.iter().any(|old| Path::new(old).starts_with(path) || Path::new(path).starts_with(old))
            };
            left.retain(|path| !overlaps(path) && !workspace.path.join(path).join(CACHE_TAG).exists());
            workspace.left_by_run = left;
        });
        self.note_byproducts(task)
    }
}
