//! Capabilities and workflows that are written as JSON under `src/`. The originals stay.

use htx_core::{Catalog, Result};
use htx_spec::{Document, own_tool, workflow};
use serde_json::{Map, Value, json};

use super::Importer;
use crate::source::{files_under, slug};

const CAPABILITIES: &str = "src/capabilities";
const WORKFLOWS: &str = "src/workflows";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn description(definition: &Value) -> &str {
    ["description", "name", "id"]
        .into_iter()
        .map(|key| text(&definition[key]))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

fn dropped_keys(definition: &Value) -> Vec<String> {
    let keys = [
        ("required_profile", "Offer it only in that profile's `capabilities`."),
        ("bash_intercept", "Write a command rule in permissions.toml."),
        ("contract/on_empty", "Have the script print that."),
    ];
    let is_set =
        |key: &str| definition.pointer(&format!("/{key}")).is_some_and(|value| !value.is_null() && value != "");
    keys.iter()
        .filter(|(key, _)| is_set(key))
        .map(|(key, advice)| format!("`{}`. {advice}", key.replace('/', ".")))
        .collect()
}

fn param_name(name: &str) -> String {
    match slug(name).replace('-', "_") {
        taken if own_tool::RESERVED_PARAMS.contains(&taken.as_str()) => format!("as_{taken}"),
        name => name,
    }
}

/// The scripts take every value as text, so `true` and `false` are choices and not a switch.
fn params(definition: &Value, has_flags: bool) -> Map<String, Value> {
    let param = |theirs: &Value| {
        let default = Some(&theirs["default"]).filter(|default| !default.is_null() && *default != "");
        let default = default.map(|default| default.as_str().map_or_else(|| default.to_string(), str::to_owned));
        let mut ours = json!({"type": "string", "description": description(theirs)});
        match (text(&theirs["type"]), default.as_ref().map(|default| default.parse::<i64>())) {
            ("int" | "integer", None) => ours["type"] = "integer".into(),
            ("int" | "integer", Some(Ok(number))) => {
                (ours["type"], ours["default"]) = ("integer".into(), number.into())
            }
            ("bool" | "boolean", _) => ours["choices"] = json!(["true", "false"]),
            _ => {}
        }
        match default.filter(|_| ours["type"] == "string") {
            Some(default) => {
                ours["default"] = if ours["choices"].is_array() { default.to_lowercase() } else { default }.into()
            }
            None if theirs["required"] == true && ours["default"].is_null() => ours["required"] = true.into(),
            None => {}
        }
        if has_flags {
            ours["flag"] = format!("--{}", text(&theirs["name"]).trim_start_matches('-')).into();
        }
        let (given, name) = (text(&theirs["name"]), param_name(text(&theirs["name"])));
        if given != name && given.eq_ignore_ascii_case(&name) {
            ours["aliases"] = json!([given]);
        }
        (name, ours)
    };
    definition["parameters"].as_array().into_iter().flatten().map(param).collect()
}

impl Importer<'_, '_> {
    pub(super) fn capabilities(&mut self, catalog: &Catalog) -> Result<()> {
        type Convert = fn(&Importer<'_, '_>, &str, &Value) -> Result<Value, String>;
        let kinds: [(_, _, Convert); 2] =
            [(CAPABILITIES, own_tool::FOLDER, tool), (WORKFLOWS, workflow::FOLDER, chain)];
        for (theirs, ours, convert) in kinds {
            let known = catalog.extended(&mut self.workspace.sources(), None).0;
            let mut waiting = Vec::new();
            for within in files_under(&mut self.on_disk, theirs)?.iter().filter(|within| within.ends_with(".json")) {
                let path = format!("{theirs}/{within}");
                let Some(found) = self.read(&path)? else { continue };
                let definition = Document::json(&path, &found.text)
                    .map(|document| document.value())
                    .map_err(|mistakes| mistakes.to_string());
                let id = definition.as_ref().map_or("", |definition| text(&definition["id"])).to_lowercase();
                let file = format!("{ours}/{}.toml", slug(id.trim_start_matches(workflow::ID_START)));
                let dropped = definition.as_ref().map(dropped_keys).unwrap_or_default();
                match (known.find(&id).map(|tool| &tool.origin), definition) {
                    (Some(htx_core::Origin::BuiltIn), _) => self.leave(&path, format!("htx has `{id}` built in.")),
                    (Some(_), _) => self.report.duplicates += 1,
                    (None, Ok(_)) if id.is_empty() => {}
                    _ if self.workspace.read(&self.workspace.real(&file)?)?.is_some() => {
                        self.leave(&path, format!("{file} exists."))
                    }
                    (None, definition) => match definition.and_then(|definition| convert(self, &path, &definition)) {
                        Ok(converted) => {
                            self.report.notes.extend(dropped.iter().map(|dropped| format!("{path} loses {dropped}")));
                            waiting.push((
                                path,
                                file,
                                toml::to_string(&converted).map_err(htx_core::Failure::internal)?,
                            ));
                        }
                        Err(why) => self.leave(&path, why),
                    },
                }
            }
            for (_, file, text) in &waiting {
                self.workspace.stage_text(&self.workspace.real(file)?, Some(text.clone()))?;
            }
            // Taking one away can break a workflow that calls it.
            loop {
                let (_, mistakes) = catalog.extended(&mut self.workspace.sources(), None);
                let Some((place, mistake)) = mistakes.iter().find_map(|mistake| {
                    Some((waiting.iter().position(|(_, file, _)| *file == mistake.file)?, mistake))
                }) else {
                    break;
                };
                let (path, file, _) = waiting.remove(place);
                self.workspace.stage_text(&self.workspace.real(&file)?, None)?;
                self.leave(&path, &mistake.message);
            }
            self.report.imported.extend(waiting.iter().map(|(path, file, _)| format!("{path} -> {file}")));
            self.report.has_tools |= !waiting.is_empty();
        }
        Ok(())
    }
}

fn tool(importer: &Importer<'_, '_>, path: &str, definition: &Value) -> Result<Value, String> {
    let (entry, folder) =
        (text(&definition["entrypoint"]).replace('\\', "/"), path.rsplit_once('/').map_or("", |(folder, _)| folder));
    let places = ["", "src/", "src/capabilities/", &format!("{folder}/")]
        .map(|start| format!("{start}{}", entry.trim_start_matches("./")));
    let script = places.into_iter().find(|place| importer.workspace.project.root.join(place).is_file());
    let missing = if entry.is_empty() {
        "it has no `entrypoint`.".to_owned()
    } else {
        format!("its entrypoint `{entry}` is not in the project.")
    };
    let script = script.ok_or(missing)?;
    let interpreter =
        match (text(&definition["language"]).to_lowercase().as_str(), htx_core::filter::extension_of(&script)) {
            ("python" | "python3", _) | (_, "py") => Some("python3"),
            ("node" | "javascript", _) | (_, "js" | "mjs") => Some("node"),
            ("bash" | "shell" | "sh", _) | (_, "sh") => Some("bash"),
            ("powershell" | "pwsh", _) | (_, "ps1") => Some("pwsh"),
            _ => None,
        };
    let (params, start) = (
        params(definition, true),
        interpreter.map_or_else(|| vec![format!("./{script}")], |program| vec![program.to_owned(), script.clone()]),
    );
    let run: Vec<_> = start.into_iter().chain(params.keys().map(|name| format!("{{{name}}}"))).collect();
    let mut tool = json!({"id": text(&definition["id"]).to_lowercase(), "description": description(definition), "effect": "write", "run": run, "params": params});
    let rules: Vec<_> = definition["contract"]["rules"].as_array().into_iter().flatten().map(text).collect();
    tool["description"] = [vec![description(definition)], rules].concat().join(" ").into();
    if let Some(pattern) = definition["contract"]["success_pattern"].as_str().filter(|pattern| !pattern.is_empty()) {
        tool["success_pattern"] = pattern.into();
    }
    Ok(json!({"tool": [tool]}))
}

fn chain(_: &Importer<'_, '_>, _: &str, definition: &Value) -> Result<Value, String> {
    let names: Vec<_> =
        definition["parameters"].as_array().into_iter().flatten().map(|param| text(&param["name"])).collect();
    let renamed = |value: &Value| match value {
        Value::String(template) => names
            .iter()
            .fold(template.clone(), |text, name| {
                text.replace(&format!("{{{name}}}"), &format!("{{{}}}", param_name(name)))
            })
            .into(),
        other => other.clone(),
    };
    let step = |theirs: &Value| {
        let given = theirs["params"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let params: Map<_, _> = given.map(|(name, value)| (slug(name).replace('-', "_"), renamed(value))).collect();
        let on_failure =
            if text(&theirs["on_failure"]).eq_ignore_ascii_case("continue") { "continue" } else { "abort" };
        json!({"tool": text(&theirs["task"]).to_lowercase(), "on_failure": on_failure, "params": params})
    };
    let mut steps: Vec<_> =
        definition["execution_chain"].as_array().ok_or("it has no `execution_chain`.")?.iter().collect();
    steps.sort_by_key(|step| step["step"].as_i64());
    let steps: Vec<_> = steps.into_iter().map(step).collect();
    Ok(
        json!({"id": text(&definition["id"]).to_lowercase(), "description": description(definition), "params": params(definition, false), "step": steps}),
    )
}
