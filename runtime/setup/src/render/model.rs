//! What the templates are shown.

use htx_core::declared::{Environment, Selection};
use htx_core::sources::Sources;
use htx_core::{Catalog, Result};
use htx_spec::adapter::Adapter;
use htx_spec::profile::Profile;
use serde_json::{Value, json};

pub struct Model {
    pub assistants: Vec<String>,
    pub profile: Profile,
    pub warnings: Vec<String>,
    tools: Vec<Value>,
}

impl Model {
    pub fn load(sources: &mut Sources, catalog: &Catalog) -> Result<Self> {
        let environment = Environment::load(sources)?;
        let selection = Selection::load(environment.profile_name()?, sources, catalog)?;
        htx_core::declared::permissions(sources)?;
        let profile = selection.resolve(catalog);
        let granted = catalog.tools().iter().filter(|tool| profile.tools.contains(&tool.spec.id));
        let tools = granted.map(|tool| json!({"name": tool.spec.mcp_name(), "purpose": tool.spec.purpose()}));
        Ok(Self { assistants: environment.assistants(), tools: tools.collect(), profile, warnings: selection.warnings })
    }

    pub fn rule_count(&self) -> usize {
        self.profile.rules.len()
    }

    pub fn context(&self, _: &Adapter) -> Value {
        let Profile { name, system_prompt, rules, .. } = &self.profile;
        json!({"folder": "", "profile": {"name": name, "system_prompt": system_prompt, "rules": rules, "tools": self.tools}})
    }
}
