//! Each version of a configuration file that an edit has replaced or made.

use htx_core::store::{Database, Schema, now};
use htx_core::{Code, Failure, Project, Result};
use rusqlite::params;

const TABLE: &str = "CREATE TABLE revisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, file TEXT NOT NULL, at INTEGER NOT NULL, before TEXT, after TEXT
)";

/// `None` where there was no such file.
pub struct Revision {
    pub id: i64,
    pub file: String,
    pub at: i64,
    pub before: Option<String>,
    pub after: Option<String>,
}

fn database() -> Database {
    Database::new(Schema { file: "revisions.db", migrations: &[TABLE], durable: true })
}

pub(crate) fn record(project: &Project, file: &str, [before, after]: [Option<&str>; 2]) -> Result<()> {
    let values = params![project.root.to_string_lossy(), file, now(), before, after];
    database()
        .write(|connection| connection.execute("INSERT INTO revisions VALUES (NULL, ?, ?, ?, ?, ?)", values).map(drop))
}

/// The newest first.
pub fn all(project: &Project) -> Result<Vec<Revision>> {
    let read = |row: &rusqlite::Row<'_>| {
        row.try_into().map(|(id, file, at, before, after)| Revision { id, file, at, before, after })
    };
    let query = "SELECT id, file, at, before, after FROM revisions WHERE project = ? ORDER BY id DESC";
    database()
        .read(|connection| connection.prepare(query)?.query_map([project.root.to_string_lossy()], read)?.collect())
}

pub(crate) fn find(project: &Project, file: &str, id: i64) -> Result<Revision> {
    let found = all(project)?.into_iter().find(|revision| revision.id == id && revision.file == file);
    found.ok_or_else(|| Failure::new(Code::NotFound, format!("`{file}` has no revision {id}.")))
}
