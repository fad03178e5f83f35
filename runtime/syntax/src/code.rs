//! Running a language's query over a file.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Query, QueryCursor, QueryCursorOptions, StreamingIterator};

use crate::{Outline, Symbol, dotted, macros, skeleton};

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// A value of at most this many lines is shown.
const SHORT_VALUE_LINES: usize = 6;
/// What is nested deeper than this is not qualified further.
const MOST_QUALIFIERS: usize = 16;
const MOST_MACRO_LAYERS: usize = 3;

struct Named<'a> {
    node: Node<'a>,
    name: String,
    row: usize,
    /// `None` for a scope.
    kind: Option<&'a str>,
}

pub fn outline(
    grammar: &tree_sitter::Language,
    query: &Query,
    source: &str,
    should_stop: &dyn Fn() -> bool,
) -> Option<(Outline, tree_sitter::Tree)> {
    let deadline = Instant::now() + TIME_LIMIT;
    let go_on =
        || if should_stop() || Instant::now() > deadline { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let mut parser = Parser::new();
    parser.set_language(grammar).ok()?;
    let (mut while_parsing, mut while_matching) = (|_: &_| go_on(), |_: &_| go_on());
    let mut parse = |bytes: &[u8]| {
        let options = ParseOptions::new().progress_callback(&mut while_parsing);
        parser.parse_with_options(&mut |offset, _| bytes.get(offset..).unwrap_or_default(), None, Some(options))
    };
    let (mut tree, mut bare) = (parse(source.as_bytes())?, None::<Vec<u8>>);
    for _ in 0..MOST_MACRO_LAYERS {
        let Some(next) = macros::unwrapped(&tree, bare.as_deref().unwrap_or(source.as_bytes())) else { break };
        // A macro may have a syntax of its own.
        let Some(better) = parse(&next).filter(|tree| !tree.root_node().has_error()) else { break };
        (tree, bare) = (better, Some(next));
    }
    let (mut hidden, mut kept, mut named) = (Vec::new(), Vec::new(), Vec::new());
    let (mut cursor, options) = (QueryCursor::new(), QueryCursorOptions::new().progress_callback(&mut while_matching));
    let mut matches = cursor.matches_with_options(query, tree.root_node(), source.as_bytes(), options);
    while let Some(found) = matches.next() {
        let (mut whole, mut name, mut row, mut owner) = (None, "", 0, None);
        for capture in found.captures() {
            let (node, text) = (capture.node, source.get(capture.node.byte_range()).unwrap_or_default());
            match query.capture_names()[capture.index as usize] {
                "elide" => hidden.push(node.byte_range()),
                "elide.long" if node.end_position().row - node.start_position().row >= SHORT_VALUE_LINES => {
                    hidden.push(node.byte_range())
                }
                "keep" => kept.push(node.byte_range()),
                "name" => (name, row) = (text, node.start_position().row),
                "owner" => owner = Some(text),
                "scope" => whole = Some((node, None)),
                other => whole = other.strip_prefix("definition.").map(|kind| (node, Some(kind))).or(whole),
            }
        }
        let name = owner.map_or_else(|| plain(name), |owner| format!("{}.{}", plain(owner), plain(name)));
        named.extend(whole.map(|(node, kind)| Named { node, name, row, kind }));
    }
    go_on().is_continue().then_some(())?;
    hidden.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    kept.sort_by_key(|span| span.start);
    let symbols = symbols(named, source, &hidden);
    let has_errors = tree.root_node().has_error();
    Some((Outline { lines: skeleton::lines(source, &hidden, &kept), symbols, has_errors }, tree.clone()))
}

/// A name without its type arguments and quotes, as in `Box<T>::get`.
fn plain(name: &str) -> String {
    let (before, operator) = name.split_at(name.find("operator").unwrap_or(name.len()));
    let mut depth = 0_usize;
    let outside = before.chars().filter(|letter| {
        let was_outside = depth == 0;
        depth = (depth + usize::from(*letter == '<')).saturating_sub(usize::from(*letter == '>'));
        was_outside && (depth == 0 || !before.contains('>')) && !"\"'".contains(*letter)
    });
    dotted(&outside.collect::<String>()) + operator
}

fn symbols(mut named: Vec<Named<'_>>, source: &str, bodies: &[Range<usize>]) -> Vec<Symbol> {
    named.sort_by_key(|found| (found.node.start_byte(), std::cmp::Reverse(found.node.end_byte())));
    named.dedup_by(|next, kept| next.node == kept.node && next.name == kept.name);
    let lines: Vec<&str> = source.lines().collect();
    let (mut symbols, mut enclosing) = (Vec::new(), Vec::<(Range<usize>, String, bool)>::new());
    for Named { node, name, row, kind } in named {
        let span = node.byte_range();
        while enclosing.pop_if(|(outer, ..)| outer.end <= span.start || *outer == span).is_some() {}
        let name = enclosing.last().map_or_else(|| name.clone(), |(_, outer, _)| format!("{outer}.{name}"));
        if let Some(kind) = kind {
            let kind = match (kind, enclosing.last()) {
                ("function", Some((.., true))) => "method",
                ("function", None) if name.contains('.') => "method",
                ("method", None) if !name.contains('.') => "function",
                _ => kind,
            };
            let first_body = bodies.get(bodies.partition_point(|body| body.start < span.start));
            let last_row = node.end_position().row
                - usize::from(node.end_position().column == 0 && node.end_position().row > node.start_position().row);
            let lines = first_row(node, &lines) + 1..last_row + 2;
            symbols.push(Symbol {
                name: name.clone(),
                kind: kind.to_owned(),
                lines,
                line: row + 1,
                has_body: first_body.is_some_and(|body| body.start < span.end),
            });
        }
        if enclosing.len() < MOST_QUALIFIERS {
            let is_type = !matches!(kind, Some("function" | "method" | "module" | "constant"));
            enclosing.push((span, name, is_type));
        }
    }
    symbols
}

/// The row where `node` starts, moved up over the comments, decorators and attributes that stand directly above it.
fn first_row(node: Node<'_>, lines: &[&str]) -> usize {
    let row = node.start_position().row;
    let is_preamble = |line: &str| {
        let is_comment =
            ["//", "/*", "* ", "*/", "#[", "# ", "##", "@", "template"].iter().any(|start| line.starts_with(start));
        is_comment || ["*", "#"].contains(&line) || (line.starts_with('[') && line.ends_with(']'))
    };
    let above = &lines[..row.min(lines.len())];
    // A decorator of several lines ends in a lone bracket, and starts at the same indentation.
    let opener = |end: usize| {
        let indentation = above[end].strip_suffix([')', ']'])?.trim_end_matches([')', '}']);
        let start = (end.saturating_sub(50)..end)
            .rfind(|row| above[*row].strip_prefix(indentation).is_some_and(|rest| !rest.starts_with([' ', '\t'])))?;
        (indentation.trim().is_empty() && is_preamble(above[start].trim())).then_some(start)
    };
    let up = |row: &usize| {
        row.checked_sub(1).and_then(|row| if is_preamble(above[row].trim()) { Some(row) } else { opener(row) })
    };
    std::iter::successors(Some(above.len()), up).take(200).last().unwrap_or(row)
}
