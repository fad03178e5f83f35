//! Configures a project, and renders its profile into the assistants' native files.
//!
//! Planning reads and stages in a [`Workspace`]. Only a [`htx_core::transaction::Journal`] writes.

pub mod configure;
mod handlers;
pub mod import;
pub mod lists;
mod merge;
mod prompts;
pub mod render;
pub mod scaffold;
pub mod schemas;
pub mod shared;
mod source;
mod workspace;

pub use prompts::{Prompt, prompts};
pub use workspace::Workspace;

pub struct Handlers;

htx_macros::tools!("setup");
