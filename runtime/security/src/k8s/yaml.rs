//! YAML documents whose values know their lines.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

pub struct Node {
    pub line: usize,
    /// Its key, or nothing in a list.
    pub key: String,
    /// A scalar as text. Null, a list and a table have none.
    pub value: Option<String>,
    children: Vec<Node>,
}

/// The documents, or the line and the cause of the first mistake.
pub fn documents(text: &str) -> Result<Vec<Node>, (u64, String)> {
    let parsed = serde_saphyr::from_multiple::<Spanned<Shape>>(text).map_err(|error| {
        let cause = error.without_snippet().to_string();
        (error.location().map_or(1, |place| place.line()), cause.lines().next().unwrap_or_default().to_owned())
    })?;
    Ok(parsed
        .into_iter()
        .map(|document| Node::new(String::new(), document.referenced.line(), document.value))
        .collect())
}

impl Node {
    fn new(key: String, line: u64, Shape(value, children): Shape) -> Self {
        Self { line: line as usize, key, value, children }
    }

    /// The nodes at `path`, in which `*` is every child and `a|b` either key.
    pub fn all(&self, path: &str) -> Vec<&Self> {
        path.split_terminator('/').fold(vec![self], |nodes, step| {
            let children = nodes.into_iter().flat_map(|node| &node.children);
            children.filter(|child| step == "*" || step.split('|').any(|key| key == child.key)).collect()
        })
    }

    /// The scalar at `path`, or nothing.
    pub fn text(&self, path: &str) -> &str {
        self.all(path).first().and_then(|node| node.value.as_deref()).unwrap_or_default()
    }
}

struct Shape(Option<String>, Vec<Node>);

impl<'de> Deserialize<'de> for Shape {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Shape(None, Vec::new()))
    }
}

macro_rules! scalars {
    ($($method:ident $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Self, E> {
            Ok(Self(Some(value.to_string()), Vec::new()))
        }
    )*};
}

impl<'de> Visitor<'de> for Shape {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("any value")
    }

    scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element::<Spanned<Self>>()? {
            self.1.push(Node::new(String::new(), item.referenced.line(), item.value));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry::<Spanned<String>, Self>()? {
            self.1.push(Node::new(key.value, key.referenced.line(), value));
        }
        Ok(self)
    }
}
