//! What each source file defines and uses. A file is parsed when a question first needs it, and then not again until it changes.

use std::sync::{Arc, LazyLock, Mutex};

use foldhash::HashMap;
use htx_core::filter::extension_of;
use htx_core::store::{self, Database, Schema};
use htx_core::tree::File;
use htx_core::{Call, ReadPath, Result, locked, text};
use htx_syntax::{Facts, LARGEST_SOURCE, Language};
use rayon::prelude::*;
use rusqlite::{OptionalExtension, params};

/// Of the sources whose facts stay in memory.
const MOST_HELD: u64 = 48 << 20;
const MOST_STORED: i64 = 200_000;
const FILE: &str = "symbols.db";
const TABLE: &str = "CREATE TABLE facts (path TEXT UNIQUE NOT NULL, key INTEGER NOT NULL, content BLOB NOT NULL)";

#[derive(Clone)]
pub struct Parsed {
    pub path: ReadPath,
    pub facts: Arc<Facts>,
}

#[derive(Default)]
struct Held {
    facts: HashMap<u64, Arc<Facts>>,
    bytes: u64,
}

static HELD: LazyLock<Mutex<Held>> = LazyLock::new(Mutex::default);

/// What another version of the parsers has stored does not count.
fn stored_key(key: u64) -> i64 {
    (key ^ u64::from(crc32fast::hash(htx_core::VERSION.as_bytes()))) as i64
}

/// It is only a cache, so a store that fails is thrown away and the call goes on.
fn with_store<T>(job: impl FnOnce(&Database) -> Result<T>) -> Option<T> {
    let outcome = job(&Database::new(Schema { file: FILE, migrations: &[TABLE], durable: false }));
    if outcome
        .as_ref()
        .is_err_and(|failure| ["malformed", "not a database"].iter().any(|sign| failure.message.contains(sign)))
    {
        ["", "-wal", "-shm"].iter().for_each(|ending| {
            _ = store::home().map(|home| std::fs::remove_file(home.join(format!("{FILE}{ending}"))))
        });
    }
    outcome.ok()
}

fn fetch(files: &[&File]) -> Option<Vec<Option<Vec<u8>>>> {
    with_store(|store| {
        store.read(|connection| {
            let mut find = connection.prepare("SELECT content FROM facts WHERE path = ? AND key = ?")?;
            let one = |file: &&File| {
                find.query_row(params![file.path.real().to_string_lossy(), file.key.map(stored_key)], |row| row.get(0))
                    .optional()
            };
            files.iter().map(one).collect()
        })
    })
}

fn keep(fresh: &[(&File, Vec<u8>)]) {
    with_store(|store| {
        store.write(|connection| {
            let mut put = connection.prepare("REPLACE INTO facts VALUES (?, ?, ?)")?;
            for (file, content) in fresh {
                put.execute(params![file.path.real().to_string_lossy(), file.key.map(stored_key), content])?;
            }
            connection.execute("DELETE FROM facts WHERE rowid <= (SELECT max(rowid) FROM facts) - ?", [MOST_STORED])
        })
    });
}

fn encode(facts: &Facts) -> Option<Vec<u8>> {
    let bytes = postcard::to_allocvec(facts).ok()?;
    Some([&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat())
}

fn decode(bytes: &[u8]) -> Option<Facts> {
    let (content, _) =
        bytes.split_last_chunk().filter(|(content, sum)| **sum == crc32fast::hash(content).to_le_bytes())?;
    postcard::from_bytes(content).ok()
}

/// The facts, and whether the file was still the one that its key stands for.
fn parse(call: &Call<'_>, file: &File) -> Option<(Facts, bool)> {
    let bytes = file.path.read(LARGEST_SOURCE).ok().filter(|bytes| !text::is_binary(bytes))?;
    let (source, key) =
        (text::decode(&bytes), file.path.real().metadata().ok().and_then(|now| File::key_of(file.path.real(), &now)));
    let facts = Language::of_file(extension_of(file.path.shown()), &source)?.facts(&source, &|| call.is_cancelled())?;
    Some((facts, key.is_some() && key == file.key))
}

/// Those of `files` that can be parsed, in the same order.
pub fn parse_all(call: &Call<'_>, files: &[&File]) -> Result<Vec<Parsed>> {
    let mut found: Vec<_> = files.iter().map(|file| locked(&HELD).facts.get(&file.key?).cloned()).collect();
    let (places, missing): (Vec<usize>, Vec<&File>) =
        files.iter().enumerate().filter(|(place, _)| found[*place].is_none()).unzip();
    let stored =
        Some(&missing).filter(|missing| !missing.is_empty()).and_then(|missing| fetch(missing)).unwrap_or_default();
    let load = |(place, file): (usize, &&File)| match stored.get(place).and_then(|bytes| decode(bytes.as_ref()?)) {
        Some(facts) => Some((None, facts, true)),
        None => {
            parse(call, file).map(|(facts, is_keyed)| (is_keyed.then(|| encode(&facts)).flatten(), facts, is_keyed))
        }
    };
    let (loaded, mut fresh) =
        (missing.par_iter().enumerate().with_max_len(1).map(load).collect::<Vec<_>>(), Vec::new());
    let mut held = locked(&HELD);
    for (place, (bytes, facts, is_keyed)) in
        places.into_iter().zip(loaded).filter_map(|(place, loaded)| Some((place, loaded?)))
    {
        let (file, facts) = (files[place], found[place].insert(Arc::new(facts)));
        if held.bytes > MOST_HELD {
            *held = Held::default();
        }
        held.bytes += file.size;
        held.facts.extend(file.key.filter(|_| is_keyed).map(|key| (key, facts.clone())));
        fresh.extend(bytes.map(|bytes| (file, bytes)));
    }
    drop(held);
    if !fresh.is_empty() {
        keep(&fresh);
    }
    call.check_cancelled()?;
    Ok(files
        .iter()
        .zip(found)
        .filter_map(|(file, facts)| Some(Parsed { path: file.path.clone(), facts: facts? }))
        .collect())
}
