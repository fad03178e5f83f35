//! The `include`, `exclude` and `preset` parameters that tools share.

use crate::{Failure, Result};

const PRESETS: [(&str, &str); 5] = [
    ("code", "py js jsx mjs cjs ts tsx go rs java kt scala swift cs c h cc cpp cxx hpp rb php sh"),
    ("python", "py pyi"),
    ("web", "js jsx mjs cjs ts tsx css scss html vue svelte"),
    ("docs", "md mdx txt rst"),
    ("config", "json jsonc yaml yml toml ini"),
];

#[derive(Default)]
pub struct Filter {
    include: Vec<String>,
    exclude: Vec<String>,
    only_tests: bool,
    /// Globs also count from the folder that the call named.
    base: String,
}

impl Filter {
    /// `preset` counts only if `include` is empty.
    pub fn new(base: &str, include: &[String], preset: &str, exclude: &[String]) -> Result<Self> {
        let extensions = PRESETS.iter().filter(|(name, _)| *name == preset && include.is_empty());
        let mut filter = Self {
            include: extensions
                .flat_map(|(_, list)| list.split(' '))
                .map(|extension| format!("*.{extension}"))
                .collect(),
            only_tests: preset == "tests" && include.is_empty(),
            base: format!("{base}/"),
            ..Self::default()
        };
        for text in include {
            match text.strip_prefix('!') {
                Some(negated) => filter.exclude.extend(globs(negated)?),
                None => filter.include.extend(globs(text)?),
            }
        }
        for text in exclude {
            filter.exclude.extend(globs(text)?);
        }
        Ok(filter)
    }

    pub fn admits_all(&self) -> bool {
        self.include.is_empty() && self.exclude.is_empty() && !self.only_tests
    }

    pub fn excludes(&self, path: &str) -> bool {
        self.any(&self.exclude, path)
    }

    /// Whether the file at `path` is wanted, given that none of its folders is excluded.
    pub fn admits(&self, path: &str) -> bool {
        (self.include.is_empty() || self.any(&self.include, path))
            && (!self.only_tests || is_test(path))
            && !self.excludes(path)
    }

    /// [`Filter::admits`] for a path that no walk has led to.
    pub fn admits_with_folders(&self, path: &str) -> bool {
        self.admits(path)
            && (self.exclude.is_empty() || !path.match_indices('/').any(|(end, _)| self.excludes(&path[..end])))
    }

    fn any(&self, globs: &[String], path: &str) -> bool {
        globs.iter().any(|glob| match glob.contains('/') {
            false => fast_glob::glob_match(glob, name_of(path)),
            true => [Some(path), path.strip_prefix(&self.base)]
                .iter()
                .flatten()
                .any(|text| fast_glob::glob_match(glob, text)),
        })
    }
}

/// What `text` may mean: a glob; or, with no wildcard, a name, a folder or an extension.
fn globs(text: &str) -> Result<Vec<String>> {
    let text = text.trim_start_matches("./").trim_end_matches('/');
    fast_glob::validate(text)
        .map_err(|error| Failure::invalid(format!("`{text}` is not a glob: {error}. Correct it.")))?;
    Ok(match (text.contains(['*', '?', '[', '{']), text.contains('/')) {
        (true, true) if text.ends_with("/*") => vec![format!("{text}*")],
        (true, _) => vec![text.to_owned()],
        (false, true) => vec![text.to_owned(), format!("{text}/**")],
        (false, false) => vec![text.to_owned(), format!("*.{}", text.trim_start_matches('.')), format!("{text}/**")],
    })
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The part after the last dot of the name, unless that dot starts it.
pub fn extension_of(path: &str) -> &str {
    name_of(path).rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or("", |(_, extension)| extension)
}

pub fn is_test(path: &str) -> bool {
    let name = name_of(path);
    path.rsplit('/').skip(1).any(|folder| matches!(folder, "test" | "tests" | "__tests__"))
        || name.starts_with("test_")
        || ["_test.", ".test.", ".spec.", "_spec.", "Test.", "Tests."].iter().any(|mark| name.contains(mark))
}

pub fn is_dependencies(folder: &str) -> bool {
    matches!(name_of(folder), ".venv" | "node_modules" | "__pycache__")
}

pub fn is_an_assistants(folder: &str) -> bool {
    crate::builtin::ADAPTERS
        .iter()
        .filter(|adapter| !adapter.opt_in)
        .flat_map(|adapter| &adapter.folders)
        .any(|name| name == name_of(folder))
}
