//! Everything that a render depends on, read from committed files alone.

use std::collections::BTreeSet;

use htx_core::assistants::Assistants;
use htx_core::declared::{self, Environment, Selection};
use htx_core::secrets::findings;
use htx_core::sources::Sources;
use htx_core::transaction::Content;
use htx_core::{Catalog, Code, Failure, Project, Result};
use htx_spec::adapter::{Adapter, Feature, Support};
use htx_spec::permissions::{Permissions, Verdict};
use htx_spec::profile::Profile;
use htx_spec::{Mistake, Mistakes};
use serde_json::{Value, json};

use crate::source::agent::{self, Agent};
use crate::source::command::{self, Command};
use crate::source::rule::{self, Rule};
use crate::source::server::{self, Server};
use crate::source::skill::{self, Skill};
use crate::source::{LITTER, Names, load_pages};

/// The instructions name no more, since a client lists them all anyway.
const MOST_NAMED_TOOLS: usize = 80;

pub struct Model {
    project: Project,
    /// For the assistants' user-level files.
    pub is_global: bool,
    pub adapters: Assistants,
    pub assistants: Vec<String>,
    pub profile: Profile,
    pub permissions: Permissions,
    pub tools: Vec<Value>,
    pub rules: Vec<Rule>,
    pub skills: Vec<Skill>,
    pub agents: Vec<Agent>,
    pub commands: Vec<Command>,
    pub servers: Vec<Server>,
    pub warnings: Vec<String>,
}

impl Model {
    /// Fails with every mistake in every source, also in those that the active profile does not use.
    pub fn load(sources: &mut Sources, catalog: &Catalog) -> Result<Self> {
        let (mut mistakes, mut warnings) = (Mistakes::default(), Vec::new());
        let (names, is_global) = (Names::of(sources), sources.project.personal.is_some());
        let adapters = mistakes.keep(Assistants::load(sources)).unwrap_or_default();
        let permissions = mistakes.keep(declared::permissions(sources)).unwrap_or_default();
        mistakes.keep(htx_core::team_hooks::load(sources));
        // What is rendered gets committed, so it must hold nothing that was kept out of git.
        let ignored = sources.hide_ignored(&[rule::FOLDER, agent::FOLDER, command::FOLDER, skill::FOLDER]).iter();
        let ignored = ignored.filter(|path| !LITTER.iter().any(|name| path.ends_with(name)));
        warnings.extend(ignored.map(|path| {
            format!("{path} is left out, since git ignores it. Your own rules go in the `--global` layer.")
        }));
        let misnamed = sources
            .list(rule::FOLDER)
            .into_iter()
            .filter(|name| [".mdc", ".txt", ".markdown"].iter().any(|ending| name.ends_with(ending)));
        warnings.extend(misnamed.map(|name| format!("{}/{name} is left out. Give it the ending .md.", rule::FOLDER)));
        let mut rules = load_pages(sources, rule::FOLDER, &names, &mut mistakes, Rule::parse);
        let mut agents = load_pages(sources, agent::FOLDER, &names, &mut mistakes, Agent::parse);
        let mut commands = load_pages(sources, command::FOLDER, &names, &mut mistakes, Command::parse);
        let mut skills = skill::load_all(sources, &names, &mut mistakes, &mut warnings);
        let mut servers = mistakes.keep(server::load(sources)).unwrap_or_default();
        for server in servers.iter().filter(|server| !server.is_proxied() && !is_global) {
            if let Some(secret) = findings::in_text(json!(server).to_string().as_bytes(), server::FILE, 1).first() {
                let advice = "Write `${NAME}` for it, and set that variable";
                mistakes.push(Mistake::new(
                    server::FILE,
                    1,
                    format!(
                        "the server `{}` holds a secret ({}), which each assistant's file would get. {advice}.",
                        server.name, secret.rule.name
                    ),
                ));
            }
        }
        let (catalog, in_tools) = &catalog.extended(sources, None);
        mistakes.absorb(in_tools.clone());
        let chosen = Environment::load(sources).map_err(Failure::from).and_then(|environment| {
            Ok((Selection::load(environment.profile_name()?, sources, catalog)?, environment.assistants()))
        });
        let (selection, assistants) = match chosen {
            Err(failure) if !mistakes.is_empty() => {
                return Err(Failure::new(Code::InvalidConfig, format!("{failure}\n{mistakes}")));
            }
            chosen => mistakes.or(chosen?)?,
        };
        let profile = selection.resolve(catalog);
        rules.retain(|rule| rule.audience.has_profile(&profile.lineage) && !rule.body.is_empty());
        rules.retain(|rule| assistants.iter().any(|id| rule.audience.has_assistant(id)));
        // A user-level file serves every project, so a folder is only a condition there.
        rules
            .iter_mut()
            .filter(|_| is_global)
            .for_each(|rule| (rule.paths, rule.folder) = (rule.scope(), String::new()));
        agents.retain(|agent| agent.audience.has_profile(&profile.lineage));
        commands.retain(|command| command.audience.has_profile(&profile.lineage));
        skills.retain(|skill| skill.audience.has_profile(&profile.lineage));
        for (name, text) in htx_spec::builtin::playbooks().filter(|(name, _)| profile.playbooks.contains(*name)) {
            if skills.iter().all(|own| own.name != name) {
                let files = [(skill::MAIN.to_owned(), Content { bytes: text.into(), executable: false })];
                skills.push(Skill::new("playbooks", name, files.into(), &names)?);
            }
        }
        for proxied in servers.extract_if(.., |server| server.is_proxied()) {
            let start = proxied.id_start();
            if !profile.may_grant_from(&start) {
                warnings.push(format!(
                    "No tool of the server `{}` is offered. Add \"{start}*\" to the profile's capabilities, or set \"proxy\": false to give it to the assistants directly.",
                    proxied.name
                ));
            }
        }
        warnings.extend(selection.warnings);
        let granted = catalog
            .tools()
            .iter()
            .filter(|tool| profile.tools.contains(&tool.spec.id) && !is_global)
            .take(MOST_NAMED_TOOLS);
        let tools = granted.map(|tool| json!({"name": tool.name, "purpose": tool.spec.purpose()})).collect();
        Ok(Self {
            project: sources.project.clone(),
            is_global,
            adapters,
            assistants,
            profile,
            permissions,
            tools,
            rules,
            skills,
            agents,
            commands,
            servers,
            warnings,
        })
    }

