//! Reading through libgit2.

use std::collections::HashMap;
use std::path::Path;

use git2::{Delta, DiffFile, DiffOptions, ErrorCode, IndexEntryExtendedFlag, Patch};
use htx_core::{Code, Failure, Result, text};

use super::{Change, LARGEST_DIFFED, Patcher, Reader, Stage, is_in_scope};

pub struct Library(git2::Repository);

fn refused(error: git2::Error) -> Failure {
    Failure::new(Code::Git, error.message())
}

impl Library {
    pub fn open(checkout: &Path) -> Result<Self> {
        git2::Repository::open(checkout).map(Self).map_err(refused)
    }
}

fn options(scope: &[String]) -> Result<DiffOptions> {
    let mut options = DiffOptions::new();
    options.update_index(false).include_typechange(true).disable_pathspec_match(true).max_size(LARGEST_DIFFED);
    for path in scope.iter().filter(|_| !scope.iter().any(|entry| entry.contains('*'))) {
        options.pathspec(path).map_err(refused)?;
    }
    Ok(options)
}

fn path_of(file: &DiffFile<'_>) -> String {
    String::from_utf8_lossy(file.path_bytes().unwrap_or_default()).into_owned()
}

impl Reader for Library {
    fn branch(&self) -> Result<String> {
        let head = self.0.find_reference("HEAD").map_err(refused)?;
        Ok(match (head.symbolic_target_bytes(), head.target()) {
            (Some(name), _) => String::from_utf8_lossy(name).trim_start_matches("refs/heads/").to_owned(),
            (None, commit) => format!("detached at {:.7}", commit.map(|id| id.to_string()).unwrap_or_default()),
        })
    }

    fn tracked(&self) -> Result<Vec<String>> {
        Ok(self
            .0
            .index()
            .map_err(refused)?
            .iter()
            .map(|entry| String::from_utf8_lossy(&entry.path).into_owned())
            .collect())
    }

    fn changes(&self, scope: &[String]) -> Result<(Vec<Change>, Patcher<'_>)> {
        // libgit2 reports changes in such entries where git sees none.
        let special = IndexEntryExtendedFlag::SKIP_WORKTREE | IndexEntryExtendedFlag::INTENT_TO_ADD;
        if self.0.index().map_err(refused)?.iter().any(|entry| entry.flags_extended & special.bits() != 0) {
            return Err(Failure::new(Code::Git, "the checkout is sparse, or has files that are yet to be added"));
        }
        let head = match self.0.head() {
            Err(error) if error.code() == ErrorCode::UnbornBranch => None,
            head => Some(head.and_then(|head| head.peel_to_tree()).map_err(refused)?),
        };
        // Unscoped, so that a file renamed from a denied one is known for what it is.
        let mut staged = self.0.diff_tree_to_index(head.as_ref(), None, Some(&mut options(&[])?)).map_err(refused)?;
        staged.find_similar(Some(git2::DiffFindOptions::new().renames(true))).map_err(refused)?;
        let mut everything = options(scope)?;
        everything.include_untracked(true).recurse_untracked_dirs(true);
        let unstaged = self.0.diff_index_to_workdir(None, Some(&mut everything)).map_err(refused)?;
        let (mut changes, mut places) = (Vec::new(), HashMap::new());
        for (side, diff) in [(Stage::Staged, &staged), (Stage::Unstaged, &unstaged)] {
            for (place, delta) in diff.deltas().enumerate() {
                let (stage, letter) = match delta.status() {
                    Delta::Conflicted if side == Stage::Staged => continue,
                    Delta::Conflicted => (Stage::Conflicted, 'U'),
                    Delta::Untracked => (Stage::Untracked, '?'),
                    Delta::Added => (side, 'A'),
                    Delta::Deleted => (side, 'D'),
                    Delta::Renamed => (side, 'R'),
                    Delta::Typechange => (side, 'T'),
                    _ => (side, 'M'),
                };
                let (path, renamed_from) =
                    (path_of(&delta.new_file()), (letter == 'R').then(|| path_of(&delta.old_file())));
                if is_in_scope(&path, scope) {
                    places.insert((side == Stage::Staged, path.clone()), place);
                    changes.push(Change { stage, letter, path, renamed_from });
                }
            }
        }
        let patcher = move |change: &Change| {
            let is_staged = change.stage == Stage::Staged;
            let place = places[&(is_staged, change.path.clone())];
            match Patch::from_diff(if is_staged { &staged } else { &unstaged }, place).map_err(refused)? {
                Some(mut patch) => Ok(text::decode(&patch.to_buf().map_err(refused)?).into_owned()),
                None => Ok(format!("Binary file {} differs", change.path)),
            }
        };
        Ok((changes, Box::new(patcher)))
    }
}
