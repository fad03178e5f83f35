//! What a program sees of the filesystem.

use std::fs;
use std::path::{Component, Path, PathBuf};

use htx_core::project::{outermost, resolve, slashed, user_home};
use htx_core::{Failure, Result, sources, store, text};
use htx_sandbox::{Cover, Covering, Grant, Tree, View};
use htx_spec::permissions::{Anchor, anchored};
use htx_spec::tool::Access;

use crate::run::Job;
use crate::survey::{Closed, Closure};
use crate::{RULES, scrub, toolchains};

const DEEPEST_MODULE: u8 = 32;

const MOST_LINKS: usize = 40;
/// Never shown with `/`: the sandbox has its own, and the last holds the sockets of daemons.
const OWN_FOLDERS: [&str; 4] = ["/proc", "/dev", "/sys", "/run"];

fn is_scrubbed(path: &Path) -> bool {
    RULES.scrubbed.iter().any(|glob| fast_glob::glob_match(glob, slashed(path).as_ref()))
}

/// `real` without its credentials.
fn scrubbed(real: &Path) -> Cover {
    let with = sources::fetch(real).map_or(Covering::Hidden, |bytes| {
        scrub::configuration(&text::decode(&bytes)).map_or(Covering::ReadOnly, Covering::Text)
    });
    Cover { path: real.into(), with }
}

pub fn cover(closed: &Closed) -> Cover {
    match closed.closure {
        Closure::Denied if is_scrubbed(closed.path()) && !closed.path().is_symlink() => scrubbed(closed.path()),
        Closure::Denied | Closure::Socket => Cover { path: closed.path().into(), with: Covering::Hidden },
        Closure::Protected => Cover { path: closed.path().into(), with: Covering::ReadOnly },
    }
}

/// Where `path` leads, if anywhere, and each link on the way with its target.
fn trace(path: &Path) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
    path.metadata().ok()?;
    let (mut real, mut links, mut rest) = (PathBuf::new(), Vec::new(), path.to_owned());
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return Some((real, links)) };
        let mut after = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(real.pop()),
            _ => real.push(part),
        }
        if let Ok(target) = fs::read_link(&real) {
            after = target.join(after);
            links.push((real.clone(), target));
            real.pop();
        }
        rest = (links.len() <= MOST_LINKS).then_some(after)?;
    }
}

struct Builder<'a> {
    job: &'a Job<'a>,
    view: View,
    covers: Vec<Cover>,
}

