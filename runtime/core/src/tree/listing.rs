//! One walk for the tree. Each folder is watched before it is read.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::filter::{is_an_assistants, is_dependencies};
use crate::project::user_home;
use crate::watch::{ChangeStamp, Stamps, Watch, Watcher, is_local};
use crate::{Call, Project, Reach, ReadPath, Result, locked};

#[derive(Clone)]
pub struct File {
    pub path: ReadPath,
    pub size: u64,
    /// Changes with the content. A file that could change again within the same tick of the clock has none yet.
    pub key: Option<u64>,
    pub is_an_assistants: bool,
    pub(super) is_linked: bool,
}

impl File {
    pub fn new(path: ReadPath, metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let is_linked = std::os::unix::fs::MetadataExt::nlink(metadata) > 1;
        #[cfg(not(unix))]
        let is_linked = false;
        let is_an_assistants =
            path.shown().rsplit('/').skip(1).any(|folder| folder.starts_with('.') && is_an_assistants(folder));
        Self { key: Self::key_of(path.real(), metadata), size: metadata.len(), path, is_an_assistants, is_linked }
    }

    pub fn key_of(path: &Path, metadata: &Metadata) -> Option<u64> {
        let (stamp, hasher) = (ChangeStamp::of(metadata), foldhash::quality::FixedState::with_seed(0));
        stamp.is_settled().then(|| hasher.hash_one((path.as_os_str(), stamp, metadata.len())))
    }
}

pub struct Folder {
    pub path: PathBuf,
    pub watch: Option<Watch>,
    pub is_local: bool,
    /// The files that decide what is ignored in it, and that can change without an event there.
    pub rules: Stamps,
}

pub struct Listing {
    pub files: Vec<File>,
    pub folders: Vec<Folder>,
    pub watcher: Option<Watcher>,
}

/// The user's own settings of git, and the patterns that they ignore everywhere.
pub fn personal_git_files() -> impl Iterator<Item = PathBuf> {
    let settings =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(user_home()?.join(".config")));
    let personal =
        settings.into_iter().flat_map(|folder| ["git/config", "git/attributes"].map(|name| folder.join(name)));
    personal.chain(user_home().map(|home| home.join(".gitconfig"))).chain(ignore::gitignore::gitconfig_excludes_path())
}

/// What a walk of the project depends on outside it.
pub fn outer_rules(project: &Project) -> Stamps {
    let above = project.root.ancestors().flat_map(|folder| {
        [".gitignore", ".ignore", ".gitattributes", ".git/info/exclude"].map(|name| folder.join(name))
    });
    let in_git = project
        .git_common_dir()
        .into_iter()
        .flat_map(|git| ["info/exclude", "info/attributes", "config"].map(|name| git.join(name)));
    let mut rules = Stamps::of(above.chain(in_git).chain(personal_git_files()));
    rules.expect_same(project.root.clone());
    rules
}

pub fn of(call: &Call<'_>, start: &Path, watcher: Option<Watcher>, only: Option<Vec<PathBuf>>) -> Result<Listing> {
    let (is_watched, watching) = (watcher.is_some(), Arc::new(Mutex::new((watcher, HashMap::new()))));
    let (shared, depth, only) = (watching.clone(), start.iter().count() + 1, only.map(HashSet::<PathBuf>::from_iter));
    let watch = move |path: &Path| {
        let (watcher, watches) = &mut *locked(&shared);
        watches.extend(watcher.as_mut().and_then(|watcher| Some((path.to_owned(), watcher.watch(path)?))));
    };
    watch(start);
    let enters = move |path: &Path| {
        let is_asked = only.as_ref().is_none_or(|only| path.iter().count() > depth || only.contains(path));
        (is_asked && !path.ends_with(".git")).then(|| watch(path)).is_some()
    };
    let folder = |path: &Path| {
        let is_outside =
            |rule: &PathBuf| rule.symlink_metadata().is_ok_and(|own| own.is_symlink() || rule.ends_with(".git"));
        let rules = [".gitignore", ".ignore", ".git"]
            .into_iter()
            .filter(|_| is_watched)
            .map(|name| path.join(name))
            .filter(is_outside);
        let rules = Stamps::of(rules.map(|rule| if rule.ends_with(".git") { rule.join("info/exclude") } else { rule }));
        let watch = locked(&watching).1.get(path).copied();
        Folder { path: path.to_owned(), is_local: watch.is_some() || is_local(path), watch, rules }
    };
    let add = |(files, folders): &mut (Vec<File>, Vec<Folder>), path: ReadPath, is_folder: bool| match is_folder {
        true => folders.push(folder(path.real())),
        false => files.extend(path.real().symlink_metadata().map(|metadata| File::new(path, &metadata))),
    };
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    // It may have gone since its event.
    if start.symlink_metadata().is_ok_and(|own| own.is_dir()) {
        let wanted = |shown: &str, is_folder: bool| !is_folder || !is_dependencies(shown);
        let top = ReadPath::allowed(start.to_owned(), call.project().shown(start));
        folders.push(folder(start));
        for (more_files, more_folders) in
            top.walk_entries(call, Reach::Readable, (enters, wanted), Default::default, add)?
        {
            files.extend(more_files);
            folders.extend(more_folders);
        }
    }
    files.sort_unstable_by(|left, right| left.path.shown().cmp(right.path.shown()));
    Ok(Listing { files, folders, watcher: locked(&watching).0.take() })
}
