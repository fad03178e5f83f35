//! Where the denied and protected entries of some folders are, right now.
//!
//! A folder's change time moves whenever a name in it does, and no program can set it back. So after the first walk,
//! one look at each folder says which to read again, and a server spares even that where it has a watch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use htx_core::policy::Policy;
use htx_core::watch::{ChangeStamp as Stamp, Changes, Watch, Watcher};
use htx_core::{Call, Code, Failure, Result, atomic, digest, locked, store};
use htx_spec::tool::Access;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MOST_FOLDERS: usize = 1_000_000;
const MOST_CLOSED: usize = 20_000;
/// Reading so many folders again costs more than storing the survey for the next process.
const WORTH_STORING: usize = 100;
/// Fewer are looked at too quickly for a second thread or a watcher to pay.
const MANY_FOLDERS: usize = 400;
const SURVEYS_KEPT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Closure {
    Denied,
    Protected,
    Socket,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Closed {
    path: OsString,
    pub closure: Closure,
    /// Tells a file from an earlier one of its name.
    identity: Stamp,
}

impl Closed {
    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    pub fn is_socket(&self) -> bool {
        self.closure == Closure::Socket
    }
}

#[derive(Serialize, Deserialize)]
struct Listed {
    path: OsString,
    /// `None` if it had changed so lately that a second change could have got the same time.
    stamp: Option<Stamp>,
    is_protected: bool,
    closed: Vec<Closed>,
    #[serde(skip)]
    watch: Option<Watch>,
}

/// A folder to read, and whether it lies in a protected one.
type Unread = (PathBuf, bool);

fn list(policy: &Policy, (path, is_protected): Unread) -> Option<(Listed, Vec<Unread>)> {
    let seen =
        Some(Stamp::of(&path.symlink_metadata().ok().filter(Metadata::is_dir)?)).filter(|seen| seen.is_settled());
    let (mut closed, mut folders) = (Vec::new(), Vec::new());
    let mut close = |path: PathBuf, closure| {
        let identity = |found: Metadata| if found.is_dir() { Stamp(Stamp::of(&found).0, 0) } else { Stamp::of(&found) };
        closed.extend(path.symlink_metadata().map(|found| Closed {
            identity: identity(found),
            path: path.into(),
            closure,
        }));
    };
    let entries = fs::read_dir(&path).and_then(|entries| entries.collect::<io::Result<Vec<_>>>());
    if entries.is_err() {
        // Its owner could make it readable, and nobody has seen what is in it.
        close(path.clone(), Closure::Denied);
    }
    let is_git_folder = path.ends_with(".git") || (is_protected && path.join("HEAD").is_file());
    for (entry, kind) in entries.iter().flatten().filter_map(|entry| Some((entry.path(), entry.file_type().ok()?))) {
        let closure = policy.closure_of_entry(&entry);
        let is_covered =
            !is_protected && (closure.is_some() || (kind.is_symlink() && policy.passing_through(&entry).is_some()));
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_socket(&kind) && closure.is_none() {
            close(entry.clone(), Closure::Socket);
        }
        if closure == Some(Access::Read) {
            close(entry, Closure::Denied);
            continue;
        } else if is_covered {
            close(entry.clone(), Closure::Protected);
        }
        // Git's other folders are many, and their names are those of branches.
        if kind.is_dir() && (!is_git_folder || entry.ends_with("modules")) {
            folders.push((entry, is_protected || is_covered));
        }
    }
    Some((Listed { path: path.into(), stamp: seen, is_protected, closed, watch: None }, folders))
}

/// Each folder's stamp, or `None` if it has gone.
fn stamps_now(folders: &mut [Listed], mut watcher: Option<&mut Watcher>) -> Vec<Option<Stamp>> {
    let (changes, mut doubtful) = (watcher.as_mut().map_or(Changes::Anywhere, |watcher| watcher.drain()), Vec::new());
    for (place, folder) in folders.iter_mut().enumerate() {
        if folder.stamp.is_none() || !changes.spare(folder.watch) {
            folder.watch = watcher.as_mut().and_then(|watcher| watcher.watch(folder.path.as_ref()));
            doubtful.push(place);
        }
    }
    let look = |place: &usize| {
        fs::symlink_metadata(&folders[*place].path).ok().filter(Metadata::is_dir).map(|found| Stamp::of(&found))
    };
    let seen: Vec<_> = if doubtful.len() < MANY_FOLDERS {
        doubtful.iter().map(look).collect()
    } else {
        doubtful.par_iter().map(look).collect()
    };
    let mut stamps: Vec<_> = folders.iter().map(|folder| folder.stamp).collect();
    doubtful.into_iter().zip(seen).for_each(|(place, seen)| stamps[place] = seen);
    stamps
}

struct Known {
    key: String,
    folders: Vec<Listed>,
    watcher: Option<Watcher>,
}

/// The most recently used last.
static IN_MEMORY: Mutex<Vec<Known>> = Mutex::new(Vec::new());

pub struct Survey<'a> {
    call: &'a Call<'a>,
    roots: Vec<PathBuf>,
    /// Of all that the result depends on, but the files.
    key: String,
}

