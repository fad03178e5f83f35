//! A document's headings are its skeleton, and its sections its symbols.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::{Outline, Symbol};

pub fn outline(source: &str) -> Outline {
    let (mut headings, mut is_inside, mut counted) = (Vec::<(usize, usize, String)>::new(), false, (0, 1));
    for (event, span) in Parser::new_ext(source, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match (event, headings.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                counted = (span.start, counted.1 + source[counted.0..span.start].matches('\n').count());
                headings.push((counted.1, level as usize, String::new()));
                is_inside = true;
            }
            (Event::End(TagEnd::Heading(_)), _) => is_inside = false,
            (Event::Text(text) | Event::Code(text), Some((.., title))) if is_inside => *title += &text,
            _ => {}
        }
    }
    let (end, mut symbols, mut open) = (source.lines().count() + 1, Vec::<Symbol>::new(), Vec::<(usize, usize)>::new());
    for (line, level, title) in &headings {
        while let Some((_, closed)) = open.pop_if(|(outer, _)| *outer >= *level) {
            symbols[closed].lines.end = *line;
        }
        let name = open.last().map_or_else(|| title.clone(), |(_, outer)| format!("{}.{title}", symbols[*outer].name));
        open.push((*level, symbols.len()));
        symbols.push(Symbol { name, kind: "section".to_owned(), lines: *line..end, line: *line, has_body: true });
    }
    let lines =
        headings.into_iter().map(|(line, level, title)| (line, format!("{} {title}", "#".repeat(level)))).collect();
    Outline { lines, symbols, has_errors: false }
}
