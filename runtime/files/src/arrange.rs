//! `file_copy`, `file_move`, `file_trash` and `file_delete`.

use std::path::Path;

use htx_core::place::Place;
use htx_core::{Call, Code, Entry, Failure, Reply, Result, WritePath, staging};
use htx_spec::tool::Access;

use crate::tree::{Extent, Tree, under};
use crate::{
    FileCopy, FileCopyInput, FileCopyOutput, FileDelete, FileDeleteInput, FileDeleteOutput, FileMove, FileMoveInput,
    FileMoveOutput, FileTrash, FileTrashInput, FileTrashOutput, Handlers, trash,
};

pub fn expect_free(from: &Path, to: &WritePath) -> Result<()> {
    let found = to.place().ok().and_then(|place| place.metadata().ok());
    let problem = match found {
        Some(found) if found.is_dir() => "is a folder that exists. Give the full new path, with the name at its end",
        Some(_) => "exists, and is not overwritten. Choose another name, or trash it first",
        None if to.real().starts_with(from) => "lies inside the source. Choose a path outside it",
        None => return Ok(()),
    };
    Err(Failure::new(Code::Conflict, format!("`{}` {problem}.", to.shown())))
}

/// A file would get the name that the caller meant for a folder. `names` are the spellings of the parameter.
pub fn expect_no_slash(call: &Call<'_>, names: &[&str]) -> Result<()> {
    match names.iter().filter_map(|name| call.request.arguments.get(*name)?.as_str()).find(|given| given.ends_with('/'))
    {
        Some(given) => Err(Failure::invalid(format!("`{given}` names a folder. Give the file's own name after it."))),
        None => Ok(()),
    }
}

fn expect_new_name(call: &Call<'_>, from: &Place, to: &WritePath) -> Result<()> {
    if !from.metadata().is_ok_and(|found| found.is_dir()) {
        expect_no_slash(call, &["to", "destination"])?;
    }
    expect_free(&from.path(), to)
}

/// The place of `to`, if it is only `from` in another letter case, on a filesystem that ignores that.
fn respelled(from: &Place, to: &WritePath) -> Option<Place> {
    let (to, folded) = (to.place().ok()?, |place: &Place| place.name.to_string_lossy().to_lowercase());
    let is_alike =
        to.folder.path == from.folder.path && to.name != from.name && folded(&to) == folded(from) && to.exists();
    let alike = || {
        from.folder
            .entries()
            .map(|all| all.iter().filter(|(name, _)| folded(&to.folder.place(name)) == folded(from)).count())
    };
    (is_alike && alike().is_ok_and(|count| count == 1)).then_some(to)
}

/// Some filesystems take a change of case for no change. The name in between is visible, so a kill loses nothing.
fn respell(from: &Place, to: &Place) -> std::io::Result<()> {
    let between = to.folder.place(Path::new(&to.name).with_added_extension("renaming"));
    from.rename_to_new(&between)?;
    between.rename_to_new(to).inspect_err(|_| drop(between.rename_to_new(from)))
}

/// The place of something that is about to leave its folder, which must be writable too.
fn leaving(call: &Call<'_>, entry: &Entry) -> Result<Place> {
    staging::sweep();
    let is_root = call.policy()?.roots(&[Access::Write]).iter().any(|root| root == entry.real());
    if is_root || call.project().root.starts_with(entry.real()) {
        let message = format!("`{}` is a root itself, which stays where it is. Name what is in it.", entry.shown());
        return Err(Failure { code: Code::Denied, message, rule: Some("write roots".to_owned()) });
    }
    entry.place()
}

/// Runs `remove` on the entry, if all of it may be removed.
fn removing<T>(
    call: &Call<'_>,
    entry: &Entry,
    verb: &str,
    remove: impl FnOnce(&Tree<'_>, &Extent) -> Result<T>,
) -> Result<(T, Extent)> {
    let (_alone, top, policy) = (entry.lock()?, &leaving(call, entry)?, call.policy()?);
    let rule = &|within: &Path, _| policy.altering(&under(entry.real(), within));
    let tree = Tree { call, top, action: format!("{verb} `{}`", entry.shown()), rule };
    let extent = tree.check()?;
    Ok((remove(&tree, &extent)?, extent))
}

impl FileCopy for Handlers {
    fn run(call: &Call<'_>, FileCopyInput { from, to }: FileCopyInput) -> Result<Reply<FileCopyOutput>> {
        staging::sweep();
        expect_new_name(call, &from.place()?, &to)?;
        let policy = call.policy()?;
        let rule = &|within: &Path, is_link| {
            policy.carrying(Some((&under(from.real(), within), Access::Read)), &under(to.real(), within), is_link)
        };
        let tree = Tree { call, top: &from.place()?, action: format!("Copying `{}`", from.shown()), rule };
        let extent = tree.check()?;
        tree.copy_to(&to.new_place()?, false)?;
        let summary = format!("Copied {} to {} ({extent}).", from.shown(), to.shown());
        Ok(Reply::new(summary, FileCopyOutput { files: extent.files as i64 }).with_body(""))
    }
}

impl FileMove for Handlers {
    fn run(call: &Call<'_>, FileMoveInput { from, to }: FileMoveInput) -> Result<Reply<FileMoveOutput>> {
        let (_alone, top, policy) = (from.lock()?, &leaving(call, &from)?, call.policy()?);
        let respelled = respelled(top, &to);
        respelled.is_none().then(|| expect_new_name(call, top, &to)).transpose()?;
        let rule = &|within: &Path, is_link| {
            policy.carrying(Some((&under(from.real(), within), Access::Write)), &under(to.real(), within), is_link)
        };
        let tree = Tree { call, top, action: format!("Moving `{}`", from.shown()), rule };
        let extent = tree.check()?;
        match respelled {
            Some(place) => respell(top, &place).map_err(Failure::io("rename", from.shown()))?,
            None => tree.move_to(&to.new_place()?, &extent)?,
        }
        let summary = format!("Moved {} to {} ({extent}).", from.shown(), to.shown());
        Ok(Reply::new(summary, FileMoveOutput { files: extent.files as i64 }).with_body(""))
    }
}

impl FileTrash for Handlers {
    fn run(call: &Call<'_>, FileTrashInput { path }: FileTrashInput) -> Result<Reply<FileTrashOutput>> {
        let (kept, extent) = removing(call, &path, "Trashing", |tree, extent| trash::keep_tree(&path, tree, extent))?;
        let (summary, warnings) = (format!("Moved {} to the trash ({extent}).", path.shown()), trash::prune(&kept));
        Ok(Reply::new(summary, FileTrashOutput { id: kept.id }).with_warnings(warnings))
    }
}

impl FileDelete for Handlers {
    fn run(call: &Call<'_>, FileDeleteInput { path }: FileDeleteInput) -> Result<Reply<FileDeleteOutput>> {
        let ((), extent) = removing(call, &path, "Deleting", |tree, extent| {
            if call.settings.profile.confirm.contains("file_delete") {
                call.confirm(format!("Delete `{}` ({extent}) for good? It cannot be restored.", path.shown()))?;
            }
            tree.delete()
        })?;
        let summary = format!("Deleted {} ({extent}).", path.shown());
        Ok(Reply::new(summary, FileDeleteOutput { files: extent.files as i64 }).with_body(""))
    }
}
