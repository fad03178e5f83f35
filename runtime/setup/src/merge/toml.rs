//! Edits to TOML.

use std::ops::Range;

use htx_spec::{Document, Mistakes};
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::Text;
use super::tree::{Editor, Made, Member, Path, Slot};

pub struct Toml;

/// How a table is written, which decides where a key of it can go.
enum Home {
    Root,
    /// After this header.
    Header(Range<usize>),
    /// Inside these braces.
    Inline(Range<usize>),
}

fn dotted(path: &Path) -> String {
    let is_bare =
        |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    path.iter()
        .map(|key| if is_bare(key) { key.clone() } else { inline(&key.as_str().into()) })
        .collect::<Vec<_>>()
        .join(".")
}

/// On one line, so that the checkout's line ends cannot change a string.
pub fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(table) => format!(
            "{{ {} }}",
            table.iter().map(|(key, value)| pair(std::slice::from_ref(key), value)).collect::<Vec<_>>().join(", ")
        ),
        scalar => inline_json(scalar),
    }
}

/// JSON in which every string is also a TOML string.
pub fn inline_json(value: &Value) -> String {
    value.to_string().replace('\u{7f}', "\\u007f")
}

fn span_of(text: &Text, key: &str) -> Option<Range<usize>> {
    Some(lookup(DeTable::parse(&text.body).ok()?.get_ref(), &[key.to_owned()])?.1.span())
}

/// Adds `items` to the top-level list `key`, which is made if need be.
pub fn extend_list(text: &mut Text, key: &str, items: &[String]) {
    let lines: String = items.iter().map(|item| format!("\n  {},", inline(&item.as_str().into()))).collect();
    let Some(list) = span_of(text, key) else {
        // A heading stays on top. A comment directly above a key stays with that key.
        let comments: usize =
            text.body.split_inclusive('\n').take_while(|line| line.starts_with('#')).map(str::len).sum();
        let is_heading = text.body[comments..].lines().next().is_none_or(str::is_empty);
        return with_final_line_end(text, |text| {
            let top = if is_heading && comments > 0 { text.line_end(comments - 1) } else { start_of_keys(text) };
            text.splice(top..top, &format!("{key} = [{lines}\n]\n"));
        });
    };
    let (inside, end) = (list.start + 1, text.before_line_end(text.line_end(list.start)));
    match text.body[inside..end].trim_start().chars().next() {
        None | Some('#') => text.splice(end..end, &lines),
        Some(next) => {
            let words = Vec::from_iter(items.iter().map(|item| inline(&item.as_str().into()))).join(", ");
            text.splice(inside..inside, &(words + if next == ']' || items.is_empty() { "" } else { ", " }));
        }
    }
}

/// An editor's `#:schema` line must stay first.
fn start_of_keys(text: &Text) -> usize {
    if text.body.starts_with("#:") { text.line_end(0) } else { 0 }
}

/// Takes `item` out of the top-level list `key`. Comments stay.
pub fn remove_from_list(text: &mut Text, key: &str, item: &str) {
    let Ok(root) = DeTable::parse(&text.body) else { return };
    let items = lookup(root.get_ref(), &[key.to_owned()]).and_then(|(_, list)| list.get_ref().as_array());
    let spelled = |own: &Spanned<DeValue<'_>>| {
        let (span, mut gap) = (own.span(), &text.body[own.span().end..]);
        while let Some(comment) = gap.trim_start().strip_prefix('#') {
            gap = comment.trim_start_matches(|letter| letter != '\n');
        }
        let comma = gap
            .trim_start()
            .strip_prefix(',')
            .map(|rest| text.body.len() - rest.len() - 1..text.body.len() - rest.trim_start_matches(' ').len());
        let line = text.line_start(span.start)..text.line_end(span.end);
        let is_alone = text.body[line.clone()].trim().trim_end_matches(',') == &text.body[span.clone()];
        [if is_alone { line } else { span }].into_iter().chain(comma)
    };
    let spans = items
        .into_iter()
        .flat_map(|items| items.iter())
        .filter(|own| own.get_ref().as_str() == Some(item))
        .flat_map(spelled)
        .collect();
    text.delete_all(spans);
}

/// Adds `[[name]]` with the keys of `table` at the end.
pub fn append_to_tables(text: &mut Text, name: &str, table: &Value) {
    if let Some(list) = span_of(text, name)
        .filter(|span| text.body[span.start..].strip_prefix('[').is_some_and(|rest| !rest.starts_with('[')))
    {
        return text.splice(list.start + 1..list.start + 1, &format!("{}, ", inline(table)));
    }
    let lines: String = table
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| pair(std::slice::from_ref(key), value) + "\n")
        .collect();
    with_final_line_end(text, |text| text.splice(text.body.len()..text.body.len(), &format!("\n[[{name}]]\n{lines}")));
}

fn pair(key: &Path, value: &Value) -> String {
    format!("{} = {}", dotted(key), inline(value))
}

fn lookup<'t, 'i>(root: &'t DeTable<'i>, path: &Path) -> Option<(Range<usize>, &'t Spanned<DeValue<'i>>)> {
    let (first, rest) = path.split_first()?;
    let (key, value) = root.iter().find(|(key, _)| key.get_ref() == first)?;
    if rest.is_empty() { Some((key.span(), value)) } else { lookup(value.get_ref().as_table()?, rest) }
}

