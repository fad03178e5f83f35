//! The readers of research data. The two scripts here have written `files/`.

mod images;
mod pdf;
mod tables;
mod tensors;

use htx_testkit::Scratch;

/// Copies the files to `data/`.
pub fn add_files(project: &Scratch) {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/readers/files")).unwrap().flatten() {
        project.write(&format!("data/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
}

fn with_files() -> Scratch {
    let project = crate::with_every_tool(crate::project());
    add_files(&project);
    project
}
