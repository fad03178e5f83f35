//! Searching one file.

use std::io::{self, Read};
use std::sync::{Arc, LazyLock};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use htx_core::secrets::excerpts::{self, Keys};
use htx_core::{Call, Failure, ReadPath, Result, text};
use regex_syntax::hir::HirKind;

use super::long_lines::ShortenedLines;
use crate::Line;

const LONGEST_PATTERN: usize = 10_000;
const MOST_UNUSUAL_LINES: usize = 500;
const CACHE_LINE: usize = 64;
/// Larger files are streamed.
const LARGEST_HELD: u64 = 1 << 20;

#[derive(Clone)]
pub struct Query {
    /// Classes such as `\w` take milliseconds to compile for all of Unicode, and most files are ASCII.
    for_ascii: Option<RegexMatcher>,
    for_any: Arc<LazyLock<Result<RegexMatcher>, Compile>>,
    is_ascii: bool,
    /// A text that every match has, in lower case.
    anchor: Option<String>,
}

type Compile = Box<dyn FnOnce() -> Result<RegexMatcher> + Send>;

fn anchor_of(pattern: &str) -> Option<String> {
    let HirKind::Concat(parts) = regex_syntax::parse(pattern).ok()?.into_kind() else { return None };
    let literals = parts.into_iter().filter_map(|part| match part.into_kind() {
        HirKind::Literal(literal) => String::from_utf8(literal.0.to_ascii_lowercase()).ok(),
        _ => None,
    });
    literals.max_by_key(String::len)
}

fn lines_beyond_ascii(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let found = Some(text::Encoding::ascii_valid_up_to(text)).filter(|found| *found < text.len())?;
        let start = memchr::memrchr(b'\n', &text[..found]).unwrap_or(0);
        let (line, rest) = text.split_at(memchr::memchr(b'\n', &text[found..]).map_or(text.len(), |end| found + end));
        text = rest;
        Some(&line[start..])
    })
}

impl Query {
    pub fn new(pattern: &str, is_regex: bool, case_sensitive: bool) -> Result<Self> {
        if pattern.is_empty() || pattern.len() > LONGEST_PATTERN || pattern.contains('\n') {
            let rule =
                format!("`pattern` is 1 to {LONGEST_PATTERN} bytes on one line. Search for one distinctive line.");
            return Err(Failure::invalid(rule));
        }
        let (is_ascii, own) = (pattern.is_ascii(), pattern.to_owned());
        let compile = move |is_unicode: bool| {
            let mut builder = RegexMatcherBuilder::new();
            builder.fixed_strings(!is_regex).case_insensitive(!case_sensitive).multi_line(true).size_limit(20 << 20);
            builder.unicode(is_unicode).crlf(true).line_terminator(Some(b'\n')).build(&own).map_err(|error| {
                let error = error.to_string();
                let cause = error.lines().find_map(|line| line.strip_prefix("error: ")).unwrap_or(&error);
                Failure::invalid(format!("`pattern` is not a usable regex: {cause}. Correct it, or set regex=false."))
            })
        };
        // An escape can name a letter that folds to ASCII, and a count can make the pattern too large for Unicode.
        let is_simple = is_ascii
            && !(is_regex
                && (pattern.contains('{') || ["\\x", "\\u", "\\U"].iter().any(|escape| pattern.contains(escape))));
        let for_ascii = is_simple.then(|| compile(false).ok()).flatten();
        let anchor = (is_regex && is_simple).then(|| anchor_of(pattern)).flatten();
        let query =
            Self { anchor, for_ascii, for_any: Arc::new(LazyLock::new(Box::new(move || compile(true)))), is_ascii };
        query.matcher(true).map(drop).map(|()| query)
    }

    /// Whether no line beyond ASCII can match. In code those are mostly a few names in comments.
    fn meets_only_ascii(&self, text: &[u8]) -> bool {
        let is_elsewhere = |anchor: &String| {
            // Both ways, for the two letters that fold to `k` and `s`.
            let lacks_it = |line: &[u8]| !String::from_utf8_lossy(line).to_uppercase().to_lowercase().contains(anchor);
            let mut unusual = lines_beyond_ascii(text);
            unusual.by_ref().take(MOST_UNUSUAL_LINES).all(lacks_it) && unusual.next().is_none()
        };
        let is_utf16 = matches!(text, [0xfe | 0xff, ..]);
        text.is_ascii() || (!is_utf16 && self.anchor.as_ref().is_some_and(is_elsewhere))
    }

    fn matcher(&self, is_for_ascii: bool) -> Result<&RegexMatcher> {
        self.for_ascii
            .as_ref()
            .filter(|_| is_for_ascii)
            .map_or_else(|| (**self.for_any).as_ref().map_err(Clone::clone), Ok)
    }
}

pub enum Count {
    Lines(usize),
    Binary,
    TooLarge,
}

pub struct Scanner {
    query: Query,
    searcher: Searcher,
    buffer: Vec<u8>,
    decodes: bool,
}

