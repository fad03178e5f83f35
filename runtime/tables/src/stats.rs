//! `table_stats`.

use htx_core::Result;
use htx_core::text::counted;
use htx_isolate::Answer;
use rayon::prelude::*;
use serde_json::{Map, json};

use crate::listing;
use crate::row::Row;
use crate::table::Table;
use crate::tally::Tally;
use crate::types::Type;
use crate::value::Value;

/// In one call. It bounds the memory, and more would not fit the answer.
const MOST_COLUMNS: usize = 40;

fn add(rows: &[Row], (place, kind, tally): &mut (usize, Type, Tally)) -> bool {
    for row in rows {
        match kind.read(row.cell(*place)) {
            None => return false,
            Some(value @ (Value::Null | Value::Text(_))) => tally.add(value),
            Some(value) if kind.is_text() => tally.add(Value::Text(&value.spelled())),
            Some(value) => tally.add(value),
        }
    }
    true
}

pub fn stats(table: &mut Table, names: &[String], offset: usize, room: usize) -> Result<Option<Answer>> {
    let asked = table.select(names)?;
    let selected: Vec<_> = asked.iter().copied().skip(offset).take(MOST_COLUMNS).collect();
    let columns = selected.iter().map(|place| &table.columns[*place]);
    let mut tallies: Vec<_> = columns.map(|column| (column.place, column.kind, Tally::default())).collect();
    let places: Vec<_> = tallies.iter().map(|(place, ..)| *place).collect();
    if !table.batches(Some(&places), |rows| tallies.par_iter_mut().all(|tally| add(rows, tally)))? {
        return Ok(None);
    }
    let reports: Vec<_> = tallies.into_par_iter().map(|(_, kind, tally)| tally.report(kind)).collect();
    let (mut page, rows) = (listing::page(room), table.rows.unwrap_or(0));
    let named = selected.iter().zip(reports).map(|(place, report)| (table.columns[*place].name.clone(), report.into()));
    let columns: Map<_, _> = named.take_while(|column| page.reserve(column)).collect();
    let (next, summary) =
        (offset + columns.len(), format!("{}, {}", counted(rows as usize, "row"), counted(asked.len(), "column")));
    let mut answer = table.answer(summary, json!({"rows": rows, "columns": columns}), &selected);
    answer.warnings.extend(listing::more_columns(asked.len(), next));
    Ok(Some(answer))
}
