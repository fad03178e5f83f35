//! The system calls that make a name, and their arguments.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// A path in the caller's memory, and the descriptor that it counts from.
#[derive(Clone, Copy)]
pub struct Named(u64, u64);

pub enum Request {
    Open { path: Named, flags: u64, mode: u64 },
    Folder { path: Named, mode: u64 },
    Node { path: Named, mode: u64 },
    Symlink { target: u64, path: Named },
    Link { from: Named, to: Named, flags: u64 },
    Rename { from: Named, to: Named, flags: u64 },
    Umask,
}

pub struct Call {
    pub number: i64,
    /// The argument that says whether it creates at all.
    pub open_flags: Option<u8>,
    pub request: fn([u64; 6]) -> Request,
}

const fn call(number: i64, request: fn([u64; 6]) -> Request) -> Call {
    Call { number, open_flags: None, request }
}

#[cfg(target_arch = "x86_64")]
const fn here(path: u64) -> Named {
    Named(libc::AT_FDCWD as u64, path)
}

pub const CALLS: &[Call] = &[
    Call {
        open_flags: Some(2),
        ..call(libc::SYS_openat, |[at, path, flags, mode, ..]| Request::Open { path: Named(at, path), flags, mode })
    },
    call(libc::SYS_mkdirat, |[at, path, mode, ..]| Request::Folder { path: Named(at, path), mode }),
    call(libc::SYS_mknodat, |[at, path, mode, ..]| Request::Node { path: Named(at, path), mode }),
    call(libc::SYS_symlinkat, |[target, at, path, ..]| Request::Symlink { target, path: Named(at, path) }),
    call(libc::SYS_linkat, |[old_at, old, at, new, flags, _]| Request::Link {
        from: Named(old_at, old),
        to: Named(at, new),
        flags,
    }),
    call(libc::SYS_renameat2, |[old_at, old, at, new, flags, _]| Request::Rename {
        from: Named(old_at, old),
        to: Named(at, new),
        flags,
    }),
    call(libc::SYS_umask, |_| Request::Umask),
    #[cfg(not(target_arch = "riscv64"))]
    call(libc::SYS_renameat, |[old_at, old, at, new, ..]| Request::Rename {
        from: Named(old_at, old),
        to: Named(at, new),
        flags: 0,
    }),
    #[cfg(target_arch = "x86_64")]
    Call {
        open_flags: Some(1),
        ..call(libc::SYS_open, |[path, flags, mode, ..]| Request::Open { path: here(path), flags, mode })
    },
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_creat, |[path, mode, ..]| Request::Open {
        path: here(path),
        flags: (libc::O_CREAT | libc::O_WRONLY) as u64,
        mode,
    }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_mkdir, |[path, mode, ..]| Request::Folder { path: here(path), mode }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_mknod, |[path, mode, ..]| Request::Node { path: here(path), mode }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_symlink, |[target, path, ..]| Request::Symlink { target, path: here(path) }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_link, |[old, new, ..]| Request::Link { from: here(old), to: here(new), flags: 0 }),
    #[cfg(target_arch = "x86_64")]
    call(libc::SYS_rename, |[old, new, ..]| Request::Rename { from: here(old), to: here(new), flags: 0 }),
];

/// The thread that made a call.
pub struct Caller {
    folder: PathBuf,
    memory: File,
}

impl Caller {
    pub fn new(thread: u32) -> Option<Self> {
        let folder = PathBuf::from(format!("/proc/{thread}"));
        Some(Self { memory: File::open(folder.join("mem")).ok()?, folder })
    }

    pub fn text(&self, address: u64) -> Option<OsString> {
        // Most paths are short.
        [256, libc::PATH_MAX as usize].into_iter().find_map(|size| {
            let mut bytes = vec![0; size];
            let count = self.memory.read_at(&mut bytes, address).ok()?;
            bytes.truncate(bytes[..count].iter().position(|byte| *byte == 0)?);
            Some(OsString::from_vec(bytes))
        })
    }

    /// A path that leads, for us, to where `named` leads for the caller.
    pub fn path(&self, Named(at, address): Named) -> Option<PathBuf> {
        let (given, at) = (PathBuf::from(self.text(address)?), at as i32);
        let own = ["/proc/self", "/proc/thread-self"].iter().find_map(|own| given.strip_prefix(own).ok());
        let own = own.or_else(|| given.strip_prefix("/dev").ok().filter(|rest| rest.starts_with("fd")));
        let base = || self.folder.join(if at == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{at}") });
        Some(match own {
            Some(rest) => self.folder.join(rest),
            None if given == Path::new("") && at != libc::AT_FDCWD => base(),
            None if given == Path::new("") => return None,
            None => base().join(given),
        })
    }

    pub fn umask(&self) -> Option<u32> {
        let status = std::fs::read(self.folder.join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        u32::from_str_radix(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim(), 8).ok()
    }
}
