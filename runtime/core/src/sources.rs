//! Reads a project's own definitions, and remembers what it saw so that a change is noticed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use htx_spec::Mistake;

use crate::access::open_regular;
use crate::policy::Policy;
use crate::project::{Project, resolve};
use crate::transaction::Content;
use crate::watch::ChangeStamp;
use crate::{atomic, locked, text};

pub const LARGEST_SOURCE: u64 = 16 << 20;

pub struct Sources {
    pub project: Project,
    /// Each with the stamp that it had before it was read, if that can be relied on.
    files: Vec<(PathBuf, Option<Vec<u8>>, Option<ChangeStamp>)>,
    /// The last folder that was found to be reached through no link.
    plain_folder: Option<PathBuf>,
    folders: Vec<(PathBuf, Vec<String>)>,
    /// While these hold, so does all that was read.
    stamps: Mutex<Option<HashMap<PathBuf, ChangeStamp>>>,
    default_policy: OnceLock<Policy>,
    /// What [`Sources::list`] leaves out.
    hidden: Vec<String>,
    /// Files that are about to be written or removed, and that count as if they had been.
    pending: BTreeMap<String, Option<Content>>,
}

impl Sources {
    pub fn new(project: &Project) -> Self {
        Self::with_pending(project, BTreeMap::new())
    }

    pub fn with_pending(project: &Project, pending: BTreeMap<String, Option<Content>>) -> Self {
        Self {
            project: project.clone(),
            files: Vec::new(),
            plain_folder: None,
            folders: Vec::new(),
            stamps: Mutex::default(),
            default_policy: OnceLock::new(),
            hidden: Vec::new(),
            pending,
        }
    }

    /// From now on, leaves out the files in `folders` that git ignores, and returns them. Where the whole configuration
    /// is ignored it is one person's own, and so is nothing in particular.
    pub fn hide_ignored(&mut self, folders: &[&str]) -> &[String] {
        let has_any =
            self.project.personal.is_none() && folders.iter().any(|folder| self.project.path(folder).is_dir());
        let ignored = if has_any { crate::git_program::ignored(&self.project, Project::FOLDER) } else { Vec::new() };
        self.hidden =
            ignored.into_iter().filter(|path| folders.iter().any(|folder| path.starts_with(folder))).collect();
        &self.hidden
    }

    fn default_policy(&self) -> &Policy {
        self.default_policy.get_or_init(|| Policy::by_default(&self.project))
    }

    /// Whether a built-in denial covers the file.
    pub fn is_denied(&self, relative: &str) -> bool {
        !self.default_policy().may_read(&self.project.root.join(relative))
    }

    pub fn is_executable(&self, relative: &str) -> bool {
        self.pending.get(relative).map_or_else(
            || atomic::is_executable(&self.project.path(relative)),
            |file| file.as_ref().is_some_and(|file| file.executable),
        )
    }

    /// The text of the file at `relative`, with `\n` line ends. `None` if there is no such file.
    pub fn text(&mut self, relative: &str) -> Result<Option<String>, Mistake> {
        Ok(self.bytes(relative)?.map(|bytes| text::with_plain_line_ends(&text::decode(&bytes))))
    }

