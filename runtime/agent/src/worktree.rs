//! Making, reading and removing a task's worktree.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use htx_core::place::Place;
use htx_core::policy::Policy;
use htx_core::watch::ChangeStamp;
use htx_core::{Code, Failure, Project, Result, store};

use crate::git::Git;
use crate::task::{Task, Workspace};

pub const PATHS_AT_ONCE: usize = 500;
const DEEPEST_SUBMODULE: u8 = 5;

/// Differs whenever a file that git would see has changed, and costs no process.
pub fn mark_of(top: &Path) -> String {
    let entries = ignore::WalkBuilder::new(top)
        .hidden(false)
        .parents(false)
        .ignore(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let hash = |entry: ignore::DirEntry| {
        let mut hasher = DefaultHasher::new();
        (entry.path(), entry.metadata().ok().map(|found| (ChangeStamp::of(&found), found.len()))).hash(&mut hasher);
        hasher.finish()
    };
    format!("{:x}", entries.flatten().map(hash).fold(0, u64::wrapping_add))
}

pub struct Worktree {
    /// In the worktree, and in the source checkout.
    pub git: Git,
    pub source: Git,
    common: PathBuf,
    pub workspace: Workspace,
}

pub fn no_repository() -> Failure {
    Failure::new(Code::Git, "Tasks need a git repository with a commit. Ask the user to make one.")
}

impl Worktree {
    pub fn new(project: &Project, workspace: &Workspace, lock: &File) -> Result<Self> {
        let (checkout, common) = project.checkout().zip(project.git_common_dir()).ok_or_else(no_repository)?;
        let source = Git::new(checkout, Some(lock))?.whole();
        Ok(Self { git: source.at(&workspace.path), source, common, workspace: workspace.clone() })
    }

    pub fn reference(&self) -> String {
        format!("refs/heads/{}", self.workspace.branch)
    }

    /// Git fails on a worktree that another process has half made.
    fn alone(&self) -> Result<File> {
        store::lock_file(&format!("worktrees-{}", htx_core::path_id(&self.common)))
    }

    /// Makes it with the files of `tree`. Returns the submodules that stay empty.
    pub fn make(&self, base: &str, tree: &str) -> Result<Vec<String>> {
        let path = &self.workspace.path;
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders
            .recursive(true)
            .create(path.parent().unwrap_or(path))
            .map_err(Failure::io("make the folder of", path.display()))?;
        let alone = self.alone()?;
        if self.source.commit_of(&self.reference()).is_err() {
            self.source.run(&["update-ref", &self.reference(), base, ""])?;
        }
        self.source.run(&[
            "worktree",
            "add",
            "--quiet",
            "--no-checkout",
            "--",
            &path.to_string_lossy(),
            &self.workspace.branch,
        ])?;
        drop(alone);
        self.git.run(&["read-tree", "--reset", "-u", if tree.is_empty() { base } else { tree }])?;
        let mut empty = Vec::new();
        fill_submodules(&self.git, &self.source.folder, DEEPEST_SUBMODULE, &mut empty)?;
        Ok(empty)
    }

    /// Removes the folder and git's record of it, however much of them there is. Pruning would also take others'.
    pub fn remove(&self) -> Result<()> {
        let (path, _alone) = (&self.workspace.path, self.alone()?);
        let records =
            fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_ours = |record: &PathBuf| match fs::read_to_string(record.join("gitdir")) {
            Ok(text) => htx_core::project::tidy(&record.join(text.trim_end())) == path.join(".git"),
            Err(_) => record.file_name() == path.file_name(),
        };
        for folder in std::iter::once(path.clone())
            .chain(records.filter(is_ours))
            .filter(|folder| folder.symlink_metadata().is_ok())
        {
            Place::of(&folder).and_then(|place| place.remove()).map_err(Failure::io("remove", folder.display()))?;
        }
        // These fail, as they should, while another task has its worktree there.
        let _ = (path.parent().map(fs::remove_dir), fs::remove_dir(self.common.join("worktrees")));
        Ok(())
    }

    pub fn remove_branch(&self) -> Result<()> {
        let alone = self.alone()?;
        let is_in_use = self
            .source
            .entries(&["worktree", "list", "--porcelain", "-z"])?
            .contains(&format!("branch {}", self.reference()));
        drop(alone);
        if is_in_use { Ok(()) } else { self.source.run(&["update-ref", "-d", &self.reference()]).map(drop) }
    }

    /// A git that was killed with the whole machine leaves these. The task's lock says that none runs now.
    pub fn unlock(&self) {
        let own = self
            .git
            .run(&["rev-parse", "--absolute-git-dir"])
            .ok()
            .filter(|_| self.workspace.path.join(".git").is_file());
        let locks = own.iter().flat_map(|folder| ["index.lock", "HEAD.lock"].map(|name| Path::new(folder).join(name)));
        locks.chain([self.common.join(self.reference() + ".lock")]).for_each(|lock| drop(fs::remove_file(lock)));
    }

    pub fn submodules(&self) -> Result<Vec<String>> {
        Ok(submodules(&self.git)?.into_iter().map(|(_, path)| path).collect())
    }

    /// Brings the index, `task.tree` and `task.changes` in line with the files. What a patch has made counts even if it
    /// is ignored, since verification saw it. A new file that is denied never does.
    pub fn take_tree(&self, policy: &Policy, task: &mut Task) -> Result<()> {
        let (top, mark) = (&self.workspace.path, mark_of(&self.workspace.path));
        let patched = task
            .last_patch
            .iter()
            .flat_map(|patch| patch.files.keys())
            .map(|path| htx_core::project::slashed(&self.workspace.within.join(path)).into_owned());
        let mut new: Vec<_> = self.untracked(task)?.into_iter().chain(patched).collect();
        new.retain(|path| {
            !path.ends_with('/')
                && top.join(path).symlink_metadata().is_ok()
                && policy.path_by_name(&top.join(path), htx_spec::tool::Access::Read).is_none()
        });
        self.git.run(&["add", "--update"])?;
        for paths in new.chunks(PATHS_AT_ONCE) {
            self.git.run(
                &["add", "--force", "--"].into_iter().chain(paths.iter().map(String::as_str)).collect::<Vec<_>>(),
            )?;
        }
        let tree = self.git.run(&["write-tree"])?;
        if tree != task.tree {
            let listed =
                self.git.entries(&["diff-tree", "-r", "-z", "--no-renames", "--name-status", &task.base, &tree])?;
            (task.tree, task.changes) = (tree, listed.chunks_exact(2).map(|pair| pair.join(" ")).collect());
        }
        task.workspace.iter_mut().for_each(|workspace| workspace.mark.clone_from(&mark));
        Ok(())
    }

    /// Whether it holds a denied file that is no by-product, or an edit in a submodule. No tree has those.
    pub fn has_more_than_its_tree(&self, task: &Task) -> Result<bool> {
        let is_edited = |path: &String| {
            let folder = self.workspace.path.join(path);
            folder.join(".git").exists()
                && self.git.at(&folder).run(&["diff", "--quiet", "--no-ext-diff", "HEAD"]).is_err()
        };
        Ok(!self.untracked(task)?.is_empty() || self.submodules()?.iter().any(is_edited))
    }
}

/// The commit and the path of each.
fn submodules(git: &Git) -> Result<Vec<(String, String)>> {
    if !git.folder.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let link = |entry: &String| {
        entry
            .strip_prefix("160000 ")?
            .split_once('\t')
            .map(|(state, path)| (state.trim_end_matches(" 0").to_owned(), path.to_owned()))
    };
    Ok(git.entries(&["ls-files", "-z", "--stage"])?.iter().filter_map(link).collect())
}

/// From the source checkout's own copies, so that no address of the project's choosing is fetched.
fn fill_submodules(git: &Git, source: &Path, depth: u8, empty: &mut Vec<String>) -> Result<()> {
    for (commit, path) in submodules(git)? {
        let (from, inner) = (source.join(&path), git.at(&git.folder.join(&path)));
        if depth == 0 || !from.join(".git").exists() || git.at(&from).commit_of(&commit).is_err() {
            empty.push(path);
            continue;
        }
        git.run(&["clone", "--quiet", "--shared", "--no-checkout", "--", &from.to_string_lossy(), &path])?;
        inner.run(&["checkout", "--quiet", "--detach", &commit])?;
        fill_submodules(&inner, &from, depth - 1, empty)?;
    }
    Ok(())
}
