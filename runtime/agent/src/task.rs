//! A task as it is stored. Its state is worked out from these facts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::SystemTime;

use htx_core::Project;
use htx_core::project::slashed;
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    #[serde(skip)]
    pub number: i64,
    pub goal: String,
    pub acceptance: Vec<String>,
    pub base: String,
    pub steps: Vec<Step>,
    /// Set before anything is made, so that all of it can be found again.
    pub workspace: Option<Workspace>,
    /// What has begun and not ended. It is under way only while its lock is held.
    pub activity: Option<Activity>,
    pub is_asked_to_stop: bool,
    /// Git's id of the files as last seen, and how they differ from the base, as in `M src/a.py`.
    pub tree: String,
    pub changes: Vec<String>,
    pub last_patch: Option<Patched>,
    /// The last run of each profile.
    pub runs: BTreeMap<String, Run>,
    /// The profiles that have failed in this task. They are required from then on.
    pub failed: BTreeSet<String>,
    pub review: Option<Review>,
    pub commit: Option<String>,
    pub ending: Option<Ending>,
    pub is_cleaned: bool,
    /// Why it was cancelled, or why its last setup or run came to nothing.
    pub remark: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub title: String,
    pub status: String,
    pub note: String,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Workspace {
    /// The top of the worktree, and the project's folder from there.
    pub path: PathBuf,
    pub within: PathBuf,
    pub branch: String,
    /// Untracked paths that were copied in, or that programs have left. They are no part of the change.
    pub byproducts: Vec<String>,
    /// When the last program ended. A by-product that is newer has been edited, and is none any more.
    pub ran_until: Option<SystemTime>,
    /// The untracked paths, ignored ones too, that the last verification found, and those that it added.
    pub found_by_run: Vec<String>,
    pub left_by_run: Vec<String>,
    /// Of the files' change times when the tree was last taken.
    pub mark: String,
}

impl Workspace {
    pub fn project(&self) -> Project {
        Project { root: htx_core::project::tidy(&self.path.join(&self.within)), personal: None }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    Preparing,
    Patching,
    Verifying(String),
    Completing,
    Cleaning,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Completed,
    Cancelled,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Patched {
    pub request: String,
    /// The digest that each file has after it, by its path in the project.
    pub files: BTreeMap<String, Option<String>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub tree: String,
    /// Of the profile as it was.
    pub definition: String,
    pub has_passed: bool,
    pub report: String,
    /// Until it is, a call for it is a poll and starts nothing.
    pub is_reported: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub tree: String,
    /// Whether each criterion is met, and the evidence.
    pub verdicts: Vec<(bool, String)>,
}

impl Review {
    pub fn is_accepted(&self) -> bool {
        self.verdicts.iter().all(|(is_met, _)| *is_met)
    }
}

impl Task {
    pub fn id(&self) -> String {
        format!("t{}", self.number)
    }

    pub fn fresh_review(&self) -> Option<&Review> {
        self.review.as_ref().filter(|review| review.tree == self.tree)
    }

    /// With the paths that the tools take, which count from the project's folder.
    pub fn shown_changes(&self) -> impl Iterator<Item = String> {
        let within = self.workspace.as_ref().map(|workspace| format!(" {}/", slashed(&workspace.within)));
        self.changes.iter().map(move |change| {
            let inner = within.as_ref().and_then(|within| change[1..].strip_prefix(within));
            inner.map_or_else(|| change.clone(), |path| format!("{}{path}", &change[..2]))
        })
    }

    /// The changes to tests that were there before.
    pub fn touched_tests(&self) -> impl Iterator<Item = String> {
        let is_test =
            |path: &str| htx_core::filter::is_test(path) || path.ends_with("conftest.py") || path.ends_with(".snap");
        self.shown_changes().filter(move |change| !change.starts_with('A') && is_test(&change[2..]))
    }
}
