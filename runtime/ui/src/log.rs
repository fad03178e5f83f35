//! The audit log in small, in memory. Indexes in the database would slow down every call that writes to it.

use std::collections::HashMap;

use htx_core::Result;
use htx_core::store::{Query, Store};

#[derive(Clone, Copy)]
pub struct Entry {
    pub id: i64,
    pub at: i64,
    /// Its project, client, action and outcome.
    words: [u32; 4],
    pub tokens: u32,
    pub is_call: bool,
    pub is_stopped: bool,
}

#[derive(Default)]
pub struct Log {
    entries: Vec<Entry>,
    words: [HashMap<Box<str>, u32>; 4],
}

impl Log {
    pub fn catch_up(&mut self, store: &Store) -> Result<()> {
        let after = self.entries.last().map_or(0, |last| last.id);
        let oldest = store.each_brief(after, |brief| {
            let (texts, tokens) =
                ([brief.project, brief.client, brief.action, brief.outcome], brief.tokens.try_into().unwrap_or(0));
            let words = std::array::from_fn(|place| {
                let (known, next) = (self.words[place].get(texts[place]).copied(), self.words[place].len() as u32);
                known.unwrap_or_else(|| *self.words[place].entry(texts[place].into()).or_insert(next))
            });
            self.entries.push(Entry {
                id: brief.id,
                at: brief.at,
                words,
                tokens,
                is_call: brief.is_call,
                is_stopped: brief.is_stopped,
            });
        })?;
        self.entries.drain(..self.entries.partition_point(|entry| entry.id < oldest));
        Ok(())
    }

    /// The newest first. The query's text does not count here.
    pub fn matching(&self, query: &Query) -> impl Iterator<Item = &Entry> + Clone {
        let texts = [&query.project, &query.client, &query.action, &query.outcome];
        let wanted: [Option<u32>; 4] = std::array::from_fn(|place| {
            texts[place].as_deref().map(|text| self.words[place].get(text).copied().unwrap_or(u32::MAX))
        });
        let since = query.since;
        self.entries.iter().rev().filter(move |entry| {
            entry.at >= since
                && wanted.iter().zip(entry.words).all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == own))
        })
    }

    /// The clients and the actions, for suggestions.
    pub fn choices(&self) -> [Vec<&str>; 2] {
        [1, 2].map(|place| {
            let mut words =
                Vec::from_iter(self.words[place].keys().map(|word| &**word).filter(|word| !word.is_empty()).take(300));
            words.sort_unstable();
            words
        })
    }
}
