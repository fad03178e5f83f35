//! Reading lines from a file of any size, in bounded memory.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use htx_core::secrets::excerpts::{self, Keys, MARGIN};
use htx_core::text::{self, Encoding};
use htx_core::{Call, Failure, ReadPath, Result};

/// Larger files are streamed.
const LARGEST_HELD: u64 = 4 << 20;
/// Counting the lines of a larger file would make every read of it slow.
const LARGEST_COUNTED: u64 = 256 << 20;
/// How far back the tail of an uncounted file looks.
const TAIL_BYTES: u64 = 4 << 20;

pub struct TextFile<'a> {
    call: &'a Call<'a>,
    path: &'a ReadPath,
    pub size: u64,
    /// `None` for a binary file.
    encoding: Option<&'static Encoding>,
    held: Option<String>,
    keys: Keys<'a>,
}

pub struct Line {
    pub text: String,
    pub is_cut: bool,
}

impl<'a> TextFile<'a> {
    pub fn open(call: &'a Call<'a>, path: &'a ReadPath) -> Result<Self> {
        let (file, size) = path.open()?;
        call.note_shown(path, &file);
        let wanted = if size <= LARGEST_HELD { size } else { text::HEAD_BYTES as u64 };
        let mut head = Vec::with_capacity(wanted as usize);
        file.take(wanted).read_to_end(&mut head).map_err(Failure::io("read", path.shown()))?;
        let decoded = (!text::is_binary(&head)).then(|| text::guess_encoding(&head).decode(&head));
        let encoding = decoded.as_ref().map(|(_, encoding, _)| *encoding);
        let held = decoded.filter(|_| size <= LARGEST_HELD).map(|(text, ..)| text.into_owned());
        Ok(Self { call, path, size, encoding, held, keys: Keys::of(path) })
    }

    pub fn is_binary(&self) -> bool {
        self.encoding.is_none()
    }

    pub fn unusual_encoding(&self) -> Option<&'static str> {
        self.encoding.filter(|encoding| *encoding != text::UTF_8).map(Encoding::name)
    }

    /// The whole text, unless the file is large.
    pub fn held(&self) -> Option<&str> {
        self.held.as_deref()
    }

    pub fn count_lines(&self) -> Result<Option<usize>> {
        (self.size <= LARGEST_COUNTED).then(|| self.lines_at(0)?.skip(usize::MAX)).transpose()
    }

    pub fn lines_from(&self, first: usize) -> Result<Lines<'_>> {
        let mut lines = self.lines_at(0)?;
        lines.skip(first - 1)?;
        Ok(lines)
    }

    /// The last `count` lines, or as many as `room` bytes hold, and whether any come before them.
    pub fn last_lines(
        &self,
        total: Option<usize>,
        count: usize,
        width: usize,
        room: usize,
    ) -> Result<(VecDeque<Line>, bool)> {
        let (mut lines, mut has_earlier) = match total {
            Some(total) => (self.lines_from(total.saturating_sub(count) + 1)?, total > count),
            // An even offset keeps UTF-16 aligned.
            None => (self.lines_at((self.size - TAIL_BYTES) & !1)?, true),
        };
        // After a seek the first line lacks its start, and stays only if it is the sole one.
        let partial = if total.is_none() { lines.next(0, width)? } else { None };
        let (mut kept, mut bytes) = (VecDeque::<Line>::new(), 0);
        while let Some(line) = lines.next(0, width)? {
            bytes += line.text.len();
            kept.push_back(line);
            while kept.len() > count || (bytes > room && kept.len() > 1) {
                bytes -= kept.pop_front().map_or(0, |line| line.text.len());
                has_earlier = true;
            }
        }
        if let Some(partial) = partial.filter(|_| kept.is_empty()) {
            kept.push_back(Line { text: format!("…{}", partial.text), ..partial });
        }
        Ok((kept, has_earlier))
    }

    fn lines_at(&self, offset: u64) -> Result<Lines<'_>> {
        let reader: Box<dyn BufRead> = match &self.held {
            Some(text) => Box::new(text.as_bytes()),
            None => {
                let (mut file, _) = self.path.open()?;
                file.seek(SeekFrom::Start(offset)).map_err(Failure::io("read", self.path.shown()))?;
                let raw = BufReader::with_capacity(text::HEAD_BYTES, file.take(self.size - offset));
                let decoded = text::decoding(raw, self.encoding.unwrap_or(text::UTF_8));
                Box::new(BufReader::with_capacity(text::HEAD_BYTES, decoded))
            }
        };
        Ok(Lines { file: self, reader, is_mid_line: false })
    }
}

