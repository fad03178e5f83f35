//! A filesystem that holds the view and nothing else.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io};

use libc::{MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};

use super::system::set_mount_flags;
use crate::helper::{failed, lacks};
use crate::{Cover, Covering, Grant, Layer, Report, View};

/// Not under `/tmp`, whose rights would pass down to a project there.
pub const TEMP: &str = "/run/tmp";
/// Empty and writable, for programs that do not ask where temporary files go.
pub const SCRATCH: [&str; 2] = ["/tmp", "/dev/shm"];
/// Holds what covers are made of.
const PROPS: &str = "/run/htx";
/// A device on a mount that allows none cannot be opened, even by root, and most programs pass over it.
const HIDDEN: &str = "/run/htx/hidden";
/// Not even root can read it, and the mount keeps it from being written.
const UNREADABLE_FILE: &str = "/proc/sys/vm/drop_caches";
const CLOSED: u64 = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;

/// The harmless devices, and graphics cards.
pub fn devices() -> Vec<PathBuf> {
    let is_wanted = |name: &str| {
        ["null", "zero", "full", "random", "urandom", "dri", "kfd", "dxg"].contains(&name) || name.starts_with("nvidia")
    };
    let entries = fs::read_dir("/dev").into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_str().is_some_and(is_wanted)).map(|entry| entry.path()).collect()
}

/// The entry itself. A link on the way means that something was swapped since the view was made.
pub fn handle(path: &Path) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat2(
        CWD,
        path,
        OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?)
}

fn is_folder(handle: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(handle)?.st_mode).is_dir())
}

/// A mount of `path` that is not attached anywhere yet.
fn detached(path: &Path, flags: u64) -> io::Result<OwnedFd> {
    let how = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_EMPTY_PATH
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = mount::open_tree(handle(path)?, "", how)?;
    set_mount_flags(tree.as_fd(), flags, true)?;
    Ok(tree)
}

fn attach(tree: &OwnedFd, at: &OwnedFd) -> io::Result<()> {
    Ok(mount::move_mount(
        tree,
        "",
        at,
        "",
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH,
    )?)
}

/// `path` in the new root, while that is the current folder.
fn inside(path: impl AsRef<Path>) -> PathBuf {
    Path::new(".").join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
}

fn mount_fresh(kind: &str, path: impl AsRef<Path>, flags: MountFlags, options: &std::ffi::CStr) -> io::Result<()> {
    fs::create_dir_all(inside(&path))?;
    Ok(mount::mount(kind, inside(path), kind, flags | MountFlags::NOSUID, options)?)
}

fn mount_empty(path: impl AsRef<Path>) -> io::Result<()> {
    mount_fresh("tmpfs", path, MountFlags::NODEV, c"mode=755")
}

/// Builds it and enters it. Returns a mount of its stand-in.
pub fn build(view: &View) -> Result<Option<OwnedFd>, Report> {
    let own = |error| lacks::<io::Error>(Layer::Namespaces)(error);
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .map_err(io::Error::from)
        .map_err(own)?;
    let devices = devices().into_iter().map(|path| Ok((detached(&path, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID)?, path)));
    let devices = devices.collect::<io::Result<Vec<_>>>().map_err(own)?;
    let showing = |path: &Path| failed::<io::Error>(format!("showing `{}`", path.display()));
    let mut trees = Vec::new();
    for tree in &view.trees {
        let flags = if tree.grant == Grant::Read { CLOSED } else { CLOSED - MOUNT_ATTR_RDONLY };
        trees.push(
            (tree.grant != Grant::Nothing)
                .then(|| detached(&tree.path, flags))
                .transpose()
                .map_err(showing(&tree.path))?,
        );
    }
    let stand_in = view.stand_in.as_ref().map(|path| detached(path, CLOSED).map_err(showing(path))).transpose()?;
    start_root(&devices).map_err(own)?;
    let mut frames = vec![PathBuf::from("/")];
    for (tree, mount) in view.trees.iter().zip(trees) {
        place(&tree.path, mount.as_ref(), &mut frames).map_err(showing(&tree.path))?;
    }
    for (link, target) in &view.links {
        // It is there already if it lies in a tree.
        if inside(link).symlink_metadata().is_err() {
            let _ = link
                .parent()
                .map(|folder| fs::create_dir_all(inside(folder)).and_then(|()| symlink(target, inside(link))));
        }
    }
    enter_root(&frames).map_err(own)?;
    let model = detached(Path::new(if view.hides_as_files { UNREADABLE_FILE } else { "/dev/null" }), CLOSED);
    model.and_then(|model| place(Path::new(HIDDEN), Some(&model), &mut Vec::new())).map_err(own)?;
    Ok(stand_in)
}

