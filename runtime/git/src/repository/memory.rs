//! What a server remembers of a repository, so that it compares only the files that have changed since.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use git2::{FileMode, IndexEntry, IndexEntryExtendedFlag, Oid};
use htx_core::watch::Stamps;
use htx_core::{Result, locked};

use super::Change;
use super::library::refused;

pub struct Memory {
    checkout: PathBuf,
    /// It keeps git's index in memory.
    pub git: git2::Repository,
    settings: Stamps,
    index: Option<Stamps>,
    pub tracked: Arc<Vec<String>>,
    /// A hash of what git compares of each tracked file.
    entries: Vec<u64>,
    pub submodules: Vec<String>,
    /// It has entries in which libgit2 reports changes where git sees none.
    pub is_special: bool,
    /// The commit that the index was compared with, and what differed.
    pub staged: Option<(Option<Oid>, Vec<Change>)>,
    /// A version of the project's tree, and the paths that may differ from the index although the tree has not changed since.
    pub suspects: Option<(u64, Vec<String>)>,
}

static LAST: Mutex<Option<Memory>> = Mutex::new(None);

fn hash(entry: &IndexEntry) -> u64 {
    foldhash::quality::FixedState::with_seed(0).hash_one((
        &entry.path,
        entry.id,
        entry.mode,
        entry.flags,
        entry.flags_extended,
    ))
}

impl Memory {
    /// Another call meanwhile gets one of its own.
    pub fn take(checkout: &Path) -> Result<Self> {
        let mut memory = match locked(&LAST).take().filter(|last| last.checkout == checkout && last.settings.hold()) {
            Some(last) => last,
            None => {
                let mut settings =
                    Stamps::of(Vec::from_iter(Some(checkout.join(".git")).filter(|link| link.is_file())));
                let git = git2::Repository::open(checkout).map_err(refused)?;
                settings.extend(Stamps::of([git.commondir().join("config"), git.path().join("config.worktree")]));
                settings.extend(Stamps::of(htx_core::tree::personal_git_files()));
                let (tracked, entries, submodules) = Default::default();
                Self {
                    checkout: checkout.to_owned(),
                    git,
                    settings,
                    index: None,
                    tracked,
                    entries,
                    submodules,
                    is_special: false,
                    staged: None,
                    suspects: None,
                }
            }
        };
        if !memory.index.as_ref().is_some_and(Stamps::hold) {
            memory.read_index()?;
        }
        Ok(memory)
    }

    pub fn keep(self) {
        *locked(&LAST) = Some(self);
    }

    fn read_index(&mut self) -> Result<()> {
        let is_known = self.index.replace(Stamps::of([self.git.path().join("index")])).is_some();
        let mut index = self.git.index().map_err(refused)?;
        is_known.then(|| index.read(true)).transpose().map_err(refused)?;
        let special = IndexEntryExtendedFlag::SKIP_WORKTREE | IndexEntryExtendedFlag::INTENT_TO_ADD;
        let (mut tracked, mut entries) = (Vec::new(), Vec::new());
        (self.submodules, self.is_special) = (Vec::new(), false);
        for entry in index.iter() {
            entries.push(hash(&entry));
            self.is_special |= entry.flags_extended & special.bits() != 0;
            let path = String::from_utf8(entry.path)
                .unwrap_or_else(|odd| String::from_utf8_lossy(odd.as_bytes()).into_owned());
            self.submodules.extend((entry.mode == u32::from(FileMode::Commit)).then(|| path.clone()));
            tracked.push(path);
        }
        // Git often rewrites its index with nothing but new times.
        if entries == self.entries {
            return Ok(());
        }
        if let Some((_, suspects)) = &mut self.suspects {
            for (paths, own, others) in [(&tracked, &entries, &self.entries), (&self.tracked, &self.entries, &entries)]
            {
                let others: HashSet<_, foldhash::fast::RandomState> = others.iter().collect();
                suspects.extend(
                    paths.iter().zip(own).filter(|(_, entry)| !others.contains(entry)).map(|(path, _)| path.clone()),
                );
            }
        }
        (self.tracked, self.entries, self.staged) = (Arc::new(tracked), entries, None);
        Ok(())
    }
}
