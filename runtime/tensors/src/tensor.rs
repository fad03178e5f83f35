//! A view of stored elements, and reading it a piece at a time.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::rc::Rc;

use htx_core::{Code, Failure, Result};
use htx_isolate::Source;

use crate::dtype::Dtype;

const PIECE: usize = 1 << 14;
/// A view that jumps about is read whole up to this size, and by small windows above it.
const LARGEST_HELD: u64 = 200 << 20;
const LARGEST_INFLATED: u64 = 8 << 30;
/// A stride of 0 can declare any number of elements in a few bytes.
const MOST_ELEMENTS: u64 = 1 << 34;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Place {
    At(u64),
    /// In this compressed member of a zip file, after so many bytes.
    Deflated(usize, u64),
    Held(Rc<[u8]>),
}

#[derive(Clone)]
pub struct Storage {
    pub source: Rc<Source>,
    pub place: Place,
    pub bytes: u64,
}

trait Bytes: Read + Seek {}
impl<T: Read + Seek> Bytes for T {}

impl Storage {
    pub fn has_bytes_of(&self, other: &Self) -> Result<bool> {
        let bytes =
            |storage: &Self| Tensor::dense(Dtype::named("uint8"), storage.clone(), vec![storage.bytes], false).reader();
        let (mut own, mut others) = (bytes(self)?, bytes(other)?);
        loop {
            match (own.piece()?, others.piece()?) {
                (None, None) => return Ok(true),
                (own, others) if own != others => return Ok(false),
                _ => {}
            }
        }
    }

    /// A reader, and where the storage starts in it.
    fn open(&self) -> Result<(Box<dyn Bytes>, u64)> {
        let inflate = |member, skipped: u64| -> io::Result<File> {
            let (mut archive, mut copy) = (
                zip::ZipArchive::new(self.source.open().map_err(|failure| io::Error::other(failure.message))?.0)?,
                tempfile::tempfile()?,
            );
            io::copy(&mut archive.by_index(member)?.take(skipped.saturating_add(self.bytes)), &mut copy).map(|_| copy)
        };
        Ok(match &self.place {
            Place::At(start) => (Box::new(self.source.open()?.0), *start),
            Place::Held(bytes) => (Box::new(Cursor::new(bytes.clone())), 0),
            Place::Deflated(..) if self.bytes > LARGEST_INFLATED => {
                return Err(Failure::new(
                    Code::TooLarge,
                    format!("The array inflates to over {} GB. Save it uncompressed.", LARGEST_INFLATED >> 30),
                ));
            }
            Place::Deflated(member, skipped) => {
                (Box::new(inflate(*member, *skipped).map_err(|error| self.source.damaged(error))?), *skipped)
            }
        })
    }
}

#[derive(Clone)]
pub struct Tensor {
    pub dtype: Dtype,
    pub storage: Storage,
    /// These count in elements.
    pub offset: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
}

fn dense_strides<'a>(innermost_first: impl Iterator<Item = &'a u64>) -> Vec<u64> {
    innermost_first.scan(1_u64, |next, size| Some(std::mem::replace(next, next.saturating_mul(*size)))).collect()
}

impl Tensor {
    pub fn dense(dtype: Dtype, storage: Storage, shape: Vec<u64>, is_fortran: bool) -> Self {
        let strides = if is_fortran {
            dense_strides(shape.iter())
        } else {
            dense_strides(shape.iter().rev()).into_iter().rev().collect()
        };
        Self { dtype, storage, offset: 0, shape, strides }
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().fold(1, |product, size| product.saturating_mul(*size))
    }

    pub fn spelled(&self) -> String {
        let note = if self.dtype.name.starts_with('q') { " (before the scale in its `.quantization`)" } else { "" };
        format!("{} {:?}{note}", self.dtype.name, self.shape)
    }

    /// The byte after its last, from the start of its storage.
    fn end(&self) -> u64 {
        let last = self.shape.iter().zip(&self.strides).fold(self.offset, |last, (size, stride)| {
            last.saturating_add(size.saturating_sub(1).saturating_mul(*stride))
        });
        if self.elements() == 0 { 0 } else { last.saturating_add(1).saturating_mul(self.dtype.bytes as u64) }
    }

    pub fn is_whole(&self) -> bool {
        self.shape.len() == self.strides.len() && self.end() <= self.storage.bytes
    }

    /// The same elements, in the order in which they are stored.
    pub fn in_stored_order(&self) -> Self {
        let mut axes: Vec<_> = self.strides.iter().copied().zip(self.shape.iter().copied()).collect();
        axes.sort_by(|left, right| right.cmp(left));
        let (strides, shape) = axes.into_iter().unzip();
        Self { strides, shape, ..self.clone() }
    }

