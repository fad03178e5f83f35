//! The terms of a question, and where a text has them.

use htx_core::text::{is_stop_word, is_unspaced};
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MOST_TERMS: usize = 64;

/// Lower case, without accents.
fn folded(word: &str) -> String {
    if word.is_ascii() {
        word.to_ascii_lowercase()
    } else {
        word.nfd().filter(|letter| !is_combining_mark(*letter)).collect::<String>().to_lowercase()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !(letter.is_alphanumeric() || is_combining_mark(letter)) || is_unspaced(letter))
        .filter(|word| !word.is_empty())
}

/// The word itself, and its stem in each language.
fn forms(word: &str) -> [String; 3] {
    let lower = word.to_lowercase();
    let stem = |language| folded(&Stemmer::create(language).stem(&lower));
    [folded(word), stem(Algorithm::English), stem(Algorithm::Spanish)]
}

pub struct Terms {
    words: Vec<[String; 3]>,
    /// Neighbouring characters of an unspaced script stand in for its words.
    pairs: Vec<String>,
}

impl Terms {
    pub fn of(question: &str) -> Self {
        let is_telling = |word: &str| !is_stop_word(&folded(word));
        let mut pairs = Vec::new();
        for run in question.split(|letter| !is_unspaced(letter)).map(|run| run.chars().collect::<Vec<_>>()) {
            pairs.extend(run.windows(run.len().clamp(1, 2)).map(String::from_iter).filter(|pair| is_telling(pair)));
        }
        let has_telling = !pairs.is_empty() || words(question).any(is_telling);
        let mut terms = Self {
            words: words(question)
                .filter(|word| !has_telling || is_telling(word))
                .take(MOST_TERMS)
                .map(forms)
                .collect(),
            pairs,
        };
        terms.words.sort();
        terms.words.dedup();
        terms.pairs.truncate(MOST_TERMS);
        terms
    }

    pub fn len(&self) -> usize {
        self.words.len() + self.pairs.len()
    }

    /// How often `text` has each term.
    pub fn counts(&self, text: &str) -> Vec<u32> {
        let mut counts = vec![0; self.words.len()];
        // Stemming is slow, and forms of one word start alike.
        let may_match = |word: &str| {
            let starts_alike = |own: &[String; 3]| {
                word.bytes().zip(own[1].bytes()).take(3).all(|(left, right)| left.to_ascii_lowercase() == right)
            };
            !word.is_ascii() || self.words.iter().any(starts_alike)
        };
        for theirs in words(text).filter(|word| may_match(word)).map(forms) {
            let is_same = |own: &[String; 3]| own.iter().zip(&theirs).any(|(left, right)| left == right);
            counts.iter_mut().zip(&self.words).for_each(|(count, own)| *count += u32::from(is_same(own)));
        }
        counts.extend(self.pairs.iter().map(|pair| text.matches(pair.as_str()).count() as u32));
        counts
    }
}
