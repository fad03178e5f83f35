//! `mcp_external.json`, and its variables in each assistant's spelling.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use htx_core::sources::Sources;
use htx_spec::adapter::{Adapter, Syntax};
use htx_spec::{Document, Mistakes};
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Names, Table};
use crate::render::lock::is_default;

pub const FILE: &str = ".higpertext/config/mcp_external.json";
pub const OURS: &str = "higpertext";
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}").expect("the pattern is fixed, and tested")
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// False has each assistant connect to it directly.
    #[serde(skip_serializing_if = "is_default")]
    pub proxy: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub assistants: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub native: BTreeMap<String, Table>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Http,
    Sse,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct List {
    servers: Vec<Server>,
}

pub fn load(sources: &mut Sources) -> Result<Vec<Server>, Mistakes> {
    let (text, known) = (sources.text(FILE)?.unwrap_or_default(), Names::of(sources));
    let list = Document::json(FILE, &text)?.decode(|list: &mut List, document| {
        let mut names = std::collections::BTreeSet::from([OURS]);
        for (index, server) in list.servers.iter().enumerate() {
            let at = format!("servers/{index}");
            if !htx_spec::is_plain_name(&server.name) {
                document.flag(&format!("{at}/name"), "a server needs a `name` of letters, digits, `-` and `_`.");
            } else if !names.insert(&server.name) {
                document.flag(&format!("{at}/name"), format!("the name `{}` is taken. Choose another.", server.name));
            }
            if server.command.is_some() == server.url.is_some() {
                document.flag(&at, "a server has either a `command` or a `url`.");
            }
            known.check_assistants(server.assistants.iter().chain(server.native.keys()), &at, document);
        }
    })?;
    Ok(list.servers)
}

/// Of the server whose native entry is at the JSON pointer `at`.
pub fn fingerprint_at(servers: &[Server], at: &str) -> Option<String> {
    let server = servers.iter().find(|server| at.rsplit('/').next() == Some(&server.name))?;
    Some(crate::merge::value_fingerprint(&json!(server)))
}

pub fn has_variable(text: &str) -> bool {
    text.contains("${") && VARIABLE.is_match(text)
}

impl Server {
    /// Starting a program needs trust, and so does sending a variable's value to an address.
    pub fn needs_trust(&self) -> Vec<String> {
        let reach = json!(Self { name: String::new(), proxy: None, assistants: Vec::new(), ..self.clone() });
        let spelled = reach.to_string().replacen(r#""name":"","#, "", 1);
        let is_risky = self.command.is_some() || !self.native.is_empty() || has_variable(&spelled);
        Vec::from_iter(is_risky.then(|| format!("the server `{}` is {spelled}", self.name)))
    }

    /// What the templates of `adapter` are shown. A field's `text` is null where `syntax` cannot spell it.
    pub fn view(&self, adapter: &Adapter, syntax: &Syntax) -> Value {
        let spell = |text: &String| spelled(text, syntax);
        let field = |(name, text): (&String, &String)| {
            let sole = |text: &str| {
                VARIABLE
                    .captures(text)
                    .filter(|found| found[0] == *text && found.get(2).is_none())
                    .map(|found| found[1].to_owned())
            };
            let bearer =
                text.strip_prefix("Bearer ").filter(|_| name.eq_ignore_ascii_case("authorization")).and_then(sole);
            let is_forwarded = sole(text).as_ref() == Some(name);
            json!({"name": name, "text": spell(text), "is_spelled": spell(text).is_some(), "variable": sole(text), "bearer": bearer, "is_forwarded": is_forwarded})
        };
        let mut address = self.command.iter().chain(&self.args).chain(&self.url);
        json!({
            "name": self.name,
            "has_address": address.all(|text| spell(text).is_some()),
            "command": self.command.as_ref().and_then(spell),
            "args": self.args.iter().map(spell).collect::<Vec<_>>(),
            "env": self.env.iter().map(field).collect::<Vec<_>>(),
            "url": self.url.as_ref().and_then(spell),
            "headers": self.headers.iter().map(field).collect::<Vec<_>>(),
            "is_sse": self.transport == Some(Transport::Sse),
            "native": self.native.get(&adapter.id).cloned().unwrap_or_default(),
        })
    }
}

fn spelled(text: &str, syntax: &Syntax) -> Option<String> {
    let mut is_complete = true;
    let text = VARIABLE.replace_all(text, |found: &Captures<'_>| {
        let form = if found.get(2).is_some() { &syntax.variable_or_default } else { &syntax.variable };
        let Some((before, after)) = form.as_ref().and_then(|form| form.split_once("NAME")) else {
            is_complete = false;
            return String::new();
        };
        format!(
            "{before}{}{}",
            &found[1],
            after.replace("DEFAULT", found.get(2).map_or("", |default| default.as_str()))
        )
    });
    is_complete.then(|| text.into_owned())
}
