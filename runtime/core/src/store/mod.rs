//! The user's own data under `HIGPERTEXT_HOME`: trust, approvals and the audit log.

mod approvals;
mod audit;
mod database;
mod memos;
mod trust;

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

pub use approvals::Approval;
pub(crate) use approvals::as_asked;
pub use audit::{Brief, Logged, Query, Record, Usage, Verdict};
pub use database::{Database, Schema, folder, is_locked, lock_file};
pub use trust::{Subject, Trust};

use crate::{Code, Failure, Result};

pub struct Store {
    database: Database,
}

impl Default for Store {
    fn default() -> Self {
        const SCHEMA: Schema = Schema { file: "state.db", migrations: &[include_str!("state.sql")], durable: false };
        Self { database: Database::new(SCHEMA) }
    }
}

impl Store {
    /// Opened ahead of its first use, which reports a failure to open it.
    pub fn opened() -> Self {
        let store = Self::default();
        let _ = store.database.read(|_| Ok(()));
        store
    }
}

pub fn home() -> Result<PathBuf> {
    let chosen = std::env::var_os("HIGPERTEXT_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = chosen.or_else(|| Some(dirs::data_local_dir()?.join("higpertext")));
    home.and_then(|home| std::path::absolute(home).ok()).ok_or_else(|| {
        Failure::new(Code::Storage, "This user has no data folder. Set HIGPERTEXT_HOME to a private folder.")
    })
}

/// Milliseconds since 1970.
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_millis() as i64)
}

pub fn time_of(millis: i64) -> String {
    jiff::Timestamp::from_millisecond(millis).map(|time| format!("{time:.0}")).unwrap_or_default()
}

/// The length of a span such as `2h` or `7d`.
pub fn span_millis(text: &str) -> Option<i64> {
    let length = text.parse::<jiff::Span>().ok()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
    length.as_millis().try_into().ok()
}

/// `bytes` random bytes, in hexadecimal.
pub fn random_id(bytes: usize) -> Result<String> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(Failure::internal)?;
    Ok(hex::encode(random))
}
