//! `agent_task_recover` and `agent_task_cancel`.

use htx_core::Result;
use htx_core::text::shorten;
use htx_core::transaction::Journal;
use htx_spec::agent::State;

use crate::session::{Said, Session};
use crate::task::{Activity, Ending};
use crate::{AgentTaskCancelInput, AgentTaskRecoverInput, on_task};

impl Session<'_> {
    /// Finishes or takes back what a killed process had begun. Returns what it did, unless the worktree must be made anew.
    fn repair(&mut self) -> Result<Option<&'static str>> {
        let worktree = self.worktree()?;
        worktree.unlock();
        let is_there = self.workspace()?.path.join(".git").exists();
        let done = match self.task.activity.clone() {
            Some(Activity::Completing) => self.finish_completion().map(|()| "The commit was finished.")?,
            Some(Activity::Cleaning) => self.finish_cleanup().map(|()| "The cleanup was finished.")?,
            Some(Activity::Patching) if is_there => {
                Journal::open(&self.workspace()?.project())?.forget()?;
                self.take_tree().map(|()| "The last patch is applied wholly or not at all. Repeating it is safe.")?
            }
            Some(Activity::Verifying(_)) if is_there => {
                worktree.after_run(&mut self.task)?;
                self.take_tree().map(|()| "The verification was cut short. Run it again.")?
            }
            _ => return Ok(None),
        };
        self.task.activity = None;
        self.save().map(|()| Some(done))
    }
}

fn recover(session: &mut Session<'_>, input: AgentTaskRecoverInput) -> Result<Said> {
    if session.state() != State::Interrupted {
        return Ok(Said::that("Nothing needed recovery."));
    }
    session.repair()?.map_or_else(|| session.prepare(input.wait), |done| Ok(Said::that(done)))
}

fn cancel(session: &mut Session<'_>, input: AgentTaskCancelInput) -> Result<Said> {
    session.stop()?;
    if session.state() == State::Interrupted && session.repair()?.is_none() {
        // It is half made, or lost, and holds no work.
        session.worktree()?.remove()?;
    }
    if session.task.ending.is_none() {
        let reason = shorten(input.reason.as_deref().unwrap_or_default(), 1_000).into_owned();
        (session.task.ending, session.task.activity, session.task.remark) = (Some(Ending::Cancelled), None, reason);
    }
    session.save().map(|()| {
        Said::that(if session.task.commit.is_some() {
            "The task was complete already."
        } else {
            "The task is cancelled."
        })
    })
}

on_task!(AgentTaskRecover, AgentTaskRecoverInput, AgentTaskRecoverOutput, recover);
on_task!(AgentTaskCancel, AgentTaskCancelInput, AgentTaskCancelOutput, cancel);
