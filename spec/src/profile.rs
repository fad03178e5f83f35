//! Profiles: as written (`ProfileSpec`), and with their ancestors folded in (`Profile`).

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Document, Mistake, Mistakes, choices_hint};

/// The profile of a new project, and the most that a project gets without a person's consent.
pub const DEFAULT: &str = "developer";
const DEFAULT_OUTPUT_BYTES: usize = 24_000;
const OUTPUT_BYTES: std::ops::RangeInclusive<usize> = 2_000..=4_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProfileSpec {
    pub description: String,
    pub system_prompt: String,
    pub extends: Vec<String>,
    /// Tool ids; `*` stands for any run of characters.
    pub capabilities: Vec<String>,
    /// Inherited tools to take away.
    pub exclude: Vec<String>,
    pub rules: Vec<String>,
    /// Tools whose every call a person agrees to.
    pub confirm: Vec<String>,
    /// Tools that run without that, although they or an ancestor ask for it.
    pub no_confirm: Vec<String>,
    /// Offer nothing that writes: no such tool, and no such parameter.
    pub read_only: Option<bool>,
    /// Change nothing in the checkout, with our tools or the assistant's own. Tasks still change their worktrees.
    pub protect_checkout: Option<bool>,
    pub max_output_bytes: Option<usize>,
    /// False lets an assistant work on where `htx` is not installed.
    pub require_htx: Option<bool>,
    /// Built-in skills to render.
    pub playbooks: Vec<String>,
}

/// `src/config/profiles/NAME.json`, whose other keys mean nothing here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonProfile {
    description: String,
    system_prompt: String,
    capabilities: Vec<String>,
    rules: Vec<String>,
}

/// The names that a profile may use.
pub struct Known<'a> {
    pub tools: &'a [&'a str],
    /// How the ids of other tools start, which cannot be listed.
    pub open: &'a [String],
    pub profiles: &'a [String],
}

impl Known<'_> {
    fn has_match(&self, pattern: &str) -> bool {
        self.open.iter().any(|start| pattern.starts_with(start) || grants(pattern, start))
            || self.tools.iter().any(|id| grants(pattern, id))
    }
}

pub type Library = BTreeMap<String, ProfileSpec>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub name: String,
    pub description: String,
    pub system_prompt: String,
    pub rules: Vec<String>,
    pub tools: BTreeSet<String>,
    /// Patterns that will also grant tools added later.
    pub wildcards: BTreeSet<String>,
    /// Every pattern that grants.
    pub patterns: BTreeSet<String>,
    pub confirm: BTreeSet<String>,
    pub read_only: bool,
    pub protects_checkout: bool,
    pub max_output_bytes: usize,
    pub playbooks: BTreeSet<String>,
    pub require_htx: bool,
    /// This profile and all that it extends, ancestors first.
    pub lineage: Vec<String>,
}

pub fn grants(pattern: &str, id: &str) -> bool {
    pattern == id || (pattern.contains('*') && fast_glob::glob_match(pattern, id))
}

impl ProfileSpec {
    /// The profile, and the line of its `extends`.
    pub fn parse(file: &str, text: &str, known: &Known<'_>) -> Result<(Self, usize), Mistakes> {
        let mut extends_line = 1;
        let spec = Document::toml(file, text)?.decode(|spec: &mut Self, document| {
            extends_line = document.line("extends");
            spec.check(known, document);
        })?;
        Ok((spec, extends_line))
    }

    /// A JSON profile, and the capabilities in it that this program does not have.
    pub fn parse_json(file: &str, text: &str, known: &Known<'_>) -> Result<(Self, Vec<String>), Mistakes> {
        let JsonProfile { description, system_prompt, capabilities, rules } =
            Document::json(file, text)?.decode(|_, _| ())?;
        let (capabilities, unknown) = capabilities.into_iter().partition(|pattern| known.has_match(pattern));
        Ok((Self { description, system_prompt, capabilities, rules, ..Self::default() }, unknown))
    }

    /// Every pattern for tools in it.
    pub fn patterns(&self) -> impl Iterator<Item = &String> {
        self.capabilities.iter().chain(&self.exclude).chain(&self.confirm).chain(&self.no_confirm)
    }

    fn check(&self, known: &Known<'_>, document: &mut Document<'_>) {
        for (index, parent) in self.extends.iter().enumerate().filter(|(_, name)| !known.profiles.contains(name)) {
            let message = format!("no profile is named `{parent}`. {}", choices_hint(parent, known.profiles));
            document.flag(&format!("extends/{index}"), message);
        }
        for (key, patterns) in [
            ("capabilities", &self.capabilities),
            ("exclude", &self.exclude),
            ("confirm", &self.confirm),
            ("no_confirm", &self.no_confirm),
        ] {
            for (index, pattern) in patterns.iter().enumerate() {
                if !known.has_match(pattern) {
                    let message = format!("no tool matches `{pattern}`. {}", choices_hint(pattern, known.tools));
                    document.flag(&format!("{key}/{index}"), message);
                }
            }
        }
        let playbooks: Vec<_> = crate::builtin::playbooks().map(|(name, _)| name).collect();
        for (index, name) in self.playbooks.iter().enumerate().filter(|(_, name)| !playbooks.contains(&name.as_str())) {
            document.flag(
                &format!("playbooks/{index}"),
                format!("no playbook is named `{name}`. {}", choices_hint(name, &playbooks)),
            );
        }
        if self.max_output_bytes.is_some_and(|bytes| !OUTPUT_BYTES.contains(&bytes)) {
            let (least, most) = OUTPUT_BYTES.into_inner();
            document.flag("max_output_bytes", format!("`max_output_bytes` is between {least} and {most}."));
        }
    }
}

