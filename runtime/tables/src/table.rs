//! A file's data rows and typed columns.
//!
//! Types come from the first rows. A job that meets a cell that does not fit gives up, the whole file is surveyed, and
//! the job runs again. So a usual file is read once, and none is read with a wrong type.

use std::collections::HashSet;
use std::sync::mpsc;

use htx_core::text::counted;
use htx_core::{Code, Failure, Result};
use htx_isolate::{Answer, Source};
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::formats::{self, Format, Take, Wanted};
use crate::header::Header;
use crate::row::Row;
use crate::types::{COMMA, DATE, DAY_FIRST, Evidence, Habits, MONTH_FIRST, NUMBER, Type};
use crate::value::clipped;
use crate::{Options, layout};

const HEAD_ROWS: usize = 1_000;
const HEAD_BYTES: usize = 16 << 20;
/// A file of this size is always surveyed.
const SMALL_BYTES: u64 = 1 << 20;
const BATCH_BYTES: usize = 1 << 20;
const MOST_FOOTERS: usize = 20;
const MOST_DOUBTS: usize = 5;

pub struct Column {
    pub name: String,
    /// Its place in a row.
    pub place: usize,
    pub kind: Type,
    pub doubt: Option<String>,
}

/// What a pass has left out or found odd.
#[derive(Default)]
struct Oddities {
    footers: Vec<String>,
    notes: usize,
    /// A row amid the data that calls itself a total.
    first_total: Option<u64>,
    first_long_row: Option<u64>,
    /// A cell lies in no known column.
    has_stray: bool,
}

pub struct Table {
    pub format: Box<dyn Format>,
    options: Options,
    header: Header,
    /// Whether titles, totals and blank rows can occur.
    is_grid: bool,
    pub columns: Vec<Column>,
    /// The places in a row that are no column, since they have no name and no value.
    gaps: Vec<usize>,
    width: usize,
    ways: u8,
    pub rows: Option<u64>,
    is_surveyed: bool,
    oddities: Oddities,
}

fn note_all(evidence: &mut Vec<Evidence>, rows: &[Row], given: u8) {
    evidence.resize(rows.iter().map(Row::extent).max().unwrap_or(0).max(evidence.len()), Evidence::new(given));
    let note =
        |(place, column): (usize, &mut Evidence)| rows.iter().for_each(|row| column.note(row.cell(place), row.number));
    if rows.len() > HEAD_ROWS {
        evidence.par_iter_mut().enumerate().for_each(note)
    } else {
        evidence.iter_mut().enumerate().for_each(note)
    }
}

impl Table {
    pub fn open(source: &Source, options: Options) -> Result<Self> {
        let (mut format, mut head, mut bytes) = (formats::open(source, &options)?, Vec::new(), 0);
        let is_grid = format.names().is_none();
        format.each(Wanted::default(), &mut |row| {
            if !is_grid || row.extent() > 0 {
                bytes += row.bytes();
                head.push(std::mem::take(row));
            }
            Ok(head.len() < HEAD_ROWS && bytes < HEAD_BYTES)
        })?;
        let mut header = if is_grid { Header::find(&head, options.header, &mut *format)? } else { Header::default() };
        header.data_from = header.data_from.max(1).saturating_add(if is_grid { options.skipped } else { 0 });
        let data = &head[head.partition_point(|row| row.number < header.data_from)..];
        let margin = header.names.iter().position(|name| !name.is_empty()).unwrap_or(0);
        // A sheet lists its merged cells at its end, so they are read only where labels seem to span rows.
        if data.iter().any(|row| row.cell(margin).is_blank()) {
            header.merged.extend(format.fill_merged(header.data_from, margin)?);
        }
        let (rows, columns, gaps, oddities) = (format.rows(), Vec::new(), Vec::new(), Oddities::default());
        let mut table = Self {
            format,
            options,
            header,
            is_grid,
            columns,
            gaps,
            width: 0,
            ways: 0,
            rows,
            is_surveyed: false,
            oddities,
        };
        let is_small =
            head.len() < HEAD_ROWS && bytes < HEAD_BYTES || source.open()?.1 <= SMALL_BYTES && rows.is_none();
        head.retain(|row| row.number >= table.header.data_from && !table.header.is_note(row));
        let mut evidence = Vec::new();
        note_all(&mut evidence, &head, table.options.ways);
        if table.settle(evidence) || is_small {
            table.survey()?;
        }
        Ok(table)
    }

