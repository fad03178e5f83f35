//! Numbered lines of a file, fit to be shown.

use htx_core::secrets::excerpts::{self, Keys};
use htx_core::{ReadPath, text};
use htx_syntax::LARGEST_SOURCE;

const LONGEST_LINE: usize = 200;

pub fn read(path: &ReadPath) -> Option<String> {
    path.read(LARGEST_SOURCE)
        .ok()
        .filter(|bytes| !text::is_binary(bytes))
        .map(|bytes| text::decode(&bytes).into_owned())
}

/// As in `12:text`, for those of `numbers` that are not blank.
pub fn lines(path: &ReadPath, source: &str, numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    let (all, keys) = (Vec::from_iter(source.lines()), Keys::of(path));
    let one = |number: usize| {
        let line = keys.mask(
            all.get(number.checked_sub(1)?).map(|line| line.trim_end()).filter(|line| !line.is_empty())?.to_owned(),
        );
        let end = line.floor_char_boundary(LONGEST_LINE);
        Some(format!("{number}:{}{}", excerpts::cut(&line, 0..end), if end < line.len() { "…" } else { "" }))
    };
    numbers.into_iter().filter_map(one).collect()
}
