//! The definitions of tools, profiles, adapters and rules, and the one parser for them.
//!
//! The macros use it at build time and the runtime uses it on a project's own files. It does no I/O.

pub mod adapter;
pub mod agent;
pub mod builtin;
pub mod cmdlets;
pub mod commands;
mod document;
pub mod execution;
pub mod headless;
pub mod hooks;
pub mod import;
mod mistake;
pub mod own_tool;
pub mod permissions;
pub mod placeholders;
pub mod profile;
pub mod secrets;
pub mod server;
pub mod tool;
pub mod workflow;

pub use document::Document;
pub use mistake::{Mistake, Mistakes, choices_hint};

/// Whether `name` can stand in a file name and a command line on every platform.
pub fn is_plain_name(name: &str) -> bool {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    name.len() <= 64 && name.starts_with(|letter: char| letter.is_ascii_alphanumeric()) && name.chars().all(plain)
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
