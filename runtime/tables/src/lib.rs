//! Reading, summarising and querying tables.

mod dates;
mod formats;
mod functions;
mod header;
mod layout;
mod listing;
mod numbers;
mod query;
mod row;
mod stats;
mod table;
mod tally;
mod types;
mod value;

use htx_core::{Call, Choice, Reply, Result};
use htx_isolate::{Answer, Job, Source};
use query::Query;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use table::Table;

pub struct Handlers;

htx_macros::tools!("tables");

/// What overrides the guesses.
#[derive(Clone, Serialize, Deserialize)]
struct Options {
    sheet: Option<String>,
    header: Option<u64>,
    skipped: u64,
    delimiter: Option<String>,
    encoding: Option<String>,
    /// The chosen ways to read numbers and dates.
    ways: u8,
    text: Vec<String>,
    has_quotes: bool,
    keeps_footer: bool,
}

#[derive(Serialize, Deserialize)]
enum Question {
    Info { offset: usize },
    Read { columns: Vec<String>, offset: u64, limit: usize },
    Stats { columns: Vec<String>, offset: usize },
    Query(Query),
}

#[derive(Serialize, Deserialize)]
pub struct TableJob {
    source: Source,
    options: Options,
    question: Question,
}

impl Job for TableJob {
    const NAME: &str = "table";

    fn parse(self, room: usize) -> Result<Answer> {
        let mut table = Table::open(&self.source, self.options)?;
        let answer = table.settled(|table| match &self.question {
            Question::Info { offset } => listing::info(table, *offset, room).map(Some),
            Question::Read { columns, offset, limit } => listing::read(table, columns, *offset, *limit, room),
            Question::Stats { columns, offset } => stats::stats(table, columns, *offset, room),
            Question::Query(query) => query.run(table, room),
        });
        // The process ends here, and freeing a workbook's texts would take a good part of its time.
        std::mem::forget(table);
        answer
    }
}

fn way<T: Choice + PartialEq>(choice: Option<T>) -> u8 {
    match T::ALL.iter().find(|(_, own)| Some(*own) == choice).map(|(name, _)| *name) {
        Some("point") => types::POINT,
        Some("comma") => types::COMMA,
        Some("day-first") => types::DAY_FIRST,
        Some("month-first") => types::MONTH_FIRST,
        _ => 0,
    }
}

/// A line for each row or column, and then the rest.
fn as_lines(content: &Value) -> String {
    let mut lines = Vec::new();
    for (name, part) in content.as_object().into_iter().flatten() {
        match (name.as_str(), part) {
            ("columns", Value::Object(columns)) if columns.values().all(Value::is_object) => {
                lines.extend(columns.iter().map(|(name, facts)| format!("{}: {facts}", Value::from(name.as_str()))));
            }
            ("columns", _) => lines.push(part.to_string()),
            ("rows", Value::Array(rows)) => lines.extend(rows.iter().map(Value::to_string)),
            ("rows" | "total_rows", _) => {}
            _ => lines.push(format!("{name}: {part}")),
        }
    }
    lines.join("\n")
}

/// The four tools have the same options, each in a type of its own.
macro_rules! handler {
    ($tool:ident, $input:ident, $output:ident { $($field:ident),* }, |$given:ident| $question:expr) => {
        impl $tool for Handlers {
            fn run(call: &Call<'_>, $given: $input) -> Result<Reply<$output>> {
                let options = Options {
                    sheet: $given.sheet,
                    header: $given.header.map(|row| row as u64),
                    skipped: $given.skip.unwrap_or(0) as u64,
                    delimiter: $given.delimiter,
                    encoding: $given.encoding,
                    ways: way($given.decimal) | way($given.dates),
                    text: $given.text,
                    has_quotes: $given.quotes,
                    keeps_footer: $given.footer,
                };
                let reply = TableJob { source: (&$given.path).into(), options, question: $question }.run(call)?;
                let body = as_lines(&reply.data);
                let part = |content: &mut Value, name: &str| content[name].take();
                Ok(reply.with_body(body).map(|mut content| $output {
                    $($field: serde_json::from_value(part(&mut content, stringify!($field))).unwrap_or_default()),*
                }))
            }
        }
    };
}

handler!(TableInfo, TableInfoInput, TableInfoOutput { rows, columns, sheets, read_as }, |input| Question::Info {
    offset: input.offset
});
handler!(TableRead, TableReadInput, TableReadOutput { columns, rows, total_rows, read_as }, |input| Question::Read {
    columns: input.columns,
    offset: input.offset as u64,
    limit: input.limit
});
handler!(TableStats, TableStatsInput, TableStatsOutput { rows, columns, read_as }, |input| Question::Stats {
    columns: input.columns,
    offset: input.offset
});
handler!(TableQuery, TableQueryInput, TableQueryOutput { columns, rows, read_as }, |input| Question::Query(Query {
    sql: input.sql,
    limit: input.limit,
    seconds: input.timeout as u64
}));
