//! `checkpoint_diff`.

use htx_core::secrets::excerpts;
use htx_core::text::counted;
use htx_core::{Page, Result};
use htx_isolate::Answer;

use crate::checkpoint::{Checkpoint, Entry};
use crate::listing;
use crate::tensor::Tensor;

/// Of tensors of one shape. NaN equals NaN.
fn in_values(left: &Tensor, right: &Tensor) -> Result<Option<String>> {
    let (mut readers, is_same_type) = ((left.reader()?, right.reader()?), left.dtype.name == right.dtype.name);
    let (mut changed, mut not_finite, mut largest) = (0_u64, 0_u64, 0.0_f64);
    while let Some((old, new)) = readers.0.piece()?.zip(readers.1.piece()?) {
        for (old, new) in old.into_iter().zip(new).filter(|(old, new)| !is_same_type || old != new) {
            let (before, after) = (left.dtype.number(old), right.dtype.number(new));
            let gap = match left.dtype.exact(old).zip(right.dtype.exact(new)) {
                Some((before, after)) => (before - after).abs() as f64,
                None if before == after || (before.is_nan() && after.is_nan()) => 0.0,
                None => (before - after).abs(),
            };
            changed += u64::from(gap != 0.0 || left.dtype.is_complex());
            if gap.is_finite() { largest = largest.max(gap) } else { not_finite += 1 }
        }
    }
    let not_finite = if not_finite > 0 { format!(", and {not_finite} to or from NaN or Inf") } else { String::new() };
    Ok((changed > 0).then(|| {
        format!("{changed} of {} values differ, by at most {:?}{not_finite}", left.elements(), largest as f32)
    }))
}

fn in_entry(left: &Entry, right: &Entry) -> Result<Option<String>> {
    let outline = format!("{} -> {}", left.spelled(), right.spelled());
    Ok(match (left, right) {
        (Entry::Value(old), Entry::Value(new)) if old == new => None,
        (Entry::Value(old), Entry::Value(new)) => {
            let shared = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
            let start = old.floor_char_boundary(if shared < 100 { 0 } else { shared - 30 });
            let [old, new] = [old, new].map(|text| excerpts::cut(text, start..text.floor_char_boundary(start + 200)));
            Some(if start == 0 { outline } else { format!("from byte {start} on, {old} -> {new}") })
        }
        (Entry::Tensor(old), Entry::Tensor(new)) if old.shape == new.shape => {
            let can_compare = old.dtype.has_numbers() && new.dtype.has_numbers();
            let values = if can_compare {
                in_values(old, new)?
            } else {
                (!old.storage.has_bytes_of(&new.storage)?).then(|| "its stored bytes differ".to_owned())
            };
            if old.dtype.name == new.dtype.name {
                values
            } else {
                Some(format!("{outline}, {}", values.as_deref().unwrap_or("equal values")))
            }
        }
        _ => Some(outline),
    })
}

pub fn between(left: &Checkpoint, right: &Checkpoint, filter: &str, offset: usize, room: usize) -> Result<Answer> {
    let (mut lines, mut equal) = (Vec::new(), 0);
    let added = right.entries.iter().filter(|(name, _)| !left.entries.contains_key(*name));
    for (name, entry) in left.entries.iter().chain(added).filter(|(name, _)| name.contains(filter)) {
        let difference = match (left.entries.get(name), right.entries.get(name)) {
            (Some(old), Some(new)) => in_entry(old, new)?,
            (old, _) => {
                Some(format!("only in the {}, {}", if old.is_some() { "first" } else { "second" }, entry.spelled()))
            }
        };
        match difference {
            Some(difference) => lines.push(format!("{name}: {difference}")),
            None => equal += 1,
        }
    }
    let (total, summary) = (lines.len(), format!("{}, {equal} equal", counted(lines.len(), "difference")));
    let text = listing::page(Page::new(room), lines.into_iter(), total, offset, usize::MAX);
    Ok(Answer {
        warnings: Vec::from_iter(right.suspicion().map(|said| format!("The second: {said}"))),
        ..Answer::new(summary, text)
    })
}
