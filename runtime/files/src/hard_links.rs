//! Replacing a file gives its name a new file. Its other names are then pointed at that one too.

use std::io;

use cap_fs_ext::MetadataExt;
use htx_core::place::{Folder, Metadata, Place};
use htx_core::{Call, Result, WritePath, atomic};
use htx_spec::tool::Access;

use crate::tree::DEEPEST;

/// The file's other names that may be written, and a warning if it has more.
pub fn other_names(call: &Call<'_>, path: &WritePath, file: &Metadata) -> Result<(Vec<Place>, Option<String>)> {
    let (wanted, mut found) = (file.nlink().saturating_sub(1) as usize, Vec::new());
    if wanted == 0 {
        return Ok((found, None));
    }
    let policy = call.policy()?;
    for root in policy.roots(&[Access::Read, Access::Write]) {
        if let Ok(folder) = call.readable(&root.to_string_lossy()).and_then(|root| root.folder()) {
            search(&folder, file, 0, &mut found);
        }
    }
    // Package managers link equal files of unrelated packages to one store.
    found.retain(|name| {
        let name = name.path();
        name != path.real() && policy.path(&name, Access::Write).is_none() && policy.packages_holding(&name).is_none()
    });
    let warning = format!("`{}` had hard links where agents do not write. They keep the old content.", path.shown());
    let warning = (found.len() < wanted).then_some(warning);
    Ok((found, warning))
}

fn search(folder: &Folder, file: &Metadata, depth: usize, found: &mut Vec<Place>) {
    for (name, kind) in folder.entries().unwrap_or_default() {
        let place = folder.place(&name);
        if found.len() as u64 == file.nlink() {
            return;
        } else if kind.is_dir() && name != ".git" && depth < DEEPEST {
            place.enter().iter().for_each(|inner| search(inner, file, depth + 1, found));
        } else if kind.is_file()
            && place.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (file.dev(), file.ino()))
        {
            found.push(place);
        }
    }
}

pub fn relink(new: &Place, names: &[Place]) -> io::Result<()> {
    let link = |spare: &Place| new.folder.handle.hard_link(&new.name, &spare.folder.handle, &spare.name);
    names.iter().try_for_each(|name| atomic::link_over(name, link))
}
