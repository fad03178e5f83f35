//! Handlebars, and the helpers through which templates ask about the project.

use std::sync::Mutex;

use handlebars::{Context, Handlebars, Helper, HelperDef, RenderContext, RenderError, RenderErrorReason, ScopedJson};
use htx_core::{Failure, Result, locked};
use serde_json::Value;

use super::lock::Lock;
use crate::Workspace;
use crate::merge::{Text, block};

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
    arguments.iter().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).collect()
}

impl Facts<'_> {
    /// The text of a Markdown file, less our block.
    fn own_text(&self, path: &str) -> Result<String> {
        let real = self.workspace.real(path)?;
        let content = self.workspace.read(&real)?.unwrap_or_default();
        Ok(block::own_text(Text::new(&real, &htx_core::text::decode(&content.bytes))))
    }

    /// Whether the file would be there without us.
    fn user_has(&self, path: &str) -> Result<bool> {
        let real = self.workspace.real(path)?;
        let is_ours = self.lock.files.get(&real).is_some_and(|owned| owned.created);
        Ok(self.workspace.read(&real)?.is_some() && !(is_ours && self.own_text(path)?.is_empty()))
    }
}

const HELPERS: &[(&str, Function)] = &[
    ("concat", |_, arguments| Ok(joined(arguments).into())),
    ("json", |_, arguments| Ok(arguments.first().map_or_else(String::new, |value| value.to_string()).into())),
    ("has_line", |_, arguments| {
        let Some((text, lines)) = arguments.split_first() else { return Ok(false.into()) };
        Ok(text
            .as_str()
            .unwrap_or_default()
            .lines()
            .any(|line| lines.iter().any(|wanted| *wanted == line.trim()))
            .into())
    }),
    ("uses", |facts, ids| Ok(facts.assistants.iter().any(|used| ids.iter().any(|id| *id == used)).into())),
    ("own_text", |facts, path| facts.own_text(&joined(path)).map(Value::from)),
    ("user_has", |facts, path| facts.user_has(&joined(path)).map(Value::from)),
    ("real_path", |facts, path| facts.workspace.real(&joined(path)).map(Value::from)),
    ("warn", |facts, parts| {
        locked(&facts.warnings).push(joined(parts));
        Ok("".into())
    }),
];

impl<'a> Templates<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Result<Self> {
        let mut registry = Handlebars::new();
        registry.set_strict_mode(true);
        registry.set_prevent_indent(true);
        registry.register_escape_fn(handlebars::no_escape);
        for (name, function) in HELPERS {
            registry.register_helper(name, Box::new(FactHelper(facts, *function)));
        }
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