/// The innermost table on `path` that is written out, and how many keys of `path` lead to it.
fn home(text: &Text, path: &Path) -> (Home, usize) {
    let Ok(root) = DeTable::parse(&text.body) else { return (Home::Root, 0) };
    let written = |depth: usize| {
        let span = lookup(root.get_ref(), &path[..depth])?.1.span();
        match text.body.as_bytes().get(span.start)? {
            b'[' => Some((Home::Header(span), depth)),
            b'{' => Some((Home::Inline(span), depth)),
            _ => None,
        }
    };
    (1..=path.len()).rev().find_map(written).unwrap_or((Home::Root, 0))
}

/// Runs `edit` on a text whose last line is ended like the others, and leaves that line as it found it.
fn with_final_line_end(text: &mut Text, edit: impl FnOnce(&mut Text)) {
    let lacks_one = !text.body.is_empty() && !text.body.ends_with('\n');
    if lacks_one {
        text.body.push_str(text.eol);
    }
    edit(text);
    if lacks_one {
        text.body.truncate(text.before_line_end(text.body.len()));
    }
}

/// Appends `[path]` and `lines`, unless TOML forbids that header here.
fn append_table(text: &mut Text, path: &Path, lines: &str) -> bool {
    let (mut longer, end) = (text.clone(), text.body.len());
    longer.splice(end..end, &format!("{}[{}]\n{lines}", if end == 0 { "" } else { "\n" }, dotted(path)));
    let is_allowed = DeTable::parse(&longer.body).is_ok();
    if is_allowed {
        *text = longer;
    }
    is_allowed
}

fn insert(text: &mut Text, path: &Path, value: &Value, made: &mut Made) {
    let parent = &path[..path.len() - 1];
    let (place, depth) = home(text, parent);
    let line = pair(&path[depth..], value);
    if let Home::Inline(span) = &place {
        let is_empty = text.body[span.start + 1..span.end - 1].trim().is_empty();
        return text.splice(span.start + 1..span.start + 1, &format!(" {line}{}", if is_empty { "" } else { "," }));
    }
    let lines = |table: &serde_json::Map<_, _>| {
        table.iter().map(|(key, value)| pair(std::slice::from_ref(key), value) + "\n").collect::<String>()
    };
    if value.as_object().is_some_and(|table| append_table(text, path, &lines(table))) {
        return;
    }
    let has_parent = DeTable::parse(&text.body).is_ok_and(|root| lookup(root.get_ref(), parent).is_some());
    if depth < parent.len() && !has_parent && append_table(text, parent, &(pair(&path[parent.len()..], value) + "\n")) {
        return made.record(parent, None);
    }
    let offset = match place {
        Home::Header(span) => text.line_end(span.end),
        _ => start_of_keys(text),
    };
    text.splice(offset..offset, &(line + "\n"));
}

/// The lines that spell a key and everything under it. A comment after a value stays.
fn lines_of(text: &Text, key: Range<usize>, value: &Spanned<DeValue<'_>>, spans: &mut Vec<Range<usize>>) {
    let (span, first) = (value.span(), text.body.as_bytes().get(value.span().start));
    let table = value.get_ref().as_table().filter(|_| first != Some(&b'{'));
    if table.is_none() || first == Some(&b'[') {
        let (start, end) =
            (text.line_start(if table.is_some() { span.start } else { key.start }), text.line_end(span.end));
        let blank_line = text.before_line_end(start);
        let follows_blank_line = blank_line == 0 || text.body[..blank_line].ends_with('\n');
        let start = if table.is_some() && follows_blank_line { blank_line } else { start };
        spans.push(start..if text.body[span.end..end].trim().is_empty() { end } else { span.end });
    }
    for (key, value) in table.into_iter().flatten() {
        lines_of(text, key.span(), value, spans);
    }
}

fn delete(text: &mut Text, path: &Path) {
    let (place, _) = home(text, &path[..path.len() - 1]);
    let Ok(root) = DeTable::parse(&text.body) else { return };
    let Some((key, value)) = lookup(root.get_ref(), path) else { return };
    let mut spans = Vec::new();
    if let Home::Inline(_) = place {
        let start = text.body[..key.start].rfind(['{', ',']).map_or(key.start, |separator| separator + 1);
        let after = text.body[value.span().end..].trim_start();
        spans.push(match after.starts_with(',') {
            true => start..text.body.len() - after.len() + 1,
            false => start - usize::from(text.body[..start].ends_with(','))..value.span().end,
        });
    } else {
        lines_of(text, key, value, &mut spans);
    }
    text.delete_all(spans);
}

impl Editor for Toml {
    fn value(&self, text: &Text) -> Result<Value, Mistakes> {
        Ok(Document::toml(&text.path, &text.body)?.value())
    }

    fn line(&self, text: &Text, path: &Path) -> usize {
        Document::toml(&text.path, &text.body).map_or(1, |document| document.line(&path.join("/")))
    }

    fn merges_lists(&self) -> bool {
        false
    }

    fn append(&self, text: &mut Text, path: &Path, members: &[Member], made: &mut Made) {
        with_final_line_end(text, |text| {
            for (key, value) in members {
                insert(text, &[path, key.as_slice()].concat(), value, made);
            }
        });
    }

    fn replace(&self, text: &mut Text, path: &Path, value: &Value) {
        with_final_line_end(text, |text| {
            delete(text, path);
            insert(text, path, value, &mut Made::default());
        });
    }

    fn remove(&self, text: &mut Text, path: &Path, slots: &[Slot]) {
        with_final_line_end(text, |text| {
            for slot in slots {
                if let Slot::Key(key) = slot {
                    delete(text, &[path, std::slice::from_ref(key)].concat());
                }
            }
        });
    }

    fn source<'t>(&self, _: &'t Text, _: &Path) -> Option<&'t str> {
        None
    }

    fn unmake(&self, text: &mut Text, path: &Path, _: Option<&str>) {
        with_final_line_end(text, |text| delete(text, path));
    }
}
