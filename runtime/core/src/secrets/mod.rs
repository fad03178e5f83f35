//! Recognising secrets in text. It contacts nobody.

pub mod changes;
pub mod excerpts;
pub mod findings;
pub mod passwords;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use htx_spec::secrets::SecretRule;
use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

use crate::builtin::compiled;

pub const MASK: &str = "[masked]";
pub const SHORTEST_MASKED_VALUE: usize = 6;
/// How far from its keyword a match may reach.
const BEFORE: usize = 160;
const AFTER: usize = 1_200;
const AFTER_MULTILINE: usize = 16_000;
/// The keyword automaton takes milliseconds to build, which only this much text repays.
const BYTES_WORTH_AN_AUTOMATON: usize = 64 * 1024;
const PLACEHOLDER_PARTS: [&str; 12] = [
    "example",
    "xxxxx",
    "your_",
    "your-",
    "placeholder",
    "changeme",
    "change-me",
    "change_me",
    "redacted",
    "000000000",
    "[masked",
    "abcdefgh",
];
const PLACEHOLDERS: [&str; 10] =
    ["password", "passwd", "secret", "postgres", "admin", "guest", "token", "mypassword", "pass123", "password123"];

pub struct Detector {
    pub rules: Vec<SecretRule>,
    /// Each is compiled when its keyword first appears.
    patterns: Vec<OnceLock<Regex>>,
    /// The rule of each keyword.
    owners: Vec<usize>,
    keywords: OnceLock<AhoCorasick>,
    bytes_seen: AtomicUsize,
}

pub static DETECTOR: LazyLock<Detector> = LazyLock::new(|| {
    let rules: Vec<SecretRule> = compiled(htx_macros::definitions!("secret-rules"));
    let owners = rules.iter().enumerate().flat_map(|(index, rule)| rule.keywords.iter().map(move |_| index)).collect();
    let patterns = rules.iter().map(|_| OnceLock::new()).collect();
    Detector { rules, patterns, owners, keywords: Default::default(), bytes_seen: AtomicUsize::new(0) }
});

pub struct Secret {
    pub rule: &'static SecretRule,
    pub span: Range<usize>,
}

/// Which rules to use. A wrong guess is cheap in a log, and harmful in code that a model is reading.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    KnownFormats,
    All,
}

impl Detector {
    /// Each keyword in `text`, as its rule and its place. Those of one rule come in order.
    fn hits(&self, text: &[u8]) -> Vec<(usize, Range<usize>)> {
        let words = self.rules.iter().flat_map(|rule| &rule.keywords);
        let cost = text.len() + 256;
        if self.bytes_seen.fetch_add(cost, Ordering::Relaxed) + cost < BYTES_WORTH_AN_AUTOMATON {
            let lower = text.to_ascii_lowercase();
            // Preparing a search costs more than it takes, and few words have all their pairs of letters in the text.
            let (mut hits, mut pairs) = (Vec::new(), [false; 4096]);
            let place = |pair: &[u8]| usize::from(pair[0] & 63) << 6 | usize::from(pair[1] & 63);
            lower.windows(2).for_each(|pair| pairs[place(pair)] = true);
            let may_occur = |(word, _): &(&String, &usize)| word.as_bytes().windows(2).all(|pair| pairs[place(pair)]);
            for (word, owner) in words.zip(&self.owners).filter(may_occur) {
                hits.extend(memchr::memmem::find_iter(&lower, word).map(|start| (*owner, start..start + word.len())));
            }
            hits.sort_by_key(|(_, place)| place.end);
            return hits;
        }
        let build = || {
            AhoCorasick::builder()
                .ascii_case_insensitive(true)
                .kind(Some(AhoCorasickKind::DFA))
                .build(words)
                .expect("a few hundred words fit")
        };
        self.keywords
            .get_or_init(build)
            .find_overlapping_iter(text)
            .map(|hit| (self.owners[hit.pattern().as_usize()], hit.range()))
            .collect()
    }

    /// Every match of every rule, also where several cover the same text.
    pub fn matches(&'static self, text: &[u8], rules: Rules) -> Vec<Secret> {
        let (mut found, mut searched_to) = (Vec::new(), std::collections::HashMap::new());
        for (index, hit) in self.hits(text) {
            let rule = &self.rules[index];
            if (rule.guess && rules == Rules::KnownFormats)
                || searched_to.get(&index).is_some_and(|end| hit.end <= *end)
            {
                continue;
            }
            let window = window(text, hit.clone(), rule);
            // A window that ends with its line has covered each keyword in it; a cut one, those well before the cut.
            let is_whole = window.end == text.len() || text[window.end] == b'\n';
            searched_to.insert(
                index,
                match (rule.next_line, is_whole && !rule.multiline) {
                    (true, _) => hit.end,
                    (_, true) => window.end,
                    _ => hit.end + AFTER / 4,
                },
            );
            if rule.needs.is_some_and(|needed| !text[window.clone()].contains(&(needed as u8))) {
                continue;
            }
            let pattern = self.patterns[index].get_or_init(|| {
                RegexBuilder::new(&rule.regex()).unicode(false).build().expect("every rule is tested on its examples")
            });
            for secret in pattern.captures_iter(&text[window.clone()]).filter_map(|captured| captured.get(1)) {
                if is_plausible(rule, secret.as_bytes()) {
                    found.push(Secret { rule, span: window.start + secret.start()..window.start + secret.end() });
                }
            }
        }
        found
    }

