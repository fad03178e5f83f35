//! The git tools.

mod commit;
mod diff;
mod history;
mod ls_files;
mod repository;
mod rm;

pub struct Handlers;

htx_macros::tools!("git");
