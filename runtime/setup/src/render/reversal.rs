//! Planning `htx clean` and `htx undo`.

use htx_core::transaction::{Change, Content, Step};
use htx_core::{Catalog, Code, Failure, Result, text};
use htx_spec::adapter::Format;

use super::lock::{self, Imported, Lock, Owned};
use super::reconcile::{Reconciler, Wanted};
use super::{Consent, HandEdits, Options, refuse_on, settle};
use crate::Workspace;
use crate::merge::block::Markers;
use crate::merge::tree::{self, Entries};
use crate::merge::{Text, fingerprint};
use crate::source::front_matter::FrontMatter;
use crate::source::skill;
use crate::workspace::editable;

/// Stages the removal of all that `lock` says is ours, and returns what there is to say about it.
pub(crate) fn remove_all(workspace: &mut Workspace<'_>, mut lock: Lock, hand_edits: HandEdits) -> Result<Vec<String>> {
    let (mut reconciler, paths) =
        (Reconciler::new(workspace, hand_edits), lock.files.keys().cloned().collect::<Vec<_>>());
    let failures = paths.iter().filter_map(|path| settle(&mut reconciler, &mut lock, path, None).err()).collect();
    refuse_on(failures, &reconciler.conflicts)?;
    Ok(reconciler.notes)
}

/// Removes our output. What was imported goes back to where it came from.
pub fn clean(workspace: &mut Workspace<'_>, catalog: &Catalog, hand_edits: HandEdits) -> Result<Vec<String>> {
    // Only a render knows which lines of an edited block are ours. Broken sources must not stand in the way, though.
    let (mut rendered, options) = (Workspace::new(workspace.project), Options { hand_edits, ..Options::default() });
    if remove_all(&mut Workspace::new(workspace.project), Lock::load(workspace)?, HandEdits::Refuse).is_err() {
        match super::plan(&mut rendered, catalog, &options, &Consent::AsRecorded) {
            Ok(_) => *workspace = rendered,
            Err(failure) if failure.code == Code::Conflict => return Err(failure),
            Err(_) => {}
        }
    }
    let old = Lock::load(workspace)?;
    let (mut lock, mut restored) = (old.clone(), Vec::new());
    for (path, imported) in &old.imported {
        if let Some(owned) = lock.files.get_mut(path) {
            owned.entries.keys.retain(|at, _| !imported.keys.contains_key(at));
        }
        if workspace.real(path).is_ok_and(|real| real == *path) {
            restored.extend(
                content_for(workspace, path, imported)?
                    .into_iter()
                    .map(|(path, content)| (path, content, imported.is_block)),
            );
        }
    }
    let notes = remove_all(workspace, lock, hand_edits)?;
    for (path, content, is_block) in restored {
        match workspace.read(&path)? {
            None => workspace.stage(&path, Some(content)),
            Some(_) if is_block => put_first(workspace, &path, &text::decode(&content.bytes))?,
            Some(_) => {}
        }
    }
    Lock::default().stage(&old, workspace)?;
    Ok(notes)
}

/// The files that one import took over, as they were; or as their sources now have them, if those have changed.
fn content_for(workspace: &Workspace<'_>, path: &str, imported: &Imported) -> Result<Vec<(String, Content)>> {
    let mut sources = workspace.sources();
    let Some(original) = &imported.original else {
        let files = imported.sources.keys().map(|folder| skill::read_files(&mut sources, folder, &mut Vec::new()));
        let files = files.collect::<Result<Vec<_>, _>>()?.into_iter().flatten();
        return files.map(|(within, content)| Ok((workspace.real(&format!("{path}/{within}"))?, content))).collect();
    };
    let (mut bodies, mut is_unchanged) = (Vec::new(), true);
    for (source, mark) in &imported.sources {
        let now = sources.text(source)?;
        is_unchanged &= now.as_ref().is_some_and(|text| fingerprint(text.as_bytes()) == *mark);
        if let Some(text) = now {
            bodies.push(format!("{}\n", FrontMatter::parse(source, &text)?.trimmed_body()));
        }
    }
    let bytes = match (is_unchanged, imported.is_block) {
        (false, _) if bodies.is_empty() => return Ok(Vec::new()),
        (false, true) => bodies.join("\n").into_bytes(),
        (false, false) => {
            workspace.read(path)?.map_or_else(|| original.clone().into_bytes(), |rendered| rendered.bytes)
        }
        (true, _) => original.clone().into_bytes(),
    };
    Ok(vec![(path.to_owned(), Content { bytes, executable: false })])
}

/// Puts imported text back above what the user has written in the file since.
fn put_first(workspace: &mut Workspace<'_>, path: &str, imported: &str) -> Result<()> {
    let mut text = Text::new(path, &workspace.text(path)?.unwrap_or_default());
    if !text.body.contains(imported.trim()) {
        text.body = format!("{imported}{}{}", if imported.ends_with('\n') { "" } else { text.eol }, text.body);
    }
    workspace.stage_text(path, Some(text.finish()))
}

