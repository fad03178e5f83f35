//! A project's files as a walk would find them now, kept from call to call.
//!
//! Each look first drains the watcher, so a change that was made before a call is seen by it. Without a watch on every
//! folder, each look walks the project anew.

mod listing;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use listing::Listing;
pub use listing::{File, personal_git_files};

use crate::watch::{Event, Stamps, Watch, Watcher};
use crate::{Call, ReadPath, Result, locked};

const MOST_PROJECTS: usize = 8;
/// Beyond this many, one walk is quicker than a listing of each.
const MOST_CHANGED_FOLDERS: usize = 200;
const RETRY: Duration = Duration::from_secs(60);
const LONGEST_JOURNAL: usize = 5_000;
/// These change what is ignored, or how git compares a file.
const RULE_FILES: [&str; 4] = [".gitignore", ".ignore", ".gitattributes", ".git"];

/// A number that this process has not given before.
fn next_version() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

#[derive(Clone, Default)]
pub struct Snapshot {
    /// By path.
    pub files: Arc<Vec<File>>,
    /// Equal versions have equal files.
    pub version: u64,
}

impl Snapshot {
    /// Where the files under `folder` are.
    pub fn under(&self, folder: &str) -> Range<usize> {
        let from = |start: String| self.files.partition_point(|file| file.path.shown() < start.as_str());
        // `0` follows `/`.
        if folder == "." { 0..self.files.len() } else { from(format!("{folder}/"))..from(format!("{folder}0")) }
    }

    pub fn find(&self, path: &str) -> Option<&File> {
        self.files.binary_search_by(|file| file.path.shown().cmp(path)).ok().map(|place| &self.files[place])
    }
}

#[derive(Default)]
pub struct Tree {
    pub snapshot: Snapshot,
    /// Each folder that was listed, with what lies in it and is neither one of these nor a known file.
    folders: BTreeMap<PathBuf, Option<Vec<PathBuf>>>,
    watcher: Option<Watcher>,
    failed_to_watch: Option<Instant>,
    watched: HashMap<Watch, PathBuf>,
    /// Files with a second name, through which they can change without an event.
    linked: BTreeSet<PathBuf>,
    /// Files that were too new to get a key.
    young: BTreeSet<PathBuf>,
    rules: Stamps,
    /// Some folder gives no events and has times that cannot be relied on.
    pub is_remote: bool,
    policy: String,
    /// The paths that events have named since the version `journal_from`.
    journal: Vec<(u64, PathBuf)>,
    journal_from: u64,
}

/// Whether later calls will come to this process, so that watching pays.
pub fn is_lasting(call: &Call<'_>) -> bool {
    call.request.door != "cli" && !call.settings.is_passing
}

impl Tree {
    /// Brings the project's tree up to date and lends it to `job`. `None` if its root cannot be read, or is only passed through.
    pub fn with<T>(call: &Call<'_>, job: impl FnOnce(&mut Self) -> T) -> Result<Option<T>> {
        static TREES: Mutex<Vec<(PathBuf, Arc<Mutex<Tree>>)>> = Mutex::new(Vec::new());
        let root = &call.project().root;
        if call.settings.is_passing || !call.policy()?.may_read(root) {
            return Ok(None);
        }
        let shared = {
            let mut trees = locked(&TREES);
            let known = trees.iter().position(|(own, _)| own == root).or((trees.len() == MOST_PROJECTS).then_some(0));
            let tree = known.map(|place| trees.remove(place)).filter(|(own, _)| own == root).unwrap_or_default().1;
            trees.push((root.clone(), tree.clone()));
            tree
        };
        let mut slot = locked(&shared);
        // If this fails or is cancelled halfway, nothing half done stays behind.
        let mut tree = std::mem::take(&mut *slot);
        tree.refresh(call)?;
        *slot = tree;
        Ok(Some(job(&mut slot)))
    }

    /// Whether a walk from the root enters `folder`.
    pub fn has(&self, folder: &ReadPath) -> bool {
        self.folders.contains_key(folder.real()) && folder.real().to_str().is_some()
    }

    /// The paths at or under which anything may have changed since `version`, if that is known.
    pub fn changed_since(&mut self, version: u64) -> Option<Vec<PathBuf>> {
        (self.watcher.is_some() && version >= self.journal_from).then_some(())?;
        for folder in
            Vec::from_iter(self.folders.iter().filter(|(_, rest)| rest.is_none()).map(|(path, _)| path.clone()))
        {
            let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            let unseen = entries
                .filter(|entry| entry.file_name() != ".git" && entry.file_type().is_ok_and(|kind| kind.is_dir()));
            let unseen = unseen.map(|entry| entry.path()).filter(|path| !self.folders.contains_key(path)).collect();
            self.folders.insert(folder, Some(unseen));
        }
        let named = self.journal.iter().filter(|(at, _)| *at > version).map(|(_, path)| path);
        Some(named.chain(self.folders.values().flatten().flatten()).chain(&self.linked).cloned().collect())
    }

    fn refresh(&mut self, call: &Call<'_>) -> Result<()> {
        let is_reusable = self.policy == call.policy()?.fingerprint() && self.rules.hold();
        let events = self.watcher.as_mut().filter(|_| is_reusable).and_then(Watcher::events);
        if events.map_or(Ok(false), |events| self.follow(call, events))? { Ok(()) } else { self.rebuild(call) }
    }