    /// In order, and each stretch of text once, under the most telling rule.
    pub fn find(&'static self, text: &[u8], rules: Rules) -> Vec<Secret> {
        let mut found = self.matches(text, rules);
        found.sort_by_key(|secret| secret.span.start);
        let rank = |secret: &Secret| (!secret.rule.guess, secret.rule.severity, secret.span.len());
        found.dedup_by(|next, kept| {
            let overlaps = next.span.start < kept.span.end;
            if overlaps {
                kept.rule = if rank(next) > rank(kept) { next.rule } else { kept.rule };
                kept.span.end = kept.span.end.max(next.span.end);
            }
            overlaps
        });
        found
    }
}

fn window(text: &[u8], keyword: Range<usize>, rule: &SecretRule) -> Range<usize> {
    let start = keyword.start.saturating_sub(BEFORE);
    let start = memchr::memrchr(b'\n', &text[start..keyword.start]).map_or(start, |newline| start + newline + 1);
    let end = text.len().min(
        keyword.end
            + if rule.multiline {
                AFTER_MULTILINE
            } else if rule.next_line {
                AFTER / 4
            } else {
                AFTER
            },
    );
    let line_end =
        memchr::memchr_iter(b'\n', &text[keyword.end..end]).nth(rule.next_line.into()).filter(|_| !rule.multiline);
    start..line_end.map_or(end, |newline| keyword.end + newline)
}

fn is_plausible(rule: &SecretRule, secret: &[u8]) -> bool {
    let lower = String::from_utf8_lossy(&secret[..secret.len().min(100)]).to_lowercase();
    let is_placeholder =
        PLACEHOLDER_PARTS.iter().any(|part| lower.contains(part)) || PLACEHOLDERS.contains(&lower.as_str());
    !is_placeholder && entropy(secret) >= rule.entropy && (!rule.guess || looks_random(secret))
}

fn entropy(bytes: &[u8]) -> f64 {
    let mut counts = [0_u32; 256];
    bytes.iter().for_each(|byte| counts[usize::from(*byte)] += 1);
    let shares = counts.iter().filter(|count| **count > 0).map(|count| f64::from(*count) / bytes.len() as f64);
    shares.map(|share| -share * share.log2()).sum()
}

/// Names and phrases run in long stretches of one kind of character. Random text keeps switching, and has digits.
pub fn looks_random(bytes: &[u8]) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let plain: Vec<_> = bytes.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(kind).collect();
    // A capital that starts a word is no switch.
    let switches =
        plain.windows(2).filter(|pair| pair[0] != pair[1] && !(pair[0].1 && pair[1] == (false, false))).count();
    bytes.iter().any(u8::is_ascii_digit) && switches * 10 >= bytes.len() * 3 - bytes.len().min(40) / 2
}

/// `text` with each secret replaced by [`MASK`].
pub fn redact(text: &str, rules: Rules) -> Cow<'_, str> {
    let found = DETECTOR.find(text.as_bytes(), rules);
    if found.is_empty() {
        return text.into();
    }
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for Secret { span, .. } in found {
        masked += &text[from..text.floor_char_boundary(span.start).max(from)];
        masked += MASK;
        from = text.ceil_char_boundary(span.end);
    }
    (masked + &text[from..]).into()
}

/// `text` less each of these known secrets. A very short one would mask ordinary words.
pub fn without_values(text: String, values: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let telling = values.into_iter().filter(|value| value.as_ref().len() >= SHORTEST_MASKED_VALUE);
    telling.fold(text, |text, value| text.replace(value.as_ref(), MASK))
}

/// Masks `text` in place, and returns whether it changed.
pub fn redact_in_place(text: &mut String, rules: Rules) -> bool {
    let Cow::Owned(masked) = redact(text, rules) else { return false };
    *text = masked;
    true
}

/// The same for each string in `value`.
pub fn redact_value(value: &mut Value, rules: Rules) -> bool {
    let all = |values: &mut dyn Iterator<Item = &mut Value>| {
        values.filter_map(|value| redact_value(value, rules).then_some(())).count() > 0
    };
    match value {
        Value::String(text) => redact_in_place(text, rules),
        Value::Array(items) => all(&mut items.iter_mut()),
        Value::Object(fields) => all(&mut fields.values_mut()),
        _ => false,
    }
}
