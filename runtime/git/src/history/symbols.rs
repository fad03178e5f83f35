//! Which symbols differ between two versions of a file.

use htx_syntax::Language;
use indexmap::IndexMap;

use crate::ChangedFile;

/// The lines that belong to each symbol and to none inside it. Overloads share an entry, and the rest has the empty name.
fn own_lines<'a>(
    language: &Language,
    source: &'a str,
    should_stop: &dyn Fn() -> bool,
) -> Option<IndexMap<String, Vec<&'a str>>> {
    let (symbols, lines) =
        (language.outline(source, should_stop)?.symbols, Vec::from_iter(source.lines().map(str::trim_end)));
    let (mut owners, mut texts) = (vec![0; lines.len() + 1], IndexMap::from([(String::new(), Vec::new())]));
    for symbol in symbols {
        let place = texts.insert_full(format!("{} {}", symbol.kind, symbol.name), Vec::new()).0;
        let end = symbol.lines.end.min(owners.len());
        owners[symbol.lines.start.min(end)..end].fill(place);
    }
    lines
        .into_iter()
        .zip(&owners[1..])
        .filter(|(line, _)| !line.is_empty())
        .for_each(|(line, owner)| texts[*owner].push(line));
    Some(texts)
}

pub fn compare(
    language: &Language,
    sides: [&str; 2],
    file: &mut ChangedFile,
    should_stop: &dyn Fn() -> bool,
) -> Option<()> {
    let (old, new) = (own_lines(language, sides[0], should_stop)?, own_lines(language, sides[1], should_stop)?);
    for (name, lines) in new.iter().chain(old.iter().filter(|(name, _)| !new.contains_key(*name))).skip(1) {
        let list = match (old.get(name), new.get(name)) {
            (None, _) => &mut file.added,
            (_, None) => &mut file.removed,
            (before, after) if before != after => &mut file.changed,
            _ => continue,
        };
        list.push(htx_core::text::shorten(name, 120).into_owned());
        // Rust keeps its unit tests beside the code.
        file.is_test |=
            lines.iter().map(|line| line.trim_start()).any(|line| line.starts_with("#[") && line.ends_with("test]"));
    }
    if old[0] != new[0] && sides.iter().all(|side| !side.is_empty()) {
        file.changed.push("(lines outside any symbol)".to_owned());
    }
    Some(())
}
