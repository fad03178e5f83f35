//! The parts of the best files that answer a question.

use std::ops::Range;

use htx_core::text::one_line;
use htx_core::{ReadPath, Result};
use htx_index::{Sources, parse_all};
use htx_syntax::{Facts, Symbol};
use rayon::prelude::*;

use crate::ranking::{self, present, score};
use crate::shown;
use crate::terms::{Known, Terms};

/// A class of more lines is too much to be one fragment.
const LONGEST_TYPE: usize = 60;
const WINDOW: usize = 24;
const USUAL_LINES: f64 = 30.0;
const SYMBOL_WEIGHT: f64 = 1.0;
/// Of a file's best fragment, in the file's score.
const FRAGMENT_SHARE: f64 = 0.4;

pub struct Fragment {
    pub score: f64,
    pub lines: Range<usize>,
    pub symbol: Option<Symbol>,
    /// Its lines that have terms, the most telling first.
    pub telling: Vec<usize>,
}

pub struct Found {
    pub score: f64,
    pub path: ReadPath,
    pub source: String,
    /// The best first.
    pub fragments: Vec<Fragment>,
}

impl Found {
    pub fn heading(&self, fragment: &Fragment) -> String {
        let symbol =
            fragment.symbol.as_ref().map(|symbol| format!(" {} {}", symbol.kind, symbol.name)).unwrap_or_default();
        one_line(&format!("{}:{}-{}{symbol}", self.path.shown(), fragment.lines.start, fragment.lines.end - 1))
            .into_owned()
    }
}

impl Fragment {
    /// Its signature and its `most` best lines, in order.
    pub fn gist(&self, most: usize) -> Vec<usize> {
        let mut lines: Vec<_> =
            self.telling.iter().copied().take(most).chain(self.symbol.as_ref().map(|symbol| symbol.line)).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

fn fragments(source: &str, facts: &Facts, terms: &Terms, weights: &[f64]) -> Vec<Fragment> {
    let (mut known, mut hits, mut counted) = (Known::default(), Vec::new(), (0, 1));
    terms.each(source.as_bytes(), &mut known, |term, place| {
        counted =
            (place, counted.1 + source.as_bytes()[counted.0..place].iter().filter(|byte| **byte == b'\n').count());
        hits.push((counted.1, term));
    });
    let end = source.lines().count() + 1;
    let mut owners = vec![None; end + 1];
    for (place, symbol) in facts.symbols.iter().enumerate() {
        let is_whole = symbol.lines.len() <= LONGEST_TYPE || symbol.is_callable();
        // A type gives way to its methods, and a function keeps what is inside it.
        let is_free = |owner: &&mut Option<usize>| {
            owner.is_none_or(|outer| {
                !facts.symbols[outer].is_callable() || facts.symbols[outer].lines.len() > 2 * LONGEST_TYPE
            })
        };
        owners
            .get_mut(symbol.lines.clone())
            .filter(|_| is_whole)
            .into_iter()
            .flatten()
            .filter(is_free)
            .for_each(|owner| *owner = Some(place));
    }
    let group = |line: usize| owners[line.min(end)].map_or((1, (line - 1) / WINDOW), |symbol| (0, symbol));
    hits.sort_by_key(|(line, _)| group(*line));
    let counts = |hits: &[(usize, usize)]| {
        let mut counts = vec![0; weights.len()];
        hits.iter().for_each(|(_, term)| counts[*term] += 1);
        counts
    };
    let fragment = |hits: &[(usize, usize)]| {
        let (symbol, (first, last)) =
            (owners[hits[0].0.min(end)].map(|place| &facts.symbols[place]), (hits[0].0, hits[hits.len() - 1].0));
        let lines = symbol.map_or(first.saturating_sub(2).max(1)..(last + 3).min(end), |symbol| symbol.lines.clone());
        let named = symbol.map_or(0.0, |symbol| present(&terms.counts(symbol.name.as_bytes(), &mut known), weights));
        let mut telling: Vec<_> = hits
            .chunk_by(|left, right| left.0 == right.0)
            .map(|hits| (present(&counts(hits), weights), hits[0].0))
            .collect();
        telling.sort_by(|left, right| right.0.total_cmp(&left.0));
        let length = if symbol.is_some() { lines.len().max(WINDOW / 2) as f64 / USUAL_LINES } else { 2.0 };
        let score = score(&counts(hits), weights, length) + named * SYMBOL_WEIGHT;
        Fragment { score, lines, symbol: symbol.cloned(), telling: telling.into_iter().map(|(_, line)| line).collect() }
    };
    let mut fragments: Vec<_> = hits.chunk_by(|left, right| group(left.0) == group(right.0)).map(fragment).collect();
    fragments.sort_by(|left, right| right.score.total_cmp(&left.score));
    if fragments.is_empty() {
        // Only its path has the terms.
        fragments.push(Fragment { score: 0.0, lines: 1..end.clamp(2, WINDOW), symbol: None, telling: vec![1, 2, 3] });
    }
    fragments
}

/// The best `most` files, and what to say if not all were read.
pub fn find(sources: &Sources<'_>, question: &str, most: usize) -> Result<(Vec<Found>, Option<String>)> {
    let terms = Terms::of(question)?;
    let mut ranking = ranking::rank(sources, &terms)?;
    ranking.files.truncate(most + 15);
    let parsed = parse_all(sources.call, &Vec::from_iter(ranking.files.iter().map(|(_, file)| *file)))?;
    let examine = |(score, file): &(f64, &htx_core::tree::File)| {
        let (source, none) = (shown::read(&file.path)?, Facts::default());
        let facts = parsed.iter().find(|own| own.path == file.path).map_or(&none, |own| &own.facts);
        let fragments = fragments(&source, facts, &terms, &ranking.weights);
        Some(Found {
            score: score + fragments[0].score * FRAGMENT_SHARE * ranking::prior(file),
            path: file.path.clone(),
            source,
            fragments,
        })
    };
    let mut found: Vec<_> = ranking.files.par_iter().filter_map(examine).collect();
    found.sort_by(|left, right| right.score.total_cmp(&left.score));
    found.truncate(most);
    Ok((
        found,
        ranking.is_partial.then(|| {
            "The project is large, so only its likeliest files were read. A narrower `path` is read whole.".to_owned()
        }),
    ))
}
