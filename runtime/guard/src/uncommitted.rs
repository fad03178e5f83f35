//! Commands whose harm depends on what git has not yet been given.

use std::path::Path;
use std::time::Duration;

use htx_core::policy::Decision;
use htx_core::project::{joined, real_path};
use htx_core::{Code, git_program};
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use crate::Judge;

const SCRATCH_AGE: Duration = Duration::from_secs(2 * 60 * 60);

/// The state and the path, from the top of the checkout, of each change under `given`. Outside git there are none.
fn changes(folder: &Path, given: &[&str]) -> Vec<(String, String)> {
    let mut git = git_program::inert(folder);
    git.args(["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames"]);
    let listed = git_program::output(git.args(["-unormal", "--ignore-submodules", "--"]).args(given));
    listed
        .iter()
        .filter_map(|row| row.split_at_checked(3))
        .map(|(state, path)| (state.to_owned(), path.to_owned()))
        .collect()
}

impl Judge<'_> {
    /// Putting `given` back as git has it, or with `removes`, deleting that folder.
    pub(crate) fn discard(&mut self, folder: &Path, given: &str, removes: bool) {
        let (Some(top), Ok(real)) = (self.engine.project.checkout(), real_path(&joined(folder, given))) else { return };
        // A new folder that git has never known is the agent's own scratch, or a build's.
        let is_new = real
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().unwrap_or_default() < SCRATCH_AGE);
        let is_lost = |(state, path): &(String, String)| {
            state.contains('M') || (removes && !state.contains('D') && !(is_new && real.starts_with(top.join(path))))
        };
        if let Some((_, path)) = changes(folder, &[given]).into_iter().find(is_lost) {
            let reason = format!("It would lose work on `{path}` that is not committed.");
            self.object(Verdict::Ask, "uncommitted-work", format!("Discarding `{given}`"), &reason);
        }
    }

    /// A denied file under `given` that is new or has changed, and that `is_reached` by its state and path.
    pub(crate) fn pending_denial(
        &self,
        folder: &Path,
        given: &str,
        is_reached: impl Fn(&str, &str) -> bool,
    ) -> Option<(String, Decision)> {
        let closed = self.closed_under(folder, given, Access::Read);
        let closed: Vec<_> = closed.iter().map(String::as_str).collect();
        let top = self.engine.project.checkout().filter(|_| !closed.is_empty())?;
        let (_, path) = changes(folder, &closed).into_iter().find(|(state, path)| is_reached(state, path))?;
        self.decision_on(top, &path, Access::Read).map(|decision| (path, decision))
    }

    /// A stash would take the guard's own files away, if they are not committed.
    pub(crate) fn stash(&mut self, takes_untracked: bool) {
        let Some(top) = self.engine.project.checkout() else { return };
        for (_, path) in changes(top, &["."]).iter().filter(|(state, _)| takes_untracked || !state.starts_with('?')) {
            let mut reached = self.closed_under(top, path, Access::Write).into_iter().chain([path.clone()]);
            if reached
                .any(|file| self.decision_on(top, &file, Access::Write).is_some_and(|found| found.code != Code::Denied))
            {
                let reason = "It holds the policy or a hook, and is not committed.";
                return self.object(Verdict::Ask, "uncommitted-work", format!("Stashing `{path}`"), reason);
            }
        }
    }
}