    pub fn bytes(&mut self, relative: &str) -> Result<Option<Vec<u8>>, Mistake> {
        if let Some(file) = self.pending.get(relative) {
            return Ok(file.as_ref().map(|file| file.bytes.clone()));
        }
        let path = self.project.path(relative);
        let stamp = path.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|found| ChangeStamp::of(&found));
        let (is_no_link, settled, read) = (stamp.is_some(), stamp.filter(|stamp| stamp.is_settled()), fetch(&path));
        self.files.push((path.clone(), read.as_ref().ok().cloned(), settled));
        let unreadable = |cause: String| Mistake::new(relative, 1, cause);
        let bytes = match read {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            read => read.map_err(|error| unreadable(format!("cannot be read: {error}.")))?,
        };
        if is_no_link && path.parent() == self.plain_folder.as_deref() {
            return Ok(Some(bytes));
        }
        // What is read here is copied into committed files, so a link must not bring in a secret.
        let real = resolve(&path).map_err(|error| unreadable(format!("cannot be read: {error}.")))?;
        let is_own = self.project.personal.as_ref().is_some_and(|folder| real.starts_with(folder));
        if real != path && !is_own && !self.default_policy().may_read(&real) {
            return Err(unreadable("is a link to a denied file or out of the project. Copy the file in.".to_owned()));
        }
        self.plain_folder = path.parent().filter(|_| real == path).map(Path::to_owned);
        Ok(Some(bytes))
    }

    /// The sorted names in a folder, with `/` after those of folders.
    pub fn list(&mut self, relative: &str) -> Vec<String> {
        let path = self.project.path(relative);
        let mut names = names_in(&path);
        self.folders.push((path, names.clone()));
        let prefix = format!("{relative}/");
        names.retain(|name| self.pending.is_empty() || self.pending.get(&format!("{prefix}{name}")) != Some(&None));
        let is_in = |path: &str, hidden: &String| path == hidden || (hidden.ends_with('/') && path.starts_with(hidden));
        names.retain(|name| !self.hidden.iter().any(|hidden| is_in(&format!("{prefix}{name}"), hidden)));
        let pending =
            self.pending.range(prefix.clone()..).map_while(|(path, file)| Some((path.strip_prefix(&prefix)?, file)));
        names.extend(
            pending
                .filter(|(_, file)| file.is_some())
                .filter_map(|(rest, _)| rest.split_inclusive('/').next())
                .map(str::to_owned),
        );
        names.sort();
        names.dedup();
        names
    }

    /// Of each path, or of the nearest folder above one that is missing. `None` if one cannot be relied on.
    fn stamps_now(&self) -> Option<HashMap<PathBuf, ChangeStamp>> {
        let paths = self.files.iter().map(|(path, ..)| path).chain(self.folders.iter().map(|(path, _)| path));
        let stamped = |path: &PathBuf| {
            let (present, found) = path.ancestors().find_map(|above| Some((above, above.symlink_metadata().ok()?)))?;
            let stamp = ChangeStamp::of(&if found.is_symlink() { present.metadata().ok()? } else { found });
            stamp.is_settled().then(|| (present.to_owned(), stamp))
        };
        paths.map(stamped).collect()
    }

    /// Compares content where change times cannot say, since an edit can keep a file's size and its other times.
    pub fn are_unchanged(&self) -> bool {
        let mut stamps = locked(&self.stamps);
        let holds =
            |(path, stamp): (&PathBuf, &ChangeStamp)| path.metadata().is_ok_and(|now| ChangeStamp::of(&now) == *stamp);
        if stamps.as_ref().is_some_and(|stamps| stamps.iter().all(holds)) {
            return true;
        }
        let before = self.stamps_now();
        let is_as_stamped =
            |path, stamp| before.as_ref().map_or_else(|| holds((path, stamp)), |now| now.get(path) == Some(stamp));
        let are_same = self.files.iter().all(|(path, seen, stamp)| {
            stamp.as_ref().is_some_and(|stamp| is_as_stamped(path, stamp)) || fetch(path).ok() == *seen
        }) && self.folders.iter().all(|(path, seen)| names_in(path) == *seen);
        *stamps = before.filter(|_| are_same);
        are_same
    }
}

/// The whole of a regular file that is no larger than any definition should be.
pub fn fetch(path: &Path) -> io::Result<Vec<u8>> {
    let (file, size) = open_regular(path)?;
    if size > LARGEST_SOURCE {
        return Err(io::Error::other(format!("it is larger than {}", text::size_in_words(LARGEST_SOURCE))));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn names_in(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| {
        let is_folder =
            entry.file_type().is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()));
        format!("{}{}", entry.file_name().to_string_lossy(), if is_folder { "/" } else { "" })
    };
    let mut names: Vec<String> = fs::read_dir(folder).into_iter().flatten().flatten().map(name).collect();
    names.sort();
    names
}
