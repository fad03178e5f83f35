//! A model that makes the tool calls that it is told to, served on loopback, and a way to run real assistants on it.

mod assistant;
mod model;
mod replies;
mod requests;

pub use assistant::{Assistant, Run};
pub use model::{Model, ToolCall, Transcript};
