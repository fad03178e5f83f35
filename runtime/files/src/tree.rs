//! An entry with all that is under it: checking it against the policy, copying it and moving it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use htx_core::atomic::{self, Draft};
use htx_core::place::{Metadata, Place, Stamp};
use htx_core::policy::Decision;
use htx_core::staging::Hidden;
use htx_core::text::{counted, size_in_words};
use htx_core::{Call, Code, Failure, Result};

pub const DEEPEST: usize = 200;

/// What the policy says about an entry, given its path within the tree and whether it is a link.
pub type Rule<'a> = &'a dyn Fn(&Path, bool) -> Option<Decision>;

/// `within` counted from `top`. An empty one adds no slash.
pub fn under(top: &Path, within: &Path) -> PathBuf {
    top.components().chain(within.components()).collect()
}

pub struct Tree<'a> {
    pub call: &'a Call<'a>,
    pub top: &'a Place,
    /// Such as "Moving `src`".
    pub action: String,
    pub rule: Rule<'a>,
}

#[derive(Default)]
pub struct Extent {
    pub files: usize,
    pub bytes: u64,
    /// Of every name and stamp.
    state: DefaultHasher,
}

impl std::fmt::Display for Extent {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}, {}", counted(self.files, "file"), size_in_words(self.bytes))
    }
}

impl Tree<'_> {
    fn failed(&self, within: &Path) -> impl FnOnce(io::Error) -> Failure {
        let action = if within.as_os_str().is_empty() {
            self.action.clone()
        } else {
            format!("{}, at `{}`,", self.action, within.display())
        };
        move |error| {
            let cause = error.to_string();
            Failure::new(
                Failure::io("", "")(error).code,
                format!("{action} failed: {cause}. Check the paths and their permissions."),
            )
        }
    }

    fn admit(&self, place: &Place, within: &Path) -> Result<Metadata> {
        self.call.check_cancelled()?;
        if within.iter().count() > DEEPEST {
            return Err(Failure::new(
                Code::TooLarge,
                format!("{} goes over {DEEPEST} folders deep. Use a program.", self.action),
            ));
        }
        let metadata = place.metadata().map_err(|error| self.failed(within)(error))?;
        self.call.obey((self.rule)(within, metadata.is_symlink()), || match within.as_os_str().is_empty() {
            true => self.action.clone(),
            false => format!("{}, which holds `{}`,", self.action, within.display()),
        })?;
        Ok(metadata)
    }

    fn each_child(
        &self,
        place: &Place,
        within: &Path,
        mut visit: impl FnMut(&Place, &Path) -> Result<()>,
    ) -> Result<()> {
        let listed = place.enter().and_then(|folder| Ok((folder.entries()?, folder)));
        let (entries, folder) = listed.map_err(self.failed(within))?;
        entries.iter().try_for_each(|(name, _)| visit(&folder.place(name), &within.join(name)))
    }

    /// Passes only if the rule lets every entry pass.
    pub fn check(&self) -> Result<Extent> {
        let mut extent = Extent::default();
        self.measure(self.top, Path::new(""), &mut extent)?;
        Ok(extent)
    }

    fn measure(&self, place: &Place, within: &Path, extent: &mut Extent) -> Result<()> {
        let metadata = self.admit(place, within)?;
        (within, Stamp::of(&metadata)).hash(&mut extent.state);
        if metadata.is_dir() {
            return self.each_child(place, within, |child, within| self.measure(child, within, extent));
        }
        (extent.files, extent.bytes) = (extent.files + 1, extent.bytes + metadata.len());
        Ok(())
    }

    /// The copy gets its name, which must be free, only once it is whole. If it `replaces` the original, it keeps the
    /// times too, and is flushed to disk.
    pub fn copy_to(&self, to: &Place, replaces: bool) -> Result<()> {
        let top = Path::new("");
        if !self.top.metadata().is_ok_and(|found| found.is_dir()) {
            return self.copy(self.top, top, to, replaces);
        }
        let hidden = Hidden::in_folder(&to.folder).map_err(self.failed(top))?;
        self.copy(self.top, top, &hidden.place, replaces)?;
        hidden.place.rename_to_new(to).map_err(self.failed(top))
    }

    fn copy(&self, from: &Place, within: &Path, to: &Place, replaces: bool) -> Result<()> {
        let metadata = self.admit(from, within)?;
        let copied = if metadata.is_dir() {
            let folder = make_private_folder(to).and_then(|()| to.enter()).map_err(self.failed(within))?;
            self.each_child(from, within, |child, within| {
                self.copy(child, within, &folder.place(&child.name), replaces)
            })?;
            folder.handle.set_permissions(".", metadata.permissions())
        } else if metadata.is_symlink() {
            copy_link(from, to)
        } else {
            copy_file(from, to, replaces)
        };
        copied.map_err(|error| self.failed(within)(error))
    }

    /// Moves it to `to`, which must be free, also on another filesystem. `checked` is what [`Tree::check`] gave.
    pub fn move_to(&self, to: &Place, checked: &Extent) -> Result<()> {
        match self.top.rename_to_new(to) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
            renamed => return renamed.map_err(self.failed(Path::new(""))),
        }
        self.copy_to(to, true)?;
        let set_aside = self.check().and_then(|now| match now.state.finish() == checked.state.finish() {
            true => self.set_aside(),
            false => Err(Failure::new(
                Code::Conflict,
                format!("{} stopped, since it changed meanwhile. Try again.", self.action),
            )),
        });
        set_aside.map(drop).inspect_err(|_| drop(to.remove()))
    }

    /// Takes it out of sight in one step, so that a kill cannot leave half of it.
    fn set_aside(&self) -> Result<Hidden> {
        let hidden = Hidden::in_folder(&self.top.folder).map_err(self.failed(Path::new("")))?;
        self.top.rename_over(&hidden.place).map_err(self.failed(Path::new("")))?;
        Ok(hidden)
    }

    pub fn delete(&self) -> Result<()> {
        let hidden = self.set_aside()?;
        // What cannot be deleted gets its name back.
        hidden
            .place
            .remove()
            .inspect_err(|_| drop(hidden.place.rename_to_new(self.top)))
            .map_err(self.failed(Path::new("")))
    }
}

