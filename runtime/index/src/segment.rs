//! One file of the index: the signatures of one length, turned so that a hash's bit of every file is in one row.
//!
//! It has the length of its header, the header, and the rows. The header and each row end in a checksum. It never changes.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Need;

/// Also the format's version. A file with another ending is deleted.
pub const ENDING: &str = "grams1";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// Text with a signature of this many bits.
    Signed(u32),
    /// Text that is large or is not UTF-8. It is always searched.
    Unsigned,
    Binary,
}

pub struct Segment {
    pub path: PathBuf,
    file: File,
    pub kind: Kind,
    pub keys: Vec<u64>,
    rows_from: u64,
}

/// It depends on the place too, so that neither zeros nor another row pass.
fn checksum(place: u32, bytes: &[u8]) -> [u8; 4] {
    (crc32fast::hash(bytes) ^ !place).to_le_bytes()
}

fn read_at(file: &File, start: u64, bytes: &mut [u8]) -> Option<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::read_exact_at(file, bytes, start).ok();
    #[cfg(windows)]
    return std::os::windows::fs::FileExt::seek_read(file, bytes, start)
        .ok()
        .filter(|read| *read == bytes.len())
        .map(drop);
}

fn checked(place: u32, bytes: &[u8]) -> Option<&[u8]> {
    bytes.split_last_chunk().filter(|(content, sum)| **sum == checksum(place, content)).map(|(content, _)| content)
}

/// Swaps the rows and the columns of a square of bits.
fn transpose(square: &mut [u64; 64]) {
    let mut mask = u64::MAX >> 32;
    for half in [32, 16, 8, 4, 2, 1] {
        for row in (0..64).filter(|row| row & half == 0) {
            let swapped = (square[row] >> half ^ square[row + half]) & mask;
            (square[row], square[row + half]) = (square[row] ^ swapped << half, square[row + half] ^ swapped);
        }
        mask ^= mask << (half / 2);
    }
}

impl Segment {
    pub fn write(folder: &Path, kind: Kind, files: &[(u64, Vec<u64>)]) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(1 << 18, tempfile::NamedTempFile::new_in(folder)?);
        let header = postcard::to_allocvec(&(kind, Vec::from_iter(files.iter().map(|(key, _)| *key))))
            .map_err(io::Error::other)?;
        [&(header.len() as u32).to_le_bytes()[..], &header, &checksum(0, &header)]
            .iter()
            .try_for_each(|part| out.write_all(part))?;
        let (mut squares, mut row) = (vec![[0; 64]; files.len().div_ceil(64)], Vec::new());
        for word in 0..files.first().map_or(0, |(_, signature)| signature.len()) {
            for (square, files) in squares.iter_mut().zip(files.chunks(64)) {
                *square = std::array::from_fn(|place| files.get(place).map_or(0, |(_, signature)| signature[word]));
                transpose(square);
            }
            for bit in 0..64 {
                row.clear();
                squares.iter().for_each(|square| row.extend_from_slice(&square[bit].to_le_bytes()));
                row.truncate(files.len().div_ceil(8));
                out.write_all(&row).and_then(|()| out.write_all(&checksum((word * 64 + bit) as u32, &row)))?;
            }
        }
        let name = htx_core::store::random_id(8).map_err(io::Error::other)?;
        out.into_inner().map_err(|error| error.into_error())?.persist(folder.join(name).with_extension(ENDING))?;
        Ok(())
    }

    /// `None` if it is damaged.
    pub fn open(path: &Path) -> Option<Self> {
        let (file, mut length) = (File::open(path).ok()?, [0; 4]);
        read_at(&file, 0, &mut length)?;
        let (rows_from, size) = (u64::from(u32::from_le_bytes(length)) + 8, file.metadata().ok()?.len());
        let mut header = vec![0; Some(rows_from).filter(|end| *end <= size)? as usize - 4];
        read_at(&file, 4, &mut header)?;
        let (kind, keys) = postcard::from_bytes(checked(0, &header)?).ok()?;
        Some(Self { path: path.to_owned(), file, kind, keys, rows_from }).filter(|segment| segment.bytes() == size)
    }

    fn row_bytes(&self) -> usize {
        self.keys.len().div_ceil(8)
    }

    pub fn bytes(&self) -> u64 {
        self.rows_from
            + if let Kind::Signed(bits) = self.kind { u64::from(bits) * (self.row_bytes() as u64 + 4) } else { 0 }
    }

    /// A bit for each of its files that may have what is needed. `None` if it is damaged.
    pub fn candidates(&self, need: &Need) -> Option<Vec<u8>> {
        let mut bits = vec![u8::MAX; self.row_bytes()];
        self.narrow(need, &mut bits).map(|()| bits)
    }

    fn narrow(&self, need: &Need, bits: &mut [u8]) -> Option<()> {
        let Kind::Signed(rows) = self.kind else { return Some(()) };
        match need {
            Need::All(needs) => needs.iter().try_for_each(|need| self.narrow(need, bits))?,
            Need::Any(needs) => {
                let before = bits.to_vec();
                bits.fill(0);
                for need in needs {
                    let mut own = before.clone();
                    self.narrow(need, &mut own)?;
                    bits.iter_mut().zip(own).for_each(|(all, own)| *all |= own);
                }
            }
            Need::Grams(hashes) => {
                let mut row = vec![0; bits.len() + 4];
                for place in hashes.iter().map(|hash| hash % rows.max(1)) {
                    if bits.iter().fold(0, |any, byte| any | byte) == 0 {
                        break;
                    }
                    read_at(&self.file, self.rows_from + u64::from(place) * row.len() as u64, &mut row)?;
                    bits.iter_mut().zip(checked(place, &row)?).for_each(|(all, own)| *all &= own);
                }
            }
        }
        Some(())
    }
}
