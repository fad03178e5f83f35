//! Excel's and OpenDocument's workbooks.

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::BufReader;

use calamine::{
    Data, DataRef, Dimensions, ExcelDateTime, Ods, Reader, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx,
};
use htx_core::text::counted;
use htx_core::{Code, Failure, Result};
use htx_isolate::Source;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use serde_json::Map;

use super::{Format, Take, Wanted};
use crate::row::{Cell, Row, Writing};
use crate::value::{Clock, Value};

/// Of the parts that are held in memory, and of those that are streamed.
const LARGEST_HELD: u64 = 1 << 30;
const LARGEST_STREAMED: u64 = 4 << 30;

pub struct Workbook {
    source: Source,
    book: Sheets<BufReader<File>>,
    sheet: String,
    /// The first formula with no stored value that the last pass met, and their number.
    uncalculated: Option<(String, usize)>,
    /// For the first cell of each merged label: its last row, and whether a number is a label there.
    labels: HashMap<(u32, u32), (u32, bool)>,
}

/// As in `B7`, from a row and a column that count from 0.
fn address((row, column): (u32, u32)) -> String {
    let letters = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<char> = letters.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{}", String::from_iter(letters.into_iter().rev()), u64::from(row) + 1)
}

pub fn spelled(range: &Dimensions) -> String {
    format!("{}:{}", address(range.start), address(range.end))
}

fn refusal(source: &Source, error: impl Display) -> Failure {
    match error.to_string().to_lowercase().contains("password") {
        true => source.unreadable("is encrypted. Save a copy without the password"),
        false => source.damaged(error),
    }
}

fn open_book(source: &Source) -> Result<Sheets<BufReader<File>>> {
    let file = || source.open().map(|(file, _)| BufReader::new(file));
    let mut archive = match zip::ZipArchive::new(file()?) {
        Ok(archive) => archive,
        Err(error) => {
            // An encrypted xlsx comes in the container of the old format.
            return match (Xls::new(file()?), Xlsx::new(file()?)) {
                (Ok(book), _) => Ok(Sheets::Xls(book)),
                (_, Err(locked @ calamine::XlsxError::Password)) => Err(refusal(source, locked)),
                (Err(locked @ calamine::XlsError::Password), _) => Err(refusal(source, locked)),
                _ => Err(source.damaged(error)),
            };
        }
    };
    for place in 0..archive.len() {
        let part = archive.by_index_raw(place).map_err(|error| source.damaged(error))?;
        let most = if part.name_raw().starts_with(b"xl/worksheets/") { LARGEST_STREAMED } else { LARGEST_HELD };
        if part.size() > most {
            let why = format_args!("has a part that inflates to over {} GB. Save it as CSV or Parquet", most >> 30);
            return Err(source.too_large(why));
        }
    }
    let has = |name: &str| archive.index_for_name(name).is_some();
    if has("word/document.xml") || has("ppt/presentation.xml") || !(has("content.xml") || has("[Content_Types].xml")) {
        Err(source.unreadable("is a zip file, but no workbook. Unpack it, or save it as xlsx"))
    } else if has("content.xml") {
        Ods::new(file()?).map(Sheets::Ods).map_err(|error| refusal(source, error))
    } else if has("xl/workbook.bin") {
        Xlsb::new(file()?).map(Sheets::Xlsb).map_err(|error| refusal(source, error))
    } else {
        Xlsx::new(file()?).map(Sheets::Xlsx).map_err(|error| refusal(source, error))
    }
}

fn moment(stored: &ExcelDateTime) -> Option<Value<'static>> {
    let (year, month, day, hour, minute, second, milli) = stored.to_ymd_hms_milli();
    let date = jiff::civil::Date::new(year.try_into().ok()?, month as i8, day as i8).ok()?;
    let since = ((i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second)) * 1_000 + i64::from(milli);
    let at = DateTime::from(date).checked_add(SignedDuration::from_millis(since)).ok()?;
    (!stored.is_duration() && stored.as_f64() >= 1.0)
        .then_some(Value::Moment(at, if since == 0 { Clock::None } else { Clock::Local }))
}

