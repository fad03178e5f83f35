//! To git, a tracked file that the sandbox hides would look changed. It gets an index that tells it not to look.

use std::path::Path;

use htx_core::git_program;
use htx_core::project::{resolve, slashed};
use htx_sandbox::{Cover, Covering, View};
use htx_spec::commands::program_name;

use crate::run::Job;

/// Adds the cover if one is needed. The returned folder holds the copy, and must outlive the start of the program.
pub fn without_hidden_files(job: &Job<'_>, view: &mut View) -> Option<tempfile::TempDir> {
    let checkout = job.call.project().checkout().filter(|_| program_name(&job.program.to_string_lossy()) == "git")?;
    let hidden = view.covers.iter().filter(|cover| cover.with == Covering::Hidden);
    let hidden: Vec<_> =
        hidden.filter_map(|cover| Path::new(&cover.path).strip_prefix(checkout).ok()).map(slashed).collect();
    let git = |arguments: &[&str]| {
        let mut git = git_program::reading(checkout);
        git.args(arguments);
        git
    };
    let run = |git: &mut std::process::Command, input: &str| git_program::run(job.call, git, input.as_bytes()).ok();
    let tracked = (!hidden.is_empty())
        .then(|| run(git(&["ls-files", "-z", "--"]).args(hidden.iter().map(AsRef::<str>::as_ref)), ""))??;
    let index = (!tracked.is_empty()).then(|| run(&mut git(&["rev-parse", "--git-path", "index"]), ""))??;
    let (index, folder) = (resolve(&checkout.join(index.trim_end())).ok()?, tempfile::tempdir().ok()?);
    let copy = resolve(&folder.path().join("index")).ok()?;
    std::fs::copy(&index, &copy).ok()?;
    // Git compares each file's time with the index's own.
    std::fs::File::options()
        .write(true)
        .open(&copy)
        .ok()?
        .set_modified(index.metadata().ok()?.modified().ok()?)
        .ok()?;
    let mut mark = git(&[
        "-c",
        "core.hooksPath=/dev/null",
        "update-index",
        "--no-split-index",
        "--assume-unchanged",
        "-z",
        "--stdin",
    ]);
    run(mark.env("GIT_INDEX_FILE", &copy), &tracked)?;
    view.covers.push(Cover { path: index.into(), with: Covering::File(copy) });
    Some(folder)
}