impl Scanner {
    pub fn for_counting(query: &Query) -> Self {
        // ASCII is the same bytes in the legacy encodings, and the searcher itself reads UTF-16.
        let searcher = SearcherBuilder::new().line_number(false).build();
        Self { query: query.clone(), searcher, buffer: Vec::new(), decodes: !query.is_ascii }
    }

    pub fn for_lines(query: &Query, before: usize, after: usize) -> Self {
        let searcher = SearcherBuilder::new().before_context(before).after_context(after).build();
        Self { query: query.clone(), searcher, buffer: Vec::new(), decodes: true }
    }

    pub fn count(&mut self, call: &Call<'_>, file: &ReadPath, largest: u64) -> Result<Count> {
        let mut counter = Counter(0);
        Ok(self.search(call, file, largest, &mut counter)?.unwrap_or(Count::Lines(counter.0)))
    }

    /// The first `most` matching lines with their context, each cut to `width` characters, up to about `room` bytes.
    pub fn lines(
        &mut self,
        call: &Call<'_>,
        file: &ReadPath,
        most: usize,
        width: usize,
        room: usize,
    ) -> Result<Vec<Line>> {
        let query = self.query.clone();
        let mut collector =
            Collector { query, keys: Keys::of(file), lines: Vec::new(), matches_left: most, width, room };
        self.search(call, file, u64::MAX, &mut collector)?;
        Ok(collector.lines)
    }

    /// Returns why the file was not searched, if it was not.
    fn search(
        &mut self,
        call: &Call<'_>,
        file: &ReadPath,
        largest: u64,
        sink: impl Sink<Error = io::Error>,
    ) -> Result<Option<Count>> {
        let (mut handle, size) = file.open()?;
        let is_held = size <= LARGEST_HELD.min(largest);
        let wanted = if is_held { size } else { size.min(text::HEAD_BYTES as u64) } as usize;
        if self.buffer.len() < wanted + CACHE_LINE {
            self.buffer.resize(wanted + CACHE_LINE, 0);
        }
        // On some processors the kernel copies far more slowly into an unaligned buffer.
        let start = self.buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        let head = &mut self.buffer[start..start + wanted];
        handle.read_exact(head).map_err(Failure::io("read", file.shown()))?;
        let (head, query) = (&*head, &self.query);
        if text::is_binary(head) {
            return Ok(Some(Count::Binary));
        }
        if size > largest {
            return Ok(Some(Count::TooLarge));
        }
        let matcher = query.matcher(is_held && query.meets_only_ascii(head))?;
        let searched = if !is_held {
            let decoded = text::decoding(head.chain(handle), text::guess_encoding(head));
            self.searcher.search_reader(matcher, ShortenedLines::new(call, decoded, matcher), sink)
        } else if self.decodes {
            self.searcher.search_slice(matcher, text::decode(head).as_bytes(), sink)
        } else {
            self.searcher.search_slice(matcher, head, sink)
        };
        searched.map(|()| None).map_err(Failure::io("search", file.shown()))
    }
}

struct Counter(usize);

impl Sink for Counter {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, _: &SinkMatch<'_>) -> io::Result<bool> {
        self.0 += 1;
        Ok(true)
    }
}

struct Collector<'a> {
    keys: Keys<'a>,
    query: Query,
    lines: Vec<Line>,
    matches_left: usize,
    width: usize,
    room: usize,
}

impl Collector<'_> {
    fn keep(&mut self, number: Option<u64>, bytes: &[u8], is_context: bool) -> bool {
        let line = String::from_utf8_lossy(bytes);
        let line = &self.keys.mask(line.trim_end_matches(['\n', '\r']).to_owned());
        let found = self
            .query
            .matcher(line.is_ascii())
            .ok()
            .and_then(|matcher| matcher.find(line.as_bytes()).ok()?)
            .map_or(0, |found| found.start());
        let text = window(line, found, self.width);
        self.room = self.room.saturating_sub(text.len() + 1);
        self.lines.push(Line { line: number.unwrap_or_default() as i64, text, context: is_context.then_some(true) });
        self.room > 0
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, searcher: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let Some(left) = self.matches_left.checked_sub(1) else { return Ok(false) };
        self.matches_left = left;
        Ok(self.keep(found.line_number(), found.bytes(), false) && (left > 0 || searcher.after_context() > 0))
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        let leads_to_unshown_match =
            self.matches_left == 0 && *context.kind() == grep_searcher::SinkContextKind::Before;
        Ok(!leads_to_unshown_match && self.keep(context.line_number(), context.bytes(), true))
    }
}

/// At most `width` characters of `line`, chosen so that the match at byte `found` shows.
fn window(line: &str, found: usize, width: usize) -> String {
    let end_from =
        |start: usize| line[start..].char_indices().nth(width).map_or(line.len(), |(offset, _)| start + offset);
    if end_from(0) == line.len() {
        return line.to_owned();
    }
    let before = &line[..line.floor_char_boundary(found)];
    let start = before.char_indices().rev().nth(width / 3).map_or(0, |(offset, _)| offset);
    let end = end_from(start);
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), excerpts::cut(line, start..end), mark(end < line.len()))
}
