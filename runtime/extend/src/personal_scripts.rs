//! A tool of the user's own layer needs no trust, so its script is that layer's and never a project's.

use std::path::Path;

use htx_core::{Code, Failure, Project, Result, execution, sources};
use tempfile::TempDir;

/// Programs cannot see the layer, so `words` are pointed at copies of its scripts. They last as long as the folder.
pub fn stage(layer: &Project, project: &Project, run: &[String], words: &mut [String]) -> Result<TempDir> {
    let folder = tempfile::tempdir().map_err(Failure::io("make", "a temporary folder"))?;
    let is_relative = |script: &&str| !script.starts_with('~') && Path::new(script).is_relative();
    // A bare program is looked for on PATH.
    let scripts = execution::script_of(run).skip(usize::from(!run[0].contains('/')));
    for script in scripts.filter(is_relative) {
        let within = script.trim_start_matches("./").trim_start_matches(&format!("{}/", Project::FOLDER));
        let own = layer.path(&format!("{}/{within}", Project::FOLDER));
        if sources::fetch(&own).is_ok() {
            let copy = folder.path().join(own.file_name().unwrap_or_default());
            std::fs::copy(&own, &copy).map_err(Failure::io("copy", own.display()))?;
            words
                .iter_mut()
                .filter(|word| *word == script)
                .for_each(|word| *word = copy.to_string_lossy().into_owned());
        } else if script.contains('/') || execution::entry_files(script).any(|file| project.root.join(file).is_file()) {
            let message = format!(
                "A tool of your own layer runs no file of a project, and `{script}` is not at {}.",
                own.display()
            );
            return Err(Failure::new(Code::InvalidConfig, message));
        }
    }
    Ok(folder)
}
