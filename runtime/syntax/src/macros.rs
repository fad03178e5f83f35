//! Rust's grammar sees only tokens in `cfg_net! { … }`, and whole crates keep their items in such blocks.

use tree_sitter::{Node, Tree};

const ITEM_WORDS: [&str; 6] = ["fn", "struct", "enum", "impl", "trait", "mod"];

fn blank_wrappers(node: Node<'_>, source: &mut [u8], depth: usize) {
    for child in node.named_children(&mut node.walk()) {
        match child.kind() {
            "impl_item" | "mod_item" | "trait_item" | "declaration_list" if depth < 16 => {
                blank_wrappers(child, source, depth + 1)
            }
            "macro_invocation" => {
                let Some(body) =
                    child.named_children(&mut child.walk()).last().filter(|body| source[body.start_byte()] == b'{')
                else {
                    continue;
                };
                if body.children(&mut body.walk()).any(|token| ITEM_WORDS.contains(&token.kind())) {
                    let wrapper = (child.start_byte()..=body.start_byte()).chain([body.end_byte() - 1]);
                    wrapper.for_each(|place| source[place] = if source[place] == b'\n' { b'\n' } else { b' ' });
                }
            }
            _ => {}
        }
    }
}

/// `source` with spaces in place of the macros around items, if it has any. Every other byte stays where it is.
pub fn unwrapped(tree: &Tree, source: &[u8]) -> Option<Vec<u8>> {
    let mut bare = Some(source)
        .filter(|_| tree.root_node().kind() == "source_file" && source.windows(3).any(|mark| mark == b"! {"))?
        .to_vec();
    blank_wrappers(tree.root_node(), &mut bare, 0);
    Some(bare).filter(|bare| bare != source)
}
