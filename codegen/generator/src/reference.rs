//! `docs/tools.md` and `docs/events.md`.

use std::collections::BTreeMap;

use htx_spec::adapter::{Adapter, name_of};
use htx_spec::agent::{Machine, State};
use htx_spec::hooks::{Action, Event, NativeEvent};
use htx_spec::tool::{Effect, Family, Fields, Param, ToolSpec};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

const INTRODUCTION: &str = "# Tools

<!-- Generated from spec/tools. To refresh it, run the tests with UPDATE_DOCS=1. -->

Over MCP a tool's name is its id with `.` turned into `-`. On the command line it is `htx task ID --parameter value`.
[Calling tools](calling-tools.md) describes inputs, results and errors. Each example here runs as a test.
";

const EVENTS_INTRODUCTION: &str = "# Events

<!-- Generated from spec/adapters. To refresh it, run the tests with UPDATE_DOCS=1. -->

How each assistant reports the ten events that [the guard](guard.md) knows. A call of one of our own tools gives all
five action events, in every assistant.
";

pub fn tools_page(families: &BTreeMap<String, Family>) -> String {
    let tools = || families.values().flat_map(|family| family.tools.iter().map(move |tool| (family, tool)));
    let link = |tool: &ToolSpec| format!("| [`{}`](#{}) | {} |\n", tool.id, tool.id.replace('.', ""), tool.purpose());
    let index: String = tools().map(|(_, tool)| link(tool)).collect();
    let sections: String = tools().map(|(family, tool)| section(family, tool)).collect();
    format!("{INTRODUCTION}\n| Tool | Job |\n|---|---|\n{index}{sections}")
}

fn section(family: &Family, tool: &ToolSpec) -> String {
    let effect = match tool.effect {
        Effect::Read if tool.can_write() => "Writes only when a parameter names an output file.",
        Effect::Read => "Read-only.",
        Effect::Write => "Writes.",
        Effect::Destructive => "Can discard data.",
    };
    let mut parts =
        vec![format!("## {}", tool.id), format!("{} {effect}", tool.description), tool.details.trim().to_owned()];
    if !tool.params.is_empty() {
        let rows: String = tool.params.iter().map(|(name, param)| row(name, param)).collect();
        parts.push(format!("| Parameter | Type | Default | Meaning |\n|---|---|---|---|\n{}", rows.trim_end()));
    }
    parts.push(format!("`data`: `{}`", shape(family, &tool.output)));
    let examples = tool.examples.iter().map(|example| {
        let flags: String = example.arguments.iter().map(|(name, value)| flag(name, value)).collect();
        format!("# {}\nhtx task {}{flags}\n", example.title, tool.id)
    });
    parts.push(format!("```sh\n{}```", examples.collect::<String>()));
    parts.iter().filter(|part| !part.is_empty()).map(|part| format!("\n{part}\n")).collect()
}

fn row(name: &str, param: &Param) -> String {
    let quoted = |words: &[String]| words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    let kind =
        if param.choices.is_empty() { format!("{:?}", param.kind).to_lowercase() } else { quoted(&param.choices) };
    let default = match &param.default {
        Some(value) => format!("`{}`", spelled(value)),
        None if param.required => "required".to_owned(),
        None => String::new(),
    };
    let aliases = if param.aliases.is_empty() { String::new() } else { format!(" Also {}.", quoted(&param.aliases)) };
    let fields: String = param.fields.iter().map(|(field, meaning)| format!(" `{field}`: {meaning}")).collect();
    format!("| `{name}` | {kind} | {default} | {}{fields}{aliases} |\n", param.description.replace('|', "\\|"))
}

fn shape(family: &Family, fields: &Fields) -> String {
    let field = |(name, kind): (&String, &String)| match family.records.get(kind.trim_matches(['[', ']', '?'])) {
        Some(record) => format!("{name}: {}", kind.replace(kind.trim_matches(['[', ']', '?']), &shape(family, record))),
        None => format!("{name}: {kind}"),
    };
    format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
}

fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            items.iter().map(spelled).collect::<Vec<_>>().join(",")
        }
        other => other.to_string(),
    }
}

fn flag(name: &str, value: &Value) -> String {
    let (name, text) = (name.replace('_', "-"), spelled(value));
    match value {
        Value::Bool(true) => format!(" --{name}"),
        _ if text.chars().all(|letter| letter.is_alphanumeric() || "-_./,".contains(letter)) => {
            format!(" --{name} {text}")
        }
        _ => format!(" --{name} '{}'", text.replace('\'', r"'\''")),
    }
}

pub fn events_page(adapters: &[Adapter]) -> String {
    let cell = |adapter: &Adapter, event: Event| {
        let hooks = &adapter.hooks;
        let reports = |native: &NativeEvent| match event {
            Event::ActionFailed => native.is == event || native.failed_if.is_some(),
            Event::PlanCreated => {
                native.is == Event::ActionRequested && hooks.tools.values().any(|tool| tool.does == Action::Plan)
            }
            _ => native.is == event,
        };
        let name = hooks.events.iter().find(|(_, native)| reports(native)).map(|(name, _)| format!("`{name}`"));
        let how = name
            .unwrap_or_else(|| if event == Event::ActionAuthorized { "Our decision" } else { "Not seen" }.to_owned());
        format!("| {} | {how} | {} |\n", name_of(event), hooks.limits.get(&event).map_or("", String::as_str))
    };
    let section = |adapter: &Adapter| {
        format!(
            "\n## {}\n\n| Event | From | Limit |\n|---|---|---|\n{}",
            adapter.name,
            Event::ALL.map(|event| cell(adapter, event)).concat()
        )
    };
    format!(
        "{EVENTS_INTRODUCTION}{}",
        adapters.iter().filter(|adapter| !adapter.hooks.events.is_empty()).map(section).collect::<String>()
    )
}

pub fn task_states_page(machine: &Machine) -> String {
    let (mut arrows, mut rows) = (IndexMap::<_, IndexSet<_>>::new(), String::new());
    for (state, meaning) in &machine.states {
        let moves = || machine.moves.iter().filter(|known| known.from.contains(state));
        for known in moves().filter(|_| *state != State::Interrupted) {
            for to in known.to.iter().filter(|to| *to != state) {
                arrows
                    .entry((name_of(state), name_of(to)))
                    .or_default()
                    .insert(known.tool.trim_start_matches("agent_"));
            }
        }
        let tools: IndexSet<_> =
            moves().filter(|known| !known.quiet).map(|known| format!("`{}`", known.tool)).collect();
        rows += &format!("| `{}` | {meaning} | {} |\n", name_of(state), Vec::from_iter(tools).join(", "));
    }
    let arrows: String = arrows
        .into_iter()
        .map(|((from, to), tools)| format!("    {from} --> {to}: {}\n", Vec::from_iter(tools).join(", ")))
        .collect();
    format!(
        "# Task states\n\n<!-- Generated from spec/rules/tasks.toml. To refresh it, run the tests with UPDATE_DOCS=1. -->\n\n\
         The life of a [task](tasks.md). A kill can leave it `interrupted` from any state.\n\n\
         ```mermaid\nstateDiagram-v2\n    [*] --> created: task_create\n{arrows}```\n\n\
         | State | Meaning | Calls that `next_actions` can list |\n|---|---|---|\n{rows}"
    )
}