fn clock_text(seconds: f64) -> String {
    let (sign, whole) = (if seconds < 0.0 { "-" } else { "" }, seconds.abs().round() as u64);
    format!("{sign}{:02}:{:02}:{:02}", whole / 3_600, whole / 60 % 60, whole % 60)
}

fn put(row: &mut Row, place: usize, data: &DataRef<'_>) {
    let mut text = |text: &str, writing| row.set(place, Cell::Written(text, writing));
    let value = match data {
        DataRef::Empty => return,
        DataRef::Int(number) => Value::Integer(*number),
        DataRef::Float(number) => Value::whole_if_possible(*number),
        DataRef::Bool(truth) => Value::Boolean(*truth),
        DataRef::SharedString("") => return,
        DataRef::String(own) if own.is_empty() => return,
        DataRef::SharedString(own) => return text(own, Writing::Quoted),
        DataRef::String(own) | DataRef::DateTimeIso(own) => return text(own, Writing::Quoted),
        DataRef::Error(error) => return text(&error.to_string(), Writing::Error),
        DataRef::DurationIso(own) => {
            let length = own.parse().map(|length: SignedDuration| clock_text(length.as_secs_f64()));
            return text(length.as_ref().unwrap_or(own), Writing::Quoted);
        }
        DataRef::DateTime(stored) => match moment(stored) {
            Some(value) => value,
            None => return text(&clock_text(stored.as_f64() * 86_400.0), Writing::Quoted),
        },
    };
    row.set(place, Cell::Known(value));
}

fn borrowed(data: &Data) -> DataRef<'_> {
    match data {
        Data::Empty => DataRef::Empty,
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::String(text) | Data::DateTimeIso(text) => DataRef::SharedString(text),
        Data::DateTime(stored) => DataRef::DateTime(*stored),
        Data::DurationIso(text) => DataRef::DurationIso(text.clone()),
        Data::Error(error) => DataRef::Error(error.clone()),
    }
}

impl Workbook {
    pub fn open(source: &Source, wanted: Option<&str>) -> Result<Self> {
        let book = open_book(source)?;
        let sheets: Vec<_> = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
        let found = match wanted {
            None => sheets.iter().find(|sheet| sheet.visible == SheetVisible::Visible).or(sheets.first()),
            Some(name) => (sheets.iter().find(|sheet| sheet.name.trim().to_lowercase() == name.trim().to_lowercase()))
                .or_else(|| sheets.get(name.parse::<usize>().ok()?.checked_sub(1)?)),
        };
        let missing = || {
            let hint = htx_spec::choices_hint(wanted.unwrap_or_default(), sheets.iter().map(|sheet| &sheet.name));
            Failure::new(Code::NotFound, format!("`{}` has no such sheet. {hint}", source.shown))
        };
        let sheet = found.ok_or_else(missing)?.name.clone();
        Ok(Self { source: source.clone(), book, sheet, uncalculated: None, labels: HashMap::new() })
    }
}

