//! What holds right now: the project's declarations, limited by what a person has accepted.

use std::path::Path;

use htx_spec::execution::Execution;
use htx_spec::hooks::TeamHook;
use htx_spec::permissions::{Permissions, Verdict};
use htx_spec::profile::Profile;

use crate::declared::{self, Environment, Selection};
use crate::personal::Personal;
use crate::policy::{self, Decision, Policy};
use crate::sources::Sources;
use crate::store::{Store, Subject, Trust};
use crate::{Catalog, Code, Failure, Project, Result, Tool};

/// A declaration that allows more than the last accepted one, and is inert until a person trusts it.
pub struct Loosening {
    pub subject: Subject,
    /// The declaration exactly as it was judged, so that trusting it cannot accept a later edit.
    pub content: String,
    pub reasons: Vec<String>,
}

pub struct Settings {
    /// They are another checkout's, for one call.
    pub is_passing: bool,
    /// The profile that a remote caller was granted, which limits them, or why it cannot be read now.
    pub granted: Option<Result<Profile>>,
    /// The built-in tools, the project's and the user's own.
    pub catalog: Catalog,
    /// Why some of the project's tools are missing.
    pub catalog_problem: Option<Failure>,
    /// The profile in force. Empty when none can be read.
    pub profile: Profile,
    /// The profile as written, or why there is none.
    pub declared_profile: Result<Profile>,
    pub policy: Result<Policy>,
    /// What programs may do now, and what `execution.toml` asks for.
    pub execution: Result<Execution>,
    pub declared_execution: Execution,
    pub assistants: Vec<String>,
    /// Why `permissions.toml` is not the policy in force.
    pub policy_problem: Option<Failure>,
    pub team_hooks: Result<Vec<TeamHook>>,
    pub warnings: Vec<String>,
    pub loosenings: Vec<Loosening>,
    /// The project's, and those of the user's own layer.
    sources: Vec<Sources>,
    catalog_revision: u64,
    trust_revision: Result<i64>,
}

fn revision_of(catalog: &Catalog) -> u64 {
    catalog.extenders.iter().map(|extender| extender.revision()).sum()
}

impl Settings {
    pub(crate) fn load(project: &Project, catalog: &Catalog, store: &Store) -> Self {
        let (mut sources, catalog_revision) = (Sources::new(project), revision_of(catalog));
        let mut own_sources = Project::personal().ok().map(|layer| Sources::new(&layer));
        let personal = own_sources
            .as_mut()
            .map_or_else(|| Ok(Personal::default()), |own| Personal::load(own, project, catalog, store));
        let (catalog, mistakes) = catalog.extended(&mut sources, Some(store));
        let environment = Environment::load(&mut sources).map_err(Failure::from);
        let assistants = environment.as_ref().map(Environment::assistants).unwrap_or_default();
        let selection = environment.and_then(|found| Selection::load(found.profile_name()?, &mut sources, &catalog));
        let trust = store.trust(project);
        let permissions = declared::permissions_text(&mut sources)
            .map_err(Failure::from)
            .and_then(|text| trust.parsed(&text, || Ok(Permissions::parse(declared::PERMISSIONS, &text)?)));
        let execution = crate::execution::load(&mut sources, project).map_err(Failure::from);
        let mut settings = Self {
            is_passing: false,
            granted: None,
            profile: Profile::empty(),
            declared_profile: selection.as_ref().map(|selection| selection.resolve(&catalog)).map_err(Clone::clone),
            policy: Err(Failure::internal("the policy was not loaded")),
            declared_execution: execution.clone().unwrap_or_default(),
            execution,
            assistants,
            policy_problem: permissions.as_ref().err().cloned(),
            warnings: selection.iter().flat_map(|selection| selection.warnings.clone()).collect(),
            team_hooks: crate::team_hooks::load(&mut sources).map_err(Failure::from),
            loosenings: Vec::new(),
            sources: [sources].into_iter().chain(own_sources).collect(),
            catalog,
            catalog_problem: mistakes.or(()).err().map(Failure::from),
            catalog_revision,
            trust_revision: store.trust_revision(),
        };
        let personal = match personal {
            Ok(personal) => personal,
            Err(failure) => return Self { declared_profile: Err(failure.clone()), policy: Err(failure), ..settings },
        };
        settings.policy = settings.settle_policy(project, &trust, permissions, &personal.permissions);
        settings.execution = settings
            .execution
            .clone()
            .and_then(|declared| settings.settle_execution(&trust, declared))
            .map(|settled| settled.with(&personal.execution));
        settings.declared_execution = settings.declared_execution.with(&personal.execution);
        if let Ok(selection) = selection
            && let Err(failure) = settings.settle_profile(&trust, &selection)
        {
            settings.declared_profile = Err(failure);
        }
        personal.offer.into_iter().for_each(|(profile, catalog)| settings.add_personal(&trust, profile, &catalog));
        settings
    }

