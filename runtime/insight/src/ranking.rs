//! BM25 over files, counted afresh for each question.

use htx_core::filter::{extension_of, is_test, name_of};
use htx_core::tree::File;
use htx_core::{Result, text};
use htx_index::{Need, Sources};
use htx_syntax::LARGEST_SOURCE;
use rayon::prelude::*;

use crate::terms::{Known, Terms};

/// In a larger project, the index and the paths choose which files are read.
const MOST_READ: u64 = 96 << 20;
const SATURATION: f64 = 1.6;
const LENGTH_EFFECT: f64 = 0.6;
const PAIR_WEIGHT: f64 = 0.5;
const NAME_WEIGHT: f64 = 1.5;
const FOLDER_WEIGHT: f64 = 1.0;

pub struct Ranking<'a> {
    /// The best first.
    pub files: Vec<(f64, &'a File)>,
    /// Of each term.
    pub weights: Vec<f64>,
    pub is_partial: bool,
}

/// `length` counts in usual lengths.
pub fn score(counts: &[u32], weights: &[f64], length: f64) -> f64 {
    let damping = SATURATION * (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length);
    let each = counts.iter().map(|count| f64::from(*count)).zip(weights);
    each.map(|(count, weight)| weight * count * (SATURATION + 1.0) / (count + damping)).sum()
}

pub fn present(counts: &[u32], weights: &[f64]) -> f64 {
    counts.iter().zip(weights).filter(|(count, _)| **count > 0).map(|(_, weight)| weight).sum()
}

fn rarity(holding: f64, all: usize) -> f64 {
    (1.0 + (all as f64 - holding + 0.5).max(0.0) / (holding + 0.5)).ln()
}

/// How likely a file of its kind is what a question about code is after.
pub fn prior(file: &File) -> f64 {
    let path = file.path.shown();
    let is_made =
        [".min.", ".pb.", "-lock.", ".lock", ".snap", "generated"].iter().any(|mark| name_of(path).contains(mark));
    let is_foreign = path
        .split('/')
        .any(|folder| ["vendor", "third_party", "third-party", "dist", "fixtures", "testdata"].contains(&folder));
    match (Sources::is_code(file), extension_of(path)) {
        _ if is_made || is_foreign => 0.5,
        (true, _) if is_test(path) || path.starts_with("testing/") => 0.9,
        (true, _) => 1.0,
        (_, "md" | "mdx" | "rst" | "adoc" | "txt" | "json" | "csv" | "svg" | "po") => 0.7,
        _ => 0.85,
    }
}

fn path_score(file: &File, terms: &Terms, weights: &[f64], known: &mut Known) -> f64 {
    let path = file.path.shown();
    let stem = path.strip_suffix(extension_of(path)).unwrap_or(path);
    let [whole, name] = [stem, name_of(stem)].map(|part| present(&terms.counts(part.as_bytes(), known), weights));
    name * NAME_WEIGHT + (whole - name) * FOLDER_WEIGHT
}

pub fn rank<'a>(sources: &'a Sources<'_>, terms: &Terms) -> Result<Ranking<'a>> {
    let all = sources.all();
    let bytes: u64 = all.iter().map(|file| file.size).sum();
    let (usual, is_partial, mut chosen) =
        (bytes as f64 / all.len().max(1) as f64 + 1.0, bytes > MOST_READ, Vec::from_iter(0..all.len()));
    let sift = |start: &String| sources.sifted(&Need::any_of([start])).into_iter().map(|(_, may)| may).collect();
    let chances: Vec<Vec<bool>> = terms.starts.iter().filter(|_| is_partial).map(sift).collect();
    let possible: Vec<f64> = chances.iter().map(|may| may.iter().filter(|may| **may).count() as f64).collect();
    if is_partial {
        let weights: Vec<_> = possible.iter().map(|count| rarity(*count, all.len()) + 0.1).collect();
        let guess = |known: &mut Known, place: usize| {
            let counts: Vec<_> = chances.iter().map(|may| u32::from(may[place])).collect();
            (
                score(&counts, &weights, all[place].size as f64 / usual)
                    + path_score(all[place], terms, &weights, known),
                place,
            )
        };
        let (mut guesses, mut room): (Vec<_>, _) =
            (chosen.into_par_iter().map_init(Known::default, guess).collect(), MOST_READ);
        guesses.sort_by(|left, right| right.0.total_cmp(&left.0));
        chosen = guesses
            .into_iter()
            .map(|(_, place)| place)
            .take_while(|place| room.checked_sub(all[*place].size).map(|left| room = left).is_some())
            .collect();
    }
    let count = |known: &mut Known, place: &usize| {
        let bytes = all[*place]
            .path
            .read(LARGEST_SOURCE)
            .ok()
            .filter(|bytes| !text::is_binary(bytes) && !sources.call.is_cancelled())?;
        Some((*place, terms.counts(&text::as_ascii_superset(&bytes), known)))
    };
    let counted: Vec<_> = chosen.par_iter().map_init(Known::default, count).flatten().collect();
    sources.call.check_cancelled()?;
    let weight = |term: usize| {
        let holding = counted.iter().filter(|(_, counts)| counts[term] > 0).count() as f64;
        // The files that were read tell how many of those that may have the word do.
        let unread = chances
            .get(term)
            .map(|may| possible[term] / counted.iter().filter(|(place, _)| may[*place]).count().max(1) as f64);
        rarity(holding * unread.unwrap_or(1.0), all.len()) * if term < terms.starts.len() { 1.0 } else { PAIR_WEIGHT }
    };
    let weights: Vec<f64> = (0..terms.count()).map(weight).collect();
    let judge = |known: &mut Known, (place, counts): &(usize, Vec<u32>)| {
        let file = all[*place];
        (
            (score(counts, &weights, file.size as f64 / usual) + path_score(file, terms, &weights, known))
                * prior(file),
            file,
        )
    };
    let mut files: Vec<_> =
        counted.par_iter().map_init(Known::default, judge).filter(|(score, _)| *score > 0.0).collect();
    files.sort_by(|left, right| right.0.total_cmp(&left.0));
    Ok(Ranking { files, weights, is_partial })
}
