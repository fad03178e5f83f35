//! Another server's input schema, in the plain form that every client accepts.

use std::collections::BTreeMap;

use htx_spec::tool::{Kind, Param};
use serde_json::{Map, Value, json};

const DEEPEST: usize = 6;
/// References can multiply a schema without making it longer.
const MOST_NODES: usize = 2_000;
const LONGEST_NAME: usize = 64;
const TYPES: [&str; 6] = ["string", "integer", "number", "boolean", "array", "object"];

pub struct Shape {
    pub schema: Map<String, Value>,
    /// By our name for each argument: theirs, and whether they take only text for it.
    arguments: BTreeMap<String, (String, bool)>,
}

struct Flattener<'a> {
    root: &'a Value,
    nodes_left: usize,
}

impl<'a> Flattener<'a> {
    /// `schema` and all that it refers to or combines, less the branches that only allow null.
    fn parts(&mut self, schema: &'a Value, depth: usize, found: &mut Vec<(&'a Value, bool)>, is_certain: bool) {
        if self.nodes_left == 0 || depth > DEEPEST || schema["type"] == "null" {
            return;
        }
        self.nodes_left -= 1;
        found.push((schema, is_certain));
        let target = schema["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        let listed = |key: &str| schema[key].as_array().into_iter().flatten();
        target.into_iter().chain(listed("allOf")).for_each(|part| self.parts(part, depth + 1, found, is_certain));
        let branches: Vec<_> =
            listed("anyOf").chain(listed("oneOf")).filter(|branch| branch["type"] != "null").collect();
        branches.iter().for_each(|branch| self.parts(branch, depth + 1, found, is_certain && branches.len() == 1));
    }

    /// The plain form, and whether the original takes nothing but text.
    fn plain(&mut self, schema: &'a Value, depth: usize) -> (Map<String, Value>, bool) {
        let mut parts = Vec::new();
        self.parts(schema, 0, &mut parts, true);
        let first = |key: &str| parts.iter().find_map(|(part, _)| part.get(key));
        let stated = parts
            .iter()
            .flat_map(|(part, _)| part["type"].as_array().map_or(std::slice::from_ref(&part["type"]), Vec::as_slice));
        let types: Vec<_> = stated.filter_map(Value::as_str).filter(|name| TYPES.contains(name)).collect();
        let choices: Vec<_> = parts
            .iter()
            .flat_map(|(part, _)| part["enum"].as_array().into_iter().flatten().chain(part.get("const")))
            .filter(|choice| !choice.is_null())
            .collect();
        let implied =
            [("properties", "object"), ("items", "array")].into_iter().find_map(|(key, kind)| first(key).map(|_| kind));
        let kind = if depth == 0 { "object" } else { types.first().copied().or(implied).unwrap_or("string") };
        let mut plain = Map::from_iter([("type".to_owned(), kind.into())]);
        let mut description = first("description").and_then(Value::as_str).unwrap_or_default().to_owned();
        let is_open = parts.iter().any(|(part, certain)| {
            !certain && part["type"] == "string" && part.get("enum").or(part.get("const")).is_none()
        });
        if kind == "string" && !is_open && !choices.is_empty() && choices.iter().all(|choice| choice.is_string()) {
            plain.insert("enum".to_owned(), json!(choices));
        } else if !choices.is_empty() {
            description = format!("{description} Values: {}.", json!(choices));
        }
        plain.extend(
            (!description.is_empty() && depth > 0).then(|| ("description".to_owned(), description.trim().into())),
        );
        plain.extend(
            first("default")
                .filter(|default| !default.is_null() && depth > 0)
                .map(|default| ("default".to_owned(), default.clone())),
        );
        if kind == "array" {
            let items = first("items")
                .or(first("prefixItems"))
                .map(|items| items.get(0).unwrap_or(items))
                .filter(|_| depth < DEEPEST);
            plain.insert("items".to_owned(), self.plain(items.unwrap_or(&Value::Null), depth + 1).0.into());
        } else if kind == "object" {
            let mut properties = Map::new();
            for (name, schema) in parts
                .iter()
                .filter_map(|(part, _)| part["properties"].as_object())
                .flatten()
                .filter(|_| depth < DEEPEST)
            {
                if !properties.contains_key(name) {
                    let (mut inner, is_text) = self.plain(schema, depth + 1);
                    inner.extend((depth == 0).then(|| (IS_TEXT.to_owned(), is_text.into())));
                    properties.insert(name.clone(), inner.into());
                }
            }
            let required = parts
                .iter()
                .filter(|(_, is_certain)| *is_certain)
                .filter_map(|(part, _)| part["required"].as_array())
                .flatten();
            let required: std::collections::BTreeSet<_> =
                required.filter_map(Value::as_str).filter(|name| properties.contains_key(*name)).collect();
            plain.extend((!required.is_empty()).then(|| ("required".to_owned(), json!(required))));
            plain.insert("properties".to_owned(), properties.into());
        }
        (plain, types.contains(&"string") || (!choices.is_empty() && choices.iter().all(|choice| choice.is_string())))
    }
}

