//! A task's state, and the moves that `spec/rules/tasks.toml` allows from it.

use std::sync::LazyLock;

use htx_core::digest;
use htx_spec::agent::{Check, Condition, Machine, Move, State};
use serde_json::json;

use crate::config::Config;
use crate::store;
use crate::task::{Activity, Ending, Run, Task};

pub static MACHINE: LazyLock<Machine> =
    LazyLock::new(|| htx_core::builtin::compiled(htx_macros::definitions!("task-machine")));

pub fn definition_of(check: &Check) -> String {
    digest(json!(check).to_string())
}

/// A task, seen with the project's profiles.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub task: &'a Task,
    pub config: &'a Config,
}

impl<'a> Standing<'a> {
    /// The run of `profile`, if it was of the present files and of the profile as it is now.
    pub fn fresh_run(self, profile: &str) -> Option<&'a Run> {
        let definition = definition_of(self.config.verification.profiles.get(profile)?);
        self.task.runs.get(profile).filter(|run| run.tree == self.task.tree && run.definition == definition)
    }

    fn fresh_runs(self) -> impl Iterator<Item = &'a Run> {
        self.task.runs.keys().filter_map(move |profile| self.fresh_run(profile))
    }

    pub fn is_required(self, name: &str, check: &Check) -> bool {
        check.required || self.task.failed.contains(name)
    }

    /// A required one that has not run; or, while none has, the one that ran last or else the first.
    pub fn profile_to_run(self) -> Option<&'a String> {
        let profiles = &self.config.verification.profiles;
        let required = profiles
            .iter()
            .find(|(name, check)| self.is_required(name, check) && self.fresh_run(name).is_none())
            .map(|(name, _)| name);
        let any = || profiles.keys().find(|name| self.task.runs.contains_key(*name)).or(profiles.keys().next());
        required.or_else(|| any().filter(|_| self.fresh_runs().next().is_none()))
    }

    fn has_failed(self) -> bool {
        self.fresh_runs().any(|run| !run.has_passed)
    }

    fn is_verified(self) -> bool {
        self.fresh_runs().next().is_some() && !self.has_failed() && self.profile_to_run().is_none()
    }

    pub fn state(self) -> State {
        let task = self.task;
        match (&task.activity, task.ending, &task.workspace) {
            (Some(_), ..) if !store::is_under_way(task) => State::Interrupted,
            _ if task.is_cleaned => State::Cleaned,
            (_, Some(Ending::Completed), _) => State::Completed,
            (_, Some(Ending::Cancelled), _) => State::Cancelled,
            (Some(Activity::Preparing), ..) => State::Preparing,
            (Some(Activity::Verifying(_)), ..) => State::Verifying,
            (.., None) => State::Created,
            (.., Some(workspace)) if !workspace.path.join(".git").exists() => State::Interrupted,
            _ if !self.is_verified() => State::Working,
            _ if task.fresh_review().is_some_and(|review| review.is_accepted()) => State::Reviewed,
            _ => State::Verified,
        }
    }

    fn holds(self, condition: Condition) -> bool {
        let is_changed = !self.task.changes.is_empty();
        match condition {
            Condition::Changed => is_changed,
            Condition::Unchecked => is_changed && !self.has_failed() && self.profile_to_run().is_some(),
            Condition::Unreviewed => is_changed && self.task.fresh_review().is_none(),
            Condition::Planned => !self.task.steps.is_empty(),
            Condition::Unplanned => self.task.steps.is_empty(),
        }
    }

    pub fn moves(self, state: State) -> impl Iterator<Item = &'static Move> {
        MACHINE.moves.iter().filter(move |known| {
            known.from.contains(&state) && known.when.is_none_or(|condition| self.holds(condition))
        })
    }
}
