//! Starting the `git` program.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::project::expand_tilde;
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

/// The programs that a repository's configuration names. One of them may be a script that an agent has edited.
#[derive(Clone, Default)]
pub struct Configured(Vec<(String, String)>);

impl Configured {
    /// Settings that switch off every hook, and each filter whose command `is_unsafe`.
    pub fn switched_off(folder: &Path, is_unsafe: fn(&str) -> bool) -> Self {
        let named = r"^(filter\..*\.(clean|smudge|process)|hook\..*\.event)$";
        let listed = output(command(folder).args(["config", "-z", "--get-regexp", named]));
        let mut settings = vec![("core.hooksPath".to_owned(), "/dev/null".to_owned())];
        for (key, line) in listed.iter().filter_map(|entry| entry.split_once('\n')) {
            let owner = key.rsplit_once('.').map_or(key, |(owner, _)| owner);
            if key.starts_with("hook.") {
                settings.push((format!("{owner}.enabled"), "false".to_owned()));
            } else if is_unsafe(line) {
                settings.extend([(key.to_owned(), String::new()), (format!("{owner}.required"), "false".to_owned())]);
            }
        }
        Self(settings)
    }

    pub fn with(mut self, settings: &[(&str, &str)]) -> Self {
        self.0.extend(settings.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())));
        self
    }

    /// [`reading`], with these settings. Only variables can name a key with a `=` in it, and git before 2.31 ignores them.
    pub fn command(&self, folder: &Path) -> Command {
        let (mut git, (odd, plain)) =
            (reading(folder), self.0.iter().partition::<Vec<_>, _>(|(key, _)| key.contains('=')));
        git.args(plain.iter().flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]));
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        for (index, (key, value)) in (inherited..).zip(odd) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), key).env(format!("GIT_CONFIG_VALUE_{index}"), value);
            git.env("GIT_CONFIG_COUNT", (index + 1_usize).to_string());
        }
        git
    }
}

/// A command that starts no other program at all.
pub fn inert(folder: &Path) -> Command {
    Configured::switched_off(folder, |_| true).command(folder)
}

/// The entries that `git` prints with `-z`. None if it fails, as outside a repository.
pub fn output(git: &mut Command) -> Vec<String> {
    let printed = git.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&printed).split_terminator('\0').map(str::to_owned).collect()
}

/// What git ignores at or under `within`, which is one person's own. A folder ends in a slash.
pub fn ignored(project: &Project, within: &str) -> Vec<String> {
    let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", "--", within];
    project.checkout().map(|_| output(reading(&project.root).args(list))).unwrap_or_default()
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
    let verb = git
        .get_args()
        .map(|word| word.to_string_lossy())
        .find(|word| !word.starts_with('-') && !word.contains('='))
        .unwrap_or_default();
    Err(Failure::new(Code::Git, format!("`git {verb}` failed. Fix what it reports, and call again:\n{}", end.trim())))
}

/// The hooks and the configuration that lie outside git's own folder, through `core.hooksPath` or an include.
pub(crate) fn outlying_files(project: &Project) -> Option<Vec<PathBuf>> {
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
    let hooks = output(command(checkout).args(["rev-parse", "--git-path", "hooks"])).pop()?;
    let hooks = checkout.join(hooks.trim_end());
    // Husky keeps only stubs there, which run the scripts beside that folder.
    let hooks = hooks.parent().filter(|_| hooks.ends_with(".husky/_")).map_or_else(|| hooks.clone(), Path::to_owned);
    let includes = ["config", "-z", "--show-origin", "--get-regexp", r"^include(if\..*)?\.path$"];
    let included = |entry: &[String]| {
        let from = checkout.join(entry[0].strip_prefix("file:")?);
        Some(expand_tilde(from.parent()?, entry[1].split_once('\n')?.1))
    };
    Some(output(command(checkout).args(includes)).chunks_exact(2).filter_map(included).chain([hooks]).collect())
}
