//! Git, for a tree that an agent has written. It runs no hook, and no filter that could be a file of that tree.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use htx_core::execution::script_of;
use htx_core::git_program::Configured;
use htx_core::text::shorten;
use htx_core::{Code, Failure, Result};

#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    /// Git gets it as its input, and so holds the lock until it ends, even if this process is killed first.
    lock: Option<std::sync::Arc<File>>,
    settings: Configured,
}

fn may_be_in_the_tree(filter: &str) -> bool {
    let words: Vec<_> = filter.split_whitespace().map(|word| word.trim_matches(['"', '\'']).to_owned()).collect();
    let is_relative = |word: &String| word.contains(['/', '\\']) && !Path::new(word).is_absolute();
    words.iter().any(is_relative) || filter.contains(['$', '`', ';', '|', '&']) || script_of(&words).count() > 1
}

impl Git {
    pub fn new(folder: &Path, lock: Option<&File>) -> Result<Self> {
        let lock = lock
            .map(|lock| lock.try_clone().map(Into::into))
            .transpose()
            .map_err(Failure::io("share", "the task's lock"))?;
        let settings = Configured::switched_off(folder, may_be_in_the_tree).with(&[
            ("core.quotePath", "false"),
            ("gc.auto", "0"),
            ("maintenance.auto", "false"),
            ("submodule.recurse", "false"),
        ]);
        Ok(Self { folder: folder.to_owned(), lock, settings })
    }

    /// For a task's worktree. Checks must see every file, also where the source checkout is sparse.
    pub fn whole(self) -> Self {
        Self { settings: self.settings.with(&[("core.sparseCheckout", "false"), ("checkout.workers", "0")]), ..self }
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), ..self.clone() }
    }

    pub fn command(&self) -> Command {
        let mut git = self.settings.command(&self.folder);
        // A relative folder would be one of the tree's.
        git.envs(std::env::join_paths(htx_core::execution::search_path()).map(|path| ("PATH", path)));
        git
    }

    /// What it prints, less the last line end.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let mut git = self.command();
        if let Some(lock) = self.lock.as_ref().and_then(|lock| lock.try_clone().ok()) {
            git.stdin(lock);
        }
        let output = git.args(arguments).output().map_err(Failure::io("run git in", self.folder.display()))?;
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        if output.status.success() {
            return Ok(stdout.strip_suffix('\n').unwrap_or(&stdout).to_owned());
        }
        Err(Failure::new(
            Code::Git,
            format!("`git {}` failed: {}", arguments[0], shorten(format!("{stderr}{stdout}").trim(), 1_500)),
        ))
    }

    /// The entries of a listing made with `-z`.
    pub fn entries(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn commit_of(&self, name: &str) -> Result<String> {
        self.run(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
    }
}
