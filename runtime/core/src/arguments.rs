//! Checking a call's arguments against the tool's spec, and handing them to the handler as Rust types.

use htx_spec::choices_hint;
use htx_spec::tool::{Kind, Param, ToolSpec};
use serde_json::{Map, Value};

use crate::{Call, Code, Entry, Failure, ReadPath, Result, WritePath, builtin, text};

const MOST_LIST_ITEMS: usize = 10_000;

/// The arguments under their own names and types, in the spec's order. Reports every mistake at once.
pub fn validate(tool: &ToolSpec, given: &Map<String, Value>, read_only: bool) -> Result<Map<String, Value>> {
    let mut problems = Vec::new();
    for name in given.keys() {
        let is_known = tool.params.iter().any(|(own, param)| spellings(own, param).any(|known| same_name(known, name)));
        if !is_known && !is_an_addition(name) && problems.len() < 5 {
            let hint = choices_hint(name, tool.params.keys());
            problems.push(format!("`{}` has no parameter `{}`. {hint}", tool.id, text::shorten(name, 80)));
        }
    }
    let mut checked = Map::new();
    for (name, param) in &tool.params {
        let find = |known: &str| given.iter().find(|(key, value)| same_name(known, key) && !is_absent(param, value));
        match spellings(name, param).find_map(find).map(|(_, value)| coerce(param, value)) {
            Some(Ok(Value::Bool(false))) if param.writes() => {}
            Some(Ok(_)) if read_only && param.writes() => {
                let message = format!("`{name}` writes a file, and the profile is read-only. Leave it out.");
                return Err(Failure::new(Code::NotInProfile, message));
            }
            Some(Ok(value)) => drop(checked.insert(name.clone(), value)),
            Some(Err(expected)) => problems.push(format!("`{name}` {expected}")),
            None if param.required => problems.push(format!("`{name}` is required. {}", param.description)),
            None => {}
        }
    }
    if problems.is_empty() { Ok(checked) } else { Err(Failure::invalid(problems.join(" "))) }
}

/// Whether a client adds an argument of this name to every call.
fn is_an_addition(name: &String) -> bool {
    builtin::ADAPTERS.iter().any(|adapter| adapter.adds_arguments.contains(name))
}

