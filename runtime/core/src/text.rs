//! Turning bytes into text, and text into something short enough to show.

use std::borrow::Cow;
use std::io::Read;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::{Encoding, UTF_8};

/// How much of a file's start is enough to tell its kind and encoding.
pub const HEAD_BYTES: usize = 64 * 1024;

/// The likely encoding of a file that starts with `head`. The decoders let a byte-order mark overrule it.
pub fn guess_encoding(head: &[u8]) -> &'static Encoding {
    // The detector is slow, and ASCII tells it nothing.
    let sample = &head[..head.len().min(Encoding::ascii_valid_up_to(head) + 4096)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == head.len() && head.len() < HEAD_BYTES);
    detector.guess(None, Utf8Detection::Allow)
}

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    guess_encoding(bytes).decode(bytes).0
}

/// `reader` as UTF-8, for files too large to hold.
pub fn decoding<R: Read>(reader: R, encoding: &'static Encoding) -> impl Read + use<R> {
    encoding_rs_io::DecodeReaderBytesBuilder::new().encoding(Some(encoding)).bom_override(true).build(reader)
}

/// Git's test, except that text with a UTF-16 mark is not binary.
pub fn is_binary(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_none() && memchr::memchr(0, &head[..head.len().min(8000)]).is_some()
}

/// At most `most` bytes of `text`, ending on a whole character.
pub fn prefix(text: &str, most: usize) -> &str {
    &text[..text.floor_char_boundary(most)]
}

/// `text`, or its first `most` bytes and an ellipsis.
pub fn shorten(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most { text.into() } else { format!("{}…", prefix(text, most)).into() }
}

/// `1 file`, `2 files`, `2 matches`.
pub fn counted(count: usize, noun: &str) -> String {
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { plural })
}

pub fn size_in_words(bytes: u64) -> String {
    match bytes {
        0..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KB", bytes as f64 / 1024.0),
        0x10_0000..0x4000_0000 => format!("{:.1} MB", bytes as f64 / f64::from(0x10_0000)),
        _ => format!("{:.1} GB", bytes as f64 / f64::from(0x4000_0000)),
    }
}

/// An estimate that suits no one model.
pub fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(4)
}

/// `text` with its control characters spelled out, so that it cannot forge a line or drive a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    let hides =
        |letter: char| letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(hides) {
        return text.into();
    }
    text.chars().map(|letter| if hides(letter) { letter.escape_default().to_string() } else { letter.into() }).collect()
}

/// Splits at commas, except inside brackets, as in `*.{rs,py}` or `Bash(a, b)`.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_separator = move |letter: char| {
        depth = (depth + usize::from("{(".contains(letter))).saturating_sub(usize::from("})".contains(letter)));
        letter == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).filter(|item| !item.is_empty())
}

/// A name that every assistant accepts for a file, a skill or a subagent.
pub fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// `bytes` in a form in which ASCII can be searched for: as they are, unless a mark says that they are UTF-16.
pub fn as_ascii_superset(bytes: &[u8]) -> Cow<'_, [u8]> {
    Encoding::for_bom(bytes).map_or(bytes.into(), |_| decode(bytes).into_owned().into_bytes().into())
}

/// `text` as plain words in Markdown, on one line.
pub fn markdown_text(text: &str) -> String {
    let escaped = |letter: char| "\\`*<[|".contains(letter).then_some('\\').into_iter().chain([letter]);
    text.split_whitespace().collect::<Vec<_>>().join(" ").chars().flat_map(escaped).collect()
}

pub fn with_plain_line_ends(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// A script that puts no spaces between words.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}')
}

const STOP_WORDS: &str = "a about an and any are as at be by can did do does for from has have how i if in is it its me my \
    of on or our should so that the there this to us was we were what when where which who why will with you your \
    al como con cual cuales cuando de del donde el en es esta este hay la las lo los me mi nos o para por porque que \
    quien se son su sus un una y 什么 怎么 如何 为什 哪里 哪个 我们 是否 可以 的是 是什";

/// Whether `word`, in lower case, says nothing about what a question is after.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split_whitespace().any(|stop| stop == word)
}

/// A regex that is written in the source.
pub fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is fixed, and tested")
}

/// The `most` commonest of `keys`, each with its count.
pub fn commonest<'a>(keys: impl Iterator<Item = &'a str>, most: usize) -> String {
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.iter().take(most).map(|(key, count)| format!("{} {count}", one_line(key))).collect::<Vec<_>>().join(", ")
}
