//! What a file must hold for a pattern to match in it.

use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::grams;

/// Of the texts that a part of a pattern can match, before they are no longer listed.
const MOST_TEXTS: usize = 8;
/// Looking up more takes longer than it saves.
const MOST_PARTS: usize = 200;

pub enum Need {
    Grams(Vec<u32>),
    All(Vec<Need>),
    Any(Vec<Need>),
}

const NOTHING: Need = Need::All(Vec::new());

/// Every text that `pattern` matches, in lower case, if they are few.
fn texts(pattern: &Hir) -> Option<Vec<String>> {
    let folded = |text: &str| grams::without_twins(text).to_ascii_lowercase();
    let mut texts: Vec<String> = match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![folded(std::str::from_utf8(&literal.0).ok()?)],
        HirKind::Class(class) => {
            let class = match class {
                Class::Unicode(class) => class.clone(),
                Class::Bytes(class) => class.to_unicode_class()?,
            };
            let letters: Vec<char> =
                class.iter().flat_map(|range| range.start()..=range.end()).take(3 * MOST_TEXTS + 1).collect();
            (letters.len() <= 3 * MOST_TEXTS)
                .then(|| letters.iter().map(|letter| folded(letter.encode_utf8(&mut [0; 4]))).collect())?
        }
        HirKind::Capture(group) => texts(&group.sub)?,
        HirKind::Repetition(repeated) if repeated.max == Some(1) => {
            [texts(&repeated.sub)?, vec![String::new()]].concat()
        }
        HirKind::Repetition(_) => return None,
        HirKind::Concat(parts) => {
            parts.iter().try_fold(vec![String::new()], |starts, part| joined(&starts, &texts(part)?))?
        }
        HirKind::Alternation(parts) => parts.iter().map(texts).collect::<Option<Vec<_>>>()?.concat(),
    };
    texts.sort();
    texts.dedup();
    Some(texts).filter(|texts| texts.len() <= MOST_TEXTS)
}

fn joined(starts: &[String], ends: &[String]) -> Option<Vec<String>> {
    let all = || starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}"))).collect();
    (starts.len() * ends.len() <= MOST_TEXTS).then(all)
}

impl Need {
    pub fn any_of(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::Any(texts.into_iter().map(|text| Self::Grams(grams::of_part(text.as_ref()))).collect())
    }

    pub fn of_pattern(pattern: &str, is_regex: bool, case_sensitive: bool) -> Self {
        if !is_regex && (case_sensitive || pattern.is_ascii()) {
            return Self::any_of([pattern]);
        }
        let pattern = if is_regex { pattern.to_owned() } else { regex_syntax::escape(pattern) };
        let parsed = ParserBuilder::new().utf8(false).case_insensitive(!case_sensitive).build().parse(&pattern);
        parsed.ok().map(|parsed| Self::of(&parsed)).filter(|need| need.parts() <= MOST_PARTS).unwrap_or(NOTHING)
    }

    fn parts(&self) -> usize {
        if let Self::All(parts) | Self::Any(parts) = self { parts.iter().map(Self::parts).sum() } else { 1 }
    }

    fn of(pattern: &Hir) -> Self {
        match pattern.kind() {
            HirKind::Capture(group) => Self::of(&group.sub),
            HirKind::Repetition(repeated) if repeated.min > 0 => Self::of(&repeated.sub),
            HirKind::Alternation(parts) => Self::Any(parts.iter().map(Self::of).collect()),
            HirKind::Concat(parts) => {
                let (mut needs, mut run) = (Vec::new(), vec![String::new()]);
                for (part, own) in parts.iter().map(|part| (part, texts(part))) {
                    match own.as_ref().and_then(|own| joined(&run, own)) {
                        Some(longer) => run = longer,
                        None => {
                            needs.extend([Self::any_of(&run)].into_iter().chain(own.is_none().then(|| Self::of(part))));
                            run = own.unwrap_or_else(|| vec![String::new()]);
                        }
                    }
                }
                needs.push(Self::any_of(run));
                Self::All(needs)
            }
            _ => texts(pattern).map_or(NOTHING, Self::any_of),
        }
    }
}
