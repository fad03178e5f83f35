//! Running a real assistant without a person.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How to run the real assistant against a scripted model. In its strings `{url}` is the model, `{home}` a throwaway
/// home, and `{project}` the project's folder as a quoted string.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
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

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NativeCall {
    pub tool: String,
    pub arguments: BTreeMap<String, String>,
}