impl<'a> Survey<'a> {
    pub fn new(call: &'a Call<'a>, rules: &str, roots: Vec<PathBuf>) -> Self {
        // No watch sees a root replaced along with the folder above it.
        let identities: Vec<_> =
            roots.iter().map(|root| root.metadata().ok().map(|found| Stamp::of(&found).0)).collect();
        Self { call, key: digest(format!("{} {roots:?} {identities:?} {rules}", htx_core::VERSION)), roots }
    }

    fn file(&self) -> Result<PathBuf> {
        Ok(store::folder("surveys")?.path.join(htx_core::path_id(&self.call.project().root)))
    }

    fn stored(&self) -> Option<Vec<Listed>> {
        postcard::from_bytes(fs::read(self.file().ok()?).ok()?.strip_prefix(self.key.as_bytes())?).ok()
    }

    /// A failure only makes the next process slower.
    fn store(&self, folders: &[Listed]) -> Option<()> {
        atomic::replace(&self.file().ok()?, &postcard::to_extend(folders, self.key.clone().into_bytes()).ok()?, None)
            .ok()
    }

    /// Each folder comes before what is in it.
    pub fn closed(&self) -> Result<Vec<Closed>> {
        if self.roots.is_empty() {
            return Ok(Vec::new());
        }
        let mut surveys = locked(&IN_MEMORY);
        let known = surveys.iter().position(|known| known.key == self.key).map(|place| surveys.remove(place));
        // Watches repay their cost only in a process that looks more than once.
        let (mut folders, mut watcher) = match known {
            Some(Known { folders, watcher, .. }) => {
                let is_large = folders.len() >= MANY_FOLDERS;
                (folders, watcher.or_else(|| is_large.then(Watcher::new)?))
            }
            None => (self.stored().unwrap_or_default(), None),
        };
        if self.refresh(&mut folders, watcher.as_mut())? >= WORTH_STORING {
            self.store(&folders);
        }
        let mut closed: Vec<_> = folders.iter().flat_map(|folder| folder.closed.iter().cloned()).collect();
        closed.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        let surplus = (surveys.len() + 1).saturating_sub(SURVEYS_KEPT);
        surveys.drain(..surplus);
        surveys.push(Known { key: self.key.clone(), folders, watcher });
        if closed.len() > MOST_CLOSED {
            Err(too_many(MOST_CLOSED, "denied entries", "Deny whole folders"))
        } else {
            Ok(closed)
        }
    }

    /// Returns how many folders it read.
    fn refresh(&self, folders: &mut Vec<Listed>, watcher: Option<&mut Watcher>) -> Result<usize> {
        let stamps = stamps_now(folders, watcher);
        let (mut stamps, mut unread, mut gone) = (stamps.into_iter(), Vec::<Unread>::new(), HashSet::<PathBuf>::new());
        folders.retain(|folder| match stamps.next().flatten() {
            None => !gone.insert(folder.path.clone().into()),
            now if now == folder.stamp => true,
            _ => {
                unread.push((folder.path.clone().into(), folder.is_protected));
                false
            }
        });
        if !gone.is_empty() {
            // What was in it may still be found, through a link that has taken its place.
            let remains = |path: &Path| !path.ancestors().any(|folder| gone.contains(folder));
            folders.retain(|folder| remains(folder.path.as_ref()));
            unread.retain(|(path, _)| remains(path));
        }
        let policy = self.call.policy()?;
        let is_known = |root: &&PathBuf| {
            folders.iter().any(|folder| folder.path == root.as_os_str()) || unread.iter().any(|(path, _)| path == *root)
        };
        let new_roots: Vec<_> =
            self.roots.iter().filter(|root| !is_known(root)).map(|root| (root.clone(), false)).collect();
        unread.extend(new_roots);
        if unread.is_empty() {
            return Ok(0);
        }
        let known: HashSet<_> = folders.iter().map(|folder| folder.path.as_os_str()).collect();
        let (changed, mut read): (HashSet<_>, _) = (unread.iter().map(|(path, _)| path.clone()).collect(), Vec::new());
        while !unread.is_empty() {
            self.call.check_cancelled()?;
            if known.len() + read.len() + unread.len() > MOST_FOLDERS {
                return Err(too_many(MOST_FOLDERS, "folders", "Name narrower roots"));
            }
            let (listed, inner): (Vec<_>, Vec<_>) = match unread.len() {
                ..32 => unread.into_iter().filter_map(|folder| list(policy, folder)).unzip(),
                _ => unread.into_par_iter().filter_map(|folder| list(policy, folder)).unzip(),
            };
            read.extend(listed);
            unread = inner
                .into_iter()
                .flatten()
                .filter(|(path, _)| !known.contains(path.as_os_str()) && !changed.contains(path))
                .collect();
        }
        let count = read.len();
        folders.extend(read);
        Ok(count)
    }
}

fn too_many(most: usize, what: &str, remedy: &str) -> Failure {
    let message =
        format!("The roots hold over {most} {what}, more than the sandbox can cover. {remedy} in permissions.toml.");
    Failure::new(Code::TooLarge, message)
}
