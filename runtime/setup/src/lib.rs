//! Configures a project, and renders its profile into the assistants' native files.
//!
//! Planning reads and stages in a [`Workspace`]. Only a [`htx_core::transaction::Journal`] writes.

pub mod configure;
mod handlers;
pub mod import;
mod merge;
pub mod render;
mod source;
mod workspace;

pub use workspace::Workspace;

pub struct Handlers;

htx_macros::tools!("setup");