    pub fn slice(&self, text: &str) -> Result<Self> {
        let wrong = || {
            Failure::invalid(format!(
                "`slice` does not fit the shape {:?}. Give an index or `start:end:step` for each axis, as in `0, :8`.",
                self.shape
            ))
        };
        let mut parts: Vec<_> = text.trim().trim_matches(['[', ']']).split_terminator(',').map(str::trim).collect();
        if let Some(place) = parts.iter().position(|part| *part == "...") {
            parts.splice(place..=place, vec![":"; (self.shape.len() + 1).saturating_sub(parts.len())]);
        }
        if parts.len() > self.shape.len() {
            return Err(wrong());
        }
        let mut view = Self { shape: Vec::new(), strides: Vec::new(), ..self.clone() };
        for ((&size, &stride), part) in
            self.shape.iter().zip(&self.strides).zip(parts.into_iter().chain(std::iter::repeat(":")))
        {
            let number = |text: &str| {
                (!text.trim().is_empty()).then(|| text.trim().parse::<i64>().map_err(|_| wrong())).transpose()
            };
            let numbers = part.split(':').map(number).collect::<Result<Vec<_>>>()?;
            let place =
                |index: i64| if index < 0 { size.checked_sub(index.unsigned_abs()) } else { Some(index as u64) };
            let start = match (&numbers[..], numbers.get(2).copied().flatten().unwrap_or(1)) {
                ([Some(index)], _) => place(*index).filter(|place| *place < size).ok_or_else(wrong)?,
                ([start, end] | [start, end, _], step @ 1..) => {
                    let [start, end] = [(start, 0), (end, size)]
                        .map(|(given, usual)| given.map_or(usual, |index| place(index).unwrap_or(0).min(size)));
                    view.shape.push(end.saturating_sub(start).div_ceil(step as u64));
                    view.strides.push(stride.saturating_mul(step as u64));
                    start
                }
                _ => return Err(wrong()),
            };
            view.offset = view.offset.saturating_add(start.saturating_mul(stride));
        }
        Ok(view)
    }

    pub fn reader(&self) -> Result<Reader> {
        if !self.dtype.has_numbers() {
            return Err(self
                .storage
                .source
                .unreadable(format_args!("has that as `{}`, whose values are not read", self.dtype.name)));
        } else if self.elements() > MOST_ELEMENTS {
            return Err(Failure::new(Code::TooLarge, format!("It has over {MOST_ELEMENTS} elements. Give a `slice`.")));
        }
        let (bytes, start) = self.storage.open()?;
        let moving = self.shape.iter().zip(&self.strides).filter(|(size, _)| **size > 1).map(|(_, stride)| stride);
        let window = match (moving.rev().is_sorted(), self.end()) {
            (true, _) => 1 << 18,
            (_, end) if end.saturating_sub(self.offset.saturating_mul(self.dtype.bytes as u64)) <= LARGEST_HELD => {
                LARGEST_HELD
            }
            _ => 512,
        };
        Ok(Reader { tensor: self.clone(), bytes, start, window, held: Vec::new(), held_from: 0, next: 0 })
    }
}

pub struct Reader {
    tensor: Tensor,
    bytes: Box<dyn Bytes>,
    start: u64,
    window: u64,
    held: Vec<u8>,
    held_from: u64,
    next: u64,
}

impl Reader {
    /// The bits of the next elements in row-major order. Tensors of one shape give pieces of the same lengths.
    pub fn piece(&mut self) -> Result<Option<Vec<u64>>> {
        let Tensor { dtype, offset, shape, strides, storage } = &self.tensor;
        let (count, size) = ((self.tensor.elements() - self.next).min(PIECE as u64) as usize, dtype.bytes as u64);
        let (row, step) =
            (shape.last().copied().unwrap_or(1), strides.last().copied().unwrap_or(1).saturating_mul(size));
        let mut piece = Vec::with_capacity(count);
        while piece.len() < count {
            let along =
                |(rest, place): (u64, u64), (size, stride): (&u64, &u64)| (rest / size, place + rest % size * stride);
            let from = shape.iter().zip(strides).rev().fold((self.next, *offset), along).1 * size;
            if from < self.held_from || from + size > self.held_from + self.held.len() as u64 {
                self.held.resize((self.tensor.end() - from).min(self.window) as usize, 0);
                let read = self
                    .bytes
                    .seek(SeekFrom::Start(self.start.saturating_add(from)))
                    .and_then(|_| self.bytes.read_exact(&mut self.held));
                self.held_from = read.map(|()| from).map_err(|error| storage.source.damaged(error))?;
            }
            let held = &self.held[(from - self.held_from) as usize..];
            let in_window = (held.len() as u64 - size).checked_div(step).map_or(u64::MAX, |steps| steps + 1);
            let run = (row - self.next % row).min(in_window).min((count - piece.len()) as u64);
            piece.extend((0..run as usize).map(|place| dtype.bits(&held[place * step as usize..][..dtype.bytes])));
            self.next += run;
        }
        Ok((count > 0).then_some(piece))
    }
}
