//! `verification.toml`, `agent_runtime.toml`, and the life of a task in `spec/rules/tasks.toml`.

use std::num::NonZeroU16;
use std::path::{Component, Path};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Document, Mistakes, choices_hint, is_default};

pub const VERIFICATION: &str = ".higpertext/config/verification.toml";
pub const RUNTIME: &str = ".higpertext/config/agent_runtime.toml";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Verification {
    pub profiles: IndexMap<String, Check>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// Each is a program and its arguments. They run in order, until one fails.
    pub commands: Vec<Vec<String>>,
    /// Seconds for all of them; 600 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<NonZeroU16>,
    /// No task is complete unless this one has passed.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub network: bool,
    /// Variables that the commands get.
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    /// Folders outside the worktree that they may write.
    #[serde(skip_serializing_if = "is_default")]
    pub caches: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Runtime {
    /// The folder under which worktrees are made.
    #[serde(skip_serializing_if = "is_default")]
    pub root: Option<String>,
    /// Untracked files or folders that a new worktree gets. Its programs can read them, also if they are denied.
    #[serde(skip_serializing_if = "is_default")]
    pub copy: Vec<String>,
    /// Commands that run in the sandbox in each new worktree.
    #[serde(skip_serializing_if = "is_default")]
    pub setup: Vec<Vec<String>>,
    /// The rest is for `setup`, as in a verification profile.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<NonZeroU16>,
    #[serde(skip_serializing_if = "is_default")]
    pub network: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub env: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub caches: Vec<String>,
}

fn check_commands(commands: &[Vec<String>], at: &str, document: &mut Document<'_>) {
    let is_program = |word: &String| !word.is_empty() && (!word.contains(' ') || word.contains('/'));
    for (index, _) in commands.iter().enumerate().filter(|(_, words)| !words.first().is_some_and(is_program)) {
        document.flag(
            &format!("{at}/{index}"),
            "a command lists the program and each argument, such as [\"npm\", \"test\"].",
        );
    }
}

impl Verification {
    pub fn parse(text: &str) -> Result<Self, Mistakes> {
        Document::toml(VERIFICATION, text)?.decode(|verification: &mut Self, document| {
            for (name, check) in &verification.profiles {
                check_commands(&check.commands, &format!("profiles/{name}/commands"), document);
                if check.commands.is_empty() {
                    document
                        .flag(&format!("profiles/{name}"), "a profile needs `commands`, or it would pass on anything.");
                }
            }
        })
    }
}

impl Runtime {
    pub fn parse(text: &str) -> Result<Self, Mistakes> {
        Document::toml(RUNTIME, text)?.decode(|runtime: &mut Self, document| {
            check_commands(&runtime.setup, "setup", document);
            for (index, path) in runtime.copy.iter_mut().enumerate() {
                *path = path.trim_start_matches("./").trim_end_matches('/').to_owned();
                let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
                if path.is_empty() || path.contains(['*', '?', '~']) || !Path::new(path).components().all(is_plain) {
                    document.flag(
                        &format!("copy/{index}"),
                        "`copy` lists files and folders inside the project, and no patterns.",
                    );
                }
            }
        })
    }

    pub fn setup_as_check(&self) -> Check {
        let Self { setup, timeout, network, env, caches, .. } = self.clone();
        Check { commands: setup, timeout, network, env, caches, required: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Created,
    Preparing,
    Working,
    Verifying,
    Verified,
    Reviewed,
    Interrupted,
    Completed,
    Cancelled,
    Cleaned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// Its files differ from the base.
    Changed,
    /// They do, and a profile is still to be run on them.
    Unchecked,
    /// They do, and they have no review.
    Unreviewed,
    Planned,
    Unplanned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub tool: String,
    pub from: Vec<State>,
    pub when: Option<Condition>,
    #[serde(default)]
    pub to: Vec<State>,
    #[serde(default)]
    pub quiet: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Machine {
    pub states: IndexMap<State, String>,
    #[serde(rename = "move")]
    pub moves: Vec<Move>,
}

impl Machine {
    pub fn parse(file: &str, text: &str, tools: &[&str]) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|machine: &mut Self, document| {
            for (index, Move { tool, .. }) in
                machine.moves.iter().enumerate().filter(|(_, known)| !tools.contains(&known.tool.as_str()))
            {
                document.flag(
                    &format!("move/{index}/tool"),
                    format!("no tool is named `{tool}`. {}", choices_hint(tool, tools)),
                );
            }
        })
    }
}
