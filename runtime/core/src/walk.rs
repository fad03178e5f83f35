//! Visiting every readable file under a folder, in parallel.

use std::path::Path;
use std::sync::Mutex;

use ignore::{WalkBuilder, WalkState};

use crate::{Call, ReadPath, Result, filter, locked};

/// Which files a walk visits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Readable,
    /// See [`crate::policy::Policy::may_scan`].
    Scannable,
}

/// Hands a thread's state back when the walker drops that thread's visitor.
struct Lent<'a, S> {
    state: Option<S>,
    returned: &'a Mutex<Vec<S>>,
}

impl<S> Drop for Lent<'_, S> {
    fn drop(&mut self) {
        locked(self.returned).extend(self.state.take());
    }
}

impl ReadPath {
    /// Every file that [`ReadPath::walk`] finds and `wanted` admits, by path, less dependencies and the assistants' own.
    pub fn files(&self, call: &Call<'_>, wanted: impl Fn(&str) -> bool + Sync) -> Result<Vec<ReadPath>> {
        let admits = |path: &str, is_folder: bool| {
            if is_folder { !filter::is_dependencies(path) && !filter::is_an_assistants(path) } else { wanted(path) }
        };
        let mut files = self.walk(call, Reach::Readable, admits, Vec::new, Vec::push)?.concat();
        files.sort_unstable_by(|left, right| left.shown().cmp(right.shown()));
        Ok(files)
    }

    /// Calls `visit` on each regular file at or under this path, and returns the state of each thread. It passes over
    /// links, `.git`, what is ignored or denied, and each entry for which `wanted(shown path, is a folder)` is false.
    pub fn walk<S: Send>(
        &self,
        call: &Call<'_>,
        reach: Reach,
        wanted: impl Fn(&str, bool) -> bool + Sync,
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, ReadPath) + Sync,
    ) -> Result<Vec<S>> {
        if !self.is_folder()? {
            let mut state = new_state();
            visit(&mut state, self.clone());
            return Ok(vec![state]);
        }
        let visit_file = |state: &mut S, path, is_folder: bool| _ = (!is_folder).then(|| visit(state, path));
        self.walk_entries(call, reach, (|_: &Path| true, wanted), new_state, visit_file)
    }

    /// The same under a folder, with the folders too. `enters` is asked about each of those before it is read.
    pub(crate) fn walk_entries<S: Send>(
        &self,
        call: &Call<'_>,
        reach: Reach,
        (enters, wanted): (impl Fn(&Path) -> bool + Send + Sync + 'static, impl Fn(&str, bool) -> bool + Sync),
        new_state: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, ReadPath, bool) + Sync,
    ) -> Result<Vec<S>> {
        let (policy, returned) = (call.policy()?, Mutex::new(Vec::new()));
        let (wanted, visit) = (&wanted, &visit);
        let is_allowed =
            &|path: &Path| policy.may_read_entry(path) || (reach == Reach::Scannable && policy.may_scan(path));
        let start = self.real().as_os_str().len();
        let shown = &|path: &Path| match path.to_str().and_then(|text| text.get(start + 1..)) {
            // Comparing paths part by part is a measurable share of a search.
            Some(rest) if cfg!(unix) && start > 1 && self.shown() == "." => rest.to_owned(),
            _ => call.project().shown(path),
        };
        WalkBuilder::new(self.real())
            .hidden(false)
            .require_git(call.project().checkout().is_some())
            .filter_entry(move |entry| !entry.file_type().is_some_and(|kind| kind.is_dir()) || enters(entry.path()))
            .build_parallel()
            .run(|| {
                let mut lent = Lent { state: Some(new_state()), returned: &returned };
                Box::new(move |entry| {
                    let lent = &mut lent;
                    if call.is_cancelled() {
                        return WalkState::Quit;
                    }
                    let Some(entry) = entry.ok().filter(|entry| entry.depth() > 0) else { return WalkState::Continue };
                    let Some(kind) = entry.file_type() else { return WalkState::Continue };
                    let shown = shown(entry.path());
                    if entry.file_name() == ".git" || !wanted(&shown, kind.is_dir()) || !is_allowed(entry.path()) {
                        return WalkState::Skip;
                    }
                    if let Some(state) = lent.state.as_mut().filter(|_| kind.is_file() || kind.is_dir()) {
                        visit(state, Self::allowed(entry.into_path(), shown), kind.is_dir());
                    }
                    WalkState::Continue
                })
            });
        call.check_cancelled()?;
        Ok(std::mem::take(&mut locked(&returned)))
    }
}
