//! `table_query`. The columns that the statement reads are copied to a temporary SQLite database.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use htx_core::text::counted;
use htx_core::{Code, Failure, Page, Result, locked};
use htx_isolate::Answer;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Assign, ToSql, ValueRef};
use rusqlite::{Connection, ErrorCode, params_from_iter};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::row::Row;
use crate::table::{Column, Table};
use crate::types::Type;
use crate::value::Value;
use crate::{functions, listing};

/// SQLite's own limit.
const MOST_COLUMNS: usize = 2_000;
const LONGEST_VALUE: i32 = 100 << 20;
const VALUES_PER_INSERT: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub sql: String,
    pub limit: usize,
    pub seconds: u64,
}

/// `None` for null.
pub fn value(stored: ValueRef<'_>) -> Option<Value<'_>> {
    match stored {
        ValueRef::Null => None,
        ValueRef::Integer(number) => Some(Value::Integer(number)),
        ValueRef::Real(number) => Some(Value::Float(number)),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
            Some(Value::Text(std::str::from_utf8(bytes).unwrap_or("(bytes; use hex())")))
        }
    }
}

struct Stored<'a>(Value<'a>, Type);

impl ToSql for Stored<'_> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match (self.0, self.1.is_text()) {
            (Value::Null, _) => ValueRef::Null.to_sql(to),
            (Value::Boolean(truth), false) => truth.to_sql(to),
            (Value::Integer(number), false) => number.to_sql(to),
            (Value::Float(number), false) => number.to_sql(to),
            (value, _) => value.spelled().to_sql(to),
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\"").replace('\0', " "))
}

fn declaration(column: &Column) -> String {
    let affinity = match column.kind {
        Type::Boolean | Type::Integer(_) => "INTEGER",
        Type::Float(_) => "REAL",
        _ => "TEXT",
    };
    format!("{} {affinity}", quoted(&column.name))
}

fn create(columns: &[&Column]) -> rusqlite::Result<Connection> {
    // With no name it is a private file, which exists only once the cache is full.
    let database = Connection::open("")?;
    let declarations: Vec<_> = columns.iter().map(|column| declaration(column)).collect();
    database.execute_batch(&format!(
        "PRAGMA threads = 4; PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA cache_size = -100000; CREATE TABLE data ({}); BEGIN",
        declarations.join(", ")
    ))?;
    // Otherwise a misspelled "name" would pass for a text.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(Limit::SQLITE_LIMIT_LENGTH, LONGEST_VALUE)?;
    functions::add_to(&database).map(|()| database)
}

/// Allows nothing but reading from now on, and gives the names of the columns that are read.
fn confine(database: &mut Connection) -> rusqlite::Result<Arc<Mutex<HashSet<String>>>> {
    let read = Arc::new(Mutex::new(HashSet::new()));
    let noted = read.clone();
    database.authorizer(Some(move |context: AuthContext<'_>| match context.action {
        AuthAction::Read { column_name, .. } => (locked(&noted).insert(column_name.to_owned()), Authorization::Allow).1,
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Recursive | AuthAction::Function { .. } => Authorization::Allow,
        _ => Authorization::Deny,
    }))?;
    Ok(read)
}

/// Says whether every cell fits.
fn insert(database: &Connection, columns: &[(usize, Type)], names: &str, rows: &[Row]) -> rusqlite::Result<bool> {
    let one = format!("({})", vec!["?"; columns.len()].join(","));
    let (many, mut values) = ((VALUES_PER_INSERT / columns.len()).max(1), Vec::new());
    let (whole, rest) = rows.split_at(rows.len() - rows.len() % many);
    for (rows, size) in [(whole, many), (rest, 1)] {
        let mut statement =
            database.prepare_cached(&format!("INSERT INTO data ({names}) VALUES {}", vec![&*one; size].join(",")))?;
        for chunk in rows.chunks(size) {
            let cells = chunk
                .iter()
                .flat_map(|row| columns.iter().map(|(place, kind)| Some(Stored(kind.read(row.cell(*place))?, *kind))));
            values.clear();
            values.extend(cells.map_while(|cell| cell));
            if values.len() < size * columns.len() {
                return Ok(false);
            }
            statement.execute(params_from_iter(&values))?;
        }
    }
    Ok(true)
}

