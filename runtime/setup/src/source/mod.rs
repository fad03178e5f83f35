//! The rules, skills, subagents, commands and servers under `.higpertext/`.

pub mod agent;
pub mod command;
pub mod rule;
pub mod server;
pub mod skill;

use std::collections::{BTreeMap, BTreeSet};

use htx_core::assistants::Assistants;
use htx_core::builtin::{self, ADAPTERS};
pub use htx_core::front_matter::{self, Table};
use htx_core::sources::Sources;
pub use htx_core::text::slug;
use htx_core::{assistants, declared};
use htx_spec::adapter::{Adapter, Dialect};
use htx_spec::{Document, Mistake, Mistakes, choices_hint};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Deeper than any real layout, and the end of a loop of links.
const DEEPEST: usize = 12;
const MOST_FILES: usize = 50_000;
pub const LITTER: [&str; 6] = [".git/", "node_modules/", "__pycache__/", ".venv/", ".DS_Store", "Thumbs.db"];

/// The names that a source may use.
pub struct Names {
    pub profiles: Vec<String>,
    pub assistants: Vec<String>,
    adapters: Assistants,
}

impl Names {
    pub fn built_in() -> Self {
        Self {
            profiles: Vec::new(),
            assistants: ADAPTERS.iter().map(|adapter| adapter.id.clone()).collect(),
            adapters: Assistants::default(),
        }
    }

    pub fn of(sources: &mut Sources) -> Self {
        let profiles = builtin::PROFILES.keys().cloned().chain(declared::profile_files(sources).into_keys()).collect();
        Self { profiles, assistants: assistants::ids(sources), adapters: Assistants::load(sources).unwrap_or_default() }
    }

    fn check_assistants<'a>(&self, ids: impl IntoIterator<Item = &'a String>, at: &str, document: &mut Document<'_>) {
        ids.into_iter()
            .filter_map(|id| assistants::unknown(id, &self.assistants))
            .for_each(|unknown| document.flag(at, unknown));
    }
}

/// Who gets something. An empty list means all.
#[derive(Clone, Debug, Default)]
pub struct Audience {
    pub profiles: Vec<String>,
    pub assistants: Vec<String>,
}

impl Audience {
    fn checked(profiles: &[String], assistants: &[String], names: &Names, document: &mut Document<'_>) -> Self {
        for name in profiles.iter().filter(|name| !names.profiles.contains(name)) {
            document.flag("profiles", format!("no profile is named `{name}`. {}", choices_hint(name, &names.profiles)));
        }
        names.check_assistants(assistants, "assistants", document);
        Self { profiles: profiles.to_vec(), assistants: assistants.to_vec() }
    }

    /// A profile gets what is meant for the profiles that it extends.
    pub fn has_profile(&self, lineage: &[String]) -> bool {
        self.profiles.is_empty() || self.profiles.iter().any(|name| lineage.contains(name))
    }

    pub fn has_assistant(&self, id: &String) -> bool {
        self.assistants.is_empty() || self.assistants.contains(id)
    }
}

/// A list, also when it is written as `a, b`.
pub fn list_of(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Null => Some(Vec::new()),
        Value::String(text) => Some(htx_core::text::split_list(text).map(str::to_owned).collect()),
        other => serde_json::from_value(other.clone()).ok(),
    }
}

fn list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    list_of(&Value::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("expected a list of strings"))
}

/// Settings that go to some assistants as they are.
#[derive(Clone, Debug, Default)]
pub struct Native(BTreeMap<String, Table>);

