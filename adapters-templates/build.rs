//! Lists every `FOLDER/NAME.hbs` for embedding.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = env::var("CARGO_MANIFEST_DIR")?;
    let mut paths = Vec::new();
    for folder in fs::read_dir(&root)? {
        let folder = folder?.path();
        if folder.is_dir() {
            paths.extend(fs::read_dir(folder)?.flatten().map(|entry| entry.path()));
        }
    }
    paths.sort();
    let mut list = String::from("&[");
    for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "hbs")) {
        let name = path.strip_prefix(&root)?.with_extension("").to_string_lossy().replace('\\', "/");
        write!(list, "({name:?}, include_str!({path:?})),")?;
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("templates.rs"), list + "]")?;
    Ok(())
}