    pub fn rule_count(&self) -> usize {
        self.profile.rules.len() + self.rules.len()
    }

    /// Whether every assistant of the project gets `rule`, so that it can stand in a file that they share.
    pub fn is_shared(&self, rule: &Rule) -> bool {
        self.assistants.iter().all(|id| rule.audience.has_assistant(id))
    }

    /// What is rendered only once a person has trusted it.
    pub fn needing_trust(&self) -> BTreeSet<String> {
        let pages = self
            .skills
            .iter()
            .map(|skill| &skill.needs_trust)
            .chain(self.agents.iter().map(|agent| &agent.needs_trust));
        let pages = pages.chain(self.commands.iter().map(|command| &command.needs_trust)).flatten().cloned();
        let adapters = self.adapters.custom.iter().map(|custom| custom.needs_trust.clone());
        pages
            .chain(self.servers.iter().flat_map(|server| server::needs_trust(&self.project, server)))
            .chain(adapters)
            .collect()
    }

    pub fn drop_all_needing(&mut self, untrusted: &BTreeSet<String>) {
        let is_clear = |needs: &[String]| !needs.iter().any(|need| untrusted.contains(need));
        self.skills.retain(|skill| is_clear(&skill.needs_trust));
        self.agents.retain(|agent| is_clear(&agent.needs_trust));
        self.commands.retain(|command| is_clear(&command.needs_trust));
        self.servers.retain(|server| is_clear(server::needs_trust(&self.project, server).as_slice()));
    }

    /// Whether `adapter` has a way of its own to limit a rule to some paths.
    pub fn has_scopes(&self, adapter: &Adapter) -> bool {
        !self.is_global && adapter.support(Feature::RuleScopes) == Support::Enforced
    }

    /// A shared file states the conditions of scoped rules if any assistant has no other way to get them.
    pub fn states_conditions(&self) -> bool {
        self.assistants.iter().filter_map(|id| self.adapters.get(id)).any(|adapter| !self.has_scopes(adapter))
    }

    /// The features that this project uses.
    pub fn features(&self) -> Vec<Feature> {
        let has_verdict = |verdict| self.permissions.commands.iter().any(|rule| rule.verdict == verdict);
        let used = [
            (Feature::Rules, true),
            (Feature::RuleScopes, self.rules.iter().any(|rule| !rule.paths.is_empty())),
            (Feature::Skills, !self.skills.is_empty()),
            (Feature::ManualSkills, self.skills.iter().any(|skill| skill.is_manual)),
            (Feature::Subagents, !self.agents.is_empty()),
            (Feature::ToolLimits, self.agents.iter().any(|agent| agent.limits.is_some())),
            (Feature::Commands, !self.commands.is_empty()),
            (Feature::Servers, true),
            (Feature::DeniedPaths, !self.permissions.deny.is_empty()),
            (Feature::DeniedCommands, has_verdict(Verdict::Deny)),
            (Feature::AskedCommands, has_verdict(Verdict::Ask)),
        ];
        used.into_iter().filter_map(|(feature, is_used)| is_used.then_some(feature)).collect()
    }
}
