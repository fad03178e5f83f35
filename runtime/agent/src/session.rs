//! One call on one task: is it valid now, and what does the reply say.

use std::fs::File;
use std::time::Duration;

use htx_core::{Call, Code, Failure, Reply, Request, Result, Scope};
use htx_spec::adapter::name_of;
use htx_spec::agent::State;

use crate::config::Config;
use crate::context::Answer;
use crate::machine::{MACHINE, Standing};
use crate::store;
use crate::task::{Activity, Task, Workspace};
use crate::worktree::{self, Worktree};

const CONTEXT: &str = "agent_task_context";
/// These need not wait for a call that changes the task.
const ONLY_READING: [&str; 3] = [CONTEXT, "agent_workspace_read", "agent_workspace_search"];
/// The least that a text gets of an answer, however long the context is.
const LEAST_ROOM: usize = 1_500;

/// What a call has to say besides the context.
#[derive(Default)]
pub struct Said {
    pub summary: String,
    pub text: Option<String>,
    pub warnings: Vec<String>,
    pub found_faults: bool,
}

impl Said {
    pub fn that(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

pub struct Session<'a> {
    pub call: &'a Call<'a>,
    pub config: Config,
    pub task: Task,
    lock: Option<File>,
}

impl<'a> Session<'a> {
    /// A failure carries the context too, unless it is a question for a person.
    pub fn serve(call: &'a Call<'a>, id: &str, job: impl FnOnce(&mut Self) -> Result<Said>) -> Result<Reply<Answer>> {
        let tool = &call.settings.tool(&call.request.tool)?.spec.id;
        let mut session =
            Self { call, config: Config::load(call.project())?, task: store::load(call.project(), id)?, lock: None };
        let outcome = session
            .catch_up(!ONLY_READING.contains(&tool.as_str()))
            .and_then(|()| session.expect_valid(tool))
            .and_then(|()| job(&mut session));
        if let Err(question @ Failure { code: Code::NeedsConfirmation, .. }) = outcome {
            return Err(question);
        }
        let (said, setback) = outcome.map_or_else(
            |failure| (Said::that(failure.message.lines().next().unwrap_or_default()), Some(failure)),
            |said| (said, None),
        );
        let answer = session.standing().answer(tool == CONTEXT, said.text);
        let reply = Reply { body: Some(answer.spelled()), ..Reply::new(said.summary, answer) };
        Ok(Reply { setback, found_faults: said.found_faults, ..reply.with_warnings(said.warnings) })
    }

    pub fn standing(&self) -> Standing<'_> {
        Standing { task: &self.task, config: &self.config }
    }

    pub fn state(&self) -> State {
        self.standing().state()
    }

    /// Takes the lock, and reads what the last holder has left.
    pub fn hold(&mut self) -> Result<()> {
        if self.lock.is_none() {
            self.lock = Some(store::lock(&self.task)?);
            self.task = store::load(self.call.project(), &self.task.id())?;
        }
        Ok(())
    }

    /// Any program can have changed the files since the last call.
    fn catch_up(&mut self, changes_task: bool) -> Result<()> {
        // An activity may have ended between the reading of the task and the look at its lock.
        if changes_task || self.state() == State::Interrupted {
            self.hold()?;
        }
        let is_open = |session: &Self| matches!(session.state(), State::Working | State::Verified | State::Reviewed);
        let has_results =
            self.task.runs.values().any(|run| run.tree == self.task.tree) || self.task.fresh_review().is_some();
        let looks_changed = || {
            self.task.workspace.as_ref().is_some_and(|workspace| worktree::mark_of(&workspace.path) != workspace.mark)
        };
        if is_open(self) && (changes_task || (has_results && self.call.request.tool == CONTEXT && looks_changed())) {
            self.hold()?;
            if is_open(self) {
                self.take_tree()?;
            }
        }
        Ok(())
    }

