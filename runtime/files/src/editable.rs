//! A file's text, for changing a part of it and leaving the other bytes.

use std::borrow::Cow;

use htx_core::secrets::excerpts::Keys;
use htx_core::secrets::{MASK, Rules, redact};
use htx_core::{Code, Failure, Result, text};

use crate::diff;
use crate::matching::{Miss, nearest};
use crate::spelling::Spelling;

pub struct Editable<'a> {
    /// As UTF-8.
    pub text: Cow<'a, [u8]>,
    bytes: &'a [u8],
    spelling: Spelling,
    path: &'a str,
}

/// Reading shows a mask where a file has a secret. Writing that back would destroy the secret.
pub fn expect_no_mask(old: &[u8], new: &str, path: &str) -> Result<()> {
    let old = new.contains(MASK).then(|| text::decode(old));
    match old.is_some_and(|old| !old.contains(MASK) && redact(&old, Rules::KnownFormats) != old) {
        false => Ok(()),
        true => Err(Failure::invalid(format!(
            "`{path}` has a secret that was shown as {MASK}, and this would overwrite it. Edit only the text around it."
        ))),
    }
}

impl<'a> Editable<'a> {
    pub fn new(bytes: &'a [u8], encoding: Option<&str>, path: &'a str) -> Result<Self> {
        let spelling = Spelling::for_writing(bytes, encoding, path)?;
        let editable = Self { text: spelling.decode(bytes), bytes, spelling, path };
        let is_faithful =
            editable.spelling.encode(&editable.text, path).is_ok_and(|again| *again == bytes[editable.spelling.mark..]);
        if (text::is_binary(bytes) && encoding.is_none()) || !is_faithful {
            let message =
                format!("`{path}` is binary or mixes encodings, so an edit could change other bytes. Use a program.");
            return Err(Failure::new(Code::NotAFile, message));
        }
        Ok(editable)
    }

    /// The file's bytes, with `text` in the place of its own.
    pub fn encode(&self, text: &[u8]) -> Result<Vec<u8>> {
        Ok([&self.bytes[..self.spelling.mark], &self.spelling.encode(text, self.path)?].concat())
    }

    pub fn expect_no_mask_in(&self, new: &str) -> Result<()> {
        expect_no_mask(self.bytes, new, self.path)
    }

    /// Why `old`, which is `which`, was not found just once in `text`. `remedy` is for a text that occurs too often.
    pub fn explain(&self, miss: Miss, which: &str, text: &[u8], old: &str, keys: &Keys<'_>, remedy: &str) -> Failure {
        let (what, next_step) = match miss {
            Miss::Ambiguous(count, lines) => {
                let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
                (format!("occurs {count} times"), format!("{remedy} Lines: {lines}."))
            }
            Miss::Nowhere if old.contains(MASK) => (
                "occurs 0 times".to_owned(),
                format!("{MASK} is not in the file. Edit the text before or after the secret."),
            ),
            Miss::Nowhere => {
                let text = String::from_utf8_lossy(text);
                let shown = nearest(&text, old).map(|lines| {
                    let found: Vec<_> = text.lines().skip(lines.start).take(lines.len()).collect();
                    let [in_file, given] =
                        [&found.concat(), old].map(|text| text.split_whitespace().collect::<String>());
                    let spacing = if found.iter().any(|line| line.starts_with('\t')) {
                        "spacing (the file has tabs)"
                    } else {
                        "spacing"
                    };
                    let difference =
                        if in_file.contains(&given) { format!(", which differs in {spacing}") } else { String::new() };
                    let found: Vec<_> = found.iter().map(|line| diff::excerpt(Some(keys), line, 0)).collect();
                    format!("The nearest match is at line {}{difference}:\n{}", lines.start + 1, found.join("\n"))
                });
                ("occurs 0 times".to_owned(), shown.unwrap_or_else(|| "Read the file again.".to_owned()))
            }
        };
        let doubt =
            self.spelling.doubt().filter(|_| !old.is_ascii()).map(|doubt| format!("\n{doubt}")).unwrap_or_default();
        Failure::new(Code::Conflict, format!("{which} {what}, so nothing was written. {next_step}{doubt}"))
    }
}
