//! What the cells of a column say about its type, and reading a cell as that type.

use crate::row::{Cell, Writing};
use crate::value::{Clock, LARGEST_SAFE, Value, clipped};
use crate::{dates, numbers};

/// The ways to read a cell, as bits.
const BOOLEAN: u8 = 1;
pub const POINT: u8 = 2;
pub const COMMA: u8 = 4;
pub const DAY_FIRST: u8 = 8;
pub const MONTH_FIRST: u8 = 16;
pub const NUMBER: u8 = POINT | COMMA;
pub const DATE: u8 = DAY_FIRST | MONTH_FIRST;

/// Enough to tell a column of text from one of numbers with a flaw.
const TELLING_VALUES: u64 = 50;

/// Missing values, except among texts: `NA` is also Namibia.
fn is_missing(text: &str) -> bool {
    matches!(
        text,
        "" | "NA" | "N/A" | "n/a" | "#N/A" | "<NA>" | "NaN" | "nan" | "NaT" | "NULL" | "null" | "None" | "\\N" | "-"
    )
}

fn boolean(text: &str) -> Option<bool> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|place| place == 1)
}

/// Where the two ways of a kind are both given, a cell fits only if they agree on it.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Empty,
    Boolean,
    Integer(u8),
    Float(u8),
    /// And whether two digits may be a year.
    Moment(Clock, u8, bool),
    Text,
    /// Text that keeps the spaces around it.
    AsTyped,
}

impl Type {
    pub fn name(self) -> &'static str {
        match self {
            Self::Empty => "empty",
            Self::Boolean => "boolean",
            Self::Integer(_) => "integer",
            Self::Float(_) => "float",
            Self::Moment(Clock::None, ..) => "date",
            Self::Moment(Clock::Local, ..) => "datetime",
            Self::Moment(Clock::Utc, ..) => "datetime in UTC",
            Self::Text | Self::AsTyped => "text",
        }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::AsTyped)
    }

    /// `None` if the cell does not fit. In a column of text, a spreadsheet's number is still a number.
    #[inline]
    pub fn read(self, cell: Cell<'_>) -> Option<Value<'_>> {
        let value = match (cell, self) {
            (Cell::Written(_, Writing::Error | Writing::Formula) | Cell::Written("", Writing::Untyped), _) => {
                Value::Null
            }
            (Cell::Written(text, Writing::Untyped), Self::Text) => {
                Some(text.trim_ascii()).filter(|text| !text.is_empty()).map_or(Value::Null, Value::Text)
            }
            (Cell::Written(text, _), Self::Text | Self::AsTyped) => Value::Text(text),
            (Cell::Written(text, _), _) => {
                let text = text.trim_ascii();
                self.parse(text).or_else(|| is_missing(text).then_some(Value::Null))?
            }
            (Cell::Known(value), _) => value,
        };
        match (value, self) {
            (Value::Integer(number), Self::Float(_)) => {
                (number.unsigned_abs() <= LARGEST_SAFE).then_some(Value::Float(number as f64))
            }
            (Value::Moment(at, own), Self::Moment(clock, ..)) => {
                (own == clock || (own, clock) == (Clock::None, Clock::Local)).then_some(Value::Moment(at, clock))
            }
            (Value::Null, _)
            | (_, Self::Text | Self::AsTyped)
            | (Value::Boolean(_), Self::Boolean)
            | (Value::Integer(_), Self::Integer(_))
            | (Value::Float(_), Self::Float(_)) => Some(value),
            _ => None,
        }
    }

    #[inline]
    fn parse(self, text: &str) -> Option<Value<'static>> {
        match self {
            Self::Boolean => boolean(text).map(Value::Boolean),
            Self::Integer(POINT) | Self::Float(POINT) => numbers::marked(text, '.'),
            Self::Integer(COMMA) | Self::Float(COMMA) => numbers::marked(text, ','),
            Self::Integer(_) | Self::Float(_) => match numbers::plain(text) {
                integer @ Some(Value::Integer(_)) => integer,
                _ => numbers::marked(text, '.').filter(|value| numbers::marked(text, ',') == Some(*value)),
            },
            Self::Moment(_, ways, takes_short_years) => {
                let date =
                    dates::read(text, ways == MONTH_FIRST).filter(|date| takes_short_years || !date.lacks_century)?;
                let agrees = ways != DATE
                    || text.as_bytes().get(4) == Some(&b'-')
                    || dates::read(text, true).is_some_and(|other| other.at == date.at);
                agrees.then_some(Value::Moment(date.at, date.clock))
            }
            _ => None,
        }
    }
}

