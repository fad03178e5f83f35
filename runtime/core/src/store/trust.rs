//! What a person has accepted for a project. Narrowing is accepted as soon as it is seen; loosening waits.

use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::{Code, Failure, Loosening, Project, Result, digest};

const LEAST_WORTH_KEEPING: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Profile,
    Permissions,
    Execution,
}

impl Subject {
    fn as_str(self) -> &'static str {
        match self {
            Self::Profile => "profile",
            Self::Permissions => "permissions",
            Self::Execution => "execution",
        }
    }
}

/// One checkout's view of its project's trust.
pub struct Trust<'a> {
    store: &'a Store,
    project: String,
    checkout: String,
}

struct Accepted {
    content: String,
    revision: i64,
    is_own: bool,
}

fn revision(connection: &Connection) -> rusqlite::Result<i64> {
    let newest = "SELECT max(coalesce((SELECT max(revision) FROM accepted), 0), coalesce((SELECT max(revision) FROM pinned), 0))";
    connection.prepare_cached(newest)?.query_row([], |row| row.get(0))
}

impl Store {
    /// Each folder whose configuration has been seen.
    pub fn checkouts(&self) -> Result<Vec<std::path::PathBuf>> {
        let folder = |row: &rusqlite::Row<'_>| row.get::<_, String>(0).map(Into::into);
        self.database.read(|connection| {
            connection.prepare("SELECT DISTINCT checkout FROM accepted")?.query_map([], folder)?.collect()
        })
    }

    pub fn trust(&self, project: &Project) -> Trust<'_> {
        Trust { store: self, project: project.identity(), checkout: project.root.display().to_string() }
    }

    /// Changes whenever anything is accepted or pinned.
    pub(crate) fn trust_revision(&self) -> Result<i64> {
        self.database.read(|connection| revision(connection))
    }
}

impl Trust<'_> {
    /// Accepts `current` unless it loosens the last accepted declaration, or `default` if there is none. If it does,
    /// returns what still holds.
    pub(crate) fn settle<T: Serialize + DeserializeOwned>(
        &self,
        subject: Subject,
        current: &T,
        default: T,
        widenings: impl Fn(&T) -> Vec<String>,
    ) -> Result<Option<(T, Loosening)>> {
        let content = serde_json::to_string(current).map_err(Failure::internal)?;
        let last = self.last(subject, &content)?;
        if last.as_ref().is_some_and(|last| last.is_own && last.content == content) {
            return Ok(None);
        }
        let held = last.as_ref().map_or(Ok(default), |last| parse(&last.content))?;
        let reasons = widenings(&held);
        // Trust given in another worktree counts, but not trust from before the last narrowing here.
        let pinned_since = |last: &Accepted| Ok::<_, Failure>(self.pinned_at(&content)? > Some(last.revision));
        if reasons.is_empty() || last.as_ref().map_or(Ok(false), pinned_since)? {
            self.store.database.write(|connection| self.record(connection, subject, &content))?;
            return Ok(None);
        }
        Ok(Some((held, Loosening { subject, content, reasons })))
    }

    /// What `parse` makes of `text`. The last result for a long text is kept, since each hook is a new process.
    pub(crate) fn parsed<T: Serialize + DeserializeOwned>(
        &self,
        text: &str,
        parse: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if text.len() < LEAST_WORTH_KEEPING {
            return parse();
        }
        let (database, source) = (&self.store.database, format!("{} {}", crate::VERSION, digest(text)));
        let find = "SELECT content FROM parsed WHERE checkout = ? AND source = ?";
        let kept = database
            .read(|connection| connection.query_row(find, [&self.checkout, &source], |row| row.get::<_, String>(0)));
        if let Some(kept) = kept.ok().and_then(|content| serde_json::from_str(&content).ok()) {
            return Ok(kept);
        }
        let fresh = parse()?;
        let row = [&self.checkout, &source, &serde_json::to_string(&fresh).map_err(Failure::internal)?];
        database.write(|connection| connection.execute("REPLACE INTO parsed VALUES (?, ?, ?)", row))?;
        Ok(fresh)
    }

    pub(crate) fn accepted<T: DeserializeOwned>(&self, subject: Subject) -> Result<Option<T>> {
        self.last(subject, "")?.map(|last| parse(&last.content)).transpose()
    }

    /// A person accepts `content`, here and in the project's other worktrees.
    pub fn accept(&self, subject: Subject, content: &str) -> Result<()> {
        self.pin(content)?;
        self.store.database.write(|connection| self.record(connection, subject, content))
    }

    /// A person trusts `content`, such as a command line, for this project.
    pub fn pin(&self, content: &str) -> Result<()> {
        self.store.database.write(|connection| {
            let row = params![self.project, digest(content), revision(connection)? + 1];
            connection.execute("REPLACE INTO pinned VALUES (?, ?, ?)", row).map(drop)
        })
    }

    pub fn is_pinned(&self, content: &str) -> Result<bool> {
        Ok(self.pinned_at(content)?.is_some())
    }

    fn pinned_at(&self, content: &str) -> Result<Option<i64>> {
        self.store.database.read(|connection| {
            let mut query = connection.prepare_cached("SELECT revision FROM pinned WHERE project = ? AND hash = ?")?;
            query.query_row([&self.project, &digest(content)], |row| row.get(0)).optional()
        })
    }

    /// This checkout's record. A new worktree starts from a sibling's: one with the same `content`, or the newest.
    fn last(&self, subject: Subject, content: &str) -> Result<Option<Accepted>> {
        let query = "SELECT content, revision, checkout = ?3 FROM accepted WHERE rowid = (SELECT rowid FROM accepted \
                     WHERE project = ?1 AND subject = ?2 ORDER BY checkout = ?3 DESC, content = ?4 DESC, revision DESC)";
        self.store.database.read(|connection| {
            let accepted = |row: &rusqlite::Row<'_>| {
                Ok(Accepted { content: row.get(0)?, revision: row.get(1)?, is_own: row.get(2)? })
            };
            connection
                .prepare_cached(query)?
                .query_row([&self.project, subject.as_str(), &self.checkout, content], accepted)
                .optional()
        })
    }

    fn record(&self, connection: &Connection, subject: Subject, content: &str) -> rusqlite::Result<()> {
        let row = params![self.project, subject.as_str(), self.checkout, content, revision(connection)? + 1];
        connection.execute("REPLACE INTO accepted VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }
}

fn parse<T: DeserializeOwned>(content: &str) -> Result<T> {
    serde_json::from_str(content).map_err(|error| {
        Failure::new(Code::Storage, format!("The accepted policy was stored by a newer htx ({error}). Upgrade htx."))
    })
}
