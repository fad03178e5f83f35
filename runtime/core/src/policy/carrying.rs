//! What the rules say about entries that are made, moved or removed along with a folder, or by a program.

use std::path::Path;

use htx_spec::tool::Access;

use super::pattern::Target;
use super::{Decision, Policy, paths};

/// Packages bring test keys and their authors' settings, which are nobody's secret and which no assistant loads.
const PACKAGE_FOLDERS: [&str; 2] = ["node_modules", "site-packages"];

impl Policy {
    /// The folder of installed packages, below the project's root, that holds `path`.
    pub fn packages_holding<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let folders = path.ancestors().skip(1).take_while(|folder| !self.project.root.starts_with(folder));
        folders.filter(|folder| PACKAGE_FOLDERS.iter().any(|name| folder.ends_with(name))).last()
    }

    /// The objection to making or removing the entry at `path`.
    pub fn altering(&self, path: &Path) -> Option<Decision> {
        let Some(packages) = self.packages_holding(path) else { return self.path_by_name(path, Access::Write) };
        let target = Target::new(&self.folded_root, path);
        let own = self.by_layer(|layer| layer.denial(&self.denials[..paths::FIXED_DENIALS], &target, usize::MAX));
        own.or_else(|| self.path_by_name(packages, Access::Write))
    }

    /// The objection to an entry's coming to `to`. It is taken (`Write`) or copied (`Read`) from somewhere, or is new.
    pub fn carrying(&self, from: Option<(&Path, Access)>, to: &Path, is_link: bool) -> Option<Decision> {
        let leaving = from.and_then(|(from, access)| {
            let stays_a_package = self.packages_holding(to).is_some() && self.altering(from).is_none();
            self.path_by_name(from, access).filter(|_| !stays_a_package)
        });
        let diverting = (is_link && self.packages_holding(to).is_none()).then(|| self.passing_through(to)).flatten();
        Decision::strictest([leaving, self.altering(to), diverting].into_iter().flatten())
    }

    /// The protection of a path that leads through the folder `path`. A link there would put any file at that path.
    pub fn passing_through(&self, path: &Path) -> Option<Decision> {
        let target = Target::new(&self.folded_root, path);
        let own_level = target.levels().next()?;
        self.protections().iter().find(|rule| rule.leads_through(own_level)).map(|rule| rule.decision.clone())
    }
}