fn start_root(devices: &[(OwnedFd, PathBuf)]) -> io::Result<()> {
    // Any folder will do, since all that is needed from the old root is held by now.
    mount::mount("tmpfs", "/dev", "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
    std::env::set_current_dir("/dev")?;
    mount_fresh("proc", "/proc", MountFlags::NODEV | MountFlags::NOEXEC | MountFlags::RDONLY, c"")?;
    [TEMP, PROPS].iter().chain(&SCRATCH).try_for_each(mount_empty)?;
    fs::create_dir(inside(PROPS).join("empty"))?;
    mount_fresh("devpts", "/dev/pts", MountFlags::NOEXEC, c"newinstance,ptmxmode=666")?;
    let links =
        [("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2"), ("ptmx", "pts/ptmx")];
    links.iter().try_for_each(|(name, target)| symlink(target, inside("/dev").join(name)))?;
    devices.iter().try_for_each(|(device, path)| place(path, Some(device), &mut Vec::new()))
}

/// Puts `tree`, or else an empty folder, at `path`. `frames` gathers the mounts that only lead to trees.
fn place(path: &Path, tree: Option<&OwnedFd>, frames: &mut Vec<PathBuf>) -> io::Result<()> {
    // A write beside a project in `/tmp` must fail, and not vanish with the sandbox.
    let frame = path
        .ancestors()
        .skip(1)
        .find(|folder| SCRATCH.iter().any(|scratch| folder.parent() == Some(Path::new(scratch))));
    let frame = frame.filter(|folder| !inside(folder).exists()).or(tree.is_none().then_some(path));
    if let Some(frame) = frame {
        mount_empty(frame)?;
        frames.push(frame.to_owned());
    }
    let Some(tree) = tree else { return Ok(()) };
    let at = inside(path);
    if is_folder(tree)? {
        fs::create_dir_all(&at)?;
    } else if !at.exists() {
        at.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::create_new(&at)?;
    }
    attach(tree, &handle(&at)?)
}

fn enter_root(frames: &[PathBuf]) -> io::Result<()> {
    frames.iter().try_for_each(|frame| set_mount_flags(handle(&inside(frame))?.as_fd(), CLOSED, false))?;
    rustix::process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")
}

pub fn cover(cover: &Cover, stand_in: Option<OwnedFd>) -> Result<(), Report> {
    static TEXTS: AtomicUsize = AtomicUsize::new(0);
    let path = Path::new(&cover.path);
    let covered = handle(path).and_then(|at| {
        let with = match (&cover.with, stand_in) {
            (_, Some(stand_in)) => stand_in,
            (Covering::ReadOnly, _) => detached(path, CLOSED)?,
            _ if is_folder(&at)? => detached(&Path::new(PROPS).join("empty"), CLOSED)?,
            (Covering::Text(text), _) => {
                let copy = Path::new(PROPS).join(TEXTS.fetch_add(1, Ordering::Relaxed).to_string());
                fs::write(&copy, text)?;
                fs::set_permissions(&copy, fs::Permissions::from_mode(0o644))?;
                detached(&copy, CLOSED)?
            }
            _ => detached(Path::new(HIDDEN), CLOSED)?,
        };
        attach(&with, &at)
    });
    match covered {
        // What has gone needs no cover.
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP)) => Ok(()),
        covered => covered.map_err(failed(format_args!("covering `{}`", path.display()))),
    }
}
