//! The definitions that ship with the program, checked against each other.

use std::collections::{BTreeMap, BTreeSet};

use include_dir::{Dir, include_dir};

use crate::adapter::Adapter;
use crate::agent::Machine;
use crate::cmdlets::Cmdlets;
use crate::commands::{CommandRules, Programs};
use crate::execution::SandboxRules;
use crate::permissions::PathRules;
use crate::profile::{self, Known, Library, ProfileSpec};
use crate::secrets::SecretRule;
use crate::tool::Family;
use crate::{Mistake, Mistakes};

const FOLDERS: [(&str, Dir<'_>); 4] = [
    ("adapters", include_dir!("$CARGO_MANIFEST_DIR/adapters")),
    ("profiles", include_dir!("$CARGO_MANIFEST_DIR/profiles")),
    ("rules", include_dir!("$CARGO_MANIFEST_DIR/rules")),
    ("tools", include_dir!("$CARGO_MANIFEST_DIR/tools")),
];

const PLAYBOOKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/playbooks");

/// Each playbook's name and its `SKILL.md`.
pub fn playbooks() -> impl Iterator<Item = (&'static str, &'static str)> {
    PLAYBOOKS.files().filter_map(|file| file.path().file_stem()?.to_str().zip(file.contents_utf8()))
}

/// Text by path, such as `spec/tools/code.toml`.
pub type Files = BTreeMap<String, String>;

pub fn files() -> Files {
    let text = |file: &include_dir::File<'_>| String::from_utf8_lossy(file.contents()).into_owned();
    FOLDERS
        .iter()
        .flat_map(|(name, folder)| {
            folder.files().map(move |file| (format!("spec/{name}/{}", file.path().display()), text(file)))
        })
        .collect()
}

/// The stem, path and text of each TOML file in `spec/FOLDER`.
fn within<'a>(files: &'a Files, folder: &str) -> impl Iterator<Item = (&'a str, &'a str, &'a str)> {
    let prefix = format!("spec/{folder}/");
    files.iter().filter_map(move |(path, text)| {
        Some((path.strip_prefix(&prefix)?.strip_suffix(".toml")?, path.as_str(), text.as_str()))
    })
}

/// Every family of tools, by the name of its file.
pub fn families(files: &Files) -> Result<BTreeMap<String, Family>, Mistakes> {
    let (mut families, mut names, mut mistakes) = (BTreeMap::new(), BTreeSet::new(), Mistakes::default());
    for (name, path, text) in within(files, "tools") {
        let Some(family) = mistakes.keep(Family::parse(path, text)) else { continue };
        for tool in &family.tools {
            if !names.insert(tool.mcp_name()) {
                mistakes.push(Mistake::new(path, tool.line, format!("another tool is named `{}`.", tool.mcp_name())));
            }
            if tool.examples.is_empty() {
                mistakes.push(Mistake::new(path, tool.line, format!("`{}` needs a [[tool.example]].", tool.id)));
            }
        }
        families.insert(name.to_owned(), family);
    }
    mistakes.or(families)
}

pub fn profiles(files: &Files) -> Result<Library, Mistakes> {
    let families = families(files)?;
    let tools: Vec<&str> = families.values().flat_map(|family| &family.tools).map(|tool| tool.id.as_str()).collect();
    let names: Vec<String> = within(files, "profiles").map(|(name, ..)| name.to_owned()).collect();
    let (mut library, mut places, mut mistakes) = (Library::new(), Vec::new(), Mistakes::default());
    for (name, path, text) in within(files, "profiles") {
        let known = Known { tools: &tools, open: &[], profiles: &names };
        if let Some((spec, line)) = mistakes.keep(ProfileSpec::parse(path, text, &known)) {
            library.insert(name.to_owned(), spec);
            places.push((name, path, line));
        }
    }
    for cycle in places.iter().filter_map(|(name, path, line)| profile::cycle_through(name, &library, path, *line)) {
        mistakes.push(cycle);
    }
    mistakes.or(library)
}

pub fn adapters(files: &Files, templates: &[String]) -> Result<Vec<Adapter>, Mistakes> {
    let mut mistakes = Mistakes::default();
    let parsed = within(files, "adapters").map(|(_, path, text)| Adapter::parse(path, text, templates));
    let adapters = parsed.filter_map(|adapter| mistakes.keep(adapter)).collect();
    mistakes.or(adapters)
}

pub fn path_rules(files: &Files) -> Result<PathRules, Mistakes> {
    let path = "spec/rules/paths.toml";
    PathRules::parse(path, files.get(path).map_or("", String::as_str))
}

/// The providers' rules, then the generic ones.
pub fn secret_rules(files: &Files) -> Result<Vec<SecretRule>, Mistakes> {
    let parse = |path: &str| SecretRule::parse_all(path, files.get(path).map_or("", String::as_str));
    Ok([parse("spec/rules/secrets.toml")?, parse("spec/rules/secrets-generic.toml")?].concat())
}

pub fn programs(files: &Files) -> Result<Programs, Mistakes> {
    let path = "spec/rules/programs.toml";
    Programs::parse(path, files.get(path).map_or("", String::as_str))
}

pub fn cmdlets(files: &Files) -> Result<Cmdlets, Mistakes> {
    let path = "spec/rules/cmdlets.toml";
    Cmdlets::parse(path, files.get(path).map_or("", String::as_str))
}

pub fn task_machine(files: &Files) -> Result<Machine, Mistakes> {
    let (path, families) = ("spec/rules/tasks.toml", families(files)?);
    let tools: Vec<&str> = families.values().flat_map(|family| &family.tools).map(|tool| tool.id.as_str()).collect();
    Machine::parse(path, files.get(path).map_or("", String::as_str), &tools)
}

pub fn sandbox_rules(files: &Files) -> Result<SandboxRules, Mistakes> {
    let path = "spec/rules/sandbox.toml";
    SandboxRules::parse(path, files.get(path).map_or("", String::as_str))
}

pub fn command_rules(files: &Files) -> Result<CommandRules, Mistakes> {
    let path = "spec/rules/commands.toml";
    CommandRules::parse(path, files.get(path).map_or("", String::as_str), &programs(files)?)
}
