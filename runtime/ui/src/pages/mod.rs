//! What each page shows.

pub mod audit;
mod configuration;
mod policy;
mod service;
mod tasks;

use htx_core::{Code, Failure, Project, Result};
use htx_oversight::explain::Explained;
use htx_oversight::{doctor, editing, live, revisions};
use serde_json::{Value, json};

use crate::{Visit, id_of};

/// Its template and its facts.
pub fn show(visit: &Visit<'_>, name: &str) -> Result<(&'static str, Value)> {
    Ok(match name {
        "service" => ("service", service::facts(visit)?),
        "tasks" => ("tasks", tasks::list(visit)),
        "task" => ("task", tasks::one(visit)?),
        "permissions" => ("permissions", configuration::permissions(visit)?),
        "execution" => ("execution", configuration::execution(visit)?),
        "policy" => ("policy", policy::facts(visit)?),
        "diagnostics" => ("diagnostics", diagnostics(visit, false)?),
        "audit" => ("audit", audit::facts(visit)?),
        "edit" => ("edit", editable(visit, visit.field("file"))?),
        _ => return Err(Failure::new(Code::NotFound, "There is no such page.")),
    })
}

pub fn project_facts(project: &Project, visit: &Visit<'_>) -> Value {
    let name = project.root.file_name().unwrap_or_default().to_string_lossy();
    json!({"id": id_of(project), "name": name, "root": project.root.to_string_lossy(), "is_current": project.root == visit.engine.project.root})
}

fn path_of(name: &str) -> Result<&'static str> {
    editing::FILES
        .iter()
        .find(|(own, _)| *own == name)
        .map(|(_, path)| *path)
        .ok_or_else(|| Failure::invalid("That file cannot be edited here."))
}

/// The one that the request names.
pub fn file(visit: &Visit<'_>) -> Result<&'static str> {
    path_of(visit.field("file"))
}

/// A configuration file as it is now, with its revisions.
pub fn editable(visit: &Visit<'_>, name: &str) -> Result<Value> {
    let (project, path) = (&visit.engine.project, path_of(name)?);
    let ((text, seen), all) = (editing::current(project, path)?, revisions::all(project)?);
    let revision = |own: &revisions::Revision| {
        let [before, after] =
            [&own.before, &own.after].map(|text| Vec::from_iter(text.iter().flat_map(|text| text.lines())));
        let added = after.iter().filter(|line| !before.contains(line)).map(|line| format!("+ {}", line.trim()));
        let removed = before.iter().filter(|line| !after.contains(line)).map(|line| format!("− {}", line.trim()));
        json!({"id": own.id, "at": own.at, "gist": htx_core::text::shorten(&Vec::from_iter(added.chain(removed)).join("  "), 90)})
    };
    Ok(
        json!({"file": name, "path": path, "text": text, "seen": seen, "revisions": Value::from_iter(all.iter().filter(|own| own.file == path).map(revision))}),
    )
}

/// The same for a page that has more to show, and so must outlive a file that cannot be read.
fn section(visit: &Visit<'_>, name: &str) -> Value {
    editable(visit, name).unwrap_or_else(|failure| json!({"file": name, "unreadable": failure.message}))
}

/// The verdicts on what the person has typed into a tester.
fn tried(visit: &Visit<'_>, explain: fn(&htx_core::Engine, &std::path::Path, &str) -> Result<Vec<Explained>>) -> Value {
    let row = |Explained { about, decision }| match decision {
        None => json!({"about": about, "verdict": "allow"}),
        Some((decision, _)) => {
            json!({"about": about, "verdict": decision.verdict, "rule": decision.rule, "reason": decision.reason})
        }
    };
    match Some(visit.field("try"))
        .filter(|text| !text.trim().is_empty())
        .map(|text| explain(visit.engine, &visit.engine.project.root, text))
    {
        None => json!({}),
        Some(Ok(found)) => json!({"text": visit.field("try"), "rows": Value::from_iter(found.into_iter().map(row))}),
        Some(Err(failure)) => json!({"text": visit.field("try"), "trouble": failure.message}),
    }
}

pub fn diagnostics(visit: &Visit<'_>, is_live: bool) -> Result<Value> {
    let report = doctor::examine(visit.engine);
    let trials = is_live.then(|| {
        Vec::from_iter(live::assistants(visit.engine).into_iter().map(|adapter| live::trial(visit.engine, adapter)))
    });
    Ok(json!({"count": report.problems(), "report": report, "trials": trials}))
}
