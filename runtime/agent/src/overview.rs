//! Tasks as a person looks at them.

use htx_core::{Project, Result};
use htx_spec::adapter::name_of;
use serde_json::{Value, json};

use crate::config::Config;
use crate::machine::Standing;
use crate::store;
use crate::task::Task;

fn facts(task: &Task, config: &Config) -> Value {
    let standing = Standing { task, config };
    let run = |(name, run): (&String, &crate::task::Run)| {
        let outcome = standing.fresh_run(name).map_or("stale", |run| if run.has_passed { "passed" } else { "failed" });
        json!({"name": name, "outcome": outcome, "report": run.report})
    };
    let criterion = |(place, text): (usize, &String)| {
        let verdict = task.review.as_ref().and_then(|review| review.verdicts.get(place));
        let outcome = verdict.map_or("pending", |(is_met, _)| {
            if task.fresh_review().is_none() {
                "stale"
            } else if *is_met {
                "passed"
            } else {
                "failed"
            }
        });
        json!({"text": text, "outcome": outcome, "evidence": verdict.map(|(_, evidence)| evidence)})
    };
    json!({
        "id": task.id(),
        "state": name_of(standing.state()),
        "goal": task.goal,
        "remark": task.remark,
        "branch": task.workspace.as_ref().map(|workspace| &workspace.branch),
        "steps": task.steps,
        "total": task.steps.len(),
        "done": task.steps.iter().filter(|step| ["done", "skipped"].contains(&step.status.as_str())).count(),
        "runs": Vec::from_iter(task.runs.iter().map(run)),
        "criteria": Vec::from_iter(task.acceptance.iter().enumerate().map(criterion)),
        "touched_tests": Vec::from_iter(task.touched_tests()),
        "has_ended": task.ending.is_some(),
        "is_cleaned": task.is_cleaned,
    })
}

/// Those that are not cleaned up, the newest first, and how many there are.
pub fn tasks(project: &Project, offset: usize, limit: usize) -> Result<(Vec<Value>, usize)> {
    let (config, (tasks, total)) = (Config::load(project)?, store::list(project, false, offset, limit)?);
    Ok((tasks.iter().map(|task| facts(task, &config)).collect(), total))
}

pub fn task(project: &Project, id: &str) -> Result<Value> {
    Ok(facts(&store::load(project, id)?, &Config::load(project)?))
}