    fn expect_valid(&self, tool: &str) -> Result<()> {
        let state = self.state();
        if tool == CONTEXT || self.standing().moves(state).any(|known| known.tool == tool) {
            return Ok(());
        }
        let why = match tool {
            _ if !matches!(state, State::Working | State::Verified | State::Reviewed) => "",
            "agent_task_complete" | "agent_review" if self.task.changes.is_empty() => " Nothing has been changed.",
            "agent_task_complete" => {
                " It needs passing verification and an accepted review, both of the present files."
            }
            "agent_workspace_cleanup" => " Only an ended task is cleaned up.",
            _ => "",
        };
        let valid = [self.standing().valid_tools(state), vec![CONTEXT]].concat().join(", ");
        let message = format!(
            "`{tool}` is not valid while the task is {} ({}).{why} Valid now: {valid}.",
            name_of(state),
            MACHINE.states[&state].to_lowercase()
        );
        Err(Failure::new(Code::InvalidState, message))
    }

    pub fn save(&self) -> Result<()> {
        self.lock
            .as_ref()
            .ok_or_else(|| Failure::internal("a task was saved without its lock"))
            .and_then(|_| store::save(&self.task))
    }

    pub fn workspace(&self) -> Result<&Workspace> {
        self.task.workspace.as_ref().ok_or_else(|| Failure::internal("the task has no worktree"))
    }

    pub fn held(&self) -> Result<&File> {
        self.lock.as_ref().ok_or_else(|| Failure::internal("git was run without the task's lock"))
    }

    pub fn worktree(&self) -> Result<Worktree> {
        Worktree::new(self.call.project(), self.workspace()?, self.held()?)
    }

    pub fn scope(&self) -> Result<Scope> {
        Scope::new(self.call, self.workspace()?.project(), &[])
    }

    pub fn take_tree(&mut self) -> Result<()> {
        let before = self.task.clone();
        self.scope()?.enter(self.call.request, |inner| self.worktree()?.take_tree(inner.policy()?, &mut self.task))?;
        if self.task == before { Ok(()) } else { self.save() }
    }

    /// Records that `activity` has begun. It counts as under way until the returned lock is dropped.
    pub fn begin(&mut self, activity: Activity) -> Result<File> {
        let under_way = store::lock_activity(&self.task)?;
        (self.task.activity, self.task.is_asked_to_stop) = (Some(activity), false);
        self.save().map(|()| under_way)
    }

    /// Runs `job` as `activity`. If it fails, the activity is over too, unless `must_finish`.
    pub fn during<T>(
        &mut self,
        activity: Activity,
        must_finish: bool,
        job: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _under_way = self.begin(activity)?;
        let result = job(self);
        self.task.activity.take_if(|_| result.is_ok() || !must_finish);
        self.save().and(result)
    }

    /// Lets go of the task until its activity has ended or `seconds` have passed. On the command line the process must
    /// outlast what it has started.
    pub fn wait(&mut self, seconds: Option<usize>) -> Result<()> {
        const DEFAULT_SECONDS: usize = 25;
        let limit = if self.call.request.door == "cli" {
            Duration::MAX
        } else {
            Duration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS) as u64)
        };
        let (started, mut reported) = (std::time::Instant::now(), 0);
        self.lock = None;
        while store::is_under_way(&self.task) && started.elapsed() < limit && !self.call.is_cancelled() {
            std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
            if std::mem::replace(&mut reported, started.elapsed().as_secs()) != reported {
                self.call.report_progress(|| format!("{reported} s"));
            }
        }
        self.hold()
    }

    /// The request for a part of the answer, with the room that the context leaves.
    pub fn part(&self) -> Request {
        let answer = self.standing().answer(false, None);
        let room = self
            .call
            .page()
            .room()
            .saturating_sub(answer.task.to_string().len() + answer.next_actions.to_string().len());
        Request { most_bytes: Some(room.max(LEAST_ROOM)), ..self.call.request.clone() }
    }
}
