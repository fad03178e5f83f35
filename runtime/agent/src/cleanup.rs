//! `agent_workspace_cleanup`.

use htx_core::{Code, Failure, Result};

use crate::session::{Said, Session};
use crate::task::Activity;
use crate::{AgentWorkspaceCleanupInput, on_task};

const UNCOMMITTED: &str = "changes that are not committed";

impl Session<'_> {
    /// The work that would be lost with the worktree and the branch.
    fn sole_work(&mut self) -> Result<Option<&'static str>> {
        if self.task.workspace.is_none() {
            return Ok(None);
        }
        let (worktree, is_there) = (self.worktree()?, self.workspace()?.path.join(".git").exists());
        let tips = [
            worktree.source.commit_of(&worktree.reference()).ok(),
            is_there.then(|| worktree.git.commit_of("HEAD").ok()).flatten(),
        ];
        for tip in tips.iter().flatten().filter(|tip| **tip != self.task.base) {
            let holders = worktree.source.run(&["for-each-ref", "--format=%(refname)", "--contains", tip])?;
            let is_in_head = || worktree.source.run(&["merge-base", "--is-ancestor", tip, "HEAD"]).is_ok();
            if holders.lines().all(|name| name == worktree.reference()) && !is_in_head() {
                let is_verified = self.task.commit.as_ref() == Some(tip);
                return Ok(Some(if is_verified {
                    "a commit that is not merged"
                } else {
                    "a commit made by hand, which only `git merge` lands"
                }));
            }
        }
        if !is_there {
            let is_only_in_git = self.task.commit.is_none() && !self.task.changes.is_empty();
            return Ok(is_only_in_git.then_some(UNCOMMITTED));
        }
        self.take_tree()?;
        let is_committed = worktree.git.run(&["rev-parse", "HEAD^{tree}"])? == self.task.tree;
        Ok((!is_committed || worktree.has_more_than_its_tree(&self.task)?).then_some(UNCOMMITTED))
    }

    /// Can be done twice.
    pub fn finish_cleanup(&mut self) -> Result<()> {
        self.during(Activity::Cleaning, true, |session| {
            if session.task.workspace.is_some() {
                let worktree = session.worktree()?;
                worktree.remove().and_then(|()| worktree.remove_branch())?;
            }
            session.task.is_cleaned = true;
            Ok(())
        })
    }
}

fn clean_up(session: &mut Session<'_>, input: AgentWorkspaceCleanupInput) -> Result<Said> {
    let id = session.task.id();
    if session.task.is_cleaned {
        return Ok(Said::that("The task was cleaned up already."));
    }
    match session.sole_work()? {
        Some(work) if input.force => session.call.confirm(format!("The task {id} has {work}. Drop that for good?"))?,
        Some(work) => {
            let message = format!(
                "The task has {work}, so nothing was removed. A person can run `htx agent merge {id}`, or `htx agent cleanup {id} --force`."
            );
            return Err(Failure::new(Code::Conflict, message));
        }
        None => {}
    }
    session.finish_cleanup().map(|()| Said::that("The worktree and the branch are removed."))
}

on_task!(AgentWorkspaceCleanup, AgentWorkspaceCleanupInput, AgentWorkspaceCleanupOutput, clean_up);
