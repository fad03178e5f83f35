//! The audit log. Each record's hash covers the one before it.

use std::time::Duration;

use htx_spec::adapter::name_of;
use htx_spec::hooks::Event;
use rusqlite::{Connection, OptionalExtension, named_params, params};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Store, now};
use crate::secrets::{self, Rules};
use crate::{Code, Failure, Project, Result, digest, text};

const LONGEST_SUBJECT: usize = 2_000;
const MOST_RECORDS: i64 = 2_000_000;
const KEPT_MILLIS: i64 = 180 * 24 * 60 * 60 * 1000;
/// Old records go at every so many writes, a few more at a time than arrive meanwhile.
const PRUNE_EVERY: i64 = 500;
const COLUMNS: &str =
    "id, at, project, door, client, session, events, action, subject, outcome, rule, micros, tokens, hash";
/// An action has several records, and is counted by the one of its request.
const IS_CALL: &str = "events LIKE 'ACTION_REQUESTED%'";
const IS_STOPPED: &str = "outcome IN ('refused', 'asked')";
const MATCHING: &str = "id > :after AND id <= :until AND at >= :since AND (:project IS NULL OR project = :project) \
    AND (:client IS NULL OR client = :client) AND (:outcome IS NULL OR outcome = :outcome) \
    AND (:action IS NULL OR action = :action) AND (:event IS NULL OR instr(events, :event)) \
    AND (:text IS NULL OR instr(subject, :text) OR instr(rule, :text))";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    #[default]
    Ok,
    Allowed,
    Started,
    Failed,
    Timeout,
    Refused,
    Asked,
}

impl Verdict {
    pub const NAMES: [&str; 7] = ["ok", "allowed", "started", "failed", "timeout", "refused", "asked"];

    pub fn of(failure: Option<&Failure>) -> Self {
        match failure.map(|failure| failure.code) {
            None => Self::Ok,
            Some(Code::NeedsConfirmation) => Self::Asked,
            Some(Code::Timeout) => Self::Timeout,
            Some(code) if code.is_refusal() => Self::Refused,
            Some(_) => Self::Failed,
        }
    }
}

/// Something to be logged.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub project: String,
    pub door: String,
    pub client: String,
    pub session: String,
    pub events: Vec<Event>,
    pub action: String,
    pub subject: Value,
    pub verdict: Verdict,
    pub rule: Option<String>,
    pub duration: Duration,
    pub tokens: usize,
}

impl Record {
    pub fn new(project: &Project) -> Self {
        Self { project: project.root.display().to_string(), ..Self::default() }
    }
}

/// A record as it is stored.
#[derive(Clone, Debug, Serialize)]
pub struct Logged {
    pub id: i64,
    /// Milliseconds since 1970.
    pub at: i64,
    pub project: String,
    pub door: String,
    pub client: String,
    pub session: String,
    pub events: String,
    pub action: String,
    pub subject: String,
    pub outcome: String,
    pub rule: Option<String>,
    pub micros: i64,
    pub tokens: i64,
    pub hash: String,
}

impl Logged {
    fn hash_after(&self, previous: &str) -> String {
        let Self {
            id, at, project, door, client, session, events, action, subject, outcome, rule, micros, tokens, ..
        } = self;
        let fields =
            (previous, id, at, project, door, client, session, events, action, subject, outcome, rule, micros, tokens);
        digest(serde_json::to_vec(&fields).unwrap_or_default())
    }

    fn from_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let (id, at, project, door, client, session, events, action, subject, outcome, rule, micros, tokens, hash) =
            row.try_into()?;
        Ok(Self {
            id,
            at,
            project,
            door,
            client,
            session,
            events,
            action,
            subject,
            outcome,
            rule,
            micros,
            tokens,
            hash,
        })
    }

    pub fn time(&self) -> String {
        super::time_of(self.at)
    }
}

/// What is `None` does not narrow.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub project: Option<String>,
    pub client: Option<String>,
    pub outcome: Option<String>,
    pub action: Option<String>,
    pub event: Option<String>,
    pub text: Option<String>,
    pub since: i64,
    /// The id that records must follow.
    pub after: i64,
    /// The last id.
    pub until: Option<i64>,
}

