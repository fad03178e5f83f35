//! Handlebars, and the helpers through which templates ask about the project.

use std::sync::Mutex;

use handlebars::{Context, Handlebars, Helper, HelperDef, RenderContext, RenderError, RenderErrorReason, ScopedJson};
use htx_core::{Failure, Result, locked};
use htx_spec::adapter::Format;
use serde_json::Value;

use super::lock::Lock;
use crate::Workspace;
use crate::merge::{Text, block, tree};
use crate::source::{Table, front_matter};

/// What the helpers know.
pub struct Facts<'a> {
    pub workspace: &'a Workspace<'a>,
    pub lock: &'a Lock,
    pub assistants: &'a [String],
    pub warnings: Mutex<Vec<String>>,
    /// Why a helper failed, which says more than Handlebars' own error.
    pub failure: Mutex<Option<Failure>>,
}

pub struct Templates<'a> {
    registry: Handlebars<'a>,
    facts: &'a Facts<'a>,
}

type Function = fn(&Facts<'_>, &[&Value]) -> Result<Value>;

struct FactHelper<'a>(&'a Facts<'a>, Function);

impl HelperDef for FactHelper<'_> {
    fn call_inner<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        _: &'reg Handlebars<'reg>,
        _: &'rc Context,
        _: &mut RenderContext<'reg, 'rc>,
    ) -> Result<ScopedJson<'rc>, RenderError> {
        let arguments: Vec<&Value> = helper.params().iter().map(|param| param.value()).collect();
        (self.1)(self.0, &arguments).map(ScopedJson::Derived).map_err(|failure| {
            let reason = RenderErrorReason::Other(failure.message.clone());
            *locked(&self.0.failure) = Some(failure);
            reason.into()
        })
    }
}

/// The arguments, written one after the other.
fn joined(arguments: &[&Value]) -> String {
    arguments
        .iter()
        .filter(|value| !value.is_null())
        .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        .collect()
}

impl Facts<'_> {
    pub fn warn(&self, warning: String) {
        locked(&self.warnings).push(warning);
    }

    /// The table at `key` of a JSON file, less the keys that are ours.
    fn own_json(&self, path: &str, key: &str) -> Result<Value> {
        let real = self.workspace.real(path)?;
        let text = Text::new(&real, &self.workspace.text(&real)?.unwrap_or_default());
        let mut table = htx_spec::Document::json(&real, &text.body)?
            .value()
            .get(key)
            .and_then(Value::as_object)
            .cloned()
            .unwrap_or_default();
        let ours = self.lock.files.get(&real).map(|owned| &owned.entries.keys);
        table.retain(|name, _| {
            !ours.is_some_and(|ours| ours.contains_key(&tree::pointer(&[key.to_owned(), name.clone()])))
        });
        Ok(table.into())
    }

    /// The text of a Markdown file, less our block.
    pub fn own_text(&self, path: &str) -> Result<String> {
        let real = self.workspace.real(path)?;
        let content = self.workspace.read(&real)?.unwrap_or_default();
        Ok(block::own_text(Text::new(&real, &htx_core::text::decode(&content.bytes))))
    }

    /// Whether the file would be there without us.
    fn user_has(&self, path: &str) -> Result<bool> {
        let real = self.workspace.real(path)?;
        Ok(match self.lock.files.get(&real).filter(|owned| owned.created) {
            Some(ours) => ours.format == Format::Block && !self.own_text(path)?.is_empty(),
            None => self.workspace.read(&real)?.is_some(),
        })
    }
}

fn is_set(value: &Value) -> bool {
    !(value.is_null() || value == false || value == "" || value.as_array().is_some_and(Vec::is_empty))
}

fn first<'v>(arguments: &[&'v Value]) -> &'v Value {
    arguments.first().copied().unwrap_or(&Value::Null)
}