impl Format for Workbook {
    fn each(&mut self, _: Wanted<'_>, take: &mut Take<'_>) -> Result<()> {
        let Self { source, book, sheet, uncalculated, labels } = self;
        let (mut row, mut spanning) = (Row::default(), Vec::<(usize, u64, Row)>::new());
        let mut take = |row: &mut Row| {
            spanning.retain(|(_, last, _)| row.number <= *last);
            spanning.iter().for_each(|(place, _, first)| row.set(*place, first.cell(*place)));
            for place in (0..row.length()).filter(|_| !labels.is_empty()) {
                // A repeated amount would be added up twice.
                let is_label =
                    |(_, may_be_number): &&(u32, bool)| *may_be_number || row.cell(place).as_typed().number().is_none();
                let last = labels.get(&(row.number as u32 - 1, place as u32)).filter(is_label);
                spanning.extend(last.map(|(last, _)| (place, u64::from(*last) + 1, row.clone())));
            }
            take(row)
        };
        *uncalculated = None;
        let mut add = |place: (u32, u32), data: &DataRef<'_>, formula: Option<&str>| -> Result<bool> {
            if row.number != u64::from(place.0) + 1 {
                if row.number > 0 && !take(&mut row)? {
                    return Ok(false);
                }
                row.restart(u64::from(place.0) + 1);
            }
            match formula.filter(|formula| !formula.is_empty() && *data == DataRef::Empty) {
                _ if place.1 as usize >= super::MOST_COLUMNS => {
                    return Err(source.damaged("a cell lies past the last column"));
                }
                Some(formula) => {
                    let formula = format!("={}", formula.trim_start_matches("of:").trim_start_matches('='));
                    uncalculated.get_or_insert_with(|| (address(place), 0)).1 += 1;
                    row.set(place.1 as usize, Cell::Written(&formula, Writing::Formula));
                }
                None => put(&mut row, place.1 as usize, data),
            }
            Ok(true)
        };
        if let Sheets::Xlsx(book) = book {
            let mut cells = book.worksheet_cells_reader(sheet).map_err(|error| source.damaged(error))?;
            while let Some(cell) = cells.next_cell_with_formula().map_err(|error| source.damaged(error))? {
                if !add(cell.pos, &cell.value, cell.formula.as_deref())? {
                    return Ok(());
                }
            }
        } else {
            let values = book.worksheet_range(sheet).map_err(|error| source.damaged(error))?;
            let formulas = book.worksheet_formula(sheet).unwrap_or_default();
            let (last_row, last_column) = [values.end(), formulas.end()]
                .into_iter()
                .flatten()
                .fold((0, 0), |all, one| (all.0.max(one.0), all.1.max(one.1)));
            for place in (0..=last_row).flat_map(|row| (0..=last_column).map(move |column| (row, column))) {
                let data = values.get_value(place).map_or(DataRef::Empty, borrowed);
                if !add(place, &data, formulas.get_value(place).map(String::as_str))? {
                    return Ok(());
                }
            }
        }
        take(&mut row).map(drop)
    }

    fn facts(&self) -> Map<String, serde_json::Value> {
        let format = match self.book {
            Sheets::Xls(_) => "xls",
            Sheets::Xlsx(_) => "xlsx",
            Sheets::Xlsb(_) => "xlsb",
            Sheets::Ods(_) => "ods",
        };
        super::facts([("format", format), ("sheet", &self.sheet)])
    }

    fn sheets(&self) -> Vec<String> {
        let sheets = self.book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        sheets.map(|sheet| sheet.name.clone()).collect()
    }

    fn merged(&mut self) -> Result<Vec<Dimensions>> {
        match &mut self.book {
            Sheets::Xls(book) => {
                book.merge_cells_by_sheet_name(&self.sheet).map_err(|error| self.source.damaged(error))
            }
            Sheets::Xlsx(book) => {
                book.merge_cells_by_sheet_name(&self.sheet).map_err(|error| self.source.damaged(error))
            }
            Sheets::Xlsb(book) => {
                book.merge_cells_by_sheet_name(&self.sheet).map_err(|error| self.source.damaged(error))
            }
            Sheets::Ods(_) => Ok(Vec::new()),
        }
    }

    fn fill_merged(&mut self, first_row: u64, first_column: usize) -> Result<Vec<String>> {
        let mut ranges = self.merged()?;
        ranges.retain(|range| range.end.0 > range.start.0 && u64::from(range.start.0) + 1 >= first_row);
        self.labels =
            ranges.iter().map(|range| (range.start, (range.end.0, range.start.1 as usize <= first_column))).collect();
        Ok(ranges.iter().map(spelled).collect())
    }

    fn warnings(&self) -> Vec<String> {
        Vec::from_iter(self.uncalculated.as_ref().map(|(first, count)| {
            format!(
                "No value is stored for {}, the first in {first}. `table_read` shows the formula, and statistics and SQL see null. Open and save the workbook to calculate it.",
                counted(*count, "formula")
            )
        }))
    }
}