/// Carries a fact from the flattener to [`Shape::of`], which takes it out again.
const IS_TEXT: &str = "is text";

impl Shape {
    pub fn of(original: &Value) -> Self {
        let (mut schema, _) = Flattener { root: original, nodes_left: MOST_NODES }.plain(original, 0);
        let (mut arguments, mut properties) = (BTreeMap::new(), Map::new());
        let Value::Object(theirs) = schema["properties"].take() else { return Self { schema, arguments } };
        for (name, mut property) in theirs {
            let is_text = property.as_object_mut().and_then(|fields| fields.shift_remove(IS_TEXT)) == Some(true.into());
            let plain =
                |letter: char| if letter.is_ascii_alphanumeric() || "_.-".contains(letter) { letter } else { '_' };
            let mut ours: String = name.chars().map(plain).take(LONGEST_NAME).collect();
            if ours.is_empty() || properties.contains_key(&ours) {
                ours = format!("{:.50}_{}", ours, properties.len());
            }
            let required = schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten();
            required.filter(|required| **required == name).for_each(|required| *required = ours.as_str().into());
            arguments.insert(ours.clone(), (name, is_text));
            properties.insert(ours, property);
        }
        schema["properties"] = properties.into();
        Self { schema, arguments }
    }

    /// For the flags of the command line.
    pub fn params<C: FromIterator<(String, Param)>>(&self) -> C {
        let param = |(name, property): (&String, &Value)| {
            let kind = match property["type"].as_str() {
                Some("boolean") => Kind::Boolean,
                Some("array") => Kind::List,
                _ => Kind::String,
            };
            (name.clone(), Param::new(kind, property["description"].as_str().unwrap_or_default().to_owned()))
        };
        let properties = self.schema["properties"].as_object().into_iter().flatten();
        properties
            .filter(|(name, _)| !["help", "json"].contains(&name.as_str()) && !name.starts_with('-'))
            .map(param)
            .collect()
    }

    /// `given` under the server's names. Text becomes what it spells, where the server takes no text.
    pub fn as_theirs(&self, given: &Map<String, Value>) -> Map<String, Value> {
        let theirs = |(name, value): (&String, &Value)| {
            let Some((original, is_text)) = self.arguments.get(name) else { return (name.clone(), value.clone()) };
            let spelled = value.as_str().filter(|_| !is_text).and_then(|text| serde_json::from_str::<Value>(text).ok());
            let value = spelled.unwrap_or_else(|| value.clone());
            let is_lone_item =
                self.schema["properties"][name]["type"] == "array" && !is_text && !value.is_array() && !value.is_null();
            (original.clone(), if is_lone_item { json!([value]) } else { value })
        };
        given.iter().map(theirs).collect()
    }
}
