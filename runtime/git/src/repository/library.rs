//! Reading through libgit2.

use std::sync::Arc;

use git2::{Delta, Diff, DiffFile, DiffOptions, ErrorCode, Patch, Tree};
use htx_core::project::slashed;
use htx_core::tree::is_lasting;
use htx_core::{Code, Failure, Result, text};

use super::memory::Memory;
use super::{Change, LARGEST_DIFFED, Reader, Repository, Stage, is_in_scope};

/// Beyond this many, comparing everything is as quick.
const MOST_SUSPECTS: usize = 3_000;
/// A smaller repository is compared as quickly as it is watched.
const FEWEST_FILES: usize = 1_000;

pub struct Library<'a> {
    pub repository: &'a Repository<'a>,
    pub memory: Memory,
}

pub fn refused(error: git2::Error) -> Failure {
    Failure::new(Code::Git, error.message())
}

fn options<'a>(paths: impl IntoIterator<Item = &'a String>) -> Result<DiffOptions> {
    let mut options = DiffOptions::new();
    options.update_index(false).include_typechange(true).disable_pathspec_match(true).max_size(LARGEST_DIFFED);
    paths.into_iter().try_for_each(|path| options.pathspec(path).map(drop)).map_err(refused).map(|()| options)
}

pub fn path_of(file: &DiffFile<'_>) -> String {
    String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
}

pub fn filtered(git: &git2::Repository, paths: &[&String]) -> Vec<String> {
    let filter =
        |path: &str| git.get_attr(path.as_ref(), "filter", git2::AttrCheckFlags::FILE_THEN_INDEX).ok().flatten();
    let is_configured = |name: &str| {
        let has =
            |key: &str| git.config().is_ok_and(|config| config.get_entry(&format!("filter.{name}.{key}")).is_ok());
        has("clean") || has("process")
    };
    paths.iter().copied().filter(|path| filter(path).is_some_and(is_configured)).cloned().collect()
}

/// libgit2 drops a `!` rule that takes back a rule of another file, and then ignores what git does not.
fn may_be_let_back_in(checkout: &std::path::Path, diff: &Diff<'_>) -> bool {
    let mut negations = std::collections::HashMap::<String, Vec<String>>::new();
    diff.deltas().filter(|delta| delta.status() == Delta::Ignored).any(|delta| {
        let path = path_of(&delta.new_file());
        let path = path.trim_end_matches('/');
        let mut folders =
            [0].into_iter().chain(path.match_indices('/').map(|(end, _)| end + 1)).map(|end| path.split_at(end));
        folders.any(|(folder, rest)| {
            let read = || {
                let rules = htx_core::sources::fetch(&checkout.join(folder).join(".gitignore")).unwrap_or_default();
                text::decode(&rules)
                    .lines()
                    .filter_map(|rule| Some(rule.trim_end().strip_prefix('!')?.trim_matches('/').to_owned()))
                    .collect()
            };
            let fits = |rule: &String| {
                [rest, htx_core::filter::name_of(rest)].iter().any(|name| fast_glob::glob_match(rule, name))
            };
            negations.entry(folder.to_owned()).or_insert_with(read).iter().any(fits)
        })
    })
}

fn changes_in(diff: &Diff<'_>, side: Stage) -> Vec<Change> {
    let change = |delta: git2::DiffDelta<'_>| {
        let (stage, letter) = match delta.status() {
            Delta::Conflicted if side == Stage::Staged => return None,
            Delta::Ignored => return None,
            Delta::Conflicted => (Stage::Conflicted, 'U'),
            Delta::Untracked => (Stage::Untracked, '?'),
            Delta::Added => (side, 'A'),
            Delta::Deleted => (side, 'D'),
            Delta::Renamed => (side, 'R'),
            Delta::Typechange => (side, 'T'),
            _ => (side, 'M'),
        };
        let renamed_from = (letter == 'R').then(|| path_of(&delta.old_file()));
        Some(Change { stage, letter, path: path_of(&delta.new_file()), renamed_from })
    };
    diff.deltas().filter_map(change).collect()
}

