//! Filling a step's arguments from the workflow's parameters and from earlier steps.

use htx_core::secrets::MASK;
use htx_core::{Failure, Result};
use htx_spec::placeholders::{Piece, pieces};
use htx_spec::workflow::STEPS;
use serde_json::{Map, Value};

pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub struct Known<'a> {
    pub params: &'a Map<String, Value>,
    /// The envelope of each earlier step, with its id under `step`.
    pub results: &'a [Value],
}

impl Known<'_> {
    fn value(&self, name: &str) -> Result<Value> {
        let Some(path) = name.strip_prefix(STEPS) else { return Ok(self.params[name].clone()) };
        let mut keys = path.split('.');
        let id = keys.next().unwrap_or_default();
        let result = self.results.iter().find(|result| result["step"] == id).unwrap_or(&Value::Null);
        let found = keys.try_fold(result, |value, key| {
            key.parse::<usize>().ok().and_then(|index| value.get(index)).or_else(|| value.get(key)).ok_or_else(|| {
                let hint = htx_spec::choices_hint(key, value.as_object().into_iter().flat_map(Map::keys));
                Failure::invalid(format!(
                    "`{{{name}}}` does not exist: the result of `{id}` has no `{key}` there. {hint}"
                ))
            })
        })?;
        let is_cut = |value: &Value| value.to_string().contains("[htx:omitted");
        // Where a list is cut, the items that it still has are whole.
        let may_be_cut = path.contains(".data") && path.split('.').all(|key| key.parse::<usize>().is_err());
        let is_altered = [MASK, "\u{fffd}"].iter().any(|mark| found.to_string().contains(mark));
        if is_cut(found) || (may_be_cut && is_cut(&result["warnings"])) || is_altered {
            return Err(Failure::invalid(format!(
                "`{{{name}}}` was cut or masked, or is not UTF-8, so it is not passed on. Narrow the step `{id}`."
            )));
        }
        Ok(found.clone())
    }

    /// A text that is one placeholder keeps the type of its value.
    pub fn fill(&self, template: &Value) -> Result<Value> {
        match template {
            Value::String(text) => match pieces(text)[..] {
                [Piece::Name(name)] => self.value(name),
                ref several => {
                    let text = |piece: &Piece<'_>| match piece {
                        Piece::Text(text) => Ok((*text).to_owned()),
                        Piece::Name(name) => self.value(name).map(|value| as_text(&value)),
                    };
                    several.iter().map(text).collect::<Result<String>>().map(Value::from)
                }
            },
            Value::Array(items) => {
                let filled = items.iter().map(|item| self.fill(item)).collect::<Result<Vec<_>>>()?;
                // A list in a list of arguments stands for its items, and a parameter that was left out for none.
                let flat = |item| {
                    if let Value::Array(items) = item {
                        items
                    } else {
                        Vec::from_iter(Some(item).filter(|item| !item.is_null()))
                    }
                };
                Ok(filled.into_iter().flat_map(flat).collect())
            }
            Value::Object(fields) => self.fill_all(fields).map(Value::from),
            plain => Ok(plain.clone()),
        }
    }

    pub fn fill_all(&self, fields: &Map<String, Value>) -> Result<Map<String, Value>> {
        let filled = fields.iter().map(|(key, value)| Ok((key.clone(), self.fill(value)?)));
        filled.filter(|field| !matches!(field, Ok((_, Value::Null)))).collect()
    }
}
