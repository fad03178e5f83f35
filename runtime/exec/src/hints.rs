//! When the sandbox is the likely cause of a failure, which setting would allow it.

use std::path::{Path, PathBuf};

use htx_core::project::{expand_tilde, resolve};
use htx_core::{Result, text};
use htx_sandbox::{Covering, Ended, Ending, Grant};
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
    "function not implemented",
];
const NO_WRITING: [&str; 3] = ["read-only file system", "erofs", "resource busy"];
const NO_ACCESS: [&str; 5] = ["permission denied", "eacces", "ebusy", "not permitted", "unsupported file type"];
const NOT_THERE: [&str; 7] =
    ["no such file", "enoent", "not found", "cannot find", "does not exist", "can't open", "cannot open"];

/// What in `line` may be a path: the quoted parts, or else what stands between colons, and each word.
fn paths_in(line: &str) -> Vec<&str> {
    let quoted: Vec<_> = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2).collect();
    let words = line.split([' ', ':', ',', '(', ')', '\'']).filter(|_| !quoted.iter().any(|part| part.contains('/')));
    let parts = quoted.iter().copied().chain(line.split(": ")).chain(words);
    parts.map(str::trim).filter(|part| part.len() > 1 && part.len() < 1_000).take(100).collect()
}

struct Reader<'a> {
    job: &'a Job<'a>,
    sight: &'a Sight,
    refused: &'a [String],
}

impl Reader<'_> {
    fn grant_at(&self, path: &Path) -> Grant {
        self.sight
            .view
            .trees
            .iter()
            .rfind(|tree| path.starts_with(&tree.path))
            .map_or(Grant::Nothing, |tree| tree.grant)
    }

    /// About `path`, which a line names along with an error.
    fn about(&self, path: &Path, is_writing: bool) -> Result<Option<String>> {
        let (policy, shown) = (self.job.call.policy()?, self.job.call.project().shown(path));
        let cover = self.sight.covers.iter().rfind(|cover| path.starts_with(&cover.path));
        let rule = |access| {
            policy
                .path_by_name(path, access)
                .map_or_else(|| "the sandbox".to_owned(), |found| format!("the rule `{}`", found.rule))
        };
        let is_protected = cover.is_some() || policy.path_by_name(path, Access::Write).is_some();
        Ok(match (cover.map(|cover| &cover.with), self.grant_at(path)) {
            (Some(Covering::Hidden), _) => Some(format!(
                "`{shown}` is hidden by {}. A person can lift a built-in denial with `allow` in permissions.toml.",
                rule(Access::Read)
            )),
            _ if is_protected && (is_writing || !self.refused.is_empty()) => Some(format!(
                "`{shown}` is protected by {}, which no setting lifts for programs. To commit, use git.committer.",
                rule(Access::Write)
            )),
            (None, Grant::Read) if is_writing && !self.job.writes => {
                Some(format!("The tool has `effect = \"read\"`, so its program cannot write `{shown}`."))
            }
            (None, Grant::Nothing | Grant::Read) if is_writing => Some(format!(
                "The sandbox lets programs write only the write roots and $TMPDIR. For `{shown}`, a person can add a folder to `write` in permissions.toml, or to `caches` in execution.toml."
            )),
            (None, Grant::Nothing)
                if policy.path_by_name(path, Access::Read).is_none() && path.ancestors().take(2).any(Path::exists) =>
            {
                Some(format!(
                    "`{shown}` is outside the sandbox. A person can add a folder to `read` in execution.toml, or to `read` and `write` in permissions.toml."
                ))
            }
            _ => None,
        })
    }

    fn about_line(&self, line: &str) -> Result<Option<String>> {
        let lowered = line.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lowered.contains(sign));
        if has(&NO_NETWORK) && !self.job.execution.network {
            return Ok(Some("The sandbox has no network, and a loopback of its own. `network = true` in execution.toml would allow it.".to_owned()));
        }
        let (is_writing, mut paths) = (has(&NO_WRITING), Vec::<PathBuf>::new());
        if is_writing || has(&NO_ACCESS) || has(&NOT_THERE) {
            paths.extend(
                paths_in(line).into_iter().filter_map(|part| resolve(&expand_tilde(&self.job.folder, part)).ok()),
            );
        }
        // The start of a line often names the program that failed.
        paths.retain(|path| {
            !(is_writing
                && self.grant_at(path) == Grant::Read
                && htx_core::atomic::is_executable(path)
                && path.is_file())
        });
        let found = paths
            .iter()
            .filter(|path| !path.starts_with("/run/tmp"))
            .find_map(|path| self.about(path, is_writing).transpose())
            .transpose()?;
        let general = "The sandbox lets programs write only the write roots and $TMPDIR. A person can add a folder to `caches` in execution.toml.";
        Ok(found.or_else(|| has(&NO_WRITING[..2]).then(|| general.to_owned())))
    }
}

pub fn of(job: &Job<'_>, sight: &Sight, ended: &Ended) -> Result<Vec<String>> {
    let (reader, mut hints) = (Reader { job, sight, refused: &ended.refused }, ended.refused.clone());
    // A program that catches the error and goes on may still have done the wrong thing.
    let streams = [&ended.stderr, &ended.stdout].into_iter().take(if ended.how == Ending::Exited(0) { 1 } else { 2 });
    let signs = || NO_NETWORK.iter().chain(&NO_WRITING).chain(&NO_ACCESS).chain(&NOT_THERE);
    let lines = streams
        .flat_map(|stream| stream.tail.lines().rev().chain(stream.head.lines().rev()))
        .map(|line| text::prefix(line, 2_000));
    let telling =
        lines.filter(|line| Some(line.to_lowercase()).is_some_and(|line| signs().any(|sign| line.contains(sign))));
    for line in telling.take(MOST_LINES) {
        let hint = reader.about_line(line)?.filter(|hint| !hints.contains(hint));
        hints.extend(hint);
    }
    hints.truncate(MOST_HINTS);
    Ok(hints)
}
