//! The terms of a question, and where code has them: `parseDates` and `parse_date` both hold `parsing` and `date`.

use aho_corasick::{AhoCorasick, MatchKind};
use foldhash::HashMap;
use htx_core::text::{is_stop_word, is_unspaced};
use htx_core::{Failure, Result};
use rust_stemmers::{Algorithm, Stemmer};

const MOST_WORDS: usize = 40;

pub struct Terms {
    stems: Vec<String>,
    /// What each form of a word starts with.
    pub starts: Vec<String>,
    /// Words that follow each other in the question. Each is a term too, after the words.
    pairs: Vec<(usize, usize)>,
    finder: AhoCorasick,
}

/// The term that each word met so far stands for.
pub type Known = HashMap<Box<[u8]>, Option<usize>>;

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

/// Whether a word of an identifier starts at `place`.
fn is_boundary(text: &[u8], place: usize) -> bool {
    let (Some(before), Some(own)) = (place.checked_sub(1).map(|place| text[place]), text.get(place)) else {
        return true;
    };
    let starts_word = || own.is_ascii_uppercase() && text.get(place + 1).is_some_and(u8::is_ascii_lowercase);
    let is_letter = |byte: u8| byte.is_ascii_alphabetic() || (0x80..0xe0).contains(&byte);
    !is_letter(before) || !is_letter(*own) || (before.is_ascii_lowercase() && own.is_ascii_uppercase()) || starts_word()
}

fn words(question: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in question.split(|letter: char| !letter.is_alphanumeric()) {
        for part in Vec::from_iter(run.chars()).chunk_by(|left, right| is_unspaced(*left) == is_unspaced(*right)) {
            if is_unspaced(part[0]) {
                words.extend(part.windows(part.len().min(2)).map(String::from_iter));
                continue;
            }
            let text = String::from_iter(part);
            let is_cut = |place: &usize| text.is_char_boundary(*place) && is_boundary(text.as_bytes(), *place);
            let cuts: Vec<_> = (0..=text.len()).filter(is_cut).collect();
            words.extend(
                cuts.windows(2).map(|cut| text[cut[0]..cut[1]].to_ascii_lowercase()).filter(|word| word.len() > 1),
            );
        }
    }
    words
}

impl Terms {
    pub fn of(question: &str) -> Result<Self> {
        let mut words = words(question);
        if !words.iter().all(|word| is_stop_word(word)) {
            words.retain(|word| !is_stop_word(word));
        }
        let (mut stems, mut starts, mut order) = (Vec::new(), Vec::new(), Vec::new());
        for word in words {
            let own = stem(&word);
            let known = stems.iter().position(|other| *other == own);
            if known.is_none() && stems.len() < MOST_WORDS {
                let shared = word.chars().zip(own.chars()).take_while(|(left, right)| left == right);
                let start: String = shared.map(|(letter, _)| letter).collect();
                // `copy`, `copies` and `copied`; `merge` and `merging`.
                let shorter = start.strip_suffix(['i', 'e']).filter(|rest| rest.len() > 2);
                starts.push(shorter.unwrap_or(if start.is_empty() { &word } else { &start }).to_owned());
                stems.push(own);
                order.push(stems.len() - 1);
            }
            order.extend(known);
        }
        if stems.is_empty() {
            return Err(Failure::invalid("There is no word to look for. Say what the code does, or name it."));
        }
        let mut pairs: Vec<_> = order.windows(2).map(|pair| (pair[0], pair[1])).take(MOST_WORDS).collect();
        pairs.sort_unstable();
        pairs.dedup();
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&starts).map_err(Failure::internal)?;
        Ok(Self { stems, starts, pairs, finder })
    }

    pub fn count(&self) -> usize {
        self.stems.len() + self.pairs.len()
    }

    /// Calls `found` with each term in `text`, and its place.
    pub fn each(&self, text: &[u8], known: &mut Known, mut found: impl FnMut(usize, usize)) {
        let (lower, mut from, mut last) = (text.to_ascii_lowercase(), 0, None::<(usize, usize)>);
        while let Some(hit) = self.finder.find(aho_corasick::Input::new(&lower).range(from..)) {
            let (start, is_wide) = (hit.start(), lower[hit.start()] >= 0xe0);
            from = start + 1;
            if !is_wide && !is_boundary(text, start) {
                continue;
            }
            let end = if is_wide {
                hit.end()
            } else {
                (hit.end()..text.len()).find(|end| is_boundary(text, *end)).unwrap_or(text.len())
            };
            let word = &lower[start..end.min(start + 60)];
            let look_up = || {
                std::str::from_utf8(word)
                    .ok()
                    .map(stem)
                    .and_then(|own| self.stems.iter().position(|other| *other == own))
            };
            let Some(term) =
                known.get(word).copied().unwrap_or_else(|| *known.entry(word.into()).or_insert_with(look_up))
            else {
                continue;
            };
            found(term, start);
            let before = last.replace((term, end)).filter(|(_, last_end)| start <= last_end + 2);
            if let Some(pair) = before.and_then(|(before, _)| self.pairs.binary_search(&(before, term)).ok()) {
                found(self.stems.len() + pair, start);
            }
        }
    }

    pub fn counts(&self, text: &[u8], known: &mut Known) -> Vec<u32> {
        let mut counts = vec![0; self.count()];
        self.each(text, known, |term, _| counts[term] += 1);
        counts
    }
}