/// How a file writes numbers and dates: the ways that are left once its columns and the caller have spoken.
#[derive(Clone, Copy)]
pub struct Habits {
    pub ways: u8,
    /// The ways that the caller has chosen, which no column overrules.
    pub given: u8,
    /// Without a sign of decimal commas, `1.234` is a little over one.
    pub favours_point: bool,
}

#[derive(Clone)]
pub struct Evidence {
    ways: u8,
    values: u64,
    /// The ways in which some number is no integer.
    fractions: u8,
    clocks: [bool; 3],
    has_large: bool,
    has_quoted: bool,
    has_stored_number: bool,
    lacks_century: bool,
    /// Some number is like `3.10`, and some like `3.9`.
    looks_like_versions: [bool; 2],
    has_offset: bool,
    /// The first cell on which the two ways disagree.
    disputed: Option<String>,
    /// Values that are nothing like a number or a date, and the first that made the column text.
    words: u64,
    spoiler: Option<String>,
}

pub struct Verdict {
    pub kind: Type,
    /// What the caller should know, to follow the column's name.
    pub doubt: Option<String>,
    /// More rows may change it, even if they all fit.
    pub is_tentative: bool,
}

impl Evidence {
    pub fn new(given: u8) -> Self {
        let unchosen = |kind: u8| if given & kind == 0 { kind } else { given & kind };
        Self {
            ways: BOOLEAN | unchosen(NUMBER) | unchosen(DATE),
            values: 0,
            fractions: 0,
            clocks: [false; 3],
            has_large: false,
            has_quoted: false,
            has_stored_number: false,
            lacks_century: false,
            looks_like_versions: [false; 2],
            has_offset: false,
            disputed: None,
            words: 0,
            spoiler: None,
        }
    }

    /// The way that this column leaves no doubt about.
    pub fn proof(&self) -> u8 {
        if self.ways.is_power_of_two() && self.values > 0 { self.ways } else { 0 }
    }

    pub fn note(&mut self, cell: Cell<'_>, row: u64) {
        if self.ways == 0 && self.values >= TELLING_VALUES {
            return;
        }
        let said = || format!("`{}` in row {row}", clipped(&cell.as_typed().spelled(), 40));
        let ways = match cell {
            Cell::Known(Value::Null) | Cell::Written(_, Writing::Error | Writing::Formula) => return,
            Cell::Known(value) => {
                self.has_stored_number |= value.number().is_some();
                self.note_value(value, u8::MAX)
            }
            Cell::Written(text, _) if is_missing(text.trim_ascii()) => return,
            Cell::Written(text, writing) => {
                self.has_quoted |= writing == Writing::Quoted;
                let (ways, is_disputed) = self.note_text(text.trim_ascii());
                if is_disputed && self.disputed.is_none() {
                    self.disputed = Some(said());
                }
                ways
            }
        };
        self.ways &= ways;
        if self.ways == 0 {
            let text = cell.as_typed().spelled();
            let bare = text.trim_matches(|letter| "$€£¥%() ".contains(letter));
            let is_number = ['.', ','].into_iter().any(|mark| numbers::marked(bare, mark).is_some());
            self.words += u64::from(!is_number && dates::read(bare, false).is_none());
            // A code such as `007` is meant as text.
            if self.spoiler.is_none() && !text.bytes().all(|byte| byte.is_ascii_digit()) {
                self.spoiler = Some(said());
            }
        }
        self.values += 1;
    }

    /// Those of `ways` that can give such a value.
    fn note_value(&mut self, value: Value<'_>, ways: u8) -> u8 {
        match value {
            Value::Boolean(_) => return ways & BOOLEAN,
            Value::Integer(number) => self.has_large |= number.unsigned_abs() > LARGEST_SAFE,
            Value::Float(_) => self.fractions |= ways,
            Value::Moment(_, clock) => {
                self.clocks[clock as usize] = true;
                return ways & DATE;
            }
            Value::Null | Value::Text(_) => return 0,
        }
        ways & NUMBER
    }

