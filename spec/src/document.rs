//! A parsed TOML or JSON file that remembers where each value stands, so that every mistake gets its line.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use toml::de::{DeTable, DeValue};

use crate::mistake::{Mistake, Mistakes, choices_hint, line_of};

/// Decoding starts again after each mistake, so a limit keeps a hopeless file quick.
const MOST_MISTAKES: usize = 50;

struct Node {
    offset: usize,
    shape: Shape,
}

enum Shape {
    Scalar(Value),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

pub struct Document<'a> {
    file: &'a str,
    text: &'a str,
    root: Node,
    mistakes: Mistakes,
}

impl<'a> Document<'a> {
    pub fn toml(file: &'a str, text: &'a str) -> Result<Self, Mistakes> {
        let (table, errors) = DeTable::parse_recoverable(text);
        let mut mistakes = Mistakes::default();
        for error in errors.iter().take(MOST_MISTAKES) {
            let mut mistake = Mistake::at(file, text, error.span().map_or(0, |span| span.start), error.message());
            let is_lookalike =
                |letter: &char| (letter.is_whitespace() && !letter.is_ascii()) || "‘’“”\u{200b}".contains(*letter);
            if let Some(odd) = text.lines().nth(mistake.line - 1).and_then(|line| line.chars().find(is_lookalike)) {
                mistake.message += &format!(
                    ". The line has U+{:04X}, which only looks like a space or a quote. Retype it.",
                    odd as u32
                );
            }
            mistakes.push(mistake);
        }
        mistakes.or(Self::new(file, text, Node::from_toml(0, DeValue::Table(table.into_inner()))))
    }

    /// JSON as people save it, with comments and trailing commas. An empty file is an empty object.
    pub fn json(file: &'a str, text: &'a str) -> Result<Self, Mistakes> {
        let root = Self::json_tree(file, text)?.map(|value| Node::from_json(value.start(), value));
        Ok(Self::new(file, text, root.unwrap_or(Node { offset: 0, shape: Shape::Table(Vec::new()) })))
    }

