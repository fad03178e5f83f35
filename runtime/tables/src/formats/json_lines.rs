//! One JSON object a line. What is nested stays JSON.

use std::borrow::Cow;
use std::io::{BufRead, Read};

use htx_core::Result;
use indexmap::IndexSet;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::Map;
use serde_json::value::RawValue;

use super::stream::{LONGEST_ROW, Stream};
use super::{Format, MOST_COLUMNS, Take, Wanted};
use crate::row::{Cell, Row, Writing};
use crate::value::Value;

type Names = IndexSet<String, foldhash::fast::RandomState>;

pub struct JsonLines {
    stream: Stream,
    names: Names,
}

impl JsonLines {
    pub fn new(stream: Stream) -> Self {
        Self { stream, names: Names::default() }
    }
}

#[derive(serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Filling<'a>(&'a mut Names, &'a mut Row);

impl<'de> Visitor<'de> for Filling<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let Self(names, row) = self;
        while let Some((Text(name), json)) = object.next_entry::<Text<'_>, &RawValue>()? {
            let place = names.get_index_of(&*name).unwrap_or_else(|| names.insert_full(name.into_owned()).0);
            let (json, text) = (json.get(), json.get().starts_with('"').then(|| serde_json::from_str(json.get()).ok()));
            let value = match json {
                "null" => Value::Null,
                "true" | "false" => Value::Boolean(json == "true"),
                _ if json.contains(['.', 'e', 'E']) => json.parse().map_or(Value::Text(json), Value::Float),
                _ => json.parse().map_or(Value::Text(json), Value::Integer),
            };
            match text.flatten() {
                Some(Text(text)) => row.set(place, Cell::Written(&text, Writing::Quoted)),
                None => row.set(place, Cell::Known(value)),
            }
        }
        Ok(())
    }
}

/// Blank, a comment, or the fence that Markdown puts around code.
pub fn is_filler(line: &str) -> bool {
    line.is_empty() || ["#", "//", "```"].iter().any(|start| line.starts_with(start))
}

/// Python writes NaN and Infinity, which JSON lacks.
fn without_python_floats(line: &str) -> Cow<'_, str> {
    thread_local! {
        static TOKEN: Option<regex::Regex> = regex::Regex::new(r#""(?:[^"\\]|\\.)*"|NaN|Infinity"#).ok();
    }
    let replace = |found: &regex::Captures<'_>| match &found[0] {
        "NaN" => "null".to_owned(),
        "Infinity" => "1e999".to_owned(),
        text => text.to_owned(),
    };
    TOKEN.with(|token| token.as_ref().map_or(line.into(), |token| token.replace_all(line, replace)))
}

impl Format for JsonLines {
    fn each(&mut self, _: Wanted<'_>, take: &mut Take<'_>) -> Result<()> {
        let (mut input, mut line, mut row) = (self.stream.open()?, String::new(), Row::default());
        for number in 1.. {
            line.clear();
            match input
                .by_ref()
                .take(LONGEST_ROW as u64)
                .read_line(&mut line)
                .map_err(|error| self.stream.failure(&error))?
            {
                0 => break,
                length if length == LONGEST_ROW || self.names.len() > MOST_COLUMNS => {
                    return Err(self.stream.too_long(number));
                }
                _ if is_filler(line.trim_ascii()) => continue,
                _ => {}
            }
            let mut fill = |line: &str| {
                let mut parser = serde_json::Deserializer::from_str(line);
                row.restart(number);
                parser.deserialize_map(Filling(&mut self.names, &mut row)).and_then(|()| parser.end())
            };
            fill(&line).or_else(|_| fill(&without_python_floats(&line))).map_err(|error| {
                let cause = error.to_string();
                let cause = cause.split(" at line").next().unwrap_or_default();
                self.stream.source.unreadable(format_args!(
                    "has no whole JSON object in line {number} ({cause}). Mend or remove that line"
                ))
            })?;
            if !take(&mut row)? {
                break;
            }
        }
        Ok(())
    }

    fn facts(&self) -> Map<String, serde_json::Value> {
        super::facts([("format", "jsonl"), ("encoding", self.stream.encoding())])
    }

    fn names(&self) -> Option<Vec<String>> {
        Some(self.names.iter().cloned().collect())
    }
}
