//! Finding the files that are worth parsing for some names.

use std::cmp::Reverse;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use htx_core::filter::{extension_of, is_an_assistants, is_dependencies, is_test};
use htx_core::text::{self, counted};
use htx_core::tree::{File, Snapshot};
use htx_core::{Call, Failure, Reach, ReadPath, Result};
use htx_syntax::{LARGEST_SOURCE, Language, Symbol};
use rayon::prelude::*;

use crate::{Chance, Need, Parsed, Sieve, parse_all};

/// Of the sources that one lookup parses: about a second's work, if none is stored.
const MOST_PARSED: u64 = 12 << 20;

/// The text files under a folder, less the assistants' own.
pub struct Sources<'a> {
    pub call: &'a Call<'a>,
    sieve: Option<Sieve>,
    walked: Snapshot,
}

pub struct Mentioning {
    pub files: Vec<Parsed>,
    /// Further files that have one of the names, and were not parsed.
    pub left: usize,
}

#[derive(Clone)]
pub struct Definition {
    pub file: Parsed,
    pub place: usize,
}

impl Definition {
    pub fn symbol(&self) -> &Symbol {
        &self.file.facts.symbols[self.place]
    }

    pub fn location(&self) -> String {
        format!("{}:{}", text::one_line(self.file.path.shown()), self.symbol().line)
    }

    pub fn spelled(&self) -> String {
        format!(
            "{} {} {}",
            self.symbol().kind,
            text::one_line(&text::shorten(&self.symbol().name, 200)),
            self.location()
        )
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place && self.file.path.shown() == other.file.path.shown()
    }
}

impl Mentioning {
    pub fn defining(&self, is_wanted: impl Fn(&Symbol) -> bool) -> Vec<Definition> {
        let in_file = |file: &Parsed| {
            let places = file.facts.symbols.iter().enumerate().filter(|(_, symbol)| is_wanted(symbol));
            places.map(|(place, _)| Definition { file: file.clone(), place }).collect::<Vec<_>>()
        };
        self.files.iter().flat_map(in_file).collect()
    }

