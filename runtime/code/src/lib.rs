//! The tools that search and read code.

mod grep;
mod read;
mod skeleton;

pub struct Handlers;

htx_macros::tools!("code");
