//! Handlebars, and the helpers through which templates ask about the project.

use std::collections::BTreeMap;
use std::sync::Mutex;

use handlebars::{Context, Handlebars, Helper, HelperDef, RenderContext, RenderError, RenderErrorReason, ScopedJson};
use htx_core::assistants::{Assistants, FOLDER, MANIFEST};
use htx_core::sources::LARGEST_SOURCE;
use htx_core::{Code, Failure, Result, locked};
use htx_spec::Mistake;
use htx_spec::adapter::{Adapter, Format};
use serde_json::Value;

use super::lock::Lock;
use super::partials;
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
    /// The names of the project's own.
    own: Vec<&'a str>,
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
        let mut arguments: Vec<&Value> = helper.params().iter().map(|param| param.value()).collect();
        arguments.extend(arguments.is_empty().then_some(&Value::Null));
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
        let real = self.workspace.ordinary(path)?;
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
        let real = self.workspace.ordinary(path)?;
        let content = if self.workspace.project.path(&real).is_dir() { None } else { self.workspace.read(&real)? }
            .unwrap_or_default();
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
    pub fn new(facts: &'a Facts<'a>, assistants: &'a Assistants) -> Result<Self> {
        let mut registry = Handlebars::new();
        registry.set_strict_mode(true);
        registry.set_prevent_indent(true);
        registry.register_escape_fn(handlebars::no_escape);
        for (name, function) in HELPERS {
            registry.register_helper(name, Box::new(FactHelper(facts, *function)));
        }
        registry.register_helper("as_json", Box::new(AsJson));
        let own: BTreeMap<_, _> = assistants
            .custom
            .iter()
            .flat_map(|custom| &custom.templates)
            .map(|(name, text)| (name.as_str(), text.as_str()))
            .collect();
        let all: BTreeMap<_, _> = htx_templates::TEMPLATES.iter().copied().chain(own.clone()).collect();
        let mut templates = Self { registry, facts, own: own.into_keys().collect() };
        for (name, text) in &all {
            if let Some((place, problem)) =
                templates.own.contains(name).then(|| partials::problem(name, text, &all)).flatten()
            {
                return Err(Mistake::at(&file_of(name), text, place, problem).into());
            }
            let registered = templates.registry.register_template_string(name, text);
            registered.map_err(|error| templates.mistake(name, error.pos().map(|(line, _)| line), error.reason()))?;
        }
        Ok(templates)
    }

    pub fn render(&self, name: &str, context: &Context) -> Result<String> {
        let mut text = Bounded(Vec::new());
        self.registry
            .render_with_context_to_write(name, context, &mut text)
            .map_err(|error| self.failure(name, &error))?;
        String::from_utf8(text.0).map_err(Failure::internal)
    }

    /// Renders a template that stands in an adapter's manifest, which is its own name.
    pub fn render_path(&mut self, adapter: &Adapter, template: &str, context: &Context) -> Result<String> {
        let is_built_in = htx_core::builtin::adapter(&adapter.id).is_ok();
        let wrong = |why: String| {
            Failure::from(Mistake::new(
                format!("{FOLDER}/{}/{MANIFEST}", adapter.id),
                1,
                format!("the path `{template}` {why}"),
            ))
        };
        if !self.registry.has_template(template) {
            let all = self.registry.get_templates().keys().map(|name| (name.as_str(), "")).collect();
            if let Some((_, problem)) = (!is_built_in).then(|| partials::problem(template, template, &all)).flatten() {
                return Err(wrong(format!("is wrong: {problem}")));
            }
            self.registry
                .register_template_string(template, template)
                .map_err(|error| wrong(format!("is wrong: {}.", error.reason())))?;
        }
        let rendered = self.render(template, context).map_err(|failure| match failure.code {
            Code::Internal if !is_built_in => wrong("uses a name that this kind of output does not have.".to_owned()),
            _ => failure,
        });
        let path = rendered?.trim().trim_start_matches("./").to_owned();
        if !(is_built_in && self.own.is_empty() || path.is_empty()) {
            self.facts.workspace.ordinary(&path).map_err(|failure| wrong(format!("cannot be written: {failure}")))?;
        }
        Ok(path)
    }

    fn mistake(&self, name: &str, line: Option<usize>, reason: impl std::fmt::Display) -> Failure {
        match self.own.contains(&name) {
            true => Mistake::new(file_of(name), line.unwrap_or(1), format!("{reason}.")).into(),
            false => Failure::internal(format!("{name}: {reason}")),
        }
    }

    fn failure(&self, name: &str, error: &RenderError) -> Failure {
        // A project's template may also misuse a built-in one that it includes.
        let (name, line) = error
            .template_name
            .as_deref()
            .filter(|inner| self.own.contains(inner))
            .map_or((name, None), |inner| (inner, error.line_no));
        locked(&self.facts.failure).take().unwrap_or_else(|| self.mistake(name, line, error.reason()))
    }
}

fn file_of(template: &str) -> String {
    format!("{FOLDER}/{template}.hbs")
}

/// Stops a template whose loops multiply without end.
struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match (self.0.len() + bytes.len()) as u64 > LARGEST_SOURCE {
            true => Err(std::io::Error::other("it gives over 16 MB")),
            false => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
