//! Listing and changing files. What a change removes goes to the trash.

mod arrange;
mod diff;
mod edit;
mod editable;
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

pub use diff::excerpt;
pub use editable::Editable;
pub use matching::{Matches, Miss};
pub use tree::copy_whole;

pub struct Handlers;

htx_macros::tools!("files");
