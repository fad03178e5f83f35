//! Calls that wait for a person's yes. An approval lets that exact call pass once.

use rusqlite::{OptionalExtension, params};

use super::{Store, now, random_id};
use crate::{Code, Confirmation, Failure, Project, Result, text};

const LIFETIME_MILLIS: i64 = 60 * 60 * 1000;
/// A person cannot review more than this in a prompt.
const LONGEST_QUESTION: usize = 4_000;

pub struct Approval {
    pub id: String,
    pub project: String,
    pub question: String,
}

/// One line of a question, as a person sees it.
pub fn as_asked(line: &str) -> String {
    crate::secrets::redact(&text::one_line(line), crate::secrets::Rules::KnownFormats).into_owned()
}

impl Store {
    /// Records that `action` waits for approval. Asking again gives the same id.
    pub fn request_approval(
        &self,
        project: &Project,
        fingerprint: &str,
        action: &str,
        reason: &str,
    ) -> Result<Confirmation> {
        let question = format!("{}\n{}", as_asked(reason), as_asked(&text::shorten(action, LONGEST_QUESTION)));
        let fresh_id = random_id(4)?;
        let id = self.database.write(|connection| {
            connection.execute("DELETE FROM approvals WHERE expires < ?", [now()])?;
            connection.query_row(
                "INSERT INTO approvals (id, fingerprint, project, question, expires) VALUES (?, ?, ?, ?, ?) \
                 ON CONFLICT (fingerprint) DO UPDATE SET expires = excluded.expires RETURNING id",
                params![fresh_id, fingerprint, project.root.display().to_string(), question, now() + LIFETIME_MILLIS],
                |row| row.get(0),
            )
        })?;
        Ok(Confirmation { id, question })
    }

    pub fn waiting_approvals(&self) -> Result<Vec<Approval>> {
        self.database.read(|connection| {
            let query =
                "SELECT id, project, question FROM approvals WHERE NOT approved AND expires >= ? ORDER BY expires";
            connection.prepare(query)?.query_map([now()], approval)?.collect()
        })
    }

    /// A person says yes.
    pub fn approve(&self, id: &str) -> Result<Approval> {
        self.answer("UPDATE approvals SET approved = 1", id)
    }

    pub fn refuse(&self, id: &str) -> Result<()> {
        self.answer("DELETE FROM approvals", id).map(drop)
    }

    fn answer(&self, change: &str, id: &str) -> Result<Approval> {
        let change = format!("{change} WHERE id = ? AND expires >= ? RETURNING id, project, question");
        let found =
            self.database.write(|connection| connection.query_row(&change, params![id, now()], approval).optional())?;
        found.ok_or_else(|| {
            let message =
                format!("No call waits under the id `{id}`; a request lasts an hour. `htx approve` lists them.");
            Failure::new(Code::NotFound, message)
        })
    }

    /// The question that a person agreed to, if the call was approved, which it then no longer is.
    pub fn spend_approval(&self, fingerprint: &str) -> Result<Option<String>> {
        let spend = "DELETE FROM approvals WHERE fingerprint = ? AND approved AND expires >= ? RETURNING question";
        self.database
            .write(|connection| connection.query_row(spend, params![fingerprint, now()], |row| row.get(0)).optional())
    }
}

fn approval(row: &rusqlite::Row<'_>) -> rusqlite::Result<Approval> {
    Ok(Approval { id: row.get(0)?, project: row.get(1)?, question: row.get(2)? })
}
