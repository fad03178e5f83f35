//! The tools that search and read code.

mod grep;
mod read;

pub struct Handlers;

htx_macros::tools!("code");
