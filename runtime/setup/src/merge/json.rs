//! Edits to JSON and JSONC.

use std::ops::Range;

use htx_spec::{Document, Mistake, Mistakes};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;

use super::Text;
use super::tree::{Editor, Made, Member, Path, Slot};

pub struct Json;

/// An object or an array, by its spans.
struct Container {
    span: Range<usize>,
    members: Vec<(Slot, Range<usize>)>,
}

fn span_of(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn with_node<T>(text: &Text, path: &Path, read: impl FnOnce(&ast::Value<'_>) -> Option<T>) -> Option<T> {
    let root = Document::json_tree(&text.path, &text.body).ok()??;
    let mut node = &root;
    for key in path {
        node = match node {
            ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?)?,
            _ => &node.as_object()?.properties.iter().rfind(|property| property.name.as_str() == key)?.value,
        };
    }
    read(node)
}

fn container(text: &Text, path: &Path) -> Option<Container> {
    with_node(text, path, |node| {
        let members = match node {
            ast::Value::Object(object) => object
                .properties
                .iter()
                .map(|property| (Slot::Key(property.name.as_str().to_owned()), span_of(property)))
                .collect(),
            ast::Value::Array(array) => {
                array.elements.iter().enumerate().map(|(index, item)| (Slot::Index(index), span_of(item))).collect()
            }
            _ => return None,
        };
        Some(Container { span: span_of(node), members })
    })
}

/// The offset of the comma after the member that ends at `end`.
fn comma_after(text: &Text, end: usize) -> Option<usize> {
    let mut scanner = jsonc_parser::Scanner::new(&text.body[end..], &Default::default());
    loop {
        match scanner.scan().ok()?? {
            jsonc_parser::tokens::Token::Comma => return Some(end + scanner.token_start()),
            jsonc_parser::tokens::Token::CommentLine(_) | jsonc_parser::tokens::Token::CommentBlock(_) => {}
            _ => return None,
        }
    }
}

fn indentation_at(text: &Text, offset: usize) -> &str {
    let line = &text.body[text.line_start(offset)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn indent_unit(text: &Text) -> &str {
    let first = text.body.lines().find(|line| line.starts_with([' ', '\t']) && line.trim_start().starts_with('"'));
    first.map_or("  ", |line| &line[..line.len() - line.trim_start().len()])
}

/// `value` over several lines in the file's indentation, for a line that is indented by `indentation`.
fn laid_out(text: &Text, value: &Value, indentation: &str) -> String {
    let mut bytes = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(indent_unit(text).as_bytes());
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)).expect("a value serializes");
    String::from_utf8_lossy(&bytes).replace('\n', &format!("\n{indentation}"))
}

impl Editor for Json {
    fn value(&self, text: &Text) -> Result<Value, Mistakes> {
        let value = Document::json(&text.path, &text.body)?.value();
        if value.is_object() { Ok(value) } else { Err(Mistake::new(&text.path, 1, "expected a JSON object.").into()) }
    }

    fn line(&self, text: &Text, path: &Path) -> usize {
        Document::json(&text.path, &text.body).map_or(1, |document| document.line(&path.join("/")))
    }

    fn merges_lists(&self) -> bool {
        true
    }

    fn append(&self, text: &mut Text, path: &Path, members: &[Member], made: &mut Made) {
        let Some(Container { span, members: present }) = container(text, path) else {
            let empty = if members[0].0.is_some() { "{}" } else { "[]" };
            match path.split_last() {
                Some((key, parent)) => {
                    self.append(text, parent, &[(Some(key.clone()), empty.parse().unwrap_or_default())], made)
                }
                None => text.splice(0..0, "{}\n"),
            }
            made.record(path, None);
            if container(text, path).is_some() {
                self.append(text, path, members, made);
            }
            return;
        };
        let source = &text.body[span.clone()];
        let is_multiline = source.contains('\n');
        // New members go after the last token or comment, so that removing them leaves the rest as it was.
        let end = span.start + source[..source.len() - 1].trim_end().len();
        let outer = indentation_at(text, span.start).to_owned();
        let on_own_line =
            present.last().map(|(_, last)| last.start).filter(|start| text.line_start(*start) > span.start);
        let inner = on_own_line
            .map_or_else(|| outer.clone() + indent_unit(text), |start| indentation_at(text, start).to_owned());
        // In a file that is all on one line, ours goes on that line too.
        let opens_up = !is_multiline && present.is_empty() && (path.is_empty() || text.body.trim().contains('\n'));
        let spelled = |(key, value): &Member| {
            let key = key.as_ref().map(|key| format!("{}: ", Value::from(key.as_str()))).unwrap_or_default();
            if is_multiline || opens_up {
                format!("\n{inner}{key}{}", laid_out(text, value, &inner))
            } else {
                format!(" {key}{value}")
            }
        };
        let added = members.iter().map(spelled).collect::<Vec<_>>().join(",");
        match present.last() {
            None if opens_up => {
                made.record(path, Some(source));
                text.splice(end..span.end - 1, &format!("{added}\n{outer}"));
            }
            None => text.splice(end..end, &added),
            Some((_, last)) if comma_after(text, last.end).is_some() => text.splice(end..end, &(added + ",")),
            Some((_, last)) => {
                text.splice(end..end, &added);
                text.splice(last.end..last.end, ",");
            }
        }
    }

    fn replace(&self, text: &mut Text, path: &Path, value: &Value) {
        if let Some(span) = with_node(text, path, |node| Some(span_of(node))) {
            text.splice(span.clone(), &laid_out(text, value, indentation_at(text, span.start)));
        }
    }

    fn remove(&self, text: &mut Text, path: &Path, slots: &[Slot]) {
        let Some(Container { span: whole, members }) = container(text, path) else { return };
        let slots: std::collections::HashSet<_> = slots.iter().collect();
        let last_kept = members.iter().rfind(|(slot, _)| !slots.contains(slot));
        let (mut spans, mut previous_end, mut follows_comment) = (Vec::new(), whole.start, false);
        for (slot, span) in &members {
            let gap = text.body[std::mem::replace(&mut previous_end, span.end)..span.start].trim_end();
            follows_comment =
                slots.contains(slot) && (follows_comment || gap.lines().last().is_some_and(|line| line.contains("//")));
            if !slots.contains(slot) {
                continue;
            }
            // What follows on the line must not slide into a comment above.
            let rest = text.body[span.end..text.line_end(span.end)].trim_start_matches([',', ' ', '\t']).trim_end();
            let start =
                if follows_comment && !rest.is_empty() { span.start } else { text.body[..span.start].trim_end().len() };
            spans.push(start..span.end);
            let comma = comma_after(text, span.end).or_else(|| comma_after(text, last_kept?.1.end));
            spans.extend(comma.map(|comma| comma..comma + 1));
        }
        text.delete_all(spans);
    }

    fn source<'t>(&self, text: &'t Text, path: &Path) -> Option<&'t str> {
        with_node(text, path, |node| Some(&text.body[span_of(node)]))
    }

    fn unmake(&self, text: &mut Text, path: &Path, was: Option<&str>) {
        let Some(span) = with_node(text, path, |node| Some(span_of(node))) else { return };
        let comments = |source: &str| {
            let options = jsonc_parser::CollectOptions {
                comments: jsonc_parser::CommentCollectionStrategy::Separate,
                tokens: false,
            };
            let found = jsonc_parser::parse_to_ast(source, &options, &Default::default())
                .ok()
                .and_then(|parsed| parsed.comments);
            found.map_or(0, |comments| comments.len())
        };
        if comments(&text.body[span.clone()]) > was.map_or(0, comments) {
            return;
        }
        match (was, path.split_last()) {
            (Some(was), _) => text.splice(span, was),
            (None, Some((key, parent))) => self.remove(text, parent, &[Slot::Key(key.clone())]),
            (None, None) => {
                let end = span.end + text.eol.len() * usize::from(text.body[span.end..].starts_with(text.eol));
                text.splice(span.start..end, "");
            }
        }
    }
}

/// Sets a top-level key of a file that is the user's, such as `environment.json`.
pub fn set_key(text: &mut Text, key: &str, value: Value) -> Result<(), Mistakes> {
    match Json.value(text)?.get(key) {
        Some(present) if *present == value => {}
        Some(_) => Json.replace(text, &[key.to_owned()], &value),
        None => Json.append(text, &[], &[(Some(key.to_owned()), value)], &mut Made::default()),
    }
    Ok(())
}
