//! A versioned SQLite file in the private home, opened on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::home;
use crate::place::Folder;
use crate::{Code, Failure, Result, locked};

/// Each start replays the write-ahead log, and folding it into the database costs a disk flush. Do that only now and then.
const LOG_BYTES_WORTH_FOLDING: u64 = 256 * 1024;

pub struct Schema {
    pub file: &'static str,
    /// The format's version is the number of these that have run.
    pub migrations: &'static [&'static str],
    /// Whether a commit must survive a power cut, and not only a killed process.
    pub durable: bool,
}

impl Schema {
    fn synchronous(&self) -> &'static str {
        if self.durable { "FULL" } else { "NORMAL" }
    }
}

pub struct Database {
    schema: Schema,
    connection: Mutex<Option<Connection>>,
}

impl Database {
    pub fn new(schema: Schema) -> Self {
        Self { schema, connection: Mutex::default() }
    }

    pub fn read<T>(&self, job: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        let mut slot = locked(&self.connection);
        let connection = match slot.take() {
            Some(open) => open,
            None => self.open()?,
        };
        job(slot.insert(connection)).map_err(|error| self.failure(&error))
    }

    /// Runs `job` as one transaction, with other writers shut out.
    pub fn write<T>(&self, job: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.read(|connection| {
            // rusqlite's own transactions parse these words anew each time, which shows in a small call.
            let run = |words: &str| connection.prepare_cached(words)?.execute([]);
            run("BEGIN IMMEDIATE")?;
            job(connection).and_then(|value| run("COMMIT").map(|_| value)).inspect_err(|_| drop(run("ROLLBACK")))
        })
    }

    /// Makes all that is committed survive a power cut. A checkpoint would not while another process reads.
    pub fn flush(&self) -> Result<()> {
        self.read(|connection| {
            connection.pragma_update(None, "synchronous", "FULL")?;
            connection.pragma_update(None, "user_version", version(connection)? as i64)?;
            connection.pragma_update(None, "synchronous", self.schema.synchronous())
        })
    }

    fn failure(&self, error: &rusqlite::Error) -> Failure {
        let path = home().unwrap_or_default().join(self.schema.file);
        let next_step = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                "It is damaged. Restore it, or move it away with its -wal and -shm files to start afresh."
            }
            Some(ErrorCode::DatabaseBusy) => "Another program holds it. Close that, and try again.",
            Some(ErrorCode::DiskFull) => "Free some space on its disk, and try again.",
            _ => "Check that its disk is writable and has room.",
        };
        Failure::new(Code::Storage, format!("Cannot use `{}`: {error}. {next_step}", path.display()))
    }

    fn open(&self) -> Result<Connection> {
        let path = home()?.join(self.schema.file);
        if !path.exists() {
            // Closing any handle to a file drops SQLite's locks on it, so no other opener may run meanwhile.
            let _alone = lock_file(self.schema.file)?;
            if !path.exists() {
                private_file(&path)?;
            }
        }
        let sql = |error| self.failure(&error);
        let mut connection = Connection::open(&path).map_err(sql)?;
        let log_size = fs::metadata(path.with_extension("db-wal")).map_or(0, |log| log.len());
        connection
            .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, log_size < LOG_BYTES_WORTH_FOLDING)
            .map_err(sql)?;
        connection.busy_timeout(Duration::from_secs(5)).map_err(sql)?;
        let latest = self.schema.migrations.len();
        if version(&connection).map_err(sql)? < latest {
            let _alone = lock_file(self.schema.file)?;
            self.migrate(&mut connection).map_err(sql)?;
        }
        if version(&connection).map_err(sql)? > latest {
            let message = format!("`{}` was written by a newer htx. Upgrade htx to use it.", path.display());
            return Err(Failure::new(Code::Storage, message));
        }
        connection.pragma_update(None, "synchronous", self.schema.synchronous()).map_err(sql)?;
        Ok(connection)
    }

    fn migrate(&self, connection: &mut Connection) -> rusqlite::Result<()> {
        connection.pragma_update(None, "journal_mode", "WAL")?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (done, migration) in self.schema.migrations.iter().enumerate().skip(version(&transaction)?) {
            transaction.execute_batch(migration)?;
            transaction.pragma_update(None, "user_version", done as i64 + 1)?;
        }
        transaction.commit()
    }
}

fn version(connection: &Connection) -> rusqlite::Result<usize> {
    connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).map(|version| version as usize)
}

/// Waits until this process alone holds `name`, which it does until the file is dropped or the process dies.
pub fn lock_file(name: &str) -> Result<File> {
    let path = private_folder("locks")?.join(format!("{name}.lock"));
    let file = private_file(&path)?;
    file.lock().map_err(Failure::io("lock", path.display()))?;
    Ok(file)
}

/// Whether some process holds `name` now.
pub fn is_locked(name: &str) -> bool {
    let file = home().ok().and_then(|home| File::open(home.join(format!("locks/{name}.lock"))).ok());
    file.is_some_and(|file| file.try_lock_shared().is_err())
}

/// The folder `name` in the private home.
pub fn folder(name: &str) -> Result<Folder> {
    let path = private_folder(name)?;
    crate::project::real_path(&path).and_then(|real| Folder::open(&real)).map_err(Failure::io("open", path.display()))
}

fn private_folder(name: &str) -> Result<PathBuf> {
    let home = home()?;
    let folder = home.join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    let unusable = |error| {
        Failure::new(
            Code::Storage,
            format!("Cannot use `{}`: {error}. Set HIGPERTEXT_HOME to a writable folder.", home.display()),
        )
    };
    fs::create_dir_all(&home).map_err(unusable)?;
    // A folder that already holds something may be shared on purpose. Our files in it are private all the same.
    #[cfg(unix)]
    if fs::read_dir(&home).map_err(unusable)?.next().is_none() {
        fs::set_permissions(&home, std::os::unix::fs::PermissionsExt::from_mode(0o700)).map_err(unusable)?;
    }
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&folder).map_err(unusable)?;
    Ok(folder)
}

fn private_file(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path).map_err(Failure::io("create", path.display()))
}
