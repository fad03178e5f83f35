//! The default configuration, embedded.

pub const PERMISSIONS: &str = include_str!("../permissions.toml");
pub const EXECUTION: &str = include_str!("../execution.toml");
pub const AGENT_RUNTIME: &str = include_str!("../agent_runtime.toml");
pub const NEW_PROFILE: &str = include_str!("../new-profile.toml");
pub const NEW_TOOL: &str = include_str!("../new-tool.toml");
pub const NEW_WORKFLOW: &str = include_str!("../new-workflow.toml");
pub const NEW_ADAPTER: &str = include_str!("../new-adapter.toml");
pub const OAUTH: &str = include_str!("../oauth.toml");