/// `KEY VALUE… TABLE` as one table. The last argument's keys win, and empty values are left out.
fn table_of(arguments: &[&Value]) -> Table {
    let pairs = arguments.chunks_exact(2).filter(|pair| !pair[1].is_null() && pair[1] != "");
    let mut table: Table = pairs.map(|pair| (joined(&pair[..1]), pair[1].clone())).collect();
    table.extend(
        arguments
            .chunks_exact(2)
            .remainder()
            .iter()
            .filter_map(|last| last.as_object())
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    table
}

const HELPERS: &[(&str, Function)] = &[
    ("concat", |_, arguments| Ok(joined(arguments).into())),
    ("json", |_, arguments| Ok(crate::merge::toml::inline_json(first(arguments)).into())),
    ("yaml", |_, arguments| Ok(front_matter::yaml(&table_of(arguments)).into())),
    ("toml", |_, arguments| {
        toml::to_string(&table_of(arguments)).map(Value::from).map_err(|error| {
            Failure::invalid(format!("A `native` setting cannot be written as TOML: {error}. Correct it."))
        })
    }),
    ("toml_value", |_, arguments| Ok(crate::merge::toml::inline(first(arguments)).into())),
    ("list", |_, arguments| Ok(arguments.iter().copied().cloned().collect())),
    // A key of a table that may be null or lack it.
    ("get", |_, arguments| Ok(first(arguments)[joined(&arguments[1..])].clone())),
    ("is_set", |_, arguments| Ok((!first(arguments)[joined(&arguments[1..])].is_null()).into())),
    ("when", |_, arguments| Ok(arguments.get(1).filter(|_| is_set(first(arguments))).copied().cloned().into())),
    ("join", |_, arguments| {
        let items = first(arguments).as_array().into_iter().flatten().map(|item| joined(&[item]));
        Ok(items.collect::<Vec<_>>().join(&joined(&arguments[1..])).into())
    }),
    // The items of a list, each as a key with the same value.
    ("keyed", |_, arguments| {
        let keys =
            arguments.iter().skip(1).flat_map(|keys| keys.as_array().cloned().unwrap_or_else(|| vec![(*keys).clone()]));
        Ok(keys.map(|key| (joined(&[&key]), first(arguments).clone())).collect())
    }),
    ("contains", |_, arguments| {
        Ok(first(arguments)
            .as_array()
            .is_some_and(|items| arguments.get(1).is_some_and(|item| items.contains(item)))
            .into())
    }),
    // Whether each table of a list has one of these keys set.
    ("all_have", |_, arguments| {
        let has_one = |table: &Value| arguments[1..].iter().any(|key| is_set(&table[joined(&[key])]));
        Ok(first(arguments).as_array().into_iter().flatten().all(has_one).into())
    }),
    ("has_line", |_, arguments| {
        let mut lines = first(arguments).as_str().unwrap_or_default().lines();
        Ok(lines.any(|line| arguments[1..].iter().any(|wanted| *wanted == line.trim())).into())
    }),
    ("uses", |facts, ids| Ok(facts.assistants.iter().any(|used| ids.iter().any(|id| *id == used)).into())),
    ("own_text", |facts, path| facts.own_text(&joined(path)).map(Value::from)),
    ("own_json", |facts, arguments| facts.own_json(&joined(&arguments[..1]), &joined(&arguments[1..]))),
    ("user_has", |facts, path| facts.user_has(&joined(path)).map(Value::from)),
    ("real_path", |facts, path| facts.workspace.real(&joined(path)).map(Value::from)),
    ("warn", |facts, parts| {
        facts.warn(joined(parts));
        Ok("".into())
    }),
];

/// A block helper: what the block renders, as one quoted string.
struct AsJson;

impl HelperDef for AsJson {
    fn call<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        registry: &'reg Handlebars<'reg>,
        context: &'rc Context,
        state: &mut RenderContext<'reg, 'rc>,
        out: &mut dyn handlebars::Output,
    ) -> handlebars::HelperResult {
        let text = helper
            .template()
            .map(|block| handlebars::Renderable::renders(block, registry, context, state))
            .transpose()?;
        Ok(out.write(&crate::merge::toml::inline_json(&text.unwrap_or_default().trim().into()))?)
    }
}

impl<'a> Templates<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Result<Self> {
        let mut registry = Handlebars::new();
        registry.set_strict_mode(true);
        registry.set_prevent_indent(true);
        registry.register_escape_fn(handlebars::no_escape);
        for (name, function) in HELPERS {
            registry.register_helper(name, Box::new(FactHelper(facts, *function)));
        }
        registry.register_helper("as_json", Box::new(AsJson));
        for (name, text) in htx_templates::TEMPLATES {
            registry.register_template_string(name, text).map_err(Failure::internal)?;
        }
        Ok(Self { registry, facts })
    }

    pub fn render(&self, name: &str, context: &Context) -> Result<String> {
        self.registry.render_with_context(name, context).map_err(|error| self.failure(error))
    }

    /// Renders a template that stands in an adapter's spec, which is its own name.
    pub fn render_inline(&mut self, template: &str, context: &Context) -> Result<String> {
        if !self.registry.has_template(template) {
            self.registry.register_template_string(template, template).map_err(Failure::internal)?;
        }
        Ok(self.render(template, context)?.trim().to_owned())
    }

    fn failure(&self, error: RenderError) -> Failure {
        locked(&self.facts.failure).take().unwrap_or_else(|| Failure::internal(error))
    }
}
