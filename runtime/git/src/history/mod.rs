//! `common.semantic-diff` and `common.commit-report`.

mod comparison;
mod symbols;

use comparison::{Compared, Comparison, refused};
use git2::{Commit, Repository as Git};
use htx_core::filter::is_test;
use htx_core::text::{counted, one_line, shorten};
use htx_core::{Call, Code, Failure, Page, Reply, Result};

use crate::repository::Repository;
use crate::{
    ChangedFile, CommitReport, CommitReportInput, CommitReportOutput, Handlers, SemanticDiff, SemanticDiffFormat,
    SemanticDiffInput, SemanticDiffOutput,
};

const WORKTREE: &str = "WORKTREE";
const MOST_COMMITS: usize = 40;
const MOST_NAMES: usize = 40;
const REPORT_MARK: &str = "# Commit report";

fn commit<'a>(git: &'a Git, name: &str) -> Result<Commit<'a>> {
    let unknown = |_| {
        Failure::new(
            Code::NotFound,
            format!(
                "`{name}` names no commit here. Give a branch, a tag or a hash; a shallow clone lacks the older ones."
            ),
        )
    };
    git.revparse_single(if name.is_empty() { "HEAD" } else { name })
        .and_then(|found| found.peel_to_commit())
        .map_err(unknown)
}

/// `None` for the first commit of all.
fn parent<'a>(git: &Git, commit: &Commit<'a>) -> Result<Option<Commit<'a>>> {
    match commit.parent(0) {
        Err(_) if git.is_shallow() => Err(Failure::new(
            Code::Git,
            "This clone is shallow and lacks the commit before. Run `git fetch --deepen 1`.",
        )),
        parent => Ok(parent.ok()),
    }
}

/// The ends of `a..b`, or of `a...b`, which starts where they parted.
fn range<'a>(git: &'a Git, text: &str) -> Result<Option<(Commit<'a>, Commit<'a>)>> {
    let Some((from, to)) = text.split_once("..") else { return Ok(None) };
    let (mut base, head) = (commit(git, from)?, commit(git, to.trim_start_matches('.'))?);
    if to.starts_with('.') {
        base = git.merge_base(base.id(), head.id()).and_then(|id| git.find_commit(id)).map_err(refused)?;
    }
    Ok(Some((base, head)))
}

fn lines(file: &ChangedFile) -> String {
    let names = |sign: char, names: &[String]| {
        let more =
            if names.len() > MOST_NAMES { format!(" and {} more", names.len() - MOST_NAMES) } else { String::new() };
        (!names.is_empty())
            .then(|| format!("\n  {sign} {}{more}", one_line(&names[..names.len().min(MOST_NAMES)].join(", "))))
    };
    let from = file.from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
    let note = file.note.as_ref().map(|note| format!(" ({note})")).unwrap_or_default();
    let heading = format!("{} {from}{} +{} -{}{note}", file.status, file.path, file.lines_added, file.lines_removed);
    let symbols = [names('+', &file.added), names('-', &file.removed), names('~', &file.changed)];
    one_line(&heading).into_owned() + &symbols.into_iter().flatten().collect::<String>()
}

impl Compared {
    fn summary(&self) -> String {
        let sum = |count: fn(&ChangedFile) -> usize| self.files.iter().map(count).sum::<usize>();
        let hidden = if self.denied > 0 {
            format!("; {} not shown", counted(self.denied, "denied file"))
        } else {
            String::new()
        };
        format!(
            "{}, +{} -{}; symbols: {} added (+), {} removed (-), {} changed (~); {} touched{hidden}",
            counted(self.files.len(), "file"),
            sum(|file| file.lines_added as usize),
            sum(|file| file.lines_removed as usize),
            sum(|file| file.added.len()),
            sum(|file| file.removed.len()),
            sum(|file| file.changed.len()),
            counted(sum(|file| file.is_test.into()), "test file"),
        )
    }

    fn list(&self, page: &mut Page) {
        let (tests, sources): (Vec<_>, Vec<_>) = self.files.iter().partition(|file| is_test(&file.path));
        let marked =
            |file: &&ChangedFile| lines(file).replacen('\n', if file.is_test { " (with tests)\n" } else { "\n" }, 1);
        let mut shown = page.push_all(sources.iter().map(marked));
        if !tests.is_empty() && page.push("tests:") {
            shown += page.push_all(tests.iter().map(|file| lines(file)));
        }
        if shown < self.files.len() {
            page.omit(&counted(self.files.len() - shown, "file"), "name some in `files` of common.semantic-diff");
        }
    }
}

