//! What the buttons do. Each change is audited.

use htx_access::Access;
use htx_core::secrets::{self, Rules};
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
            let prefix = shlex::split(visit.field("prefix"))
                .ok_or_else(|| Failure::invalid("A quote in the command is not closed."))?;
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

/// The editor again, so that what was typed is not lost. After a conflict it also shows what is on disk now.
fn retype(visit: &Visit<'_>, failure: Failure) -> Result<Done> {
    if visit.field("edit") != "text" {
        return Err(failure);
    }
    let mut facts = pages::editable(visit, visit.field("file"))?;
    let on_disk = std::mem::replace(&mut facts["text"], json!(visit.field("text")));
    if facts["seen"] == visit.field("seen") {
        facts["problem"] = json!(failure.message);
    } else {
        (facts["is_conflict"], facts["on_disk"]) = (json!(true), on_disk);
    }
    Ok(Done::Show("edit", facts))
}

fn review(visit: &Visit<'_>) -> Result<Done> {
    let (changes, unrendered) = proposal(visit)?.plan(visit.engine)?;
    let diff = |change| view::diff(&secrets::redact(&htx_oversight::diff(change), Rules::KnownFormats));
    let files = changes.iter().map(|change| json!({"path": change.path, "diff": diff(change)}));
    let facts = json!({"files": Value::from_iter(files), "shown": editing::digest_of(&changes), "fields": visit.fields, "unrendered": unrendered.map(|why| why.message)});
    Ok(Done::Show("review", facts))
}

fn supervise(visit: &Visit<'_>) -> Result<()> {
    let service = Service::new()?;
    match visit.field("id") {
        "start" => service.start(),
        "stop" => service.stop(),
        "restart" => service.restart(),
        "install" => service
            .install(&htx_web::Choice::new(&[], None, &visit.engine.project)?.flags(|| visit.engine.catalog.clone())?),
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
    perform(visit, name).or_else(|failure| retype(visit, failure))
}

fn perform(visit: &Visit<'_>, name: &str) -> Result<Done> {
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
