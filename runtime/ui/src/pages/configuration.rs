//! Permissions and Execution.

use htx_core::sources::Sources;
use htx_core::{Result, builtin, declared, execution};
use htx_oversight::{editing, explain};
use htx_spec::agent::{VERIFICATION, Verification};
use serde_json::{Value, json};

use super::{section, tried};
use crate::Visit;

pub fn permissions(visit: &Visit<'_>) -> Result<Value> {
    let declared = declared::permissions(&mut Sources::new(&visit.engine.project));
    let lists = declared.as_ref().ok().map(|own| {
        let list = |key: &str, items: Option<&Vec<String>>| json!({"key": key, "items": items.cloned().unwrap_or_else(|| editing::usual_list(key))});
        [list("read", own.read.as_ref()), list("write", own.write.as_ref()), list("deny", Some(&own.deny))]
    });
    Ok(json!({
        "own": section(visit, "permissions"),
        "trouble": declared.err().map(|mistakes| mistakes.to_string()),
        "lists": lists,
        "built_in": builtin::PATH_RULES.deny,
        "tried": tried(visit, explain::path),
    }))
}

pub fn execution(visit: &Visit<'_>) -> Result<Value> {
    let (project, settings) = (&visit.engine.project, visit.engine.settings());
    let (declared, policy) =
        (execution::load(&mut Sources::new(project), project), settings.policy.as_ref().map_err(Clone::clone)?);
    let program = |entry: &String| {
        let (place, is_trusted) = (
            execution::locate(project, policy, entry),
            settings.execution.as_ref().is_ok_and(|held| held.allow.contains(entry)),
        );
        let state = if place.is_err() {
            "missing"
        } else if is_trusted {
            "ready"
        } else {
            "untrusted"
        };
        let is_own = declared.as_ref().is_ok_and(|own| own.allow.contains(entry));
        json!({"name": entry, "state": state, "is_own": is_own, "place": place.map_or_else(|why| why, |path| path.display().to_string())})
    };
    let (held, gap) = (settings.execution.clone().unwrap_or_default(), htx_exec::gaps::found());
    let sandbox = if !held.is_sandboxed() {
        "off"
    } else if gap == Ok(None) {
        "whole"
    } else {
        "partial"
    };
    let checks = Sources::new(project)
        .text(VERIFICATION)
        .map_err(Into::into)
        .and_then(|text| Verification::parse(&text.unwrap_or_default()));
    let check = |(name, check): (&String, &htx_spec::agent::Check)| json!({"name": name, "commands": Vec::from_iter(check.commands.iter().map(|words| shlex::try_join(words.iter().map(String::as_str)).ok())), "required": check.required, "network": check.network});
    Ok(json!({
        "own": section(visit, "execution"),
        "trouble": declared.as_ref().err().map(ToString::to_string),
        "programs": Value::from_iter(settings.declared_execution.allow.iter().map(program)),
        "sandbox": sandbox,
        "gap": gap.unwrap_or_else(|failure| Some(failure.message)),
        "network": held.network || !held.is_sandboxed(),
        "verification": section(visit, "verification"),
        "checks": Value::from_iter(checks.iter().flat_map(|own| &own.profiles).map(check)),
        "check_trouble": checks.err().map(|mistakes| mistakes.to_string()),
    }))
}