    fn note_text(&mut self, text: &str) -> (u8, bool) {
        if self.ways & NUMBER != 0
            && let Some(integer @ Value::Integer(_)) = numbers::plain(text)
        {
            return (self.note_value(integer, NUMBER), false);
        }
        let (mut ways, mut first, mut is_disputed, left) = (0, None, false, self.ways);
        for way in [BOOLEAN, POINT, COMMA, DAY_FIRST, MONTH_FIRST].into_iter().filter(|way| left & way != 0) {
            let value = match way {
                BOOLEAN => boolean(text).map(Value::Boolean),
                POINT | COMMA => numbers::marked(text, if way == POINT { '.' } else { ',' }),
                _ => dates::read(text, way == MONTH_FIRST).map(|date| {
                    self.lacks_century |= date.lacks_century;
                    Value::Moment(date.at, date.clock)
                }),
            };
            match (value, text.as_bytes()) {
                (Some(Value::Float(_)), [.., b'.', _, b'0']) => self.looks_like_versions[0] = true,
                (Some(Value::Float(_)), [.., b'.', _]) => self.looks_like_versions[1] = true,
                (Some(Value::Moment(_, Clock::Utc)), _) => {
                    self.has_offset |= !["Z", "UTC", "+00:00", "+0000", "+00"].iter().any(|zero| text.ends_with(zero))
                }
                _ => {}
            }
            if let Some(value) = value {
                is_disputed |= *first.get_or_insert(value) != value;
                ways |= self.note_value(value, way);
            }
        }
        (ways, is_disputed)
    }

    pub fn verdict(&self, habits: Habits) -> Verdict {
        let verdict = self.typed(habits);
        let loss = match verdict.kind {
            Type::Float(_) if self.looks_like_versions == [true; 2] => {
                Some("is read as numbers, where 3.10 is 3.1. If it holds versions, name it in `text`.")
            }
            Type::Moment(..) if self.has_offset => {
                Some("is converted to UTC, which can change the day. To keep its local times, name it in `text`.")
            }
            _ => None,
        };
        Verdict { doubt: verdict.doubt.or(loss.map(str::to_owned)), ..verdict }
    }

    fn typed(&self, habits: Habits) -> Verdict {
        let sure = |kind| Verdict { kind, doubt: None, is_tentative: false };
        let text = |doubt: String, is_tentative| Verdict { kind: Type::Text, doubt: Some(doubt), is_tentative };
        let ways = if self.ways & habits.ways == 0 { self.ways } else { self.ways & habits.ways };
        let number = |ways: u8| match (self.fractions & ways != 0, self.has_large) {
            (true, true) => Type::Text,
            (true, _) => Type::Float(ways),
            _ => Type::Integer(ways),
        };
        match (ways, &self.disputed) {
            _ if self.values == 0 => sure(Type::Empty),
            (0, _) => {
                let doubt = self.spoiler.as_ref().filter(|_| self.words * 2 < self.values).map(|cell| {
                    format!(
                        "is text because of {cell}, so SQL cannot add it up or compare it until you clean and CAST it, or `skip` its row."
                    )
                });
                Verdict { doubt, ..sure(Type::Text) }
            }
            (BOOLEAN, _) => sure(Type::Boolean),
            (NUMBER | POINT | COMMA, _) if self.has_quoted && !self.has_stored_number => sure(Type::Text),
            (NUMBER, Some(cell)) if habits.favours_point && !cell.contains(',') => {
                Verdict { is_tentative: true, ..sure(number(POINT)) }
            }
            (NUMBER, Some(cell)) => {
                text(format!("is kept as text: {cell} may have decimals or thousands. Give `decimal`."), true)
            }
            (NUMBER | POINT | COMMA, _) => sure(number(ways)),
            (DATE, Some(cell)) => {
                text(format!("is kept as text: {cell} may have the day or the month first. Give `dates`."), true)
            }
            _ if self.lacks_century && habits.given & DATE == 0 => text(
                "is kept as text: its years lack the century. Give `dates` to read them as 1969 to 2068.".to_owned(),
                false,
            ),
            _ => match self.clocks {
                [_, false, false] => sure(Type::Moment(Clock::None, ways, self.lacks_century)),
                [_, true, false] => sure(Type::Moment(Clock::Local, ways, self.lacks_century)),
                [false, false, true] => sure(Type::Moment(Clock::Utc, ways, self.lacks_century)),
                _ => text("is kept as text: only some of its times have a zone.".to_owned(), false),
            },
        }
    }
}
