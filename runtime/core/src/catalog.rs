//! Tools: typed at the edge, and one boxed function in the middle.

use std::collections::HashMap;
use std::sync::Arc;

use htx_spec::tool::{Effect, ToolSpec};
use htx_spec::{Mistakes, choices_hint};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::builtin::compiled;
use crate::sources::Sources;
use crate::store::Store;
use crate::{Arguments, Call, Code, Failure, Reply, Result, digest, text};

/// A call whose paths are authorized, and that has not run yet.
pub type Prepared = Box<dyn FnOnce(&Call<'_>) -> Result<Reply<Value>>>;
type Prepare = Box<dyn Fn(&Arguments<'_>) -> Result<Prepared> + Send + Sync>;

/// Where a tool is defined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn,
    /// In this file.
    Program(String),
    Workflow(String),
    /// By another server, which checks the arguments itself.
    Proxied,
}

enum Schema {
    Compiled(&'static str),
    OfParams,
    Given(Map<String, Value>),
}

pub struct Tool {
    pub spec: ToolSpec,
    /// What MCP clients see.
    pub name: String,
    pub origin: Origin,
    schema: Schema,
    pub(crate) prepare: Prepare,
}

/// Apart, or each family would have its own copy of the parser.
#[inline(never)]
fn spec_of(definition: &str) -> ToolSpec {
    compiled(definition)
}

impl Tool {
    /// For generated code.
    pub fn builtin<I: 'static, O: Serialize + 'static>(
        definition: &str,
        schema: &'static str,
        bind: fn(&Arguments<'_>) -> Result<I>,
        run: fn(&Call<'_>, I) -> Result<Reply<O>>,
    ) -> Self {
        let tool = Self::new(spec_of(definition), Origin::BuiltIn, move |arguments| {
            let input = bind(arguments)?;
            Ok(Box::new(move |call| run(call, input)?.erased()))
        });
        Self { schema: Schema::Compiled(schema), ..tool }
    }

    pub fn new(
        spec: ToolSpec,
        origin: Origin,
        prepare: impl Fn(&Arguments<'_>) -> Result<Prepared> + Send + Sync + 'static,
    ) -> Self {
        Self { name: spec.mcp_name(), spec, origin, schema: Schema::OfParams, prepare: Box::new(prepare) }
    }

    pub fn with_schema(self, schema: Map<String, Value>) -> Self {
        Self { schema: Schema::Given(schema), ..self }
    }

    /// Whether it changes nothing, once its writing parameters are left out.
    pub fn only_reads(&self) -> bool {
        self.spec.effect == Effect::Read
    }

    /// The input schema, less the writing parameters if `read_only`.
    pub fn schema(&self, read_only: bool) -> Map<String, Value> {
        let mut schema = match &self.schema {
            Schema::Compiled(text) => compiled(text),
            Schema::OfParams => self.spec.input_schema(),
            Schema::Given(schema) => schema.clone(),
        };
        if let Some(Value::Object(properties)) = schema.get_mut("properties").filter(|_| read_only) {
            properties.retain(|name, _| !self.spec.writes_by(name));
        }
        schema
    }
}

/// Adds tools of one kind, from files that are read when the program runs.
pub trait Extender: Send + Sync {
    /// Without a `store`, what it adds must depend on `sources` alone.
    fn extend(&self, catalog: &mut Catalog, sources: &mut Sources, store: Option<&Store>) -> Result<(), Mistakes>;

    /// Changes whenever `extend` would add something else for the same files.
    fn revision(&self) -> u64 {
        0
    }

    /// What is wrong right now.
    fn troubles(&self) -> Vec<String> {
        Vec::new()
    }
}

#[derive(Clone, Default)]
pub struct Catalog {
    tools: Vec<Arc<Tool>>,
    /// By id and by MCP name.
    places: HashMap<String, usize>,
    pub(crate) extenders: Vec<Arc<dyn Extender>>,
    is_extended: bool,
    /// How the ids of tools start that may exist although they are not here.
    pub open: Vec<String>,
    /// What a person must have trusted before all of its tools can run.
    pub needs_trust: Vec<Arc<dyn Fn() -> Option<String> + Send + Sync>>,
}

impl Catalog {
    /// With no extender, it cannot tell that a name is wrong.
    pub fn new(tools: impl IntoIterator<Item = Tool>, extenders: Vec<Arc<dyn Extender>>) -> Self {
        let mut catalog =
            Self { open: Vec::from_iter(extenders.is_empty().then(String::new)), extenders, ..Self::default() };
        tools.into_iter().for_each(|tool| _ = catalog.add(tool));
        catalog
    }

    /// Returns the id of the tool that has its name already, if one does.
    pub fn add(&mut self, mut tool: Tool) -> Option<String> {
        // Another server's names are not ours to refuse.
        if tool.origin == Origin::Proxied && self.places.contains_key(&tool.name) {
            tool.name =
                format!("{}-{:.6}", text::prefix(&tool.name, htx_spec::tool::LONGEST_ID - 7), digest(&tool.spec.id));
        }
        self.add_shared(Arc::new(tool))
    }

    pub(crate) fn add_shared(&mut self, tool: Arc<Tool>) -> Option<String> {
        if let Some(other) = self.find(&tool.spec.id).or_else(|| self.find(&tool.name)) {
            return Some(other.spec.id.clone());
        }
        self.places.extend([(tool.spec.id.clone(), self.tools.len()), (tool.name.clone(), self.tools.len())]);
        self.tools.push(tool);
        None
    }

    /// With the tools that `sources` define, less those of a file that has mistakes.
    pub fn extended(&self, sources: &mut Sources, store: Option<&Store>) -> (Self, Mistakes) {
        let (mut catalog, mut mistakes) = (Self { is_extended: true, ..self.clone() }, Mistakes::default());
        for extender in self.extenders.iter().filter(|_| !self.is_extended) {
            if mistakes.keep(extender.extend(&mut catalog, sources, store)).is_none() {
                catalog.open.push(String::new());
            }
        }
        (catalog, mistakes)
    }

    /// The same from committed files alone, which must have no mistake.
    pub fn for_project(&self, sources: &mut Sources) -> Result<Self> {
        let (catalog, mistakes) = self.extended(sources, None);
        Ok(mistakes.or(catalog)?)
    }

    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.tools
    }

    pub fn ids(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.spec.id.as_str()).collect()
    }

    /// By id or by MCP name.
    pub fn find(&self, name: &str) -> Option<&Tool> {
        self.places.get(name).map(|place| &*self.tools[*place])
    }

    pub fn get(&self, name: &str) -> Result<&Tool> {
        self.find(name).ok_or_else(|| {
            let message = format!("No tool is named `{}`. {}", text::shorten(name, 80), choices_hint(name, self.ids()));
            Failure::new(Code::UnknownTool, message)
        })
    }
}
