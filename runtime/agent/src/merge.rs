//! `htx agent merge`. It is a person's own git command, so the repository's hooks run.

use htx_core::text::shorten;
use htx_core::{Code, Failure, Project, Result, git_program};

use crate::git::Git;
use crate::store;
use crate::task::Ending;
use crate::worktree::no_repository;

/// Merges the commit that was verified, and returns what to tell the person.
pub fn merge(project: &Project, id: &str) -> Result<String> {
    let task = store::load(project, id)?;
    let (id, checkout) = (task.id(), project.checkout().ok_or_else(no_repository)?);
    let stopped = |why: String| Failure::new(Code::Conflict, format!("Nothing was merged: {why}"));
    let commit = task.commit.as_deref().filter(|_| task.ending == Some(Ending::Completed));
    let commit =
        commit.ok_or_else(|| stopped(format!("{id} is not complete. `htx agent show {id}` says where it stands.")))?;
    let (git, _alone) = (Git::new(checkout, None)?, htx_core::store::lock_file("merge")?);
    if git.run(&["merge-base", "--is-ancestor", commit, "HEAD"]).is_ok() {
        return Ok(format!("{id} is merged already."));
    }
    let dirty = git.run(&["status", "--porcelain", "--untracked-files=no"])?;
    let has_mark = |name| git.run(&["rev-parse", "--git-path", name]).is_ok_and(|path| checkout.join(path).exists());
    if !dirty.is_empty()
        || ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"].into_iter().any(has_mark)
    {
        return Err(stopped(format!(
            "the checkout has uncommitted changes, or git is in the middle of something. Commit or stash first.\n{}",
            shorten(&dirty, 1_000)
        )));
    }
    let branch = task.workspace.as_ref().map_or(commit, |workspace| &workspace.branch);
    if git.run(&["symbolic-ref", "--quiet", "HEAD"]).is_err() {
        return Err(stopped("the checkout is on no branch. Switch to the one that should get the change.".to_owned()));
    } else if git.run(&["merge-base", "--is-ancestor", &task.base, "HEAD"]).is_err() {
        return Err(stopped(format!(
            "{id} began at {:.12}, which this branch lacks. Switch to a branch that has it, or bring that history along with `git merge {branch}`.",
            task.base
        )));
    }
    if let Some(path) = in_the_way(&git, commit)? {
        return Err(stopped(format!(
            "it would overwrite `{path}`, which git does not track. Move that away, and repeat."
        )));
    }
    let mut merging = git_program::command(checkout);
    merging.args([
        "--no-literal-pathspecs",
        "merge",
        "--no-edit",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-squash",
        "--commit",
        "-m",
        &format!("Merge {branch}"),
        commit,
    ]);
    let output = merging.output().map_err(Failure::io("run", "git"))?;
    if !output.status.success() {
        let has_begun = git.commit_of("MERGE_HEAD").is_ok();
        let advice = if has_begun {
            format!("To settle it by hand, run `git merge {branch}`.")
        } else {
            "Remove the cause below, and repeat.".to_owned()
        };
        if has_begun {
            git.run(&["merge", "--abort"])?;
        }
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
            .replace("Automatic merge failed; fix conflicts and then commit the result.", "");
        return Err(stopped(format!("both sides are as they were. {advice}\n{}", shorten(said.trim(), 2_000))));
    }
    let is_as_verified = git.run(&["rev-parse", "HEAD^{tree}"])? == task.tree;
    let caveat = if is_as_verified { "" } else { " The branch had moved on, so the two together are not verified." };
    Ok(format!("Merged {id}.{caveat} `htx agent cleanup {id}` removes its worktree."))
}

/// An untracked file where `commit` adds one or needs a folder. Git spares an ignored one only in a fast-forward.
fn in_the_way(git: &Git, commit: &str) -> Result<Option<String>> {
    let added =
        git.entries(&["diff", "--name-only", "-z", "--no-renames", "--diff-filter=A", &format!("HEAD...{commit}")])?;
    let is_taken = |path: &&str| git.folder.join(path).symlink_metadata().is_ok();
    let is_file = |path: &&str| git.folder.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
    let folders = added.iter().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end])).filter(is_file);
    let is_untracked =
        |path: &&str| git.entries(&["ls-files", "-z", "--others", "--", path]).is_ok_and(|found| !found.is_empty());
    Ok(added.iter().map(String::as_str).filter(is_taken).chain(folders).find(is_untracked).map(str::to_owned))
}
