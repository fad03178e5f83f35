//! How a file spells its text, so that new text can be spelled the same way.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use htx_core::text::{self, Encoding};
use htx_core::{Failure, Result};

pub struct Spelling {
    pub encoding: &'static Encoding,
    /// The length of the byte-order mark.
    pub mark: usize,
}

impl Spelling {
    pub fn of(bytes: &[u8]) -> Self {
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (text::guess_encoding(bytes), 0));
        Self { encoding, mark }
    }

    /// The same for writing, where a wrong guess does harm. `named` is the caller's word for the encoding.
    pub fn for_writing(bytes: &[u8], named: Option<&str>, path: &str) -> Result<Self> {
        let guess = Self::of(bytes);
        if let Some(name) = named.filter(|_| guess.mark == 0) {
            let unknown = || {
                Failure::invalid(format!("`{name}` is not an encoding. Write one such as utf-8, windows-1252 or gbk."))
            };
            return Ok(Self {
                encoding: Encoding::for_label_no_replacement(name.as_bytes()).ok_or_else(unknown)?,
                mark: 0,
            });
        }
        if guess.mark == 0 && guess.encoding != UTF_8 {
            let count = |(whole, broken), chunk: std::str::Utf8Chunk<'_>| {
                (whole + chunk.valid().bytes().filter(|byte| !byte.is_ascii()).count(), broken + chunk.invalid().len())
            };
            let (whole, broken) = bytes.utf8_chunks().fold((0, 0), count);
            if whole > 4 * broken {
                let message = format!(
                    "`{path}` may be UTF-8 with broken bytes, or {}. Say which with `encoding`.",
                    guess.encoding.name()
                );
                return Err(Failure::invalid(message));
            }
        }
        Ok(guess)
    }

    /// For an answer, if the encoding is only a guess.
    pub fn doubt(&self) -> Option<String> {
        (self.mark == 0 && self.encoding != UTF_8)
            .then(|| format!("The file was taken to be {}; `encoding` can name another.", self.encoding.name()))
    }

    /// The text after the mark, as UTF-8. Bytes of a UTF-8 file that are not valid stay as they are.
    pub fn decode<'b>(&self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        match self.encoding == UTF_8 {
            true => bytes[self.mark..].into(),
            false => self.encoding.decode_without_bom_handling(&bytes[self.mark..]).0.into_owned().into_bytes().into(),
        }
    }

    /// `text`, which is UTF-8, in this encoding and with no mark.
    pub fn encode<'t>(&self, text: &'t [u8], path: &str) -> Result<Cow<'t, [u8]>> {
        if self.encoding == UTF_8 {
            return Ok(text.into());
        }
        let text = String::from_utf8_lossy(text);
        // The library reads UTF-16 and does not write it.
        if [UTF_16LE, UTF_16BE].contains(&self.encoding) {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let (bytes, _, has_lost) = self.encoding.encode(&text);
        if !has_lost {
            return Ok(bytes.into_owned().into());
        }
        let lacking = text.chars().find(|letter| !letter.is_ascii() && self.encoding.encode(&letter.to_string()).2);
        Err(Failure::invalid(format!(
            "`{path}` is in {}, which has no `{}`. Leave that character out, or name the right `encoding`.",
            self.encoding.name(),
            lacking.unwrap_or_default()
        )))
    }
}

/// How many lines of `text` end in LF alone, and how many in CRLF.
pub fn line_endings(text: &[u8]) -> (usize, usize) {
    let crlf = memchr::memmem::find_iter(text, b"\r\n").count();
    (memchr::memchr_iter(b'\n', text).count() - crlf, crlf)
}

/// `new`, with CRLF if that is what most of `old` has. Text that has a CR of its own is meant as it is.
pub fn with_line_endings_of<'n>(old: &[u8], new: &'n str) -> Cow<'n, str> {
    let (lf, crlf) = line_endings(old);
    if crlf > lf && !new.contains('\r') { new.replace('\n', "\r\n").into() } else { new.into() }
}
