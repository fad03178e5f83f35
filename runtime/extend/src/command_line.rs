//! A tool's `run` with the call's values in it. A value is never split, and never becomes an option.

use htx_core::{Arguments, Entry, Failure, ReadPath, Result, WritePath};
use htx_spec::placeholders::{Piece, pieces};
use htx_spec::tool::{Access, Kind};
use serde_json::Value;

use crate::values::as_text;

/// Each value of the parameter `name`. Taking a path is what authorizes it.
fn values_of(arguments: &Arguments<'_>, name: &str) -> Result<Vec<String>> {
    let (param, value) = (&arguments.tool.params[name], arguments.value(name));
    let items =
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null());
    let text = |item: &Value| {
        use htx_core::Argument;
        let path = match (param.kind, param.access) {
            (Kind::Entry, _) => Entry::from_value(item, arguments.call)?.shown().to_owned(),
            (_, Some(Access::Read)) => ReadPath::from_value(item, arguments.call)?.shown().to_owned(),
            (_, Some(Access::Write)) => WritePath::from_value(item, arguments.call)?.shown().to_owned(),
            (_, None) => return Ok(as_text(item)),
        };
        Ok(if path.starts_with(['-', '+', '@']) { format!("./{path}") } else { path })
    };
    match (param.kind, &param.flag) {
        (Kind::Boolean, None) => Ok(vec![(value == true).to_string()]),
        (Kind::Boolean, Some(flag)) => Ok(Vec::from_iter((value == true).then(|| flag.clone()))),
        _ => items.map(text).collect(),
    }
}

/// An item of `run` is left out if its parameter is, and is repeated for each item of a list.
pub fn fill(arguments: &Arguments<'_>) -> Result<Vec<String>> {
    let (mut words, mut options_have_ended) = (Vec::new(), false);
    for template in &arguments.tool.run {
        let (mut spellings, mut flag) = (vec![String::new()], None);
        for piece in pieces(template) {
            let parts = match piece {
                Piece::Text(text) => vec![text.to_owned()],
                Piece::Name(name) => {
                    let (param, values) = (&arguments.tool.params[name], values_of(arguments, name)?);
                    // The author chose the values of these.
                    let is_free =
                        param.kind != Kind::Boolean && param.choices.is_empty() && arguments.values.contains_key(name);
                    let is_first = spellings.iter().any(|start| start.bytes().all(|byte| byte == b'-'));
                    let starts_an_option =
                        |value: &String| value.starts_with('-') || spellings.iter().any(|start| !start.is_empty());
                    if is_free && is_first && !options_have_ended && values.iter().any(starts_an_option) {
                        return Err(Failure::invalid(format!(
                            "`{name}` cannot start with `-`, since the program would take it for an option."
                        )));
                    }
                    flag = param.flag.as_ref().filter(|_| param.kind != Kind::Boolean);
                    values
                }
            };
            spellings =
                spellings.iter().flat_map(|start| parts.iter().map(move |part| format!("{start}{part}"))).collect();
        }
        options_have_ended |= template == "--";
        words.extend(spellings.into_iter().flat_map(|word| flag.cloned().into_iter().chain([word])));
    }
    Ok(words)
}
