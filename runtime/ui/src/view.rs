//! Templates, and their messages in each language.

use std::sync::Arc;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};
use handlebars::{Context, Handlebars, Helper, HelperDef, RenderContext, RenderError, RenderErrorReason, ScopedJson};
use htx_core::{Failure, Result};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};

static TEMPLATES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/templates");
pub static ASSETS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/assets");
pub const LANGUAGES: [(&str, &str); 2] =
    [("en-US", include_str!("../locales/en-US.ftl")), ("zh-CN", include_str!("../locales/zh-CN.ftl"))];
const MOST_DIFF_LINES: usize = 5_000;

pub struct Views(Handlebars<'static>);

/// `{{t "key"}}`, `{{t "family" member}}` or `{{t "key" name=value}}`. A missing message is an error.
struct Translate(Arc<[FluentBundle<FluentResource>]>);

impl HelperDef for Translate {
    fn call_inner<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        _: &'reg Handlebars<'reg>,
        context: &'rc Context,
        _: &mut RenderContext<'reg, 'rc>,
    ) -> Result<ScopedJson<'rc>, RenderError> {
        let key = Vec::from_iter(helper.params().iter().filter_map(|part| part.value().as_str())).join("-");
        let bundle = &self.0[LANGUAGES.iter().position(|(tag, _)| context.data()["language"] == *tag).unwrap_or(0)];
        let (mut arguments, mut errors) = (FluentArgs::new(), Vec::new());
        for (name, value) in helper.hash() {
            match value.value() {
                Value::String(text) => arguments.set(*name, text.as_str()),
                other => arguments.set(*name, other.as_i64().unwrap_or(0)),
            }
        }
        let text = bundle
            .get_message(&key)
            .and_then(|message| message.value())
            .map(|pattern| bundle.format_pattern(pattern, Some(&arguments), &mut errors).into_owned());
        Ok(ScopedJson::Derived(
            text.filter(|_| errors.is_empty())
                .ok_or(RenderErrorReason::Other(format!("the message `{key}` is missing")))?
                .into(),
        ))
    }
}

impl Views {
    pub fn new() -> Result<Self> {
        let bundle = |(tag, text): (&str, &str)| {
            let mut bundle = FluentBundle::new_concurrent(vec![tag.parse::<unic_langid::LanguageIdentifier>().ok()?]);
            bundle.set_use_isolating(false);
            bundle.add_resource(FluentResource::try_new(text.to_owned()).ok()?).ok().map(|()| bundle)
        };
        let bundles = LANGUAGES
            .into_iter()
            .map(bundle)
            .collect::<Option<_>>()
            .ok_or_else(|| Failure::internal("a catalog is broken"))?;
        let mut views = Handlebars::new();
        views.set_prevent_indent(true);
        views.register_helper("t", Box::new(Translate(bundles)));
        handlebars::handlebars_helper!(time: |millis: i64| htx_core::store::time_of(millis));
        views.register_helper("time", Box::new(time));
        for file in TEMPLATES.files() {
            let name = file.path().file_stem().unwrap_or_default().to_string_lossy();
            views
                .register_template_string(&name, file.contents_utf8().unwrap_or_default())
                .map_err(Failure::internal)?;
        }
        Ok(Self(views))
    }

    pub fn render(&self, template: &str, facts: &Value) -> Result<String> {
        self.0.render(template, facts).map_err(Failure::internal)
    }
}

/// The chosen one, or else the first that the browser asks for.
pub fn language(chosen: Option<&str>, accepted: &str) -> &'static str {
    let known = |asked: &str| {
        LANGUAGES
            .iter()
            .map(|(tag, _)| *tag)
            .find(|tag| asked.trim().get(..2).is_some_and(|start| start.eq_ignore_ascii_case(&tag[..2])))
    };
    chosen.into_iter().chain(accepted.split(',')).find_map(known).unwrap_or(LANGUAGES[0].0)
}

/// For the template `diff`.
pub fn diff(text: &str) -> Value {
    let line = |line: &str| {
        let marks =
            [("+++ ", "file"), ("--- ", "file"), ("diff ", "file"), ("@@", "hunk"), ("+", "added"), ("-", "removed")];
        json!({"kind": marks.iter().find(|(start, _)| line.starts_with(start)).map_or("", |(_, kind)| kind), "text": line})
    };
    json!({"lines": Vec::from_iter(text.lines().take(MOST_DIFF_LINES).map(line)), "left": text.lines().count().saturating_sub(MOST_DIFF_LINES)})
}
