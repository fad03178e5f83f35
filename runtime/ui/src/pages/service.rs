use htx_access::{Access, Grant};
use htx_core::Result;
use htx_core::store::now;
use htx_service::{Running, Service};
use serde_json::{Value, json};

use crate::Visit;

/// The server notes a grant's use once a minute.
const CONNECTED_MILLIS: i64 = 150_000;

pub fn facts(visit: &Visit<'_>) -> Result<Value> {
    let (servers, state) = (Running::all(), Service::new()?.state());
    let grant = |grant: &Grant| {
        json!({
            "id": grant.id,
            "name": grant.label(),
            "kind": if grant.client.is_some() { "oauth" } else { "token" },
            "project": grant.offer.project.file_name().map(|name| name.to_string_lossy()),
            "profile": grant.offer.profile().map(|profile| profile.name).ok(),
            "used": grant.used,
            "is_connected": !servers.is_empty() && grant.used.is_some_and(|used| now() - used < CONNECTED_MILLIS),
            "expires": grant.expires,
        })
    };
    let project = |project: &htx_core::Project| {
        let mut facts = super::project_facts(project, visit);
        let environment = htx_core::declared::Environment::load(&mut htx_core::sources::Sources::new(project));
        facts["profile"] = json!(environment.ok().and_then(|environment| environment.active_profile));
        facts["is_served"] = json!(servers.iter().any(|server| server.projects.contains(&project.root)));
        facts
    };
    let approvals = visit.engine.store.waiting_approvals()?.into_iter();
    Ok(json!({
        "state": state,
        "servers": servers,
        "approvals": Value::from_iter(approvals.map(|own| json!({"id": own.id, "project": own.project, "question": own.question}))),
        "grants": Value::from_iter(Access::default().grants()?.iter().map(grant)),
        "projects": Value::from_iter(visit.app.projects().iter().map(project)),
    }))
}
