//! Dates and times as people write them.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};

use crate::value::Clock;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub struct Reading {
    pub at: DateTime,
    pub clock: Clock,
    /// Its year has two digits, which stand for 1969 to 2068.
    pub lacks_century: bool,
}

#[derive(Clone, Copy)]
enum Part {
    /// And its number of digits.
    Number(i16, usize),
    Month(i16),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    fn skip(&mut self, start: &str) -> bool {
        self.0.strip_prefix(start.as_bytes()).map(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self, most_digits: usize) -> Option<(i32, usize)> {
        let digits = self.take_while(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |value, digit| value * 10 + i32::from(digit - b'0'));
        (1..=most_digits).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn part(&mut self) -> Option<Part> {
        match self.take_while(u8::is_ascii_alphabetic) {
            [] => self.number(4).map(|(value, digits)| Part::Number(value as i16, digits)),
            word => {
                let starts =
                    |name: &&str| name.as_bytes().get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
                MONTHS.iter().position(starts).filter(|_| word.len() > 2).map(|place| Part::Month(place as i16 + 1))
            }
        }
    }

    fn separator(&mut self) -> Option<u8> {
        let first = *self.0.first()?;
        ["-", "/", ". ", ".", ", ", " ", "年", "月"].into_iter().any(|separator| self.skip(separator)).then_some(first)
    }

    fn date(&mut self, is_month_first: bool) -> Option<(Date, bool)> {
        use Part::{Month, Number};
        let (first, mark, second, again, third) =
            (self.part()?, self.separator()?, self.part()?, self.separator()?, self.part()?);
        let is_even = (mark == again && b"-/.".contains(&mark)) || self.skip("日");
        let (year, digits, month, day) = match (first, second, third) {
            (Number(year, 4), Number(month, ..=2), Number(day, ..=2)) if is_even => (year, 4, month, day),
            (Number(year, 4), Month(month), Number(day, ..=2)) => (year, 4, month, day),
            (Number(day, ..=2), Month(month), Number(year, digits @ (2 | 4)))
            | (Month(month), Number(day, ..=2), Number(year, digits @ 4)) => (year, digits, month, day),
            // With two digits and dots it may be a version. Nobody who writes dots puts the month first.
            (Number(left, ..=2), Number(right, ..=2), Number(year, digits @ (2 | 4)))
                if is_even && (digits == 4 || mark == b'/') =>
            {
                if is_month_first && mark != b'.' {
                    (year, digits, left, right)
                } else {
                    (year, digits, right, left)
                }
            }
            _ => return None,
        };
        let year = if digits == 2 { 1969 + (year + 31) % 100 } else { year };
        Some((Date::new(year, month as i8, day as i8).ok()?, digits == 2))
    }

    fn time(&mut self) -> Option<Time> {
        let (mut hour, minute) = (self.number(2)?.0, self.skip(":").then(|| self.number(2))??.0);
        let second = if self.skip(":") { self.number(2)?.0 } else { 0 };
        let (fraction, digits) = if self.skip(".") || self.skip(",") { self.number(9)? } else { (0, 9) };
        self.skip(" ");
        if let Some(half) = ["AM", "PM", "am", "pm"].into_iter().position(|half| self.skip(half)) {
            hour = Some(hour).filter(|hour| *hour <= 12)? % 12 + half as i32 % 2 * 12;
            self.skip(" ");
        }
        Time::new(hour as i8, minute as i8, second as i8, fraction * 10_i32.pow(9 - digits as u32)).ok()
    }

    /// In minutes.
    fn offset(&mut self) -> Option<i64> {
        if self.skip("Z") || self.skip("UTC") {
            return Some(0);
        }
        let sign = if self.skip("-") { -1 } else { self.skip("+").then_some(1)? };
        let (hours, minutes) = match self.number(4)? {
            (both, 4) => (both / 100, both % 100),
            (hours, _) => (hours, if self.skip(":") { self.number(2)?.0 } else { 0 }),
        };
        Some(sign * i64::from(hours * 60 + minutes))
    }
}

/// A time with an offset becomes UTC.
pub fn read(text: &str, is_month_first: bool) -> Option<Reading> {
    let mut cursor = Cursor(text.as_bytes());
    let (date, lacks_century) = cursor.date(is_month_first)?;
    let (mut at, mut clock) = (date.to_datetime(Time::midnight()), Clock::None);
    if cursor.skip("T") || cursor.skip(" ") || cursor.skip(", ") {
        (at, clock) = (date.to_datetime(cursor.time()?), Clock::Local);
        if !cursor.0.is_empty() {
            (at, clock) = (at.checked_sub(SignedDuration::from_mins(cursor.offset()?)).ok()?, Clock::Utc);
        }
    }
    cursor.0.is_empty().then_some(Reading { at, clock, lacks_century })
}
