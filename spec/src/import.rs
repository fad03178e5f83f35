//! Where `htx import` looks, and how it reads what it finds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::adapter::Syntax;

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Location {
    pub kind: Kind,
    /// A file or a folder.
    pub path: String,
    /// How the names of a folder's files end.
    #[serde(default = "markdown")]
    pub suffix: String,
    /// Also looked for in every folder of the project.
    #[serde(default)]
    pub nested: bool,
    /// The table that holds the servers.
    #[serde(default)]
    pub table: String,
    /// Its keys under our names for them.
    #[serde(default)]
    pub keys: BTreeMap<String, String>,
    /// Its names for assistants, under our ids.
    #[serde(default)]
    pub assistants: BTreeMap<String, String>,
    /// The key and the value that make a rule always apply. With none, a rule always applies unless it has paths.
    pub always_when: Option<(String, String)>,
    /// Whether the assistant would list a skill twice if its folder stayed here.
    #[serde(default)]
    pub moves: bool,
    /// While this file exists we render no servers here, so these are only copied.
    pub stays_if: Option<String>,
    /// A JSON file, and the pointer to its list of servers that are switched off.
    pub switched_off: Option<(String, String)>,
    /// Subfolders that hold something else.
    #[serde(default)]
    pub skips: Vec<String>,
    /// Regexes for permissions, with the groups `verdict` and one of `command`, `words` (a JSON list) and `path`.
    /// A JSON or TOML file is matched as lines of `key/key=value`.
    #[serde(default)]
    pub patterns: Vec<String>,
    #[serde(default)]
    pub syntax: Syntax,
}

fn markdown() -> String {
    ".md".to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Instructions,
    Rules,
    Skills,
    Agents,
    Commands,
    Servers,
    Permissions,
    Hooks,
    /// A file in the syntax of `.gitignore`.
    Ignore,
}
