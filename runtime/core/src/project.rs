//! Where a project is, and how its paths are spelled.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};
use std::{env, fs, io};

use crate::{Code, Failure, Result, windows_paths};

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Project {
    /// With every link resolved.
    pub root: PathBuf,
    /// For the user's own layer: the folder that stands in for `.higpertext/`. The root is then the home folder.
    pub personal: Option<PathBuf>,
}

impl Project {
    pub const FOLDER: &str = ".higpertext";

    /// The project of this process.
    pub fn discover() -> Result<Self> {
        Self::discover_from(&env::current_dir().map_err(Failure::io("open", "the current folder"))?)
    }

    pub fn discover_from(start: &Path) -> Result<Self> {
        if let Some(root) = env::var_os("HIGPERTEXT_PROJECT_ROOT").filter(|root| !root.is_empty()) {
            return Self::at(Path::new(&root));
        }
        let configured = start.ancestors().find(|folder| folder.join(Self::FOLDER).is_dir());
        Self::at(configured.or_else(|| start.ancestors().find(|folder| folder.join(".git").exists())).unwrap_or(start))
    }

    pub fn at(root: &Path) -> Result<Self> {
        let root = real_path(root).map_err(Failure::io("open the project", root.display()))?;
        if !root.is_dir() {
            return Err(Failure::new(Code::NotFound, format!("`{}` is a file. Name a folder.", root.display())));
        }
        Ok(Self { root, personal: None })
    }

    /// The layer under every project of this user.
    pub fn personal() -> Result<Self> {
        let root =
            user_home().ok_or_else(|| Failure::new(Code::NotFound, "This user has no home folder. Set HOME."))?;
        let data = crate::store::home()?;
        Ok(Self { root: root.to_owned(), personal: Some(resolve(&data).unwrap_or(data)) })
    }

    /// Where the file that is spelled `relative` lies.
    pub fn path(&self, relative: &str) -> PathBuf {
        let own = self.personal.as_ref().zip(Path::new(relative).strip_prefix(Self::FOLDER).ok());
        own.map_or_else(|| self.root.join(relative), |(folder, within)| folder.join(within))
    }

    /// `text`, with each file of the user's own layer named where it really is.
    pub fn located(&self, text: &str) -> String {
        let spelled = |folder: &PathBuf| text.replace(&format!("{}/", Self::FOLDER), &format!("{}/", slashed(folder)));
        self.personal.as_ref().map_or_else(|| text.to_owned(), spelled)
    }

    /// The top of the git checkout that holds the project.
    pub fn checkout(&self) -> Option<&Path> {
        self.root.ancestors().find(|folder| folder.join(".git").exists())
    }

    /// The git folder that all of the repository's worktrees share.
    pub fn git_common_dir(&self) -> Option<PathBuf> {
        let checkout = self.checkout()?;
        let pointer = |file: PathBuf| file.is_file().then(|| fs::read_to_string(file).ok()).flatten();
        let own = match pointer(checkout.join(".git")) {
            Some(text) => checkout.join(text.strip_prefix("gitdir:")?.trim()),
            None => checkout.join(".git"),
        };
        let common = pointer(own.join("commondir")).map_or_else(|| own.clone(), |text| own.join(text.trim()));
        real_path(&common).ok()
    }

    /// What trust is keyed by: the same for this project in every worktree.
    pub fn identity(&self) -> String {
        let within = self.checkout().and_then(|checkout| self.root.strip_prefix(checkout).ok());
        match self.git_common_dir().zip(within) {
            Some((common, within)) => format!("{}:{}", common.display(), slashed(within)),
            None => self.root.display().to_string(),
        }
    }

    /// `given` from the root, with `~` expanded. Links and `..` are left alone.
    pub fn absolute(&self, given: &str) -> PathBuf {
        expand_tilde(&self.root, given)
    }

    /// `given`, spelled as where it really leads.
    pub fn resolved(&self, given: &str) -> String {
        let path = self.absolute(given);
        self.shown(&resolve(&path).unwrap_or_else(|_| tidy(&path)))
    }

    /// `path` as answers spell it: relative inside the project, with forward slashes.
    pub fn shown(&self, path: &Path) -> String {
        match path.strip_prefix(&self.root) {
            Ok(within) if within.as_os_str().is_empty() => ".".to_owned(),
            Ok(within) => slashed(within).into_owned(),
            Err(_) => slashed(path).into_owned(),
        }
    }
}

pub fn expand_tilde(base: &Path, given: &str) -> PathBuf {
    let in_home = Path::new(given).strip_prefix("~").ok();
    in_home.zip(user_home()).map_or_else(|| joined(base, given), |(rest, home)| joined(home, &rest.to_string_lossy()))
}

/// What the system would open for `given` in the folder `base`.
pub fn joined(base: &Path, given: &str) -> PathBuf {
    if cfg!(windows) { windows_paths::joined(base, given) } else { base.join(given) }
}

/// The one spelling of a path that exists: without links, and on Windows with long names in their own letter case.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    // Were the prefix kept for long paths alone, they would not start with the project's root.
    Ok(real.to_str().filter(|_| cfg!(windows)).map(|text| windows_paths::unprefixed(text).into()).unwrap_or(real))
}

pub fn user_home() -> Option<&'static Path> {
    static HOME: std::sync::LazyLock<Option<PathBuf>> =
        std::sync::LazyLock::new(|| env::home_dir().map(|home| real_path(&home).unwrap_or(home)));
    HOME.as_deref()
}

pub fn slashed(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/").into() } else { text }
}

/// `path` with `.` and `..` worked out by name alone.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied
}

/// Those of `paths` that lie in none of the others, sorted.
pub fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Where `path` really leads, whether or not its end exists. A dangling link leads to its target.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fn follow(path: &Path, links_left: u8) -> io::Result<PathBuf> {
        let missing = match real_path(path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => error,
            // Windows says this of a name with a wildcard.
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::InvalidFilename => error,
            found => return found,
        };
        let (Some(parent), Some(last), 1..) = (path.parent(), path.components().next_back(), links_left) else {
            return Err(missing);
        };
        let parent = follow(parent, links_left)?;
        let joined = tidy(&parent.join(last));
        match fs::read_link(&joined) {
            Ok(target) => follow(&parent.join(target), links_left - 1),
            Err(_) => Ok(joined),
        }
    }
    follow(path, 40)
}

/// Whether `path` is inside one of the system's folders for temporary files.
pub fn is_temporary(path: &Path) -> bool {
    let usual = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/folders"].map(PathBuf::from);
    // On Windows the variable often has a short name in it.
    let folders: Vec<_> = [env::temp_dir()].into_iter().chain(real_path(&env::temp_dir())).chain(usual).collect();
    folders.iter().any(|folder| path.starts_with(folder) && path != folder)
}