    /// No more than `granted` allowed when it was granted, and no more than the profile of that name allows now.
    pub(crate) fn within(mut self, granted: &Selection) -> Self {
        let now = Selection::load(&granted.name, &mut self.sources[0], &self.catalog);
        let now = now.map(|now| now.resolve(&self.catalog));
        let ceiling = granted.resolve(&self.catalog).within(now.as_ref().unwrap_or(&Profile::empty()));
        let max_output_bytes = self.profile.max_output_bytes.min(ceiling.max_output_bytes);
        let declared_profile = self.declared_profile.map(|declared| declared.within(&ceiling));
        Self {
            profile: Profile { max_output_bytes, ..self.profile.within(&ceiling) },
            declared_profile,
            granted: Some(now),
            ..self
        }
    }

    /// The user's own tools join the project's, and their profile holds in a project that has never had one.
    fn add_personal(&mut self, trust: &Trust<'_>, own: Profile, catalog: &Catalog) {
        let added = catalog
            .tools()
            .iter()
            .filter(|tool| own.tools.contains(&tool.spec.id) && self.catalog.add_shared((*tool).clone()).is_none());
        let added: Vec<_> = added
            .filter(|tool| tool.only_reads() || !self.profile.read_only)
            .map(|tool| tool.spec.id.clone())
            .collect();
        match &self.declared_profile {
            Ok(_) => {
                self.profile.confirm.extend(added.iter().filter(|id| own.confirm.contains(*id)).cloned());
                self.profile.tools.extend(added);
                self.profile.patterns.extend(catalog.open.iter().filter(|start| own.may_grant_from(start)).cloned());
            }
            Err(failure)
                if failure.code == Code::NotInProfile && trust.accepted::<Selection>(Subject::Profile) == Ok(None) =>
            {
                let is_own = |id: &String| {
                    catalog.find(id).zip(self.catalog.find(id)).is_some_and(|(own, found)| std::ptr::eq(own, found))
                };
                self.profile = Profile { tools: own.tools.iter().filter(|id| is_own(id)).cloned().collect(), ..own };
                self.declared_profile = Ok(self.profile.clone());
            }
            Err(_) => {}
        }
    }

    fn settle_policy(
        &mut self,
        project: &Project,
        trust: &Trust<'_>,
        declared: Result<Permissions>,
        personal: &Permissions,
    ) -> Result<Policy> {
        let current = match declared {
            Ok(declared) => policy::with_resolved_roots(project, declared),
            Err(unreadable) => {
                let accepted = trust.accepted(Subject::Permissions)?.ok_or(unreadable)?;
                return Ok(Policy::new(project, accepted, None, personal));
            }
        };
        let default = policy::with_resolved_roots(project, Permissions::default());
        let widenings = |accepted: &Permissions| policy::widenings(project, &current, accepted);
        let held = trust.settle(Subject::Permissions, &current, default, widenings)?.map(|(held, loosening)| {
            self.loosenings.push(loosening);
            held
        });
        Ok(Policy::new(project, current, held, personal))
    }

    fn settle_execution(&mut self, trust: &Trust<'_>, current: Execution) -> Result<Execution> {
        let default = crate::builtin::EXECUTION.clone();
        let Some((held, loosening)) =
            trust.settle(Subject::Execution, &current, default, |held| current.widenings(held))?
        else {
            return Ok(current);
        };
        self.loosenings.push(loosening);
        Ok(current.within(&held))
    }

    fn settle_profile(&mut self, trust: &Trust<'_>, selection: &Selection) -> Result<()> {
        let (current, catalog) = (self.declared_profile.clone()?, &self.catalog);
        let widenings = |accepted: &Selection| {
            let reasons = selection.widenings(accepted, catalog);
            reasons.iter().map(|reason| format!("profile `{}` {reason}", current.name)).collect()
        };
        self.profile = match trust.settle(Subject::Profile, selection, Selection::default(), widenings)? {
            None => current,
            Some((held, loosening)) => {
                self.loosenings.push(loosening);
                current.within(&held.resolve(catalog))
            }
        };
        Ok(())
    }

    pub(crate) fn are_current(&self, store: &Store) -> bool {
        // Trust given elsewhere matters only while something is held back.
        let is_settled = self.loosenings.is_empty() && self.problems().is_empty();
        let trust_is_unchanged = || self.trust_revision.is_ok() && store.trust_revision() == self.trust_revision;
        (is_settled || trust_is_unchanged())
            && revision_of(&self.catalog) == self.catalog_revision
            && self.sources.iter().all(Sources::are_unchanged)
    }

