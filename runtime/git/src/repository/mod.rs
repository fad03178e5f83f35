//! Reading a repository without changing it or running anything that it configures.

mod library;
mod memory;
mod program;

use std::path::Path;
use std::sync::Arc;

use htx_core::filter::name_of;
use htx_core::project::slashed;
use htx_core::{Call, Code, Failure, ReadPath, Result, git_program};
pub use library::path_of;

/// A diff of a larger file is of no use to a model, and costs several times its size in memory.
pub const LARGEST_DIFFED: i64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Conflicted,
    Staged,
    Unstaged,
    Untracked,
}

/// Paths count from the top of the checkout.
#[derive(Clone, Debug)]
pub struct Change {
    pub stage: Stage,
    /// As in `git status --short`.
    pub letter: char,
    pub path: String,
    pub renamed_from: Option<String>,
}

/// `scope` lists files, folders and globs from the top of the checkout. An empty list means everything.
pub trait Reader {
    fn branch(&self) -> Result<String>;
    fn tracked(&self) -> Result<Arc<Vec<String>>>;
    fn changes(&mut self, scope: &[String]) -> Result<Vec<Change>>;
    /// Those of `paths` that a filter such as LFS stands between. Without running it they cannot be compared.
    fn filtered(&self, paths: &[&String]) -> Vec<String>;
    /// The unified diff of one change.
    fn patch(&self, change: &Change) -> Result<String>;
}

pub struct Repository<'a> {
    call: &'a Call<'a>,
    pub checkout: &'a Path,
}

impl<'a> Repository<'a> {
    pub fn of(call: &'a Call<'a>) -> Result<Self> {
        let outside = || Failure::new(Code::Git, "The project is not in a git repository. Run `git init` to make one.");
        Ok(Self { call, checkout: call.project().checkout().ok_or_else(outside)? })
    }

    /// Runs `job` on libgit2, or on the `git` program where libgit2 refuses, as it does a split or sparse index.
    pub fn read<T>(&self, job: impl Fn(&mut dyn Reader) -> Result<T>) -> Result<T> {
        let by_library = |memory| {
            let mut library = library::Library { repository: self, memory };
            job(&mut library).inspect(|_| library.memory.keep())
        };
        match memory::Memory::take(self.checkout).and_then(by_library) {
            Err(failure) if failure.code == Code::Git => job(&mut program::Program::open(self.checkout)),
            result => result,
        }
    }

    /// `path` from the top of the checkout, which is itself the empty string.
    pub fn within(&self, path: &Path) -> Result<String> {
        path.strip_prefix(self.checkout).map(|within| slashed(within).into_owned()).map_err(|_| {
            Failure::invalid(format!("`{}` is outside the repository. Name a path in it.", path.display()))
        })
    }

    /// The scope that `paths` name, or else the project.
    pub fn scope(&self, paths: &[ReadPath]) -> Result<Vec<String>> {
        let project = paths.is_empty().then_some(self.call.project().root.as_path());
        let scope: Vec<_> =
            paths.iter().map(ReadPath::real).chain(project).map(|path| self.within(path)).collect::<Result<_>>()?;
        Ok(if scope.iter().any(String::is_empty) { Vec::new() } else { scope })
    }

    /// Runs the `git` program at the top of the checkout, with all that the repository configures.
    pub fn git(&self, arguments: &[&str], input: &str) -> Result<String> {
        git_program::run(self.call, git_program::command(self.checkout).args(arguments), input.as_bytes())
    }

    /// The entries that `names` give. One with spaces that names nothing is taken for several.
    pub fn named(&self, names: &[String], tracked: &[String]) -> Result<Vec<ReadPath>> {
        let mut paths = Vec::new();
        for name in names {
            let whole = self.call.scannable(name)?;
            let scope = [self.within(whole.real())?];
            if whole.real().symlink_metadata().is_ok() || tracked.iter().any(|path| is_in_scope(path, &scope)) {
                paths.push(whole);
            } else {
                paths
                    .extend(name.split_whitespace().map(|word| self.call.scannable(word)).collect::<Result<Vec<_>>>()?);
            }
        }
        Ok(paths)
    }

    /// A path of the repository as answers spell it.
    pub fn shown(&self, path: &str) -> String {
        let project = self.call.project();
        if project.root.as_os_str() == self.checkout {
            path.to_owned()
        } else {
            project.shown(&self.checkout.join(path))
        }
    }
}

pub fn is_in_scope(path: &str, scope: &[String]) -> bool {
    let holds = |folder: &String| {
        path.strip_prefix(folder.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let fits = |glob: &String| {
        glob.contains('*') && fast_glob::glob_match(glob, if glob.contains('/') { path } else { name_of(path) })
    };
    scope.is_empty() || scope.iter().any(|entry| holds(entry) || fits(entry))
}

/// The paths of `changes` that may not be read, or that were renamed from such a one and so have its content.
pub fn withheld(
    policy: &htx_core::policy::Policy,
    checkout: &Path,
    changes: &[Change],
) -> std::collections::HashSet<String> {
    let is_denied = |change: &&Change| {
        change.renamed_from.iter().chain([&change.path]).any(|path| !policy.may_read(&checkout.join(path)))
    };
    changes.iter().filter(is_denied).map(|change| change.path.clone()).collect()
}
