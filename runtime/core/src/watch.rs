//! Which folders certainly have not changed since the last look. The kernel queues an event before the call that
//! caused it returns, so draining the queue misses nothing. Where it cannot know, a folder gets no watch.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

/// A file's number and its change time in nanoseconds, which moves with each change and which no program can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct ChangeStamp(pub u64, pub i64);

impl ChangeStamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.ino(), metadata.ctime().saturating_mul(1_000_000_000) + metadata.ctime_nsec())
    }

    /// There is no such time, so it is never settled.
    #[cfg(not(unix))]
    pub fn of(_: &Metadata) -> Self {
        Self(0, i64::MAX)
    }

    /// Whether it is old enough that the next change will get another time.
    pub fn is_settled(self) -> bool {
        let coarseness = if self.1 % 1_000_000 == 0 { 2_100_000_000 } else { 30_000_000 };
        self.1 < crate::store::now() * 1_000_000 - coarseness
    }
}

/// Some files as they were, or that they were not there.
#[derive(Default)]
pub struct Stamps {
    /// And whether only a replacement counts.
    files: Vec<(PathBuf, Option<ChangeStamp>, bool)>,
    is_unsettled: bool,
}

fn stamp_of(path: &Path) -> Option<ChangeStamp> {
    path.metadata().ok().as_ref().map(ChangeStamp::of)
}

impl Stamps {
    pub fn of(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let files: Vec<_> =
            paths.into_iter().map(|path| (stamp_of(&path), path)).map(|(stamp, path)| (path, stamp, false)).collect();
        Self { is_unsettled: files.iter().any(|(_, stamp, _)| stamp.is_some_and(|stamp| !stamp.is_settled())), files }
    }

    pub fn extend(&mut self, more: Self) {
        self.is_unsettled |= more.is_unsettled;
        self.files.extend(more.files.into_iter().filter(|own| !self.files.contains(own)).collect::<Vec<_>>());
    }

    /// What is in `folder` may change, as long as it stays the same folder.
    pub fn expect_same(&mut self, folder: PathBuf) {
        self.files.push((folder.clone(), stamp_of(&folder), true));
    }

    /// Whether none can have changed.
    pub fn hold(&self) -> bool {
        let holds = |(path, then, by_number): &(PathBuf, Option<ChangeStamp>, bool)| match stamp_of(path) {
            now if *by_number => now.map(|stamp| stamp.0) == then.map(|stamp| stamp.0),
            now => now == *then,
        };
        !self.is_unsettled && self.files.iter().all(holds)
    }
}

/// Whether only this machine changes `folder`. Elsewhere there are no events, and times are cached.
#[cfg(target_os = "linux")]
pub fn is_local(folder: &Path) -> bool {
    // ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
    const LOCAL: [u32; 7] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0x2FC1_2FC1, 0xF2F5_2010];
    rustix::fs::statfs(folder).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)))
}

#[cfg(target_os = "macos")]
pub fn is_local(folder: &Path) -> bool {
    const MNT_LOCAL: u32 = 0x1000;
    rustix::fs::statfs(folder).is_ok_and(|found| found.f_flags & MNT_LOCAL != 0)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn is_local(_: &Path) -> bool {
    false
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Watch(i32);

pub struct Event {
    pub watch: Watch,
    /// Of the entry, unless it is about the folder itself.
    pub name: Option<OsString>,
    /// A file has changed, and no name has.
    pub is_write: bool,
    moves_folder: bool,
}

pub enum Changes {
    /// Names came or went in these folders, and in no other that is watched.
    In(HashSet<Watch>),
    /// Folders or mounts have moved, or events were lost. A watch may now be on another path.
    Anywhere,
}

impl Changes {
    pub fn spare(&self, watch: Option<Watch>) -> bool {
        matches!((self, watch), (Self::In(changed), Some(watch)) if !changed.contains(&watch))
    }
}

/// A program that keeps writing must not keep a call from starting.
#[cfg(target_os = "linux")]
const MOST_EVENTS: usize = 100_000;

#[cfg(target_os = "linux")]
pub struct Watcher {
    queue: std::os::fd::OwnedFd,
    mounts: std::fs::File,
    /// Editors share the user's allowance of watches.
    most: i32,
    newest: i32,
    sees_writes: bool,
}

#[cfg(target_os = "linux")]
impl Watcher {
    pub fn new() -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        let allowance: i32 =
            std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()?;
        let (queue, mounts) =
            (init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?, std::fs::File::open("/proc/self/mounts").ok()?);
        Some(Self { queue, mounts, most: allowance / 4, newest: 0, sees_writes: false })
    }

    /// One that also reports what is written to files.
    pub fn of_contents() -> Option<Self> {
        Self::new().map(|watcher| Self { sees_writes: true, ..watcher })
    }

    /// Look at the folder after this, since it covers only what happens from now on.
    pub fn watch(&mut self, folder: &Path) -> Option<Watch> {
        use rustix::fs::inotify::{WatchFlags as On, add_watch};
        let writes = if self.sees_writes { On::MODIFY | On::CLOSE_WRITE } else { On::empty() };
        let wanted = On::CREATE | On::DELETE | On::MOVE | On::ATTRIB | On::ONLYDIR | On::DONT_FOLLOW | writes;
        let id =
            (self.newest < self.most && is_local(folder)).then(|| add_watch(&self.queue, folder, wanted).ok())??;
        self.newest = self.newest.max(id);
        Some(Watch(id))
    }

    /// All since the last call. `None` if some were lost, or mounts have changed.
    pub fn events(&mut self) -> Option<Vec<Event>> {
        use std::os::unix::ffi::OsStrExt;

        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        use rustix::fs::inotify::{ReadFlags as Was, Reader};
        let mut is_whole = poll(&mut [PollFd::new(&self.mounts, PollFlags::PRI)], Some(&Timespec::default())) == Ok(0);
        let (mut buffer, mut events) = ([std::mem::MaybeUninit::uninit(); 16 << 10], Vec::new());
        let mut reader = Reader::new(&self.queue, &mut buffer);
        loop {
            match reader.next() {
                Ok(event) if events.len() < MOST_EVENTS => {
                    let (was, name) = (event.events(), event.file_name());
                    is_whole &= !was.intersects(Was::QUEUE_OVERFLOW | Was::UNMOUNT);
                    events.push(Event {
                        watch: Watch(event.wd()),
                        name: name.map(|name| std::ffi::OsStr::from_bytes(name.to_bytes()).to_owned()),
                        is_write: (Was::MODIFY | Was::CLOSE_WRITE | Was::ATTRIB).contains(was),
                        moves_folder: was.contains(Was::ISDIR) && was.intersects(Was::MOVED_FROM | Was::MOVED_TO),
                    });
                }
                ended => return (is_whole && matches!(ended, Err(rustix::io::Errno::AGAIN))).then_some(events),
            }
        }
    }
}

impl Watcher {
    pub fn drain(&mut self) -> Changes {
        let events = self.events().filter(|events| !events.iter().any(|event| event.moves_folder));
        events.map_or(Changes::Anywhere, |events| Changes::In(events.iter().map(|event| event.watch).collect()))
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn of_contents() -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _: &Path) -> Option<Watch> {
        match *self {}
    }

    pub fn events(&mut self) -> Option<Vec<Event>> {
        match *self {}
    }
}