pub struct Lines<'a> {
    file: &'a TextFile<'a>,
    reader: Box<dyn BufRead + 'a>,
    /// The last line was cut. Its rest is passed over only if another line is wanted.
    is_mid_line: bool,
}

impl Lines<'_> {
    fn buffer(&mut self) -> Result<&[u8]> {
        self.file.call.check_cancelled()?;
        self.reader.fill_buf().map_err(Failure::io("read", self.file.path.shown()))
    }

    /// Passes over `count` lines, and returns how many there were.
    fn skip(&mut self, count: usize) -> Result<usize> {
        let (mut passed, mut is_unfinished) = (0, false);
        while passed < count {
            let buffer = self.buffer()?;
            let Some(last) = buffer.last() else { return Ok(passed + usize::from(is_unfinished)) };
            is_unfinished = *last != b'\n';
            let here = memchr::memchr_iter(b'\n', buffer).count();
            let final_newline =
                (passed + here >= count).then(|| memchr::memchr_iter(b'\n', buffer).nth(count - passed - 1));
            let used = final_newline.flatten().map_or(buffer.len(), |newline| newline + 1);
            passed = count.min(passed + here);
            self.reader.consume(used);
        }
        Ok(passed)
    }

    /// The next line, less its first `hidden` characters, and cut to about `width` bytes.
    pub fn next(&mut self, hidden: usize, width: usize) -> Result<Option<Line>> {
        let margin = hidden.min(MARGIN);
        let Some(Line { text, is_cut }) = self.next_unmasked(hidden - margin, 4 * margin + width + MARGIN)? else {
            return Ok(None);
        };
        let text = self.file.keys.mask(text);
        let start = text.char_indices().nth(margin).map_or(text.len(), |(offset, _)| offset);
        let end = text.floor_char_boundary(start + width);
        Ok(Some(Line { is_cut: is_cut || end < text.len(), text: excerpts::cut(&text, start..end) }))
    }

    fn next_unmasked(&mut self, mut hidden: usize, width: usize) -> Result<Option<Line>> {
        if std::mem::take(&mut self.is_mid_line) {
            self.skip(1)?;
        }
        if self.buffer()?.is_empty() {
            return Ok(None);
        }
        let mut kept = Vec::new();
        loop {
            let buffer = self.buffer()?;
            let newline = memchr::memchr(b'\n', buffer);
            let piece = &buffer[..newline.unwrap_or(buffer.len())];
            let is_shown = |byte: &u8| {
                let starts_character = byte & 0xc0 != 0x80;
                let was_hidden = hidden;
                hidden = hidden.saturating_sub(usize::from(starts_character));
                starts_character && was_hidden == 0
            };
            let start = if kept.is_empty() { piece.iter().position(is_shown).unwrap_or(piece.len()) } else { 0 };
            // A few bytes more than `width` complete the last character and show whether the line goes on.
            let end = piece.len().min(start + width + 8 - kept.len());
            kept.extend_from_slice(&piece[start..end]);
            let (is_cut, has_ended) = (end < piece.len(), newline.is_some() || buffer.is_empty());
            self.reader.consume(end + usize::from(!is_cut && newline.is_some()));
            if is_cut || has_ended {
                self.is_mid_line = is_cut;
                let text = String::from_utf8_lossy(&kept);
                let text = if is_cut { text::prefix(&text, width) } else { text.strip_suffix('\r').unwrap_or(&text) };
                return Ok(Some(Line { text: text.to_owned(), is_cut }));
            }
        }
    }
}
