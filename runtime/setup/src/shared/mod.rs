//! Profiles from another repository. Their files are copied in, so that a clone needs no network and a review shows
//! each change, and `profiles.lock` says where they came from.

mod checkout;

use std::collections::BTreeMap;

use htx_core::declared::{self, Selection};
use htx_core::{Catalog, Code, Failure, Origin, Project, Result, execution};
use htx_spec::{Document, choices_hint};
use serde::{Deserialize, Serialize};

use crate::Workspace;
use crate::merge::fingerprint;

const LOCK: &str = ".higpertext/profiles.lock";
const FORMAT_VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Lock {
    version: u64,
    profiles: BTreeMap<String, Installed>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Installed {
    pub source: String,
    /// The branch or tag that an update follows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub commit: String,
    /// The fingerprint of each file as it was installed.
    pub files: BTreeMap<String, String>,
}

fn load(workspace: &Workspace<'_>) -> Result<Lock> {
    let text = workspace.sources().text(LOCK)?.unwrap_or_default();
    let lock = Document::json(LOCK, &text)?.decode(|_: &mut Lock, _| {})?;
    match lock.version > FORMAT_VERSION {
        true => Err(Failure::new(Code::InvalidConfig, format!("{LOCK} was written by a newer htx. Upgrade htx."))),
        false => Ok(lock),
    }
}

pub fn installed(workspace: &Workspace<'_>) -> Result<BTreeMap<String, Installed>> {
    Ok(load(workspace)?.profiles)
}

/// Stages the profile `name` as `source` has it at `revision`. Returns its commit, and notes.
pub fn stage(
    workspace: &mut Workspace<'_>,
    catalog: &Catalog,
    name: &str,
    source: &str,
    revision: Option<&str>,
    overwrites: bool,
) -> Result<(String, Vec<String>)> {
    let login =
        source.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.split('/').next()?.rsplit_once('@')?.0)));
    if login.is_some_and(|(scheme, login)| scheme.starts_with("http") || login.contains(':')) {
        return Err(Failure::invalid(
            "The address would be committed with the login in it. Leave that out, and let git's credential helper give it.",
        ));
    }
    let (mut lock, fetched) = (load(workspace)?, checkout::fetch(workspace.project, source, revision)?);
    let old = lock.profiles.remove(name).unwrap_or_default();
    let mut new = Installed {
        source: source.to_owned(),
        revision: revision.map(str::to_owned),
        commit: fetched.commit,
        files: BTreeMap::new(),
    };
    let offered = fetched.files.keys().filter(|path| path.contains("/profiles/"));
    let offered: Vec<_> =
        offered.filter_map(|path| Some(htx_core::filter::name_of(path).rsplit_once('.')?.0)).collect();
    if !offered.contains(&name) {
        return Err(Failure::new(
            Code::UnknownProfile,
            format!("{source} has no profile `{name}`. {}", choices_hint(name, &offered)),
        ));
    }
    let (mut clashes, mut notes) = (Vec::new(), Vec::new());
    // The lock is a committed file, and must not name what else to delete.
    let earlier = old.files.keys().filter(|path| {
        !path.contains("..") && (path.starts_with(Project::FOLDER) || path.starts_with("src/config/profiles/"))
    });
    for path in fetched.files.keys().chain(earlier).collect::<std::collections::BTreeSet<_>>() {
        let (real, wanted) = (workspace.real(path)?, fetched.files.get(path));
        let [present, coming] =
            [workspace.read(&real)?.as_ref(), wanted].map(|content| content.map(|content| fingerprint(&content.bytes)));
        let siblings =
            || lock.profiles.values().filter(|other| other.source == source).filter_map(|other| other.files.get(path));
        let is_untouched = present.is_none()
            || present == coming
            || old.files.get(path).into_iter().chain(siblings()).any(|mark| Some(mark) == present.as_ref());
        if !is_untouched
            && !old.files.contains_key(path)
            && checkout::SINGLE_FILES.iter().any(|single| path.ends_with(single))
        {
            notes.push(format!("The project keeps its own {path}, so the source's is not used."));
            continue;
        }
        let is_kept = !is_untouched && !overwrites;
        if is_kept && coming.as_ref() != old.files.get(path) {
            clashes.push(path.as_str());
        } else if !is_kept && present != coming {
            workspace.stage(&real, wanted.cloned());
        }
        new.files.extend(coming.map(|mark| (path.clone(), mark)));
    }
    if !clashes.is_empty() {
        let message = format!(
            "The source would overwrite your own text in {}. Move that away, or repeat with `--force`.",
            clashes.join(", ")
        );
        return Err(Failure::new(Code::Conflict, message));
    }
    let commit = new.commit.clone();
    lock.profiles.values_mut().filter(|other| other.source == source).for_each(|sibling| *sibling = new.clone());
    lock.profiles.insert(name.to_owned(), new);
    let text =
        serde_json::to_string_pretty(&Lock { version: FORMAT_VERSION, ..lock }).map_err(Failure::internal)? + "\n";
    workspace.stage_text(&workspace.real(LOCK)?, Some(text))?;
    let mut sources = workspace.sources();
    let checked = catalog.for_project(&mut sources).and_then(|catalog| {
        offered.iter().try_for_each(|name| Selection::load(name, &mut sources, &catalog).map(drop))?;
        Ok(declared::permissions(&mut sources).map(|_| catalog)?)
    });
    let catalog = checked.map_err(|failure| {
        Failure::new(failure.code, format!("{failure}\nThe source has these mistakes, so nothing was written."))
    })?;
    for tool in catalog
        .tools()
        .iter()
        .filter(|tool| matches!(&tool.origin, Origin::Program(file) if fetched.files.contains_key(file)))
    {
        let is_there = |file: String| {
            workspace.real(&file).is_ok_and(|real| workspace.read(&real).is_ok_and(|found| found.is_some()))
        };
        let is_missing = |script: &&str| {
            script.find('/').is_some_and(|place| place > 0)
                && !execution::entry_files(script.trim_start_matches("./")).any(is_there)
        };
        let note = |script| {
            format!(
                "`{}` runs {script}, which this project lacks. A source shares scripts in its tools/ folder.",
                tool.spec.id
            )
        };
        notes.extend(execution::script_of(&tool.spec.run).filter(is_missing).map(note));
    }
    Ok((commit, notes))
}
