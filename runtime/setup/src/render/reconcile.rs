//! Bringing one file from what the lock says we wrote to what we want now.

use std::collections::HashSet;

use htx_core::transaction::Content;
use htx_core::{Result, text};
use htx_spec::Mistake;
use htx_spec::adapter::Format;
use serde_json::Value;

use super::HandEdits;
use super::lock::Owned;
use crate::Workspace;
use crate::merge::block::Markers;
use crate::merge::tree::{self, Entries};
use crate::merge::{Text, fingerprint};

#[derive(Clone, Debug, PartialEq)]
pub enum Wanted {
    Block(String),
    File(Content),
    Entries(Entries),
}

pub struct Reconciler<'a, 'p> {
    pub workspace: &'a mut Workspace<'p>,
    pub hand_edits: HandEdits,
    /// Each hand edit as a diff.
    pub conflicts: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a, 'p> Reconciler<'a, 'p> {
    pub fn new(workspace: &'a mut Workspace<'p>, hand_edits: HandEdits) -> Self {
        Self { workspace, hand_edits, conflicts: Vec::new(), notes: Vec::new() }
    }

    /// Stages the file, and returns what is ours in it afterwards.
    pub fn reconcile(&mut self, path: &str, mut owned: Owned, wanted: Option<&Wanted>) -> Result<Owned> {
        if owned.format == Format::File {
            let content = if let Some(Wanted::File(content)) = wanted { Some(content) } else { None };
            owned.fingerprint = self.whole_file(path, owned.fingerprint.as_deref(), content)?;
            return Ok(owned);
        }
        let present = self.workspace.text(path)?;
        if present.is_none() {
            owned = Owned { created: true, assistants: owned.assistants, ..Owned::new(owned.format) };
        }
        let mut text = Text::new(path, &present.unwrap_or_default());
        match (owned.format, wanted) {
            (Format::Block | Format::Lines, Some(Wanted::Block(inner))) => {
                self.block(&mut text, &mut owned, Some(inner))?
            }
            (Format::Block | Format::Lines, _) => self.block(&mut text, &mut owned, None)?,
            (_, Some(Wanted::Entries(entries))) => self.entries(&mut text, &mut owned, entries)?,
            _ => self.entries(&mut text, &mut owned, &Entries::default())?,
        }
        let goes = owned.created && text.body.trim().is_empty();
        self.workspace.stage_text(path, (!goes).then(|| text.finish()))?;
        Ok(owned)
    }

    fn conflict(&mut self, place: &str, wanted: &str, found: &str) {
        let (wanted, found) = (wanted.replace("\r\n", "\n"), found.replace("\r\n", "\n"));
        let mut options = diffy::DiffOptions::new();
        options
            .set_original_filename(format!("{place} (rendered)"))
            .set_modified_filename(format!("{place} (edited by hand)"));
        self.conflicts.push(options.create_patch(&wanted, &found).to_string());
    }

    fn whole_file(&mut self, path: &str, written: Option<&str>, wanted: Option<&Content>) -> Result<Option<String>> {
        let mark = wanted.map(|content| fingerprint(&content.bytes));
        let Some(present) = self.workspace.read(path)? else {
            self.workspace.stage(path, wanted.cloned());
            return Ok(mark);
        };
        let found = fingerprint(&present.bytes);
        let is_current = mark.as_ref() == Some(&found);
        match (written, self.hand_edits) {
            (None, _) if is_current || wanted.is_none() => {}
            (None, _) => self.notes.push(format!("{path} is your own file, so it was kept and ours was not written.")),
            (Some(written), edits) if is_current || written == found || edits == HandEdits::Overwrite => {
                let bytes = |wanted: &Content| if is_current { present.bytes.clone() } else { wanted.bytes.clone() };
                self.workspace
                    .stage(path, wanted.map(|wanted| Content { bytes: bytes(wanted), executable: wanted.executable }));
                return Ok(mark);
            }
            (Some(_), HandEdits::Keep) => {
                self.notes.push(format!("{path} is yours now. Delete it to have it rendered again."))
            }
            (Some(_), _) => {
                let wanted = wanted.map(|content| text::decode(&content.bytes)).unwrap_or_default();
                self.conflict(path, &wanted, &text::decode(&present.bytes));
            }
        }
        Ok(None)
    }

    fn block(&mut self, text: &mut Text, owned: &mut Owned, wanted: Option<&String>) -> Result<()> {
        let markers = Markers::of(owned.format);
        let wanted = wanted.map(|inner| markers.enclose(inner));
        let written =
            std::mem::replace(&mut owned.fingerprint, wanted.as_ref().map(|inner| fingerprint(inner.as_bytes())));
        let Some(block) = markers.find(text, written.as_deref()) else {
            if let Some(offset) = written.and(markers.stray(text)) {
                let message = format!(
                    "this marker has lost its partner. Put our text back between `{}` and `{}`.",
                    markers.start, markers.end
                );
                return Err(Mistake::at(&text.path, &text.body, offset, message).into());
            }
            owned.gap = wanted.map_or(0, |inner| markers.append(text, &inner));
            return Ok(());
        };
        if written.is_none() {
            owned.created = crate::merge::block::own_text(text.clone()).is_empty();
            self.notes.push(format!("{} has a block that render.lock does not list. If the lock was lost, undo this and restore it from git.", text.path));
        }
        let found = block.inner(text).to_owned();
        let mark = Some(fingerprint(found.as_bytes()));
        if mark == owned.fingerprint {
            return Ok(());
        }
        let inner = wanted.as_deref().unwrap_or_default();
        if written.is_some() && mark != written {
            match self.hand_edits {
                HandEdits::Refuse => self.conflict(&text.path, inner, &found),
                HandEdits::Overwrite => {}
                HandEdits::Keep => {
                    let ours: HashSet<&str> = inner.lines().collect();
                    let theirs: String =
                        found.lines().filter(|line| !ours.contains(line)).flat_map(|line| [line, "\n"]).collect();
                    if !theirs.trim().is_empty() {
                        block.follow_with(text, &theirs);
                        self.notes.push(format!("{}: your lines now stand below our block.", text.path));
                    }
                }
            }
        }
        match wanted {
            Some(inner) => block.replace(text, &inner),
            None => block.remove(text, owned.gap),
        }
        Ok(())
    }

    fn entries(&mut self, text: &mut Text, owned: &mut Owned, wanted: &Entries) -> Result<()> {
        let overwrite = self.hand_edits == HandEdits::Overwrite;
        let merged = tree::merge(tree::editor(owned.format), text, &owned.entries, wanted, overwrite)?;
        for edit in merged.hand_edits.iter().filter(|_| self.hand_edits == HandEdits::Refuse).collect::<Vec<_>>() {
            let spelled = |value: &Value| format!("{value:#}\n");
            let wanted = edit.wanted.as_ref().map(spelled).unwrap_or_default();
            self.conflict(&format!("{}: {}", text.path, edit.key), &wanted, &spelled(&edit.found));
        }
        self.notes.extend(
            merged.kept.iter().map(|key| format!("{}: `{key}` has your own value, which was kept.", text.path)),
        );
        owned.entries = merged.ownership;
        Ok(())
    }
}
