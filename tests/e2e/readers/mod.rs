//! The readers of research data. The two scripts here have written `files/`.

mod images;
mod pdf;
mod tables;
mod tensors;

use htx_testkit::Scratch;

fn with_files() -> Scratch {
    let project = crate::with_every_tool(crate::project());
    project.add_research_data();
    project
}
