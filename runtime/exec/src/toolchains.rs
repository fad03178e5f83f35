//! What a program needs of this machine besides the project: its toolchains and its variables.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use htx_core::execution::search_path;
use htx_core::project::{resolve, user_home};
use htx_spec::execution::Execution;

use crate::{Job, RULES};

pub fn variables(execution: &Execution) -> Vec<(String, String)> {
    RULES.set.clone().into_iter().chain(htx_core::execution::variables(execution.network, &execution.env)).collect()
}

/// The folder above the first hidden one: `/home/a` for `/home/a/.pyenv/shims`.
fn home_of(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .filter(|above| above.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")))
        .last()?
        .parent()
}

/// Paths to show, which need not exist. `is_shown` is true of what is visible without them.
pub fn candidates(programs: &[PathBuf], is_shown: impl Fn(&Path) -> bool) -> BTreeSet<PathBuf> {
    let targets = programs.iter().flat_map(|program| [Some(program.clone()), resolve(program).ok()]).flatten();
    let mut folders: BTreeSet<_> =
        targets.filter_map(|program| Some(program.parent()?.to_owned())).chain(search_path()).collect();
    folders.retain(|folder| !is_shown(folder));
    let mut found: BTreeSet<_> = folders.iter().chain(programs).cloned().collect();
    // Under `sudo` or a changed HOME, the toolchains on PATH are in another home.
    let own_home = env::home_dir();
    let homes: BTreeSet<_> = folders.iter().filter_map(|folder| home_of(folder)).chain(own_home.as_deref()).collect();
    found.extend(homes.iter().flat_map(|home| RULES.toolchains.iter().map(|name| home.join(name))));
    found.extend(own_home.iter().flat_map(|home| RULES.personal.iter().map(|name| home.join(name))));
    for prefix in folders.iter().filter(|folder| folder.ends_with("bin")).filter_map(|folder| folder.parent()) {
        // These two hold a person's data beside programs.
        if !(homes.contains(prefix) || user_home() == Some(prefix) || prefix.ends_with(".local")) {
            found.extend(RULES.installation.iter().map(|name| prefix.join(name)));
        }
    }
    for (moved, usual) in RULES.relocated.iter().filter_map(|(variable, usual)| Some((path_in(variable)?, usual))) {
        let parts = RULES.toolchains.iter().filter_map(|name| Path::new(name).strip_prefix(usual).ok());
        found.extend(if usual.is_empty() { vec![moved] } else { parts.map(|part| moved.join(part)).collect() });
    }
    found
}

fn path_in(variable: &String) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// They are public, although their names are those of keys.
pub fn certificates(execution: &Execution) -> impl Iterator<Item = PathBuf> {
    RULES.certificates.iter().filter(|_| execution.network).filter_map(path_in)
}

/// Before version 8, pytest stops at a file that has turned into a device.
pub fn runs_old_pytest(job: &Job<'_>) -> bool {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let is_old = |name: &str| {
        name.strip_prefix("pytest-")
            .and_then(|rest| rest.split('.').next()?.parse::<u8>().ok())
            .is_some_and(|major| major < 8)
    };
    let names_pytest = job.words.iter().take(4).any(|word| word.ends_with("pytest") || word.ends_with("pytest-3"));
    let libraries = job
        .program
        .ancestors()
        .nth(2)
        .filter(|_| names_pytest)
        .into_iter()
        .flat_map(|prefix| entries(prefix.join("lib")));
    let packages =
        libraries.flat_map(|library| ["site-packages", "dist-packages"].map(|name| library.path().join(name)));
    packages.flat_map(entries).any(|package| package.file_name().to_str().is_some_and(is_old))
}
