//! `.higpertext/agents/NAME.md`, and its tool limits in each assistant's words.

use std::collections::{BTreeMap, BTreeSet};

use htx_core::builtin::ADAPTERS;
use htx_spec::adapter::{Ability, Adapter, name_of};
use htx_spec::{Mistakes, choices_hint};
use serde::Deserialize;
use serde_json::{Value, json};

use super::front_matter::FrontMatter;
use super::{Audience, Native, Page, Table, list, matches_any, slug};

pub const FOLDER: &str = ".higpertext/agents";

pub struct Agent {
    pub name: String,
    pub description: String,
    pub body: String,
    /// `None` means all that the main agent has.
    pub limits: Option<Limits>,
    pub native: Native,
    pub audience: Audience,
    pub needs_trust: Vec<String>,
}

#[derive(Default)]
pub struct Limits {
    abilities: BTreeSet<Ability>,
    /// Tools that only some assistant knows.
    others: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    name: Option<String>,
    description: String,
    tools: Option<Names>,
    #[serde(default, alias = "disallowedTools", deserialize_with = "list")]
    disallowed_tools: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    profiles: Vec<String>,
    #[serde(default, deserialize_with = "list")]
    assistants: Vec<String>,
    #[serde(default)]
    native: BTreeMap<String, Table>,
    #[serde(flatten)]
    loose: Table,
}

#[derive(Deserialize)]
struct Names(#[serde(deserialize_with = "list")] Vec<String>);

/// What the tool `name` does, by our word for it or any assistant's.
pub fn abilities_of(name: &str) -> Vec<Ability> {
    let ours = Vec::from_iter(Ability::ALL.into_iter().find(|ability| name_of(ability).eq_ignore_ascii_case(name)));
    let theirs = ADAPTERS.iter().map(|adapter| abilities_in(adapter, name));
    std::iter::once(ours).chain(theirs).find(|found| !found.is_empty()).unwrap_or_default()
}

pub fn abilities_in(adapter: &Adapter, name: &str) -> Vec<Ability> {
    let named =
        adapter.dialect.tools.iter().filter(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(name)));
    named.map(|(ability, _)| *ability).collect()
}

impl Agent {
    pub fn parse(page: &Page<'_>) -> Result<Self, Mistakes> {
        let front = FrontMatter::parse(page.file, page.text)?;
        let (mut audience, mut native) = (Audience::default(), Native::default());
        let header = front.document(page.file).decode(|header: &mut Header, document| {
            audience = Audience::checked(&header.profiles, &header.assistants, page.names, document);
            native = Native::sorted(&header.native, &header.loose, |dialect| &dialect.agent_keys, page.names, document);
            let is_other = |name: &str| ADAPTERS.iter().any(|adapter| matches_any(&adapter.dialect.other_tools, name));
            let named = header.tools.iter().flat_map(|names| &names.0).chain(&header.disallowed_tools);
            for name in named.filter(|name| *name != "*" && abilities_of(name).is_empty() && !is_other(name)) {
                document.flag(
                    "tools",
                    format!("no tool is named `{name}`. {}", choices_hint(name, Ability::ALL.map(name_of))),
                );
            }
        })?;
        let is_read_only = ADAPTERS.iter().any(|adapter| {
            adapter
                .dialect
                .read_only_when
                .iter()
                .any(|(key, value)| native.of(adapter).get(key).is_some_and(|set| set == value))
        });
        let name = slug(header.name.as_deref().filter(|name| !slug(name).is_empty()).unwrap_or(page.name));
        let limits = Limits::new(header.tools.map(|names| names.0), &header.disallowed_tools, is_read_only);
        let needs_trust = native.needing_trust(&format!("the subagent `{name}`"), page.names);
        Ok(Self {
            name,
            description: header.description,
            body: front.trimmed_body().to_owned(),
            limits,
            native,
            audience,
            needs_trust,
        })
    }

    /// What the templates of `adapter` are shown.
    pub fn view(&self, adapter: &Adapter) -> Value {
        let Self { name, description, body, .. } = self;
        let limits = self.limits.as_ref().map(|limits| limits.view(adapter));
        json!({"name": name, "description": description, "body": body, "limits": limits, "native": self.native.of(adapter)})
    }
}

impl Limits {
    fn new(allowed: Option<Vec<String>>, disallowed: &[String], is_read_only: bool) -> Option<Self> {
        let mut limits = match allowed.filter(|names| !names.iter().any(|name| name == "*")) {
            None if disallowed.is_empty() && !is_read_only => return None,
            None => Self { abilities: Ability::ALL.into(), others: Vec::new() },
            Some(names) => Self {
                abilities: names.iter().flat_map(|name| abilities_of(name)).collect(),
                others: names.into_iter().filter(|name| abilities_of(name).is_empty()).collect(),
            },
        };
        // Where `Bash(rm *)` is disallowed, only losing the whole shell is as narrow.
        let mut taken: Vec<_> =
            disallowed.iter().flat_map(|name| abilities_of(name.split('(').next().unwrap_or(name))).collect();
        taken.extend([Ability::Edit, Ability::Write, Ability::Shell].into_iter().filter(|_| is_read_only));
        limits.abilities.retain(|ability| !taken.contains(ability));
        limits.others.retain(|name| !disallowed.contains(name));
        Some(limits)
    }

    fn view(&self, adapter: &Adapter) -> Value {
        let names = |is_granted: bool| {
            let tools =
                adapter.dialect.tools.iter().filter(|(ability, _)| self.abilities.contains(ability) == is_granted);
            let mut seen = BTreeSet::new();
            tools.flat_map(|(_, names)| names).filter(|name| seen.insert(*name)).collect::<Vec<_>>()
        };
        let (mut allowed, (own, foreign)) = (
            names(true),
            self.others.iter().partition::<Vec<_>, _>(|name| matches_any(&adapter.dialect.other_tools, name)),
        );
        let withheld: Vec<_> = names(false).into_iter().filter(|name| !allowed.contains(name)).collect();
        let gained = allowed
            .iter()
            .flat_map(|name| abilities_in(adapter, name))
            .filter(|ability| !self.abilities.contains(ability));
        let gained: BTreeSet<_> = gained.collect();
        allowed.extend(own);
        let writes = self.abilities.contains(&Ability::Edit) || self.abilities.contains(&Ability::Write);
        json!({"abilities": self.abilities, "allowed": allowed, "withheld": withheld, "gained": gained, "lost": foreign, "writes": writes})
    }
}
