//! Listing and changing files. What a change removes goes to the trash.

mod arrange;
mod diff;
mod edit;
mod existing;
mod hard_links;
mod info;
mod list;
mod matching;
mod restore;
mod spelling;
mod trash;
mod tree;
mod write;

pub struct Handlers;

htx_macros::tools!("files");