impl Native {
    /// Hands each of the `loose` keys to the assistants that understand it, under what `named` says for each.
    fn sorted(
        named: &BTreeMap<String, Table>,
        loose: &Table,
        keys: fn(&Dialect) -> &[String],
        names: &Names,
        document: &mut Document<'_>,
    ) -> Self {
        names.check_assistants(named.keys(), "native", document);
        let mut tables = BTreeMap::<String, Table>::new();
        for (key, value) in loose {
            let is_model =
                |adapter: &Adapter| value.as_str().is_some_and(|name| matches_any(&adapter.dialect.models, name));
            let takes = |adapter: &&Adapter| {
                if key == "model" { is_model(adapter) } else { keys(&adapter.dialect).contains(key) }
            };
            let takers: Vec<_> = names.adapters.all().filter(takes).collect();
            if takers.is_empty() && value != "inherit" {
                let known = ADAPTERS.iter().flat_map(|adapter| keys(&adapter.dialect)).map(String::as_str);
                let known: BTreeSet<_> =
                    known.chain(["description", "tools", "profiles", "assistants", "native"]).collect();
                let problem = match key.as_str() {
                    "model" => format!("no assistant is known to accept the model {value}."),
                    _ => format!("unknown key `{key}`. {}", choices_hint(key, known)),
                };
                document.flag(
                    key,
                    format!("{problem} One assistant's own setting goes under `native: {{ID: {{{key}: …}}}}`."),
                );
            }
            for adapter in takers {
                tables.entry(adapter.id.clone()).or_default().insert(key.clone(), value.clone());
            }
        }
        named.iter().for_each(|(id, table)| tables.entry(id.clone()).or_default().extend(table.clone()));
        Self(tables)
    }

    pub fn of(&self, adapter: &Adapter) -> Table {
        self.0.get(&adapter.id).cloned().unwrap_or_default()
    }

    /// The settings that start a program or skip an approval.
    fn needing_trust(&self, owner: &str, names: &Names) -> Vec<String> {
        names.adapters.all().flat_map(|adapter| needing_trust(adapter, &self.of(adapter), owner)).collect()
    }
}

fn needing_trust(adapter: &Adapter, table: &Table, owner: &str) -> Vec<String> {
    let risky = table.iter().filter(|(key, value)| {
        adapter.dialect.trusted_keys.contains(key)
            && adapter.dialect.read_only_when.get(*key).is_none_or(|narrow| *value != narrow)
    });
    risky.map(|(key, value)| format!("{owner} sets `{key}` in {}: {value}", adapter.name)).collect()
}

pub fn matches_any(globs: &[String], text: &str) -> bool {
    globs.iter().any(|glob| fast_glob::glob_match(glob, text))
}

/// Every file under `folder`, as a path from there.
pub fn files_under(sources: &mut Sources, folder: &str) -> Result<Vec<String>, Mistake> {
    let (mut files, mut waiting, mut seen) = (Vec::new(), vec![String::new()], 0);
    while let Some(within) = waiting.pop() {
        let listed = sources.list(format!("{folder}/{within}").trim_end_matches('/'));
        seen += listed.len();
        if seen > MOST_FILES || within.matches('/').count() > DEEPEST {
            let message =
                format!("it has over {MOST_FILES} entries or {DEEPEST} levels. Is a link in it going round in a loop?");
            return Err(Mistake::new(folder, 1, message));
        }
        for name in listed.into_iter().filter(|name| !LITTER.contains(&name.as_str())) {
            if name.ends_with('/') { &mut waiting } else { &mut files }.push(format!("{within}{name}"));
        }
    }
    files.sort_by(|left, right| left.trim_end_matches(".md").cmp(right.trim_end_matches(".md")));
    Ok(files)
}

/// A Markdown file of one of the folders.
pub struct Page<'a> {
    pub file: &'a str,
    /// Its path in the folder, without `.md`.
    pub name: &'a str,
    pub text: &'a str,
    pub names: &'a Names,
}

/// Parses each Markdown file under `folder`, and reports all that are wrong.
pub fn load_pages<T>(
    sources: &mut Sources,
    folder: &str,
    names: &Names,
    mistakes: &mut Mistakes,
    parse: fn(&Page<'_>) -> Result<T, Mistakes>,
) -> Vec<T> {
    let (mut items, mut slugs) = (Vec::new(), BTreeMap::new());
    for path in mistakes.keep(files_under(sources, folder)).unwrap_or_default() {
        let is_markdown = htx_core::filter::extension_of(&path).eq_ignore_ascii_case("md");
        if !is_markdown || htx_core::filter::name_of(&path).starts_with('.') {
            continue;
        }
        let (name, file) = (&path[..path.len() - 3], format!("{folder}/{path}"));
        if let Some(other) =
            slugs.insert(slug(name), file.clone()).or_else(|| slug(name).is_empty().then(|| "nothing".to_owned()))
        {
            mistakes.push(Mistake::new(&file, 1, format!("its name comes out the same as {other}. Rename it.")));
        }
        if let Some(text) = mistakes.keep(sources.text(&file)).flatten() {
            items.extend(mistakes.keep(parse(&Page { file: &file, name, text: &text, names })));
        }
    }
    items
}
