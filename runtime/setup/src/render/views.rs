//! What the templates are shown.

use std::collections::{BTreeMap, BTreeSet};

use htx_spec::adapter::{Adapter, Each, Output};
use htx_spec::permissions::{Permissions, Verdict, anchored, without_braces};
use serde_json::{Value, json};

use super::model::Model;
use crate::source::rule::Rule;
use crate::source::skill::Skill;
use crate::source::slug;

/// The instructions name at most this many entries of the policy. The rest are enforced all the same.
const MOST_TOLD: usize = 40;

/// A context for each file of `output`. `instructions` has the adapter's instruction files as they will be, by folder.
pub fn contexts(
    model: &Model,
    adapter: &Adapter,
    output: &Output,
    instructions: &BTreeMap<String, String>,
) -> Vec<Value> {
    let id = &adapter.id;
    let mut contexts: Vec<Value> = match output.each {
        Each::Folder => folders(model, adapter),
        Each::Overflow => instructions
            .iter()
            .flat_map(|(folder, text)| overflow(folder, text, output.limit.unwrap_or(usize::MAX)))
            .collect(),
        Each::Project => {
            let servers =
                model.servers.iter().filter(|server| server.assistants.is_empty() || server.assistants.contains(id));
            let bytes: usize = instructions.values().map(|text| size_with_crlf(text)).sum();
            vec![json!({
                "servers": servers.map(|server| crate::source::server::view(server, adapter, &output.syntax)).collect::<Vec<_>>(),
                "policy": policy(&model.permissions, usize::MAX),
                "private": private(model, adapter),
                "hooks": super::hook_entries::of(adapter, model.profile.require_htx),
                "require_htx": model.profile.require_htx,
                "unavailable": super::hook_entries::UNAVAILABLE,
                "notice": super::hook_entries::NOTICE,
                "has_skills": !model.skills.is_empty(),
                "instruction_bytes": bytes,
                "instruction_room": (2 * bytes).next_power_of_two(),
            })]
        }
        Each::Rule => {
            let limited = model
                .rules
                .iter()
                .filter(|rule| rule.audience.has_assistant(id) && !(rule.paths.is_empty() && model.is_shared(rule)));
            let readers = |rule: &Rule| {
                model.assistants.iter().filter(|id| rule.audience.has_assistant(id)).cloned().collect::<Vec<_>>()
            };
            let view = |rule: &Rule| json!({"name": rule.name, "body": rule.body, "paths": rule.scope(), "is_shared": model.is_shared(rule), "is_in_shared_file": model.is_shared(rule) && model.states_conditions(), "for": readers(rule)});
            limited.map(view).collect()
        }
        Each::Skill => skills(model, adapter).map(skill).collect(),
        Each::Agent => model
            .agents
            .iter()
            .filter(|agent| agent.audience.has_assistant(id))
            .map(|agent| agent.view(adapter))
            .collect(),
        Each::Command => {
            let skills: BTreeSet<_> = model.skills.iter().map(|skill| slug(&skill.name)).collect();
            let commands = model.commands.iter().filter(|command| command.audience.has_assistant(id));
            commands
                .map(|command| command.view(adapter, &output.syntax, skills.contains(&slug(&command.path))))
                .collect()
        }
    };
    for context in &mut contexts {
        (context["assistant"], context["is_global"]) = (adapter.name.as_str().into(), model.is_global.into());
    }
    contexts
}

pub fn skills<'a>(model: &'a Model, adapter: &'a Adapter) -> impl Iterator<Item = &'a Skill> {
    model.skills.iter().filter(|skill| skill.audience.has_assistant(&adapter.id))
}

fn skill(skill: &Skill) -> Value {
    json!({"name": skill.name, "is_manual": skill.is_manual, "files": skill.files.keys().collect::<Vec<_>>()})
}

fn with_condition(rule: &Rule) -> Value {
    json!({"body": rule.body, "paths": rule.scope()})
}

/// The rules that `adapter` gets and some other assistant does not, less those that it scopes by itself.
fn private(model: &Model, adapter: &Adapter) -> Vec<Value> {
    let scopes_itself = model.has_scopes(adapter);
    let own = model.rules.iter().filter(|rule| rule.audience.has_assistant(&adapter.id) && !model.is_shared(rule));
    own.filter(|rule| !scopes_itself || rule.scope().is_empty()).map(with_condition).collect()
}

fn folders(model: &Model, adapter: &Adapter) -> Vec<Value> {
    let (mut by_folder, mut scoped) = (BTreeMap::from([("", Vec::new())]), Vec::new());
    for rule in model.rules.iter().filter(|rule| model.is_shared(rule)) {
        if rule.paths.is_empty() {
            by_folder.entry(&rule.folder).or_default().push(&rule.body)
        } else {
            scoped.push(rule)
        }
    }
    scoped.retain(|_| model.states_conditions());
    let view = |(folder, rules): (&str, Vec<&String>)| {
        let profile = &model.profile;
        let root = folder.is_empty().then(|| {
            let (policy, private) = (policy(&model.permissions, MOST_TOLD), private(model, adapter));
            json!({"name": profile.name, "system_prompt": profile.system_prompt, "rules": profile.rules, "tools": model.tools, "policy": policy, "private": private})
        });
        let scoped: Vec<_> = scoped.iter().filter(|_| folder.is_empty()).map(|rule| with_condition(rule)).collect();
        json!({"folder": folder, "profile": root, "rules": rules, "scoped": scoped})
    };
    by_folder.into_iter().map(view).collect()
}

/// Whatever the checkout's line ends are, the file is no larger than this.
fn size_with_crlf(text: &str) -> usize {
    text.len() + text.matches('\n').count()
}

/// The text past `limit`, from the start of the line that is cut, in pieces that each fit.
fn overflow(folder: &str, text: &str, limit: usize) -> Vec<Value> {
    const HEADER_BYTES: usize = 400;
    let (mut pieces, mut room) = (vec![String::new()], limit);
    let mut rest = text;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let line = htx_core::text::prefix(line, limit / 2);
        if size_with_crlf(line) > room {
            pieces.push(String::new());
            room = limit - HEADER_BYTES;
        }
        room -= size_with_crlf(line);
        pieces.last_mut().into_iter().for_each(|piece| piece.push_str(line));
        rest = &rest[line.len()..];
    }
    let piece = |(number, text): (usize, &String)| {
        let text: String = text.split_inclusive('\n').filter(|line| !line.starts_with("<!-- higpertext:")).collect();
        json!({"folder": folder, "name": slug(&format!("{folder} {number:03}")), "number": number, "text": text.trim_end()})
    };
    pieces.iter().enumerate().skip(1).map(piece).filter(|piece| piece["text"] != "").collect()
}

fn policy(permissions: &Permissions, most: usize) -> Value {
    let path = |pattern: String| {
        let (anchor, glob) = anchored(&pattern);
        json!({"anchor": anchor, "glob": glob, "wildcard": glob.replace("**/", "*").replace("**", "*"), "pattern": pattern})
    };
    let commands = |verdict| {
        let rules = permissions
            .commands
            .iter()
            .filter(|rule| rule.verdict == verdict && rule.with.is_empty() && rule.unless.is_empty())
            .take(most);
        rules
            .map(|rule| json!({"words": rule.prefix, "line": rule.prefix.join(" "), "reason": rule.reason}))
            .collect::<Vec<_>>()
    };
    let paths: Vec<_> =
        permissions.deny.iter().take(most).flat_map(|pattern| without_braces(pattern)).map(path).collect();
    json!({"paths": paths, "denied": commands(Verdict::Deny), "asked": commands(Verdict::Ask)})
}
