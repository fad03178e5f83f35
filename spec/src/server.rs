//! `mcp_external.json`.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Document, Mistakes, is_default};

pub const OURS: &str = "higpertext";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub transport: Option<Transport>,
    /// Seconds that a proxied call may take without a sign of progress.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<u32>,
    /// False has each assistant connect to it directly.
    #[serde(skip_serializing_if = "is_default")]
    pub proxy: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub assistants: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub native: BTreeMap<String, Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Servers {
    pub servers: Vec<Server>,
}

impl Servers {
    /// `unknown_assistant` says what is wrong with an assistant's id.
    pub fn parse(
        file: &str,
        text: &str,
        mut unknown_assistant: impl FnMut(&str) -> Option<String>,
    ) -> Result<Self, Mistakes> {
        Document::json(file, text)?.decode(|list: &mut Self, document| {
            let mut names = BTreeSet::from([OURS]);
            for (index, server) in list.servers.iter().enumerate() {
                let at = format!("servers/{index}");
                if !crate::is_plain_name(&server.name) {
                    document.flag(&format!("{at}/name"), "a server needs a `name` of letters, digits, `-` and `_`.");
                } else if !names.insert(&server.name) {
                    document.flag(&format!("{at}/name"), format!("the name `{}` is taken. Choose another.", server.name));
                }
                if server.command.is_some() == server.url.is_some() {
                    document.flag(&at, "a server has either a `command` or a `url`.");
                } else if server.is_proxied() && server.transport == Some(Transport::Sse) {
                    document.flag(&at, "the old SSE transport is not proxied. Use its streamable HTTP address, or set \"proxy\": false.");
                }
                let unknown = server.assistants.iter().chain(server.native.keys()).filter_map(|id| unknown_assistant(id));
                unknown.for_each(|unknown| document.flag(&at, unknown));
            }
        })
    }
}

impl Server {
    pub fn is_proxied(&self) -> bool {
        self.proxy != Some(false)
    }

    /// Each of its settings in which a variable can stand.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(&self.args).chain(&self.url).chain(self.env.values()).chain(self.headers.values())
    }

    /// What the ids of its tools start with.
    pub fn id_start(&self) -> String {
        format!("external.{}.", self.name)
    }
}
