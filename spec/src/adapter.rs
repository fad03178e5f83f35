//! Adapters: everything that is particular to one assistant.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::permissions::check_patterns;
use crate::{Document, Mistakes, choices_hint};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Adapter {
    pub id: String,
    pub name: String,
    /// What a person must still do before the assistant uses the rendered files.
    pub next_step: String,
    /// Its own folders, which a search skips unless asked.
    #[serde(default)]
    pub folders: Vec<String>,
    /// Where it keeps the user's sign-in, which an agent may not read.
    #[serde(default)]
    pub credentials: Vec<String>,
    /// Its hook, permission and MCP files, which an agent may not write.
    #[serde(default)]
    pub protects: Vec<String>,
    /// Arguments that it adds to every MCP call, and that mean nothing to a tool.
    #[serde(default)]
    pub adds_arguments: Vec<String>,
    /// `_meta` that makes it load a tool at once.
    #[serde(default)]
    pub tool_meta: serde_json::Map<String, serde_json::Value>,
    #[serde(default, rename = "output")]
    pub outputs: Vec<Output>,
    /// The first whose `version` fits is used.
    #[serde(default)]
    pub headless: Vec<Headless>,
}

/// How to run the real assistant against a scripted model. In its strings `{url}` is the model, `{home}` a throwaway
/// home, and `{project}` the project's folder as a quoted string.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Headless {
    pub program: String,
    /// What the program's version number starts with.
    #[serde(default)]
    pub version: String,
    pub arguments: Vec<String>,
    /// Switches off the assistant's own approvals.
    #[serde(default)]
    pub approve_all: Vec<String>,
    /// Over that of the adapter's first entry.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Written into the home.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Its own tools by what they do, such as `shell`. `{}` in an argument stands for the command or the path.
    pub calls: BTreeMap<String, NativeCall>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NativeCall {
    pub tool: String,
    pub arguments: BTreeMap<String, String>,
}

/// One native file, or one for each of something.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub feature: Feature,
    /// A template for the path. Where it gives nothing, the output is left out.
    pub path: String,
    pub format: Format,
    pub template: String,
    /// Keys such as `mcpServers/*`, whose value is ours or the user's as a whole and is never merged.
    #[serde(default)]
    pub whole: Vec<String>,
    /// Where the user has a plain value and we need a table, the key that keeps its meaning.
    pub catch_all: Option<String>,
    /// The setup tool that writes this output alone.
    pub tool: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Feature {
    Rules,
    Servers,
}

/// How our part of a file is told from the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
            check_patterns(&adapter.protects, "protects", document);
            for (index, Output { template, .. }) in adapter.outputs.iter().enumerate() {
                if !templates.contains(template) {
                    let message = format!("no template is named `{template}`. {}", choices_hint(template, templates));
                    document.flag(&format!("output/{index}/template"), message);
                }
            }
        })
    }
}
