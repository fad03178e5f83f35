//! The files that differ between two commits, or between one and the working files.

use git2::{Commit, Delta, Diff, DiffFile, DiffFindOptions, DiffOptions, FileMode, Patch, Repository as Git};
use htx_core::filter::{extension_of, is_test};
use htx_core::secrets::{Rules, redact};
use htx_core::{Call, Code, Failure, Result, text};
use htx_syntax::{LARGEST_SOURCE, Language};
use rayon::prelude::*;

use super::symbols;
use crate::ChangedFile;
use crate::repository::{LARGEST_DIFFED, Repository, is_in_scope, path_of};

const MOST_FILES: usize = 5_000;
/// Of both sides together.
const MOST_PARSED: usize = 32 << 20;

pub fn refused(error: git2::Error) -> Failure {
    Failure::new(
        Code::Git,
        format!("Cannot read the history: {}. A partial clone needs `git fetch --refetch`.", error.message()),
    )
}

pub struct Comparison<'a> {
    repository: &'a Repository<'a>,
    git: &'a Git,
    diff: Diff<'a>,
    is_of_worktree: bool,
}

#[derive(Default)]
pub struct Compared {
    pub files: Vec<ChangedFile>,
    pub denied: usize,
    /// Of the first files.
    pub patches: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(
        repository: &'a Repository<'a>,
        git: &'a Git,
        base: Option<&Commit<'_>>,
        head: Option<&Commit<'_>>,
    ) -> Result<Self, Failure> {
        let compare = || {
            let (old, new, mut options) =
                (base.map(Commit::tree).transpose()?, head.map(Commit::tree).transpose()?, DiffOptions::new());
            options
                .update_index(false)
                .max_size(LARGEST_DIFFED)
                .include_untracked(true)
                .recurse_untracked_dirs(true)
                .show_untracked_content(true);
            let mut diff = match &new {
                Some(new) => git.diff_tree_to_tree(old.as_ref(), Some(new), Some(&mut options))?,
                None => git.diff_tree_to_workdir_with_index(old.as_ref(), Some(&mut options))?,
            };
            diff.find_similar(Some(DiffFindOptions::new().renames(true).for_untracked(true))).map(|()| diff)
        };
        Ok(Self { repository, git, diff: compare().map_err(refused)?, is_of_worktree: head.is_none() })
    }

    /// Empty if that side has no such file, and `None` if it is no text to parse.
    fn source(&self, call: &Call<'_>, file: &DiffFile<'_>, is_on_disk: bool) -> Option<String> {
        let bytes = match file.mode() {
            _ if !file.exists() => Vec::new(),
            FileMode::Link | FileMode::Commit => return None,
            _ if is_on_disk => call.readable(&self.repository.shown(&path_of(file))).ok()?.read(LARGEST_SOURCE).ok()?,
            _ if self.git.odb().ok()?.read_header(file.id()).ok()?.0 as u64 > LARGEST_SOURCE => return None,
            _ => self.git.find_blob(file.id()).ok()?.content().to_vec(),
        };
        (!text::is_binary(&bytes)).then(|| text::decode(&bytes).into_owned())
    }

    /// With up to `room` bytes of patches.
    pub fn files(&self, call: &Call<'_>, scope: &[String], mut room: usize) -> Result<Compared> {
        let (policy, mut compared, mut sources, mut parsed) = (call.policy()?, Compared::default(), Vec::new(), 0);
        let deltas: Vec<_> = self
            .diff
            .deltas()
            .enumerate()
            .filter(|(_, delta)| is_in_scope(&path_of(&delta.new_file()), scope))
            .collect();
        if deltas.len() > MOST_FILES {
            return Err(Failure::new(
                Code::TooLarge,
                format!(
                    "{} files differ, and at most {MOST_FILES} are compared. Name a folder in `files` of common.semantic-diff.",
                    deltas.len()
                ),
            ));
        }
        for (place, delta) in deltas {
            call.check_cancelled()?;
            let [from, path] = [delta.old_file(), delta.new_file()].map(|file| path_of(&file));
            if ![&from, &path].iter().all(|path| policy.may_read(&self.repository.checkout.join(path))) {
                compared.denied += 1;
                continue;
            }
            let mut patch = Patch::from_diff(&self.diff, place).map_err(refused)?;
            let (_, added, removed) = patch.as_ref().map_or(Ok((0, 0, 0)), Patch::line_stats).map_err(refused)?;
            if room > 0 {
                let bytes = patch.as_mut().map(Patch::to_buf).transpose().map_err(refused)?;
                let whole = text::decode(bytes.as_deref().unwrap_or_default());
                let hunks = redact(whole.find("\n@@").map_or("", |start| &whole[start..]), Rules::KnownFormats);
                room = room.saturating_sub(hunks.len());
                compared.patches.push(format!(
                    "--- {}{}",
                    text::one_line(&self.repository.shown(&path)),
                    hunks.trim_end()
                ));
            }
            let status = match delta.status() {
                Delta::Added | Delta::Untracked => "A",
                Delta::Deleted => "D",
                Delta::Renamed => "R",
                _ => "M",
            };
            let language = Language::of_extension(extension_of(&path));
            let sides = language.filter(|_| parsed < MOST_PARSED).and_then(|_| {
                self.source(call, &delta.old_file(), false).zip(self.source(
                    call,
                    &delta.new_file(),
                    self.is_of_worktree,
                ))
            });
            parsed += sides.as_ref().map_or(0, |(old, new)| old.len() + new.len());
            sources.push(language.map(|language| (language, sides)));
            compared.files.push(ChangedFile {
                from: (from != path).then(|| self.repository.shown(&from)),
                is_test: is_test(&path),
                path: self.repository.shown(&path),
                status: status.to_owned(),
                lines_added: added as i64,
                lines_removed: removed as i64,
                ..ChangedFile::default()
            });
        }
        compared.files.par_iter_mut().zip(sources).for_each(|(file, source)| {
            let Some((language, sides)) = source else { return };
            if sides
                .and_then(|(old, new)| symbols::compare(language, [&old, &new], file, &|| call.is_cancelled()))
                .is_none()
            {
                file.note = Some("not parsed".to_owned());
            }
        });
        call.check_cancelled().map(|()| compared)
    }
}
