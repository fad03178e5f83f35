//! Starting the `git` program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::{Call, Code, Failure, Project, Result, process};

/// `git` in `folder`, unable to wait for a person or to be pointed at another repository by our own caller.
pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).stdin(Stdio::null()).args(["--no-pager", "--literal-pathspecs"]);
    git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(variable);
    }
    git
}

/// The same for a command that only reads, and so must not start the monitor that a repository's configuration names.
pub fn reading(folder: &Path) -> Command {
    let mut git = command(folder);
    git.args(["-c", "core.fsmonitor=false"]);
    git
}

/// Long enough for a project's hooks to run its tests.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

/// Runs `git` with `input`, and returns its output. If it fails, is cancelled or runs too long, it ends with its hooks.
pub fn run(call: &Call<'_>, git: &mut Command, input: &[u8]) -> Result<String> {
    let ended = process::run(git, input, TIME_LIMIT, &|| call.is_cancelled()).map_err(Failure::io("run", "git"))?;
    if ended.status == Some(0) {
        return Ok(ended.stdout);
    }
    call.check_cancelled()?;
    let said = ended.stderr + &ended.stdout;
    let end = &said[said.ceil_char_boundary(said.len().saturating_sub(4_000))..];
    let verb =
        git.get_args().map(|word| word.to_string_lossy()).find(|word| !word.starts_with('-')).unwrap_or_default();
    Err(Failure::new(Code::Git, format!("`git {verb}` failed. Fix what it reports, and call again:\n{}", end.trim())))
}

/// Where git looks for hooks, which `core.hooksPath` can put anywhere.
pub(crate) fn hooks_folder(project: &Project) -> Option<PathBuf> {
    let checkout = project.checkout()?;
    // Starting git would double the time of a hook, and few configurations could move the folder.
    let homes = ["~/.gitconfig", "~/.config/git/config", "/etc/gitconfig"].map(|path| project.absolute(path));
    let configurations = homes.into_iter().chain(project.git_common_dir().map(|folder| folder.join("config")));
    let texts = configurations
        .filter_map(|path| crate::sources::fetch(&path).ok())
        .map(|bytes| String::from_utf8_lossy(&bytes).to_lowercase());
    let is_redirected = ["XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_COUNT"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    if !is_redirected
        && !texts
            .into_iter()
            .any(|text| ["hookspath", "[include", "worktreeconfig"].iter().any(|key| text.contains(key)))
    {
        return None;
    }
    let output = command(checkout).args(["rev-parse", "--git-path", "hooks"]).output().ok()?;
    output.status.success().then(|| checkout.join(String::from_utf8_lossy(&output.stdout).trim_end()))
}
