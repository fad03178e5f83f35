//! `agent_patch_apply`. Every change is worked out in memory, and then written as one transaction.

mod hunks;
mod unified;

use std::collections::BTreeMap;

use htx_core::secrets::excerpts::Keys;
use htx_core::text::counted;
use htx_core::transaction::{Change, Content, Journal};
use htx_core::{Call, Code, Failure, Result, digest};
use htx_files::{Editable, Matches, Miss};
use unified::FilePatch;

use crate::session::{Said, Session};
use crate::task::{Activity, Patched};
use crate::{AgentPatchApplyEdits as Edit, AgentPatchApplyInput, on_task};

const MOST_CHANGES: usize = 2_000;

struct Draft<'a> {
    call: &'a Call<'a>,
    submodules: Vec<std::path::PathBuf>,
    files: BTreeMap<String, Change>,
}

fn conflict(path: &str, what: &str) -> Failure {
    Failure::new(Code::Conflict, format!("`{path}` {what}, so nothing was written."))
}

impl Draft<'_> {
    /// The file as the changes so far leave it. A link stands for the file that it leads to, where that `may_follow`.
    fn file(&mut self, given: &str, may_follow: bool) -> Result<&mut Change> {
        let (path, project) = (self.call.writable(given)?, self.call.project());
        self.call.readable(given)?;
        if self.submodules.iter().any(|submodule| path.real().starts_with(submodule)) {
            return Err(conflict(given, "is in a submodule, which a task cannot change"));
        } else if !may_follow && project.absolute(given).is_symlink() {
            return Err(conflict(given, "is a link, which a patch cannot remove or rename"));
        }
        let path = path.shown().to_owned();
        let before = if self.files.contains_key(&path) { None } else { Content::read(project, &path)? };
        Ok(self.files.entry(path.clone()).or_insert(Change { path, after: before.clone(), before }))
    }

    fn create(&mut self, path: &str, content: Content) -> Result<()> {
        self.file(path, true)?
            .after
            .replace(content)
            .map_or(Ok(()), |_| Err(conflict(path, "exists. Edit it, or delete it first")))
    }

    fn take(&mut self, path: &str) -> Result<Content> {
        self.file(path, false)?.after.take().ok_or_else(|| conflict(path, "does not exist"))
    }

    /// `change` gets the file's text. On a miss, `old` is what it has looked for.
    fn edit(
        &mut self,
        path: &str,
        which: &str,
        (old, new): (&str, &str),
        change: impl FnOnce(&[u8]) -> Result<Vec<u8>, Miss>,
    ) -> Result<()> {
        let readable = self.call.readable(path)?;
        let content = self.file(path, true)?.after.as_mut().ok_or_else(|| conflict(path, "does not exist"))?;
        let file = Editable::new(&content.bytes, None, path)?;
        file.expect_no_mask_in(new)?;
        let changed = change(&file.text).map_err(|miss| {
            file.explain(
                miss,
                &format!("{which} for `{path}`"),
                &file.text,
                old,
                &Keys::of(&readable),
                "Add the text around it.",
            )
        })?;
        content.bytes = file.encode(&changed)?;
        Ok(())
    }

    fn apply_edit(&mut self, number: usize, Edit { op, path, content, old, new, to }: Edit) -> Result<()> {
        match (op.trim().to_lowercase().as_str(), content, old.filter(|old| !old.is_empty()).zip(new), to) {
            ("create", Some(content), ..) => self.create(&path, Content { bytes: content.into(), executable: false }),
            ("edit", _, Some((old, new)), _) => {
                self.edit(&path, &format!("The old text of edit {number}"), (&old, &new), |text| {
                    Ok(Matches::find(text, &old, false)?.replace(&new))
                })
            }
            ("delete", ..) => self.take(&path).map(drop),
            ("rename", .., Some(to)) => self.take(&path).and_then(|content| self.create(&to, content)),
            _ => Err(Failure::invalid(format!(
                "Edit {number} is none of: create with `content`, edit with `old` and `new`, delete, rename with `to`."
            ))),
        }
    }

    fn apply_patch(&mut self, FilePatch { from, to, executable, hunks, .. }: FilePatch) -> Result<()> {
        // Models also write a new file as a change to one that is not there.
        let is_only_added = hunks.iter().flat_map(|hunk| &hunk.lines).all(|(sign, _)| *sign == '+');
        let is_new = from.is_none()
            || (from == to
                && is_only_added
                && from.as_ref().is_some_and(|path| self.file(path, true).is_ok_and(|file| file.after.is_none())));
        let path =
            to.clone().or(from.clone()).ok_or_else(|| Failure::invalid("The patch has `/dev/null` on both sides."))?;
        match &from {
            _ if is_new => self.create(&path, Content::default())?,
            Some(from) if *from != path => self.take(from).and_then(|content| self.create(&path, content))?,
            _ => {}
        }
        let mut shift = 0;
        for (place, mut hunk) in hunks.into_iter().enumerate() {
            if is_new && hunk.lines.iter().any(|(sign, line)| *sign != '+' && !line.is_empty()) {
                return Err(Failure::invalid(format!(
                    "`{path}` is new, so each of its lines starts with `+`. Nothing was written."
                )));
            }
            hunk.lines.iter_mut().filter(|(sign, _)| is_new && *sign == ' ').for_each(|(sign, _)| *sign = '+');
            let added: String =
                hunk.lines.iter().filter(|(sign, _)| *sign == '+').map(|(_, line)| line.as_str()).collect();
            self.edit(&path, &format!("Hunk {}", place + 1), (&hunk.old_text(), &added), |text| {
                hunk.apply(text, shift)
            })?;
            shift += hunk.growth();
        }
        if let Some((executable, content)) = executable.zip(self.file(&path, true)?.after.as_mut()) {
            content.executable = executable;
        }
        if to.is_none() { self.take(&path).map(drop) } else { Ok(()) }
    }
}