pub fn without_additions(given: &Map<String, Value>) -> Map<String, Value> {
    given.iter().filter(|(name, _)| !is_an_addition(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn spellings<'a>(name: &'a str, param: &'a Param) -> impl Iterator<Item = &'a str> {
    std::iter::once(name).chain(param.aliases.iter().map(String::as_str))
}

fn same_name(known: &str, given: &str) -> bool {
    known.len() == given.len() && known.bytes().zip(given.bytes()).all(|pair| pair.0 == pair.1 || pair == (b'_', b'-'))
}

/// Models fill parameters that they do not mean with `null`, `""` or `[]`.
fn is_absent(param: &Param, value: &Value) -> bool {
    let may_be_empty = param.may_be_empty || (param.required && param.kind == Kind::String);
    value.is_null() || (value == "" && !may_be_empty) || value.as_array().is_some_and(Vec::is_empty)
}

fn coerce(param: &Param, value: &Value) -> Result<Value, String> {
    if !param.is_list() {
        return coerce_one(param, value);
    }
    let items = match value {
        Value::Array(items) => items.clone(),
        Value::String(text) if param.kind == Kind::Records => match serde_json::from_str(text) {
            Ok(Value::Array(items)) => items,
            other => vec![other.unwrap_or_default()],
        },
        Value::String(text) if param.sentences => serde_json::from_str(text).unwrap_or_else(|_| vec![value.clone()]),
        Value::String(text) => {
            serde_json::from_str(text).unwrap_or_else(|_| text::split_list(text).map(Value::from).collect())
        }
        single => vec![single.clone()],
    };
    if items.len() > MOST_LIST_ITEMS {
        return Err(format!("has more than {MOST_LIST_ITEMS} items. Make several calls."));
    }
    items
        .iter()
        .map(|item| if param.kind == Kind::Records { coerce_record(param, item) } else { coerce_one(param, item) })
        .collect()
}

fn coerce_record(param: &Param, value: &Value) -> Result<Value, String> {
    let expected = || {
        let names: Vec<_> = param.fields.keys().map(|name| format!("\"{name}\": TEXT")).collect();
        format!("is a list of objects, each {{{}}}.", names.join(", "))
    };
    let given = value.as_object().ok_or_else(expected)?.iter().filter(|(_, value)| !value.is_null());
    let field = |(key, value): (&String, &Value)| {
        // Other tools call them `old_string` or `oldText`.
        let is_meant = |name: &str| {
            key.strip_prefix(name).is_some_and(|rest| ["", "_string", "_text", "String", "Text"].contains(&rest))
        };
        let (name, _) = param.field_names().find(|(name, _)| is_meant(name)).ok_or_else(expected)?;
        Ok((name.to_owned(), coerce_one(param, value).map_err(|_| expected())?))
    };
    let record: Map<_, _> = given.map(field).collect::<Result<_, String>>()?;
    let is_whole = param.field_names().all(|(name, required)| !required || record.contains_key(name));
    if is_whole { Ok(record.into()) } else { Err(expected()) }
}

fn coerce_one(param: &Param, value: &Value) -> Result<Value, String> {
    let spelled = match value {
        Value::String(text) => text.clone(),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        _ => return Err("takes plain values, not a list or an object.".to_owned()),
    };
    let shown = || text::shorten(&spelled, 80);
    match param.kind {
        Kind::Boolean => match spelled.trim().to_lowercase().as_str() {
            "true" | "1" | "yes" => Ok(true.into()),
            "false" | "0" | "no" => Ok(false.into()),
            _ => Err(format!("is true or false, not `{}`.", shown())),
        },
        Kind::Integer => match (spelled.trim().trim_end_matches(".0").parse::<i64>(), param.min) {
            (Ok(number), Some(min)) if number < min => Err(format!("is at least {min}, not {number}.")),
            (Ok(number), _) => Ok(number.into()),
            (Err(_), _) => Err(format!("is a whole number, not `{}`.", shown())),
        },
        _ if param.choices.is_empty() => Ok(spelled.into()),
        _ => match param.choices.iter().find(|choice| choice.eq_ignore_ascii_case(spelled.trim())) {
            Some(choice) => Ok(choice.as_str().into()),
            None => Err(format!("cannot be `{}`. {}", shown(), choices_hint(&spelled, &param.choices))),
        },
    }
}

/// Validated arguments on their way into a generated input type. Taking a path is what authorizes it.
pub struct Arguments<'a> {
    pub call: &'a Call<'a>,
    pub tool: &'a ToolSpec,
    pub values: &'a Map<String, Value>,
}

impl Arguments<'_> {
    pub fn take<T: Argument>(&self, name: &str) -> Result<T> {
        T::from_value(self.value(name), self.call)
    }

    /// What was given, or else the default, or else null.
    pub fn value(&self, name: &str) -> &Value {
        let default = || self.tool.params.get(name).and_then(|param| param.default.as_ref());
        self.values.get(name).or_else(default).unwrap_or(&Value::Null)
    }
}

pub trait Argument: Sized {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self>;
}

/// A parameter with a fixed set of values.
pub trait Choice: Copy + 'static {
    const ALL: &'static [(&'static str, Self)];
}

fn validated<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Failure::internal("an argument does not have its validated type"))
}

impl<T: Choice> Argument for T {
    fn from_value(value: &Value, _: &Call<'_>) -> Result<Self> {
        validated(T::ALL.iter().find(|(name, _)| value == name).map(|(_, choice)| *choice))
    }
}

impl Argument for bool {
    fn from_value(value: &Value, _: &Call<'_>) -> Result<Self> {
        Ok(value == true)
    }
}

impl Argument for i64 {
    fn from_value(value: &Value, _: &Call<'_>) -> Result<Self> {
        validated(value.as_i64())
    }
}

impl Argument for usize {
    /// Far beyond any real count, and small enough that handlers can add and scale it without overflow.
    fn from_value(value: &Value, _: &Call<'_>) -> Result<Self> {
        validated(value.as_u64().map(|number| number.min(usize::MAX as u64 >> 12) as usize))
    }
}

impl Argument for String {
    fn from_value(value: &Value, _: &Call<'_>) -> Result<Self> {
        validated(value.as_str().map(str::to_owned))
    }
}

impl Argument for ReadPath {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self> {
        call.readable(validated(value.as_str())?)
    }
}

impl Argument for WritePath {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self> {
        call.writable(validated(value.as_str())?)
    }
}

impl Argument for Entry {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self> {
        call.entry(validated(value.as_str())?)
    }
}

impl<T: Argument> Argument for Option<T> {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self> {
        (!value.is_null()).then(|| T::from_value(value, call)).transpose()
    }
}

impl<T: Argument> Argument for Vec<T> {
    fn from_value(value: &Value, call: &Call<'_>) -> Result<Self> {
        value.as_array().into_iter().flatten().map(|item| T::from_value(item, call)).collect()
    }
}
