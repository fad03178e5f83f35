//! The git tools.

mod diff;
mod ls_files;
mod repository;

pub struct Handlers;

htx_macros::tools!("git");
