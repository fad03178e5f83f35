//! The searcher holds a whole line in memory, so a huge line is replaced by the piece of it that matches.

use std::io::{self, Read};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use htx_core::Call;

const PIECE: usize = 1 << 20;
const OVERLAP: usize = 4096;

pub struct ShortenedLines<'a, R> {
    call: &'a Call<'a>,
    source: R,
    matcher: &'a RegexMatcher,
    buffer: Vec<u8>,
    /// The whole lines in `buffer` that have yet to be handed on.
    ready: std::ops::Range<usize>,
}

impl<'a, R: Read> ShortenedLines<'a, R> {
    pub fn new(call: &'a Call<'a>, source: R, matcher: &'a RegexMatcher) -> Self {
        Self { call, source, matcher, buffer: Vec::with_capacity(PIECE), ready: 0..0 }
    }

    /// Drops `used` bytes and fills the buffer again. Returns whether the source has ended.
    fn advance(&mut self, used: usize) -> io::Result<bool> {
        self.call.check_cancelled().map_err(io::Error::other)?;
        self.buffer.drain(..used);
        let missing = PIECE.saturating_sub(self.buffer.len());
        self.source.by_ref().take(missing as u64).read_to_end(&mut self.buffer)?;
        Ok(self.buffer.len() < PIECE)
    }

    fn refill(&mut self) -> io::Result<()> {
        let has_ended = self.advance(self.ready.end)?;
        let end = match memchr::memrchr(b'\n', &self.buffer) {
            Some(newline) => newline + 1,
            None if has_ended => self.buffer.len(),
            None => self.shorten()?,
        };
        self.ready = 0..end;
        Ok(())
    }

    /// Reads past the line that fills the buffer, leaves one piece of it there, and returns where that line now ends.
    fn shorten(&mut self) -> io::Result<usize> {
        let (mut kept, mut is_found) = ([&self.buffer[..OVERLAP], "…".as_bytes()].concat(), false);
        let (mut from, mut has_ended) = (0, false);
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer);
            let piece = &self.buffer[..newline.unwrap_or(self.buffer.len())];
            let is_last = has_ended || newline.is_some();
            // The edges of a piece are not the edges of the line: `^` and `$` must not match there.
            let found = if is_found { None } else { self.matcher.find_at(piece, from)? };
            if found.is_some_and(|found| is_last || found.end() < piece.len() || found.len() > OVERLAP) {
                (kept, is_found) = (piece.to_vec(), true);
            }
            if is_last {
                let end = kept.len() + usize::from(newline.is_some());
                self.buffer.splice(..piece.len(), kept);
                return Ok(end);
            }
            (from, has_ended) = (1, self.advance(self.buffer.len() - OVERLAP)?);
        }
    }
}

impl<R: Read> Read for ShortenedLines<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty() {
            self.refill()?;
        }
        let count = (&self.buffer[self.ready.clone()]).read(out)?;
        self.ready.start += count;
        Ok(count)
    }
}
