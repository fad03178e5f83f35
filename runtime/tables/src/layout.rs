//! Finding the table among the titles, notes and totals around it.

use calamine::Dimensions;

use crate::row::{Cell, Row};
use crate::types::{Evidence, Habits, Type};
use crate::value::Value;

const MOST_TITLES: usize = 100;
const HABITS: Habits = Habits { ways: u8::MAX, given: 0, favours_point: true };
const SUBTOTALS: [&str; 5] = ["subtotal", "sub-total", "zwischensumme", "小计", "小計"];
const TOTALS: [&str; 10] = ["all", "total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "合計"];

fn median(numbers: impl Iterator<Item = usize>) -> usize {
    let mut numbers: Vec<_> = numbers.collect();
    numbers.sort_unstable();
    numbers.get(numbers.len() / 2).copied().unwrap_or(0)
}

pub fn is_comment(row: &Row) -> bool {
    row.label().is_some_and(|label| label.starts_with('#') || label.starts_with("```"))
}

/// How many of the first rows, none of them blank, come before the table.
pub fn titles(head: &[Row]) -> usize {
    let body = &head[(head.len() / 2).min(MOST_TITLES)..];
    let (filled, extent) = (median(body.iter().map(|row| row.filled().count())), median(body.iter().map(Row::extent)));
    let length = median(body.iter().map(Row::length));
    let is_title = |place: usize| {
        let (row, next) = (&head[place], &head[place + 1]);
        let (own, is_narrow) = (row.filled().count(), row.extent() < extent);
        let ends_block = |pair: &[Row]| pair[1].number > pair[0].number + 1 && pair[1].extent() > row.extent();
        let narrow_run = head[place..].windows(2).take(MOST_TITLES).take_while(|pair| pair[0].extent() < extent);
        (is_narrow && (own * 2 <= filled || narrow_run.into_iter().any(ends_block)))
            || (is_comment(row) && row.label() != Some("#") && (row.length() != length || row.label().is_some_and(|label| label.starts_with("# ")) && is_comment(next)))
            // Groups above the names, as in `,2023,,2024,`.
            || (own * 2 <= next.filled().count() && is_second_header(next, &head[place + 2..]))
    };
    (0..head.len().saturating_sub(1).min(MOST_TITLES)).take_while(|place| is_title(*place)).count()
}

fn types(rows: &[Row]) -> impl Iterator<Item = (usize, Type)> {
    let kind = |place: usize| {
        let mut evidence = Evidence::new(0);
        rows.iter().take(20).for_each(|row| evidence.note(row.cell(place), 0));
        (place, evidence.verdict(HABITS).kind)
    };
    (0..rows.first().map_or(0, Row::length)).map(kind).filter(|(_, kind)| !kind.is_text() && *kind != Type::Empty)
}

/// Whether `row` is seen to differ from the rows `below`.
pub fn is_second_header(row: &Row, below: &[Row]) -> bool {
    types(below).any(|(place, _)| !row.cell(place).is_blank()) && !is_data(row, below)
}

/// Whether `row` is like the rows `below`, and so no header. Years and `0, 1, 2` do head columns of numbers.
pub fn is_data(row: &Row, below: &[Row]) -> bool {
    let is_year =
        |value: &Value<'_>| value.number().is_some_and(|year| year.fract() == 0.0 && (1800.0..2200.0).contains(&year));
    let mut values = Vec::new();
    for (place, kind) in types(below) {
        let wide = if let Type::Integer(ways) = kind { Type::Float(ways) } else { kind };
        let Some(value) = wide.read(row.cell(place)).or_else(|| Type::Float(crate::types::POINT).read(row.cell(place)))
        else {
            return false;
        };
        let heads_numbers = is_year(&value)
            && below.iter().take(20).any(|row| !kind.read(row.cell(place)).is_some_and(|below| is_year(&below)));
        values.extend((value != Value::Null).then_some((value, heads_numbers)));
    }
    let counts =
        values.len() > 1 && values.iter().zip(0..).all(|((value, _), count)| value.number() == Some(count.into()));
    !values.iter().all(|(_, heads_numbers)| *heads_numbers) && !counts
}

/// The names in `rows`, of which the upper may hold groups. A merged cell counts in each column that it covers.
pub fn names(rows: &[Row], merged: &[Dimensions]) -> Vec<String> {
    let covering = |row: &Row, place: usize| {
        let range = merged.iter().find(|range| range.contains(row.number as u32 - 1, place as u32))?;
        Some(rows.iter().find(|first| first.number == u64::from(range.start.0) + 1)?.cell(range.start.1 as usize))
    };
    let name = |place: usize| {
        let spelled = |cell: Cell<'_>| cell.as_typed().spelled().split_whitespace().collect::<Vec<_>>().join(" ");
        let parts = rows.iter().map(|row| spelled(covering(row, place).unwrap_or_else(|| row.cell(place))));
        let mut parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        parts.dedup();
        parts.join(" ")
    };
    (0..rows.iter().map(Row::extent).max().unwrap_or(0)).map(name).collect()
}

#[inline]
fn is_one_of(label: &str, words: &[&str]) -> bool {
    let word = label.strip_suffix(':').unwrap_or(label);
    words.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub fn is_total(row: &Row) -> bool {
    row.label().is_some_and(|label| is_one_of(label, &TOTALS))
}

#[inline]
pub fn is_subtotal(row: &Row) -> bool {
    row.label().is_some_and(|label| is_one_of(label, &SUBTOTALS))
}

/// Whether `row`, if no data follows it, is a total or a note.
#[inline]
pub fn may_be_footer(row: &Row, follows_gap: bool) -> bool {
    let Some(label) = row.label() else { return false };
    is_one_of(label, &TOTALS)
        || (row.filled().nth(1).is_none()
            && ((follows_gap && label.contains(' '))
                || label.contains([':', '：'])
                    && label.contains(' ')
                    && !label.starts_with(|first: char| first.is_ascii_digit())))
}
