//! Judges what an assistant is about to do with its own tools, and reads the audit log.

pub mod audit;
pub mod hook;
mod judge;
mod payload;
mod shell;
mod uncommitted;

pub use judge::{Judge, Objection};

pub struct Handlers;

htx_macros::tools!("guard");