    /// Gives the columns their names and types, and says whether more rows should be asked.
    fn settle(&mut self, mut evidence: Vec<Evidence>) -> bool {
        let names = self.format.names().unwrap_or_else(|| self.header.names.clone());
        evidence.resize(names.len().max(evidence.len()), Evidence::new(self.options.ways));
        let proven = evidence.iter().fold(self.options.ways, |ways, column| ways | column.proof());
        let ways = [NUMBER, DATE].into_iter().map(|kind| if proven & kind == 0 { kind } else { proven & kind }).sum();
        let favours_point = self.format.facts().get("delimiter").is_none_or(|delimiter| delimiter != ";");
        let habits = Habits { ways, given: self.options.ways, favours_point };
        let (mut taken, mut is_tentative) = (HashSet::new(), false);
        (self.columns, self.gaps, self.width, self.ways) = (Vec::new(), Vec::new(), evidence.len(), ways);
        for (place, column) in evidence.iter().enumerate() {
            let (verdict, own) = (column.verdict(habits), names.get(place).filter(|name| !name.is_empty()));
            if own.is_none() && verdict.kind == Type::Empty {
                self.gaps.push(place);
                continue;
            }
            let own = own.cloned().unwrap_or_else(|| format!("column_{}", self.columns.len() + 1));
            let numbered = [2, 3, 4].into_iter().chain(place + 1..).map(|count| format!("{own}_{count}"));
            let name = std::iter::once(own.clone())
                .chain(numbered)
                .find(|name| !taken.contains(&name.to_lowercase()))
                .unwrap_or(own);
            taken.insert(name.to_lowercase());
            let is_as_typed =
                self.options.text.iter().any(|wanted| wanted == "*" || wanted.to_lowercase() == name.to_lowercase());
            is_tentative |= verdict.is_tentative && !is_as_typed;
            let (kind, doubt) = if is_as_typed { (Type::AsTyped, None) } else { (verdict.kind, verdict.doubt) };
            self.columns.push(Column { name, place, kind, doubt });
        }
        is_tentative
    }

