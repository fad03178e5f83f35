//! The source checkout's `verification.toml` and `agent_runtime.toml`.

use std::path::PathBuf;
use std::sync::Arc;

use htx_core::project::resolve;
use htx_core::sources::Sources;
use htx_core::store::{self, Store};
use htx_core::{Call, Catalog, Code, Extender, Failure, Project, Result};
use htx_spec::agent::{Check, RUNTIME, Runtime, VERIFICATION, Verification};
use htx_spec::{Mistakes, choices_hint};
use serde_json::json;

pub struct Config {
    pub verification: Verification,
    pub runtime: Runtime,
}

/// Folders are spelled as where they lead, so that swapping in a link is a change like any other.
fn resolved(project: &Project, folders: &mut [String]) {
    folders.iter_mut().for_each(|folder| *folder = project.resolved(folder));
}

fn need_of(name: &str, check: &Check) -> String {
    format!("verification.toml has the profile `{name}`: {}", json!(check))
}

impl Config {
    fn read(sources: &mut Sources) -> Result<Self, Mistakes> {
        let mut verification = Verification::parse(&sources.text(VERIFICATION)?.unwrap_or_default())?;
        let mut runtime = Runtime::parse(sources.text(RUNTIME)?.as_deref().unwrap_or(htx_config::AGENT_RUNTIME))?;
        verification.profiles.values_mut().for_each(|check| resolved(&sources.project, &mut check.caches));
        resolved(&sources.project, &mut runtime.caches);
        resolved(&sources.project, runtime.root.as_mut_slice());
        Ok(Self { verification, runtime })
    }

    pub fn load(project: &Project) -> Result<Self> {
        Ok(Self::read(&mut Sources::new(project))?)
    }

    /// One for the whole file, so that dropping a required profile is a change too.
    fn verification_need(&self) -> Option<String> {
        let profiles: Vec<_> = self.verification.profiles.iter().map(|(name, check)| need_of(name, check)).collect();
        (!profiles.is_empty()).then(|| profiles.join("; "))
    }

    fn runtime_need(&self) -> Option<String> {
        let reads =
            if self.runtime.copy.is_empty() { "" } else { ", and so lets an agent's code read the copied files" };
        (self.runtime != Runtime::default()).then(|| format!("agent_runtime.toml is {}{reads}", json!(self.runtime)))
    }

    pub fn expect_trusted_verification(&self, call: &Call<'_>) -> Result<()> {
        let missing = || {
            Failure::new(
                Code::InvalidConfig,
                format!("The project has no verification profile. Ask the user to add one to {VERIFICATION}."),
            )
        };
        call.expect_trusted(&self.verification_need().ok_or_else(missing)?, VERIFICATION)
    }

    pub fn trusted_check(&self, call: &Call<'_>, name: &str) -> Result<&Check> {
        self.expect_trusted_verification(call)?;
        let profiles = &self.verification.profiles;
        profiles.get(name).ok_or_else(|| {
            Failure::invalid(format!(
                "No verification profile is named `{name}`. {}",
                choices_hint(name, profiles.keys())
            ))
        })
    }

    pub fn trusted_runtime(&self, call: &Call<'_>) -> Result<&Runtime> {
        self.runtime_need().map_or(Ok(()), |need| call.expect_trusted(&need, RUNTIME)).map(|()| &self.runtime)
    }

    /// The folder of this project's worktrees.
    pub fn folder(&self, call: &Call<'_>) -> Result<PathBuf> {
        let (project, home) = (call.project(), store::home()?);
        let beside =
            || home.with_file_name(format!("{}-tasks", home.file_name().unwrap_or_default().to_string_lossy()));
        let root = self.trusted_runtime(call)?.root.as_ref().map_or_else(beside, |root| project.absolute(root));
        let root = resolve(&root).map_err(Failure::io("follow", root.display()))?;
        if root.starts_with(project.checkout().unwrap_or(&project.root))
            || call.policy()?.path_by_name(&root, htx_spec::tool::Access::Write).is_some()
        {
            let message = format!(
                "Worktrees cannot be made in `{}`, which is in the checkout or protected. Set `root` in {RUNTIME}.",
                root.display()
            );
            return Err(Failure::new(Code::InvalidConfig, message));
        }
        let name = htx_core::text::slug(&project.root.file_name().unwrap_or_default().to_string_lossy());
        Ok(root.join(format!("{name}-{}", htx_core::path_id(&project.root))))
    }
}

/// Adds no tool. It has the two files checked with the rest, and shown by `htx trust`.
pub struct Configuration;

impl Extender for Configuration {
    fn extend(&self, catalog: &mut Catalog, sources: &mut Sources, _: Option<&Store>) -> Result<(), Mistakes> {
        let config = Config::read(sources)?;
        for need in config.verification_need().into_iter().chain(config.runtime_need()) {
            catalog.needs_trust.push(Arc::new(move || Some(need.clone())));
        }
        Ok(())
    }
}