/// Stages what takes `step` back. Edits made since are kept.
pub fn undo(workspace: &mut Workspace<'_>, step: &Step, hand_edits: HandEdits) -> Result<Vec<String>> {
    let now = Lock::load(workspace)?;
    let lock_change = step.changes.iter().find(|change| change.path == lock::PATH);
    let earlier = |change: &Change| Lock::parse(&text::decode(&change.before.clone().unwrap_or_default().bytes));
    let then = lock_change.map_or_else(|| Ok(now.clone()), earlier)?;
    let (mut lock, mut reconciler, mut failures) = (then.clone(), Reconciler::new(workspace, hand_edits), Vec::new());
    for change in step.changes.iter().filter(|change| change.path != lock::PATH) {
        failures.extend(take_back(&mut reconciler, change, &now, &mut lock).err());
    }
    refuse_on(failures, &reconciler.conflicts)?;
    let notes = reconciler.notes;
    if let Some(change) = lock_change {
        workspace.stage(lock::PATH, change.before.clone());
    }
    lock.stage(&then, workspace)?;
    Ok(notes)
}

/// `lock` starts as it was before the step, and is updated where a file cannot simply be put back.
fn take_back(reconciler: &mut Reconciler<'_, '_>, change: &Change, now: &Lock, lock: &mut Lock) -> Result<()> {
    let Change { path, before, after } = change;
    if reconciler.workspace.real(path)? != *path {
        reconciler.notes.push(format!("{path} has become a link, so it was left alone."));
        return Ok(());
    }
    let present = reconciler.workspace.read(path)?;
    if present == *after || present == *before || present.is_none() {
        reconciler.workspace.stage(path, before.clone());
        return Ok(());
    }
    let earlier = lock.files.get(path);
    let shared = now.files.get(path).or(earlier).map(|owned| owned.format).filter(|format| *format != Format::File);
    let Some(format) = shared else { return merge_lines(reconciler, change, &present.unwrap_or_default()) };
    let text = Text::new(path, &editable(path, before.clone().unwrap_or_default().bytes)?);
    let mut wanted = earlier.map(|owned| our_part(&text, owned)).transpose()?.flatten();
    let owned = now.files.get(path).cloned().unwrap_or_else(|| Owned::new(format));
    let imported = now.imported.get(path).filter(|imported| lock.imported.get(path) != Some(imported));
    // Imported servers go back to the user's spelling, and are theirs again.
    let theirs = imported.map(|imported| imported.keys.clone()).unwrap_or_default();
    if !theirs.is_empty() {
        let mut all = earlier.map(|owned| owned.entries.clone()).unwrap_or_default();
        all.keys.extend(theirs.clone());
        wanted = Some(Wanted::Entries(Entries::owned_in(&tree::editor(format).value(&text)?, &all)));
    }
    let assistants = earlier.map(|owned| owned.assistants.clone()).unwrap_or_default();
    let mut owned = reconciler.reconcile(path, Owned { assistants, ..owned }, wanted.as_ref())?;
    owned
        .entries
        .keys
        .retain(|at, _| !theirs.contains_key(at) || earlier.is_some_and(|owned| owned.entries.keys.contains_key(at)));
    if let Some(original) = imported.and_then(|imported| imported.original.as_ref()) {
        put_first(reconciler.workspace, path, original)?;
    }
    lock.files.remove(path);
    lock.files.extend(owned.covers_anything().then(|| (path.clone(), owned)));
    Ok(())
}

fn our_part(text: &Text, owned: &Owned) -> Result<Option<Wanted>> {
    Ok(match owned.format {
        Format::Json | Format::Toml => {
            Some(Wanted::Entries(Entries::owned_in(&tree::editor(owned.format).value(text)?, &owned.entries)))
        }
        format => Markers::of(format)
            .find(text, owned.fingerprint.as_deref())
            .map(|block| Wanted::Block(block.inner(text).to_owned())),
    })
}

/// For a file that is wholly ours or wholly the user's, and has been edited since the step.
fn merge_lines(reconciler: &mut Reconciler<'_, '_>, change: &Change, present: &Content) -> Result<()> {
    let Change { path, before, after } = change;
    let merged = before
        .as_ref()
        .zip(after.as_ref())
        .and_then(|(before, after)| diffy::merge_bytes(&after.bytes, &present.bytes, &before.bytes).ok());
    match (merged, reconciler.hand_edits) {
        (_, HandEdits::Overwrite) => reconciler.workspace.stage(path, before.clone()),
        (Some(bytes), _) => reconciler.workspace.stage(path, Some(Content { bytes, ..*present })),
        (None, HandEdits::Refuse) if before.is_some() => {
            let message = format!(
                "`{path}` has been edited where the step changed it. Add `--keep` to leave it, or `--force` to drop the edit."
            );
            return Err(Failure::new(Code::Conflict, message));
        }
        (None, _) => reconciler.notes.push(format!("{path} has been edited since, so it stays.")),
    }
    Ok(())
}
