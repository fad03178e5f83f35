//! The user's own layer, under every project. Only a person can write it, so nothing in it needs trust.

use htx_spec::execution::Execution;
use htx_spec::permissions::Permissions;
use htx_spec::profile::Profile;

use crate::declared::{self, Environment, Selection};
use crate::sources::Sources;
use crate::store::Store;
use crate::{Catalog, Failure, Project, Result, execution};

#[derive(Default)]
pub struct Personal {
    pub permissions: Permissions,
    pub execution: Execution,
    /// Its active profile, and the tools that this can name.
    pub offer: Option<(Profile, Catalog)>,
}

impl Personal {
    /// Its roots and folders count from `project`, like the project's own.
    pub fn load(sources: &mut Sources, project: &Project, catalog: &Catalog, store: &Store) -> Result<Self> {
        let mut load = || {
            let name = Environment::load(sources)?.active_profile;
            let mut offer = |name: String| {
                let (catalog, mistakes) = catalog.extended(sources, Some(store));
                mistakes.or(())?;
                Ok::<_, Failure>((Selection::load(&name, sources, &catalog)?.resolve(&catalog), catalog))
            };
            let offer = name.map(&mut offer).transpose()?;
            let permissions = crate::policy::with_resolved_roots(project, declared::permissions(sources)?);
            Ok(Self { permissions, execution: execution::load(sources, project)?, offer })
        };
        load().map_err(|failure: Failure| Failure { message: sources.project.located(&failure.message), ..failure })
    }
}
