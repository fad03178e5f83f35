//! Writing a file so that its name always holds the old content or the new.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::OpenOptions;

use crate::place::{Folder, Place};
use crate::staging::Hidden;

/// A new file that has no visible name yet.
pub struct Draft {
    pub file: File,
    /// `None` where the system can make a file with no name at all.
    hidden: Option<Hidden>,
}

impl Draft {
    /// In the folder where it will stand, so that it gets that folder's group and default permissions.
    pub fn new(folder: &Folder) -> io::Result<Self> {
        if let Some(file) = unnamed(folder) {
            return Ok(Self { file, hidden: None });
        }
        let hidden = Hidden::in_folder(folder)?;
        let file = folder.handle.open_with(&hidden.place.name, OpenOptions::new().write(true).create_new(true))?;
        Ok(Self { file: file.into_std(), hidden: Some(hidden) })
    }

    /// One with `bytes`, and with the mode, owner and attributes of `old`.
    pub fn holding(folder: &Folder, bytes: &[u8], old: Option<&File>) -> io::Result<Self> {
        let mut draft = Self::new(folder)?;
        old.map_or(Ok(()), |old| inherit(&draft.file, old))?;
        draft.file.write_all(bytes)?;
        // A power cut can only cost content that was there before.
        old.map_or(Ok(()), |_| draft.file.sync_data())?;
        Ok(draft)
    }

    /// Gives it a name that must be free.
    pub fn name_new(self, place: &Place) -> io::Result<()> {
        match &self.hidden {
            Some(hidden) => hidden.place.rename_to_new(place),
            None => link(&self.file, place),
        }
    }

    /// Puts it in the place of whatever has this name.
    pub fn name_over(self, place: &Place) -> io::Result<()> {
        match &self.hidden {
            Some(hidden) => hidden.place.rename_over(place),
            None => link_over(place, |spare| link(&self.file, spare)),
        }
    }
}

/// Replaces `place` with the hard link that `make` puts at a spare name. No call links over a name in one step.
pub fn link_over(place: &Place, make: impl Fn(&Place) -> io::Result<()>) -> io::Result<()> {
    let made = |spare: io::Result<Hidden>| spare.and_then(|spare| make(&spare.place).map(|()| spare));
    made(Hidden::at_home()).or_else(|_| made(Hidden::in_folder(&place.folder)))?.place.rename_over(place)
}

#[cfg(target_os = "linux")]
fn unnamed(folder: &Folder) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    static CAN_BE_NAMED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| Path::new("/proc/self/fd").exists());
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    CAN_BE_NAMED.then(|| rustix::fs::openat(&folder.handle, ".", flags, Mode::from(0o666)).ok())?.map(File::from)
}

#[cfg(target_os = "linux")]
fn link(file: &File, place: &Place) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let own = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file));
    Ok(linkat(CWD, own, &place.folder.handle, &place.name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn unnamed(_: &Folder) -> Option<File> {
    None
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Place) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Gives `new` the owner, extended attributes and mode of `old`.
pub fn inherit(new: &File, old: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        use xattr::FileExt;
        // Only root may give a file away, and only some attributes are anyone's to set.
        let _ = fchown(new, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(new, None, Some(metadata.gid())));
        for name in old.list_xattr().into_iter().flatten() {
            let _ = old.get_xattr(&name).map(|value| new.set_xattr(&name, &value.unwrap_or_default()));
        }
    }
    new.set_permissions(metadata.permissions())
}

/// Makes or replaces the file at `path`, which leads through no link. `executable` sets or clears the execute bits.
pub fn replace(path: &Path, bytes: &[u8], executable: Option<bool>) -> io::Result<()> {
    let place = Place::making_folders(path)?;
    let old = place.exists().then(|| place.open()).transpose()?;
    let draft = Draft::holding(&place.folder, bytes, old.as_ref())?;
    #[cfg(unix)]
    if let Some(executable) = executable {
        use std::os::unix::fs::PermissionsExt;
        let mode = draft.file.metadata()?.permissions().mode();
        if executable != (mode & 0o100 != 0) {
            let mode = if executable { mode | (mode & 0o444) >> 2 } else { mode & !0o111 };
            draft.file.set_permissions(std::fs::Permissions::from_mode(mode))?;
        }
    }
    #[cfg(not(unix))]
    let _ = executable;
    // Windows does not replace a file that is open.
    if old.map(drop).is_some() { draft.name_over(&place) } else { draft.name_new(&place) }
}

/// By its mode, which a file on Windows does not have.
pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0);
    #[cfg(not(unix))]
    return (path, false).1;
}
