//! When the sandbox is the likely cause of a failure, which setting would allow it.

use std::path::{Path, PathBuf};

use htx_core::project::{expand_tilde, resolve, user_home};
use htx_core::{Result, atomic, execution, text};
use htx_sandbox::{Covering, Ended, Ending, Grant, Tree};
use htx_spec::tool::Access;

use crate::run::Job;
use crate::view::Sight;

const MOST_HINTS: usize = 4;
const MOST_LINES: usize = 40;
const NO_NETWORK: [&str; 15] = [
    "network is unreachable",
    "enetunreach",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "eai_again",
    " enotfound",
    "getaddrinfo",
    "connection refused",
    "econnrefused",
    "failed to connect",
    "couldn't connect",
    "failed to lookup address",
    "name or service not known",
    "[errno 38]",
];
const NO_WRITING: [&str; 3] = ["read-only file system", "erofs", "resource busy"];
const NO_ACCESS: [&str; 5] = ["permission denied", "eacces", "ebusy", "not permitted", "unsupported file type"];
const NOT_THERE: [&str; 8] = [
    "no such file",
    "enoent",
    "not found",
    "cannot find",
    "does not exist",
    "can't open",
    "cannot open",
    "could not create",
];

/// What in `line` may be a path: the quoted parts, or else what stands between colons, and each word.
fn paths_in(line: &str) -> Vec<&str> {
    let quoted: Vec<_> = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).collect();
    let words = line.split([' ', ':', ',', '(', ')', '\'']).filter(|_| !quoted.iter().any(|part| part.contains('/')));
    let parts = quoted.iter().copied().chain(line.split(": ").flat_map(|part| part.split(", "))).chain(words);
    parts.map(str::trim).filter(|part| part.len() > 1 && part.len() < 1_000).take(100).collect()
}

const NO_REPOSITORY: [&str; 1] = ["not a git repository"];
const ONLY_ROOTS: &str = "The sandbox lets programs write only the write roots and $TMPDIR.";

struct Reader<'a> {
    job: &'a Job<'a>,
    sight: &'a Sight,
}

impl Reader<'_> {
    fn tree_at(&self, path: &Path) -> Option<&Tree> {
        self.sight
            .view
            .trees
            .iter()
            .rfind(|tree| path.starts_with(&tree.path))
            .filter(|tree| tree.grant > Grant::Nothing)
    }

    /// Whether `path`, or the folder that it would be made in, exists only outside the sandbox.
    fn is_outside(&self, path: &Path) -> bool {
        let is_missing_inside = |path: &Path| {
            path.exists()
                && path != Path::new("/tmp")
                && !self.sight.view.trees.iter().any(|tree| tree.path.starts_with(path))
        };
        self.tree_at(path).is_none() && path.ancestors().take(2).any(is_missing_inside)
    }

    /// About `path`, which a line names along with an error.
    fn about(&self, path: &Path, is_writing: bool, is_refused: bool) -> Result<Option<String>> {
        let (policy, project) = (self.job.call.policy()?, self.job.call.project());
        let (cover, shown) =
            (self.sight.covers.iter().rfind(|cover| path.starts_with(&cover.path)), project.shown(path));
        let rule = |access| {
            policy
                .path_by_name(path, access)
                .map_or_else(|| "the sandbox".to_owned(), |found| format!("the rule `{}`", found.rule))
        };
        let is_in_git = project.git_common_dir().is_some_and(|folder| path.starts_with(folder));
        Ok(Some(match (cover.map(|cover| &cover.with), self.tree_at(path)) {
            (Some(Covering::Hidden), _) => {
                format!(
                    "`{shown}` is hidden by {}. A person can lift a built-in denial with `allow` in permissions.toml.",
                    rule(Access::Read)
                )
            }
            _ if is_in_git && (is_writing || is_refused) => {
                "Git's own folder is read-only for programs, and no setting lifts that. git.committer can commit."
                    .to_owned()
            }
            (Some(_), _) if is_writing => {
                format!("`{shown}` is protected by {}, which no setting lifts for programs.", rule(Access::Write))
            }
            (None, Some(_)) if is_writing && !self.job.writes && path.starts_with(&project.root) => {
                format!("The tool has `effect = \"read\"`, so its program cannot write `{shown}`.")
            }
            (None, Some(Tree { path: tree, grant: Grant::Read }))
                if is_writing && !self.sight.surveyed.iter().any(|root| path.starts_with(root)) =>
            {
                let tree = user_home()
                    .and_then(|home| tree.strip_prefix(home).ok())
                    .map_or_else(|| tree.clone(), |within| Path::new("~").join(within));
                format!("{ONLY_ROOTS} `caches = [{tree:?}]` in execution.toml would allow this.")
            }
            (None, None | Some(Tree { grant: Grant::Read, .. })) if is_writing => {
                format!(
                    "{ONLY_ROOTS} For `{shown}`, a person can add a folder to `write` in permissions.toml, or to `caches` in execution.toml."
                )
            }
            _ if self.is_outside(path) && policy.path_by_name(path, Access::Read).is_none() => format!(
                "`{shown}` is outside the sandbox. A person can add a folder to `read` in execution.toml, or to `read` and `write` in permissions.toml."
            ),
            _ => return Ok(None),
        }))
    }

    fn about_line(&self, line: &str) -> Result<Option<String>> {
        let lowered = line.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lowered.contains(sign));
        let checkout = self.job.call.project().checkout().filter(|checkout| self.tree_at(checkout).is_none());
        if has(&NO_NETWORK) && !self.job.execution.network {
            return Ok(Some("The sandbox has no network, and a loopback of its own. `network = true` in execution.toml would allow it.".to_owned()));
        } else if let Some(checkout) = checkout.filter(|_| has(&NO_REPOSITORY)) {
            return Ok(Some(format!(
                "The repository lies above the roots. `read = [{checkout:?}]` in execution.toml would show it."
            )));
        }
        let is_writing = has(&NO_WRITING);
        let paths = paths_in(line).into_iter().filter_map(|part| resolve(&expand_tilde(&self.job.folder, part)).ok());
        // The start of a line often names the program that failed, and the rest are the sandbox's own.
        let is_telling = |path: &PathBuf| {
            !(is_writing && path.is_file() && atomic::is_executable(path)
                || ["/run/tmp", "/proc", "/dev"].iter().any(|own| path.starts_with(own)))
        };
        paths.filter(is_telling).find_map(|path| self.about(&path, is_writing, has(&NO_ACCESS)).transpose()).transpose()
    }
}

