//! The part of a search that is shown.

use htx_core::text::{counted, one_line};
use htx_core::{Call, Page, Result};

use super::Hit;
use super::scanner::{Query, Scanner};
use crate::{FileMatches, GrepSearchInput, GrepSearchOutput, Line};

/// More context than this cannot fit in an answer, and the searcher would hold all of it.
const MOST_CONTEXT: usize = 500;

/// The output's `text` or `matches`, and the marker of a cut where the text cannot carry it.
pub fn list(
    call: &Call<'_>,
    input: &GrepSearchInput,
    query: &Query,
    hits: &[Hit],
) -> Result<(GrepSearchOutput, Option<String>)> {
    let side = |own: Option<usize>| own.unwrap_or(0).max(input.context).min(MOST_CONTEXT);
    let mut scanner = Scanner::for_lines(query, side(input.before), side(input.after));
    let names_only = input.files_only || input.count;
    let mut listing = Listing { input, page: call.page(), records: Vec::new(), shown: 0 };
    // Even a line of four-byte characters leaves room for its file's name.
    let width = Some(input.line_limit).filter(|limit| *limit > 0).unwrap_or(usize::MAX).min(listing.page.room() / 6);
    let mut is_full = false;
    for hit in hits {
        if is_full || listing.shown >= input.max_results {
            break;
        }
        let path =
            if input.absolute_paths { hit.file.real().display().to_string() } else { hit.file.shown().to_owned() };
        let record = FileMatches { path, count: hit.count as i64, lines: (!names_only).then(Vec::new) };
        is_full = !listing.add_file(record);
        if !names_only && !is_full {
            let most = hit.count.min(input.max_per_file).min(input.max_results - listing.shown);
            is_full = !listing.add_lines(scanner.lines(call, &hit.file, most, width, listing.page.room())?, hit.count);
        }
    }
    let (total, noun) =
        if names_only { (hits.len(), "file") } else { (hits.iter().map(|hit| hit.count).sum(), "match") };
    let how =
        if is_full { "narrow path or include" } else { "narrow the search, or raise max_results and max_per_file" };
    let left = Some(total.saturating_sub(listing.shown)).filter(|left| *left > 0).map(|left| counted(left, noun));
    let left = left.or_else(|| is_full.then(|| "some context".to_owned()));
    if input.json {
        let output = GrepSearchOutput { matches: Some(listing.records), ..Default::default() };
        return Ok((output, left.map(|left| Page::omitted(&left, how))));
    }
    if let Some(left) = left {
        listing.page.omit(&left, how);
    }
    Ok((GrepSearchOutput { text: Some(listing.page.finish()), ..Default::default() }, None))
}

struct Listing<'a> {
    input: &'a GrepSearchInput,
    page: Page,
    records: Vec<FileMatches>,
    /// Matches, or files where only names are shown.
    shown: usize,
}

impl Listing<'_> {
    fn add_file(&mut self, record: FileMatches) -> bool {
        let fits = match (self.input.json, self.input.count) {
            (true, _) => self.page.reserve(&[&record]),
            (_, true) => self.page.push(&format!("{}:{}", one_line(&record.path), record.count)),
            _ => self.page.push(&one_line(&record.path)),
        };
        if fits {
            self.shown += usize::from(record.lines.is_none());
            self.records.push(record);
        }
        fits
    }

    fn add_lines(&mut self, lines: Vec<Line>, in_file: usize) -> bool {
        let shown_before = self.shown;
        for line in lines {
            let is_match = line.context.is_none();
            let fits = match self.input.json {
                true => self.page.reserve(&[&line]),
                false => self.page.push(&format!("{}{}{}", line.line, if is_match { ':' } else { '-' }, line.text)),
            };
            if !fits {
                return false;
            }
            self.shown += usize::from(is_match);
            if let Some(record) = self.records.last_mut() {
                record.lines.get_or_insert_default().push(line);
            }
        }
        let more = in_file.saturating_sub(self.shown - shown_before);
        self.input.json || more == 0 || self.page.push(&format!("… {more} more here"))
    }
}
