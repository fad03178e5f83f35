//! `file_restore` and `trash_list`.

use std::io::Read;
use std::path::Path;

use htx_core::text::{one_line, size_in_words};
use htx_core::{Call, Code, Entry, Failure, ReadPath, Reply, Result};
use htx_spec::tool::Access;

use crate::existing::Existing;
use crate::list::{minute, paged};
use crate::trash::{self, Kept, Reason};
use crate::tree::{Tree, under};
use crate::{
    FileRestore, FileRestoreInput, FileRestoreOutput, Handlers, TrashList, TrashListInput, TrashListOutput, arrange,
};

/// Without an id: the newest, passing over what restoring itself has kept, so that repeating goes further back.
fn choose(call: &Call<'_>, path: &Entry, id: Option<&str>) -> Result<Kept> {
    let mut found = trash::list(call, Some(path.real()))?.into_iter().filter(|kept| kept.path == path.real());
    let chosen = found.find(|kept| id.map_or(!kept.is(Reason::Restore), |id| kept.id == id.trim()));
    // If it went with a folder, what that holds is newer than any version kept before.
    let holds_it =
        |kept: &Kept| kept.is(Reason::Trash) && kept.path != path.real() && path.real().starts_with(&kept.path);
    let is_gone = id.is_none() && !path.place().is_ok_and(|place| place.exists());
    let folder = if is_gone { trash::list(call, None)?.into_iter().find(holds_it) } else { None };
    match (folder, chosen) {
        (Some(folder), chosen) if chosen.as_ref().is_none_or(|chosen| chosen.at <= folder.at) => {
            let message =
                format!("`{}` went with its folder. Restore `{}`.", path.shown(), call.project().shown(&folder.path));
            Err(Failure::new(Code::NotFound, message))
        }
        (_, chosen) => chosen.ok_or_else(|| {
            let what = if id.is_some() { "Nothing with that id" } else { "Nothing earlier" };
            Failure::new(
                Code::NotFound,
                format!("{what} is kept of `{}`. trash_list shows what is, with the ids.", path.shown()),
            )
        }),
    }
}

impl FileRestore for Handlers {
    fn run(call: &Call<'_>, input: FileRestoreInput) -> Result<Reply<FileRestoreOutput>> {
        // An edit through a link changed what the link leads to.
        let followed =
            call.readable(&input.path.real().to_string_lossy()).ok().filter(|real| real.real() != input.path.real());
        let path = match followed.filter(|_| choose(call, &input.path, input.id.as_deref()).is_err()) {
            Some(real) => call.entry(&real.real().to_string_lossy())?,
            None => input.path,
        };
        let _alone = path.lock()?;
        let (kept, to) = (choose(call, &path, input.id.as_deref())?, input.to.as_ref().unwrap_or(&path));
        let (content, is_taken) =
            (kept.content()?, input.to.is_none() && path.place().is_ok_and(|place| place.exists()));
        let mut warnings = Vec::new();
        if is_taken && kept.is(Reason::Trash) {
            let message =
                format!("`{}` exists again, and is not overwritten. Give `to`, or move it away first.", path.shown());
            return Err(Failure::new(Code::Conflict, message));
        } else if is_taken {
            let mut bytes = Vec::new();
            content
                .open()
                .and_then(|mut file| file.read_to_end(&mut bytes))
                .map_err(Failure::io("restore", path.shown()))?;
            warnings = Existing::open(&path)?.rewrite(call, &bytes, Reason::Restore)?;
        } else {
            arrange::expect_free(&content.path(), to)?;
            let policy = call.policy()?;
            let rule = &|within: &Path, is_link| match to.real() == path.real() {
                true => policy.altering(&under(path.real(), within)),
                false => policy.carrying(
                    Some((&under(path.real(), within), Access::Read)),
                    &under(to.real(), within),
                    is_link,
                ),
            };
            let tree = Tree { call, top: &content, action: format!("Restoring `{}`", path.shown()), rule };
            let extent = tree.check()?;
            tree.move_to(&to.new_place()?, &extent)?;
        }
        kept.discard()?;
        let summary = format!("Restored {} as it was before the {} of {}.", to.shown(), kept.reason, minute(kept.at));
        Ok(Reply::new(summary, FileRestoreOutput { id: kept.id }).with_body("").with_warnings(warnings))
    }
}

impl TrashList for Handlers {
    fn run(call: &Call<'_>, input: TrashListInput) -> Result<Reply<TrashListOutput>> {
        let (policy, mut kept) = (call.policy()?, trash::list(call, input.path.as_ref().map(ReadPath::real))?);
        kept.retain(|kept| policy.may_read(&kept.path));
        let line = |kept: &Kept| {
            let path = call.project().shown(&kept.path);
            format!(
                "{} {} {} {} ({})",
                kept.id,
                minute(kept.at),
                kept.reason,
                one_line(&path),
                size_in_words(kept.bytes)
            )
        };
        let (summary, text) =
            paged(call, kept.iter().skip(input.offset).take(input.limit).map(line), input.offset, kept.len());
        Ok(Reply::new(summary, TrashListOutput { total: kept.len() as i64, text }))
    }
}
