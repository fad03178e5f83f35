//! Making the commit in an index of its own, so that a refusal or a failed hook leaves the user's index as it was.

use std::path::{Path, PathBuf};
use std::process::Command;

use htx_core::secrets::changes::{self, Changes};
use htx_core::secrets::findings::{self, Baseline};
use htx_core::{Call, Code, Failure, Result, git_program};

use super::selection::Selection;
use crate::repository::Repository;

const MOST_SECRETS_NAMED: usize = 20;

fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    paths.into_iter().map(|path| format!("{path}\0")).collect()
}

/// The short id of the new commit, its files, and what is left for the user to do.
pub fn commit(
    call: &Call<'_>,
    repository: &Repository<'_>,
    selection: &Selection,
    message: &str,
) -> Result<(String, Vec<String>, Option<String>)> {
    let real_index =
        repository.checkout.join(repository.git(&["rev-parse", "--git-path", "index"], "")?.trim_end_matches('\n'));
    let folder = tempfile::tempdir().map_err(Failure::io("create", "a temporary folder"))?;
    let index = folder.path().join("index");
    let in_own_index = |folder: &Path| -> Command {
        let mut git = git_program::command(folder);
        git.env("GIT_INDEX_FILE", &index);
        git
    };
    let git = |arguments: &[&str], input: &str| {
        git_program::run(call, in_own_index(repository.checkout).args(arguments), input.as_bytes())
    };
    if repository.git(&["rev-parse", "--verify", "--quiet", "HEAD"], "").is_ok() {
        // Starting from a copy keeps what git knows of unchanged files, and of a sparse checkout.
        if real_index.exists() {
            copy_with_time(&real_index, &index).map_err(Failure::io("copy", real_index.display()))?;
        }
        git(&["read-tree", "--reset", "-i", "HEAD"], "")?;
    }
    // A staged mode is all that there is of it where the file system has none.
    let staged = repository.git(&["ls-files", "--stage", "-z"], "")?;
    let is_selected = |entry: &&str| {
        entry.split_once('\t').is_some_and(|(_, path)| selection.updated.contains(path.trim_end_matches('\0')))
    };
    git(
        &["update-index", "-z", "--index-info"],
        &staged.split_inclusive('\0').filter(is_selected).collect::<String>(),
    )?;
    git(&["update-index", "--force-remove", "-z", "--stdin"], &nul_separated(&selection.removed))?;
    git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &nul_separated(&selection.updated))?;
    if git(&["diff", "--cached", "--name-only", "--no-renames"], "")?.is_empty() {
        return Err(selection.nothing_to_commit());
    }
    let filters = git(&["check-attr", "-z", "--stdin", "filter"], &nul_separated(&selection.updated))?;
    let filters: Vec<_> = filters.split('\0').collect();
    let in_lfs = filters.chunks_exact(3).filter(|row| row[2] == "lfs").map(|row| repository.checkout.join(row[0]));
    refuse_secrets(call, in_own_index(&call.project().root), in_lfs.collect())?;
    // Hooks inherit the literal reading of paths, which their own globs do not expect.
    git(&["--no-literal-pathspecs", "commit", "--quiet", "--cleanup=whitespace", "--file=-"], message)?;

    let listed = repository.git(&["diff-tree", "--root", "-r", "--no-commit-id", "--name-only", "-z", "HEAD"], "")?;
    // A hook may have taken every change back, and with no path git would reset all that the user has staged.
    let paths = listed.clone() + &nul_separated(selection.paths());
    let reset = repository.git(&["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", "HEAD"], &paths);
    let warning = reset.err().map(|failure| {
        format!("The commit is made, but git's index still has the old files: run `git reset` on them. {failure}")
    });
    let id = repository.git(&["rev-parse", "--short", "HEAD"], "")?.trim().to_owned();
    Ok((id, listed.split_terminator('\0').map(str::to_owned).collect(), warning))
}

/// Git distrusts what it knows of a file that is as new as the index, so the copy must not look newer.
fn copy_with_time(from: &Path, to: &Path) -> std::io::Result<()> {
    let time = from.metadata()?.modified()?;
    std::fs::copy(from, to)?;
    std::fs::File::options().write(true).open(to)?.set_modified(time)
}

/// Of the files `in_lfs`, git shows only a pointer.
fn refuse_secrets(call: &Call<'_>, git: Command, in_lfs: Vec<PathBuf>) -> Result<()> {
    let (baseline, mut secrets) = (Baseline::of_project(call)?, changes::scan(call, git, Changes::Staged, ".")?);
    for path in in_lfs.iter().filter(|path| path.is_file()) {
        findings::in_file(call, &call.scannable(&path.to_string_lossy())?, &mut secrets)?;
    }
    secrets.retain(|secret| !baseline.accepts(secret));
    if secrets.is_empty() {
        return Ok(());
    }
    let list: String = secrets.iter().take(MOST_SECRETS_NAMED).map(|secret| format!("\n{secret}")).collect();
    let next_step =
        "Move each into an environment variable. If one is no secret, ask the user to mark its line with `htx:allow`.";
    Err(Failure::new(
        Code::SecretFound,
        format!("The change holds a secret, so nothing was committed. {next_step}{list}"),
    ))
}
