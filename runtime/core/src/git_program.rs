//! Starting the `git` program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::Project;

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

/// Where git looks for hooks, which `core.hooksPath` can put anywhere.
pub(crate) fn hooks_folder(project: &Project) -> Option<PathBuf> {
    let checkout = project.checkout()?;
    let output = command(checkout).args(["rev-parse", "--git-path", "hooks"]).output().ok()?;
    output.status.success().then(|| checkout.join(String::from_utf8_lossy(&output.stdout).trim_end()))
}
