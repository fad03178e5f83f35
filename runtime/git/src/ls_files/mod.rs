//! `git.ls-files`.

mod views;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::Path;

use htx_core::filter::{Filter, extension_of};
use htx_core::text::counted;
use htx_core::{Call, Page, Reply, Result};

use crate::repository::{Repository, Stage};
use crate::{Handlers, ListedFile, LsFiles, LsFilesInput, LsFilesMode as Mode, LsFilesOutput, LsFilesSort as Sort};

struct File<'a> {
    root: &'a Path,
    path: String,
    size: OnceCell<u64>,
}

impl File<'_> {
    /// Asked of the disk only when an answer needs it.
    fn size(&self) -> u64 {
        *self.size.get_or_init(|| self.root.join(&self.path).symlink_metadata().map_or(0, |found| found.len()))
    }

    fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }
}

impl LsFiles for Handlers {
    fn run(call: &Call<'_>, input: LsFilesInput) -> Result<Reply<LsFilesOutput>> {
        let (branch, mut paths) = gather(call, &input)?;
        let include = if input.include.is_empty() { &input.extension } else { &input.include };
        let filter = Filter::new(input.path.shown(), include, input.preset.as_str(), &input.exclude)?;
        let has_text = |path: &str| input.pattern.as_ref().is_none_or(|text| path.contains(text));
        paths.retain(|path| has_text(path) && filter.admits_with_folders(path));
        paths.sort_unstable();
        paths.dedup();
        let root = &call.project().root;
        call.policy()?.retain_readable(root, &mut paths);
        let mut files: Vec<_> = paths.into_iter().map(|path| File { root, path, size: OnceCell::new() }).collect();
        match input.sort {
            Sort::Path => {}
            Sort::Size => files.sort_by_key(|file| Reverse(file.size())),
            Sort::Extension => files.sort_by(|left, right| extension_of(&left.path).cmp(extension_of(&right.path))),
        }
        let mode = match input.mode {
            _ if input.json => Mode::Json,
            Mode::Summary if input.files_only => Mode::List,
            mode => mode,
        };
        let summary =
            counted(files.len(), "file") + &branch.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
        let source = if branch.is_some() { "git" } else { "folder" }.to_owned();
        let mut output = LsFilesOutput {
            branch,
            source,
            mode: mode.as_str().to_owned(),
            total: files.len() as i64,
            ..Default::default()
        };
        let mut page = call.page();
        match mode {
            Mode::Summary => views::summary(&input, &files, &mut page),
            Mode::List => views::list(&input, &mut files, &mut page),
            Mode::Tree => views::tree(&input, &files, &mut page),
            Mode::Dirs => views::folders(&input, &files, &mut page),
            Mode::Json => {
                let records =
                    files.iter().take(input.max_results).map(record).take_while(|record| page.reserve(&[record]));
                let left = files.len() - output.files.insert(records.collect()).len();
                let cut = (left > 0).then(|| Page::omitted(&counted(left, "file"), views::NARROW));
                return Ok(Reply::new(summary, output).with_warnings(cut));
            }
        }
        Ok(Reply::new(summary, LsFilesOutput { text: Some(page.finish()), ..output }))
    }
}

/// The branch, and the paths under `input.path` as answers spell them.
fn gather(call: &Call<'_>, input: &LsFilesInput) -> Result<(Option<String>, Vec<String>)> {
    let Some(repository) =
        Repository::of(call).ok().filter(|repository| input.path.real().starts_with(repository.checkout))
    else {
        let found = input.path.walk(
            call,
            htx_core::Reach::Readable,
            |_, _| true,
            Vec::new,
            |paths, file| paths.push(file.shown().to_owned()),
        )?;
        return Ok((None, found.concat()));
    };
    let named = repository.within(input.path.real())?;
    let is_folder = input.path.real().is_dir();
    let prefix = if is_folder && !named.is_empty() { format!("{named}/") } else { named };
    repository.read(|reader| {
        let mut paths = reader.tracked()?;
        if input.include_untracked {
            let changes = reader.changes(&repository.scope(&[])?)?.0.into_iter();
            paths.extend(changes.filter(|change| change.stage == Stage::Untracked).map(|change| change.path));
        }
        let paths = paths.iter().filter(|path| path.starts_with(&prefix)).map(|path| repository.shown(path));
        Ok((Some(reader.branch()?), paths.collect()))
    })
}

fn record(file: &File<'_>) -> ListedFile {
    let (extension, directory) = (extension_of(&file.path).to_owned(), file.folder().to_owned());
    ListedFile { path: file.path.clone(), size: file.size() as i64, extension, directory }
}
