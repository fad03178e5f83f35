//! The adapters' Handlebars templates, embedded.

/// Each template's name, such as `shared/instructions.md`, and its text.
pub const TEMPLATES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/templates.rs"));