    /// Reads every row, for their number and the final types.
    pub fn survey(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_surveyed, true) {
            let (mut evidence, given) = (Vec::new(), self.options.ways);
            self.width = usize::MAX;
            self.gaps.clear();
            self.batches(None, |rows| (note_all(&mut evidence, rows, given), true).1)?;
            self.settle(evidence);
        }
        Ok(())
    }

    /// `job` gives `None` when a cell does not fit its column.
    pub fn settled<T>(&mut self, mut job: impl FnMut(&mut Self) -> Result<Option<T>>) -> Result<T> {
        loop {
            let was_surveyed = self.is_surveyed;
            match job(self) {
                Ok(Some(done)) if !self.oddities.has_stray => return Ok(done),
                // A column may first turn up further down.
                Err(failure) if was_surveyed || failure.code != Code::NotFound || self.rows.is_some() => {
                    return Err(failure);
                }
                _ if was_surveyed => {
                    return Err(Failure::new(Code::Conflict, "The file changed while it was read. Try again."));
                }
                _ => self.survey()?,
            }
        }
    }

    /// The data rows. It ends early at a cell that lies in no column, and [`Self::settled`] then starts over.
    pub fn each(&mut self, wanted: Wanted<'_>, take: &mut Take<'_>) -> Result<()> {
        let Self { format, header, is_grid, gaps, width, options, .. } = self;
        let (mut oddities, mut held, mut last, mut is_cut) = (Oddities::default(), Vec::<Row>::new(), 0, false);
        let mut count = if format.rows().is_some() { wanted.skipped } else { 0 };
        let (named, has_footers) = (header.names.len(), *is_grid && !options.keeps_footer && header.names.len() > 1);
        let is_delimited = *is_grid && format.sheets().is_empty();
        let outcome = format.each(wanted, &mut |row| {
            let extent = row.extent();
            // A table of one column writes a missing value as `""`.
            let is_blank = extent == 0 && (named != 1 || row.length() != 1 || !is_delimited);
            if *is_grid && (is_blank || row.number < header.data_from) {
                oddities.notes += usize::from(is_delimited && row.number >= header.data_from);
                return Ok(true);
            } else if header.is_note(row) || (has_footers && layout::is_subtotal(row)) {
                oddities.notes += 1;
                return Ok(true);
            }
            let follows_gap = std::mem::replace(&mut last, row.number) + 1 < row.number || !held.is_empty();
            if has_footers && count > 0 && held.len() < MOST_FOOTERS && layout::may_be_footer(row, follows_gap) {
                held.push(row.clone());
                return Ok(true);
            }
            oddities.first_total =
                oddities.first_total.or_else(|| held.iter().find(|row| layout::is_total(row)).map(|row| row.number));
            for row in held.iter_mut().chain([row]) {
                oddities.has_stray |= extent > *width || gaps.iter().any(|place| !row.cell(*place).is_blank());
                oddities.first_long_row =
                    oddities.first_long_row.or((named > 0 && extent > named).then_some(row.number));
                count += 1;
                is_cut = oddities.has_stray || (count > wanted.skipped && !take(row)?);
                if is_cut {
                    break;
                }
            }
            held.clear();
            Ok(!is_cut)
        });
        oddities.footers = held
            .iter()
            .map(|row| format!("row {} (`{}`)", row.number, clipped(row.label().unwrap_or_default(), 60)))
            .collect();
        if !is_cut {
            self.rows = self.format.rows().or(Some(count));
        }
        if !is_cut || !self.is_surveyed || oddities.has_stray {
            self.oddities = oddities;
        }
        outcome
    }

    /// Reads on while another thread takes the rows, and says whether that took them all.
    pub fn batches(&mut self, columns: Option<&[usize]>, mut take: impl FnMut(&[Row]) -> bool + Send) -> Result<bool> {
        let ((send, filled), (give_back, spare)) = (mpsc::sync_channel::<(Vec<Row>, usize)>(2), mpsc::channel());
        std::thread::scope(|threads| {
            let taker = threads
                .spawn(move || filled.into_iter().all(|(rows, count)| (take(&rows[..count]), give_back.send(rows)).0));
            let (mut batch, mut count, mut bytes) = (Vec::new(), 0, 0);
            let outcome = self.each(Wanted { columns, skipped: 0 }, &mut |row| {
                batch.resize_with(batch.len().max(count + 1), Row::default);
                std::mem::swap(&mut batch[count], row);
                (bytes, count) = (bytes + batch[count].bytes() + size_of::<Row>(), count + 1);
                if bytes < BATCH_BYTES {
                    return Ok(true);
                }
                bytes = 0;
                let full = std::mem::replace(&mut batch, spare.try_recv().unwrap_or_default());
                Ok(send.send((full, std::mem::take(&mut count))).is_ok())
            });
            let _ = send.send((batch, count));
            drop(send);
            outcome.and_then(|()| taker.join().map_err(|_| Failure::internal("a thread of the table's reader failed")))
        })
    }

    /// The columns of these names, or all.
    pub fn select(&self, names: &[String]) -> Result<Vec<usize>> {
        let find = |name: &String| {
            let hint = || htx_spec::choices_hint(name, self.columns.iter().map(|column| &column.name).take(200));
            let found = self.columns.iter().position(|column| column.name.to_lowercase() == name.trim().to_lowercase());
            found.ok_or_else(|| Failure::new(Code::NotFound, format!("The table has no column `{name}`. {}", hint())))
        };
        self.options.text.iter().filter(|name| *name != "*").try_for_each(|name| find(name).map(drop))?;
        if names.is_empty() { Ok((0..self.columns.len()).collect()) } else { names.iter().map(find).collect() }
    }

    /// `content`, with how the file was read and what is doubtful about the columns that are `shown`.
    pub fn answer(&self, summary: String, mut content: Value, shown: &[usize]) -> Answer {
        let (mut facts, Oddities { footers, notes, first_long_row, first_total, .. }) =
            (self.format.facts(), &self.oddities);
        let mut add =
            |name: &str, value: Value, applies: bool| _ = applies.then(|| facts.insert(name.to_owned(), value));
        let titles: Vec<_> = self.header.titles.iter().take(3).map(|title| clipped(title, 100)).collect();
        add("header", json!(self.header.row.as_ref().map_or(0, |row| row.number)), self.is_grid);
        add("above", json!(titles), !titles.is_empty());
        add("merged", json!(self.header.merged.iter().take(20).collect::<Vec<_>>()), !self.header.merged.is_empty());
        add("decimal", json!("comma"), self.ways & NUMBER == COMMA);
        add("dates", json!("day-first"), self.ways & DATE == DAY_FIRST);
        add("dates", json!("month-first"), self.ways & DATE == MONTH_FIRST);
        content["read_as"] = facts.into();
        let doubts = shown.iter().map(|place| &self.columns[*place]);
        let mut doubts =
            doubts.filter_map(|column| Some(format!("`{}` {}", clipped(&column.name, 60), column.doubt.as_ref()?)));
        let mut warnings: Vec<String> = doubts.by_ref().take(MOST_DOUBTS).collect();
        warnings.extend(
            Some(doubts.count())
                .filter(|more| *more > 0)
                .map(|more| format!("There are such doubts about {more} more columns. Name them to see why.")),
        );
        warnings.extend(self.header.warning.clone());
        warnings.extend(self.format.warnings());
        warnings.extend(
            first_total.map(|row| {
                format!("Row {row} calls itself a total, and is amid the data. Leave such rows out of sums.")
            }),
        );
        warnings.extend(
            first_long_row.map(|row| format!("Row {row} is the first with more cells than the header has names.")),
        );
        warnings.extend((*notes > 0).then(|| {
            format!("Left out as empty cells, comments, subtotals or repeated headers: {}.", counted(*notes, "row"))
        }));
        warnings.extend((!footers.is_empty()).then(|| {
            format!(
                "Left out as totals or notes: {}. Give footer=true to keep them.",
                footers[..footers.len().min(3)].join(", ")
            )
        }));
        Answer { warnings, ..Answer::new(summary, content) }
    }
}
