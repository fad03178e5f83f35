//! What the buttons do. Each change is audited.

use htx_access::Access;
use htx_core::store::{Record, Verdict};
use htx_core::{Code, Failure, Result};
use htx_oversight::editing::{self, Edit, Proposal};
use htx_oversight::trust::Review;
use htx_service::Service;
use serde_json::{Value, json};

use crate::{Visit, pages, view};

pub const MESSAGES: [&str; 7] = ["approve", "refuse", "revoke", "supervise", "trust", "apply", "cleanup"];

pub enum Done {
    /// Back to the page, with this message.
    Say(&'static str),
    Show(&'static str, Value),
}

fn proposal(visit: &Visit<'_>) -> Result<Proposal> {
    let own = |name: &str| visit.field(name).to_owned();
    let edit = match visit.field("edit") {
        "render" => return Ok(Proposal { edit: None }),
        "add" => Edit::Item { key: own("key"), item: visit.field("item").trim().to_owned(), is_wanted: true },
        "remove" => Edit::Item { key: own("key"), item: own("item"), is_wanted: false },
        "rule" => {
            let prefix = Vec::from_iter(visit.field("prefix").split_whitespace());
            Edit::CommandRule(json!({"prefix": prefix, "verdict": own("verdict"), "reason": own("reason")}))
        }
        "text" => Edit::Text(own("text")),
        "profile" => Edit::Profile(own("profile")),
        side @ ("before" | "after") => {
            Edit::Restore { revision: visit.field("revision").parse().unwrap_or(0), is_after: side == "after" }
        }
        _ => return Err(Failure::invalid("The form names no edit.")),
    };
    Ok(Proposal { edit: Some((pages::file(visit)?, own("seen"), edit)) })
}

fn review(visit: &Visit<'_>) -> Result<Done> {
    let (changes, unrendered) = match proposal(visit)?.plan(visit.engine) {
        // What was typed is kept, for the person to mend or copy.
        Err(failure) if visit.field("edit") == "text" => {
            let (path, file, seen, text) =
                (pages::file(visit)?, visit.field("file"), visit.field("seen"), visit.field("text"));
            return Ok(Done::Show(
                "edit",
                json!({"problem": failure.message, "path": path, "file": file, "seen": seen, "text": text}),
            ));
        }
        planned => planned?,
    };
    let files =
        changes.iter().map(|change| json!({"path": change.path, "diff": view::diff(&htx_oversight::diff(change))}));
    let facts = json!({"files": Value::from_iter(files), "shown": editing::digest_of(&changes), "fields": visit.fields, "unrendered": unrendered.map(|why| why.message)});
    Ok(Done::Show("review", facts))
}

fn supervise(visit: &Visit<'_>) -> Result<()> {
    let service = Service::new()?;
    match visit.field("id") {
        "start" => service.start(),
        "stop" => service.stop(),
        "restart" => htx_access::settings::Settings::load().and_then(|_| service.restart()),
        "install" => {
            let own = htx_access::settings::Settings::load()?
                .projects
                .is_empty()
                .then(|| format!("--project={}", visit.engine.project.root.display()));
            htx_web::expect_servable(visit.engine).and_then(|()| service.install(own.as_slice()))
        }
        _ => Err(Failure::invalid("The form names no action.")),
    }
}

fn trust(visit: &Visit<'_>) -> Result<()> {
    let review = Some(Review::of(visit.engine)?).filter(|review| review.digest() == visit.field("shown"));
    review
        .ok_or_else(|| {
            Failure::new(Code::Conflict, "The configuration has changed since it was shown, so nothing was trusted.")
        })?
        .accept(visit.engine)
}

pub fn act(visit: &Visit<'_>, name: &str) -> Result<Done> {
    let (engine, id) = (visit.engine, visit.field("id"));
    let outcome = match name {
        "review" => return review(visit),
        "check" => return pages::diagnostics(visit, true).map(|facts| Done::Show("diagnostics", facts)),
        "approve" => engine.store.approve(id).map(drop),
        "refuse" => engine.store.refuse(id),
        "revoke" => Access::default().revoke(id).map(drop),
        "supervise" => supervise(visit),
        "trust" => trust(visit),
        "apply" => proposal(visit)?.apply(engine, visit.field("shown")),
        "cleanup" => {
            let arguments = json!({"task_id": id, "force": visit.field("force") == "on"});
            htx_oversight::call(engine, "ui", "agent_workspace_cleanup", arguments)?
                .error
                .map_or(Ok(()), |why| Err(Failure::invalid(why)))
        }
        _ => return Err(Failure::new(Code::NotFound, "There is no such action.")),
    };
    let subject =
        ["id", "file", "edit", "key", "item", "profile"].map(|name| visit.field(name)).join(" ").trim().into();
    let record = Record {
        door: "ui".to_owned(),
        action: format!("ui {name}"),
        subject,
        verdict: Verdict::of(outcome.as_ref().err()),
        ..Record::new(&engine.project)
    };
    outcome
        .and(engine.store.audit(&record))
        .map(|()| Done::Say(MESSAGES.into_iter().find(|message| *message == name).unwrap_or_default()))
}
