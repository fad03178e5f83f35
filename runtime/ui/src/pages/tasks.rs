use htx_agent::overview;
use htx_core::{Project, Result};
use serde_json::{Value, json};

use crate::{Visit, view};

const PAGE: usize = 50;

pub fn list(visit: &Visit<'_>) -> Value {
    let offset: usize = visit.field("offset").parse::<u32>().unwrap_or(0) as usize;
    let group = |project: &Project| {
        let mut facts = super::project_facts(project, visit);
        match overview::tasks(project, offset, PAGE) {
            Ok((tasks, _)) if tasks.is_empty() => return None,
            Ok((tasks, total)) => {
                (facts["tasks"], facts["older"]) =
                    (json!(tasks), json!((offset + PAGE < total).then_some(offset + PAGE)))
            }
            Err(failure) => facts["trouble"] = json!(failure.message),
        }
        Some(facts)
    };
    json!({"groups": Value::from_iter(visit.app.projects().iter().filter_map(group))})
}

pub fn one(visit: &Visit<'_>) -> Result<Value> {
    // This also looks at the worktree again, so that a result is not shown as fresher than it is.
    let answer = htx_oversight::call(visit.engine, "ui", "agent_diff", json!({"task_id": visit.field("id")}))?;
    let diff = view::diff(answer.data["text"].as_str().unwrap_or_default());
    Ok(
        json!({"task": overview::task(&visit.engine.project, visit.field("id"))?, "diff": diff, "trouble": answer.error}),
    )
}
