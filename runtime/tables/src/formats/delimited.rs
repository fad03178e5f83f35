//! CSV and its kin.

use std::collections::HashMap;
use std::io::BufRead;

use csv_core::{ReadRecordResult, ReaderBuilder};
use htx_core::{Failure, Result};
use serde_json::{Map, Value};

use super::stream::{LONGEST_ROW, Stream};
use super::{Format, MOST_COLUMNS, Take, Wanted};
use crate::row::Row;
use crate::{Options, numbers};

/// Of two that part the rows equally well, the later is the less likely to be part of a value.
const DELIMITERS: [u8; 4] = [b',', b'|', b';', b'\t'];
/// For a single column, whose commas are decimal marks.
const NO_DELIMITER: u8 = 0;

pub struct Delimited {
    stream: Stream,
    delimiter: u8,
    has_quotes: bool,
    /// Its first line is Excel's `sep=;`.
    is_announced: bool,
}

/// Whether the quote that holds the record's first line end closes in the middle of a field.
fn has_stray_quote(record: &[u8], delimiter: u8) -> bool {
    let mut rest = record.iter().copied().skip_while(|byte| *byte != b'\n');
    while rest.any(|byte| byte == b'"') {
        match rest.next() {
            Some(b'"') => {}
            next => return next.is_some_and(|byte| byte != delimiter && !b"\r\n".contains(&byte)),
        }
    }
    false
}

impl Delimited {
    pub fn new(stream: Stream, head: &str, options: &Options) -> Result<Self> {
        let announced = head
            .lines()
            .next()
            .and_then(|line| line.trim_matches('"').strip_prefix("sep="))
            .filter(|rest| rest.len() == 1);
        let mut this =
            Self { stream, delimiter: b',', has_quotes: options.has_quotes, is_announced: announced.is_some() };
        this.delimiter = match options.delimiter.as_deref().or(announced).map(str::as_bytes) {
            None => this.likeliest(head),
            Some(b"tab" | b"\\t") => b'\t',
            Some(b"space") => b' ',
            Some(b"none") => NO_DELIMITER,
            Some(&[byte]) if !b"\"\r\n".contains(&byte) => byte,
            _ => return Err(Failure::invalid("`delimiter` is one ASCII character, `tab`, `space` or `none`.")),
        };
        Ok(this)
    }

    /// The one that gives the most rows the same width.
    fn likeliest(&self, head: &str) -> u8 {
        let mut lines = head.lines().map(str::trim).filter(|line| !line.is_empty()).take(200);
        let is_named = lines.next().is_some_and(|name| !name.bytes().any(|byte| DELIMITERS.contains(&byte)));
        if is_named && lines.all(|line| numbers::marked(line, ',').is_some()) {
            return NO_DELIMITER;
        }
        let score = |delimiter: &u8| {
            let (mut widths, mut rows) = (HashMap::<usize, usize>::new(), 0);
            // The head may end inside a quote.
            let _ = self.records(head.as_bytes(), *delimiter, &mut |row| {
                *widths.entry(row.length()).or_default() += 1;
                rows += 1;
                Ok(rows < 200)
            });
            let parted: usize = widths.iter().filter(|(width, _)| **width > 1).map(|(_, count)| count).sum();
            let alike = widths.into_iter().filter(|(width, _)| *width > 1).map(|(_, count)| count).max().unwrap_or(0);
            (alike + parted) * 1_000 / rows.max(1)
        };
        DELIMITERS
            .into_iter()
            .map(|delimiter| (score(&delimiter), delimiter))
            .max_by_key(|(score, _)| *score)
            .filter(|(score, _)| *score > 0)
            .map_or(b',', |(_, delimiter)| delimiter)
    }

    fn unclosed(&self, line: u64) -> Failure {
        let why = format_args!(
            "has a quote in line {line} that is not closed at the end of a field. If its quotes are plain text, give quotes=false"
        );
        self.stream.source.unreadable(why)
    }

    fn records(&self, mut input: impl BufRead, delimiter: u8, take: &mut Take<'_>) -> Result<()> {
        let mut parser = ReaderBuilder::new().delimiter(delimiter).quoting(self.has_quotes).build();
        // `raw` has a record that spans lines, as it is written.
        let (mut row, mut raw, mut text, mut ends) = (Row::default(), Vec::new(), vec![0; 1 << 12], vec![0; 64]);
        let (mut bytes, mut fields, mut is_begun, mut line, mut last) = (0, 0, false, 1, 0);
        loop {
            let buffer = input.fill_buf().map_err(|error| self.stream.failure(&error))?;
            let is_end = buffer.is_empty();
            // Line ends between records are counted here, since the parser passes over them in silence.
            if !is_begun {
                let Some(&byte) = buffer.first() else { return Ok(()) };
                if byte == b'\r' || byte == b'\n' {
                    line += u64::from(byte == b'\r' || last != b'\r');
                    last = byte;
                    input.consume(1);
                    continue;
                }
                row.restart(line);
                is_begun = true;
            }
            let (given, lines_before) = (if is_end { b"\n" } else { buffer }, parser.line());
            let (outcome, read, written, ended) = parser.read_record(given, &mut text[bytes..], &mut ends[fields..]);
            (bytes, fields, line) = (bytes + written, fields + ended, line + parser.line() - lines_before);
            last = read.checked_sub(1).map_or(last, |place| given[place]);
            if outcome != ReadRecordResult::Record || line > row.number + u64::from(last == b'\n') {
                raw.extend_from_slice(&given[..read]);
            }
            input.consume(if is_end { 0 } else { read });
            match outcome {
                ReadRecordResult::Record => {
                    if !raw.is_empty() && has_stray_quote(&std::mem::take(&mut raw), delimiter) {
                        return Err(self.unclosed(row.number));
                    }
                    line += u64::from(last == b'\r');
                    row.split(
                        std::str::from_utf8(&text[..bytes]).map_err(|error| self.stream.source.damaged(error))?,
                        &ends[..fields],
                    );
                    (bytes, fields, is_begun) = (0, 0, false);
                    if !(self.is_announced && row.number == 1 || take(&mut row)?) {
                        return Ok(());
                    }
                }
                ReadRecordResult::OutputFull if bytes < LONGEST_ROW => text.resize(text.len() * 2, 0),
                ReadRecordResult::OutputEndsFull if fields < MOST_COLUMNS => {
                    ends.resize(MOST_COLUMNS.min(fields * 2), 0)
                }
                ReadRecordResult::InputEmpty if !is_end => {}
                ReadRecordResult::InputEmpty | ReadRecordResult::End => return Err(self.unclosed(row.number)),
                _ => return Err(self.stream.too_long(row.number)),
            }
        }
    }
}

impl Format for Delimited {
    fn each(&mut self, _: Wanted<'_>, take: &mut Take<'_>) -> Result<()> {
        self.records(self.stream.open()?, self.delimiter, take)
    }

    fn facts(&self) -> Map<String, Value> {
        let delimiter = match self.delimiter {
            b'\t' => "tab".to_owned(),
            b' ' => "space".to_owned(),
            NO_DELIMITER => "none".to_owned(),
            byte => char::from(byte).to_string(),
        };
        super::facts([("format", "csv"), ("encoding", self.stream.encoding()), ("delimiter", &delimiter)])
    }
}
