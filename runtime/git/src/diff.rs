//! `git.diff`.

use htx_core::text::{counted, one_line};
use htx_core::{Call, Code, Failure, Page, ReadPath, Reply, Result};

use crate::repository::{Change, Reader, Repository, Stage, is_in_scope};
use crate::{Diff, DiffInput, DiffOutput, Handlers};

const HEADINGS: [(Stage, &str); 4] = [
    (Stage::Conflicted, "conflicted"),
    (Stage::Staged, "staged"),
    (Stage::Unstaged, "unstaged"),
    (Stage::Untracked, "untracked"),
];
const UNSURE: char = '?';
const NAME_FILES: &str = "name fewer in `files`";

impl Diff for Handlers {
    fn run(call: &Call<'_>, input: DiffInput) -> Result<Reply<DiffOutput>> {
        let (repository, policy) = (Repository::of(call)?, call.policy()?);
        let scope = repository.scope(&input.files)?;
        repository.read(|reader| {
            let mut changes = reader.changes(&scope)?;
            let found = changes.len();
            let is_named = |path: &ReadPath| {
                let scope = repository.scope(std::slice::from_ref(path)).unwrap_or_default();
                path.real().exists() || path.shown().contains('*') || changes.iter().any(|change| is_in_scope(&change.path, &scope))
            };
            if let Some(absent) = input.files.iter().find(|path| !is_named(path)) {
                return Err(Failure::new(Code::NotFound, format!("There is no `{}`, and git knows of no change to it. Check the path.", absent.shown())));
            }
            let withheld = crate::repository::withheld(policy, repository.checkout, &changes);
            changes.retain(|change| !withheld.contains(&change.path));
            changes.sort_by_key(|change| change.stage);
            let edited = changes.iter().filter(|change| change.stage == Stage::Unstaged && change.letter == 'M');
            let unsure = reader.filtered(&Vec::from_iter(edited.map(|change| &change.path)));
            changes.iter_mut().filter(|change| change.stage == Stage::Unstaged && unsure.contains(&change.path)).for_each(|change| change.letter = UNSURE);
            let mut page = call.page();
            // With a diff to follow, each list takes less of the room.
            let share = page.room() / if input.detail { 12 } else { 3 };
            let lists = HEADINGS.map(|(stage, _)| list(&repository, &changes, stage, &mut page, share));
            let diff = input.detail.then(|| patches(call, &repository, &changes, reader, page)).transpose()?;
            let branch = reader.branch()?;
            let reply = Reply::new(summary(&branch, &changes, found), DiffOutput::default())
                .with_body(body(&lists, diff.as_deref()));
            let filtered = "A file marked ? was touched, but git compares it through a filter, which this tool does not run. `git status` can tell.";
            let conflicts = "The conflicts are marked in the files themselves.";
            let warnings = [(!unsure.is_empty(), filtered), (input.detail && !lists[0].is_empty(), conflicts)];
            let reply = reply.with_warnings(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()));
            let [conflicted, staged, unstaged, untracked] = lists;
            let conflicted = Some(conflicted).filter(|paths| !paths.is_empty());
            Ok(Reply { data: DiffOutput { branch, staged, unstaged, untracked, conflicted, diff }, ..reply })
        })
    }
}

fn summary(branch: &str, shown: &[Change], found: usize) -> String {
    let count = |(stage, heading): (Stage, &str)| {
        let count = shown.iter().filter(|change| change.stage == stage).count();
        (count > 0).then(|| format!("{count} {heading}"))
    };
    let hidden = (found > shown.len()).then(|| format!("{} not shown", counted(found - shown.len(), "denied file")));
    let parts: Vec<String> = HEADINGS.into_iter().filter_map(count).chain(hidden).collect();
    format!("{branch}: {}", if parts.is_empty() { "clean, no changes".to_owned() } else { parts.join(", ") })
}

fn list(repository: &Repository<'_>, changes: &[Change], stage: Stage, page: &mut Page, share: usize) -> Vec<String> {
    let changes: Vec<_> = changes.iter().filter(|change| change.stage == stage).collect();
    let line = |change: &&Change| {
        let path = one_line(&repository.shown(&change.path)).into_owned();
        match (&change.renamed_from, stage) {
            (Some(from), _) => format!("R {} -> {path}", one_line(&repository.shown(from))),
            (None, Stage::Untracked | Stage::Conflicted) => path,
            (None, _) => format!("{} {path}", change.letter),
        }
    };
    let floor = page.room().saturating_sub(share);
    let mut lines: Vec<String> =
        changes.iter().map(line).take_while(|line| page.room() > floor && page.reserve(&[line])).collect();
    if lines.len() < changes.len() {
        lines.push(Page::omitted(&counted(changes.len() - lines.len(), "file"), NAME_FILES));
    }
    lines
}

fn patches(
    call: &Call<'_>,
    repository: &Repository<'_>,
    changes: &[Change],
    reader: &dyn Reader,
    mut page: Page,
) -> Result<String> {
    let changes: Vec<_> = changes
        .iter()
        .filter(|change| matches!(change.stage, Stage::Staged | Stage::Unstaged) && change.letter != UNSURE)
        .collect();
    for (done, change) in changes.iter().enumerate() {
        call.check_cancelled()?;
        let starts_stage = done == 0 || changes[done - 1].stage != change.stage;
        let heading = starts_stage.then_some(if change.stage == Stage::Staged { "# staged" } else { "# unstaged" });
        let patch = reader.patch(change)?;
        let header = header(repository, change);
        let is_git_header =
            |line: &&str| !["old mode ", "new mode ", "Binary "].iter().any(|start| line.starts_with(start));
        let facts = patch.lines().take_while(|line| !line.starts_with("@@")).filter(|line| !is_git_header(line));
        let facts =
            facts.map(|line| if line.starts_with("Binary ") { "(binary or over 4 MB, so not compared)" } else { line });
        let hunks = patch.lines().skip_while(|line| !line.starts_with("@@"));
        let lines: Vec<_> = heading.into_iter().chain([header.as_str()]).chain(facts).chain(hunks).collect();
        let left = lines.len() - page.push_all(&lines);
        if left > 0 {
            let what = format!(
                "{} of {} and {}",
                counted(left, "line"),
                change.path,
                counted(changes.len() - done - 1, "more file")
            );
            page.omit(&what, if done == 0 { "read the file itself" } else { NAME_FILES });
            break;
        }
    }
    Ok(page.finish())
}

/// Git's own header spells names from the top of the checkout, and accents in octal.
fn header(repository: &Repository<'_>, change: &Change) -> String {
    let side = |prefix: &str, path: &str, absent_when: char| match change.letter == absent_when {
        true => "/dev/null".to_owned(),
        false => format!("{prefix}/{}", one_line(&repository.shown(path))),
    };
    format!(
        "--- {}\n+++ {}",
        side("a", change.renamed_from.as_ref().unwrap_or(&change.path), 'A'),
        side("b", &change.path, 'D')
    )
}

fn body(lists: &[Vec<String>; 4], diff: Option<&str>) -> String {
    let sections = HEADINGS.iter().zip(lists).filter(|(_, lines)| !lines.is_empty());
    let sections = sections.map(|((_, heading), lines)| format!("{heading}:\n{}", lines.join("\n")));
    let fenced = diff.filter(|diff| !diff.is_empty()).map(|diff| {
        let fence = "`".repeat(diff.split(|letter| letter != '`').map(str::len).max().unwrap_or(0).clamp(2, 40) + 1);
        format!("{fence}diff\n{diff}\n{fence}")
    });
    sections.chain(fenced).collect::<Vec<_>>().join("\n")
}
