//! Raising the version for a tag.

use htx_core::{Call, Code, Failure, Result, WritePath};
use semver::Version;

use super::manifests::{self, Stated};
use super::selection::Selection;
use crate::repository::Repository;
use crate::{CommitterBump as Bump, CommitterInput};

pub struct Release {
    pub tag: String,
    /// Each file with its old text and its new.
    edits: Vec<(WritePath, String, String)>,
}

fn parse(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches(['v', 'V']);
    Version::parse(text).or_else(|_| Version::parse(&format!("{text}.0"))).ok()
}

fn raised(old: &Version, bump: Bump) -> Version {
    let Version { major, minor, patch, .. } = *old;
    match bump {
        Bump::Major => Version::new(major.saturating_add(1), 0, 0),
        Bump::Minor => Version::new(major, minor.saturating_add(1), 0),
        // `1.2.0-SNAPSHOT` is on its way to 1.2.0.
        Bump::Patch => Version::new(major, minor, patch.saturating_add(old.pre.is_empty().into())),
    }
}

impl Release {
    pub fn plan(
        call: &Call<'_>,
        repository: &Repository<'_>,
        input: &CommitterInput,
        selection: &Selection,
    ) -> Result<Option<Self>> {
        if !input.tag {
            return input.version.as_ref().map_or(Ok(None), |_| Err(Failure::invalid("`version` needs tag=true.")));
        }
        let stated = manifests::stated_versions(call, &repository.read(|reader| reader.tracked())?, repository)?;
        let tags = repository.git(&["tag", "--list"], "")?;
        let version = match &input.version {
            Some(text) => {
                parse(text).ok_or_else(|| Failure::invalid(format!("`{text}` is not a version such as 2.1.0.")))?
            }
            None => raised(&present_version(&stated, &tags)?, input.bump),
        };
        let tag = format!("v{version}");
        if tags.lines().any(|present| present == tag) {
            return Err(Failure::new(Code::Conflict, format!("The tag {tag} exists. Give another `version`.")));
        }
        if let Some(present) = present_version(&stated, "").ok().filter(|present| *present > version) {
            return Err(Failure::invalid(format!(
                "The project is at {present}, above {version}. Give a higher `version`."
            )));
        }
        let mut edits = Vec::new();
        for Stated { name, text, spans } in stated {
            let file = call.writable(&name)?;
            let within = repository.within(file.real())?;
            if selection.changed.contains(&within) && !selection.updated.contains(&within) {
                return Err(Failure::new(
                    Code::Conflict,
                    format!("`{name}` has other changes, which the new version would bring along. Name it in `files`."),
                ));
            }
            let mut new = text.clone();
            spans.into_iter().rev().for_each(|span| new.replace_range(span, &version.to_string()));
            edits.push((file, text, new));
        }
        Ok(Some(Self { tag, edits }))
    }

    pub fn files(&self, repository: &Repository<'_>) -> Vec<Result<String>> {
        self.edits.iter().map(|(file, ..)| repository.within(file.real())).collect()
    }

    pub fn write(&self) -> Result<()> {
        self.edits.iter().try_for_each(|(file, _, new)| file.replace(new.as_bytes()))
    }

    /// After a failure, which is the error worth reporting.
    pub fn restore(&self) {
        self.edits.iter().for_each(|(file, old, _)| _ = file.replace(old.as_bytes()));
    }
}

fn present_version(stated: &[Stated], tags: &str) -> Result<Version> {
    let mut versions: Vec<_> = stated.iter().map(|file| (&file.name, &file.text[file.spans[0].clone()])).collect();
    versions.dedup_by_key(|(_, version)| *version);
    match versions.as_slice() {
        [] => Ok(tags.lines().filter_map(parse).max().unwrap_or(Version::new(0, 0, 0))),
        [(name, text)] => parse(text).ok_or_else(|| {
            Failure::invalid(format!("`{name}` has the version `{text}`, which cannot be raised. Give `version`."))
        }),
        several => {
            let list: Vec<_> = several.iter().map(|(name, text)| format!("{text} in {name}")).collect();
            Err(Failure::invalid(format!("The manifests disagree: {}. Give `version`.", list.join(", "))))
        }
    }
}
