//! Numbers as people write them.

use crate::value::Value;

/// `None` for what only looks like a number: `007`, `+4930123456`, `2310009E13`, or an integer beyond 64 bits.
#[inline]
pub fn plain(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match &unsigned[digits..] {
        _ if digits > 1 && unsigned[0] == b'0' => None,
        [] if digits > 6 && text.starts_with('+') => None,
        [] => text.parse().ok().map(Value::Integer),
        [b'.', ..] | [b'e' | b'E', b'+' | b'-', ..] | b"inf" | b"Inf" | b"Infinity" => {
            text.parse().ok().map(Value::Float)
        }
        _ => None,
    }
}

/// With `mark` before its decimals, and perhaps something else between its thousands.
#[inline]
pub fn marked(text: &str, mark: char) -> Option<Value<'static>> {
    (mark == '.' || !text.contains('.')).then(|| plain(text)).flatten().or_else(|| grouped(text, mark))
}

fn grouped(text: &str, mark: char) -> Option<Value<'static>> {
    let (sign, unsigned) = match text.strip_prefix(['-', '−']) {
        Some(rest) => ("-", rest),
        None => text.strip_prefix('+').map_or(("", text), |rest| ("+", rest)),
    };
    let (whole, decimals) = unsigned.split_once(mark).map_or((unsigned, None), |(whole, rest)| (whole, Some(rest)));
    let Some(separator) = whole.chars().find(|letter| !letter.is_ascii_digit()) else {
        return plain(&decimals.map_or_else(|| [sign, whole].concat(), |rest| [sign, whole, ".", rest].concat()));
    };
    let groups: Vec<&str> = whole.split(separator).collect();
    // India writes 12,34,567.
    let inner = if separator == ',' && groups.len() > 2 && groups[0].len() < 3 { groups[1].len() } else { 3 };
    let is_grouped = ".,' \u{a0}\u{202f}’".contains(separator)
        && (1..=3).contains(&groups[0].len())
        && (2..=3).contains(&inner)
        && !whole.starts_with('0')
        && groups[1..].iter().rev().enumerate().all(|(place, group)| group.len() == if place == 0 { 3 } else { inner })
        && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
    let decimals = decimals.map(|rest| format!(".{rest}")).unwrap_or_default();
    is_grouped.then(|| plain(&[sign, &groups.concat(), &decimals].concat())).flatten()
}