fn mark(content: Option<&Content>) -> Option<String> {
    content.map(|content| format!("{} {}", digest(&content.bytes), content.executable))
}

fn apply(session: &mut Session<'_>, input: AgentPatchApplyInput) -> Result<Said> {
    let (scope, project, request) = (session.scope()?, session.workspace()?.project(), (session.call.fingerprint)());
    let is_as_left = |(path, left): (&String, &Option<String>)| {
        Content::read(&project, path).is_ok_and(|now| mark(now.as_ref()) == *left)
    };
    if session.task.last_patch.as_ref().is_some_and(|last| last.request == request && last.files.iter().all(is_as_left))
    {
        return Ok(Said::that("That patch was the last one applied, so it was not applied again."));
    }
    let patches = input.patch.as_deref().map(unified::parse).transpose()?.unwrap_or_default();
    if patches.is_empty() == input.edits.is_empty()
        || input.edits.len() + patches.iter().map(|file| 1 + file.hunks.len()).sum::<usize>() > MOST_CHANGES
    {
        return Err(Failure::invalid(format!("Give either `edits` or `patch`, with at most {MOST_CHANGES} changes.")));
    }
    let top = &session.workspace()?.path;
    let submodules = session.worktree()?.submodules()?.iter().map(|path| top.join(path)).collect();
    let changes: Vec<_> = scope.enter(session.call.request, |call| {
        let mut draft = Draft { call, submodules, files: BTreeMap::new() };
        input.edits.into_iter().enumerate().try_for_each(|(place, edit)| draft.apply_edit(place + 1, edit))?;
        patches.into_iter().try_for_each(|patch| draft.apply_patch(patch))?;
        Ok(draft.files.into_values().filter(|change| change.before != change.after).collect())
    })?;
    session.task.last_patch = Some(Patched {
        request,
        files: changes.iter().map(|change| (change.path.clone(), mark(change.after.as_ref()))).collect(),
    });
    session.during(Activity::Patching, false, |session| {
        let journal = Journal::open(&project)?;
        journal.commit("patch", &changes).and_then(|()| journal.forget())?;
        session.take_tree()
    })?;
    Ok(Said::that(format!("The patch changed {}.", counted(changes.len(), "file"))))
}

on_task!(AgentPatchApply, AgentPatchApplyInput, AgentPatchApplyOutput, apply);
