//! The names of a table's columns, and where its data starts.

use std::collections::HashSet;

use htx_core::{Failure, Result};

use crate::formats::{Format, workbook};
use crate::layout;
use crate::row::Row;

#[derive(Default)]
pub struct Header {
    /// Empty where a column has none.
    pub names: Vec<String>,
    /// The row of the names, which may come again further down.
    pub row: Option<Row>,
    /// The number of the first row that can be data.
    pub data_from: u64,
    pub titles: Vec<String>,
    pub merged: Vec<String>,
    pub warning: Option<String>,
}

/// R leaves the column of row names out of the header.
fn has_row_names(header: &Row, below: &[Row]) -> bool {
    let mut seen = HashSet::new();
    below.len() > 1
        && header.length() == header.extent()
        && below.iter().all(|row| row.length() == header.length() + 1 && seen.insert(row.cell(0).as_typed().spelled()))
        && below.iter().filter(|row| row.extent() == row.length()).count() * 2 > below.len()
}

impl Header {
    /// From the first rows that are not blank.
    pub fn find(head: &[Row], given: Option<u64>, format: &mut dyn Format) -> Result<Self> {
        let missing = |number| {
            Failure::invalid(format!(
                "`header` is {number}, and that row is blank or not among the first {}.",
                head.len()
            ))
        };
        let mut first = match given {
            Some(0) => return Ok(Self::default()),
            Some(number) => head.iter().position(|row| row.number == number).ok_or_else(|| missing(number))?,
            None if head.is_empty() => return Ok(Self::default()),
            None => layout::titles(head),
        };
        let (mut last, mut merged) = (first, Vec::new());
        let start = |row: &Row| (0..row.length()).position(|place| !row.cell(place).is_blank());
        let adjoins = first > 0 && head[first - 1].number + 1 == head[first].number;
        let margin = head[first..].iter().filter_map(start).min().unwrap_or(0);
        let is_grouped = adjoins && (head[first - 1].filled().count() > 1 || start(&head[first - 1]) > Some(margin));
        let width = head.get(first + 1).map_or(0, Row::extent).max(head[first].extent());
        // A sheet lists its merged cells at its end, so they are read only where the header hints at some.
        if is_grouped || (margin + 1..width).any(|place| head[first].cell(place).is_blank()) {
            merged = format.merged()?;
            let starts_in = |row: &Row| {
                merged.iter().filter(|range| u64::from(range.start.0) + 1 == row.number).collect::<Vec<_>>()
            };
            let below = head.get(first + 1).filter(|next| next.number == head[first].number + 1);
            if is_grouped && given.is_none() && !starts_in(&head[first - 1]).is_empty() {
                first -= 1;
            } else if below.is_some_and(|next| {
                starts_in(&head[first]).iter().any(|range| range.end.0 > range.start.0)
                    || (!starts_in(&head[first]).is_empty() && layout::is_second_header(next, &head[first + 2..]))
            }) {
                last += 1;
            }
            merged.retain(|range| (head[first].number..=head[last].number).contains(&(u64::from(range.start.0) + 1)));
        }
        let spelled = |row: &Row| row.filled().map(|cell| cell.as_typed().spelled()).collect::<Vec<_>>().join(" ");
        let titles = head[..first].iter().map(spelled).collect();
        if given.is_none() && first == last && layout::is_data(&head[first], &head[first + 1..]) {
            let warning = format!(
                "Row {0} looks like data, so the columns have no names. If it holds them, give header={0}; if rows above it are data, header=0.",
                head[first].number
            );
            return Ok(Self { data_from: head[first].number, titles, warning: Some(warning), ..Self::default() });
        }
        let mut names = layout::names(&head[first..=last], &merged);
        let mut warning = None;
        if format.sheets().is_empty() && has_row_names(&head[last], &head[last + 1..]) {
            names.insert(0, "row_name".to_owned());
            warning = Some(
                "The header is one name short, so the first column is taken for row names, as R writes them."
                    .to_owned(),
            );
        }
        let merged = merged.iter().map(workbook::spelled).collect();
        Ok(Self { names, row: Some(head[last].clone()), data_from: head[last].number + 1, titles, merged, warning })
    }

    /// Whether `row` is a comment, or the header once more.
    #[inline]
    pub fn is_note(&self, row: &Row) -> bool {
        let Some(own) = self.row.as_ref().filter(|own| own.length() > 1) else { return false };
        (0..own.length()).all(|place| own.cell(place) == row.cell(place))
            || (row.length() == 1 && layout::is_comment(row))
    }
}
