//! Values that one process leaves for the next, and that can be done without.

use rusqlite::{OptionalExtension, params};
use serde_json::Value;

use super::{Store, now};
use crate::Result;

impl Store {
    pub fn memo(&self, key: &str) -> Result<Option<Value>> {
        let find = "SELECT content FROM memos WHERE key = ? AND expires >= ?";
        let text: Option<String> = self.database.read(|connection| {
            connection.prepare_cached(find)?.query_row(params![key, now()], |row| row.get(0)).optional()
        })?;
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()))
    }

    /// The same, and no other process gets it.
    pub fn take_memo(&self, key: &str) -> Result<Option<Value>> {
        let found = self.memo(key)?;
        let removed = found
            .as_ref()
            .map(|_| self.database.write(|connection| connection.execute("DELETE FROM memos WHERE key = ?", [key])));
        Ok(found.filter(|_| removed == Some(Ok(1))))
    }

    pub fn keep_memo(&self, key: &str, value: &Value, lifetime: std::time::Duration) -> Result<()> {
        self.database.write(|connection| {
            connection.execute("DELETE FROM memos WHERE expires < ?", [now()])?;
            connection
                .execute(
                    "REPLACE INTO memos VALUES (?, ?, ?)",
                    params![key, value.to_string(), now() + lifetime.as_millis() as i64],
                )
                .map(drop)
        })
    }
}
