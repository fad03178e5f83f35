//! The default configuration, embedded.

pub const PERMISSIONS: &str = include_str!("../permissions.toml");
pub const EXECUTION: &str = include_str!("../execution.toml");
pub const NEW_PROFILE: &str = include_str!("../new-profile.toml");
