//! Creating and listing tasks, and their plans.

use htx_core::text::{counted, one_line, shorten};
use htx_core::{Call, Failure, Page, Reply, Result};
use htx_spec::adapter::name_of;
use serde_json::json;

use crate::config::Config;
use crate::context::Answer;
use crate::git::Git;
use crate::machine::Standing;
use crate::session::{Said, Session};
use crate::task::{Step, Task};
use crate::worktree::no_repository;
use crate::{
    AgentPlanSetInput, AgentStepUpdateInput, AgentTaskCreate, AgentTaskCreateInput, AgentTaskCreateOutput,
    AgentTaskList, AgentTaskListInput, AgentTaskListOutput, Handlers, on_task, store,
};

const MOST_ITEMS: usize = 40;
/// Of the goal, of all criteria, and of all steps: together they must fit in one answer.
const MOST_BYTES: usize = 4_000;
/// How many of the newest tasks are looked at for one that a repeated call has made.
const RECENT: usize = 50;

fn checked(name: &str, items: &[String]) -> Result<Vec<String>> {
    let items: Vec<_> = items.iter().map(|item| item.trim().to_owned()).filter(|item| !item.is_empty()).collect();
    match (items.len(), items.concat().len()) {
        (0, _) => Err(Failure::invalid(format!("`{name}` is empty. Say it in a sentence."))),
        (..=MOST_ITEMS, ..=MOST_BYTES) => Ok(items),
        _ => Err(Failure::invalid(format!(
            "`{name}` has at most {MOST_BYTES} bytes and {MOST_ITEMS} items. Shorten it, or make several tasks."
        ))),
    }
}

impl AgentTaskCreate for Handlers {
    fn run(call: &Call<'_>, input: AgentTaskCreateInput) -> Result<Reply<AgentTaskCreateOutput>> {
        let (project, config) = (call.project(), Config::load(call.project())?);
        let git = Git::new(project.checkout().ok_or_else(no_repository)?, None)?;
        let unknown = |_| {
            if input.base == "HEAD" {
                no_repository()
            } else {
                Failure::invalid(format!("`{}` names no commit.", shorten(&input.base, 80)))
            }
        };
        let (goal, acceptance) =
            (checked("goal", std::slice::from_ref(&input.goal))?.concat(), checked("acceptance", &input.acceptance)?);
        let mut task = Task { goal, acceptance, base: git.commit_of(&input.base).map_err(unknown)?, ..Task::default() };
        let alone = htx_core::store::lock_file("new-task")?;
        let same = store::list(project, false, 0, RECENT)?
            .0
            .into_iter()
            .find(|other| *other == Task { number: other.number, ..task.clone() });
        task.number = same.map_or_else(|| store::insert(project, &task), |same| Ok(same.number))?;
        drop(alone);
        let is_dirty =
            git.run(&["--no-optional-locks", "status", "--porcelain"]).is_ok_and(|listed| !listed.is_empty());
        let warnings =
            is_dirty.then(|| "The checkout has uncommitted changes, which the task does not get.".to_owned());
        let answer = Standing { task: &task, config: &config }.answer(false, None);
        let reply = Reply { body: Some(answer.spelled()), ..Reply::new(format!("The task is {}.", task.id()), answer) };
        let reply = reply
            .with_warnings(warnings)
            .with_warnings(config.expect_trusted_verification(call).err().map(|failure| failure.message));
        Ok(reply.map(|Answer { task_id, state, task, next_actions, text }| AgentTaskCreateOutput {
            task_id,
            state,
            task,
            next_actions,
            text,
        }))
    }
}

impl AgentTaskList for Handlers {
    fn run(call: &Call<'_>, input: AgentTaskListInput) -> Result<Reply<AgentTaskListOutput>> {
        let (config, (tasks, total)) = (
            &Config::load(call.project())?,
            store::list(call.project(), input.all, input.offset, input.limit.min(200))?,
        );
        let rows: Vec<_> = tasks
            .iter()
            .map(|task| {
                (task.id(), name_of(Standing { task, config }.state()), one_line(&shorten(&task.goal, 60)).into_owned())
            })
            .collect();
        let next = input.offset + rows.len();
        let more = (next < total)
            .then(|| Page::omitted(&format!("{} more", total - next), &format!("continue with offset={next}")));
        let open = tasks
            .iter()
            .find(|task| task.ending.is_none())
            .map(|task| json!({"tool": "agent_task_context", "arguments": {"task_id": task.id()}}));
        let next_actions = open
            .into_iter()
            .chain([json!({"tool": "agent_task_create", "arguments": {}, "needs": ["goal", "acceptance"]})])
            .collect();
        let body = rows.iter().map(|(id, state, goal)| format!("{id} {state}: {goal}")).collect::<Vec<_>>().join("\n");
        let tasks = rows.iter().map(|(id, state, goal)| json!({"task_id": id, "state": state, "goal": goal})).collect();
        Ok(Reply::new(counted(total, "task"), AgentTaskListOutput { total: total as i64, tasks, next_actions })
            .with_body(body)
            .with_warnings(more))
    }
}

fn set_plan(session: &mut Session<'_>, input: AgentPlanSetInput) -> Result<Said> {
    let earlier = |title: &String| session.task.steps.iter().find(|step| step.title == *title).cloned();
    let step = |title| earlier(&title).unwrap_or(Step { title, status: "pending".to_owned(), note: String::new() });
    session.task.steps = checked("steps", &input.steps)?.into_iter().map(step).collect();
    session.save().map(|()| Said::that(format!("The plan has {}.", counted(session.task.steps.len(), "step"))))
}

fn update_step(session: &mut Session<'_>, input: AgentStepUpdateInput) -> Result<Said> {
    let count = session.task.steps.len();
    let step = session
        .task
        .steps
        .get_mut(input.step - 1)
        .ok_or_else(|| Failure::invalid(format!("The plan has steps 1 to {count}.")))?;
    input.status.as_str().clone_into(&mut step.status);
    input.note.inspect(|note| step.note = shorten(note.trim(), MOST_BYTES / MOST_ITEMS * 2).into_owned());
    session.save().map(|()| Said::that(format!("Step {} is {}.", input.step, input.status.as_str())))
}

on_task!(AgentPlanSet, AgentPlanSetInput, AgentPlanSetOutput, set_plan);
on_task!(AgentStepUpdate, AgentStepUpdateInput, AgentStepUpdateOutput, update_step);