/// What matters is on standard error, or else in output that ends in a failure, less the lines of a diff.
fn telling_lines(ended: &Ended) -> Vec<&str> {
    let [stderr, stdout] =
        [&ended.stderr, &ended.stdout].map(|stream| stream.tail.lines().rev().chain(stream.head.lines().rev()));
    let stdout = stdout.filter(|line| {
        ended.how != Ending::Exited(0) && !(line.starts_with(['+', '-', ' ']) && ended.stdout.head.contains("\n@@ "))
    });
    let signs = || NO_NETWORK.iter().chain(&NO_WRITING).chain(&NO_ACCESS).chain(&NOT_THERE).chain(&NO_REPOSITORY);
    let is_telling =
        |line: &&str| Some(line.to_lowercase()).is_some_and(|line| signs().any(|sign| line.contains(sign)));
    stderr.chain(stdout).map(|line| text::prefix(line, 2_000)).filter(is_telling).take(MOST_LINES).collect()
}

pub fn of(job: &Job<'_>, sight: &Sight, ended: &Ended) -> Result<Vec<String>> {
    let (reader, lines) = (Reader { job, sight }, telling_lines(ended));
    let mut hints: Vec<_> =
        ended.refused.iter().filter(|refusal| !refusal.starts_with("Making `.git/")).cloned().collect();
    for line in &lines {
        let hint = reader.about_line(line)?.filter(|hint| !hints.contains(hint));
        hints.extend(hint);
    }
    if hints.is_empty()
        && lines.iter().any(|line| NO_WRITING[..2].iter().any(|sign| line.to_lowercase().contains(sign)))
    {
        hints.push(format!("{ONLY_ROOTS} A person can add a folder to `caches` in execution.toml."));
    }
    let is_scratch = |word: &str| word.starts_with("/tmp/") && reader.tree_at(word.as_ref()).is_none();
    if job.words.iter().any(|word| is_scratch(word.rsplit('=').next().unwrap_or(word))) {
        hints.push(
            "The program has a `/tmp` of its own, which starts empty and is now gone. Keep files in the project."
                .to_owned(),
        );
    }
    hints.truncate(MOST_HINTS);
    Ok(hints)
}

/// A person who has activated an environment inside the project expects its programs, which are not trusted by name.
pub fn passed_over(job: &Job<'_>) -> Option<String> {
    let (name, project) = (&job.words[0], job.call.project());
    let first = execution::search_path().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())?;
    (first != job.program && first.starts_with(&project.root)).then(|| {
        format!(
            "This was {}, and not the project's own. To mean that, list `{}` in its place.",
            job.program.display(),
            project.shown(&first)
        )
    })
}
