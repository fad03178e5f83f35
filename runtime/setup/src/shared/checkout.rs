//! The definitions in another repository, at one commit.

use std::collections::BTreeMap;
use std::time::Duration;

use htx_core::transaction::Content;
use htx_core::{Code, Failure, Project, Result, git_program, process};

const TIME_LIMIT: Duration = Duration::from_secs(10 * 60);
const MOST_FILES: usize = 5_000;
const FOLDERS: [&str; 8] =
    ["profiles/", "rules/", "skills/", "agents/", "commands/", "tools/", "workflows/", "adapters/"];
/// A project has one of each, so it gets these only if it has none.
pub const SINGLE_FILES: [&str; 4] =
    ["config/permissions.toml", "config/execution.toml", "config/mcp_external.json", "hooks.toml"];
const JSON_PROFILES: &str = "src/config/profiles/";

pub struct Checkout {
    pub commit: String,
    /// By their path in a project.
    pub files: BTreeMap<String, Content>,
}

/// Where the file `path` of a source goes, if it is a definition. `top` is the source's folder of definitions.
fn destination(path: &str, top: &str) -> Option<String> {
    let within = path
        .strip_prefix(top)
        .filter(|within| FOLDERS.iter().any(|folder| within.starts_with(folder)) || SINGLE_FILES.contains(within));
    let is_json_profile =
        path.strip_prefix(JSON_PROFILES).is_some_and(|name| name.ends_with(".json") && !name.contains('/'));
    within.map(|within| format!("{}/{within}", Project::FOLDER)).or_else(|| is_json_profile.then(|| path.to_owned()))
}

pub fn fetch(project: &Project, source: &str, revision: Option<&str>) -> Result<Checkout> {
    let folder = tempfile::tempdir().map_err(Failure::io("make", "a temporary folder"))?;
    let copy = Project::at(folder.path())?;
    let git = |from: &Project, arguments: &[&str]| {
        let settings = [("core.autocrlf", "false"), ("core.symlinks", "false"), ("protocol.ext.allow", "never")];
        let mut git = git_program::Configured::switched_off(&from.root, |_| true).with(&settings).command(&from.root);
        let ended = process::run(git.args(arguments), b"", TIME_LIMIT, &|| false).map_err(Failure::io("run", "git"))?;
        let message = || {
            format!(
                "Cannot fetch from {source}: {}. Check the address, the revision and your access.",
                ended.stderr.trim().trim_end_matches('.')
            )
        };
        if ended.status == Some(0) { Ok(ended.stdout) } else { Err(Failure::new(Code::Git, message())) }
    };
    git(project, &["clone", "--quiet", "--no-checkout", "--", source, &copy.root.to_string_lossy()])?;
    let commit_of =
        |name: &str| git(&copy, &["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
    let commit = revision
        .map_or_else(|| commit_of("HEAD"), |name| commit_of(name).or_else(|_| commit_of(&format!("origin/{name}"))))?
        .trim()
        .to_owned();
    git(&copy, &["checkout", "--quiet", "--detach", &commit])?;
    let listed = git(&copy, &["ls-files", "-z", "--stage"])?;
    // Links and submodules have other modes, and could lead anywhere.
    let regular = listed
        .split_terminator('\0')
        .filter(|entry| entry.starts_with("100"))
        .filter_map(|entry| entry.split_once('\t'));
    let paths: Vec<_> = regular.map(|(_, path)| path).collect();
    let own = format!("{}/", Project::FOLDER);
    let top = if paths.iter().any(|path| path.starts_with(&own) || path.starts_with(JSON_PROFILES)) {
        own.as_str()
    } else {
        ""
    };
    let wanted: Vec<_> = paths.iter().filter_map(|path| Some((*path, destination(path, top)?))).collect();
    if wanted.len() > MOST_FILES {
        return Err(Failure::new(
            Code::TooLarge,
            format!("{source} has over {MOST_FILES} files of definitions. Name a smaller source."),
        ));
    }
    let read = |(path, destination): (&str, String)| Ok((destination, Content::read(&copy, path)?.unwrap_or_default()));
    Ok(Checkout { commit, files: wanted.into_iter().map(read).collect::<Result<_>>()? })
}
