//! Opening a PDF, and naming its pages.

use std::io::Read;

use hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use htx_core::text::counted;
use htx_core::{Failure, Result};
use htx_isolate::Source;

const LARGEST: u64 = 1 << 30;
/// How far from the ends of a file its marks may lie.
const MARGIN: usize = 4_096;

pub struct Document {
    pub source: Source,
    pub pdf: Pdf,
    pub is_cut: bool,
}

fn holds(bytes: &[u8], mark: &[u8]) -> bool {
    bytes.windows(mark.len()).any(|window| window == mark)
}

impl Document {
    pub fn open(source: Source, password: &str) -> Result<Self> {
        let ((mut file, size), mut bytes) = (source.open()?, Vec::new());
        if size > LARGEST {
            let why = format_args!("is over {} GB. Split it", LARGEST >> 30);
            return Err(source.too_large(why));
        }
        file.read_to_end(&mut bytes).map_err(|error| source.damaged(error))?;
        if !holds(&bytes[..bytes.len().min(MARGIN)], b"%PDF-") {
            return Err(source.unreadable("is no PDF, whatever its name. `file_info` describes it"));
        }
        let is_cut = !holds(&bytes[bytes.len().saturating_sub(MARGIN)..], b"%%EOF");
        let opened = Pdf::new_with_password(bytes, password);
        let why = match opened.and_then(|pdf| if pdf.pages().is_empty() { Err(LoadPdfError::Invalid) } else { Ok(pdf) })
        {
            Ok(pdf) => return Ok(Self { source, pdf, is_cut }),
            Err(LoadPdfError::Decryption(DecryptionError::PasswordProtected)) if password.is_empty() => {
                "is encrypted. Give its `password`"
            }
            Err(LoadPdfError::Decryption(DecryptionError::PasswordProtected)) => {
                "is encrypted, and that is not its password"
            }
            Err(_) if is_cut => "is cut short. Get a whole copy",
            Err(LoadPdfError::Decryption(_)) => {
                "is encrypted in a way that is not supported. Save a copy without encryption"
            }
            Err(LoadPdfError::Invalid) => "is damaged, and has no page that can be read. Get another copy",
        };
        Err(source.unreadable(why))
    }

    pub fn count(&self) -> usize {
        self.pdf.pages().len()
    }

    /// The pages that `2,5-7,30-` names, from 1 and each once. A range may reach past the end.
    pub fn numbers(&self, ranges: Option<&str>) -> Result<Vec<usize>> {
        let (mut numbers, mut is_taken) = (Vec::new(), vec![false; self.count() + 1]);
        for range in ranges.unwrap_or("1-").split(',') {
            let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
            let number =
                |text: &str| if text.trim().is_empty() { Some(self.count()) } else { text.trim().parse().ok() };
            let wrong = || {
                let pages = counted(self.count(), "page");
                Failure::invalid(format!("`{range}` names no page. The file has {pages}; name them as in `2,5-7`."))
            };
            let ends = first.trim().parse().ok().zip(number(last));
            let (first, last) =
                ends.filter(|(first, last)| (1..=self.count()).contains(first) && first <= last).ok_or_else(wrong)?;
            numbers.extend(
                (first..=last.min(self.count())).filter(|number| !std::mem::replace(&mut is_taken[*number], true)),
            );
        }
        Ok(numbers)
    }
}

/// The reverse of [`Document::numbers`].
pub fn ranges(numbers: &[usize]) -> String {
    let spelled =
        |run: &[usize]| if let [first, .., last] = run { format!("{first}-{last}") } else { run[0].to_string() };
    numbers.chunk_by(|before, after| before + 1 == *after).map(spelled).collect::<Vec<_>>().join(",")
}
