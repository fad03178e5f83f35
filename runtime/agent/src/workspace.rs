//! `agent_workspace_create`.

use std::path::Path;

use htx_core::place::Place;
use htx_core::{Code, Failure, Result, Scope};
use htx_spec::agent::State;

use crate::background::Work;
use crate::commands::Commands;
use crate::git::Git;
use crate::session::{Said, Session};
use crate::task::{Activity, Task, Workspace};
use crate::worktree::{Worktree, no_repository};
use crate::{AgentWorkspaceCreateInput, on_task};

/// A folder and a branch that nobody has.
fn free_workspace(session: &Session<'_>) -> Result<Workspace> {
    let (project, folder) = (session.call.project(), session.config.folder(session.call)?);
    let checkout = project.checkout().ok_or_else(no_repository)?;
    let git = Git::new(checkout, None)?;
    let start = if git.commit_of("refs/heads/htx").is_ok() { "htx-" } else { "htx/" };
    let names =
        (1..).map(|attempt| if attempt == 1 { session.task.id() } else { format!("{}-{attempt}", session.task.id()) });
    let mut free = names.filter(|name| {
        folder.join(name).symlink_metadata().is_err() && git.commit_of(&format!("refs/heads/{start}{name}")).is_err()
    });
    let (name, within) =
        (free.next().unwrap_or_default(), project.root.strip_prefix(checkout).unwrap_or(Path::new("")).to_owned());
    Ok(Workspace { path: folder.join(&name), branch: format!("{start}{name}"), within, ..Workspace::default() })
}

impl Session<'_> {
    /// Makes the worktree anew, with the files that the task had last. A first attempt that fails leaves nothing.
    pub fn prepare(&mut self, wait: Option<usize>) -> Result<Said> {
        let runtime = self.config.trusted_runtime(self.call)?.clone();
        let setup = Commands::new(self.call, runtime.setup_as_check(), &runtime.copy)?;
        let workspace = self.task.workspace.clone().map_or_else(|| free_workspace(self), Ok)?;
        let scope = Scope::new(self.call, workspace.project(), &runtime.copy)?;
        (self.task.workspace, self.task.remark) =
            (Some(Workspace { byproducts: Vec::new(), left_by_run: Vec::new(), ..workspace.clone() }), String::new());
        let open = move |work: &Work| Worktree::new(&work.source, &workspace, &work.under_way);
        let reopen = open.clone();
        let job = move |work: &Work| {
            let (worktree, mut task) = (open(work)?, work.task.clone());
            worktree.remove()?;
            let empty = worktree.make(&task.base, &task.tree)?;
            scope.enter(&work.request, |call| {
                for path in runtime
                    .copy
                    .iter()
                    .filter(|path| work.source.root.join(path).exists() && !call.project().root.join(path).exists())
                {
                    let places = Place::of(&work.source.root.join(path))
                        .and_then(|from| Ok((from, Place::making_folders(&call.project().root.join(path))?)));
                    let (from, to) = places.map_err(Failure::io("copy", path))?;
                    htx_files::copy_whole(call, &from, &to)?;
                }
                let (has_passed, report) = setup.run(call)?;
                has_passed.then_some(()).ok_or_else(|| {
                    Failure::new(Code::Program, format!("The project's setup failed. Tell the user.\n{report}"))
                })?;
                worktree.note_byproducts(&mut task)?;
                worktree.take_tree(call.policy()?, &mut task)
            })?;
            let remark = (!empty.is_empty())
                .then(|| format!("These submodules are empty, as in the checkout: {}.", empty.join(", ")));
            Ok(Task { remark: remark.unwrap_or_default(), ..task })
        };
        let finish = move |work: &Work, task: &mut Task, made: Result<Task>| {
            match made {
                Ok(made) => {
                    (task.workspace, task.tree, task.changes, task.remark) =
                        (made.workspace, made.tree, made.changes, made.remark)
                }
                Err(failure) => {
                    let worktree = reopen(work)?;
                    worktree.remove()?;
                    if task.tree.is_empty() {
                        worktree.remove_branch()?;
                        task.workspace = None;
                    }
                    task.remark = failure.message;
                }
            }
            Ok(())
        };
        self.start(Activity::Preparing, job, finish)?;
        self.await_preparation(wait)
    }

    fn await_preparation(&mut self, wait: Option<usize>) -> Result<Said> {
        self.wait(wait)?;
        match self.state() {
            State::Preparing => {
                Ok(Said::that("The worktree is still being set up. Call agent_workspace_create again to wait."))
            }
            State::Created | State::Interrupted => {
                Err(Failure::new(Code::Program, format!("The worktree could not be made. {}", self.task.remark)))
            }
            _ => Ok(Said::that("The worktree is ready.")),
        }
    }
}

fn create(session: &mut Session<'_>, input: AgentWorkspaceCreateInput) -> Result<Said> {
    match session.state() {
        State::Created => session.prepare(input.wait),
        State::Preparing => session.await_preparation(input.wait),
        _ => Ok(Said::that("The task has its worktree.")),
    }
}

on_task!(AgentWorkspaceCreate, AgentWorkspaceCreateInput, AgentWorkspaceCreateOutput, create);