    fn rebuild(&mut self, call: &Call<'_>) -> Result<()> {
        // Closing a watcher waits for the kernel.
        self.watcher.take().map(|old| std::thread::spawn(|| old));
        let failed = self.failed_to_watch.filter(|since| since.elapsed() < RETRY);
        let tries = is_lasting(call) && failed.is_none();
        let (watcher, version) = (tries.then(Watcher::of_contents).flatten(), next_version());
        let (policy, rules) = (call.policy()?.fingerprint().to_owned(), listing::outer_rules(call.project()));
        *self = Self { watcher, policy, rules, journal_from: version, ..Self::default() };
        self.snapshot = Snapshot { files: Arc::new(self.list(call, &call.project().root, None)?), version };
        self.failed_to_watch = failed.or_else(|| (tries && self.watcher.is_none()).then(Instant::now));
        Ok(())
    }

    /// The files in `folder`, and under its entries `only`, or under all. Those folders are watched from now on.
    fn list(&mut self, call: &Call<'_>, folder: &Path, only: Option<Vec<PathBuf>>) -> Result<Vec<File>> {
        let Listing { files, folders, watcher } = listing::of(call, folder, self.watcher.take(), only)?;
        self.watcher = watcher.filter(|_| folders.iter().all(|folder| folder.watch.is_some()));
        for folder in folders {
            self.is_remote |= !folder.is_local;
            self.rules.extend(folder.rules);
            self.watched.extend(folder.watch.map(|watch| (watch, folder.path.clone())));
            self.folders.insert(folder.path, None);
        }
        self.linked.extend(files.iter().filter(|file| file.is_linked).map(|file| file.path.real().to_owned()));
        self.young.extend(files.iter().filter(|file| file.key.is_none()).map(|file| file.path.real().to_owned()));
        Ok(files)
    }

    /// Says whether the events were enough.
    fn follow(&mut self, call: &Call<'_>, events: Vec<Event>) -> Result<bool> {
        let (mut written, mut renamed) = (BTreeSet::new(), BTreeMap::<PathBuf, BTreeSet<OsString>>::new());
        let mut named = BTreeSet::new();
        for Event { watch, name, is_write, .. } in events {
            let Some((folder, name)) = self.watched.get(&watch).zip(name) else { continue };
            if name.to_str().is_none_or(|name| RULE_FILES.contains(&name)) || folder.to_str().is_none() {
                return Ok(false);
            }
            named.insert(folder.join(&name));
            _ = if is_write {
                written.insert(folder.join(name))
            } else {
                renamed.entry(folder.clone()).or_default().insert(name)
            };
        }
        if renamed.len() > MOST_CHANGED_FOLDERS {
            return Ok(false);
        }
        for (folder, names) in renamed {
            if self.folders.contains_key(&folder) && !self.relist(call, &folder, &names)? {
                return Ok(false);
            }
        }
        let mut has_changed = !named.is_empty();
        for path in written.iter().chain(&self.linked).chain(&std::mem::take(&mut self.young)) {
            let (shown, files) = (call.project().shown(path), &mut self.snapshot.files);
            let Ok(place) = files.binary_search_by(|file| file.path.shown().cmp(&shown)) else { continue };
            // If it has gone by now, an event will say so.
            let now = path.symlink_metadata().map(|metadata| File::new(files[place].path.clone(), &metadata));
            if let Some(now) = now.ok().filter(|now| now.key.is_none() || now.key != files[place].key) {
                self.young.extend(now.key.is_none().then(|| path.clone()));
                (Arc::make_mut(files)[place], has_changed) = (now, true);
            }
        }
        if has_changed {
            self.snapshot.version = next_version();
            self.journal.extend(named.into_iter().map(|path| (self.snapshot.version, path)));
        }
        if self.journal.len() > LONGEST_JOURNAL {
            (self.journal, self.journal_from) = (Vec::new(), self.snapshot.version);
        }
        Ok(true)
    }

    /// Lists `folder` again, with all that lies under its entries `names`.
    fn relist(&mut self, call: &Call<'_>, folder: &Path, names: &BTreeSet<OsString>) -> Result<bool> {
        let is_touched = |path: &Path| {
            path.strip_prefix(folder).ok().and_then(|rest| rest.iter().next()).is_some_and(|name| names.contains(name))
        };
        for name in names {
            let start = folder.join(name);
            let gone: Vec<_> = self
                .folders
                .range(start.clone()..)
                .map(|(path, _)| path.clone())
                .take_while(|path| path.starts_with(&start))
                .collect();
            gone.iter().for_each(|path| _ = self.folders.remove(path));
        }
        self.linked.retain(|path| !is_touched(path));
        let (shown, linked) = (call.project().shown(folder), self.linked.len());
        let (range, skipped) = (self.snapshot.under(&shown), if shown == "." { 0 } else { shown.len() + 1 });
        let fresh = self.list(call, folder, Some(names.iter().map(|name| folder.join(name)).collect()))?;
        let files = Arc::make_mut(&mut self.snapshot.files);
        let is_stale = |file: &mut File| {
            file.path.shown()[skipped..]
                .split_once('/')
                .is_none_or(|(name, _)| names.contains(std::ffi::OsStr::new(name)))
        };
        let end = range.end - files.extract_if(range.clone(), is_stale).count() + fresh.len();
        files.splice(range.start..range.start, fresh);
        // Two sorted runs, which this merges.
        files[range.start..end].sort_by(|left, right| left.path.shown().cmp(right.path.shown()));
        // A new hard link also gives some other file a second name.
        Ok(self.linked.len() <= linked)
    }
}
