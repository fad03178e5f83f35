//! Tool definitions: `spec/tools/FAMILY.toml`.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Document, Mistakes, choices_hint};

/// Clients put up to 17 characters of prefix before a name, and cut the whole at 63.
pub const LONGEST_ID: usize = 46;

/// One file of tools.
#[derive(Clone, Debug, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Family {
    #[serde(rename = "tool")]
    pub tools: Vec<ToolSpec>,
    /// Named shapes that the outputs use.
    #[serde(rename = "record")]
    pub records: IndexMap<String, Fields>,
}

/// Field names and their types: `string`, `integer`, `boolean`, `json` or a record; `[T]` is a list, `T?` optional.
pub type Fields = IndexMap<String, String>;

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    pub id: String,
    pub description: String,
    pub effect: Effect,
    /// A second identical call changes nothing more. Tools that only read always are.
    #[serde(default)]
    pub idempotent: bool,
    /// Offered under every profile, and with none.
    #[serde(default)]
    pub always: bool,
    /// A person agrees to each call unless the profile says otherwise. The handler asks, once it knows what it will do.
    #[serde(default)]
    pub confirm: bool,
    /// What the reference page says beyond the description, which every model pays for.
    #[serde(default, skip_serializing)]
    pub details: String,
    #[serde(default)]
    pub params: IndexMap<String, Param>,
    #[serde(default, skip_serializing)]
    pub output: Fields,
    #[serde(default, rename = "example", skip_serializing)]
    pub examples: Vec<Example>,
    /// The program and its arguments. `{name}` is a parameter, and is always one argument.
    #[serde(default, skip_serializing)]
    pub run: Vec<String>,
    /// Seconds until the program is stopped; 30 by default.
    #[serde(skip_serializing)]
    pub timeout: Option<std::num::NonZeroU16>,
    /// The program may use the network.
    #[serde(default, skip_serializing)]
    pub network: bool,
    /// Variables that the program gets.
    #[serde(default, skip_serializing)]
    pub env: Vec<String>,
    /// By default, JSON if the program prints an object or a list.
    #[serde(skip_serializing)]
    pub prints: Option<Prints>,
    /// The exit codes that mean success; 0 by default.
    #[serde(default, skip_serializing)]
    pub ok_exits: Vec<i32>,
    /// A regular expression that the output of a success matches.
    #[serde(skip_serializing)]
    pub success_pattern: Option<String>,
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Prints {
    Json,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Read,
    Write,
    Destructive,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub description: String,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub choices: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// Giving it makes the tool write, although it is no path.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub writes: bool,
    /// Its items are sentences, so a comma does not part them.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub sentences: bool,
    /// `""` is a value, and not a way to leave it out.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub may_be_empty: bool,
    /// The text fields of each of its `records`, with their descriptions. A `?` after a name makes it optional.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub fields: IndexMap<String, String>,
    /// An option that goes before the value in `run`. For a boolean it stands alone, if true.
    #[serde(skip_serializing)]
    pub flag: Option<String>,
    /// Other names that are accepted but not advertised.
    #[serde(default, skip_serializing_if = "crate::is_default")]
    pub aliases: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    String,
    Integer,
    Boolean,
    List,
    Path,
    Paths,
    /// A path that is read and written, and that stands for a link itself.
    Entry,
    Records,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    Write,
}

/// A call that the reference page shows and the tests run.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub title: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// It finds what `htx task` reports with exit status 1.
    #[serde(default)]
    pub finds_faults: bool,
    /// Text that the answer contains.
    #[serde(default)]
    pub shows: Vec<String>,
}

/// A parsed entry of [`Fields`].
pub struct FieldType<'a> {
    pub item: &'a str,
    pub list: bool,
    pub optional: bool,
}

impl<'a> FieldType<'a> {
    pub fn parse(text: &'a str) -> Self {
        let required = text.trim_end_matches('?');
        let item = required.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        Self { item: item.unwrap_or(required), list: item.is_some(), optional: required.len() < text.len() }
    }
}

