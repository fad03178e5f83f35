//! A cell, once its type is known.

use std::borrow::Cow;

use htx_core::secrets::excerpts;
use jiff::civil::DateTime;
use serde_json::json;

/// Readers of JSON round the integers above this.
pub const LARGEST_SAFE: u64 = 1 << 53;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clock {
    /// A date alone.
    None,
    Local,
    Utc,
}

// With a one-byte tag it is copied in unaligned pieces, which cost statistics a tenth of their time.
#[repr(u64)]
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Moment(DateTime, Clock),
    Text(&'a str),
}

impl<'a> Value<'a> {
    /// Spreadsheets keep every number as a float.
    pub fn whole_if_possible(number: f64) -> Self {
        let whole = number as i64;
        if whole as f64 == number && whole.unsigned_abs() <= LARGEST_SAFE {
            Self::Integer(whole)
        } else {
            Self::Float(number)
        }
    }

    /// Itself, unless it borrows a text.
    #[inline]
    pub fn detached(self) -> Result<Value<'static>, &'a str> {
        Ok(match self {
            Self::Text(text) => return Err(text),
            Self::Null => Value::Null,
            Self::Boolean(truth) => Value::Boolean(truth),
            Self::Integer(number) => Value::Integer(number),
            Self::Float(number) => Value::Float(number),
            Self::Moment(at, clock) => Value::Moment(at, clock),
        })
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Self::Integer(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Dates are spelled as SQLite's functions spell them, so that they compare.
    pub fn spelled(self) -> Cow<'a, str> {
        match self {
            Self::Null => "".into(),
            Self::Text(text) => text.into(),
            Self::Boolean(truth) => truth.to_string().into(),
            Self::Integer(number) => number.to_string().into(),
            Self::Float(number) => format!("{number:?}").into(),
            Self::Moment(at, Clock::None) => at.date().to_string().into(),
            Self::Moment(at, _) => format!("{} {}", at.date(), at.time()).into(),
        }
    }

    /// A text is cut after `longest` bytes.
    pub fn json(self, longest: usize) -> serde_json::Value {
        match self {
            Self::Null => json!(null),
            Self::Boolean(truth) => json!(truth),
            Self::Integer(number) if number.unsigned_abs() <= LARGEST_SAFE => json!(number),
            Self::Float(number) if number.is_finite() => json!(number),
            other => json!(clipped(&other.spelled(), longest)),
        }
    }
}

pub fn clipped(text: &str, longest: usize) -> Cow<'_, str> {
    let end = text.floor_char_boundary(longest);
    // Its marker would be longer than what it saves. So a text that was cut is not cut again.
    if text.len() - end <= 32 {
        return text.into();
    }
    format!("{}…[{} more characters]", excerpts::cut(text, 0..end), text[end..].chars().count()).into()
}
