//! The audit log. Each record's hash covers the one before it.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde_json::{Value, json};

use super::{Store, now};
use crate::secrets::{self, Rules};
use crate::{Code, Project, Result, digest, text};

const LONGEST_SUBJECT: usize = 2_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    #[default]
    Ok,
    Started,
    Failed,
    Refused,
    Asked,
}

impl Verdict {
    pub fn of<T>(result: &Result<T>) -> Self {
        match result {
            Ok(_) => Self::Ok,
            Err(failure) if failure.code == Code::NeedsConfirmation => Self::Asked,
            Err(failure) if failure.code.is_refusal() => Self::Refused,
            Err(_) => Self::Failed,
        }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Started => "started",
            Self::Failed => "failed",
            Self::Refused => "refused",
            Self::Asked => "asked",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Record {
    pub project: String,
    pub door: String,
    pub client: String,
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

impl Store {
    pub fn audit(&self, record: &Record) -> Result<()> {
        let Record { project, door, rule, .. } = record;
        let (client, action) = (text::prefix(&record.client, 200), text::prefix(&record.action, 200));
        let mut subject = record.subject.clone();
        secrets::redact_value(&mut subject, Rules::All);
        let subject = secrets::redact(&text::shorten(&subject.to_string(), LONGEST_SUBJECT), Rules::All).into_owned();
        let (outcome, micros, tokens) =
            (record.verdict.as_str(), record.duration.as_micros() as i64, record.tokens as i64);
        self.database.write(|connection| {
            let mut newest = connection.prepare_cached("SELECT hash FROM audit ORDER BY id DESC LIMIT 1")?;
            let previous: Option<String> = newest.query_row([], |row| row.get(0)).optional()?;
            let at = now();
            let hash = digest(
                json!([previous, at, project, door, client, action, subject, outcome, rule, micros, tokens])
                    .to_string(),
            );
            let mut insert =
                connection.prepare_cached("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            insert
                .execute(params![at, project, door, client, action, subject, outcome, rule, micros, tokens, hash])
                .map(drop)
        })
    }
}
