//! Reading through the `git` program.

use std::path::Path;
use std::process::Output;
use std::sync::Arc;

use htx_core::git_program::Configured;
use htx_core::{Code, Failure, Result, text};

use super::{Change, LARGEST_DIFFED, Reader, Stage, is_in_scope};

pub struct Program<'a> {
    checkout: &'a Path,
    /// Settings that switch off each program that the repository's configuration would start.
    settings: Configured,
}

impl<'a> Program<'a> {
    pub fn open(checkout: &'a Path) -> Self {
        let settings = Configured::switched_off(checkout, |_| true).with(&[
            ("core.quotePath", "false"),
            ("core.bigFileThreshold", &LARGEST_DIFFED.to_string()),
            ("diff.autoRefreshIndex", "false"),
        ]);
        Self { checkout, settings }
    }

    fn output(&self, arguments: &[&str]) -> Result<Output> {
        let mut git = self.settings.command(self.checkout);
        git.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_NO_LAZY_FETCH", "1");
        git.args(arguments).output().map_err(|error| {
            Failure::new(
                Code::Git,
                format!("This repository needs the `git` program, which did not start: {error}. Install it."),
            )
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.output(arguments)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let cause = String::from_utf8_lossy(&output.stderr);
        Err(Failure::new(
            Code::Git,
            format!("Git cannot read the repository: {}. See what `git status` says.", cause.trim()),
        ))
    }

    fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).split_terminator('\0').map(str::to_owned).collect())
    }
}

impl Reader for Program<'_> {
    fn filtered(&self, paths: &[&String]) -> Vec<String> {
        git2::Repository::open(self.checkout).map(|git| super::library::filtered(&git, paths)).unwrap_or_default()
    }

    fn patch(&self, change: &Change) -> Result<String> {
        let mut arguments = vec!["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", "-M"];
        arguments.extend(["--ignore-submodules=dirty", "--src-prefix=a/", "--dst-prefix=b/"]);
        arguments.extend((change.stage == Stage::Staged).then_some("--cached"));
        // A path that has become a folder must not bring in the files under it.
        let filter = format!("--diff-filter={}", change.letter);
        arguments.extend([filter.as_str(), "--", &change.path].into_iter().chain(change.renamed_from.as_deref()));
        Ok(text::decode(&self.run(&arguments)?).into_owned())
    }

    fn branch(&self) -> Result<String> {
        let line = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim().to_owned();
        match line(self.run(&["branch", "--show-current"])?) {
            name if name.is_empty() => Ok(format!("detached at {:.7}", line(self.run(&["rev-parse", "HEAD"])?))),
            name => Ok(name),
        }
    }

    fn tracked(&self) -> Result<Arc<Vec<String>>> {
        self.names(&["ls-files", "-z"]).map(Arc::new)
    }

    fn changes(&mut self, scope: &[String]) -> Result<Vec<Change>> {
        let status = ["status", "--porcelain", "-z", "--renames", "--untracked-files=all", "--ignore-submodules=dirty"];
        let (mut fields, mut changes) = (self.names(&status)?.into_iter(), Vec::new());
        while let Some(entry) = fields.next() {
            let Some((&[index, tree, _], path)) = entry.as_bytes().first_chunk().zip(entry.get(3..)) else { continue };
            let from = [index, tree].iter().any(|letter| b"RC".contains(letter)).then(|| fields.next()).flatten();
            let sides = match (index, tree) {
                (b'?', _) => vec![(Stage::Untracked, b'?')],
                (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D') => vec![(Stage::Conflicted, b'U')],
                _ => vec![(Stage::Staged, index), (Stage::Unstaged, tree)],
            };
            for (stage, letter) in sides.into_iter().filter(|(_, letter)| *letter != b' ' && is_in_scope(path, scope)) {
                let renamed_from = from.clone().filter(|_| b"RC".contains(&letter));
                changes.push(Change { stage, letter: letter.into(), path: path.to_owned(), renamed_from });
            }
        }
        Ok(changes)
    }
}
