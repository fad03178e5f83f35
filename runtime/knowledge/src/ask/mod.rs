//! `common.knowledge-asker`: BM25 over passages, read afresh for each question so that no answer is stale.

pub mod terms;

use std::collections::HashSet;

use htx_core::filter::{extension_of, is_an_assistants, is_dependencies};
use htx_core::text::{self, counted};
use htx_core::{Call, Failure, Reach, ReadPath, Reply, Result};
use terms::Terms;

use crate::{Handlers, KnowledgeAsker, KnowledgeAskerInput, KnowledgeAskerOutput, Passage, memory, pages_in, truth};

const DOCUMENTS: [&str; 6] = ["md", "mdx", "markdown", "rst", "adoc", "txt"];
const LARGEST_DOCUMENT: u64 = 1 << 20;
/// A passage ends at the first blank line past the one size, and at any line past the other.
const PASSAGE_BYTES: [usize; 2] = [500, 1_400];
/// What the team wrote down on purpose counts for more than a document's passing mention.
const RECORDED_WEIGHT: f64 = 1.5;

struct Candidate {
    passage: Passage,
    counts: Vec<u32>,
    weight: f64,
}

#[derive(Default)]
struct Corpus {
    candidates: Vec<Candidate>,
    passages: usize,
    bytes: usize,
}

impl Corpus {
    /// `title` counts towards the match, and is shown only if the passage starts with it.
    fn add(&mut self, terms: &Terms, source: impl FnOnce() -> String, title: &[u32], text: &str, weight: f64) {
        (self.passages, self.bytes) = (self.passages + 1, self.bytes + text.len());
        let mut counts = terms.counts(text);
        counts.iter_mut().zip(title).for_each(|(count, in_title)| *count += in_title);
        if counts.iter().any(|count| *count > 0) {
            let passage =
                Passage { source: source(), text: text::shorten(text.trim(), 2 * PASSAGE_BYTES[1]).into_owned() };
            self.candidates.push(Candidate { passage, counts, weight });
        }
    }

    fn add_document(&mut self, terms: &Terms, file: &ReadPath, weight: f64) {
        let Ok(bytes) =
            file.read(LARGEST_DOCUMENT).map(|bytes| if text::is_binary(&bytes) { Vec::new() } else { bytes })
        else {
            return;
        };
        let text = text::decode(&bytes);
        let (mut passage, mut start, mut title, mut is_rendered, mut has_prose) =
            (String::new(), 1, Vec::new(), false, false);
        for (index, line) in text.lines().chain(["# "]).enumerate() {
            let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
            if has_prose && (is_heading || passage.len() > PASSAGE_BYTES[usize::from(!line.trim().is_empty())]) {
                self.add(terms, || format!("{}:{start}", file.shown()), &title, &std::mem::take(&mut passage), weight);
                has_prose = false;
            }
            // Our rendered block repeats the rules, which are read at their source.
            if line.starts_with("<!-- higpertext:rules:") {
                is_rendered = line.contains(":start");
            } else if !is_rendered && (!passage.is_empty() || !line.trim().is_empty()) {
                start = if passage.is_empty() { index + 1 } else { start };
                title = if is_heading { terms.counts(line) } else { title };
                has_prose |= !is_heading && !line.trim().is_empty();
                passage.extend([line, "\n"]);
            }
        }
    }

    fn ranked(self, terms: &Terms) -> Vec<Passage> {
        let (total, usual) = (self.passages as f64, self.bytes as f64 / self.passages.max(1) as f64);
        let rarity = |term: usize| {
            let having = self.candidates.iter().filter(|candidate| candidate.counts[term] > 0).count() as f64;
            (1.0 + (total - having + 0.5) / (having + 0.5)).ln()
        };
        let rarities: Vec<f64> = (0..terms.len()).map(rarity).collect();
        let score = |candidate: &Candidate| {
            let damping = 1.2 * (0.25 + 0.75 * candidate.passage.text.len() as f64 / usual);
            let parts = candidate
                .counts
                .iter()
                .zip(&rarities)
                .map(|(count, rarity)| rarity * f64::from(*count) / (f64::from(*count) + damping));
            candidate.weight * parts.sum::<f64>()
        };
        let mut scored: Vec<_> =
            self.candidates.into_iter().map(|candidate| (score(&candidate), candidate.passage)).collect();
        scored.sort_by(|left, right| right.0.total_cmp(&left.0).then_with(|| left.1.source.cmp(&right.1.source)));
        let least = scored.first().map_or(0.0, |(best, _)| best * 0.35);
        scored.into_iter().take_while(|(score, _)| *score >= least).map(|(_, passage)| passage).collect()
    }
}

