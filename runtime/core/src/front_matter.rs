//! Markdown with a YAML header.

use htx_spec::{Document, Mistake};
use serde_json::Value;

pub type Table = serde_json::Map<String, Value>;

/// People write `argument-hint: [name]` and mean the brackets as text.
const HINT: &str = "argument-hint";

pub struct FrontMatter<'a> {
    pub table: Table,
    pub body: &'a str,
    /// It was not YAML until its values were quoted, which only some assistants forgive.
    pub was_loose: bool,
    header: &'a str,
}

impl<'a> FrontMatter<'a> {
    /// `text` has `\n` line ends.
    pub fn parse(file: &str, text: &'a str) -> Result<Self, Mistake> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
            *end += line.len();
            Some((line, *end))
        });
        let start = lines.find(|(line, _)| !line.trim().is_empty()).filter(|(line, _)| is_fence(line));
        let Some(((_, start), (fence, end))) = start.zip(lines.find(|(line, _)| is_fence(line))) else {
            return Ok(Self { table: Table::new(), body: text, was_loose: false, header: "" });
        };
        let (header, yaml) = (&text[..end], &text[start..end - fence.len()]);
        let read = |yaml: &str| match yaml.lines().all(|line| line.trim().is_empty() || line.starts_with('#')) {
            true => Ok(Table::new()),
            false => serde_saphyr::from_str::<Table>(yaml),
        };
        let strict = read(yaml);
        let was_loose = strict.as_ref().map_or(true, |table| table.get(HINT).is_some_and(Value::is_array));
        let table = if was_loose { read(&quoted(yaml)).or(strict) } else { strict }.map_err(|error| {
            let line = text[..start].lines().count() + error.location().map_or(1, |place| place.line() as usize);
            let cause = error.without_snippet().to_string();
            Mistake::new(
                file,
                line,
                format!("the front matter is not YAML: {}. Correct it.", cause.lines().next().unwrap_or_default()),
            )
        })?;
        Ok(Self { table, body: &text[end..], was_loose, header })
    }

    /// The header for decoding, with each key at its line.
    pub fn document(&self, file: &'a str) -> Document<'a> {
        let locate = |key: &str| self.header.find(&format!("\n{key}:")).map_or(0, |newline| newline + 1);
        let present = self.table.iter().filter(|(_, value)| !value.is_null());
        Document::from_table(
            file,
            self.header,
            present.map(|(key, value)| (key.clone(), value.clone())).collect(),
            locate,
        )
    }

    /// The body without the blank lines around it.
    pub fn trimmed_body(&self) -> &'a str {
        self.body.trim_end().trim_start_matches('\n')
    }
}

/// Quotes each top-level value that is no YAML by itself, such as `Use when: x` or `*.rs`.
fn quoted(yaml: &str) -> String {
    let requote = |line: &str| {
        let (key, value) = line.split_once(": ").filter(|(key, _)| !key.starts_with([' ', '\t', '#', '-']))?;
        (serde_saphyr::from_str::<Table>(line).is_err() || (key == HINT && value.starts_with('[')))
            .then(|| format!("{key}: {}", Value::from(value.trim())))
    };
    yaml.lines().map(|line| requote(line).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// A line for each key. JSON is YAML, and needs no guessing about quotes.
pub fn yaml(table: &Table) -> String {
    let is_word = |text: &str| {
        let is_keyword =
            ["true", "false", "null", "yes", "no", "on", "off", "y", "n"].contains(&text.to_lowercase().as_str());
        text.starts_with(|letter: char| letter.is_ascii_alphabetic()) && htx_spec::is_plain_name(text) && !is_keyword
    };
    let spelled =
        |value: &Value| value.as_str().filter(|text| is_word(text)).map_or_else(|| value.to_string(), str::to_owned);
    table.iter().map(|(key, value)| format!("{}: {}\n", spelled(&key.as_str().into()), spelled(value))).collect()
}

/// A whole file. It has a header only where it needs one.
pub fn page(table: &Table, body: &str) -> String {
    let body = body.trim_end().trim_start_matches('\n');
    if table.is_empty() && !body.starts_with("---") {
        format!("{body}\n")
    } else {
        format!("---\n{}---\n\n{body}\n", yaml(table))
    }
}
