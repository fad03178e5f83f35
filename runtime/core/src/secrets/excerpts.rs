//! Parts of a file. A secret that is shown only in part is not recognised in the answer, so it is masked at the source.

use std::cell::OnceCell;
use std::io::Read;
use std::ops::Range;

use super::{AFTER_MULTILINE, DETECTOR, MASK, Rules};
use crate::{ReadPath, text};

/// How much of a line, on each side of a cut, holds any secret that the cut could split.
pub const MARGIN: usize = 4_000;
const PIECE: u64 = 1 << 20;

/// `shown` of `line`, with a star for each character of a secret that lies across either end.
pub fn cut(line: &str, shown: Range<usize>) -> String {
    let mut part = line[shown.clone()].to_owned();
    for edge in [shown.end, shown.start].into_iter().filter(|edge| (1..line.len()).contains(edge)) {
        let from = edge.saturating_sub(MARGIN);
        for secret in DETECTOR.find(&line.as_bytes()[from..line.len().min(edge + MARGIN)], Rules::KnownFormats) {
            let span = from + secret.span.start..from + secret.span.end;
            if span.start < edge && edge < span.end {
                let places = line[shown.clone()].char_indices().map(|(offset, _)| shown.start + offset);
                let veiled = |(letter, place)| if span.contains(&place) { '*' } else { letter };
                part = part.chars().zip(places).map(veiled).collect();
            }
        }
    }
    part
}

/// The private keys of a file, looked for only once a line seems to come from one.
pub struct Keys<'a> {
    file: &'a ReadPath,
    bodies: OnceCell<Vec<String>>,
}

impl<'a> Keys<'a> {
    pub fn of(file: &'a ReadPath) -> Self {
        Self { file, bodies: OnceCell::new() }
    }

    /// `line`, less what it holds of a key.
    pub fn mask(&self, line: String) -> String {
        let is_base64 = |letter: char| letter.is_ascii_alphanumeric() || "+/=".contains(letter);
        let run = line.split(|letter| !is_base64(letter)).max_by_key(|run| run.len()).unwrap_or_default();
        let may_be_last = run == line.trim() && (run.len() >= 12 || run.ends_with('='));
        let is_in_key = (run.len() >= 40 || may_be_last)
            && self.bodies.get_or_init(|| self.find()).iter().any(|body| body.contains(run));
        if is_in_key { line.replace(run, MASK) } else { line }
    }

    fn find(&self) -> Vec<String> {
        let (mut bodies, mut head, mut piece) = (Vec::new(), Vec::new(), Vec::new());
        let Ok((file, _)) = self.file.open() else { return bodies };
        let _ = (&file).take(text::HEAD_BYTES as u64).read_to_end(&mut head);
        let mut reader = text::decoding(head.chain(file), text::guess_encoding(&head));
        while reader.by_ref().take(PIECE).read_to_end(&mut piece).is_ok_and(|count| count > 0) {
            if memchr::memmem::find(&piece, b"PRIVATE KEY").is_some() {
                let keys = DETECTOR.find(&piece, Rules::KnownFormats).into_iter().filter(|found| found.rule.multiline);
                bodies.extend(keys.map(|key| String::from_utf8_lossy(&piece[key.span]).into_owned()));
            }
            piece.drain(..piece.len().saturating_sub(AFTER_MULTILINE));
        }
        bodies
    }
}