/// SQLite answers these with a plausible number that is wrong.
fn trap(sql: &str, columns: &[&Column]) -> Option<String> {
    let found = |pattern: &str| {
        Some(Vec::from_iter(regex::Regex::new(pattern).ok()?.captures_iter(sql).map(|found| found[1].to_owned())))
    };
    let is_named = |column: &Column, name: &str| {
        column.name.to_lowercase() == name.trim().trim_matches(['"', '`', '[', ']']).to_lowercase()
    };
    let added = found(r#"(?i)\b(?:sum|avg|total)\s*\(\s*(?:data\.)?("[^"]+"|[^()]+)\)"#)?;
    if let Some(column) =
        columns.iter().find(|column| column.kind.is_text() && added.iter().any(|name| is_named(column, name)))
    {
        let why = column.doubt.as_deref().unwrap_or("is text, so it cannot be added up without a CAST.");
        return Some(format!("`{}` {why}", column.name));
    } else if !found(r"(?i)\bas\s+(date|datetime|timestamp)\s*\)")?.is_empty() {
        return Some("SQLite would cast a date to its year. Use date(x) or datetime(x).".to_owned());
    }
    let compared = found(r#"(?i)("[^"]+"|\w+)\s*(?:[<>=!]+|between)\s*'[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]"#)?;
    let is_misread = |column: &&Column| {
        matches!(column.kind, Type::Moment(..)) && compared.iter().any(|name| is_named(column, name))
    };
    columns.iter().any(is_misread).then(|| "Write dates as '2024-01-31', however the file has them.".to_owned())
}

impl Query {
    fn failure(&self, table: &Table, error: &rusqlite::Error) -> Failure {
        let said = if let rusqlite::Error::SqlInputError { msg, .. } = error { msg.clone() } else { error.to_string() };
        let names = table.columns.iter().take(200).map(|column| &column.name);
        match (error.sqlite_error_code(), said.strip_prefix("no such column: ")) {
            (Some(ErrorCode::OperationInterrupted), _) => Failure::new(
                Code::Timeout,
                format!("The query ran for over {} s. Simplify it, or raise `timeout`.", self.seconds),
            ),
            (Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory), _) => Failure::new(
                Code::TooLarge,
                format!("The query needs more memory or temporary space than there is ({said}). Narrow it."),
            ),
            (_, Some(rest)) => {
                let name = rest.split(" - should this").next().unwrap_or(rest).trim_matches('"');
                Failure::new(
                    Code::NotFound,
                    format!(
                        "The table has no column `{name}`. {} Put names in \"double\" quotes and texts in 'single' ones.",
                        htx_spec::choices_hint(name, names)
                    ),
                )
            }
            _ => Failure::invalid(format!(
                "SQLite says: {said}. Give one SELECT, in SQLite's dialect, on the table `data`."
            )),
        }
    }

    pub fn run(&self, table: &mut Table, room: usize) -> Result<Option<Answer>> {
        let (mut declared, words) = (table.select(&[])?, self.sql.to_lowercase());
        let is_wide = declared.len() > MOST_COLUMNS;
        if is_wide {
            declared.retain(|place| *place == 0 || words.contains(&table.columns[*place].name.to_lowercase()));
        } else if declared.is_empty() {
            return Err(Failure::invalid("The table is empty, so there is nothing to query."));
        }
        let columns: Vec<_> = declared.iter().map(|place| &table.columns[*place]).collect();
        trap(&self.sql, &columns).map_or(Ok(()), |why| Err(Failure::invalid(why)))?;
        let prepare = || {
            let mut trial = create(&columns)?;
            let read = confine(&mut trial)?;
            let is_select =
                trial.prepare(&self.sql).map(|statement| statement.readonly() && statement.column_count() > 0)?;
            if is_select { Ok((read, create(&columns)?)) } else { Err(rusqlite::Error::InvalidQuery) }
        };
        let (read, mut database) = prepare().map_err(|error| self.failure(table, &error))?;
        // SQLite does not report the columns that such joins compare.
        let joins_by_name = words.contains("using") || words.contains("natural");
        let first = declared[0];
        declared.retain(|place| joins_by_name || locked(&read).contains(&table.columns[*place].name));
        let loaded = if declared.is_empty() { &[first][..] } else { &declared };
        let names = loaded.iter().map(|place| quoted(&table.columns[*place].name)).collect::<Vec<_>>().join(",");
        let columns: Vec<_> =
            loaded.iter().map(|place| (table.columns[*place].place, table.columns[*place].kind)).collect();
        let (places, mut outcome, lent) =
            (Vec::from_iter(columns.iter().map(|(place, _)| *place)), Ok(true), &mut database);
        let noted = &mut outcome;
        table.batches(Some(&places), move |rows| {
            *noted = insert(lent, &columns, &names, rows);
            *noted == Ok(true)
        })?;
        let answer = |fits: bool| fits.then(|| self.answer(&mut database, table, &declared, room)).transpose();
        let mut answer = outcome.and_then(answer).map_err(|error| self.failure(table, &error))?;
        if let Some(answer) = answer.as_mut().filter(|_| is_wide) {
            answer.warnings.push(format!("The table has over {MOST_COLUMNS} columns, so `data` has only the first and those that the query names."));
        }
        Ok(answer)
    }

    fn answer(
        &self,
        database: &mut Connection,
        table: &Table,
        read: &[usize],
        room: usize,
    ) -> rusqlite::Result<Answer> {
        let (started, limit) = (Instant::now(), Duration::from_secs(self.seconds));
        // SQLite sorts in runs of the cache's size. Short ones stay in the processor's, and go to other threads.
        database.execute_batch("COMMIT; PRAGMA cache_size = -4000")?;
        confine(database)?;
        database.progress_handler(10_000, Some(move || started.elapsed() > limit))?;
        let (mut statement, mut page) = (database.prepare(&self.sql)?, listing::page(room));
        let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
        let (longest, mut found) = (listing::longest_cell(room, names.len(), self.limit), statement.query([])?);
        let (mut rows, mut has_more) = (Vec::new(), false);
        page.reserve(&names);
        while !has_more && let Some(row) = found.next()? {
            let cell = |place| Ok(value(row.get_ref(place)?).unwrap_or(Value::Null).json(longest));
            let cells = (0..names.len()).map(cell).collect::<rusqlite::Result<Vec<_>>>()?;
            has_more = rows.len() == self.limit || !(page.reserve(&(&cells,)) || rows.is_empty());
            rows.extend((!has_more).then_some(cells));
        }
        let cut =
            has_more.then(|| Page::omitted("later rows", &format!("continue with LIMIT and OFFSET {}", rows.len())));
        let mut answer = table.answer(counted(rows.len(), "row"), json!({"columns": names, "rows": rows}), read);
        answer.warnings.extend(cut);
        Ok(answer)
    }
}
