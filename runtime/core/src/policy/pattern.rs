//! Path patterns. They need no compiling, which keeps a short-lived process quick with any number of rules.

use std::path::Path;

use htx_spec::permissions::{Anchor, anchored};

use crate::project::{Project, resolve, slashed, tidy, user_home};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Pattern {
    anchor: Anchor,
    glob: String,
    /// The bytes that a match must start and end with, where the glob fixes them.
    edges: [Option<u8>; 2],
}

/// A path in the form that patterns see: lower case, since many filesystems ignore case.
pub struct Target {
    path: String,
    /// Where the part inside the project starts.
    inside: Option<usize>,
}

/// A target, or one of the folders above it.
#[derive(Clone, Copy)]
pub struct Level<'a> {
    absolute: &'a str,
    relative: Option<&'a str>,
    name: &'a str,
    /// The project's own folder or one above it, whose names say nothing about the project's files.
    above_project: bool,
}

pub fn fold(path: &Path) -> String {
    slashed(path).to_lowercase()
}

impl Target {
    pub fn new(folded_root: &str, path: &Path) -> Self {
        let (path, root) = (fold(path), folded_root.trim_end_matches('/'));
        let is_inside = path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        Self { inside: is_inside.then_some(root.len() + 1), path }
    }

    /// The path itself, then each folder above it.
    pub fn levels(&self) -> impl Iterator<Item = Level<'_>> {
        let ends = std::iter::once(self.path.len()).chain(self.path.rmatch_indices('/').map(|(index, _)| index));
        ends.filter(|end| *end > 0).map(|end| {
            let absolute = &self.path[..end];
            let relative = self.inside.and_then(|start| absolute.get(start..));
            let name = absolute.rsplit('/').next().unwrap_or(absolute);
            Level { absolute, relative, name, above_project: self.inside.is_some() && relative.is_none() }
        })
    }
}

impl Pattern {
    pub fn new(project: &Project, text: &str) -> Self {
        match (anchored(text), user_home()) {
            ((Anchor::Home, glob), Some(home)) => Self::under(home, &glob),
            ((Anchor::Project, glob), _) if glob.starts_with("../") => {
                Self::of(Anchor::Filesystem, &slashed(&tidy(&project.root.join(glob))))
            }
            ((anchor, glob), _) => Self::of(anchor, &glob),
        }
    }

    /// The pattern for `text`, and the other things that its author may have meant.
    pub fn readings(project: &Project, text: &str) -> Vec<Self> {
        let mut readings = vec![Self::new(project, text)];
        let (literal, rest) = match text.find(WILDCARDS) {
            Some(wildcard) => text.split_at(text[..wildcard].rfind('/').unwrap_or(0)),
            None => (text, ""),
        };
        // In .gitignore a leading slash means the project's root.
        if text.starts_with('/') {
            readings.push(Self::new(project, &format!(".{text}")));
        }
        // A link's target is the same data under another name.
        let named = project.absolute(literal.trim_end_matches('/'));
        if !literal.is_empty()
            && (named.is_symlink() || !named.starts_with(&project.root))
            && let Ok(real) = resolve(&named)
        {
            readings.push(Self::under(&real, rest.trim_end_matches("/**")));
        }
        // `app/[id]/page.tsx` is a real file name.
        if text.contains(['[', '{']) {
            let plain = &readings[0];
            readings.push(Self::of(plain.anchor, &plain.glob.replace('[', "\\[").replace('{', "\\{")));
        }
        readings
    }

    /// `glob`, which is empty or starts with a slash, beneath the literal `folder`.
    pub fn under(folder: &Path, glob: &str) -> Self {
        let escaped = |letter: char| WILDCARDS.contains(&letter).then_some('\\').into_iter().chain([letter]);
        let folder: String = slashed(folder).trim_end_matches('/').chars().flat_map(escaped).collect();
        Self::of(Anchor::Filesystem, &(folder + glob))
    }

    fn of(anchor: Anchor, glob: &str) -> Self {
        let glob = glob.to_lowercase();
        let fixed = |byte: &u8| !b"*?[]{}\\".contains(byte);
        Self { anchor, edges: [glob.bytes().next().filter(fixed), glob.bytes().last().filter(fixed)], glob }
    }

    pub fn absolute(&self, root: &str) -> String {
        match self.anchor {
            Anchor::Name => format!("{root}/**/{}", self.glob),
            Anchor::Project => format!("{root}/{}", self.glob),
            Anchor::Home | Anchor::Filesystem => self.glob.clone(),
        }
    }

    /// Whether `level` is one of the folders that the pattern spells out on the way to a match.
    pub fn leads_through(&self, level: Level<'_>) -> bool {
        let starts = self.glob.match_indices('/').map(|(end, _)| &self.glob[..end]);
        starts
            .filter(|start| !start.is_empty() && !start.ends_with("**"))
            .any(|start| Self::of(self.anchor, start).matches(level))
    }

    pub fn matches(&self, level: Level<'_>) -> bool {
        let text = match (self.anchor, level.relative) {
            (Anchor::Filesystem, _) => level.absolute,
            _ if level.above_project => return false,
            (Anchor::Name, _) => level.name,
            (Anchor::Project, Some(relative)) => relative,
            (Anchor::Project, None) if self.glob.starts_with("**/") => level.absolute,
            (Anchor::Project, None) | (Anchor::Home, _) => return false,
        };
        let ends = [text.bytes().next(), text.bytes().last()];
        self.edges.iter().zip(ends).all(|(edge, end)| edge.is_none() || *edge == end)
            && fast_glob::glob_match(&self.glob, text)
    }
}
