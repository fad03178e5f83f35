//! The system calls that have no safe wrapper.
#![expect(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::process::Pid;
use rustix::thread::UnshareFlags;

fn checked(result: impl Into<i64>) -> io::Result<i64> {
    Some(result.into()).filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}

/// The next three are for the start of a helper, while it has one thread and owns no file but the standard three.
pub fn close_inherited_files() {
    // SAFETY: nothing in this process refers to those descriptors.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the table of descriptors is unsound.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// The child, or `None` in the child.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: there is no other thread, whose locks the child could inherit.
    checked(unsafe { libc::fork() }).map(|child| Pid::from_raw(child as i32))
}

/// Ends every other process. It does nothing unless this is the first process of its own namespace.
pub fn kill_namespace() {
    if rustix::process::getpid().is_init() {
        // SAFETY: it takes no pointer.
        unsafe { libc::kill(-1, libc::SIGKILL) };
    }
}

pub fn set_mount_flags(mount: BorrowedFd<'_>, flags: u64, is_recursive: bool) -> io::Result<()> {
    let attributes = libc::mount_attr { attr_set: flags, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let scope = libc::AT_EMPTY_PATH | if is_recursive { libc::AT_RECURSIVE } else { 0 };
    // SAFETY: both pointers outlive the call, and the size is that of the structure.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            scope,
            &raw const attributes,
            size_of_val(&attributes),
        )
    })
    .map(drop)
}

pub fn raise_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: zero is valid for every field, and the request outlives the call.
    checked(unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request)
    })
    .map(drop)
}

/// Where the calls that a seccomp filter hands over arrive.
pub struct Listener(OwnedFd);

impl Listener {
    /// Puts `filter` on this thread.
    pub fn install(filter: &[seccompiler::sock_filter]) -> io::Result<Self> {
        const SAME_CORE: u64 = 1;
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut().cast() };
        // A signal must not restart a call that is being carried out.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
            | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
            | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the two `sock_filter` types have one layout, the kernel only reads the program, and the descriptor is new.
        unsafe {
            let listener =
                checked(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program))?
                    as i32;
            // Only quicker, and older kernels refuse it.
            libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SAME_CORE);
            Ok(Self(OwnedFd::from_raw_fd(listener)))
        }
    }

    /// Whether every process that had the filter has gone.
    pub fn is_abandoned(&self) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let mut state = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut state, Some(&Timespec::default())).is_ok() && state[0].revents().contains(PollFlags::HUP)
    }

    pub fn receive(&self) -> io::Result<libc::seccomp_notif> {
        // SAFETY: zero is valid for every field, and this request fills just such a structure.
        unsafe {
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            checked(libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call)).map(|_| call)
        }
    }

    /// `None` lets the kernel carry the call out. It fails only if the caller has died.
    pub fn answer(&self, id: u64, result: Option<io::Result<i64>>) {
        let (val, error, flags) = match result {
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(value)) => (value, 0, 0),
            Some(Err(error)) => (0, -error.raw_os_error().unwrap_or(libc::EACCES), 0),
        };
        let answer = libc::seccomp_notif_resp { id, val, error, flags };
        // SAFETY: this request reads just such a structure.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    }

    /// Gives the caller `file`, and returns its number there. Ours is closed first, or the file could not be executed.
    pub fn hand_over(&self, id: u64, file: OwnedFd, closes_on_exec: bool) -> io::Result<i64> {
        let newfd_flags = if closes_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let gift = libc::seccomp_notif_addfd { id, flags: 0, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
        // SAFETY: this request reads just such a structure.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const gift) })
    }
}
