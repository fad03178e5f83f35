//! The statistics of one column, in one pass and bounded memory.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde_json::{Map, json};

use crate::types::Type;
use crate::value::{Value, clipped};

/// Up to this many distinct values every figure is exact.
pub const MOST_DISTINCT: usize = 50_000;
const MOST_SAMPLED: usize = 50_000;
const LONGEST_TEXT: usize = 100;
const TOP: usize = 5;
/// Fewer sightings in the sample may be chance.
const LEAST_SAMPLED: u64 = 10;
const HASHER: FixedState = FixedState::with_seed(0);

#[derive(Clone)]
enum Kept {
    Plain(Value<'static>),
    Text(Box<str>),
}

impl Kept {
    fn of(value: Value<'_>) -> Self {
        value.detached().map_or_else(|text| Self::Text(clipped(text, LONGEST_TEXT).into()), Self::Plain)
    }

    fn value(&self) -> Value<'_> {
        match self {
            Self::Plain(value) => *value,
            Self::Text(text) => Value::Text(text),
        }
    }
}

#[inline]
fn order(left: Value<'_>, right: Value<'_>) -> Ordering {
    left.partial_cmp(&right).unwrap_or(Ordering::Equal)
}

#[inline]
fn hash(value: Value<'_>) -> u64 {
    match value {
        Value::Null => 0,
        Value::Boolean(truth) => HASHER.hash_one(u64::from(truth)),
        Value::Integer(number) => HASHER.hash_one(number),
        // Adding zero makes -0 and 0 one value.
        Value::Float(number) => HASHER.hash_one((number + 0.0).to_bits()),
        Value::Moment(at, _) => HASHER.hash_one(at),
        Value::Text(text) => HASHER.hash_one(text),
    }
}

