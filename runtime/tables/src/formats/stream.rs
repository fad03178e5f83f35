//! A text file, perhaps compressed, as UTF-8.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::rc::Rc;

use htx_core::text::{self, Encoding, HEAD_BYTES, UTF_8};
use htx_core::{Failure, Result};
use htx_isolate::Source;

pub const LONGEST_ROW: usize = 64 << 20;
const INFLATED_BYTES: u64 = 1 << 30;
const INFLATED_TIMES: u64 = 200;

pub struct Stream {
    pub source: Source,
    given: Option<&'static Encoding>,
    found: Rc<Cell<&'static Encoding>>,
}

/// ASCII says nothing of a file's encoding, so decoding starts where the ASCII ends, however far in that is.
struct Decoded {
    bytes: Box<dyn BufRead>,
    given: Option<&'static Encoding>,
    /// Until decoding starts.
    found: Option<Rc<Cell<&'static Encoding>>>,
    left: u64,
}

impl Read for Decoded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let is_ascii = self.found.is_some() && self.given.is_none() && self.bytes.fill_buf()?.is_ascii();
        if let Some(found) = self.found.take_if(|_| !is_ascii) {
            let (mut rest, mut head) = (std::mem::replace(&mut self.bytes, Box::new(io::empty())), Vec::new());
            rest.by_ref().take(2 * HEAD_BYTES as u64).read_to_end(&mut head)?;
            let encoding = self.given.unwrap_or_else(|| text::guess_encoding(&head));
            found.set(Encoding::for_bom(&head).map_or(encoding, |(marked, _)| marked));
            self.bytes = Box::new(BufReader::new(text::decoding(Cursor::new(head).chain(rest), encoding)));
        }
        let count = self.bytes.read(buffer)?;
        self.left = self.left.checked_sub(count as u64).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(count)
    }
}

impl Stream {
    pub fn new(source: &Source, encoding: Option<&str>) -> Result<Self> {
        let unknown = |name| {
            Failure::invalid(format!("`{name}` is no known encoding. Try utf-8, utf-16le, windows-1252 or gbk."))
        };
        let given =
            encoding.map(|name| Encoding::for_label(name.as_bytes()).ok_or_else(|| unknown(name))).transpose()?;
        Ok(Self { source: source.clone(), given, found: Rc::new(Cell::new(UTF_8)) })
    }

    pub fn encoding(&self) -> &'static str {
        self.found.get().name()
    }

    pub fn open(&self) -> Result<impl BufRead + use<>> {
        let (file, size) = self.source.open()?;
        let mut file = BufReader::with_capacity(HEAD_BYTES, file);
        let bytes: Box<dyn BufRead> = match file.fill_buf().map_err(|error| self.failure(&error))? {
            [0x1f, 0x8b, ..] => {
                Box::new(BufReader::with_capacity(HEAD_BYTES, flate2::bufread::MultiGzDecoder::new(file)))
            }
            _ => Box::new(file),
        };
        let left = INFLATED_BYTES.max(size.saturating_mul(INFLATED_TIMES));
        Ok(BufReader::with_capacity(
            HEAD_BYTES,
            Decoded { bytes, given: self.given, found: Some(self.found.clone()), left },
        ))
    }

    pub fn head(&self) -> Result<String> {
        let mut head = Vec::new();
        self.open()?.take(HEAD_BYTES as u64).read_to_end(&mut head).map_err(|error| self.failure(&error))?;
        Ok(String::from_utf8_lossy(&head).into_owned())
    }

    pub fn failure(&self, error: &io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::FileTooLarge => {
                self.source.too_large(format_args!("inflates to over {INFLATED_TIMES} times its size. Unpack it first"))
            }
            _ => self.source.damaged(error),
        }
    }

    pub fn too_long(&self, line: u64) -> Failure {
        self.source.too_large(format_args!(
            "has a row of over {} MB or {} columns at line {line}",
            LONGEST_ROW >> 20,
            super::MOST_COLUMNS
        ))
    }
}
