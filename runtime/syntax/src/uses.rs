//! The names that a file uses. The grammars name these nodes so much alike that one walk serves them all.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Tree};

use crate::Symbol;

const CALLS: [&str; 14] = [
    "call",
    "call_expression",
    "command",
    "function_call_expression",
    "invocation_expression",
    "jsx_opening_element",
    "jsx_self_closing_element",
    "macro_invocation",
    "member_call_expression",
    "method_invocation",
    "new_expression",
    "nullsafe_member_call_expression",
    "object_creation_expression",
    "scoped_call_expression",
];
/// Fields that lead from a call to the name of what is called, and to what stands before that name.
const TO_NAME: [&str; 9] =
    ["function", "method", "name", "field", "attribute", "property", "constructor", "macro", "type"];
const TO_QUALIFIER: [&str; 8] = ["object", "receiver", "scope", "path", "operand", "value", "expression", "argument"];
const LONGEST_NAME: usize = 200;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Manner {
    Mention,
    Call,
    /// With the last name before the dot, or the empty one.
    CallOn(u32),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Use {
    /// Its place in [`Facts::names`].
    pub name: u32,
    pub line: u32,
    pub manner: Manner,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    pub symbols: Vec<Symbol>,
    pub names: Vec<Box<str>>,
    /// By line.
    pub uses: Vec<Use>,
}

fn is_name(kind: &str) -> bool {
    kind.ends_with("identifier") || matches!(kind, "constant" | "name" | "word")
}

fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// The name at the end of `node`, and what stands before it.
fn last_name(mut node: Node<'_>) -> Option<(Node<'_>, Option<Node<'_>>)> {
    let mut qualifier = None;
    while node.child_count() > 0 {
        qualifier = field(node, &TO_QUALIFIER).or(qualifier);
        let unlabelled = || match node.kind() {
            "qualified_name" | "scoped_type_identifier" => node.named_children(&mut node.walk()).last(),
            "command_name" | "generic_name" | "generic_type" | "object_creation_expression" | "variable_name" => {
                node.named_child(0)
            }
            _ => None,
        };
        node = field(node, &TO_NAME).or_else(unlabelled)?;
    }
    Some((node, qualifier))
}

impl Facts {
    pub(crate) fn new(symbols: Vec<Symbol>, tree: &Tree, source: &str) -> Self {
        let (mut facts, mut places, mut callees) =
            (Self { symbols, ..Self::default() }, HashMap::new(), HashMap::new());
        let text = |node: Node<'_>| {
            source.get(node.byte_range()).filter(|text| text.len() <= LONGEST_NAME).unwrap_or_default()
        };
        let mut place_of = |name| {
            *places.entry(name).or_insert_with(|| (facts.names.push(Box::from(name)), facts.names.len() as u32 - 1).1)
        };
        let mut cursor = tree.walk();
        'nodes: loop {
            let (node, kind) = (cursor.node(), cursor.node().kind());
            if node.is_named() && node.child_count() == 0 && is_name(kind) {
                // In a macro's arguments, Rust's grammar sees only tokens.
                let is_token_call = || {
                    source[node.end_byte()..].starts_with('(')
                        && tree.language().name() == Some("rust")
                        && cursor.field_name().is_none()
                };
                let token_call = || if source[..node.start_byte()].ends_with(['.', ':']) { Some("") } else { None };
                let manner = match callees.remove(&node.start_byte()).or_else(|| is_token_call().then(token_call)) {
                    None => Manner::Mention,
                    Some(qualifier) => qualifier.map_or(Manner::Call, |name| Manner::CallOn(place_of(name))),
                };
                facts.uses.push(Use { name: place_of(text(node)), line: node.start_position().row as u32 + 1, manner });
            } else if node.is_named()
                && CALLS.contains(&kind)
                && let Some((name, qualifier)) = last_name(node)
            {
                let is_call = |node: &Node<'_>| CALLS.contains(&node.kind());
                let last = |node| {
                    Some(node).filter(|node| !is_call(node)).and_then(last_name).map_or("", |(name, _)| text(name))
                };
                callees.entry(name.start_byte()).or_insert(qualifier.map(last));
            }
            if kind.ends_with("attribute_item") || !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        break 'nodes;
                    }
                }
            }
        }
        let mut defining: std::collections::HashSet<_> =
            facts.symbols.iter().map(|symbol| (symbol.line, symbol.own_name())).collect();
        facts.uses.retain(|used| {
            used.manner != Manner::Mention || !defining.remove(&(used.line as usize, &facts.names[used.name as usize]))
        });
        facts.uses.dedup();
        facts
    }

    pub fn name(&self, place: u32) -> &str {
        &self.names[place as usize]
    }

    pub fn uses_of(&self, name: &str) -> impl Iterator<Item = &Use> + use<'_> {
        let place = self.names.iter().position(|own| **own == *name);
        place.into_iter().flat_map(|place| self.uses.iter().filter(move |used| used.name as usize == place))
    }

    /// The place of the innermost symbol around `line`.
    pub fn around(&self, line: usize) -> Option<usize> {
        self.symbols.iter().rposition(|symbol| symbol.lines.contains(&line))
    }
}
