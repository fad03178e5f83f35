//! The neutral events, an assistant's way of reporting them, and a team's own `hooks.toml`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Event {
    SessionStarted,
    PromptReceived,
    PlanCreated,
    ActionRequested,
    ActionAuthorized,
    ActionStarted,
    ActionCompleted,
    ActionFailed,
    ContextCompacting,
    SessionFinished,
}

impl Event {
    pub const ALL: [Self; 10] = [
        Self::SessionStarted,
        Self::PromptReceived,
        Self::PlanCreated,
        Self::ActionRequested,
        Self::ActionAuthorized,
        Self::ActionStarted,
        Self::ActionCompleted,
        Self::ActionFailed,
        Self::ContextCompacting,
        Self::SessionFinished,
    ];

    /// Whether a failure here stops what was about to happen.
    pub fn can_block(self) -> bool {
        matches!(self, Self::PromptReceived | Self::ActionRequested)
    }
}

/// What a tool call does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Shell,
    Read,
    Write,
    /// Shows matching lines.
    Search,
    /// Shows only names.
    List,
    Plan,
    #[default]
    Other,
}

/// An assistant's hook protocol. Each place in a payload is a list of JSON pointers, of which the first present counts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Protocol {
    /// The rendered file that calls us.
    pub file: String,
    pub session: Vec<String>,
    pub folder: Vec<String>,
    pub tool: Vec<String>,
    pub input: Vec<String>,
    pub prompt: Vec<String>,
    /// An environment variable that names the project, wherever the agent has since gone.
    pub root_variable: Option<String>,
    /// How the names of our own MCP tools start. The server decides and logs those calls itself.
    pub own_tools: Vec<String>,
    /// The adapter whose entries it runs as well, and a pointer that only its own payloads have.
    pub also_runs: Option<(String, String)>,
    /// It does not report a new session after compaction, so the context goes with the next event that can carry it.
    pub forgets_context: bool,
    /// By its own name for them.
    pub events: IndexMap<String, NativeEvent>,
    /// What the table of events says, beyond the names.
    pub limits: BTreeMap<Event, String>,
    pub replies: Replies,
    pub tools: BTreeMap<String, NativeTool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NativeEvent {
    pub is: Event,
    /// A pointer that, if present, makes it `ACTION_FAILED`.
    pub failed_if: Option<String>,
    /// A pointer, and the value without which it is not this event.
    pub only_if: Option<(String, serde_json::Value)>,
    #[serde(default)]
    pub takes_context: bool,
    /// What to print when there is nothing to say.
    pub silence: Option<String>,
}

/// JSON, in which `TEXT` becomes a quoted string and `EVENT` the quoted name of the event.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Replies {
    pub deny: String,
    /// Missing where the assistant cannot be relied on to ask.
    pub ask: Option<String>,
    pub block_prompt: Option<String>,
    pub context: String,
    /// A message for the person that decides nothing.
    pub notice: Option<String>,
}

impl Replies {
    pub fn fill(template: &str, event: &str, text: &str) -> String {
        // In ASCII, since a shell on Windows may pass it on in another code page.
        let ascii = |unit: u16| {
            char::from_u32(unit.into()).filter(char::is_ascii).map_or_else(|| format!("\\u{unit:04x}"), String::from)
        };
        let quoted =
            |text: &str| serde_json::Value::from(text).to_string().encode_utf16().map(ascii).collect::<String>();
        template.replace("EVENT", &quoted(event)).replace("TEXT", &quoted(text))
    }
}

/// What a command line is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    /// PowerShell on Windows, and Bash elsewhere.
    #[default]
    Platform,
    /// Bash where `SHELL` names a POSIX shell, and otherwise the same.
    Preferred,
    Bash,
    Powershell,
}

/// The keys of a native tool's input.
#[derive(Clone, Debug, Default, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NativeTool {
    pub does: Action,
    /// The command line, or the paths.
    pub on: Vec<String>,
    pub language: Language,
    /// The folder that a command runs in.
    pub folder: Option<String>,
    /// A patch, which names its own files.
    pub patch: Option<String>,
    pub pattern: Option<String>,
    pub glob: Option<String>,
}

/// `.higpertext/hooks.toml`.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TeamHooks {
    #[serde(rename = "hook")]
    pub hooks: Vec<TeamHook>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamHook {
    pub event: Event,
    /// A program and its arguments. No shell reads them.
    pub run: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assistants: Vec<String>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<u64>,
}

/// A setting that `htx doctor` looks at.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// JSON or TOML files, in the project or under `~`.
    pub files: Vec<String>,
    /// Keys to follow. `{project}` is the project or a folder above it, and a final `*` is any ending.
    pub keys: Vec<String>,
    /// What is there, or is in the list that is there. With none, anything counts.
    pub value: Option<serde_json::Value>,
    /// Whether finding it is good or bad.
    pub wanted: bool,
    pub problem: String,
    pub fix: String,
}