/// Copies what a person has trusted to be copied, whatever is in it.
pub fn copy_whole(call: &Call<'_>, from: &Place, to: &Place) -> Result<()> {
    Tree { call, top: from, action: format!("Copying `{}`", from.path().display()), rule: &|_, _| None }
        .copy_to(to, false)
}

/// It gets its real mode once it is filled.
fn make_private_folder(place: &Place) -> io::Result<()> {
    let builder = &mut cap_std::fs::DirBuilder::new();
    #[cfg(unix)]
    cap_std::fs::DirBuilderExt::mode(builder, 0o700);
    place.folder.handle.create_dir_with(&place.name, builder)
}

fn copy_link(from: &Place, to: &Place) -> io::Result<()> {
    let target = from.folder.handle.read_link_contents(&from.name)?;
    #[cfg(unix)]
    return to.folder.handle.symlink_contents(target, &to.name);
    #[cfg(not(unix))]
    return cap_fs_ext::DirExt::symlink(&*to.folder.handle, target, &to.name);
}

fn copy_file(from: &Place, to: &Place, replaces: bool) -> io::Result<()> {
    let (mut original, mut draft) = (from.open()?, Draft::new(&to.folder)?);
    atomic::inherit(&draft.file, &original)?;
    io::copy(&mut original, &mut draft.file)?;
    if replaces {
        draft.file.set_modified(original.metadata()?.modified()?)?;
        draft.file.sync_data()?;
    }
    draft.name_new(to)
}
