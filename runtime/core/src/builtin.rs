//! The definitions that ship with the program. The build has checked them, so reading them cannot fail.

use std::sync::LazyLock;

use htx_macros::definitions;
use htx_spec::adapter::Adapter;
use htx_spec::cmdlets::Cmdlets;
use htx_spec::commands::{CommandRules, Programs};
use htx_spec::execution::{Execution, SandboxRules};
use htx_spec::permissions::{PathRules, Permissions};
use htx_spec::profile::Library;

pub static ADAPTERS: LazyLock<Vec<Adapter>> = LazyLock::new(|| compiled(definitions!("adapters")));
pub static IMPORT_ONLY: LazyLock<Vec<Adapter>> = LazyLock::new(|| compiled(definitions!("import-only")));
pub static PROFILES: LazyLock<Library> = LazyLock::new(|| compiled(definitions!("profiles")));
pub static PATH_RULES: LazyLock<PathRules> = LazyLock::new(|| compiled(definitions!("path-rules")));
pub static PROGRAMS: LazyLock<Programs> = LazyLock::new(|| compiled(definitions!("programs")));
pub static CMDLETS: LazyLock<Cmdlets> = LazyLock::new(|| compiled(definitions!("cmdlets")));
pub static COMMAND_RULES: LazyLock<CommandRules> = LazyLock::new(|| compiled(definitions!("command-rules")));
pub static SANDBOX: LazyLock<SandboxRules> = LazyLock::new(|| compiled(definitions!("sandbox-rules")));
pub static PERMISSIONS: LazyLock<Permissions> = LazyLock::new(|| {
    Permissions::parse("config/permissions.toml", htx_config::PERMISSIONS).expect("every test loads the defaults")
});
pub static EXECUTION: LazyLock<Execution> = LazyLock::new(|| {
    Execution::parse("config/execution.toml", htx_config::EXECUTION).expect("every test loads the defaults")
});

pub fn compiled<T: serde::de::DeserializeOwned>(json: &str) -> T {
    serde_json::from_str(json).expect("the macro wrote this from the same type")
}

pub fn adapter(id: &str) -> Result<&'static Adapter, String> {
    ADAPTERS.iter().find(|adapter| adapter.id == id).ok_or_else(|| {
        let hint = htx_spec::choices_hint(id, ADAPTERS.iter().map(|adapter| &adapter.id));
        format!("no assistant is named `{id}`. {hint}")
    })
}
