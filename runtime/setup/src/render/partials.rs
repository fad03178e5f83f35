//! Checks on a project's own templates for what would overflow the stack, and so end the process.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use htx_core::text::pattern;
use regex::Regex;

const DEEPEST: usize = 30;

static TAG: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)\{\{~?\s*(.*?)\}\}"));

/// Each tag's place and what is in it, less comments.
fn tags(text: &str) -> impl Iterator<Item = (usize, &str)> {
    TAG.captures_iter(text)
        .filter_map(|tag| tag.get(1))
        .map(|inside| (inside.start(), inside.as_str()))
        .filter(|(_, tag)| !tag.starts_with('!'))
}

fn partials(text: &str) -> impl Iterator<Item = (usize, &str)> {
    tags(text).filter_map(|(place, tag)| {
        Some((
            place,
            tag.trim_start_matches('#')
                .trim_start()
                .strip_prefix('>')?
                .split_whitespace()
                .next()?
                .trim_matches(['"', '\'', '[', ']', '~']),
        ))
    })
}

fn leads_to(from: &str, goal: &str, all: &BTreeMap<&str, &str>, seen: &mut BTreeSet<String>) -> bool {
    from == goal
        || (seen.insert(from.to_owned())
            && partials(all.get(from).unwrap_or(&"")).any(|(_, next)| leads_to(next, goal, all, seen)))
}

/// The place of the first problem in the template `name`, and what it is. `all` has every template's text.
pub fn problem(name: &str, text: &str, all: &BTreeMap<&str, &str>) -> Option<(usize, String)> {
    let mut depth = 0_usize;
    for (place, tag) in tags(text) {
        depth = (depth + usize::from(tag.starts_with(['#', '^']))).saturating_sub(usize::from(tag.starts_with('/')));
        if depth > DEEPEST || tag.matches(['(', '[', '{']).count() > 2 * DEEPEST {
            return Some((place, format!("it nests over {DEEPEST} levels deep.")));
        } else if tag.trim_start_matches('#').trim_start().starts_with('*') {
            return Some((place, "inline partials are not supported. Put it in a file of its own.".to_owned()));
        }
    }
    partials(text).find_map(|(place, partial)| match all.contains_key(partial) {
        false => {
            Some((place, format!("no template is named `{partial}`. {}", htx_spec::choices_hint(partial, all.keys()))))
        }
        true => leads_to(partial, name, all, &mut BTreeSet::new())
            .then(|| (place, format!("it includes itself, through `{partial}`."))),
    })
}
