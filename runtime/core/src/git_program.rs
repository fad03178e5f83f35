//! Starting the `git` program.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Call, Code, Failure, Project, Result};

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

/// Long enough for a project's hooks to run its tests.
const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

/// Runs `git` with `input`, and returns its output. If it fails, is cancelled or runs too long, it ends with its hooks.
pub fn run(call: &Call<'_>, git: &mut Command, input: &[u8]) -> Result<String> {
    let start = |git: &mut Command| -> io::Result<_> {
        let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        stdin.write_all(input)?;
        stdin.rewind()?;
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(git, 0);
        Ok((git.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?, stdout, stderr))
    };
    let (mut child, mut stdout, mut stderr) = start(git).map_err(Failure::io("start", "git"))?;
    let started = Instant::now();
    while child.try_wait().map_err(Failure::io("wait for", "git"))?.is_none() {
        if call.is_cancelled() || started.elapsed() > TIME_LIMIT {
            // Unlike a kill, this lets git take its lock files away.
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::TERM,
            );
            #[cfg(not(unix))]
            let _ = child.kill();
        }
        std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_micros(300), Duration::from_millis(50)));
    }
    if child.wait().is_ok_and(|status| status.success()) {
        return Ok(rewound(&mut stdout));
    }
    call.check_cancelled()?;
    let said = rewound(&mut stderr) + &rewound(&mut stdout);
    let end = &said[said.ceil_char_boundary(said.len().saturating_sub(4_000))..];
    let verb =
        git.get_args().map(|word| word.to_string_lossy()).find(|word| !word.starts_with('-')).unwrap_or_default();
    Err(Failure::new(Code::Git, format!("`git {verb}` failed. Fix what it reports, and call again:\n{}", end.trim())))
}

/// All that a program wrote to `file`.
pub(crate) fn rewound(file: &mut File) -> String {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.take(256 << 20).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Where git looks for hooks, which `core.hooksPath` can put anywhere.
pub(crate) fn hooks_folder(project: &Project) -> Option<PathBuf> {
    let checkout = project.checkout()?;
    let output = command(checkout).args(["rev-parse", "--git-path", "hooks"]).output().ok()?;
    output.status.success().then(|| checkout.join(String::from_utf8_lossy(&output.stdout).trim_end()))
}
