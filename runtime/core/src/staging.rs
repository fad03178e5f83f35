//! Temporary names that do not outlive their process for long, even if it is killed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use crate::place::{Folder, Place};
use crate::store;

const NOTE: &str = "note";

/// An unused name. Whatever is put there goes when this is dropped, or at the next [`sweep`] after a kill.
pub struct Hidden {
    pub place: Place,
    /// Says where the name is. Its lock says that its owner lives.
    note: (Place, File),
}

fn notes() -> io::Result<Folder> {
    store::folder("staging").map_err(io::Error::other)
}

impl Hidden {
    pub fn in_folder(folder: &Folder) -> io::Result<Self> {
        let id = store::random_id(8).map_err(io::Error::other)?;
        let (place, note) = (folder.place(name_for(&id)), notes()?.place(format!("{id}.{NOTE}")));
        let mut file = note.folder.handle.create(&note.name)?.into_std();
        file.lock()?;
        file.write_all(&serde_json::to_vec(folder.path.as_os_str())?)?;
        Ok(Self { place, note: (note, file) })
    }

    /// In the private home, where not even a kill leaves anything for the user to see.
    pub fn at_home() -> io::Result<Self> {
        Self::in_folder(&notes()?)
    }
}

fn name_for(id: &str) -> String {
    format!(".htx-{id}.tmp")
}

impl Drop for Hidden {
    fn drop(&mut self) {
        clear(Ok(self.place.clone()), &self.note.0);
    }
}

/// The note stays for as long as there is something left to remove.
fn clear(place: io::Result<Place>, note: &Place) {
    if place.and_then(|place| place.remove()).err().is_none_or(|error| error.kind() == io::ErrorKind::NotFound) {
        let _ = note.folder.handle.remove_file(&note.name);
    }
}

/// Removes what killed processes have left.
pub fn sweep() {
    let Ok(notes) = notes() else { return };
    for (name, _) in notes.entries().unwrap_or_default() {
        let (note, mut text) = (notes.place(&name), Vec::new());
        let Some((id, NOTE)) = name.to_str().and_then(|name| name.split_once('.')) else { continue };
        let Ok(mut file) = note.open() else { continue };
        // An owner locks before it writes, so read first.
        if file.read_to_end(&mut text).is_ok()
            && let Ok(folder) = serde_json::from_slice::<std::ffi::OsString>(&text)
            && file.try_lock().is_ok()
        {
            clear(Place::of(&Path::new(&folder).join(name_for(id))), &note);
        }
    }
}
