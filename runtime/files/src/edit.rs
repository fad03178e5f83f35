//! `file_edit`.

use std::borrow::Cow;

use htx_core::secrets::excerpts::Keys;
use htx_core::text::{self, counted};
use htx_core::{Call, Code, Failure, Page, Reply, Result};

use crate::editable::Editable;
use crate::existing::{Existing, LARGEST, short_hash};
use crate::matching::Matches;
use crate::trash::Reason;
use crate::{FileEdit, FileEditEdits as Edit, FileEditInput, FileEditOutput, Handlers, diff};

const MOST_EDITS: usize = 1_000;
/// The time of a diff grows with the square of the lines that differ.
const MOST_DIFFED_LINES: usize = 5_000;

fn requested(old: Option<String>, new: Option<String>, edits: Vec<Edit>) -> Result<Vec<Edit>> {
    let edits = match (old, new, edits.is_empty()) {
        (Some(old), Some(new), true) => vec![Edit { old, new }],
        (Some(_), None, true) => {
            return Err(Failure::invalid("`new` is missing. To delete the text, give an empty one."));
        }
        (None, _, true) => vec![Edit { old: String::new(), new: String::new() }],
        (None, new, false) if new.as_ref().is_none_or(String::is_empty) => edits,
        _ => return Err(Failure::invalid("Give `old` and `new`, or `edits`, and not both.")),
    };
    if edits.iter().any(|edit| edit.old.is_empty()) {
        return Err(Failure::invalid("`old` is empty or missing. Give text that occurs once, or use file_append."));
    }
    if edits.len() > MOST_EDITS {
        return Err(Failure::invalid(format!("A call makes at most {MOST_EDITS} edits. Make several calls.")));
    }
    Ok(edits)
}

impl FileEdit for Handlers {
    fn run(call: &Call<'_>, input: FileEditInput) -> Result<Reply<FileEditOutput>> {
        let (edits, path) = (requested(input.old, input.new, input.edits)?, input.path.shown());
        let readable = call.readable(&input.path.real().to_string_lossy())?;
        let _alone = input.path.lock()?;
        let (file, keys) = (Existing::open(&input.path)?, Keys::of(&readable));
        input.expected_hash.map_or(Ok(()), |hash| file.expect_hash(&hash))?;
        let editable = Editable::new(&file.bytes, input.encoding.as_deref(), path)?;
        let before = &editable.text;
        let (mut after, mut replacements, mut touched_lines) = (Cow::from(&**before), 0, 0);
        for (index, Edit { old, new }) in edits.iter().enumerate() {
            call.check_cancelled()?;
            let which = if edits.len() == 1 {
                format!("The old text for `{path}`")
            } else {
                format!("The old text of edit {} for `{path}`", index + 1)
            };
            let matches = Matches::find(&after, old, input.replace_all).map_err(|miss| {
                editable.explain(miss, &which, &after, old, &keys, "Add the text around it, or set replace_all.")
            })?;
            editable.expect_no_mask_in(new)?;
            if (after.len() + matches.starts.len() * new.len().saturating_sub(old.len())) as u64 > 2 * LARGEST {
                let message = format!("`{path}` would grow past {}. Use a program.", text::size_in_words(2 * LARGEST));
                return Err(Failure::new(Code::TooLarge, message));
            }
            replacements += matches.starts.len();
            touched_lines += matches.starts.len() * (old.lines().count() + new.lines().count());
            after = matches.replace(new).into();
        }
        let bytes = editable.encode(&after)?;
        let text = match touched_lines > MOST_DIFFED_LINES {
            true => Page::omitted("a very long diff", "read the file"),
            false => diff::unified(call.page(), &keys, before, &after),
        };
        let warnings = if input.dry_run { Vec::new() } else { file.rewrite(call, &bytes, Reason::Edit)? };
        let hash = short_hash(if input.dry_run { &file.bytes } else { &bytes });
        let state = if input.dry_run {
            ", not written"
        } else if bytes == file.bytes {
            ", which changed nothing"
        } else {
            ""
        };
        let summary = format!("{path}: {}{state} (hash {hash})", counted(replacements, "replacement"));
        Ok(Reply::new(summary, FileEditOutput { replacements: replacements as i64, hash, text })
            .with_warnings(warnings))
    }
}
