//! Makes names on a program's behalf, one call at a time. It has the program's user and filesystem, and no more.

use std::cell::Cell;
use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::{fs, io};

use rustix::fs::{self as at, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::requests::{CALLS, Caller, Request};
use super::system::Listener;
use crate::Names;
use crate::helper::Event;

const MOST_TURNS: usize = 40;

fn own_path(handle: &OwnedFd) -> String {
    format!("/proc/self/fd/{}", handle.as_raw_fd())
}

/// A name in a folder that is held open, so that it is made where it was judged.
struct Spot {
    folder: OwnedFd,
    name: OsString,
}

/// Why a call is not carried out here.
enum Stop {
    /// Whatever could be made later by the same call gets its answer from us, since the kernel would refuse it.
    Error(io::Error),
    /// It makes no name, or is not understood. The kernel can open what exists, but can make nothing.
    Kernel,
}

impl<E: Into<io::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

fn understood<T>(part: Option<T>) -> Result<T, Stop> {
    part.ok_or(Stop::Kernel)
}

impl Spot {
    fn of(path: &Path) -> Result<Self, Stop> {
        // `Path` passes over a final `.`, and the kernel does not.
        let last = path.as_os_str().as_bytes().rsplit(|byte| *byte == b'/').find(|part| !part.is_empty());
        let name = understood(last.filter(|name| !matches!(*name, b"." | b"..")))?;
        let folder =
            at::open(understood(path.parent())?, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        // Names there, as behind `/dev/stdout`, mean something else to each process.
        understood((at::fstatfs(&folder)?.f_type != at::PROC_SUPER_MAGIC).then_some(()))?;
        Ok(Self { folder, name: OsStr::from_bytes(name).to_owned() })
    }

    fn free(path: &Path) -> Result<Self, Stop> {
        Some(Self::of(path)?).filter(|spot| spot.kind().is_none()).ok_or(Errno::EXIST.into())
    }

    fn kind(&self) -> Option<FileType> {
        at::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)
            .ok()
            .map(|found| FileType::from_raw_mode(found.st_mode))
    }

    fn real(&self) -> io::Result<PathBuf> {
        Ok(fs::read_link(own_path(&self.folder))?.join(&self.name))
    }
}

pub struct Supervisor<N> {
    names: N,
    roots: Vec<PathBuf>,
    events: Sender<Event>,
    /// Until a process sets its own, all have ours.
    umasks_differ: Cell<bool>,
}

impl<N: Names> Supervisor<N> {
    pub fn new(names: N, roots: Vec<PathBuf>, events: Sender<Event>) -> Self {
        Self { names, roots, events, umasks_differ: Cell::new(false) }
    }

    pub fn serve(&self, listener: &Listener) {
        loop {
            match listener.receive() {
                Ok(call) => match self.carry_out(&call, listener) {
                    Ok(value) => listener.answer(call.id, Some(Ok(value))),
                    Err(Stop::Error(error)) => listener.answer(call.id, Some(Err(error))),
                    Err(Stop::Kernel) => listener.answer(call.id, None),
                },
                Err(_) if listener.is_abandoned() => return,
                Err(_) => {}
            }
        }
    }

    fn carry_out(&self, call: &libc::seccomp_notif, listener: &Listener) -> Result<i64, Stop> {
        let request =
            (understood(CALLS.iter().find(|known| known.number == i64::from(call.data.nr)))?.request)(call.data.args);
        self.umasks_differ.set(self.umasks_differ.get() || matches!(request, Request::Umask));
        let (caller, mode_of) = (understood(Caller::new(call.pid))?, |mode: u64| Mode::from_bits_truncate(mode as u32));
        if self.umasks_differ.get() {
            rustix::process::umask(Mode::from_bits_truncate(understood(caller.umask())?));
        }
        let path_of = |named| understood(caller.path(named));
        match request {
            Request::Umask => return Err(Stop::Kernel),
            Request::Open { path, flags, mode } => {
                let flags = OFlags::from_bits_retain(flags as u32);
                let file = self.open(path_of(path)?, flags, mode_of(mode))?;
                return Ok(listener.hand_over(call.id, file, flags.contains(OFlags::CLOEXEC))?);
            }
            Request::Folder { path, mode } => {
                let spot = Spot::free(&path_of(path)?)?;
                self.make(&spot, false, || at::mkdirat(&spot.folder, &spot.name, mode_of(mode)))?;
            }
            Request::Node { path, mode } => {
                let kind = if mode as u32 & libc::S_IFMT == 0 {
                    FileType::RegularFile
                } else {
                    FileType::from_raw_mode(mode as u32)
                };
                let spot = Spot::free(&understood(
                    caller.path(path).filter(|_| matches!(kind, FileType::RegularFile | FileType::Fifo)),
                )?)?;
                self.make(&spot, false, || at::mknodat(&spot.folder, &spot.name, kind, mode_of(mode & 0o7777), 0))?;
            }
            Request::Symlink { target, path } => {
                let (target, spot) = (understood(caller.text(target))?, Spot::free(&path_of(path)?)?);
                self.make(&spot, true, || at::symlinkat(&target, &spot.folder, &spot.name))?;
            }
            Request::Link { from, to, flags } => {
                let follows =
                    AtFlags::from_bits_retain(flags as u32).intersects(AtFlags::SYMLINK_FOLLOW | AtFlags::EMPTY_PATH);
                let how = OFlags::PATH | OFlags::CLOEXEC | if follows { OFlags::empty() } else { OFlags::NOFOLLOW };
                self.link(&at::open(path_of(from)?, how, Mode::empty())?, &Spot::free(&path_of(to)?)?)?;
            }
            Request::Rename { from, to, flags } => {
                self.rename(
                    &Spot::of(&path_of(from)?)?,
                    &Spot::of(&path_of(to)?)?,
                    RenameFlags::from_bits_retain(flags as u32),
                )?;
            }
        }
        Ok(0)
    }

    /// Opens the file, or makes it, which can be at the end of a link that leads nowhere.
    fn open(&self, mut path: PathBuf, flags: OFlags, mode: Mode) -> Result<OwnedFd, Stop> {
        if flags.intersects(OFlags::PATH | OFlags::DIRECTORY) || path.as_os_str().as_bytes().ends_with(b"/") {
            return Err(Stop::Kernel);
        }
        // Another process can make or remove the file between two of these steps.
        for _ in 0..MOST_TURNS {
            let spot = Spot::of(&path)?;
            let open = |flags| at::openat(&spot.folder, &spot.name, flags | OFlags::CLOEXEC | OFlags::NOFOLLOW, mode);
            let (opened, overtaken) = match spot.kind() {
                None => (self.make(&spot, false, || open(flags | OFlags::EXCL)), io::ErrorKind::AlreadyExists),
                Some(_) if flags.contains(OFlags::EXCL) => return Err(Errno::EXIST.into()),
                Some(FileType::RegularFile) => {
                    (open(flags - OFlags::CREATE).map_err(Into::into), io::ErrorKind::NotFound)
                }
                Some(FileType::Symlink) if !flags.contains(OFlags::NOFOLLOW) => {
                    path = understood(path.parent())?.join(fs::read_link(&path)?);
                    continue;
                }
                Some(_) => break,
            };
            if !opened.as_ref().is_err_and(|error| error.kind() == overtaken) {
                return Ok(opened?);
            }
        }
        Err(Stop::Kernel)
    }

    fn is_in_roots(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    fn admit(&self, from: Option<&Path>, to: &Path, is_link: bool) -> io::Result<()> {
        let from = from.filter(|from| self.is_in_roots(from));
        match (from.is_some() || self.is_in_roots(to)).then(|| self.names.objection(from, to, is_link)).flatten() {
            None => Ok(()),
            Some(objection) => {
                let _ = self.events.send(Event::Refused(objection));
                Err(Errno::ACCESS.into())
            }
        }
    }

    fn make<T>(&self, spot: &Spot, is_link: bool, make: impl FnOnce() -> rustix::io::Result<T>) -> io::Result<T> {
        self.admit(None, &spot.real()?, is_link)?;
        Ok(make()?)
    }

    fn link(&self, from: &OwnedFd, to: &Spot) -> io::Result<()> {
        let is_link = FileType::from_raw_mode(at::fstat(from)?.st_mode).is_symlink();
        self.admit(Some(&fs::read_link(own_path(from))?), &to.real()?, is_link)?;
        Ok(at::linkat(CWD, own_path(from), &to.folder, &to.name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn rename(&self, from: &Spot, to: &Spot, flags: RenameFlags) -> io::Result<()> {
        let (old, new) = (from.real()?, to.real()?);
        if self.is_in_roots(&old) || self.is_in_roots(&new) {
            self.admit_all(&old, &new)?;
            if flags.contains(RenameFlags::EXCHANGE) {
                self.admit_all(&new, &old)?;
            }
        }
        Ok(at::renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags - RenameFlags::WHITEOUT)?)
    }

    /// Renaming a folder renames all that is in it.
    fn admit_all(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut waiting = vec![(from.to_owned(), to.to_owned(), from.symlink_metadata()?.file_type())];
        while let Some((from, to, kind)) = waiting.pop() {
            self.admit(Some(&from), &to, kind.is_symlink())?;
            for entry in kind.is_dir().then(|| fs::read_dir(&from)).transpose()?.into_iter().flatten() {
                let entry = entry?;
                waiting.push((entry.path(), to.join(entry.file_name()), entry.file_type()?));
            }
        }
        Ok(())
    }
}
