//! Edits to a project's own TOML that leave its comments and layout alone.

use htx_core::Result;
use htx_spec::Document;
use serde_json::Value;

use crate::merge::{Text, toml};

/// `text` with `item` in its top-level list `key`, or without it. A list that is not there starts as `usual`.
pub fn with_item(
    path: &str,
    text: &str,
    (key, usual): (&str, &[String]),
    item: &str,
    is_wanted: bool,
) -> Result<String> {
    let (mut text, item) = (Text::new(path, text), item.to_owned());
    match Document::toml(path, &text.body)?.value().get(key) {
        None => {
            let items = usual.iter().filter(|own| **own != item).chain(is_wanted.then_some(&item));
            toml::extend_list(&mut text, key, &Vec::from_iter(items.cloned()));
        }
        Some(_) if !is_wanted => toml::remove_from_list(&mut text, key, &item),
        Some(Value::Array(items)) if !items.iter().any(|own| *own == item) => {
            toml::extend_list(&mut text, key, &[item])
        }
        Some(_) => {}
    }
    Ok(text.finish())
}

pub fn with_table(path: &str, text: &str, name: &str, table: &Value) -> String {
    let mut text = Text::new(path, text);
    toml::append_to_tables(&mut text, name, table);
    text.finish()
}

/// `typed`, with the mark and the line ends of `text`.
pub fn retyped(text: &str, typed: &str) -> String {
    let mut text = Text::new("", text);
    text.body = htx_core::text::with_plain_line_ends(typed.trim_start_matches('\u{feff}')).replace('\n', text.eol);
    text.finish()
}
