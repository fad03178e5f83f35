//! A search that the index has narrowed. It gives what a walk would, and opens only the files that can match.

use std::sync::atomic::{AtomicUsize, Ordering};

use htx_core::tree::File;
use htx_core::{Call, ReadPath};
use htx_index::{Chance, Need, Sieve, USUAL_KILOBYTES};
use rayon::prelude::*;

use super::Tally;
use crate::GrepSearchInput;

/// Less is searched before another thread is awake.
const BYTES_PER_THREAD: u64 = 1 << 20;
const COST_OF_OPENING: u64 = 16 << 10;
const LARGEST_BATCH: usize = 64;

/// The files to open, and the tally of the rest. `wanted` is a walk's test, where it does more than the usual.
pub fn candidates<'a>(
    sieve: &'a Sieve,
    input: &GrepSearchInput,
    largest: u64,
    wanted: Option<&impl Fn(&str, bool) -> bool>,
) -> (Vec<&'a File>, Tally) {
    let (mut candidates, mut spared, mut last_folder) = (Vec::new(), Tally::default(), ("", true));
    let named = if input.path.shown() == "." { 0 } else { input.path.shown().len() };
    let need = Need::of_pattern(&input.pattern, input.regex, input.case_sensitive);
    let files;
    (files, spared.scanned) = match wanted.is_none() && largest / 1024 >= USUAL_KILOBYTES.into() {
        true => sieve.notable_files(&need),
        false => (sieve.files(&need).collect(), 0),
    };
    for (file, chance, kilobytes, is_an_assistants) in files {
        let is_wanted = wanted.map_or(input.all || !is_an_assistants, |wanted| {
            let path = file.path.shown();
            let folder = &path[..path.rfind('/').unwrap_or(0)];
            if last_folder.0 != folder {
                let mut ends = path.match_indices('/').map(|(end, _)| end).filter(|end| *end > named);
                last_folder = (folder, ends.all(|end| wanted(&path[..end], true)));
            }
            last_folder.1 && wanted(path, false)
        });
        match chance {
            _ if !is_wanted => {}
            Chance::Binary => {}
            Chance::None | Chance::Possible if u64::from(kilobytes) > largest / 1024 => {
                spared.too_large.push(file.path.shown().to_owned())
            }
            Chance::None => spared.scanned += 1,
            Chance::Possible | Chance::Unknown => candidates.push(file),
        }
    }
    (candidates, spared)
}

/// Returns the state of each thread.
pub fn in_parallel<S: Send>(
    call: &Call<'_>,
    files: &[&File],
    new_state: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, &ReadPath) + Sync,
) -> Vec<S> {
    let (next, batch) = (AtomicUsize::new(0), (files.len() / 100).clamp(1, LARGEST_BATCH));
    let work = |_| {
        let mut state = new_state();
        while let Some(some) =
            files.chunks(batch).nth(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !call.is_cancelled())
        {
            some.iter().for_each(|file| visit(&mut state, &file.path));
        }
        state
    };
    match files.iter().map(|file| file.size + COST_OF_OPENING).sum::<u64>() / BYTES_PER_THREAD {
        0 | 1 => vec![work(0)],
        shares => (0..rayon::current_num_threads().min(shares as usize)).into_par_iter().map(work).collect(),
    }
}
