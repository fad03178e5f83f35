//! What holds right now: the project's declarations, limited by what a person has accepted.

use htx_spec::execution::Execution;
use htx_spec::hooks::TeamHook;
use htx_spec::permissions::Permissions;
use htx_spec::profile::Profile;

use crate::declared::{self, Environment, Selection};
use crate::policy::{self, Policy};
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
    sources: Sources,
    trust_revision: Result<i64>,
}

impl Settings {
    pub(crate) fn load(project: &Project, catalog: &Catalog, store: &Store) -> Self {
        let mut sources = Sources::new(project);
        let environment = Environment::load(&mut sources).map_err(Failure::from);
        let assistants = environment.as_ref().map(Environment::assistants).unwrap_or_default();
        let selection = environment.and_then(|found| Selection::load(found.profile_name()?, &mut sources, catalog));
        let trust = store.trust(project);
        let permissions = declared::permissions_text(&mut sources)
            .map_err(Failure::from)
            .and_then(|text| trust.parsed(&text, || Ok(Permissions::parse(declared::PERMISSIONS, &text)?)));
        let execution = crate::execution::load(&mut sources).map_err(Failure::from);
        let mut settings = Self {
            profile: Profile::empty(),
            declared_profile: selection.as_ref().map(|selection| selection.resolve(catalog)).map_err(Clone::clone),
            policy: Err(Failure::internal("the policy was not loaded")),
            declared_execution: execution.clone().unwrap_or_default(),
            execution,
            assistants,
            policy_problem: permissions.as_ref().err().cloned(),
            warnings: selection.iter().flat_map(|selection| selection.warnings.clone()).collect(),
            team_hooks: crate::team_hooks::load(&mut sources).map_err(Failure::from),
            loosenings: Vec::new(),
            sources,
            trust_revision: store.trust_revision(),
        };
        settings.policy = settings.settle_policy(project, &trust, permissions);
        settings.execution =
            settings.execution.clone().and_then(|declared| settings.settle_execution(&trust, declared));
        if let Ok(selection) = selection
            && let Err(failure) = settings.settle_profile(catalog, &trust, &selection)
        {
            settings.declared_profile = Err(failure);
        }
        settings
    }

    fn settle_policy(&mut self, project: &Project, trust: &Trust<'_>, declared: Result<Permissions>) -> Result<Policy> {
        let current = match declared {
            Ok(declared) => policy::with_resolved_roots(project, declared),
            Err(unreadable) => {
                let accepted = trust.accepted(Subject::Permissions)?.ok_or(unreadable)?;
                return Ok(Policy::new(project, accepted, None));
            }
        };
        let default = policy::with_resolved_roots(project, Permissions::default());
        let widenings = |accepted: &Permissions| policy::widenings(project, &current, accepted);
        let held = trust.settle(Subject::Permissions, &current, default, widenings)?.map(|(held, loosening)| {
            self.loosenings.push(loosening);
            held
        });
        Ok(Policy::new(project, current, held))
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

    fn settle_profile(&mut self, catalog: &Catalog, trust: &Trust<'_>, selection: &Selection) -> Result<()> {
        let current = self.declared_profile.clone()?;
        let widenings = |accepted: &Selection| {
            let reasons = current.widenings(&accepted.resolve(catalog));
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
        (is_settled || trust_is_unchanged()) && self.sources.are_unchanged()
    }

    pub fn offers(&self, tool: &Tool) -> bool {
        tool.spec.always || self.profile.tools.contains(&tool.spec.id)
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
            Ok(declared) => Failure::new(
                Code::NotInProfile,
                format!(
                    "The profile `{}` does not offer `{id}`. A person can add it, or run `htx profile load`.",
                    declared.name
                ),
            ),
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
            .collect();
        problems.dedup();
        problems
    }

    pub fn awaiting_trust(&self) -> Vec<String> {
        self.loosenings.iter().flat_map(|loosening| loosening.reasons.clone()).collect()
    }
}
