//! Finding exact text, whichever line endings the file has, and replacing it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;

const MOST_NAMED_LINES: usize = 8;

pub enum Miss {
    Nowhere,
    /// How often it occurs, and on which lines first.
    Ambiguous(usize, Vec<usize>),
}

/// A text with each CRLF as LF.
struct Plain<'t> {
    text: Cow<'t, [u8]>,
    /// Where in `text` each of those LFs is.
    shortened: Vec<usize>,
}

impl<'t> Plain<'t> {
    fn new(text: &'t [u8], is_wanted: bool) -> Self {
        let places: Vec<usize> = if is_wanted { memmem::find_iter(text, b"\r\n").collect() } else { Vec::new() };
        if places.is_empty() {
            return Self { text: text.into(), shortened: places };
        }
        let (mut plain, mut from) = (Vec::with_capacity(text.len()), 0);
        let mut shorten = |place: usize| {
            plain.extend_from_slice(&text[from..place]);
            from = place + 1;
            plain.len()
        };
        let shortened = places.into_iter().map(&mut shorten).collect();
        plain.extend_from_slice(&text[from..]);
        Self { text: plain.into(), shortened }
    }

    fn original(&self, offset: usize) -> usize {
        offset + self.shortened.partition_point(|place| *place < offset)
    }

    /// Whether the line at `offset` ends in CRLF. The last line follows the one before it.
    fn has_crlf_at(&self, offset: usize, line_end: &mut usize) -> bool {
        if self.shortened.is_empty() {
            return false;
        }
        // Many matches can share one very long line.
        if *line_end <= offset {
            *line_end = memchr::memchr(b'\n', &self.text[offset..]).map_or(usize::MAX, |found| offset + found);
        }
        match *line_end {
            usize::MAX => self.shortened.last().is_some_and(|last| !self.text[last + 1..].contains(&b'\n')),
            end => self.shortened.binary_search(&end).is_ok(),
        }
    }
}

/// How many bytes the two share at their start, and how many more at their end.
pub fn same_edges(old: &[u8], new: &[u8]) -> (usize, usize) {
    let start = old.iter().zip(new).take_while(|(left, right)| left == right).count();
    let end =
        old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(left, right)| left == right).count();
    (start, end)
}

fn line_of(text: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text[..offset]).count() + 1
}

/// Where `old` occurs in `text`, with no two places overlapping.
pub struct Matches<'t> {
    original: &'t [u8],
    plain: Plain<'t>,
    old: &'t [u8],
    pub starts: Vec<usize>,
}

impl<'t> Matches<'t> {
    /// A CR in `old` says that the caller means the bytes as they are.
    pub fn find(text: &'t [u8], old: &'t str, may_be_several: bool) -> Result<Self, Miss> {
        let (plain, old) = (Plain::new(text, !old.contains('\r')), old.as_bytes());
        let mut starts: Vec<usize> = memmem::find_iter(&plain.text, old).collect();
        let Some(&first) = starts.first() else { return Err(Miss::Nowhere) };
        if starts.len() == 1 && !may_be_several {
            starts.extend(memmem::find(&plain.text[first + 1..], old).map(|overlapping| first + 1 + overlapping));
        }
        if starts.len() > 1 && !may_be_several {
            let lines = starts.iter().take(MOST_NAMED_LINES).map(|start| line_of(&plain.text, *start));
            return Err(Miss::Ambiguous(starts.len(), lines.collect()));
        }
        Ok(Self { original: text, plain, old, starts })
    }

    /// Only what differs is written, so that a line that `new` repeats keeps its own ending.
    pub fn replace(&self, new: &str) -> Vec<u8> {
        let is_literal = self.plain.shortened.is_empty();
        let new = if is_literal { new.into() } else { Cow::from(new.replace("\r\n", "\n")) };
        let (same_start, same_end) = same_edges(self.old, new.as_bytes());
        let (changed, inserted) =
            (same_start..self.old.len() - same_end, &new.as_bytes()[same_start..new.len() - same_end]);
        let with_crlf = inserted.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(b"\r\n".as_slice());
        let (mut result, mut from, mut line_end) = (Vec::with_capacity(self.original.len() + new.len()), 0, 0);
        for start in &self.starts {
            result.extend_from_slice(&self.original[from..self.plain.original(start + changed.start)]);
            let has_crlf =
                with_crlf.len() > inserted.len() && self.plain.has_crlf_at(start + changed.start, &mut line_end);
            result.extend_from_slice(if has_crlf { &with_crlf } else { inserted });
            from = self.plain.original(start + changed.end);
        }
        result.extend_from_slice(&self.original[from..]);
        result
    }
}

/// The lines of `text` that are most like `old`, counted from 0, if any are like it at all.
pub fn nearest(text: &str, old: &str) -> Option<Range<usize>> {
    const MOST_COMPARED: usize = 50_000;
    let squeezed = |line: &str| htx_core::text::prefix(line, 300).split_whitespace().collect::<String>().to_lowercase();
    let wanted: Vec<String> = old.lines().take(20).map(squeezed).collect();
    let lines: Vec<String> = text.lines().take(MOST_COMPARED).map(squeezed).collect();
    let likeness =
        |line: &String, wanted: &String| if line.contains(wanted) { 1.0 } else { strsim::sorensen_dice(line, wanted) };
    // The longest line says most. The others then decide among its best places.
    let (anchor, longest) =
        wanted.iter().enumerate().max_by_key(|(_, line)| line.len()).filter(|(_, line)| !line.is_empty())?;
    let mut places: Vec<(f64, usize)> =
        lines.iter().enumerate().map(|(place, line)| (likeness(line, longest), place)).collect();
    places.sort_by(|left, right| right.0.total_cmp(&left.0));
    let scored = places.iter().take(200).rev().map(|(_, place)| {
        let first = place.saturating_sub(anchor);
        (lines[first..].iter().zip(&wanted).map(|(line, wanted)| likeness(line, wanted)).sum::<f64>(), first)
    });
    let (score, first) = scored.max_by(|left, right| left.0.total_cmp(&right.0))?;
    (score >= wanted.len() as f64 / 2.0).then(|| first..lines.len().min(first + wanted.len()))
}