impl Library<'_> {
    fn head(&self) -> Result<Option<Tree<'_>>> {
        match self.memory.git.head() {
            Err(error) if error.code() == ErrorCode::UnbornBranch => Ok(None),
            head => head.and_then(|head| head.peel_to_tree()).map(Some).map_err(refused),
        }
    }

    fn diff(&self, side: Stage, paths: &[&String]) -> Result<Diff<'_>> {
        // A name that is not UTF-8 cannot be given back.
        let is_spelled = paths.iter().all(|path| !path.contains(char::REPLACEMENT_CHARACTER));
        let (git, mut options) = (&self.memory.git, options(paths.iter().copied().filter(|_| is_spelled))?);
        if side != Stage::Staged {
            options.include_ignored(true).include_untracked(true).recurse_untracked_dirs(true);
            return git.diff_index_to_workdir(None, Some(&mut options)).map_err(refused);
        }
        let mut staged = git.diff_tree_to_index(self.head()?.as_ref(), None, Some(&mut options)).map_err(refused)?;
        staged.find_similar(Some(git2::DiffFindOptions::new().renames(true))).map_err(refused).map(|()| staged)
    }

    /// The tree's version now, and the only paths that can differ from the index, if those are known.
    fn suspects(&self) -> Result<Option<(u64, Option<Vec<String>>)>> {
        let (call, checkout) = (self.repository.call, self.repository.checkout);
        if !is_lasting(call) || call.project().root != checkout || self.memory.tracked.len() < FEWEST_FILES {
            return Ok(None);
        }
        htx_core::tree::Tree::with(call, |tree| {
            let known =
                self.memory.suspects.as_ref().and_then(|(version, paths)| Some((tree.changed_since(*version)?, paths)));
            let all = known.map(|(changed, paths)| {
                let changed =
                    changed.iter().filter_map(|path| Some(slashed(path.strip_prefix(checkout).ok()?).into_owned()));
                let mut all: Vec<_> = changed.chain(paths.iter().chain(&self.memory.submodules).cloned()).collect();
                all.sort_unstable();
                all.dedup();
                all
            });
            (tree.snapshot.version, all.filter(|all| all.len() <= MOST_SUSPECTS))
        })
    }

    fn unstaged(&mut self, scope: &[String]) -> Result<Vec<Change>> {
        let has_globs = scope.iter().any(|entry| entry.contains('*'));
        let (version, paths) = match self.suspects()? {
            Some((version, Some(paths))) if paths.is_empty() => {
                self.memory.suspects = Some((version, paths));
                return Ok(Vec::new());
            }
            Some((version, paths)) => (Some(version), paths.unwrap_or_default()),
            None => (None, if has_globs { Vec::new() } else { scope.to_vec() }),
        };
        // Git shows a repository inside this one as a folder, whatever changes in it.
        let whole = |path: &String| {
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            folders
                .find(|folder| self.repository.checkout.join(folder).join(".git").exists())
                .unwrap_or(path)
                .to_owned()
        };
        let paths: Vec<String> = paths.iter().map(whole).collect();
        let changes = self.diff(Stage::Unstaged, &Vec::from_iter(&paths)).and_then(|diff| {
            let is_doubtful = may_be_let_back_in(self.repository.checkout, &diff);
            (!is_doubtful)
                .then(|| changes_in(&diff, Stage::Unstaged))
                .ok_or_else(|| Failure::new(Code::Git, "a rule lets an ignored file back in"))
        })?;
        self.memory.suspects = version.map(|version| {
            (version, changes.iter().map(|change| change.path.trim_end_matches('/').to_owned()).collect())
        });
        Ok(changes)
    }
}

impl Reader for Library<'_> {
    fn branch(&self) -> Result<String> {
        let head = self.memory.git.find_reference("HEAD").map_err(refused)?;
        Ok(match (head.symbolic_target_bytes(), head.target()) {
            (Some(name), _) => String::from_utf8_lossy(name).trim_start_matches("refs/heads/").to_owned(),
            (None, commit) => format!("detached at {:.7}", commit.map(|id| id.to_string()).unwrap_or_default()),
        })
    }

    fn tracked(&self) -> Result<Arc<Vec<String>>> {
        Ok(self.memory.tracked.clone())
    }

    fn changes(&mut self, scope: &[String]) -> Result<Vec<Change>> {
        if self.memory.is_special {
            return Err(Failure::new(Code::Git, "the checkout is sparse, or has files that are yet to be added"));
        }
        let head = self.head()?.map(|tree| tree.id());
        let staged = match self.memory.staged.take().filter(|(compared, _)| *compared == head) {
            Some((_, staged)) => staged,
            // Unscoped, so that a file renamed from a denied one is known for what it is.
            None => changes_in(&self.diff(Stage::Staged, &[])?, Stage::Staged),
        };
        self.memory.staged = Some((head, staged.clone()));
        Ok(staged.into_iter().chain(self.unstaged(scope)?).filter(|change| is_in_scope(&change.path, scope)).collect())
    }

    fn filtered(&self, paths: &[&String]) -> Vec<String> {
        filtered(&self.memory.git, paths)
    }

    fn patch(&self, change: &Change) -> Result<String> {
        let diff = self.diff(change.stage, &Vec::from_iter([&change.path].into_iter().chain(&change.renamed_from)))?;
        let place = diff.deltas().position(|delta| path_of(&delta.new_file()) == change.path);
        match place.map(|place| Patch::from_diff(&diff, place)).transpose().map_err(refused)? {
            Some(Some(mut patch)) => Ok(text::decode(&patch.to_buf().map_err(refused)?).into_owned()),
            Some(None) => Ok(format!("Binary file {} differs", change.path)),
            None => Ok(String::new()),
        }
    }
}
