//! What can be restored, under `HIGPERTEXT_HOME`, within a size and an age.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use htx_core::atomic::{self, Draft};
use htx_core::place::Place;
use htx_core::store::{self, Database, Schema};
use htx_core::text::{self, size_in_words};
use htx_core::{Call, Code, Failure, Result, WritePath, sources};
use htx_spec::Document;
use rusqlite::{OptionalExtension, params};

use crate::tree::{Extent, Tree};

const COLUMNS: &str = "id, path, reason, bytes, at";
const DAY: i64 = 24 * 60 * 60 * 1000;

static DATABASE: LazyLock<Database> = LazyLock::new(|| {
    Database::new(Schema { file: "trash.db", migrations: &[include_str!("trash.sql")], durable: false })
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Trash,
    Replace,
    Edit,
    Append,
    Restore,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Trash => "trash",
            Self::Replace => "replace",
            Self::Edit => "edit",
            Self::Append => "append",
            Self::Restore => "restore",
        }
    }
}

/// `config/trash.toml` in the private home.
#[derive(serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    megabytes: u32,
    days: u16,
}

impl Default for Limits {
    fn default() -> Self {
        Self { megabytes: 5 * 1024, days: 30 }
    }
}

impl Limits {
    fn file() -> Result<PathBuf> {
        Ok(store::home()?.join("config/trash.toml"))
    }

    fn load() -> Result<Self> {
        let file = Self::file()?;
        match sources::fetch(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => {
                let bytes = read.map_err(Failure::io("read", file.display()))?;
                Ok(Document::toml(&file.to_string_lossy(), &text::decode(&bytes))?.decode(|_: &mut Self, _| {})?)
            }
        }
    }

    fn bytes(&self) -> u64 {
        u64::from(self.megabytes) << 20
    }
}

pub struct Kept {
    pub id: String,
    pub path: PathBuf,
    pub reason: String,
    pub bytes: u64,
    /// Milliseconds since 1970.
    pub at: i64,
}

impl Kept {
    fn from_row(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self> {
        let (id, path, reason, bytes, at): (_, String, _, i64, _) = row.try_into()?;
        Ok(Self { id, path: path.into(), reason, bytes: bytes as u64, at })
    }

    pub fn is(&self, reason: Reason) -> bool {
        self.reason == reason.as_str()
    }

    pub fn content(&self) -> Result<Place> {
        Ok(store::folder("trash")?.place(&self.id))
    }

    pub fn discard(&self) -> Result<()> {
        match self.content()?.remove() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Failure::io("empty", "the trash")(error)),
            _ => DATABASE.write(|connection| {
                connection.prepare_cached("DELETE FROM kept WHERE id = ?")?.execute([&self.id]).map(drop)
            }),
        }
    }
}

fn keep(
    call: &Call<'_>,
    path: &WritePath,
    reason: Reason,
    bytes: u64,
    fill: impl FnOnce(&Place) -> Result<()>,
) -> Result<Kept> {
    let most = Limits::load()?.bytes();
    if bytes > most {
        let (size, most, file) = (size_in_words(bytes), size_in_words(most), Limits::file()?);
        return Err(Failure::new(
            Code::TooLarge,
            format!(
                "`{}` is {size} and the trash holds {most}, so it could not be restored. Use file_delete, or ask the user to raise `megabytes` in {}.",
                path.shown(),
                file.display()
            ),
        ));
    }
    let kept = Kept {
        id: store::random_id(6)?,
        path: path.real().to_owned(),
        reason: reason.as_str().to_owned(),
        bytes,
        at: store::now(),
    };
    DATABASE.write(|connection| {
        let row = params![
            kept.id,
            kept.path.to_string_lossy(),
            kept.reason,
            bytes as i64,
            kept.at,
            call.project().root.to_string_lossy()
        ];
        connection
            .prepare_cached(&format!("INSERT INTO kept ({COLUMNS}, project) VALUES (?, ?, ?, ?, ?, ?)"))?
            .execute(row)
    })?;
    fill(&kept.content()?).inspect_err(|_| drop(kept.discard()))?;
    Ok(kept)
}

/// Keeps `bytes`, which `file` holds.
pub fn keep_version(call: &Call<'_>, path: &WritePath, reason: Reason, bytes: &[u8], file: &File) -> Result<Kept> {
    let write = |place: &Place| {
        let mut draft = Draft::new(&place.folder)?;
        atomic::inherit(&draft.file, file)?;
        draft.file.write_all(bytes)?;
        draft.name_new(place)
    };
    keep(call, path, reason, bytes.len() as u64, |place| {
        write(place).map_err(Failure::io("keep the old text of", path.shown()))
    })
}

pub fn keep_tree(path: &WritePath, tree: &Tree<'_>, extent: &Extent) -> Result<Kept> {
    keep(tree.call, path, Reason::Trash, extent.bytes, |place| {
        // This is the only copy, so its row must be on the disk before it moves.
        DATABASE.flush()?;
        tree.move_to(place, extent)
    })
}

/// Discards what is too old, then what there is no room for: earlier versions before trashed paths, and never `newest`.
/// Returns warnings.
pub fn prune(newest: &Kept) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut discard_all = || -> Result<()> {
        let limits = Limits::load()?;
        let expired = format!("SELECT {COLUMNS} FROM kept WHERE at < ?2 AND id != ?1 LIMIT 1");
        let surplus = format!(
            "SELECT {COLUMNS} FROM kept WHERE (SELECT bytes FROM total) > ?2 AND id != ?1 ORDER BY reason = 'trash', number LIMIT 1"
        );
        let is_full = DATABASE.read(|connection| {
            connection
                .prepare_cached("SELECT bytes > ? FROM total")?
                .query_row([limits.bytes() as i64], |row| row.get(0))
        })?;
        let passes =
            [(expired, store::now() - i64::from(limits.days) * DAY, false), (surplus, limits.bytes() as i64, true)];
        for (query, limit, is_early) in passes.iter().take(if is_full { 2 } else { 1 }) {
            let next = || {
                DATABASE.read(|connection| {
                    connection.prepare_cached(query)?.query_row(params![newest.id, limit], Kept::from_row).optional()
                })
            };
            while let Some(old) = next()? {
                old.discard()?;
                if *is_early && old.is(Reason::Trash) && warnings.is_empty() {
                    warnings.push("The trash was full, so the oldest things in it are now gone for good.".to_owned());
                }
            }
        }
        Ok(())
    };
    let failure = discard_all().err();
    warnings.into_iter().chain(failure.map(|failure| failure.message)).collect()
}

/// What this project has kept of `path` and of all under it, or of everything, newest first.
pub fn list(call: &Call<'_>, path: Option<&Path>) -> Result<Vec<Kept>> {
    let (folder, start) = (store::folder("trash")?, path.map(Path::to_string_lossy).unwrap_or_default());
    let query = format!(
        "SELECT {COLUMNS} FROM kept WHERE path >= ?1 AND path < ?1 || char(1114111) AND project = ?2 ORDER BY number DESC"
    );
    let mut found: Vec<Kept> = DATABASE.read(|connection| {
        connection
            .prepare_cached(&query)?
            .query_map([start, call.project().root.to_string_lossy()], Kept::from_row)?
            .collect()
    })?;
    found.retain(|kept| path.is_none_or(|path| kept.path.starts_with(path)) && folder.place(&kept.id).exists());
    Ok(found)
}