    pub fn gap(&self) -> Option<String> {
        (self.left > 0).then(|| {
            format!("The name is in {} that were not parsed. Give a narrower `path`.", counted(self.left, "more file"))
        })
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Only a guess from the line, to choose what to parse first.
fn may_define(before: &[u8], after: &[u8]) -> u8 {
    let line = &before[memchr::memrchr(b'\n', before).map_or(0, |end| end + 1)..];
    let rest = after[..memchr::memchr(b'\n', after).unwrap_or(after.len())].trim_ascii();
    let word = line.trim_ascii_end().rsplit(|byte| !is_in_word(byte)).next().unwrap_or_default();
    let is_announced = [&b"def"[..], b"fn", b"func", b"function", b"class", b"define", b"trait", b"interface", b"type"]
        .contains(&word);
    let opens = rest.ends_with(b"{")
        || rest.ends_with(b":")
        || (!line.first().is_some_and(u8::is_ascii_whitespace) && !rest.ends_with(b";"));
    let is_plain =
        !line.iter().any(|byte| b"=.>/!\"".contains(byte)) && (line.starts_with(b"func") || !line.contains(&b'('));
    if is_announced { 2 } else { u8::from(opens && is_plain && !line.trim_ascii().starts_with(b"*")) }
}

impl<'a> Sources<'a> {
    pub fn under(call: &'a Call<'a>, folder: &ReadPath) -> Result<Self> {
        let sieve = Sieve::of(call, folder)?;
        let mut files = Vec::new();
        if sieve.is_none() {
            let wanted = |path: &str, is_folder: bool| !is_folder || !(is_dependencies(path) || is_an_assistants(path));
            let add = |files: &mut Vec<File>, path: ReadPath| {
                files.extend(path.real().metadata().map(|metadata| File::new(path, &metadata)))
            };
            files = folder.walk(call, Reach::Readable, wanted, Vec::new, add)?.concat();
            files.sort_unstable_by(|left, right| left.path.shown().cmp(right.path.shown()));
        }
        Ok(Self { call, sieve, walked: Snapshot { files: Arc::new(files), version: 0 } })
    }

    pub fn find(&self, path: &str) -> Option<&File> {
        self.sieve.as_ref().map_or(&self.walked, Sieve::snapshot).find(path)
    }

    /// By path, and each with whether it may have what is needed.
    pub fn sifted(&self, need: &Need) -> Vec<(&File, bool)> {
        let is_read = |(_, chance, kilobytes, is_an_assistants): &(&File, Chance, u32, bool)| {
            *chance != Chance::Binary && u64::from(*kilobytes) <= LARGEST_SOURCE >> 10 && !is_an_assistants
        };
        let indexed = self
            .sieve
            .iter()
            .flat_map(|sieve| sieve.files(need))
            .filter(is_read)
            .map(|(file, chance, ..)| (file, chance != Chance::None));
        indexed
            .chain(self.walked.files.iter().filter(|file| file.size <= LARGEST_SOURCE).map(|file| (file, true)))
            .collect()
    }

    pub fn all(&self) -> Vec<&File> {
        self.sifted(&Need::All(Vec::new())).into_iter().map(|(file, _)| file).collect()
    }

    pub fn is_code(file: &File) -> bool {
        Language::of_extension(extension_of(file.path.shown())).is_some_and(Language::is_code)
    }

    /// The symbols whose own name has the last part of `wanted` in it, the closest first, and a word on what was left out.
    pub fn symbols_like(&self, wanted: &str) -> Result<(Vec<Definition>, Option<String>)> {
        let wanted = wanted.to_lowercase();
        let (owner, name) = wanted.rsplit_once('.').unwrap_or(("", &wanted));
        let files = self.mentioning(&[name], false, true)?;
        let mut found = files.defining(|symbol| {
            symbol.own_name().to_lowercase().contains(name) && symbol.owner().to_lowercase().contains(owner)
        });
        found.sort_by_cached_key(|own| (is_test(own.file.path.shown()), own.symbol().own_name().len()));
        Ok((found, files.gap()))
    }

    /// The source files that have one of `names`: as a whole word, or else anywhere and in any letter case.
    pub fn mentioning(&self, names: &[&str], is_whole: bool, only_defining: bool) -> Result<Mentioning> {
        let finder =
            AhoCorasick::builder().ascii_case_insensitive(!is_whole).build(names).map_err(Failure::internal)?;
        let may_be_code = |file: &File| Self::is_code(file) || extension_of(file.path.shown()).is_empty();
        let files = self.sifted(&Need::any_of(names)).into_iter().filter(|(file, may)| *may && may_be_code(file));
        let weigh = |(file, _): (&'_ File, bool)| {
            let bytes = file
                .path
                .read(LARGEST_SOURCE)
                .ok()
                .filter(|bytes| !self.call.is_cancelled() && (Self::is_code(file) || bytes.starts_with(b"#!")))?;
            let bytes = text::as_ascii_superset(&bytes);
            let sides = |found: aho_corasick::Match| {
                (
                    &bytes[found.start().saturating_sub(200)..found.start()],
                    &bytes[found.end()..bytes.len().min(found.end() + 200)],
                )
            };
            let stands_alone = |(before, after): &(&[u8], &[u8])| {
                !is_whole || !(before.last().is_some_and(is_in_word) || after.first().is_some_and(is_in_word))
            };
            let found: Box<dyn Iterator<Item = _>> = if names.len() == 1 {
                Box::new(finder.find_iter(&*bytes))
            } else {
                Box::new(finder.find_overlapping_iter(&*bytes))
            };
            let start_of_word =
                |before: &'_ [u8]| before.len() - before.iter().rev().take_while(|byte| is_in_word(byte)).count();
            found
                .map(sides)
                .filter(stands_alone)
                .map(|(before, after)| may_define(&before[..start_of_word(before)], after))
                .max()
        };
        let mut found: Vec<_> =
            files.collect::<Vec<_>>().into_par_iter().filter_map(|entry| Some((entry.0, weigh(entry)?))).collect();
        found.sort_by_cached_key(|(file, likelihood)| (Reverse(*likelihood), is_test(file.path.shown()), file.size));
        let (is_much, mut room) = (found.iter().map(|(file, _)| file.size).sum::<u64>() > MOST_PARSED, MOST_PARSED);
        found.retain(|(_, likelihood)| *likelihood > 0 || !(only_defining && is_much));
        let mut chosen: Vec<_> = found
            .iter()
            .map(|(file, _)| *file)
            .take_while(|file| room.checked_sub(file.size).map(|left| room = left).is_some())
            .collect();
        chosen.sort_by_cached_key(|file| (is_test(file.path.shown()), file.path.shown()));
        Ok(Mentioning { left: found.len() - chosen.len(), files: parse_all(self.call, &chosen)? })
    }
}
