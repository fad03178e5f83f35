//! Which folders certainly have not changed since the last look. The kernel queues an event before the call that
//! caused it returns, so draining the queue misses nothing. Where it cannot know, a folder gets no watch.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::Path;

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Watch(i32);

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

#[cfg(target_os = "linux")]
pub struct Watcher {
    queue: std::os::fd::OwnedFd,
    mounts: std::fs::File,
    /// Editors share the user's allowance of watches.
    most: i32,
    newest: i32,
}

#[cfg(target_os = "linux")]
impl Watcher {
    pub fn new() -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        let allowance: i32 =
            std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").ok()?.trim().parse().ok()?;
        let (queue, mounts) =
            (init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?, std::fs::File::open("/proc/self/mounts").ok()?);
        Some(Self { queue, mounts, most: allowance / 4, newest: 0 })
    }

    /// Look at the folder after this, since it covers only what happens from now on.
    pub fn watch(&mut self, folder: &Path) -> Option<Watch> {
        use rustix::fs::inotify::{WatchFlags as On, add_watch};
        // ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. Another machine can change the rest without a word.
        const LOCAL: [u32; 7] = [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0x2FC1_2FC1, 0xF2F5_2010];
        if self.newest >= self.most || !LOCAL.contains(&(rustix::fs::statfs(folder).ok()?.f_type as u32)) {
            return None;
        }
        let id = add_watch(
            &self.queue,
            folder,
            On::CREATE | On::DELETE | On::MOVE | On::ATTRIB | On::ONLYDIR | On::DONT_FOLLOW,
        )
        .ok()?;
        self.newest = self.newest.max(id);
        Some(Watch(id))
    }

    pub fn drain(&mut self) -> Changes {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        use rustix::fs::inotify::{ReadFlags as Was, Reader};
        let mut is_anywhere =
            poll(&mut [PollFd::new(&self.mounts, PollFlags::PRI)], Some(&Timespec::default())) != Ok(0);
        let (mut buffer, mut changed) = ([std::mem::MaybeUninit::uninit(); 16 << 10], HashSet::new());
        let mut events = Reader::new(&self.queue, &mut buffer);
        loop {
            match events.next() {
                Ok(event) => {
                    let is_move = event.events().contains(Was::ISDIR)
                        && event.events().intersects(Was::MOVED_FROM | Was::MOVED_TO);
                    is_anywhere |= is_move || event.events().intersects(Was::QUEUE_OVERFLOW | Was::UNMOUNT);
                    changed.insert(Watch(event.wd()));
                }
                Err(rustix::io::Errno::AGAIN) if !is_anywhere => return Changes::In(changed),
                Err(_) => return Changes::Anywhere,
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn watch(&mut self, _: &Path) -> Option<Watch> {
        match *self {}
    }

    pub fn drain(&mut self) -> Changes {
        match *self {}
    }
}
