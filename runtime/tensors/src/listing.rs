//! `checkpoint_info` and `tensor_read`.

use std::collections::HashMap;

use htx_core::text::{counted, one_line, shorten, size_in_words};
use htx_core::{Page, Result};
use htx_isolate::Answer;
use indexmap::IndexMap;

use crate::checkpoint::{Checkpoint, Entry};
use crate::tensor::Tensor;

const MOST_GROUPS: usize = 12;
const MOST_VALUES: usize = 1_000;

/// The lines from `offset` on that fit, and how to get the rest.
pub fn page(mut page: Page, lines: impl Iterator<Item = String>, total: usize, offset: usize, limit: usize) -> String {
    let next = offset.saturating_add(
        page.push_all(lines.skip(offset).take(limit).map(|line| one_line(&shorten(&line, 600)).into_owned())),
    );
    if next < total {
        page.omit(&format!("{} more", total - next), &format!("continue with offset={next}, or give a filter"));
    }
    page.finish()
}

/// The number that a tensor of one element holds, such as an optimizer's step.
fn lone_value(tensor: &Tensor) -> Option<String> {
    let piece = Some(tensor).filter(|tensor| tensor.elements() == 1)?.reader().ok()?.piece().ok()??;
    Some(format!(" = {}", tensor.dtype.spell(piece[0])))
}

pub fn entries(checkpoint: &Checkpoint, filter: &str, offset: usize, limit: usize, room: usize) -> Answer {
    let wanted: Vec<_> = checkpoint.entries.iter().filter(|(name, _)| name.contains(filter)).collect();
    let (mut firsts, mut tied, mut groups, mut bytes) =
        (HashMap::new(), HashMap::new(), IndexMap::<_, u64>::new(), 0_u64);
    for (name, tensor) in checkpoint.tensors().filter(|(name, tensor)| name.contains(filter) && tensor.elements() > 0) {
        let Tensor { storage, offset, shape, strides, dtype } = tensor;
        let first =
            *firsts.entry((&storage.source.shown, &storage.place, offset, shape, strides, &dtype.name)).or_insert(name);
        if first != name {
            tied.insert(name, first);
            continue;
        }
        let group = groups.entry(name.split('.').next().unwrap_or(name)).or_default();
        (*group, bytes) = (
            group.saturating_add(tensor.elements()),
            bytes.saturating_add(tensor.elements().saturating_mul(dtype.bytes as u64)),
        );
    }
    let (tensors, elements) = (
        wanted.iter().filter_map(|(_, entry)| entry.tensor()).count(),
        groups.values().map(|count| u128::from(*count)).sum::<u128>(),
    );
    let mut summary =
        format!("{}: {}, {elements} elements, {}", checkpoint.format, counted(tensors, "tensor"), size_in_words(bytes));
    if (2..=MOST_GROUPS).contains(&groups.len()) && groups.len() < tensors - tied.len() {
        summary += &format!(
            " ({})",
            groups.iter().map(|(name, count)| format!("{} {count}", shorten(name, 40))).collect::<Vec<_>>().join(", ")
        );
    }
    let line = |place: usize| match wanted[place] {
        _ if place < offset => String::new(),
        (name, Entry::Tensor(tensor)) => {
            let note = tied
                .get(name.as_str())
                .map(|first| format!(" (is {first}, counted once)"))
                .or_else(|| lone_value(tensor));
            format!("{name} {}{}", tensor.spelled(), note.unwrap_or_default())
        }
        (name, value) => format!("{name} = {}", value.spelled()),
    };
    Answer::new(summary, page(Page::new(room), (0..wanted.len()).map(line), wanted.len(), offset, limit))
}

pub fn values(checkpoint: &Checkpoint, name: Option<&str>, slice: &str, room: usize) -> Result<Answer> {
    let mut page = Page::new(room);
    if let Some((name, Entry::Value(text))) = name.and_then(|name| checkpoint.entries.get_key_value(name))
        && slice.is_empty()
    {
        return Ok(Answer::new(
            format!("{name}, as it is stored. `checkpoint_info` lists any parts"),
            page.ends_of(text),
        ));
    }
    let (name, tensor) = checkpoint.tensor(name)?;
    let tensor = tensor.slice(slice)?;
    let (mut piece, mut shown) = (tensor.reader()?.piece()?.unwrap_or_default(), 0);
    piece.truncate(MOST_VALUES.min(room / 32));
    let (row, leading) =
        tensor.shape.split_last().map_or((1, &[][..]), |(row, leading)| ((*row as usize).max(1), leading));
    for (number, values) in piece.chunks(row).enumerate() {
        let mut index: Vec<_> = leading
            .iter()
            .rev()
            .scan(number as u64, |rest, size| Some(std::mem::replace(rest, *rest / size) % size))
            .collect();
        index.reverse();
        let (label, spelled) = (
            if index.is_empty() { String::new() } else { format!("{index:?} ") },
            values.iter().map(|bits| tensor.dtype.spell(*bits)),
        );
        if !page.push(&(label + &spelled.collect::<Vec<_>>().join(" "))) {
            break;
        }
        shown += values.len() as u64;
    }
    if shown < tensor.elements() {
        page.omit(&format!("{} more values", tensor.elements() - shown), "give a slice");
    }
    let slice = if slice.is_empty() { String::new() } else { format!("[{}]", slice.trim_matches(['[', ']'])) };
    Ok(Answer::new(format!("{name}{slice}: {}", tensor.spelled()), page.finish()))
}
