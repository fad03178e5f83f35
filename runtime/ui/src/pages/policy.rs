use std::collections::BTreeSet;

use htx_core::sources::Sources;
use htx_core::{Result, builtin, declared, text};
use htx_oversight::explain;
use htx_oversight::trust::Review;
use htx_setup::Workspace;
use htx_setup::render::{self, Consent, Options};
use htx_spec::adapter::name_of;
use htx_spec::commands::CommandRule;
use serde_json::{Value, json};

use super::{section, tried};
use crate::Visit;

/// What each assistant does with each feature that the project uses, and how many of their files are out of date.
fn rendering(visit: &Visit<'_>) -> Result<Value> {
    let mut workspace = Workspace::new(&visit.engine.project);
    let plan = render::plan(&mut workspace, &visit.engine.catalog, &Options::default(), &Consent::of(visit.engine))?;
    let row = |feature: &htx_spec::adapter::Feature| json!({"name": name_of(feature), "cells": Vec::from_iter(plan.adapters.iter().map(|adapter| name_of(adapter.support(*feature))))});
    let assistants = Vec::from_iter(plan.adapters.iter().map(|adapter| &adapter.name));
    Ok(
        json!({"assistants": assistants, "features": Value::from_iter(plan.features.iter().map(row)), "outdated": workspace.changes()?.len()}),
    )
}

pub fn facts(visit: &Visit<'_>) -> Result<Value> {
    let (settings, mut sources) = (visit.engine.settings(), Sources::new(&visit.engine.project));
    let (profile, own_profiles) =
        (settings.declared_profile.as_ref().unwrap_or(&settings.profile), declared::profile_files(&mut sources));
    let tool = |tool: &std::sync::Arc<htx_core::Tool>| {
        let told = json!({"name": tool.name, "description": tool.spec.description, "inputSchema": tool.schema(profile.read_only)});
        (
            text::tokens(told.to_string().len()),
            json!({"id": tool.spec.id, "effect": tool.spec.effect, "is_offered": settings.offers(tool), "asks": profile.confirm.contains(&tool.spec.id)}),
        )
    };
    let mut tools = Vec::from_iter(
        settings.catalog.tools().iter().filter(|own| own.spec.always || profile.tools.contains(&own.spec.id)).map(tool),
    );
    tools.iter_mut().for_each(|(tokens, facts)| facts["tokens"] = json!(tokens));
    let rules = |rules: &[CommandRule]| {
        Value::from_iter(
            rules.iter().map(|rule| json!({"name": rule.name(), "verdict": rule.verdict, "reason": rule.reason})),
        )
    };
    let or_trouble = |facts: Result<Value>| facts.unwrap_or_else(|failure| json!({"trouble": failure.message}));
    Ok(json!({
        "own": section(visit, "environment"),
        "permissions": section(visit, "permissions"),
        "active": settings.declared_profile.as_ref().map(|declared| &declared.name).ok(),
        "profiles": BTreeSet::from_iter(builtin::PROFILES.keys().chain(own_profiles.keys())),
        "tokens": tools.iter().map(|(tokens, _)| tokens).sum::<usize>(),
        "tools": Value::from_iter(tools.into_iter().map(|(_, facts)| facts)),
        "rules": or_trouble(declared::permissions(&mut sources).map(|own| json!({"list": rules(&own.commands)})).map_err(Into::into)),
        "built_in": rules(&[&builtin::COMMAND_RULES.default[..], &builtin::COMMAND_RULES.fixed].concat()),
        "verdicts": ["deny", "ask", "allow"],
        "tried": tried(visit, |engine, here, line| explain::command(engine, here, line, Default::default())),
        "trust": or_trouble(Review::of(visit.engine).map(|review| json!({"awaiting": review.awaiting(), "shown": review.digest()}))),
        "rendering": or_trouble(rendering(visit)),
    }))
}
