//! Showing parts of a file in an answer.

use diffy::Line;
use htx_core::Page;
use htx_core::secrets::excerpts::{self, Keys};

use crate::matching::same_edges;

const CONTEXT: usize = 2;
const WIDEST: usize = 400;

/// `line` without its ending or any part of a secret, and from near `focus` if it is long.
pub fn excerpt(keys: Option<&Keys<'_>>, line: &str, focus: usize) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    let start = if line.len() > WIDEST { line.floor_char_boundary(focus.saturating_sub(WIDEST / 4)) } else { 0 };
    let end = line.floor_char_boundary(start + WIDEST);
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!(
        "{}{}{}",
        dots(start > 0),
        keys.into_iter().fold(excerpts::cut(line, start..end), |part, keys| keys.mask(part)),
        dots(end < line.len())
    )
}

/// The hunks of a unified diff, as many as fit.
pub fn unified(mut page: Page, keys: &Keys<'_>, old: &[u8], new: &[u8]) -> String {
    // Most of a large file is the same, and need not be split into lines.
    let (same_start, same_end) = same_edges(old, new);
    let start = memchr::memrchr_iter(b'\n', &old[..same_start]).nth(CONTEXT).map_or(0, |end| end + 1);
    let unshown =
        memchr::memchr_iter(b'\n', &old[old.len() - same_end..]).nth(CONTEXT).map_or(0, |end| same_end - end - 1);
    let [before, after] = [old, new].map(|side| String::from_utf8_lossy(&side[start..side.len() - unshown]));
    let skipped = memchr::memchr_iter(b'\n', &old[..start]).count();
    let patch = diffy::DiffOptions::new().set_context_len(CONTEXT).create_patch(&before, &after);
    for hunk in patch.hunks() {
        let [from, to] =
            [hunk.old_range(), hunk.new_range()].map(|range| format!("{},{}", range.start() + skipped, range.len()));
        let removed =
            hunk.lines().iter().find_map(|line| if let Line::Delete(text) = line { Some(*text) } else { None });
        let added = hunk.lines().iter().find_map(|line| if let Line::Insert(text) = line { Some(*text) } else { None });
        let focus = removed.zip(added).map_or(0, |(old, new)| same_edges(old.as_bytes(), new.as_bytes()).0);
        let lines = hunk.lines().iter().map(|line| match line {
            Line::Context(text) => format!(" {}", excerpt(Some(keys), text, 0)),
            Line::Delete(text) => format!("-{}", excerpt(Some(keys), text, focus)),
            Line::Insert(text) => format!("+{}", excerpt(Some(keys), text, focus)),
        });
        if page.push_all(std::iter::once(format!("@@ -{from} +{to} @@")).chain(lines)) <= hunk.lines().len() {
            page.omit("the rest of the diff", "read the file");
            break;
        }
    }
    page.finish()
}