impl Builder<'_> {
    /// What the trees so far allow at `path`.
    fn grant_at(&self, path: &Path) -> Grant {
        let holding = self.view.trees.iter().filter(|tree| path.starts_with(&tree.path));
        holding.max_by_key(|tree| (tree.path.as_os_str().len(), tree.grant)).map_or(Grant::Nothing, |tree| tree.grant)
    }

    fn add(&mut self, path: PathBuf, grant: Grant) {
        if path.parent().is_none() {
            let inside = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            return inside
                .filter(|path| !OWN_FOLDERS.iter().any(|own| path == Path::new(own)))
                .for_each(|path| _ = self.follow(&path, grant, |_| true));
        }
        if self.grant_at(&path) < grant && path.exists() {
            self.view.trees.retain(|tree| !tree.path.starts_with(&path) || tree.grant > grant);
            self.view.trees.push(Tree { path, grant });
        }
    }

    /// Shows what `named` leads to, if that `is_fit`, and returns it.
    fn follow(&mut self, named: &Path, grant: Grant, is_fit: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        let (real, links) = trace(named)?;
        // An agent could point such a link at anything.
        if links.iter().any(|(link, _)| self.grant_at(link) > Grant::Read) || !is_fit(&real) {
            return None;
        }
        self.view.links.extend(links);
        self.add(real.clone(), grant);
        Some(real)
    }

    fn add_toolchains(&mut self) -> Result<()> {
        let (call, policy) = (self.job.call, self.job.call.policy()?);
        let programs: Vec<_> = call
            .settings
            .programs(call.project())
            .into_iter()
            .filter_map(|(_, pinned)| pinned.ok())
            .chain([self.job.program.clone()])
            .collect();
        let is_narrow = |real: &Path| {
            !call.project().root.starts_with(real) && !user_home().is_some_and(|home| home.starts_with(real))
        };
        for named in toolchains::candidates(&programs, |path| self.grant_at(path) > Grant::Nothing) {
            let is_allowed = |real: &Path| policy.path_by_name(real, Access::Read).is_none();
            let was_shown = self.grant_at(&named) > Grant::Nothing;
            let Some(real) =
                self.follow(&named, Grant::Read, |real| real.parent().is_some() && is_narrow(real) && is_allowed(real))
            else {
                continue;
            };
            if is_scrubbed(&named) || named.ends_with("config.toml") {
                self.covers.push(scrubbed(&real));
            } else if !was_shown {
                self.hide_denied_in(&real)?;
            }
        }
        toolchains::certificates(self.job.execution).for_each(|named| _ = self.follow(&named, Grant::Read, is_narrow));
        Ok(())
    }

    /// Only at the top, where tools keep their credentials. Further down are packages, with their test keys.
    fn hide_denied_in(&mut self, folder: &Path) -> Result<()> {
        let (policy, entries) = (self.job.call.policy()?, fs::read_dir(folder).into_iter().flatten().flatten());
        let denied = entries.map(|entry| entry.path()).filter(|path| !policy.may_read_entry(path));
        self.covers.extend(denied.map(|path| Cover { path: path.into(), with: Covering::Hidden }));
        Ok(())
    }

    /// A linked worktree's history is in another folder.
    fn add_git_folder(&mut self) {
        let project = self.job.call.project();
        let is_shown = |checkout: &Path| self.grant_at(checkout) > Grant::Nothing;
        let Some(common) = project.git_common_dir().filter(|_| project.checkout().is_some_and(is_shown)) else {
            return;
        };
        if self.grant_at(&common) == Grant::Nothing && common.join("objects").is_dir() && common.join("HEAD").is_file()
        {
            self.covers.extend(git_configurations(&common, DEEPEST_MODULE).iter().map(|file| scrubbed(file)));
            self.add(common, Grant::Read);
        }
    }

    /// Hides what denials name outside the surveyed folders. Returns the folders in which a pattern must be looked for.
    fn hide_named(&mut self, surveyed: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (project, policy, mut unsearched) = (self.job.call.project(), self.job.call.policy()?, Vec::new());
        let mut named: Vec<_> = RULES.hidden.iter().map(PathBuf::from).chain([store::home()?]).collect();
        for (anchor, glob) in policy.denied_patterns().map(|pattern| anchored(pattern)) {
            let glob = match anchor {
                Anchor::Home => format!("~{glob}"),
                Anchor::Filesystem => glob,
                Anchor::Project if glob.starts_with("../") => glob,
                Anchor::Project | Anchor::Name => continue,
            };
            match glob.find(['*', '?', '[', '{']) {
                None => named.extend(
                    Some(project.absolute(&glob)).filter(|path| policy.path_by_name(path, Access::Read).is_some()),
                ),
                Some(wildcard) => {
                    unsearched.extend(resolve(&project.absolute(&glob[..glob[..wildcard].rfind('/').unwrap_or(0) + 1])))
                }
            }
        }
        let is_exposed = |path: &PathBuf| self.grant_at(path) > Grant::Nothing;
        let exposed: Vec<_> = named
            .iter()
            .filter(|path| path.exists())
            .filter_map(|path| resolve(path).ok())
            .filter(is_exposed)
            .collect();
        let trees = || self.view.trees.iter().filter(|tree| tree.grant > Grant::Nothing).map(|tree| &tree.path);
        let shown_parts = |folder: &PathBuf| {
            if is_exposed(folder) {
                vec![folder.clone()]
            } else {
                trees().filter(|tree| tree.starts_with(folder)).cloned().collect()
            }
        };
        let unsearched = unsearched.iter().flat_map(shown_parts).chain(surveyed.iter().cloned()).collect();
        self.covers.extend(exposed.into_iter().map(|path| Cover { path: path.into(), with: Covering::Hidden }));
        Ok(outermost(unsearched))
    }
}

