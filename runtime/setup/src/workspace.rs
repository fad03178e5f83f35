//! A project's files as a plan sees them: read once, with the plan's own writes laid over them.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;

use htx_core::policy::Policy;
use htx_core::project::resolve;
use htx_core::sources::Sources;
use htx_core::transaction::{Change, Content};
use htx_core::{Code, Failure, Project, Result, locked};
use htx_spec::Mistake;
use htx_spec::tool::Access;

pub struct Workspace<'a> {
    pub project: &'a Project,
    default_policy: Policy,
    real_folders: Mutex<HashMap<String, PathBuf>>,
    on_disk: Mutex<HashMap<String, Option<Content>>>,
    staged: BTreeMap<String, Option<Content>>,
}

impl<'a> Workspace<'a> {
    pub fn new(project: &'a Project) -> Self {
        let default_policy = Policy::by_default(project);
        Self {
            project,
            default_policy,
            real_folders: Mutex::default(),
            on_disk: Mutex::default(),
            staged: BTreeMap::new(),
        }
    }

    /// The name under which `path` is read and written: where its links lead, which must be an ordinary project file.
    pub fn real(&self, path: &str) -> Result<String> {
        if self.project.personal.is_some() && path.starts_with(Project::FOLDER) && !path.contains("..") {
            return Ok(path.to_owned());
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        let follow = |path: PathBuf| resolve(&path).map_err(Failure::io("follow", path.display()));
        let mut folders = locked(&self.real_folders);
        if !folders.contains_key(folder) {
            folders.insert(folder.to_owned(), follow(self.project.root.join(folder))?);
        }
        let mut real = folders[folder].join(name);
        if real.is_symlink() || name == ".." {
            real = follow(real)?;
        }
        let shown = self.project.shown(&real);
        let is_in_git = shown.split('/').any(|part| part.eq_ignore_ascii_case(".git"));
        if is_in_git || !real.starts_with(&self.project.root) || (shown != path && !self.default_policy.may_read(&real))
        {
            let message = format!(
                "`{path}` leads to `{shown}`, which is outside the project or must not be touched. \
                 Replace the link with a real file or folder, or take its assistant out of environment.json."
            );
            return Err(Failure::new(Code::OutsideRoots, message));
        }
        Ok(shown)
    }

    /// The same for a path that a template chose, which must not name a secret either.
    pub fn ordinary(&self, path: &str) -> Result<String> {
        let real = self.real(path)?;
        match self.default_policy.path(&self.project.root.join(&real), Access::Read) {
            Some(decision) => Err(decision.refusal(&format!("Using `{path}` in a template"))),
            None => Ok(real),
        }
    }

    pub fn read(&self, real: &str) -> Result<Option<Content>> {
        self.staged.get(real).cloned().map_or_else(|| self.read_from_disk(real), Ok)
    }

    fn read_from_disk(&self, real: &str) -> Result<Option<Content>> {
        let mut on_disk = locked(&self.on_disk);
        if !on_disk.contains_key(real) {
            on_disk.insert(real.to_owned(), Content::read(self.project, real)?);
        }
        Ok(on_disk[real].clone())
    }

    /// The exact text of a file that is to be edited in place.
    pub fn text(&self, real: &str) -> Result<Option<String>> {
        self.read(real)?.map(|content| editable(real, content.bytes)).transpose()
    }

    pub fn stage(&mut self, real: &str, content: Option<Content>) {
        self.staged.insert(real.to_owned(), content);
    }

    /// Stages `text`, and keeps the file's mode.
    pub fn stage_text(&mut self, real: &str, text: Option<String>) -> Result<()> {
        let executable = self.read(real)?.is_some_and(|content| content.executable);
        self.stage(real, text.map(|text| Content { bytes: text.into_bytes(), executable }));
        Ok(())
    }

    /// The project's definitions, with what is staged so far.
    pub fn sources(&self) -> Sources {
        Sources::with_pending(self.project, self.staged.clone())
    }

    /// What would change on disk.
    pub fn changes(&self) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (path, after) in &self.staged {
            let before = self.read_from_disk(path)?;
            if before != *after {
                changes.push(Change { path: path.clone(), before, after: after.clone() });
            }
        }
        Ok(changes)
    }
}

/// Editing in place is only lossless in the encoding that the assistants themselves read.
pub fn editable(path: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let valid = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        Mistake::at(path, &valid, valid.len(), "this is not UTF-8, which assistants expect. Save the file as UTF-8.")
            .into()
    })
}
