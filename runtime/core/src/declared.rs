//! What a project's committed files ask for, before any question of trust.

use std::collections::{BTreeMap, BTreeSet};

use htx_spec::permissions::Permissions;
use htx_spec::profile::{self, Known, Library, Profile, ProfileSpec};
use htx_spec::{Document, Mistake, Mistakes, choices_hint};
use serde::{Deserialize, Serialize};

use crate::sources::Sources;
use crate::{Catalog, Code, Failure, Origin, Result, Tool, builtin};

pub const ENVIRONMENT: &str = ".higpertext/config/environment.json";
pub const PERMISSIONS: &str = ".higpertext/config/permissions.toml";
pub const PROFILES: &str = ".higpertext/profiles";
const JSON_PROFILES: &str = "src/config/profiles";

/// The keys of `environment.json` that mean something here. Others are left alone.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Environment {
    pub active_profile: Option<String>,
    pub assistants: Option<Vec<String>>,
}

impl Environment {
    pub fn load(sources: &mut Sources) -> Result<Self, Mistakes> {
        let text = sources.text(ENVIRONMENT)?.unwrap_or_default();
        Document::json(ENVIRONMENT, &text)?.decode(|environment: &mut Self, document| {
            environment.active_profile.take_if(|name| name.trim().is_empty());
            for (index, id) in environment.assistants.iter().flatten().enumerate() {
                if let Some(unknown) = unknown_assistant(id, sources) {
                    document.flag(&format!("assistants/{index}"), unknown);
                }
            }
        })
    }

    /// The project's assistants: all that are not opt-in, unless it lists some.
    pub fn assistants(&self) -> Vec<String> {
        let usual = builtin::ADAPTERS.iter().filter(|adapter| !adapter.opt_in);
        self.assistants.clone().unwrap_or_else(|| usual.map(|adapter| adapter.id.clone()).collect())
    }

    pub fn profile_name(&self) -> Result<&str> {
        self.active_profile.as_deref().ok_or_else(|| {
            let message = format!("No profile is active: {ENVIRONMENT} names none. Run `htx init` in the project.");
            Failure::new(Code::NotInProfile, message)
        })
    }
}

/// What is wrong with `id`, if no assistant has it.
pub fn unknown_assistant(id: &str, sources: &mut Sources) -> Option<String> {
    builtin::adapter(id).err().and_then(|_| crate::assistants::unknown(id, &crate::assistants::ids(sources)))
}

pub fn permissions(sources: &mut Sources) -> Result<Permissions, Mistakes> {
    Permissions::parse(PERMISSIONS, &permissions_text(sources)?)
}

pub(crate) fn permissions_text(sources: &mut Sources) -> Result<String, Mistakes> {
    text_of(sources, PERMISSIONS, ".higpertext/permissions.toml")
}

/// The text of `file`, if any. Rules under a like name or at `misplaced` must not go unenforced without a word.
pub(crate) fn text_of(sources: &mut Sources, file: &str, misplaced: &str) -> Result<String, Mistakes> {
    let (folder, name) = file.rsplit_once('/').unwrap_or_default();
    let stem = name.trim_end_matches(".toml").trim_end_matches('s');
    let is_misnamed = |other: &String| {
        let (own, ending) = other.split_once('.').unwrap_or((other, ""));
        own.trim_end_matches('s').eq_ignore_ascii_case(stem)
            && ["", "toml", "toml.txt", "tml", "json", "yml", "yaml"].contains(&ending)
    };
    let text = sources.text(file)?;
    let misnamed = text.is_none().then(|| sources.list(folder).into_iter().find(is_misnamed)).flatten();
    match sources.text(misplaced)?.map(|_| misplaced.to_owned()).or(misnamed.map(|name| format!("{folder}/{name}"))) {
        Some(stray) => {
            Err(Mistake::new(stray, 1, format!("this file is not read. Move what it says to {file}.")).into())
        }
        None => Ok(text.unwrap_or_default()),
    }
}

/// A profile's name with the project's own definitions that it needs. Built-in ones stay names, so that accepting
/// one covers what it becomes in a later release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub name: String,
    pub own: Library,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

impl Default for Selection {
    fn default() -> Self {
        Self { name: profile::DEFAULT.to_owned(), own: Library::new(), warnings: Vec::new() }
    }
}

/// The file of each profile that the project defines.
pub fn profile_files(sources: &mut Sources) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for (folder, extension) in [(JSON_PROFILES, ".json"), (PROFILES, ".toml")] {
        for file in sources.list(folder) {
            if let Some(name) = file.strip_suffix(extension).filter(|name| !name.starts_with('.')) {
                files.insert(name.to_owned(), format!("{folder}/{file}"));
            }
        }
    }
    files
}

