//! Adapters: everything that is particular to one assistant.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::headless::Headless;
use crate::hooks::{Check, Event, Protocol};
use crate::import::Location;
use crate::permissions::check_patterns;
use crate::{Document, Mistakes, choices_hint};

#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Adapter {
    pub id: String,
    pub name: String,
    /// Another program's files, which are read by `htx import` and never written.
    pub import_only: bool,
    /// Rendered only where a project names it.
    pub opt_in: bool,
    /// It was checked against the assistant's documentation, and never run.
    pub documentation_only: bool,
    /// A variable that moves its user-level files away from where they are rendered.
    pub home_variable: Option<String>,
    /// What a person must still do before the assistant uses the rendered files.
    pub next_step: String,
    /// Its own folders, which a search skips unless asked.
    pub folders: Vec<String>,
    /// Where it keeps the user's sign-in, which an agent may not read.
    pub credentials: Vec<String>,
    /// Its hook, permission and MCP files, which an agent may not write.
    pub protects: Vec<String>,
    /// Arguments that it adds to every MCP call, and that mean nothing to a tool.
    pub adds_arguments: Vec<String>,
    /// `_meta` that makes it load a tool at once.
    pub tool_meta: serde_json::Map<String, serde_json::Value>,
    /// What the report says of each feature. One that is missing is unsupported.
    pub support: BTreeMap<Feature, Support>,
    pub dialect: Dialect,
    pub hooks: Protocol,
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
    #[serde(rename = "output")]
    pub outputs: Vec<Output>,
    #[serde(rename = "import")]
    pub imports: Vec<Location>,
    /// The first whose `version` fits is used.
    pub headless: Vec<Headless>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    Rules,
    RuleScopes,
    Skills,
    ManualSkills,
    Subagents,
    ToolLimits,
    Commands,
    Servers,
    DeniedPaths,
    DeniedCommands,
    AskedCommands,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Support {
    /// The assistant itself applies it.
    Enforced,
    /// The model is told.
    Advisory,
    Unsupported,
}

/// What an assistant's own tools do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Ability {
    Read,
    Grep,
    Glob,
    Edit,
    Write,
    Shell,
    Fetch,
    Websearch,
}

impl Ability {
    pub const ALL: [Self; 8] =
        [Self::Read, Self::Grep, Self::Glob, Self::Edit, Self::Write, Self::Shell, Self::Fetch, Self::Websearch];
}

/// The name of a unit variant in the TOML.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

/// Its words for subagents, commands and skills.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    /// Its tools for each ability.
    pub tools: BTreeMap<Ability, Vec<String>>,
    /// Globs for tool names that only it understands.
    pub other_tools: Vec<String>,
    /// Globs for the model names that it accepts.
    pub models: Vec<String>,
    /// Front matter keys that only it understands.
    pub agent_keys: Vec<String>,
    pub command_keys: Vec<String>,
    /// Front matter keys that start a program or skip its approvals.
    pub trusted_keys: Vec<String>,
    /// Front matter that makes a subagent read-only.
    pub read_only_when: BTreeMap<String, serde_json::Value>,
    /// A file in a skill, and the text in it that makes the skill manual.
    pub manual_skill: Option<(String, String)>,
}

/// One native file, or one for each of something.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    #[serde(default)]
    pub each: Each,
    /// A template for the path. Where it or the content gives nothing, the output is left out.
    #[serde(default)]
    pub path: String,
    /// The same from the home folder, for `htx render --global`.
    #[serde(default)]
    pub global: String,
    pub format: Format,
    /// None for a skill's folder, which is copied.
    pub template: Option<String>,
    /// Keys such as `mcpServers/*`, whose value is ours or the user's as a whole and is never merged.
    #[serde(default)]
    pub whole: Vec<String>,
    /// Where the user has a plain value and we need a table, the key that keeps its meaning.
    pub catch_all: Option<String>,
    /// The setup tool that writes this output alone.
    pub tool: Option<String>,
    /// A file in a folder of this name has its `@path` mentions spelled from there.
    pub lifts_mentions_in: Option<String>,
    /// The bytes of an instruction file that the assistant reads, for `each = "overflow"`.
    pub limit: Option<usize>,
    #[serde(default)]
    pub syntax: Syntax,
}

/// How a file spells what is filled in later. What is missing has no spelling there.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Syntax {
    /// With `NAME` for the variable.
    pub variable: Option<String>,
    /// With `NAME` and `DEFAULT`.
    pub variable_or_default: Option<String>,
    /// All of a command's arguments.
    pub arguments: Option<String>,
    /// With `COMMAND`, for its output.
    pub shell: Option<String>,
    /// Whether `$1` is the first argument.
    pub numbered_arguments: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Each {
    /// The project's root, and each folder that has rules of its own. These are rendered first.
    Folder,
    /// Each piece of the adapter's instruction files that lies past `limit`.
    Overflow,
    #[default]
    Project,
    /// Each rule that is limited to some paths or some assistants.
    Rule,
    Skill,
    Agent,
    Command,
}

/// How our part of a file is told from the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// The text between two marker comments in Markdown.
    Block,
    /// The lines between two `#` comments.
    Lines,
    /// The whole file.
    File,
    /// Keys and list items in JSON or JSONC.
    Json,
    /// Keys and tables in TOML.
    Toml,
}

impl Adapter {
    pub fn parse(file: &str, text: &str, templates: &[String]) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|adapter: &mut Self, document| {
            if !crate::is_plain_name(&adapter.id) {
                document.flag("id", "an adapter needs an `id` of letters, digits and `-`.");
            }
            for (name, _) in adapter.hooks.events.iter().filter(|(_, event)| event.is == Event::ActionAuthorized) {
                document.flag(&format!("hooks/events/{name}"), "ACTION_AUTHORIZED comes only from our own decision.");
            }
            if adapter.name.is_empty() {
                adapter.name.clone_from(&adapter.id);
            }
            check_patterns(&adapter.protects, "protects", document);
            for (index, output) in adapter.outputs.iter().enumerate() {
                let problem = match &output.template {
                    Some(name) if !templates.contains(name) => {
                        format!("no template is named `{name}`. {}", choices_hint(name, templates))
                    }
                    None if output.each != Each::Skill => "only a skill's folder needs no `template`.".to_owned(),
                    _ if output.limit.is_some_and(|limit| limit < 1_000) => "`limit` is at least 1000.".to_owned(),
                    _ => continue,
                };
                document.flag(&format!("output/{index}/template"), problem);
            }
        })
    }

    pub fn support(&self, feature: Feature) -> Support {
        self.support.get(&feature).copied().unwrap_or(Support::Unsupported)
    }
}
