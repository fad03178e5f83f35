//! Outlines and symbols of source files. What is particular to a language is in `queries/`.
//!
//! A query's captures: `@elide` hides a body, `@elide.long` hides a value of many lines, and `@keep` shows a part of
//! either after all. `@definition.KIND` with `@name`, and perhaps `@owner`, is a symbol. `@scope` with `@name` only
//! qualifies the symbols inside it.

mod code;
mod languages;
mod macros;
mod markdown;
mod skeleton;
mod uses;

use std::ops::Range;

pub use languages::Language;
pub use uses::{Facts, Manner, Use};

/// A tree takes tens of times the memory of its source.
pub const LARGEST_SOURCE: u64 = 2 << 20;

pub struct Outline {
    /// The lines that a skeleton shows, each with its number.
    pub lines: Vec<(usize, String)>,
    pub symbols: Vec<Symbol>,
    pub has_errors: bool,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Symbol {
    /// With what encloses it, as in `Type.method`.
    pub name: String,
    pub kind: String,
    /// From 1, with the comments and attributes above it.
    pub lines: Range<usize>,
    /// The line of its name.
    pub line: usize,
    /// A signature in a header or an interface has none.
    pub has_body: bool,
}

impl Symbol {
    pub fn own_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn owner(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(owner, _)| owner)
    }

    /// Whether `wanted` is its name, or the last parts of that.
    pub fn is_named(&self, wanted: &str) -> bool {
        ends_with(&self.name, wanted)
    }

    pub fn is_callable(&self) -> bool {
        ["function", "method"].contains(&self.kind.as_str())
    }
}

fn ends_with(name: &str, wanted: &str) -> bool {
    name.strip_suffix(wanted).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// A name as a caller gives it, spelled as a symbol's is.
pub fn plain_name(given: &str) -> String {
    let given = given.trim().trim_end_matches("()");
    // Go writes `(*Cart).total`.
    dotted(&given.strip_prefix('(').map_or(given.to_owned(), |rest| rest.trim_start_matches('*').replacen(')', "", 1)))
}

impl Language {
    /// `None` if parsing was given up, because it took too long or `should_stop` said so.
    pub fn outline(&self, source: &str, should_stop: &dyn Fn() -> bool) -> Option<Outline> {
        match self.grammar() {
            Some((grammar, query)) => code::outline(&grammar, query, source, should_stop).map(|(outline, _)| outline),
            None => Some(markdown::outline(source)),
        }
    }

    /// Its symbols and the names that it uses.
    pub fn facts(&self, source: &str, should_stop: &dyn Fn() -> bool) -> Option<Facts> {
        match self.grammar() {
            Some((grammar, query)) => code::outline(&grammar, query, source, should_stop)
                .map(|(outline, tree)| Facts::new(outline.symbols, &tree, source)),
            None => Some(Facts { symbols: markdown::outline(source).symbols, ..Facts::default() }),
        }
    }
}

impl Outline {
    /// The symbols that `wanted` names, in full or by its last parts. Letter case counts only where that helps.
    pub fn find(&self, wanted: &str) -> Vec<&Symbol> {
        let wanted = plain_name(wanted);
        // Ruby writes `Cart#total`.
        let is_spelled_so = self.symbols.iter().any(|symbol| symbol.name.ends_with(&wanted));
        let wanted = if is_spelled_so { wanted } else { wanted.replace('#', ".") };
        let tests: [&dyn Fn(&str) -> bool; 3] = [&|name| name == wanted, &|name| ends_with(name, &wanted), &|name| {
            ends_with(&name.to_lowercase(), &wanted.to_lowercase())
        }];
        let passing =
            |test: &dyn Fn(&str) -> bool| self.symbols.iter().filter(|symbol| test(&symbol.name)).collect::<Vec<_>>();
        let mut found = tests.into_iter().map(passing).find(|found| !found.is_empty()).unwrap_or_default();
        // A declaration adds nothing to its own definition.
        let defined: Vec<_> =
            found.iter().filter(|symbol| symbol.has_body).map(|symbol| (&symbol.name, &symbol.kind)).collect();
        found.retain(|symbol| {
            symbol.has_body || !defined.iter().any(|(name, _)| **name == symbol.name) || !symbol.is_callable()
        });
        found
    }
}

fn dotted(name: &str) -> String {
    name.replace("::", ".").replace("->", ".").replace('\\', ".")
}
