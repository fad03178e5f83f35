//! What to serve: the flags, over `oauth.toml`, over the current project.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use htx_access::settings::Settings;
use htx_core::{Catalog, Engine, Project, Result, project};

pub struct Choice {
    pub settings: Settings,
    pub projects: Vec<Project>,
    /// Those of `htx serve` that make this choice again. What the file says is left to it, so a restart picks up an edit.
    flags: Vec<String>,
}

impl Choice {
    pub fn new(named: &[PathBuf], port: Option<u16>, current: &Project) -> Result<Self> {
        let mut settings = Settings::load()?;
        settings.port = port.unwrap_or(settings.port);
        let home = project::user_home().unwrap_or(Path::new("."));
        let listed: Vec<PathBuf> = settings.projects.iter().map(|path| project::expand_tilde(home, path)).collect();
        let mut projects = match if named.is_empty() { &listed } else { named } {
            [] => vec![current.clone()],
            roots => roots.iter().map(|root| Project::at(root)).collect::<Result<_>>()?,
        };
        let mut seen = HashSet::new();
        projects.retain(|project| seen.insert(project.root.clone()));
        let unlisted = projects.iter().filter(|_| !named.is_empty() || listed.is_empty());
        let flags = unlisted.map(|project| format!("--project={}", project.root.display()));
        Ok(Self { flags: flags.chain(port.map(|port| format!("--port={port}"))).collect(), settings, projects })
    }

    /// For a supervisor, once it is known that the server would start.
    pub fn flags(self, catalog: impl Fn() -> Catalog) -> Result<Vec<String>> {
        self.projects.into_iter().try_for_each(|project| crate::expect_servable(&Engine::new(project, catalog())))?;
        Ok(self.flags)
    }
}
