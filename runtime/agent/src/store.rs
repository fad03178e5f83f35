//! `tasks.db`, and the two locks of a task.

use std::fs::File;
use std::sync::LazyLock;

use htx_core::store::{self, Database, Schema};
use htx_core::{Code, Failure, Project, Result};
use rusqlite::{OptionalExtension, params};

use crate::task::Task;

const SCHEMA: &str = "
    CREATE TABLE tasks (
        number INTEGER PRIMARY KEY AUTOINCREMENT, project TEXT NOT NULL, is_cleaned INTEGER NOT NULL, content TEXT NOT NULL
    );
    CREATE INDEX tasks_by_project ON tasks (project, is_cleaned, number);";

static DATABASE: LazyLock<Database> =
    LazyLock::new(|| Database::new(Schema { file: "tasks.db", migrations: &[SCHEMA], durable: true }));

fn parse((number, content): (i64, String)) -> Result<Task> {
    let newer = |error| {
        Failure::new(Code::Storage, format!("The task t{number} was stored by a newer htx ({error}). Upgrade htx."))
    };
    Ok(Task { number, ..serde_json::from_str(&content).map_err(newer)? })
}

fn content(task: &Task) -> Result<String> {
    serde_json::to_string(task).map_err(Failure::internal)
}

pub fn insert(project: &Project, task: &Task) -> Result<i64> {
    let row = params![project.root.to_string_lossy(), content(task)?];
    DATABASE.write(|connection| {
        connection.prepare_cached("INSERT INTO tasks (project, is_cleaned, content) VALUES (?, 0, ?)")?.insert(row)
    })
}

/// The caller holds [`lock`].
pub fn save(task: &Task) -> Result<()> {
    let row = params![task.is_cleaned, content(task)?, task.number];
    DATABASE.write(|connection| {
        connection
            .prepare_cached("UPDATE tasks SET is_cleaned = ?, content = ? WHERE number = ?")?
            .execute(row)
            .map(drop)
    })
}

pub fn load(project: &Project, id: &str) -> Result<Task> {
    let (number, query) = (
        id.trim().trim_start_matches(['t', 'T']).parse().unwrap_or(0_i64),
        "SELECT number, content FROM tasks WHERE number = ? AND project = ?",
    );
    let found = DATABASE.read(|connection| {
        connection
            .prepare_cached(query)?
            .query_row(params![number, project.root.to_string_lossy()], |row| row.try_into())
            .optional()
    })?;
    let missing = || {
        Failure::new(
            Code::NotFound,
            format!("This project has no task `{}`. agent_task_list shows them.", htx_core::text::shorten(id, 40)),
        )
    };
    parse(found.ok_or_else(missing)?)
}

/// Newest first, and how many there are in all.
pub fn list(project: &Project, with_cleaned: bool, offset: usize, limit: usize) -> Result<(Vec<Task>, usize)> {
    let (root, which) = (
        project.root.to_string_lossy(),
        format!("FROM tasks WHERE project = ?1{}", if with_cleaned { "" } else { " AND is_cleaned = 0" }),
    );
    let (rows, total): (Vec<_>, i64) = DATABASE.read(|connection| {
        let mut query = connection
            .prepare_cached(&format!("SELECT number, content {which} ORDER BY number DESC LIMIT ?2 OFFSET ?3"))?;
        let rows = query
            .query_map(params![root, limit as i64, offset as i64], |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()?;
        Ok((
            rows,
            connection.prepare_cached(&format!("SELECT count(*) {which}"))?.query_row([&root], |row| row.get(0))?,
        ))
    })?;
    Ok((rows.into_iter().map(parse).collect::<Result<_>>()?, total as usize))
}

/// The sole right to change the task. Nobody waits for a program while holding it.
pub fn lock(task: &Task) -> Result<File> {
    store::lock_file(&format!("task-{}", task.number))
}

fn activity_lock(task: &Task) -> String {
    format!("task-{}-activity", task.number)
}

/// Held for as long as the task's activity is under way. A killed process lets go of it.
pub fn lock_activity(task: &Task) -> Result<File> {
    store::lock_file(&activity_lock(task))
}

pub fn is_under_way(task: &Task) -> bool {
    task.activity.is_some() && store::is_locked(&activity_lock(task))
}
