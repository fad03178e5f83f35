//! Tools: typed at the edge, and one boxed function in the middle.

use htx_spec::choices_hint;
use htx_spec::tool::{Effect, ToolSpec};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::builtin::compiled;
use crate::{Arguments, Call, Code, Failure, Reply, Result, text};

/// A call whose paths are authorized, and that has not run yet.
pub(crate) type Prepared = Box<dyn FnOnce(&Call<'_>) -> Result<Reply<Value>>>;
type Prepare = Box<dyn Fn(&Arguments<'_>) -> Result<Prepared> + Send + Sync>;

pub struct Tool {
    pub spec: ToolSpec,
    schema: &'static str,
    pub(crate) prepare: Prepare,
}

impl Tool {
    /// For generated code.
    pub fn builtin<I: 'static, O: Serialize + 'static>(
        definition: &str,
        schema: &'static str,
        bind: fn(&Arguments<'_>) -> Result<I>,
        run: fn(&Call<'_>, I) -> Result<Reply<O>>,
    ) -> Self {
        let prepare: Prepare = Box::new(move |arguments| {
            let input = bind(arguments)?;
            Ok(Box::new(move |call| run(call, input)?.erased()))
        });
        Self { spec: compiled(definition), schema, prepare }
    }

    /// Whether it changes nothing, once its writing parameters are left out.
    pub fn only_reads(&self) -> bool {
        self.spec.effect == Effect::Read
    }

    /// The input schema, less the writing parameters if `read_only`.
    pub fn schema(&self, read_only: bool) -> Map<String, Value> {
        let mut schema: Map<String, Value> = compiled(self.schema);
        if let Some(Value::Object(properties)) = schema.get_mut("properties").filter(|_| read_only) {
            properties.retain(|name, _| !self.spec.params[name].writes());
        }
        schema
    }
}

pub struct Catalog {
    tools: Vec<Tool>,
}

impl Catalog {
    pub fn new(tools: impl IntoIterator<Item = Tool>) -> Self {
        Self { tools: tools.into_iter().collect() }
    }

    pub fn tools(&self) -> &[Tool] {
        &self.tools
    }

    pub fn ids(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.spec.id.as_str()).collect()
    }

    /// By id or by MCP name.
    pub fn find(&self, name: &str) -> Option<&Tool> {
        let same = |pair: (u8, u8)| pair.0 == pair.1 || pair == (b'.', b'-');
        self.tools
            .iter()
            .find(|tool| tool.spec.id.len() == name.len() && tool.spec.id.bytes().zip(name.bytes()).all(same))
    }

    pub fn get(&self, name: &str) -> Result<&Tool> {
        self.find(name).ok_or_else(|| {
            let message = format!("No tool is named `{}`. {}", text::shorten(name, 80), choices_hint(name, self.ids()));
            Failure::new(Code::UnknownTool, message)
        })
    }
}