/// A mistake if following `extends` from `name` leads back to it.
pub fn cycle_through(name: &str, library: &Library, file: &str, line: usize) -> Option<Mistake> {
    let lineage = lineage(name, library);
    let closer = lineage.iter().find(|member| library[*member].extends.iter().any(|parent| parent == name))?;
    Some(Mistake::new(file, line, format!("`{name}` extends itself, through `{closer}`. Remove one of the links.")))
}

fn lineage(name: &str, library: &Library) -> Vec<String> {
    fn visit(name: &str, library: &Library, seen: &mut BTreeSet<String>, order: &mut Vec<String>) {
        let Some(spec) = library.get(name).filter(|_| seen.insert(name.to_owned())) else { return };
        for parent in &spec.extends {
            visit(parent, library, seen, order);
        }
        order.push(name.to_owned());
    }
    let mut order = Vec::new();
    visit(name, library, &mut BTreeSet::new(), &mut order);
    order
}

impl Profile {
    /// What holds when a project has no readable profile.
    pub fn empty() -> Self {
        Self { max_output_bytes: DEFAULT_OUTPUT_BYTES, require_htx: true, ..Self::default() }
    }

    /// Folds `name` and its ancestors together, each once, and expands their patterns over `tools`.
    /// `confirm` has the tools that ask for confirmation by default.
    pub fn resolve(name: &str, library: &Library, tools: &[&str], confirm: BTreeSet<String>) -> Self {
        let matching = |patterns: &[String]| -> BTreeSet<String> {
            let wanted = |id: &&&str| patterns.iter().any(|pattern| grants(pattern, id));
            tools.iter().filter(wanted).map(|id| (*id).to_owned()).collect()
        };
        let mut profile = Self { name: name.to_owned(), confirm, ..Self::empty() };
        let (lineage, mut said) = (lineage(name, library), BTreeSet::new());
        for spec in lineage.iter().map(|member| &library[member]) {
            profile.description.clone_from(&spec.description);
            if !spec.system_prompt.is_empty() {
                profile.system_prompt.clone_from(&spec.system_prompt);
            }
            profile.rules.extend(spec.rules.iter().filter(|rule| said.insert(*rule)).cloned());
            profile.tools = &(&profile.tools | &matching(&spec.capabilities)) - &matching(&spec.exclude);
            profile.wildcards.extend(spec.capabilities.iter().filter(|pattern| pattern.contains('*')).cloned());
            profile.patterns.retain(|granted| !spec.exclude.iter().any(|pattern| grants(pattern, granted)));
            profile.patterns.extend(spec.capabilities.iter().cloned());
            profile.confirm = &(&profile.confirm - &matching(&spec.no_confirm)) | &matching(&spec.confirm);
            profile.playbooks.extend(spec.playbooks.iter().cloned());
            profile.require_htx = spec.require_htx.unwrap_or(profile.require_htx);
            profile.read_only = spec.read_only.unwrap_or(profile.read_only);
            profile.protects_checkout = spec.protect_checkout.unwrap_or(profile.protects_checkout);
            profile.max_output_bytes = spec.max_output_bytes.unwrap_or(profile.max_output_bytes);
        }
        Self { lineage, ..profile }
    }

    /// What this profile allows and `accepted` does not, in words for a person.
    pub fn widenings(&self, accepted: &Self) -> Vec<String> {
        let tools = self
            .tools
            .difference(&accepted.tools)
            .filter(|id| !self.wildcards.contains(*id) || accepted.wildcards.contains(*id))
            .map(|id| format!("offers the tool `{id}`"));
        let wildcards = self.wildcards.difference(&accepted.wildcards).filter(|_| !accepted.wildcards.contains("*"));
        let unconfirmed = accepted.confirm.difference(&self.confirm).filter(|id| self.tools.contains(*id));
        tools
            .chain(wildcards.map(|pattern| format!("offers every tool that matches `{pattern}`, now or later")))
            .chain(unconfirmed.map(|id| format!("runs `{id}` without asking")))
            .chain((accepted.read_only && !self.read_only).then(|| "is no longer read-only".to_owned()))
            .chain(
                (accepted.protects_checkout && !self.protects_checkout)
                    .then(|| "no longer protects the checkout".to_owned()),
            )
            .collect()
    }

    /// Whether it could grant a tool whose id starts so, and which is not known yet.
    pub fn may_grant_from(&self, start: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.starts_with(start) || grants(pattern, start))
    }

    /// This profile, allowing only what `other` allows too.
    pub fn within(mut self, other: &Self) -> Self {
        self.tools.retain(|id| other.tools.contains(id));
        self.patterns.retain(|pattern| other.patterns.iter().any(|held| grants(held, pattern)));
        self.confirm.extend(other.confirm.iter().cloned());
        self.read_only |= other.read_only;
        self.protects_checkout |= other.protects_checkout;
        self
    }
}