    /// The syntax tree under [`Document::json`], for callers that edit the text.
    pub fn json_tree(file: &str, text: &'a str) -> Result<Option<ast::Value<'a>>, Mistake> {
        let jsonc = jsonc_parser::ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        jsonc_parser::parse_to_ast(text, &Default::default(), &jsonc)
            .map(|parsed| parsed.value)
            .map_err(|error| Mistake::at(file, text, error.range().start, format!("not valid JSON: {}", error.kind())))
    }

    /// A table parsed elsewhere, with each key at the offset that `locate` gives it.
    pub fn from_table(
        file: &'a str,
        text: &'a str,
        table: serde_json::Map<String, Value>,
        locate: impl Fn(&str) -> usize,
    ) -> Self {
        let entry = |(key, value): (String, Value)| {
            let node = Node { offset: locate(&key), shape: Shape::Scalar(value) };
            (key, node)
        };
        Self::new(file, text, Node { offset: 0, shape: Shape::Table(table.into_iter().map(entry).collect()) })
    }

    fn new(file: &'a str, text: &'a str, root: Node) -> Self {
        Self { file, text, root, mistakes: Mistakes::default() }
    }

    pub fn value(&self) -> Value {
        self.root.value()
    }

    /// Decodes the file, then runs `check` on it. Each part that does not fit is reported and left out, so that the
    /// rest is still checked.
    pub fn decode<T: DeserializeOwned>(mut self, check: impl FnOnce(&mut T, &mut Self)) -> Result<T, Mistakes> {
        let mut removed = Vec::new();
        while self.mistakes.len() < MOST_MISTAKES {
            let error = match serde_path_to_error::deserialize::<_, T>(self.root.value()) {
                Ok(mut decoded) => {
                    check(&mut decoded, &mut self);
                    return self.mistakes.or(decoded);
                }
                Err(error) => error,
            };
            let path: Vec<String> = error.path().iter().map(step_of).collect();
            let message = error.inner().to_string();
            let missing = message.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`'));
            if !missing.is_some_and(|key| removed.contains(&[path.as_slice(), &[key.to_owned()]].concat())) {
                let offset = self.root.nearest(path.iter().map(String::as_str)).offset;
                self.mistakes.push(Mistake::at(self.file, self.text, offset, plain_words(&path, &message)));
            }
            if !self.root.remove(&path) {
                break;
            }
            removed.push(path);
        }
        Err(self.mistakes)
    }

    /// The line of the value at `path`, such as `tool/0/id`, or of its nearest ancestor.
    pub fn line(&self, path: &str) -> usize {
        line_of(self.text, self.offset(path))
    }

    /// Where the key at `path` starts.
    pub fn offset(&self, path: &str) -> usize {
        self.root.nearest(path.trim_start_matches('/').split('/')).offset
    }

    pub fn flag(&mut self, path: &str, message: impl Into<String>) {
        self.mistakes.push(Mistake::new(self.file, self.line(path), message));
    }
}

fn step_of(segment: &Segment) -> String {
    match segment {
        Segment::Seq { index } => index.to_string(),
        Segment::Map { key } | Segment::Enum { variant: key } => key.clone(),
        Segment::Unknown => String::new(),
    }
}

/// Serde's message in the words of the file format.
fn plain_words(path: &[String], message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let key = path.iter().rev().find(|step| step.parse::<usize>().is_err()).map_or("the file", String::as_str);
    let first = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        format!("unknown key `{first}`. {}", choices_hint(first, quoted))
    } else if message.starts_with("unknown variant") {
        format!("`{key}` cannot be `{first}`. {}", choices_hint(first, quoted))
    } else if message.starts_with("missing field") {
        format!("the key `{first}` is missing. Add it.")
    } else {
        let message = match message.split_once("expected struct") {
            Some((found, _)) => format!("{found}expected a table"),
            None => message.to_owned(),
        };
        let message = message.replace("invalid type: ", "found ").replace("sequence", "list");
        format!("`{key}`: {}.", message.replace("expected usize", "expected a whole number"))
    }
}

impl Node {
    fn from_toml(offset: usize, value: DeValue<'_>) -> Self {
        let shape = match value {
            DeValue::String(text) => Shape::Scalar(text.as_ref().into()),
            DeValue::Boolean(flag) => Shape::Scalar(flag.into()),
            DeValue::Integer(number) => Shape::Scalar(i64::from_str_radix(number.as_str(), number.radix()).ok().into()),
            DeValue::Float(number) => Shape::Scalar(number.as_str().parse::<f64>().ok().into()),
            DeValue::Datetime(moment) => Shape::Scalar(moment.to_string().into()),
            DeValue::Array(items) => Shape::List(
                items.into_iter().map(|item| Self::from_toml(item.span().start, item.into_inner())).collect(),
            ),
            DeValue::Table(table) => Shape::Table(
                table
                    .into_iter()
                    .map(|(key, value)| {
                        let node = Self::from_toml(key.span().start, value.into_inner());
                        (key.into_inner().into_owned(), node)
                    })
                    .collect(),
            ),
        };
        Self { offset, shape }
    }

    fn from_json(offset: usize, value: ast::Value<'_>) -> Self {
        let shape = match value {
            ast::Value::Array(array) => {
                Shape::List(array.elements.into_iter().map(|item| Self::from_json(item.start(), item)).collect())
            }
            ast::Value::Object(object) => Shape::Table(
                object
                    .properties
                    .into_iter()
                    .map(|property| {
                        let node = Self::from_json(property.name.start(), property.value);
                        (property.name.into_string(), node)
                    })
                    .collect(),
            ),
            scalar => Shape::Scalar(scalar.into()),
        };
        Self { offset, shape }
    }

    fn value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::List(items) => items.iter().map(Self::value).collect(),
            Shape::Table(entries) => entries.iter().map(|(key, node)| (key.clone(), node.value())).collect(),
        }
    }

    fn nearest<'p>(&self, mut path: impl Iterator<Item = &'p str>) -> &Self {
        let child = path.next().and_then(|step| match &self.shape {
            Shape::Scalar(_) => None,
            Shape::List(items) => items.get(step.parse::<usize>().ok()?),
            Shape::Table(entries) => entries.iter().rfind(|(key, _)| key == step).map(|(_, node)| node),
        });
        child.map_or(self, |child| child.nearest(path))
    }

    /// Removes the value at `path`, or its nearest ancestor that has a place of its own.
    fn remove(&mut self, path: &[String]) -> bool {
        let Some((step, rest)) = path.split_first() else { return false };
        match &mut self.shape {
            Shape::Scalar(_) => return false,
            Shape::List(items) => {
                let Some(index) = step.parse().ok().filter(|index| *index < items.len()) else { return false };
                if !items.get_mut(index).is_some_and(|item: &mut Node| item.remove(rest)) {
                    items.remove(index);
                }
            }
            Shape::Table(entries) => {
                let Some(index) = entries.iter().rposition(|(key, _)| key == step) else { return false };
                if !entries[index].1.remove(rest) {
                    entries.remove(index);
                }
            }
        }
        true
    }
}
