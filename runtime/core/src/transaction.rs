//! Changing several of a project's files as one step that survives `kill -9` and can be taken back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;

use rusqlite::{OptionalExtension, params};

use crate::store::{self, Database, Schema};
use crate::{Code, Failure, Project, Result, atomic, digest, sources};

const STEPS_KEPT: i64 = 20;
const SCHEMA: Schema = Schema {
    file: "undo.db",
    durable: true,
    migrations: &["
        CREATE TABLE steps (
            id INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, label TEXT NOT NULL,
            new_folders TEXT NOT NULL, done INTEGER NOT NULL DEFAULT 0
        );
        CREATE TABLE changes (
            step INTEGER NOT NULL REFERENCES steps ON DELETE CASCADE, path TEXT NOT NULL,
            before BLOB, before_executable INTEGER NOT NULL, after BLOB, after_executable INTEGER NOT NULL
        );
        CREATE INDEX changes_by_step ON changes (step);"],
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl Content {
    /// The file at `relative`, or `None` if there is none.
    pub fn read(project: &Project, relative: &str) -> Result<Option<Self>> {
        let path = project.path(relative);
        match sources::fetch(&path) {
            Ok(bytes) => Ok(Some(Self { bytes, executable: atomic::is_executable(&path) })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Failure::io("read", relative)(error)),
        }
    }
}

/// `None` stands for no file.
#[derive(Clone, Debug)]
pub struct Change {
    /// From the project's root, through no link.
    pub path: String,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

/// A transaction as the journal has it.
pub struct Step {
    id: i64,
    pub label: String,
    new_folders: Vec<String>,
    pub changes: Vec<Change>,
}

/// The sole right to change one project's configuration and rendered files.
pub struct Journal<'a> {
    project: &'a Project,
    key: String,
    database: Database,
    _lock: File,
}

impl<'a> Journal<'a> {
    /// Waits for other writers, then rolls back whatever a killed one left half done.
    pub fn open(project: &'a Project) -> Result<Self> {
        let key = project.personal.as_ref().unwrap_or(&project.root).display().to_string();
        let journal =
            Self { project, _lock: store::lock_file(&digest(&key)[..16])?, key, database: Database::new(SCHEMA) };
        if let Some(step) = journal.newest(false)? {
            crate::staging::sweep();
            journal.roll_back(&step)?;
        }
        Ok(journal)
    }

    /// The last step that has not been taken back.
    pub fn last(&self) -> Result<Option<Step>> {
        self.newest(true)
    }

    pub fn commit(&self, label: &str, changes: &[Change]) -> Result<()> {
        if changes.is_empty() { Ok(()) } else { self.run(label, changes.to_vec(), None) }
    }

    /// Drops the record of this project's steps, which then cannot be taken back.
    pub fn forget(&self) -> Result<()> {
        self.database
            .write(|connection| connection.execute("DELETE FROM steps WHERE project = ?", [&self.key]).map(drop))
    }

    /// Applies `changes`, which take `step` back, and forgets both.
    pub fn commit_undo(&self, step: &Step, changes: &[Change]) -> Result<()> {
        self.run("undo", changes.to_vec(), Some(step))
    }

    fn run(&self, label: &str, changes: Vec<Change>, undone: Option<&Step>) -> Result<()> {
        let written = changes.iter().filter(|change| change.after.is_some());
        let folders: BTreeSet<&str> = written.flat_map(|change| folders_of(&change.path)).collect();
        let new_folders =
            folders.into_iter().filter(|folder| !self.project.path(folder).exists()).map(str::to_owned).collect();
        let mut step = Step { id: 0, label: label.to_owned(), new_folders, changes };
        step.id = self.record(&step)?;
        if let Err(failure) = step.changes.iter().try_for_each(|change| self.apply(change)) {
            self.roll_back(&step)?;
            return Err(Failure::new(failure.code, format!("{failure} Nothing was changed.")));
        }
        let removed = step.changes.iter().filter(|change| change.after.is_none());
        match undone {
            Some(undone) => self.remove_empty(undone.new_folders.iter().map(String::as_str)),
            None => self.remove_empty(removed.flat_map(|change| folders_of(&change.path))),
        }
        self.database.write(|connection| match undone {
            Some(undone) => connection.execute("DELETE FROM steps WHERE id IN (?, ?)", [step.id, undone.id]).map(drop),
            None => {
                connection.execute("UPDATE steps SET done = 1 WHERE id = ?", [step.id])?;
                let old = "DELETE FROM steps WHERE id IN (SELECT id FROM steps WHERE project = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
                connection.execute(old, params![self.key, STEPS_KEPT]).map(drop)
            }
        })
    }

    fn apply(&self, Change { path, before, after }: &Change) -> Result<()> {
        if Content::read(self.project, path)? != *before {
            return Err(Failure::new(
                Code::Conflict,
                format!("`{path}` changed while htx was working. Run the command again."),
            ));
        }
        self.put(path, after.as_ref())
    }

    fn put(&self, relative: &str, content: Option<&Content>) -> Result<()> {
        let path = self.project.path(relative);
        match content {
            Some(content) => atomic::replace(&path, &content.bytes, Some(content.executable)),
            None => fs::remove_file(&path),
        }
        .map_err(Failure::io("write", relative))
    }

    /// A file that someone has edited since is theirs, and stays.
    fn roll_back(&self, step: &Step) -> Result<()> {
        for Change { path, before, after } in step.changes.iter().rev() {
            if Content::read(self.project, path).is_ok_and(|now| now == *after) {
                self.put(path, before.as_ref())?;
            }
        }
        self.remove_empty(step.new_folders.iter().map(String::as_str));
        self.database.write(|connection| connection.execute("DELETE FROM steps WHERE id = ?", [step.id]).map(drop))
    }

    fn remove_empty<'f>(&self, folders: impl Iterator<Item = &'f str>) {
        for folder in folders.collect::<BTreeSet<_>>().into_iter().rev() {
            // Fails, as it should, on a folder that holds anything.
            let _ = fs::remove_dir(self.project.path(folder));
        }
    }

    fn record(&self, step: &Step) -> Result<i64> {
        self.database.write(|connection| {
            connection.execute(
                "INSERT INTO steps (project, label, new_folders) VALUES (?, ?, ?)",
                params![self.key, step.label, step.new_folders.join("\0")],
            )?;
            let id = connection.last_insert_rowid();
            let mut insert = connection.prepare("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)")?;
            for Change { path, before, after } in &step.changes {
                let [(old, was_executable), (new, executable)] = [before, after].map(|side| {
                    (
                        side.as_ref().map(|content| &content.bytes),
                        side.as_ref().is_some_and(|content| content.executable),
                    )
                });
                insert.execute(params![id, path, old, was_executable, new, executable])?;
            }
            Ok(id)
        })
    }

    fn newest(&self, done: bool) -> Result<Option<Step>> {
        self.database.read(|connection| {
            let query = "SELECT id, label, new_folders FROM steps WHERE project = ? AND done = ? ORDER BY id DESC LIMIT 1";
            let step = connection.query_row(query, params![self.key, done], |row| {
                let new_folders = row.get::<_, String>(2)?.split_terminator('\0').map(str::to_owned).collect();
                Ok(Step { id: row.get(0)?, label: row.get(1)?, new_folders, changes: Vec::new() })
            });
            let Some(step) = step.optional()? else { return Ok(None) };
            let query = "SELECT path, before, before_executable, after, after_executable FROM changes WHERE step = ? ORDER BY rowid";
            let mut changes = connection.prepare(query)?;
            let changes = changes.query_map([step.id], |row| {
                let side = |column: usize| -> rusqlite::Result<Option<Content>> {
                    let executable = row.get(column + 1)?;
                    Ok(row.get::<_, Option<Vec<u8>>>(column)?.map(|bytes| Content { bytes, executable }))
                };
                Ok(Change { path: row.get(0)?, before: side(1)?, after: side(3)? })
            })?;
            Ok(Some(Step { changes: changes.collect::<rusqlite::Result<_>>()?, ..step }))
        })
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}