/// What counting and filtering need of a record.
pub struct Brief<'a> {
    pub id: i64,
    pub at: i64,
    pub project: &'a str,
    pub client: &'a str,
    pub action: &'a str,
    pub outcome: &'a str,
    pub tokens: i64,
    pub is_call: bool,
    pub is_stopped: bool,
}

#[derive(Debug, Serialize)]
pub struct Usage {
    pub client: String,
    pub action: String,
    pub calls: i64,
    pub stopped: i64,
    pub tokens: i64,
}

/// The id and hash of the last record that retention has removed.
fn anchor(connection: &Connection) -> rusqlite::Result<(i64, String)> {
    Ok(connection
        .query_row("SELECT id, hash FROM audit_anchor", [], |row| row.try_into())
        .optional()?
        .unwrap_or_default())
}

fn prune(connection: &Connection, newest: i64) -> rusqlite::Result<()> {
    let oldest = "SELECT id, hash FROM (SELECT id, at, hash FROM audit ORDER BY id LIMIT ?) WHERE id <= ? OR at < ? ORDER BY id DESC LIMIT 1";
    let limits = [4 * PRUNE_EVERY, newest - MOST_RECORDS, now() - KEPT_MILLIS];
    let Some((id, hash)) = connection.query_row(oldest, limits, |row| <(i64, String)>::try_from(row)).optional()?
    else {
        return Ok(());
    };
    connection.execute("DELETE FROM audit WHERE id <= ?", [id])?;
    connection.execute("REPLACE INTO audit_anchor VALUES (1, ?, ?)", params![id, hash]).map(drop)
}

/// Each string masked, then cut. Much more than is kept is not even looked at.
fn loggable(value: &Value) -> Value {
    match value {
        Value::String(whole) => {
            text::shorten(&secrets::redact(text::prefix(whole, 2 * LONGEST_SUBJECT), Rules::All), LONGEST_SUBJECT)
                .into()
        }
        Value::Array(items) => items.iter().take(100).map(loggable).collect(),
        Value::Object(fields) => {
            let mut kept: Value = fields.iter().take(100).map(|(key, value)| (key.clone(), loggable(value))).collect();
            if fields.contains_key("password") {
                kept["password"] = secrets::MASK.into();
            }
            // A fact's value may be a secret only under its key.
            if let Some((key, value)) = kept["key"].as_str().zip(kept["value"].as_str())
                && secrets::redact_in_place(&mut format!("{key} = {value}"), Rules::All)
            {
                kept["value"] = secrets::MASK.into();
            }
            kept
        }
        other => other.clone(),
    }
}

