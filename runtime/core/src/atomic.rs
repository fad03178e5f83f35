//! Replacing a file so that it always holds the old content or the new.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Where process `writer` stages `path`. Recovery needs to be able to work the name out.
pub fn staging_path(path: &Path, writer: u32) -> PathBuf {
    let name = crate::digest(path.as_os_str().as_encoded_bytes());
    path.with_file_name(format!(".htx-{writer}-{}.tmp", &name[..12]))
}

/// Keeps the file's mode and owner. `executable` sets or clears the execute bits.
pub fn replace(path: &Path, bytes: &[u8], executable: Option<bool>) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.is_none() {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
    }
    let staged = staging_path(path, std::process::id());
    let mut file = File::create_new(&staged)?;
    let written = (|| {
        inherit(&file, old.as_ref(), executable)?;
        file.write_all(bytes)?;
        // A power cut can only cost content that was there before.
        if old.is_some() {
            file.sync_data()?;
        }
        fs::rename(&staged, path)
    })();
    written.inspect_err(|_| drop(fs::remove_file(&staged)))
}

/// Makes a new file whole or not at all, and never over another.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut staged =
        tempfile::Builder::new().prefix(".htx-").suffix(".tmp").make_in(folder, |path| File::create_new(path))?;
    staged.write_all(bytes)?;
    staged.as_file().sync_data()?;
    staged.persist_noclobber(path).map(drop).map_err(|failed| failed.error)
}

#[cfg(unix)]
fn inherit(file: &File, old: Option<&fs::Metadata>, executable: Option<bool>) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    if let Some(old) = old {
        // Only root may give a file away; for anyone else the owner is right already.
        let _ = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
    } else if executable != Some(true) {
        return Ok(());
    }
    let mode = old.map_or_else(|| file.metadata().map(|new| new.mode()), |old| Ok(old.mode()))?;
    file.set_permissions(fs::Permissions::from_mode(match executable {
        Some(true) if mode & 0o100 == 0 => mode | (mode & 0o444) >> 2,
        Some(false) if mode & 0o100 != 0 => mode & !0o111,
        _ => mode,
    }))
}

#[cfg(not(unix))]
fn inherit(file: &File, old: Option<&fs::Metadata>, _executable: Option<bool>) -> io::Result<()> {
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
}

pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(path).is_ok_and(|found| std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0);
    #[cfg(not(unix))]
    return path.extension().is_some_and(|extension| extension == "exe");
}