impl Family {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Self::parse_checking(file, text, |tool, at, document| {
            if !tool.run.is_empty() {
                document.flag(&format!("{at}/run"), "a built-in tool has a handler, and no `run`.");
            }
        })
    }

    pub(crate) fn parse_checking(
        file: &str,
        text: &str,
        check: impl Fn(&ToolSpec, &str, &mut Document<'_>),
    ) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|family: &mut Self, document| {
            let types: Vec<String> = ["string", "integer", "boolean", "json"]
                .into_iter()
                .map(str::to_owned)
                .chain(family.records.keys().cloned())
                .collect();
            for (name, fields) in &family.records {
                check_fields(fields, &types, &format!("record/{name}"), document);
            }
            for (index, tool) in family.tools.iter_mut().enumerate() {
                let at = format!("tool/{index}");
                tool.line = document.line(&format!("{at}/id"));
                tool.check(&at, document);
                check(tool, &at, document);
                check_fields(&tool.output, &types, &format!("{at}/output"), document);
            }
        })
    }
}

fn check_fields(fields: &Fields, types: &[String], at: &str, document: &mut Document<'_>) {
    for (name, text) in fields {
        let item = FieldType::parse(text).item;
        if !types.iter().any(|known| known == item) {
            document.flag(&format!("{at}/{name}"), format!("unknown type `{item}`. {}", choices_hint(item, types)));
        }
    }
}

impl ToolSpec {
    pub fn new(id: String, description: String, effect: Effect) -> Self {
        Self {
            id,
            description,
            effect,
            idempotent: false,
            always: false,
            confirm: false,
            details: String::new(),
            params: IndexMap::new(),
            output: Fields::new(),
            examples: Vec::new(),
            run: Vec::new(),
            timeout: None,
            network: false,
            env: Vec::new(),
            prints: None,
            ok_exits: Vec::new(),
            success_pattern: None,
            line: 1,
        }
    }

    /// The name that MCP clients see. Only another server's id can have more to change than its dots.
    pub fn mcp_name(&self) -> String {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '_' { letter.to_ascii_lowercase() } else { '-' }
        };
        self.id.chars().map(plain).take(LONGEST_ID).collect()
    }

    /// Whether giving the parameter `name` makes it write.
    pub fn writes_by(&self, name: &str) -> bool {
        self.params.get(name).is_some_and(Param::writes)
    }

    /// The first sentence of the description.
    pub fn purpose(&self) -> &str {
        self.description.split_inclusive(". ").next().unwrap_or_default().trim_end()
    }

    /// Whether some call of this tool can change something.
    pub fn can_write(&self) -> bool {
        self.effect != Effect::Read || self.params.values().any(Param::writes)
    }

    /// A flat, plainly typed JSON Schema, which every client accepts.
    pub fn input_schema(&self) -> Map<String, Value> {
        let properties: Map<_, _> = self.params.iter().map(|(name, param)| (name.clone(), param.schema())).collect();
        let required: Vec<_> = self.params.iter().filter(|(_, param)| param.required).map(|(name, _)| name).collect();
        let mut schema = Map::from_iter([("type".into(), json!("object")), ("properties".into(), properties.into())]);
        if !required.is_empty() {
            schema.insert("required".into(), json!(required));
        }
        schema.insert("additionalProperties".into(), false.into());
        schema
    }

    pub(crate) fn check(&self, at: &str, document: &mut Document<'_>) {
        if !is_lowercase_name(&self.id, "-_.") || self.id.len() > LONGEST_ID {
            let rule = format!("an id is at most {LONGEST_ID} lower-case letters, digits, `-`, `_` and `.`.");
            document.flag(&format!("{at}/id"), rule);
        }
        for (name, param) in &self.params {
            if let Some(problem) = param.problem(name) {
                document.flag(&format!("{at}/params/{name}"), problem);
            }
        }
        for (index, example) in self.examples.iter().enumerate() {
            for name in example.arguments.keys().filter(|name| !self.params.contains_key(*name)) {
                let message =
                    format!("`{}` has no parameter `{name}`. {}", self.id, choices_hint(name, self.params.keys()));
                document.flag(&format!("{at}/example/{index}/arguments/{name}"), message);
            }
        }
    }
}