impl Store {
    pub fn audit(&self, record: &Record) -> Result<()> {
        let subject = match loggable(&record.subject) {
            Value::Null => String::new(),
            Value::String(text) => secrets::passwords::mask(&text),
            // A key and its value may be a secret only together.
            other => loggable(&json!(other.to_string())).as_str().unwrap_or_default().to_owned(),
        };
        let short = |text: &str| text::prefix(text, 200).to_owned();
        let mut row = Logged {
            id: 0,
            at: now(),
            project: record.project.clone(),
            door: record.door.clone(),
            client: short(&record.client),
            session: short(&record.session),
            events: record.events.iter().map(name_of).collect::<Vec<_>>().join(" "),
            action: short(&record.action),
            subject,
            outcome: name_of(record.verdict),
            rule: record.rule.as_deref().map(|rule| short(&secrets::redact(rule, Rules::All))),
            micros: record.duration.as_micros() as i64,
            tokens: record.tokens as i64,
            hash: String::new(),
        };
        self.database.write(|connection| {
            let newest = connection
                .prepare_cached("SELECT id, hash FROM audit ORDER BY id DESC LIMIT 1")?
                .query_row([], |row| row.try_into())
                .optional()?;
            let (last, previous) = newest.map_or_else(|| anchor(connection), Ok)?;
            row.id = last + 1;
            row.hash = row.hash_after(&previous);
            let mut insert =
                connection.prepare_cached("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            insert.execute(params![
                row.id,
                row.at,
                row.project,
                row.door,
                row.client,
                row.session,
                row.events,
                row.action,
                row.subject,
                row.outcome,
                row.rule,
                row.micros,
                row.tokens,
                row.hash
            ])?;
            if row.id % PRUNE_EVERY == 0 { prune(connection, row.id) } else { Ok(()) }
        })
    }

    fn select<T>(
        &self,
        query: &Query,
        sql: &str,
        read: fn(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let Query { project, client, outcome, action, event, text, since, after, until } = query;
        let until = until.unwrap_or(i64::MAX);
        let values = named_params! {
            ":project": project, ":client": client, ":outcome": outcome, ":action": action,
            ":event": event, ":text": text, ":since": since, ":after": after, ":until": until,
        };
        self.database.read(|connection| connection.prepare_cached(sql)?.query_map(values, read)?.collect())
    }

    /// The last `most` records that match, oldest first.
    pub fn latest(&self, query: &Query, most: usize) -> Result<Vec<Logged>> {
        let sql = format!(
            "SELECT * FROM (SELECT {COLUMNS} FROM audit WHERE {MATCHING} ORDER BY id DESC LIMIT {most}) ORDER BY id"
        );
        self.select(query, &sql, Logged::from_row)
    }

    /// The first `most` records that match.
    pub fn earliest(&self, query: &Query, most: usize) -> Result<Vec<Logged>> {
        self.select(
            query,
            &format!("SELECT {COLUMNS} FROM audit WHERE {MATCHING} ORDER BY id LIMIT {most}"),
            Logged::from_row,
        )
    }

    /// Shows `visit` each record that follows `after`, and returns the id of the oldest that is kept.
    pub fn each_brief(&self, after: i64, mut visit: impl FnMut(Brief<'_>)) -> Result<i64> {
        let sql = format!(
            "SELECT id, at, project, client, action, outcome, tokens, {IS_CALL}, {IS_STOPPED} FROM audit WHERE id > ? ORDER BY id"
        );
        self.database.read(|connection| {
            let mut statement = connection.prepare_cached(&sql)?;
            let mut rows = statement.query([after])?;
            while let Some(row) = rows.next()? {
                let text = |place| Ok::<_, rusqlite::Error>(row.get_ref(place)?.as_str()?);
                let (id, at, tokens, is_call, is_stopped) =
                    (row.get(0)?, row.get(1)?, row.get(6)?, row.get(7)?, row.get(8)?);
                visit(Brief {
                    id,
                    at,
                    project: text(2)?,
                    client: text(3)?,
                    action: text(4)?,
                    outcome: text(5)?,
                    tokens,
                    is_call,
                    is_stopped,
                });
            }
            Ok(anchor(connection)?.0 + 1)
        })
    }

    pub fn usage(&self, query: &Query) -> Result<Vec<Usage>> {
        let sql = format!(
            "SELECT client, action, sum({IS_CALL}), sum({IS_STOPPED}), sum(tokens) FROM audit \
             WHERE {MATCHING} AND events LIKE '%ACTION%' GROUP BY client, action ORDER BY 5 DESC, 3 DESC"
        );
        self.select(query, &sql, |row| {
            row.try_into().map(|(client, action, calls, stopped, tokens)| Usage {
                client,
                action,
                calls,
                stopped,
                tokens,
            })
        })
    }

    /// The number of records and the newest hash, or the id at which the chain is broken.
    pub fn verify(&self) -> Result<Result<(usize, String), i64>> {
        self.database.read(|connection| {
            let connection = connection.transaction()?;
            let (mut previous, mut count) = (anchor(&connection)?.1, 0);
            for row in connection
                .prepare(&format!("SELECT {COLUMNS} FROM audit ORDER BY id"))?
                .query_map([], Logged::from_row)?
            {
                let row = row?;
                if row.hash_after(&previous) != row.hash {
                    return Ok(Err(row.id));
                }
                (previous, count) = (row.hash, count + 1);
            }
            Ok(Ok((count, previous)))
        })
    }

    /// A number that one run leaves for a later one, such as how far an export has come.
    pub fn note(&self, name: &str) -> Result<Option<i64>> {
        self.database.read(|connection| {
            connection.query_row("SELECT value FROM notes WHERE name = ?", [digest(name)], |row| row.get(0)).optional()
        })
    }

    pub fn set_note(&self, name: &str, value: Option<i64>) -> Result<()> {
        self.database.write(|connection| match value {
            Some(value) => {
                connection.execute("REPLACE INTO notes VALUES (?, ?)", params![digest(name), value]).map(drop)
            }
            None => connection.execute("DELETE FROM notes WHERE name = ?", [digest(name)]).map(drop),
        })
    }
}
