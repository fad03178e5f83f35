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
    if !dirty.is_empty()
        || ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD"].iter().any(|name| git.commit_of(name).is_ok())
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
    let mut merging = git_program::command(checkout);
    merging.args([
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