impl KnowledgeAsker for Handlers {
    fn run(call: &Call<'_>, input: KnowledgeAskerInput) -> Result<Reply<KnowledgeAskerOutput>> {
        let (terms, mut warnings) = (Terms::of(&input.query), Vec::new());
        if terms.len() == 0 {
            return Err(Failure::invalid("`query` has no words. Ask a question, or give keywords."));
        }
        let mut corpus = documents(call, &terms)?;
        for entry in memory::entries(call, &mut warnings)? {
            corpus.add(&terms, || entry.source.clone(), &[], &entry.text(), RECORDED_WEIGHT);
        }
        for (source, fact) in truth::facts(call, &mut warnings)? {
            corpus.add(&terms, || source, &[], &fact.text(), RECORDED_WEIGHT);
        }
        let profile = &call.settings.profile;
        profile
            .rules
            .iter()
            .for_each(|rule| corpus.add(&terms, || format!("profile {}", profile.name), &[], rule, 1.0));
        pages_in(call, ".higpertext/rules")?.iter().for_each(|rule| corpus.add_document(&terms, rule, RECORDED_WEIGHT));
        let (mut page, mut seen) = (call.page(), HashSet::new());
        let distinct = corpus.ranked(&terms).into_iter().filter(|passage| seen.insert(passage.text.clone()));
        let answers: Vec<_> = distinct.take(input.limit).take_while(|passage| page.reserve(&[passage])).collect();
        let summary = match answers.len() {
            0 => format!(
                "[NOT FOUND] The project's memory, rules and docs do not say. Ask {}, and record the answer.",
                owners(call)
            ),
            count => format!("{}, best first", counted(count, "passage")),
        };
        let body: Vec<_> = answers.iter().map(|passage| format!("[{}]\n{}", passage.source, passage.text)).collect();
        Ok(Reply::new(summary, KnowledgeAskerOutput { answers }).with_body(body.join("\n\n")).with_warnings(warnings))
    }
}

fn documents(call: &Call<'_>, terms: &Terms) -> Result<Corpus> {
    let wanted = |path: &str, is_folder: bool| match is_folder {
        true => {
            !is_dependencies(path)
                && !is_an_assistants(path)
                && ![".higpertext", ".memory/entries", ".memory/truth"].contains(&path)
        }
        false => DOCUMENTS.iter().any(|known| known.eq_ignore_ascii_case(extension_of(path))),
    };
    let Ok(root) = call.readable(".") else { return Ok(Corpus::default()) };
    let parts = root
        .walk(call, Reach::Readable, wanted, Corpus::default, |corpus, file| corpus.add_document(terms, &file, 1.0))?;
    Ok(parts.into_iter().fold(Corpus::default(), |mut all, part| {
        all.candidates.extend(part.candidates);
        Corpus { passages: all.passages + part.passages, bytes: all.bytes + part.bytes, ..all }
    }))
}

fn owners(call: &Call<'_>) -> String {
    let read = |path: &&str| call.readable(path).ok()?.text_if_present().ok()?;
    let listed = [".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"].iter().find_map(read).unwrap_or_default();
    let of_everything = listed.lines().rev().find_map(|line| line.trim().strip_prefix("* "));
    of_everything.map_or("the user".to_owned(), |owners| {
        format!("the user or the code owners ({})", text::shorten(owners.trim(), 200))
    })
}
