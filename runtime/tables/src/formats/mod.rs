//! Telling a file's format by its content, and handing out its rows.

mod delimited;
mod json_lines;
mod parquet;
mod stream;
pub mod workbook;

use std::io::Read;

use calamine::Dimensions;
use htx_core::{Result, text};
use htx_isolate::Source;
use serde_json::{Map, Value};

use crate::Options;
use crate::row::Row;

pub const MOST_COLUMNS: usize = 100_000;

/// Takes a row, which it may swap for another, and says whether it wants more.
pub type Take<'a> = dyn FnMut(&mut Row) -> Result<bool> + 'a;

/// What a format may leave out, if that saves it work.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub columns: Option<&'a [usize]>,
    pub skipped: u64,
}

pub trait Format {
    /// From the start. Only a format that knows its [`Format::rows`] skips any.
    fn each(&mut self, wanted: Wanted<'_>, take: &mut Take<'_>) -> Result<()>;

    /// How it is read, by the names of the parameters that override that.
    fn facts(&self) -> Map<String, Value>;

    /// The names of the columns seen so far, unless a row holds them.
    fn names(&self) -> Option<Vec<String>> {
        None
    }

    fn rows(&self) -> Option<u64> {
        None
    }

    fn sheets(&self) -> Vec<String> {
        Vec::new()
    }

    fn merged(&mut self) -> Result<Vec<Dimensions>> {
        Ok(Vec::new())
    }

    /// From now on, a label that is merged over rows from `first_row` on is in each of them. Gives their ranges.
    fn fill_merged(&mut self, _first_row: u64, _first_column: usize) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}

fn facts<const N: usize>(facts: [(&str, &str); N]) -> Map<String, Value> {
    facts.into_iter().map(|(name, value)| (name.to_owned(), value.into())).collect()
}

pub fn open(source: &Source, options: &Options) -> Result<Box<dyn Format>> {
    let mut start = Vec::new();
    source.open()?.0.take(8).read_to_end(&mut start).map_err(|error| source.damaged(error))?;
    match start[..] {
        [b'P', b'A', b'R', b'1', 0x15 | 0..=9, ..] => return Ok(Box::new(parquet::Parquet::open(source)?)),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            return Ok(Box::new(workbook::Workbook::open(source, options.sheet.as_deref())?));
        }
        [b'%', b'P', b'D', b'F', ..] => return Err(source.unreadable("is a PDF, whatever its name. Use `pdf_read`")),
        _ => {}
    }
    let stream = stream::Stream::new(source, options.encoding.as_deref())?;
    let head = stream.head()?;
    let first = head.lines().map(str::trim).find(|line| !json_lines::is_filler(line)).unwrap_or(head.trim());
    let not_a_table = |what: &str| Err(source.unreadable(format_args!("is {what}")));
    match first.as_bytes() {
        _ if text::is_binary(head.as_bytes()) => {
            not_a_table("no text, workbook or Parquet file. If it is UTF-16 without a mark, give `encoding`")
        }
        [] => not_a_table("blank"),
        _ if first.starts_with("version https://git-lfs") => not_a_table("a Git LFS pointer. Run `git lfs pull`"),
        _ if options.delimiter.is_some() => Ok(Box::new(delimited::Delimited::new(stream, &head, options)?)),
        [b'{', ..] if first[1..].trim_start().starts_with(['"', '}']) => {
            Ok(Box::new(json_lines::JsonLines::new(stream)))
        }
        [b'[' | b'{'] | [b'[', b'{' | b'[', ..] => {
            not_a_table("one JSON document, not JSON Lines. Use `common.smart-read`, or save one object a line")
        }
        _ if ["<html", "<!doctype", "<?xml", "<table"].iter().any(|tag| first.to_lowercase().starts_with(tag)) => {
            not_a_table("HTML or XML, whatever its name. Save it as xlsx or CSV")
        }
        _ => Ok(Box::new(delimited::Delimited::new(stream, &head, options)?)),
    }
}
