//! `file_list`.

use std::ops::Range;

use htx_core::filter::{Filter, is_dependencies};
use htx_core::place::{FileType, Folder, Metadata, Place};
use htx_core::text::{one_line, size_in_words};
use htx_core::{Call, Code, Failure, Reply, Result};
use ignore::{IncrementalIgnore, WalkBuilder};

use crate::tree::DEEPEST;
use crate::{FileList, FileListInput, FileListOutput, Handlers};

/// More than fit in any answer.
const MOST_LINES: usize = 20_000;

/// A time in milliseconds since 1970, to the minute.
pub fn minute(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).map(|time| time.strftime("%FT%RZ").to_string()).unwrap_or_default()
}

pub fn modified(metadata: &Metadata) -> Option<jiff::Timestamp> {
    metadata.modified().ok()?.into_std().try_into().ok()
}

/// The summary and the text for `lines`, which start at `offset` of `total`.
pub fn paged(
    call: &Call<'_>,
    lines: impl IntoIterator<Item = String>,
    offset: usize,
    total: usize,
) -> (String, String) {
    let mut page = call.page();
    let next = offset + page.push_all(lines);
    if next < total {
        page.omit(&format!("{} more", total - next), &format!("continue with offset={next}"));
    }
    (format!("{total} {}", if total == 1 { "entry" } else { "entries" }), page.finish())
}

struct Listing<'a> {
    call: &'a Call<'a>,
    /// With one, only matching files are listed.
    filter: Option<Filter>,
    /// `None` enters every folder.
    ignores: Option<IncrementalIgnore>,
    /// What goes before a path within the listed folder.
    prefix: String,
    wanted: Range<usize>,
    lines: Vec<String>,
    total: usize,
}

impl Listing<'_> {
    fn enter(&mut self, folder: &Folder, within: &str, depth: usize) -> Result<()> {
        self.call.check_cancelled()?;
        let policy = self.call.policy()?;
        for (name, kind) in folder.entries().map_err(Failure::io("list", format_args!("{}{within}", self.prefix)))? {
            let (place, within) = (folder.place(&name), format!("{within}{}", name.to_string_lossy()));
            let is_wanted = self
                .filter
                .as_ref()
                .is_none_or(|filter| !kind.is_dir() && filter.admits(&format!("{}{within}", self.prefix)));
            if !(is_wanted || kind.is_dir()) || !policy.may_read_entry(&place.path()) {
                continue;
            }
            let descends = kind.is_dir() && depth > 1;
            let is_ignored = |ignores: &mut IncrementalIgnore| {
                is_dependencies(&within) || ignores.matched(&within, true).is_ignore()
            };
            let is_skipped = descends && (name == ".git" || self.ignores.as_mut().is_some_and(is_ignored));
            let inner = (descends && !is_skipped).then(|| place.enter());
            if is_wanted {
                let remark = if is_skipped {
                    " (ignored)"
                } else if matches!(inner, Some(Err(_))) {
                    " (unreadable)"
                } else {
                    ""
                };
                if self.wanted.contains(&self.total) {
                    self.lines.push(format!("{}{}{}{remark}", self.prefix, one_line(&within), facts(&place, kind)));
                }
                self.total += 1;
            }
            if let Some(Ok(inner)) = inner {
                self.enter(&inner, &format!("{within}/"), depth - 1)?;
            }
        }
        Ok(())
    }
}

fn facts(place: &Place, kind: FileType) -> String {
    if kind.is_dir() {
        "/".to_owned()
    } else if kind.is_symlink() {
        format!(
            " -> {}",
            one_line(&place.folder.handle.read_link_contents(&place.name).unwrap_or_default().to_string_lossy())
        )
    } else if let Some(metadata) = place.metadata().ok().filter(Metadata::is_file) {
        format!(
            "\t{}\t{}",
            size_in_words(metadata.len()),
            minute(modified(&metadata).map_or(0, |time| time.as_millisecond()))
        )
    } else {
        " (a pipe, a socket or a device)".to_owned()
    }
}

impl FileList for Handlers {
    fn run(call: &Call<'_>, input: FileListInput) -> Result<Reply<FileListOutput>> {
        let path = input.path.shown();
        if !input.path.is_folder()? {
            return Err(Failure::new(Code::NotAFile, format!("`{path}` is not a folder. file_info describes it.")));
        }
        let filter = (!input.include.is_empty()).then(|| Filter::new(path, &input.include, "", &[])).transpose()?;
        let depth = input.depth.unwrap_or(if filter.is_some() { DEEPEST } else { 1 }).min(DEEPEST);
        let ignores = (depth > 1 && !input.all).then(|| {
            WalkBuilder::new(input.path.real())
                .hidden(false)
                .require_git(call.project().checkout().is_some())
                .build_matchers()
                .pop()
        });
        let mut listing = Listing {
            call,
            filter,
            ignores: ignores.flatten(),
            prefix: if path == "." { String::new() } else { format!("{}/", one_line(path.trim_end_matches('/'))) },
            wanted: input.offset..input.offset + input.limit.min(MOST_LINES),
            lines: Vec::new(),
            total: 0,
        };
        listing.enter(&input.path.folder()?, "", depth)?;
        let (summary, text) = paged(call, listing.lines, input.offset, listing.total);
        Ok(Reply::new(format!("{path}: {summary}"), FileListOutput { total: listing.total as i64, text }))
    }
}
