//! `table_info` and `table_read`.

use htx_core::text::counted;
use htx_core::{Page, Result};
use htx_isolate::Answer;
use serde_json::{Map, Value, json};

use crate::formats::Wanted;
use crate::row::{Cell, Writing};
use crate::table::Table;
use crate::types::Type;
use crate::value;

/// Of an answer's room, for how the file was read and for the warnings.
pub fn page(room: usize) -> Page {
    Page::new(room - (room / 8).min(2_500))
}

/// How much of a text a cell shows. A single row may fill the answer.
pub fn longest_cell(room: usize, columns: usize, limit: usize) -> usize {
    (room / 2 / columns.max(1)).min(if limit == 1 { usize::MAX } else { 500 }).max(30)
}

pub fn info(table: &mut Table, offset: usize, room: usize) -> Result<Answer> {
    if table.rows.is_none()
        || table.format.rows().is_none()
        || table.columns.iter().any(|column| column.kind == Type::Empty)
    {
        table.survey()?;
    }
    let (mut page, all, mut sheets) = (page(room), table.select(&[])?, table.format.sheets());
    sheets.retain(|sheet| page.reserve(sheet));
    let columns = table.columns.iter().skip(offset).map(|column| (column.name.clone(), json!(column.kind.name())));
    let columns: Map<_, _> = columns.take_while(|column| page.reserve(column)).collect();
    let (rows, next) = (table.rows.unwrap_or(0), offset + columns.len());
    let summary = format!("{}, {}", counted(rows as usize, "row"), counted(all.len(), "column"));
    let mut content = json!({"rows": rows, "columns": columns});
    if !sheets.is_empty() {
        content["sheets"] = json!(sheets);
    }
    let mut answer = table.answer(summary, content, &all);
    answer.warnings.extend(more_columns(all.len(), next));
    Ok(answer)
}

pub fn more_columns(total: usize, next: usize) -> Option<String> {
    (next < total).then(|| Page::omitted(&counted(total - next, "column"), &format!("continue with offset={next}")))
}

fn shown(cell: Cell<'_>, kind: Type, longest: usize) -> Option<Value> {
    Some(match (cell, kind.read(cell)?) {
        (Cell::Written(_, Writing::Error | Writing::Formula), _) => cell.as_typed().json(longest),
        (_, value::Value::Null) => Value::Null,
        (_, value) if kind.is_text() => value::Value::Text(&value.spelled()).json(longest),
        (_, value) => value.json(longest),
    })
}

pub fn read(table: &mut Table, names: &[String], offset: u64, limit: usize, room: usize) -> Result<Option<Answer>> {
    let (mut page, mut selected) = (page(room), table.select(names)?);
    // The names and one row must fit.
    let (asked, mut left) = (selected.len(), room / 2);
    selected.retain(|place| {
        left.checked_sub(table.columns[*place].name.len() + 64)
            .map(|rest| left = rest)
            .or_else(|| (left = 0, None).1)
            .is_some()
    });
    let names: Vec<_> = selected.iter().map(|place| table.columns[*place].name.clone()).collect();
    let (places, kinds): (Vec<_>, Vec<_>) =
        selected.iter().map(|place| (table.columns[*place].place, table.columns[*place].kind)).unzip();
    let (longest, mut rows, mut fits, mut has_more) = (longest_cell(room, names.len(), limit), Vec::new(), true, false);
    page.reserve(&names);
    table.each(Wanted { columns: Some(&places), skipped: offset }, &mut |row| {
        let cells: Option<Vec<_>> =
            places.iter().zip(&kinds).map(|(place, kind)| shown(row.cell(*place), *kind, longest)).collect();
        fits = cells.is_some();
        has_more = rows.len() == limit || !(page.reserve(&(&cells,)) || rows.is_empty());
        rows.extend(cells.filter(|_| !has_more));
        Ok(fits && !has_more)
    })?;
    let (next, total) = (offset + rows.len() as u64, table.rows);
    let summary = match (rows.len(), total) {
        (0, _) => format!("No rows from there on. The table has {}", total.unwrap_or(0)),
        (_, Some(total)) => format!("Rows {} to {next} of {total}", offset + 1),
        (_, None) => format!("Rows {} to {next}. `table_info` counts them all", offset + 1),
    };
    let mut answer = table.answer(summary, json!({"columns": names, "rows": rows, "total_rows": total}), &selected);
    answer.warnings.extend(has_more.then(|| Page::omitted("later rows", &format!("continue with offset={next}"))));
    answer.warnings.extend(
        (asked > selected.len())
            .then(|| Page::omitted(&counted(asked - selected.len(), "column"), "name them in columns")),
    );
    Ok(fits.then_some(answer))
}
