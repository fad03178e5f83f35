//! Folders that are held open, and names in them. What is done through these stays where the policy looked, whatever
//! link is swapped in meanwhile.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, OpenOptions};
pub use cap_std::fs::{FileType, Metadata};

#[derive(Clone)]
pub struct Folder {
    pub handle: Arc<Dir>,
    pub path: PathBuf,
}

#[derive(Clone)]
pub struct Place {
    pub folder: Folder,
    pub name: OsString,
}

/// Enough of a file's state to notice that it was saved again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp(u64, u64, Option<cap_std::time::SystemTime>);

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.ino(), metadata.len(), metadata.modified().ok())
    }
}

impl Folder {
    /// `path` must lead through no link.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let opened = open_unlinked(path)?;
        if !opened.metadata()?.is_dir() {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        Ok(Self { handle: Arc::new(Dir::from_std_file(opened)), path: path.to_owned() })
    }

    /// The same, after making it and the folders above it as needed.
    pub(crate) fn make(path: &Path) -> io::Result<Self> {
        match Self::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let place = Place::making_folders(path)?;
                match place.folder.handle.create_dir(&place.name) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
                    _ => place.enter(),
                }
            }
            opened => opened,
        }
    }

    pub fn place(&self, name: impl AsRef<OsStr>) -> Place {
        Place { folder: self.clone(), name: name.as_ref().to_owned() }
    }

    /// By name.
    pub fn entries(&self) -> io::Result<Vec<(OsString, FileType)>> {
        let entry = |entry: io::Result<cap_std::fs::DirEntry>| {
            let entry = entry?;
            // Some filesystems leave the kind out of a listing.
            let is_stated = |kind: &FileType| *kind != FileType::unknown();
            let kind = entry
                .file_type()
                .ok()
                .filter(is_stated)
                .map_or_else(|| entry.metadata().map(|found| found.file_type()), Ok);
            Ok((entry.file_name(), kind?))
        };
        let mut entries = self.handle.entries()?.map(entry).collect::<io::Result<Vec<_>>>()?;
        entries.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(entries)
    }
}

impl Place {
    /// `path` must lead through no link, and must be one of our own or one that the policy has allowed.
    pub fn of(path: &Path) -> io::Result<Self> {
        Self::within(path, Folder::open)
    }

    pub fn making_folders(path: &Path) -> io::Result<Self> {
        Self::within(path, Folder::make)
    }

    fn within(path: &Path, open: fn(&Path) -> io::Result<Folder>) -> io::Result<Self> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::IsADirectory)?;
        Ok(Self { folder: open(folder)?, name: name.to_owned() })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path.join(&self.name)
    }

    /// Of the entry itself, also if it is a link.
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.folder.handle.symlink_metadata(&self.name)
    }

    pub fn exists(&self) -> bool {
        self.metadata().is_ok()
    }

    pub fn enter(&self) -> io::Result<Folder> {
        Ok(Folder { handle: Arc::new(self.folder.handle.open_dir_nofollow(&self.name)?), path: self.path() })
    }

    /// The regular file of this name, for reading.
    pub fn open(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().read(true))
    }

    pub fn open_to_append(&self) -> io::Result<File> {
        self.open_with(OpenOptions::new().append(true))
    }

    fn open_with(&self, options: &mut OpenOptions) -> io::Result<File> {
        let file = self.folder.handle.open_with(&self.name, options.follow(FollowSymlinks::No).nonblock(true))?;
        Ok(regular(file.into_std())?.0)
    }

    /// Renames the entry, and fails if `to` exists.
    pub fn rename_to_new(&self, to: &Self) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{RenameFlags, renameat_with};
            match renameat_with(&self.folder.handle, &self.name, &to.folder.handle, &to.name, RenameFlags::NOREPLACE) {
                // Network filesystems lack the flag.
                Err(rustix::io::Errno::INVAL | rustix::io::Errno::NOTSUP) => {}
                renamed => return Ok(renamed?),
            }
        }
        if to.exists() { Err(io::ErrorKind::AlreadyExists.into()) } else { self.rename_over(to) }
    }

    pub fn rename_over(&self, to: &Self) -> io::Result<()> {
        self.folder.handle.rename(&self.name, &to.folder.handle, &to.name)
    }

    /// Removes the entry, and all in it if it is a folder.
    pub fn remove(&self) -> io::Result<()> {
        if !self.metadata()?.is_dir() {
            return self.folder.handle.remove_file_or_symlink(&self.name);
        }
        let folder = self.enter()?;
        // Package caches take the write bit off their folders.
        #[cfg(unix)]
        let _ = rustix::fs::fchmod(&folder.handle, rustix::fs::Mode::RWXU);
        folder.entries()?.iter().try_for_each(|(name, _)| folder.place(name).remove())?;
        drop(folder);
        self.folder.handle.remove_dir(&self.name)
    }
}

pub fn regular(file: File) -> io::Result<(File, u64)> {
    let metadata = file.metadata()?;
    if metadata.is_file() {
        return Ok((file, metadata.len()));
    }
    let kind = if metadata.is_dir() { "it is a folder" } else { "it is a pipe, a socket or a device" };
    Err(io::Error::new(io::ErrorKind::InvalidInput, kind))
}

#[cfg(unix)]
pub fn open_unlinked(path: &Path) -> io::Result<File> {
    use rustix::fs::{CWD, Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS) {
        // Old kernels and some container filters lack the call.
        Err(rustix::io::Errno::NOSYS | rustix::io::Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    let mut handle = rustix::fs::openat(CWD, "/", flags, Mode::empty())?;
    for part in path.iter().skip(1) {
        handle = rustix::fs::openat(&handle, part, flags, Mode::empty())?;
    }
    Ok(handle.into())
}

#[cfg(not(unix))]
pub fn open_unlinked(path: &Path) -> io::Result<File> {
    match path.is_dir() {
        true => Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Dir::into_std_file),
        false => File::open(path),
    }
}
