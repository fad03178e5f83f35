//! To git, a tracked file that the sandbox hides would look changed. It gets an index that tells it not to look.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use htx_core::git_program;
use htx_core::project::{resolve, slashed};
use htx_sandbox::{Cover, Covering};
use htx_spec::commands::program_name;

use crate::run::Job;

/// Empty until it is known to be needed.
pub struct IndexCopy {
    pub path: PathBuf,
    folder: tempfile::TempDir,
}

impl IndexCopy {
    pub fn for_git(job: &Job<'_>) -> Option<Self> {
        let folder = (program_name(&job.program.to_string_lossy()) == "git").then(tempfile::tempdir)?.ok()?;
        let path = resolve(&folder.path().join("stand-in")).ok()?;
        File::create_new(&path).ok().map(|_| Self { path, folder })
    }

    /// The cover for the real index, if one is needed.
    pub fn without_hidden_files(&self, job: &Job<'_>, covers: &[Cover]) -> Option<Cover> {
        let (checkout, draft) = (job.call.project().checkout()?, self.folder.path().join("index"));
        let hidden = covers.iter().filter(|cover| cover.with == Covering::Hidden);
        let hidden: Vec<_> =
            hidden.filter_map(|cover| Path::new(&cover.path).strip_prefix(checkout).ok()).map(slashed).collect();
        let run = |git: &mut std::process::Command, input: &str| git_program::run(job.call, git, input.as_bytes()).ok();
        let git = || git_program::reading(checkout);
        let tracked = (!hidden.is_empty())
            .then(|| run(git().args(["ls-files", "-z", "--"]).args(hidden.iter().map(AsRef::<str>::as_ref)), ""))??;
        let index = (!tracked.is_empty()).then(|| run(git().args(["rev-parse", "--git-path", "index"]), ""))??;
        let index = resolve(&checkout.join(index.trim_end())).ok()?;
        // Git compares each file's time with the index's own.
        let written = index.metadata().ok()?.modified().ok()?;
        let copy = |from: &Path, to: &Path| {
            fs::copy(from, to).and_then(|_| File::options().write(true).open(to)?.set_modified(written)).ok()
        };
        copy(&index, &draft)?;
        let mark = ["update-index", "--no-split-index", "--assume-unchanged", "-z", "--stdin"];
        run(git_program::inert(checkout).args(mark).env("GIT_INDEX_FILE", &draft), &tracked)?;
        copy(&draft, &self.path).map(|()| Cover { path: index.into(), with: Covering::StandIn })
    }
}
