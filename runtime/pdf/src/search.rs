//! `pdf_search`.

use std::ops::Range;

use htx_core::text::{counted, shorten};
use htx_core::{Failure, Page, Result};
use htx_isolate::Answer;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::document::{Document, ranges};
use crate::glyphs::is_unspaced;
use crate::reading;

/// Bytes on each side of a match.
const CONTEXT: usize = 70;
const LONGEST_QUERY: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Search {
    pub query: String,
    pub is_regex: bool,
    pub pages: Option<String>,
    pub offset: usize,
    pub limit: usize,
}

/// Matches `query` however its lines are broken and its quotes are set.
fn forgiving(query: &str) -> String {
    let mut pattern = String::new();
    for letter in query.split_whitespace().collect::<Vec<_>>().join(" ").chars() {
        pattern += if pattern.is_empty() || !letter.is_alphabetic() { "" } else { r"(?:-\n)?" };
        pattern += &match letter {
            ' ' => r"\s+".to_owned(),
            '-' | '–' | '−' => r"[-‐–−]\n?".to_owned(),
            '\'' | '’' | '‘' => "['’‘]".to_owned(),
            '"' | '“' | '”' => "[\"“”]".to_owned(),
            _ if is_unspaced(letter) => format!(r"{letter}\s?"),
            _ => regex::escape(letter.encode_utf8(&mut [0; 4])),
        };
    }
    pattern
}

fn excerpt(text: &str, found: Range<usize>) -> String {
    let end = found.end.min(found.start + 3 * CONTEXT) + CONTEXT;
    let around = &text[text.floor_char_boundary(found.start.saturating_sub(CONTEXT))..text.floor_char_boundary(end)];
    around.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Search {
    fn pattern(&self) -> Result<Regex> {
        if self.query.trim().is_empty() || self.query.len() > LONGEST_QUERY {
            return Err(Failure::invalid(format!("`query` needs some text, of at most {LONGEST_QUERY} bytes.")));
        }
        let pattern = if self.is_regex { self.query.clone() } else { forgiving(&self.query) };
        let built = RegexBuilder::new(&pattern).case_insensitive(true).multi_line(true).build();
        built.map_err(|error| Failure::invalid(format!("`query` is no regular expression: {error}")))
    }

    pub fn run(&self, document: &Document, room: usize) -> Result<Answer> {
        let (pattern, numbers) = (self.pattern()?, document.numbers(self.pages.as_deref())?);
        let pages = reading::texts(document, &numbers, usize::MAX, |text| {
            if pattern.is_match(text) {
                reading::mask(text)
            } else {
                *text = String::new()
            }
            pattern.find_iter(text).filter(|found| !found.is_empty()).count()
        });
        let total: usize = pages.iter().map(|(_, count)| count).sum();
        let matches = pages.iter().flat_map(|(page, _)| {
            pattern.find_iter(&page.text).filter(|found| !found.is_empty()).map(move |found| (page, found.range()))
        });
        let lines = matches
            .skip(self.offset)
            .take(self.limit)
            .map(|(page, found)| format!("page {}: {}", page.number, excerpt(&page.text, found)));
        let mut answer = Page::new(room - 800);
        let next = self.offset.saturating_add(answer.push_all(lines));
        if next < total {
            answer.omit(&counted(total - next, "match"), &format!("continue with offset={next}"));
        }
        let holding: Vec<_> = pages.iter().filter(|(_, count)| *count > 0).map(|(page, _)| page.number).collect();
        let place = if total == 0 {
            format!("in {}", counted(numbers.len(), "page"))
        } else {
            format!("on pages {}", shorten(&ranges(&holding), 300))
        };
        let warnings = reading::warnings(pages.iter().map(|(page, _)| page));
        Ok(Answer { warnings, ..Answer::new(format!("{} {place}", counted(total, "match")), answer.finish()) })
    }
}
