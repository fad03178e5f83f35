//! The tools that a project defines in TOML: programs and workflows.

mod command_line;
mod personal_scripts;
mod programs;
mod values;
mod workflows;

use htx_core::sources::Sources;
use htx_core::{Catalog, Tool};
use htx_spec::{Mistake, Mistakes};
pub use programs::Programs;
pub use workflows::Workflows;

/// The name, path and text of each TOML file in `folder`.
fn files_in(sources: &mut Sources, folder: &str, mistakes: &mut Mistakes) -> Vec<(String, String, String)> {
    let names = sources.list(folder);
    let stems = names.iter().filter_map(|name| name.strip_suffix(".toml")).filter(|stem| !stem.starts_with('.'));
    let read = |stem: &str| {
        let file = format!("{folder}/{stem}.toml");
        let text = mistakes.keep(sources.text(&file))??;
        Some((stem.to_owned(), file, text))
    };
    stems.filter_map(read).collect()
}

fn add(catalog: &mut Catalog, tool: Tool, file: &str, mistakes: &mut Mistakes) {
    let line = tool.spec.line;
    if let Some(other) = catalog.add(tool) {
        mistakes.push(Mistake::new(file, line, format!("the tool `{other}` has that name. Choose another id.")));
    }
}