    /// The objection to changing `path`, where the profile leaves the checkout as it is.
    pub fn keeping_checkout(&self, project: &Project, path: &Path) -> Option<Decision> {
        let (rule, reason) = match (self.profile.read_only, self.profile.protects_checkout) {
            (true, _) => ("read-only", "The active profile changes nothing."),
            (_, true) => (
                "protected-checkout",
                "The active profile changes files only in a task's worktree, with agent_patch_apply.",
            ),
            _ => return None,
        };
        let decision =
            Decision { verdict: Verdict::Deny, code: Code::Denied, rule: rule.to_owned(), reason: reason.to_owned() };
        path.starts_with(&project.root).then_some(decision)
    }

    /// These settings for another checkout, with its policy.
    pub(crate) fn elsewhere(&self, policy: Policy, execution: Execution) -> Self {
        Self {
            is_passing: true,
            granted: self.granted.clone(),
            catalog: Catalog::default(),
            catalog_problem: None,
            profile: Profile { protects_checkout: false, ..self.profile.clone() },
            declared_profile: self.declared_profile.clone(),
            policy: Ok(policy),
            declared_execution: execution.clone(),
            execution: Ok(execution),
            assistants: Vec::new(),
            policy_problem: None,
            team_hooks: Ok(Vec::new()),
            warnings: Vec::new(),
            loosenings: Vec::new(),
            sources: Vec::new(),
            catalog_revision: 0,
            trust_revision: Ok(0),
        }
    }

    /// The tool of that id or MCP name.
    pub fn tool(&self, name: &str) -> Result<&Tool> {
        self.catalog.get(name).map_err(|unknown| match (&self.catalog_problem, self.troubles()) {
            (Some(problem), _) => Failure::new(
                problem.code,
                format!("`{}` is not available, perhaps because of this:\n{problem}", crate::text::shorten(name, 80)),
            ),
            (None, troubles) => Failure { message: [vec![unknown.message], troubles].concat().join("\n"), ..unknown },
        })
    }

    /// What is wrong with the servers that tools come from.
    pub fn troubles(&self) -> Vec<String> {
        let lost =
            self.granted.iter().filter_map(|granted| Some(format!("The granted profile: {}", granted.as_ref().err()?)));
        self.catalog.extenders.iter().flat_map(|extender| extender.troubles()).chain(lost).collect()
    }

    pub fn offers(&self, tool: &Tool) -> bool {
        (tool.spec.always && (tool.only_reads() || self.granted.is_none()))
            || self.profile.tools.contains(&tool.spec.id)
    }

    /// Why `tool` is not offered.
    pub(crate) fn refusal_of(&self, tool: &Tool) -> Failure {
        let id = &tool.spec.id;
        match &self.declared_profile {
            Err(problem) => Failure::new(problem.code, format!("`{id}` needs a readable profile. {problem}")),
            Ok(declared) if declared.tools.contains(id) => Failure::new(
                Code::NeedsTrust,
                format!(
                    "The profile now offers `{id}`, but no person has accepted that. Ask the user to run `htx trust`."
                ),
            ),
            Ok(_) if self.granted.is_some() => Failure::new(
                Code::NotInProfile,
                format!(
                    "`{id}` is beyond this connection's grant or the project's profile. The server's owner can widen them."
                ),
            ),
            Ok(declared) => {
                let offers = |name: &&String| {
                    Selection { name: (*name).clone(), ..Selection::default() }
                        .resolve(&self.catalog)
                        .tools
                        .contains(id)
                };
                let other = crate::builtin::PROFILES.keys().filter(offers).min_by_key(|name| *name == "full");
                let switch = other.map(|name| format!(", or run `htx profile load {name}`")).unwrap_or_default();
                let message =
                    format!("The profile `{}` does not offer `{id}`. A person can add it{switch}.", declared.name);
                Failure::new(Code::NotInProfile, message)
            }
        }
    }

    /// Why the profile or the policy is not as the project declares it.
    pub fn problems(&self) -> Vec<&Failure> {
        let policy = self.policy_problem.as_ref().or(self.policy.as_ref().err());
        let mut problems: Vec<_> = self
            .declared_profile
            .as_ref()
            .err()
            .into_iter()
            .chain(policy)
            .chain(self.team_hooks.as_ref().err())
            .chain(self.execution.as_ref().err())
            .chain(&self.catalog_problem)
            .collect();
        problems.dedup();
        problems
    }

    pub fn awaiting_trust(&self) -> Vec<String> {
        self.loosenings.iter().flat_map(|loosening| loosening.reasons.clone()).collect()
    }
}