fn is_lowercase_name(name: &str, punctuation: &str) -> bool {
    let allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || punctuation.contains(letter);
    name.starts_with(|letter: char| letter.is_ascii_lowercase()) && name.chars().all(allowed)
}

impl Param {
    pub fn new(kind: Kind, description: String) -> Self {
        Self {
            kind,
            description,
            required: false,
            default: None,
            choices: Vec::new(),
            min: None,
            access: None,
            writes: false,
            sentences: false,
            may_be_empty: false,
            fields: IndexMap::new(),
            flag: None,
            aliases: Vec::new(),
        }
    }

    pub fn writes(&self) -> bool {
        self.writes || self.kind == Kind::Entry || self.access == Some(Access::Write)
    }

    pub fn is_list(&self) -> bool {
        matches!(self.kind, Kind::List | Kind::Paths | Kind::Records)
    }

    /// Each field's name, and whether it must be given.
    pub fn field_names(&self) -> impl Iterator<Item = (&str, bool)> {
        self.fields.keys().map(|name| (name.trim_end_matches('?'), !name.ends_with('?')))
    }

    fn schema(&self) -> Value {
        let mut item = match self.kind {
            Kind::Integer => json!({"type": "integer"}),
            Kind::Boolean => json!({"type": "boolean"}),
            Kind::String | Kind::List | Kind::Path | Kind::Paths | Kind::Entry => json!({"type": "string"}),
            Kind::Records => {
                let described = self.field_names().zip(self.fields.values());
                let properties: Map<_, _> = described
                    .map(|((name, _), description)| {
                        (name.to_owned(), json!({"type": "string", "description": description}))
                    })
                    .collect();
                let required: Vec<_> = self.field_names().filter(|field| field.1).map(|field| field.0).collect();
                json!({"type": "object", "properties": properties, "required": required})
            }
        };
        if !self.choices.is_empty() {
            item["enum"] = json!(self.choices);
        }
        let mut schema = if self.is_list() { json!({"type": "array", "items": item}) } else { item };
        schema["description"] = self.description.as_str().into();
        if let Some(default) = &self.default {
            schema["default"] = default.clone();
        }
        schema
    }

    fn problem(&self, name: &str) -> Option<&'static str> {
        let default_fits = self.default.as_ref().is_none_or(|default| match self.kind {
            Kind::Integer => default.as_i64().is_some_and(|number| self.min.is_none_or(|min| number >= min)),
            Kind::Boolean => default.is_boolean(),
            Kind::List | Kind::Paths => default.as_array().is_some_and(|items| items.iter().all(Value::is_string)),
            Kind::Records => false,
            Kind::String | Kind::Path | Kind::Entry => {
                default.as_str().is_some_and(|text| self.choices.is_empty() || self.choices.iter().any(|c| c == text))
            }
        });
        if !is_lowercase_name(name, "_") {
            Some("a parameter's name is lower-case letters, digits and `_`.")
        } else if matches!(self.kind, Kind::Path | Kind::Paths) != self.access.is_some() {
            Some("`access` (read or write) goes with the types `path` and `paths`, and only with them.")
        } else if (self.kind == Kind::Records) == self.fields.is_empty() {
            Some("`fields` goes with the type `records`, and only with it.")
        } else if self.required && self.default.is_some() {
            Some("a required parameter has no default. Remove one of the two.")
        } else if !default_fits {
            Some("the default does not fit the parameter's type, minimum or choices.")
        } else {
            None
        }
    }
}
