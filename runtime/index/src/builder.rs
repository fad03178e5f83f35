//! Bringing the index up to date, in a process of low priority that ends when it is done.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use htx_core::place::{open_unlinked, regular};
use htx_core::tree::File;
use htx_core::{Failure, Result, store, text};
use serde::{Deserialize, Serialize};

use crate::grams;
use crate::segment::{ENDING, Kind, Segment};

pub const ARGUMENT: &str = "__index";
/// A search skips larger files unless it is told otherwise.
const LARGEST_SIGNED: u64 = 1 << 20;
/// Of the signatures in one segment.
const FULL_BYTES: usize = 16 << 20;
/// Of the files that a segment covers. Below it, they are signed again along with the new ones.
const SMALL_BYTES: u64 = 4 << 20;
/// Names the project that an index belongs to.
const OWNER: &str = "project";

/// The files that the policy has allowed, with their keys and sizes.
#[derive(Serialize, Deserialize)]
struct Order {
    root: PathBuf,
    files: Vec<(PathBuf, u64, u64)>,
}

pub(crate) fn folder_of(root: &Path) -> Result<PathBuf> {
    Ok(store::home()?.join("index").join(htx_core::path_id(root)))
}

pub(crate) fn start(root: &Path, files: &[File]) -> io::Result<()> {
    if store::is_locked(&format!("index-{}", htx_core::path_id(root))) {
        return Ok(());
    }
    let named = files.iter().filter(|file| file.path.real().to_str().is_some());
    let files = named.filter_map(|file| Some((file.path.real().to_owned(), file.key?, file.size))).collect();
    let mut order = tempfile::tempfile()?;
    order.write_all(&postcard::to_allocvec(&Order { root: root.to_owned(), files }).map_err(io::Error::other)?)?;
    order.rewind()?;
    let mut command = Command::new(htx_sandbox::own_program()?);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.arg(ARGUMENT).stdin(order).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    std::thread::spawn(move || child.wait());
    Ok(())
}

/// `None` if the file is no longer the one that `key` stands for.
fn examine(path: &Path, key: u64, bytes: &mut Vec<u8>) -> Option<(Kind, Vec<u64>)> {
    let (file, size) = open_unlinked(path).and_then(regular).ok()?;
    bytes.clear();
    (&file).take(if size > LARGEST_SIGNED { text::HEAD_BYTES as u64 } else { size }).read_to_end(bytes).ok()?;
    (File::key_of(path, &file.metadata().ok()?) == Some(key)).then_some(())?;
    Some(match std::str::from_utf8(bytes) {
        _ if text::is_binary(bytes) => (Kind::Binary, Vec::new()),
        Ok(text) if size <= LARGEST_SIGNED => {
            let signature = grams::signature(text);
            (Kind::Signed(signature.len() as u32 * 64), signature)
        }
        _ => (Kind::Unsigned, Vec::new()),
    })
}

fn build(folder: &Path, Order { root, files }: &Order) -> io::Result<()> {
    fs::write(folder.join(OWNER), root.as_os_str().as_encoded_bytes())?;
    let sizes: HashMap<u64, u64> = files.iter().map(|(_, key, size)| (*key, *size)).collect();
    let (mut covered, mut outdated) = (HashSet::new(), Vec::new());
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| !path.ends_with(OWNER)) {
        let is_worth_keeping = |segment: &Segment| {
            let live: Vec<u64> = segment
                .keys
                .iter()
                .filter_map(|key| sizes.get(key).copied().filter(|_| !covered.contains(key)))
                .collect();
            live.len() * 2 > segment.keys.len() && live.iter().sum::<u64>() >= SMALL_BYTES
        };
        match Segment::open(&path)
            .filter(|_| path.extension().is_some_and(|ending| ending == ENDING))
            .filter(is_worth_keeping)
        {
            Some(segment) => covered.extend(segment.keys),
            None => outdated.push(path),
        }
    }
    let (mut waiting, mut bytes) = (HashMap::<Kind, Vec<_>>::new(), Vec::new());
    for (path, key, _) in files.iter().filter(|(_, key, _)| !covered.contains(key)) {
        let Some((kind, signature)) = examine(path, *key, &mut bytes) else { continue };
        let (each, alike) = (signature.len() * 8, waiting.entry(kind).or_default());
        alike.push((*key, signature));
        if alike.len() * each >= FULL_BYTES {
            Segment::write(folder, kind, &std::mem::take(alike))?;
        }
    }
    waiting
        .iter()
        .filter(|(_, alike)| !alike.is_empty())
        .try_for_each(|(kind, alike)| Segment::write(folder, *kind, alike))?;
    outdated.iter().for_each(|path| _ = fs::remove_file(path));
    Ok(())
}

/// The whole life of the builder's process.
pub fn serve() -> Result<()> {
    #[cfg(unix)]
    let _ = rustix::process::nice(19);
    let mut order = Vec::new();
    io::stdin().read_to_end(&mut order).map_err(Failure::internal)?;
    let order: Order = postcard::from_bytes(&order).map_err(Failure::internal)?;
    let (name, all) = (htx_core::path_id(&order.root), store::folder("index")?.path);
    let _alone = store::lock_file(&format!("index-{name}"))?;
    for other in fs::read_dir(all).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if fs::read_to_string(other.join(OWNER)).is_ok_and(|root| !root.is_empty() && !Path::new(&root).exists()) {
            let _ = fs::remove_dir_all(other);
        }
    }
    build(&store::folder(&format!("index/{name}"))?.path, &order).map_err(Failure::io("write", "the index"))
}