#[derive(Default)]
pub struct Sight {
    pub view: View,
    pub covers: Vec<Cover>,
    /// The folders in which a survey must find what else to cover.
    pub surveyed: Vec<PathBuf>,
}

pub fn of(job: &Job<'_>) -> Result<Sight> {
    let (project, policy) = (job.call.project(), job.call.policy()?);
    let mut builder =
        Builder { job, covers: Vec::new(), view: View { protected: policy.protected_globs(), ..View::default() } };
    let is_open = |access| move |path: &PathBuf| policy.path_by_name(path, access).is_none();
    let absolute = |folders: &[String]| {
        folders.iter().map(|folder| htx_core::project::tidy(&project.root.join(folder))).collect::<Vec<_>>()
    };
    let writable = policy.roots(&[Access::Read, Access::Write]);
    writable.into_iter().filter(is_open(Access::Write)).for_each(|root| builder.add(root, Grant::Root));
    let readable = policy.roots(&[Access::Read]).into_iter().chain(absolute(&job.execution.read));
    readable.filter(is_open(Access::Read)).for_each(|root| builder.add(root, Grant::Read));
    let mut surveyed: Vec<_> = builder.view.trees.iter().map(|tree| tree.path.clone()).collect();
    for cache in absolute(&job.execution.caches).into_iter().filter(is_open(Access::Write)) {
        fs::create_dir_all(&cache).map_err(Failure::io("make the cache", cache.display()))?;
        // Rights pass down, so a cache that holds more than packages gets the rules of a root.
        let is_wide = surveyed.iter().any(|root| root.starts_with(&cache))
            || user_home().is_some_and(|home| home.starts_with(&cache));
        if is_wide {
            surveyed.push(cache.clone())
        } else {
            builder.hide_denied_in(&cache)?
        }
        builder.add(cache, if is_wide { Grant::Root } else { Grant::Cache });
    }
    let home = user_home().filter(|home| home.parent().is_some() && builder.grant_at(home) == Grant::Nothing);
    for path in RULES.system.iter().map(Path::new) {
        builder.follow(path, Grant::Read, |_| true);
    }
    if let Some(home) = home.filter(|home| home.is_dir() && builder.grant_at(home) == Grant::Read) {
        builder.view.trees.push(Tree { path: home.to_owned(), grant: Grant::Nothing });
    }
    // Callers may spell the project's path as they know it, through a link.
    for named in ["PWD", "HIGPERTEXT_PROJECT_ROOT"].into_iter().filter_map(std::env::var_os) {
        builder.follow(named.as_ref(), Grant::Nothing, |real| real.starts_with(&project.root));
    }
    builder.add_git_folder();
    builder.add_toolchains()?;
    let surveyed = builder.hide_named(&surveyed)?;
    let mut view = View { hides_as_files: toolchains::runs_old_pytest(job), ..builder.view };
    view.trees
        .iter_mut()
        .filter(|tree| tree.grant == Grant::Root && !job.writes)
        .for_each(|tree| tree.grant = Grant::Read);
    view.trees.sort_by(|left, right| left.path.cmp(&right.path));
    view.links.sort();
    view.links.dedup();
    Ok(Sight { view, covers: builder.covers, surveyed })
}

/// Of the git folder, and of its worktrees and submodules, whose names may have slashes.
fn git_configurations(folder: &Path, levels: u8) -> Vec<PathBuf> {
    let is_git_folder = folder.join("HEAD").is_file();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let inside =
        |entry: fs::DirEntry| match (entry.file_name().to_str(), entry.file_type().is_ok_and(|kind| kind.is_dir())) {
            (Some("config" | "config.worktree"), false) => vec![entry.path()],
            (name, true) if levels > 0 && (!is_git_folder || matches!(name, Some("modules" | "worktrees"))) => {
                git_configurations(&entry.path(), levels - 1)
            }
            _ => Vec::new(),
        };
    entries.flat_map(inside).collect()
}
