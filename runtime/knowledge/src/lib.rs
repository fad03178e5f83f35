//! The project's memory and facts, questions to them, and checklists from linters' reports.

mod ask;
pub mod memory;
mod quality;
mod truth;

use htx_core::secrets::{Rules, redact_in_place};
use htx_core::{Call, Code, Failure, ReadPath, Result};

pub struct Handlers;

htx_macros::tools!("knowledge");

/// The version of the files under `.memory/`, which each states as `format`.
const FORMAT: u64 = 1;
const LARGEST_ENTRY: usize = 64 << 10;

/// Masks what is about to be stored, and returns the warning if there was anything to mask.
fn mask<'a>(texts: impl IntoIterator<Item = &'a mut String>) -> Result<Option<String>> {
    let (mut size, mut was_masked) = (0, false);
    for text in texts {
        size += text.len();
        if size > LARGEST_ENTRY {
            return Err(Failure::new(
                Code::TooLarge,
                "An entry is at most 64 KB. Record the essentials, and name the file that has the rest.",
            ));
        }
        was_masked |= redact_in_place(text, Rules::All);
        let masked = htx_core::secrets::passwords::mask_plain_ones(text);
        was_masked |= std::mem::replace(text, masked) != *text;
    }
    Ok(was_masked.then(|| "A secret was masked before storing.".to_owned()))
}

/// The Markdown files under `folder`. They count also where git ignores the folder.
fn pages_in(call: &Call<'_>, folder: &str) -> Result<Vec<ReadPath>> {
    let Some(folder) = call.readable(folder).ok().filter(|folder| folder.real().is_dir()) else {
        return Ok(Vec::new());
    };
    let mut pages = Vec::new();
    for entry in std::fs::read_dir(folder.real()).map_err(Failure::io("list", folder.shown()))?.flatten() {
        let path = format!("{}/{}", folder.shown(), entry.file_name().to_string_lossy());
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => pages.extend(pages_in(call, &path)?),
            _ if path.ends_with(".md") => pages.extend(call.readable(&path).ok()),
            _ => {}
        }
    }
    pages.sort_by(|left, right| left.shown().cmp(right.shown()));
    Ok(pages)
}

/// The header and the body of one of our files.
fn read_page(file: &ReadPath) -> Result<(htx_core::front_matter::Table, String)> {
    let text = htx_core::text::with_plain_line_ends(&file.text_if_present()?.unwrap_or_default());
    let front = htx_core::front_matter::FrontMatter::parse(file.shown(), &text)?;
    if front.table.get("format").and_then(serde_json::Value::as_u64) > Some(FORMAT) {
        return Err(Failure::new(
            Code::InvalidConfig,
            format!("{} was written by a newer htx. Upgrade htx.", file.shown()),
        ));
    }
    Ok((front.table.clone(), front.trimmed_body().to_owned()))
}

/// One of the predecessor's JSON files, or null.
fn read_json(call: &Call<'_>, path: &str) -> Result<serde_json::Value> {
    let Some(text) = call.readable(path).ok().map(|file| file.text_if_present()).transpose()?.flatten() else {
        return Ok(Default::default());
    };
    Ok(htx_spec::Document::json(path, &text)?.value())
}