impl Selection {
    pub fn load(name: &str, sources: &mut Sources, catalog: &Catalog) -> Result<Self> {
        let (files, catalog) = (profile_files(sources), &catalog.for_project(sources)?);
        let mut names: Vec<String> = builtin::PROFILES.keys().chain(files.keys()).cloned().collect();
        names.sort();
        names.dedup();
        if !names.iter().any(|known| known == name) {
            let message = format!("No profile is named `{name}`. {}", choices_hint(name, &names));
            return Err(Failure::new(Code::UnknownProfile, message));
        }
        let known = Known { tools: &catalog.ids(), open: &catalog.open, profiles: &names };
        let mut selection = Self { name: name.to_owned(), ..Self::default() };
        let (mut wanted, mut lines, mut mistakes) = (vec![name.to_owned()], BTreeMap::new(), Mistakes::default());
        while let Some(name) = wanted.pop() {
            let Some(file) = files.get(&name).filter(|_| !lines.contains_key(&name)) else { continue };
            let read = mistakes.keep(selection.read(&name, file, sources, &known));
            lines.insert(name.clone(), read.as_ref().map_or(1, |(_, line)| *line));
            if let Some((spec, _)) = read {
                wanted.extend(spec.extends.iter().cloned());
                selection.own.insert(name, spec);
            }
        }
        for (name, line) in &lines {
            if let Some(cycle) = profile::cycle_through(name, &selection.own, &files[name], *line) {
                mistakes.push(cycle);
            }
        }
        Ok(mistakes.or(selection)?)
    }

    fn read(
        &mut self,
        name: &str,
        file: &str,
        sources: &mut Sources,
        known: &Known<'_>,
    ) -> Result<(ProfileSpec, usize), Mistakes> {
        let text = sources.text(file)?.unwrap_or_default();
        if file.ends_with(".json") {
            let (spec, unknown) = ProfileSpec::parse_json(file, &text, known)?;
            if !unknown.is_empty() {
                self.warnings.push(format!("{file}: left out, since htx has no such tools: {}.", unknown.join(", ")));
            }
            Ok((spec, 1))
        } else if builtin::PROFILES.contains_key(name) {
            let message =
                format!("`{name}` is a built-in profile. Rename this file, and write extends = [\"{name}\"].");
            Err(Mistake::new(file, 1, message).into())
        } else {
            ProfileSpec::parse(file, &text, known)
        }
    }

    /// What it allows that the default profile does not.
    pub fn beyond_default(&self, catalog: &Catalog) -> Vec<String> {
        self.widenings(&Self::default(), catalog)
    }

    /// What it allows that `accepted` does not. Other than built-in tools come and go, so each pattern that is about
    /// them counts as a tool itself, both as one that asks by default and as one that does not.
    pub fn widenings(&self, accepted: &Self, catalog: &Catalog) -> Vec<String> {
        let built_in = || catalog.tools().iter().filter(|tool| tool.origin == Origin::BuiltIn);
        let patterns = self.own.values().chain(accepted.own.values()).flat_map(ProfileSpec::patterns);
        let others: Vec<_> =
            patterns.filter(|pattern| !built_in().any(|tool| profile::grants(pattern, &tool.spec.id))).collect();
        let ids: Vec<_> =
            built_in().map(|tool| &tool.spec.id).chain(others.iter().copied()).map(String::as_str).collect();
        let mut found = Vec::new();
        for asking in [&others[..0], &others] {
            let confirm: BTreeSet<_> = built_in()
                .filter(|tool| tool.spec.confirm)
                .map(|tool| &tool.spec.id)
                .chain(asking.iter().copied())
                .cloned()
                .collect();
            let [now, before] = [self, accepted].map(|selection| {
                selection.resolve_over(&ids, confirm.clone(), |id| {
                    catalog.find(id).filter(|tool| tool.origin == Origin::BuiltIn)
                })
            });
            found.extend(
                now.widenings(&before).into_iter().filter(|reason| !found.contains(reason)).collect::<Vec<_>>(),
            );
        }
        found
    }

    pub fn resolve(&self, catalog: &Catalog) -> Profile {
        let confirm =
            catalog.tools().iter().filter(|tool| tool.spec.confirm).map(|tool| tool.spec.id.clone()).collect();
        self.resolve_over(&catalog.ids(), confirm, |id| catalog.find(id))
    }

    fn resolve_over<'c>(
        &self,
        ids: &[&str],
        confirm: BTreeSet<String>,
        find: impl Fn(&str) -> Option<&'c Tool>,
    ) -> Profile {
        let mut library = builtin::PROFILES.clone();
        library.extend(self.own.clone());
        let mut profile = Profile::resolve(&self.name, &library, ids, confirm);
        let read_only = profile.read_only;
        profile.tools.retain(|id| find(id).is_none_or(|tool| !tool.spec.always && (tool.only_reads() || !read_only)));
        profile
    }
}
