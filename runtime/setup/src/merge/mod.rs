//! Adding our part to a user's file, and taking it out again, without changing any other byte.
//!
//! Every edit is a splice at a span that a parser reported. Nothing that the user wrote is serialized again.

pub mod block;
pub mod json;
pub mod toml;
pub mod tree;

use std::ops::Range;

use serde_json::Value;

/// A file's text, with the two habits that new text must follow.
#[derive(Clone)]
pub struct Text {
    pub path: String,
    pub body: String,
    has_bom: bool,
    pub eol: &'static str,
}

impl Text {
    pub fn new(path: &str, text: &str) -> Self {
        let body = text.strip_prefix('\u{feff}').unwrap_or(text);
        let is_crlf = body.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
        Self {
            path: path.to_owned(),
            body: body.to_owned(),
            has_bom: body.len() < text.len(),
            eol: if is_crlf { "\r\n" } else { "\n" },
        }
    }

    pub fn finish(self) -> String {
        if self.has_bom { format!("\u{feff}{}", self.body) } else { self.body }
    }

    /// Replaces `span` with `text`, whose `\n` become the file's line ends.
    fn splice(&mut self, span: Range<usize>, text: &str) {
        self.body.replace_range(span, &text.replace('\n', self.eol));
    }

    fn delete_all(&mut self, mut spans: Vec<Range<usize>>) {
        spans.sort_by_key(|span| span.start);
        let (mut kept, mut from) = (String::with_capacity(self.body.len()), 0);
        for span in spans {
            kept.push_str(&self.body[from..span.start.max(from)]);
            from = from.max(span.end);
        }
        self.body = kept + &self.body[from..];
    }

    fn line_start(&self, offset: usize) -> usize {
        self.body[..offset].rfind('\n').map_or(0, |newline| newline + 1)
    }

    /// Just past the line end.
    fn line_end(&self, offset: usize) -> usize {
        self.body[offset..].find('\n').map_or(self.body.len(), |newline| offset + newline + 1)
    }

    /// `offset`, moved back over one line end if one is there.
    fn before_line_end(&self, offset: usize) -> usize {
        let before = &self.body[..offset];
        before.strip_suffix(self.eol).or_else(|| before.strip_suffix('\n')).map_or(offset, str::len)
    }
}

/// Tells whether something is still as we wrote it. The checkout's line ends do not count.
pub fn fingerprint(bytes: &[u8]) -> String {
    let has_returns = bytes.contains(&b'\r');
    let text = std::str::from_utf8(bytes).ok().filter(|_| has_returns).map(|text| text.replace("\r\n", "\n"));
    htx_core::digest(text.as_ref().map_or(bytes, |text| text.as_bytes()))[..16].to_owned()
}

/// The same for a value, whose layout and key order do not count.
pub fn value_fingerprint(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    fingerprint(sorted.to_string().as_bytes())
}