#[derive(Default)]
pub struct Tally {
    nulls: u64,
    count: u64,
    range: Option<(Kept, Kept)>,
    /// Sums are of the distances from the first number, which keeps their precision.
    origin: f64,
    sum: f64,
    squares: f64,
    /// The counts of the hashes that end in `rarity` zeros. The values are apart, so that this stays in the cache.
    distinct: HashMap<u64, u64>,
    /// While `rarity` is zero, each hash with its value.
    values: Vec<(u64, Kept)>,
    rarity: u32,
    /// The values of the rows whose lot ends in `thinning` zeros, with their lots and hashes.
    sample: Vec<(u64, u64, Kept)>,
    thinning: u32,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, value: Value<'_>) {
        if matches!(value, Value::Null) {
            self.nulls += 1;
            return;
        }
        if let Some(number) = value.number() {
            self.origin = if self.count == 0 && number.is_finite() { number } else { self.origin };
            let distance = number - self.origin;
            (self.sum, self.squares) = (self.sum + distance, self.squares + distance * distance);
        }
        self.count += 1;
        let hash = hash(value);
        if self.rarity > 0 {
            self.draw(self.count, hash, value);
        }
        let is_counted = hash.trailing_zeros() >= self.rarity;
        if is_counted && let Some(count) = self.distinct.get_mut(&hash) {
            *count += 1;
            return;
        }
        match &mut self.range {
            None => self.range = Some((Kept::of(value), Kept::of(value))),
            Some((low, _)) if order(value, low.value()).is_lt() => *low = Kept::of(value),
            Some((_, high)) if order(value, high.value()).is_gt() => *high = Kept::of(value),
            _ => {}
        }
        if is_counted {
            self.distinct.insert(hash, 1);
            self.values.extend((self.rarity == 0).then(|| (hash, Kept::of(value))));
            if self.distinct.len() > MOST_DISTINCT {
                self.count_fewer();
            }
        }
    }

    #[inline]
    fn draw(&mut self, number: u64, hash: u64, value: Value<'_>) {
        let lot = FixedState::with_seed(1).hash_one(number);
        if lot.trailing_zeros() >= self.thinning {
            self.sample.push((lot, hash, Kept::of(value)));
            if self.sample.len() > MOST_SAMPLED {
                self.thinning += 1;
                self.sample.retain(|(lot, ..)| lot.trailing_zeros() >= self.thinning);
            }
        }
    }

    #[cold]
    fn count_fewer(&mut self) {
        let (counts, values) = (std::mem::take(&mut self.distinct), std::mem::take(&mut self.values));
        // Until now the counts were all that was needed, so the sample starts from them.
        let rows = values.iter().flat_map(|(hash, value)| (0..counts[hash]).map(move |_| (*hash, value.value())));
        rows.zip(1..).for_each(|((hash, value), number)| self.draw(number, hash, value));
        self.rarity += 2;
        self.distinct.extend(counts.into_iter().filter(|(hash, _)| hash.trailing_zeros() >= self.rarity));
    }

    pub fn report(mut self, kind: Type) -> Map<String, serde_json::Value> {
        let (is_exact, distinct) = (self.rarity == 0, ((self.distinct.len() as u64) << self.rarity).min(self.count));
        let mut report = Map::new();
        let mut say = |name: &str, value: serde_json::Value| _ = report.insert(name.to_owned(), value);
        say("type", json!(kind.name()));
        say("nulls", json!(self.nulls));
        say("distinct", json!(distinct));
        let Some((low, high)) = &self.range else { return report };
        say("min", low.value().json(usize::MAX));
        say("max", high.value().json(usize::MAX));
        if low.value().number().is_some() {
            let count = self.count as f64;
            // The last digits are rounding.
            let rounded =
                |number: f64| Value::Float(format!("{number:.13e}").parse().unwrap_or(number)).json(usize::MAX);
            say("mean", rounded(self.origin + self.sum / count));
            if self.count > 1 {
                let spread = (self.squares - self.sum * self.sum / count) / (count - 1.0);
                say("std", rounded(if spread < 0.0 { 0.0 } else { spread.sqrt() }));
            }
        }
        if !is_exact {
            self.distinct.clear();
            for (_, hash, value) in self.sample {
                let count = self.distinct.entry(hash).or_default();
                self.values.extend((*count == 0).then_some((hash, value)));
                *count += 1;
            }
        }
        let mut counts: Vec<_> = self.values.iter().map(|(hash, value)| (self.distinct[hash], value.value())).collect();
        let mut estimated = vec!["distinct"];
        if matches!(kind, Type::Integer(_) | Type::Float(_) | Type::Moment(..)) {
            counts.sort_unstable_by(|left, right| order(left.1, right.1));
            say("quartiles", json!([0.25, 0.5, 0.75].map(|share| quantile(&counts, share).json(usize::MAX))));
            estimated.push("quartiles");
        }
        counts.retain(|(count, _)| *count >= if is_exact { 2 } else { LEAST_SAMPLED });
        counts.sort_unstable_by(|left, right| right.0.cmp(&left.0).then_with(|| order(left.1, right.1)));
        let scale = if is_exact { 0 } else { self.thinning };
        say(
            "top",
            counts.iter().take(TOP).map(|(count, value)| json!([value.json(usize::MAX), count << scale])).collect(),
        );
        estimated.push("top");
        if !is_exact {
            say("estimated", json!(estimated));
        }
        report
    }
}

/// Of sorted values and their counts. Between two numbers it is interpolated, and of two dates it is the earlier.
fn quantile<'a>(counts: &[(u64, Value<'a>)], share: f64) -> Value<'a> {
    let rank = counts.iter().map(|(count, _)| count).sum::<u64>().saturating_sub(1) as f64 * share;
    let at = |rank: f64| {
        let mut passed = 0;
        counts
            .iter()
            .find(|(count, _)| (passed += count, passed as f64 > rank).1)
            .map_or(Value::Null, |(_, value)| *value)
    };
    let (below, above) = (at(rank.floor()), at(rank.ceil()));
    match below.number().zip(above.number()) {
        Some((low, high)) if low != high => Value::Float(low + (high - low) * rank.fract()),
        _ => below,
    }
}
