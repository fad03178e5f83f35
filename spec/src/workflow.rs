//! Workflows: `.higpertext/workflows/NAME.toml`.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::tool::{Effect, Example, Param, ToolSpec};
use crate::{Document, Mistakes, choices_hint, own_tool, placeholders};

pub const FOLDER: &str = ".higpertext/workflows";
pub const ID_START: &str = "workflow.";
/// In a placeholder, what comes before the id of an earlier step.
pub const STEPS: &str = "steps.";
const MOST_STEPS: usize = 200;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    /// By default `workflow.` and the file's name.
    pub id: Option<String>,
    pub description: String,
    /// A person agrees to each run.
    #[serde(default)]
    pub confirm: bool,
    #[serde(default)]
    pub params: IndexMap<String, Param>,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
    #[serde(default, rename = "example")]
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Lets later steps use its result, as in `{steps.ID.data.text}`.
    pub id: Option<String>,
    pub tool: String,
    /// The tool's arguments. `{name}` is a parameter of the workflow.
    #[serde(default)]
    pub params: Map<String, Value>,
    #[serde(default)]
    pub on_failure: OnFailure,
    #[serde(skip)]
    pub line: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Abort,
    Continue,
}

fn texts<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| texts(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| texts(field, found)),
        _ => {}
    }
}

impl Step {
    pub fn placeholders(&self) -> impl Iterator<Item = &str> {
        let mut found = Vec::new();
        self.params.values().for_each(|value| texts(value, &mut found));
        found.into_iter().flat_map(placeholders::names)
    }
}

impl Workflow {
    /// The workflow, and the tool that it is offered as. Its effect is left for the caller, who knows the steps' tools.
    pub fn parse(file: &str, name: &str, text: &str) -> Result<(Self, ToolSpec), Mistakes> {
        let workflow = Document::toml(file, text)?.decode(|workflow: &mut Self, document| {
            let spec = workflow.spec(name);
            spec.check("", document);
            own_tool::check_names(&spec, "", document);
            if !(1..=MOST_STEPS).contains(&workflow.steps.len()) {
                document.flag("step", format!("a workflow has 1 to {MOST_STEPS} of [[step]]."));
            }
            let mut earlier = Vec::new();
            for (index, step) in workflow.steps.iter_mut().enumerate() {
                let at = format!("step/{index}");
                step.line = document.line(&format!("{at}/tool"));
                for name in step.placeholders() {
                    let problem = match name.strip_prefix(STEPS).and_then(|rest| rest.split('.').next()) {
                        Some(id) if !earlier.contains(&id.to_owned()) => {
                            format!("no earlier step has the id `{id}`. {}", choices_hint(id, &earlier))
                        }
                        None if !workflow.params.contains_key(name) => {
                            let hint = choices_hint(name, workflow.params.keys());
                            format!("there is no parameter `{name}`. {hint} For the text itself, write {{{{{name}}}}}.")
                        }
                        _ => continue,
                    };
                    document.flag(&format!("{at}/params"), problem);
                }
                if step
                    .id
                    .as_ref()
                    .is_some_and(|id| earlier.contains(id) || id.contains('.') || !crate::is_plain_name(id))
                {
                    document
                        .flag(&format!("{at}/id"), "a step's id is letters, digits, `-` and `_`, and is used once.");
                }
                earlier.extend(step.id.clone());
            }
        })?;
        let spec = workflow.spec(name);
        Ok((workflow, spec))
    }

    fn spec(&self, name: &str) -> ToolSpec {
        ToolSpec {
            confirm: self.confirm,
            params: self.params.clone(),
            examples: self.examples.clone(),
            ..ToolSpec::new(
                self.id.clone().unwrap_or_else(|| format!("{ID_START}{name}")),
                self.description.clone(),
                Effect::Read,
            )
        }
    }
}
