//! `git.committer`. Everything that can be refused is checked before anything changes.

mod manifests;
mod release;
mod selection;
mod staging;

use std::sync::LazyLock;

use htx_core::secrets::findings;
use htx_core::text::pattern;
use htx_core::text::{counted, shorten};
use htx_core::{Call, Code, Failure, Reply, Result, store};
use regex::Regex;
use release::Release;
use selection::Selection;

use crate::repository::Repository;
use crate::{Committer, CommitterInput, CommitterOutput, Handlers};

const TYPES: &str = "feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert";
static CONVENTIONAL: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^({TYPES})(\([^()\n]+\))?!?: +\S")));

impl Committer for Handlers {
    fn run(call: &Call<'_>, input: CommitterInput) -> Result<Reply<CommitterOutput>> {
        let message = message(&input)?;
        let repository = Repository::of(call)?;
        let _alone = store::lock_file(&format!("commit-{}", htx_core::path_id(repository.checkout)))?;
        let branch = repository.read(|reader| reader.branch())?;
        let mut selection = Selection::of(call, &repository, &input.files)?;
        let release = Release::plan(call, &repository, &input, &selection)?;
        if selection.is_empty() && release.is_none() {
            return Err(selection.nothing_to_commit());
        }
        authorize(call, &repository, &input, &branch, &selection, release.as_ref())?;

        selection.add(release.iter().flat_map(|release| release.files(&repository)).collect::<Result<_>>()?);
        let committed = release
            .iter()
            .try_for_each(Release::write)
            .and_then(|()| staging::commit(call, &repository, &selection, &message));
        let (commit, files, index_warning) = committed.inspect_err(|_| release.iter().for_each(Release::restore))?;
        let tag = release.map(|release| release.tag);
        publish(&repository, &input, tag.as_deref()).map_err(|failure| {
            let rest = failure.message.replace(", and call again", "");
            Failure::new(failure.code, format!("The commit {commit} was made, so do not repeat the call. Then {rest}"))
        })?;

        let tagged = tag.as_ref().map(|tag| format!(", tagged {tag}")).unwrap_or_default();
        let pushed = input.branch.as_ref().map(|branch| format!(", pushed to origin/{branch}")).unwrap_or_default();
        let summary = format!("{commit} on {branch}: {}{tagged}{pushed}", counted(files.len(), "file"));
        let files: Vec<_> = files.iter().map(|path| repository.shown(path)).collect();
        let reply = Reply::new(summary, CommitterOutput { commit, files: files.clone(), tag, pushed: input.branch });
        Ok(reply.with_body(files.join("\n")).with_warnings(selection.warning()).with_warnings(index_warning))
    }
}

fn message(input: &CommitterInput) -> Result<String> {
    let subject = input.message.trim();
    if !CONVENTIONAL.is_match(subject) {
        let types = TYPES.replace('|', ", ");
        return Err(Failure::invalid(format!(
            "The message is not `type(scope): subject`, where the scope is optional and the type is one of {types}."
        )));
    }
    let message =
        input.rationale.as_ref().map_or_else(|| subject.to_owned(), |why| format!("{subject}\n\n{}", why.trim()));
    let texts = [message.as_str(), input.tag_message.as_deref().unwrap_or_default()].join("\n");
    match findings::in_text(texts.as_bytes(), "the message", 1).first() {
        Some(secret) => Err(Failure::new(
            Code::SecretFound,
            format!("Nothing was committed: {secret}. Take it out of the message."),
        )),
        None => Ok(message),
    }
}

fn authorize(
    call: &Call<'_>,
    repository: &Repository<'_>,
    input: &CommitterInput,
    current: &str,
    selection: &Selection,
    release: Option<&Release>,
) -> Result<()> {
    let mut commands = vec![vec!["git", "commit"]];
    commands.extend(release.map(|release| vec!["git", "tag", "-a", &release.tag]));
    if let Some(branch) = &input.branch {
        let full = format!("refs/heads/{branch}");
        if branch.starts_with('-') || repository.git(&["check-ref-format", &full], "").is_err() {
            return Err(Failure::invalid(format!("`{branch}` cannot name a branch.")));
        }
        let is_taken = |name: &str| repository.git(&["show-ref", "--verify", "--quiet", name], "").is_ok();
        if branch != current && (is_taken(&full) || is_taken(&format!("refs/remotes/origin/{branch}"))) {
            return Err(Failure::invalid(format!(
                "The commit would be on `{current}`, and `{branch}` is another branch. Switch to it, or leave `branch` out."
            )));
        }
        repository
            .git(&["remote", "get-url", "origin"], "")
            .map_err(|_| Failure::new(Code::Git, "There is no remote `origin` to push to. Leave `branch` out."))?;
        commands.push(vec!["git", "push", "origin", branch]);
    }
    // A denial comes before any question, so that nobody is asked in vain.
    let verdicts: Vec<_> = commands.iter().map(|argv| call.authorize_command(argv)).collect();
    let must_ask = verdicts.iter().any(Result::is_err) || call.settings.profile.confirm.contains("git.committer");
    verdicts
        .into_iter()
        .filter_map(Result::err)
        .find(|failure| failure.code != Code::NeedsConfirmation)
        .map_or(Ok(()), Err)?;
    if !must_ask {
        return Ok(());
    }
    let names: Vec<_> = selection.paths().map(|path| repository.shown(path)).collect();
    let then: String = commands[1..].iter().map(|argv| format!(", then run `{}`", argv.join(" "))).collect();
    call.confirm_exactly(format!(
        "Commit {} on {current} ({}){then}?",
        counted(names.len(), "file"),
        shorten(&names.join(", "), 600)
    ))
}

fn publish(repository: &Repository<'_>, input: &CommitterInput, tag: Option<&str>) -> Result<()> {
    if let Some(tag) = tag {
        let text = input.tag_message.clone().unwrap_or_else(|| format!("Release {tag}"));
        repository
            .git(&["--no-literal-pathspecs", "tag", "--annotate", "--cleanup=whitespace", "--file=-", tag], &text)?;
    }
    if let Some(branch) = &input.branch {
        let (branch, tag) = (format!("HEAD:refs/heads/{branch}"), tag.map(|tag| format!("refs/tags/{tag}")));
        repository.git(
            &[&["--no-literal-pathspecs", "push", "origin", &branch][..], tag.as_deref().as_slice()].concat(),
            "",
        )?;
    }
    Ok(())
}