impl SemanticDiff for Handlers {
    fn run(call: &Call<'_>, input: SemanticDiffInput) -> Result<Reply<SemanticDiffOutput>> {
        let repository = Repository::of(call)?;
        let (git, scope) = (Git::open(repository.checkout).map_err(refused)?, repository.scope(&input.files)?);
        let head = (!input.head.eq_ignore_ascii_case(WORKTREE)).then(|| commit(&git, &input.head)).transpose()?;
        let (base, head) = match (input.base.as_deref(), &head) {
            (Some(name), _) if let Some((base, head)) = range(&git, name)? => (Some(base), Some(head)),
            (Some(name), _) => (Some(commit(&git, name)?), head),
            (None, Some(own)) => (parent(&git, own)?, head),
            (None, None) => (commit(&git, "HEAD").ok(), None),
        };
        let (compared, mut page) =
            (Comparison::new(&repository, &git, base.as_ref(), head.as_ref())?.files(call, &scope, 0)?, call.page());
        if let Some(absent) = input
            .files
            .iter()
            .find(|path| compared.files.is_empty() && !path.real().exists() && !path.shown().contains('*'))
        {
            return Err(Failure::new(
                Code::NotFound,
                format!("There is no `{}`, and no change to it. Check the path.", absent.shown()),
            ));
        } else if input.format == SemanticDiffFormat::Text {
            compared.list(&mut page);
            return Ok(Reply::new(compared.summary(), SemanticDiffOutput { text: Some(page.finish()), files: None }));
        }
        let (summary, count) = (compared.summary(), compared.files.len());
        let files: Vec<_> = compared
            .files
            .into_iter()
            .enumerate()
            .take_while(|(place, file)| page.reserve(&[file]) || *place == 0)
            .map(|(_, file)| file)
            .collect();
        let cut =
            (files.len() < count).then(|| Page::omitted(&counted(count - files.len(), "file"), "name some in `files`"));
        Ok(Reply::new(summary, SemanticDiffOutput { text: None, files: Some(files) }).with_warnings(cut))
    }
}

fn log(git: &Git, base: Option<&Commit<'_>>, head: &Commit<'_>, is_range: bool) -> Result<Vec<String>, git2::Error> {
    let line = |commit: &Commit<'_>| {
        let (author, subject) = (commit.author(), commit.summary_bytes().unwrap_or_default());
        let day = jiff::Timestamp::from_second(author.when().seconds())
            .map(|at| at.strftime("%F").to_string())
            .unwrap_or_default();
        let [author, subject] = [author.name_bytes(), subject].map(String::from_utf8_lossy);
        one_line(&format!("{:.10} {day} {author}: {subject}", commit.id().to_string())).into_owned()
    };
    if !is_range {
        let body = String::from_utf8_lossy(head.body_bytes().unwrap_or_default());
        let body = htx_core::secrets::redact(&body, htx_core::secrets::Rules::KnownFormats);
        let merge =
            (head.parent_count() > 1).then(|| "It is a merge, and is compared with its first parent.".to_owned());
        return Ok([line(head)]
            .into_iter()
            .chain(shorten(&body, 2_000).lines().map(|line| format!("  {line}")))
            .chain(merge)
            .collect());
    }
    let mut walk = git.revwalk()?;
    walk.push(head.id()).and_then(|()| base.map_or(Ok(()), |base| walk.hide(base.id())))?;
    let mut lines = walk
        .by_ref()
        .take(MOST_COMMITS)
        .map(|id| Ok(line(&git.find_commit(id?)?)))
        .collect::<Result<Vec<_>, git2::Error>>()?;
    lines.extend(
        Some(walk.count()).filter(|more| *more > 0).map(|more| format!("and {} before those", counted(more, "commit"))),
    );
    Ok(lines)
}

impl CommitReport for Handlers {
    fn run(call: &Call<'_>, input: CommitReportInput) -> Result<Reply<CommitReportOutput>> {
        let repository = Repository::of(call)?;
        let git = Git::open(repository.checkout).map_err(refused)?;
        let named =
            input.range.map_or(input.commit, |range| if range.contains("..") { range } else { format!("{range}..") });
        let (base, head) = match range(&git, &named)? {
            Some((base, head)) => (Some(base), head),
            None => commit(&git, &named).and_then(|head| Ok((parent(&git, &head)?, head)))?,
        };
        let mut page = call.page();
        let comparison = Comparison::new(&repository, &git, base.as_ref(), Some(&head))?;
        let compared = comparison.files(call, &repository.scope(&[])?, if input.no_diff { 0 } else { page.room() })?;
        page.push_all(log(&git, base.as_ref(), &head, named.contains("..")).map_err(refused)?);
        compared.list(&mut page);
        let whole = page.push_all(&compared.patches);
        if !input.no_diff && whole < compared.files.len() {
            page.omit(&format!("the diff of {}", counted(compared.files.len() - whole, "file")), "`git show` has it");
        }
        let (summary, text) = (compared.summary(), page.finish());
        if let Some(file) = &input.output {
            let indented: String = text.lines().map(|line| format!("    {line}\n")).collect();
            file.replace_report(&format!("{REPORT_MARK}\n\n{summary}\n\n{indented}"), REPORT_MARK)?;
        }
        Ok(Reply::new(summary, CommitReportOutput { text })
            .with_artifacts(input.output.map(|file| file.shown().to_owned())))
    }
}
