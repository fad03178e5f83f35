//! `git.ls-files`.

mod views;

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Arc, Mutex};

use htx_core::filter::{Filter, extension_of};
use htx_core::text::counted;
use htx_core::tree::{Snapshot, Tree, is_lasting};
use htx_core::{Call, Page, Reach, ReadPath, Reply, Result, locked};

use crate::repository::{Repository, Stage, is_in_scope};
use crate::{Handlers, ListedFile, LsFiles, LsFilesInput, LsFilesMode as Mode, LsFilesOutput, LsFilesSort as Sort};

/// For more files than this, the project's tree has their sizes sooner than the disk.
const MANY: usize = 1_000;

struct File<'a> {
    root: &'a Path,
    path: &'a str,
    size: OnceCell<u64>,
}

impl File<'_> {
    /// Asked of the disk only when an answer needs it.
    fn size(&self) -> u64 {
        *self.size.get_or_init(|| self.root.join(self.path).symlink_metadata().map_or(0, |found| found.len()))
    }

    fn folder(&self) -> &str {
        self.path.rsplit_once('/').map_or(".", |(folder, _)| folder)
    }
}

impl LsFiles for Handlers {
    fn run(call: &Call<'_>, input: LsFilesInput) -> Result<Reply<LsFilesOutput>> {
        let (branch, paths) = gather(call, &input)?;
        let include = if input.include.is_empty() { &input.extension } else { &input.include };
        let filter = Filter::new(input.path.shown(), include, input.preset.as_str(), &input.exclude)?;
        let has_text = |path: &str| input.pattern.as_ref().is_none_or(|text| path.contains(text));
        let (root, named) = (&call.project().root, input.path.shown());
        let start = if named == "." {
            String::new()
        } else if input.path.real().is_dir() {
            format!("{named}/")
        } else {
            named.to_owned()
        };
        // Outside the project, a path is not spelled from the folder that was named.
        let is_inside = input.path.real().starts_with(root);
        let wanted = paths.iter().filter(|path| {
            (!is_inside || start.is_empty() || path.starts_with(&start))
                && has_text(path)
                && filter.admits_with_folders(path)
        });
        let mut files: Vec<_> = wanted.map(|path| File { root, path, size: OnceCell::new() }).collect();
        if files.len() > MANY
            && is_lasting(call)
            && (input.sort == Sort::Size || ![Mode::List, Mode::Json].contains(&input.mode))
        {
            take_sizes(&files, &Tree::with(call, |tree| tree.snapshot.clone())?.unwrap_or_default());
        }
        match input.sort {
            Sort::Path => {}
            Sort::Size => files.sort_by_key(|file| Reverse(file.size())),
            Sort::Extension => files.sort_by(|left, right| extension_of(left.path).cmp(extension_of(right.path))),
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

/// Both are sorted by path.
fn take_sizes(files: &[File<'_>], snapshot: &Snapshot) {
    let mut known = snapshot.files.iter().peekable();
    for file in files {
        while known.next_if(|own| own.path.shown() < file.path).is_some() {}
        known.next_if(|own| own.path.shown() == file.path).map(|own| file.size.set(own.size));
    }
}

type Paths = Arc<Vec<String>>;

/// The branch, and the sorted paths that may be read, as answers spell them. In the project, they are those of all of it.
fn gather(call: &Call<'_>, input: &LsFilesInput) -> Result<(Option<String>, Paths)> {
    static LAST: Mutex<Option<(Paths, String, Paths)>> = Mutex::new(None);
    let (root, policy) = (&call.project().root, call.policy()?);
    let sorted = |mut paths: Vec<String>| {
        paths.sort_unstable();
        paths.dedup();
        policy.retain_readable(root, &mut paths);
        Arc::new(paths)
    };
    let Some(repository) =
        Repository::of(call).ok().filter(|repository| input.path.real().starts_with(repository.checkout))
    else {
        let add = |paths: &mut Vec<String>, file: ReadPath| paths.push(file.shown().to_owned());
        return Ok((None, sorted(input.path.walk(call, Reach::Readable, |_, _| true, Vec::new, add)?.concat())));
    };
    let is_kept = is_lasting(call) && input.path.real().starts_with(root) && !input.include_untracked;
    let scope = repository.scope(if is_kept { &[] } else { std::slice::from_ref(&input.path) })?;
    repository.read(|reader| {
        let (tracked, branch) = (reader.tracked()?, Some(reader.branch()?));
        let is_same = |(own, version, _): &(Paths, String, Paths)| {
            is_kept && Arc::ptr_eq(own, &tracked) && version == policy.fingerprint()
        };
        if let Some((.., paths)) = locked(&LAST).clone().filter(is_same) {
            return Ok((branch, paths));
        }
        let changes = input.include_untracked.then(|| reader.changes(&scope)).transpose()?.unwrap_or_default();
        let untracked = changes.iter().filter(|change| change.stage == Stage::Untracked).map(|change| &change.path);
        let paths = sorted(
            tracked
                .iter()
                .chain(untracked)
                .filter(|path| is_in_scope(path, &scope))
                .map(|path| repository.shown(path))
                .collect(),
        );
        if is_kept {
            *locked(&LAST) = Some((tracked, policy.fingerprint().to_owned(), paths.clone()));
        }
        Ok((branch, paths))
    })
}

fn record(file: &File<'_>) -> ListedFile {
    let (extension, directory) = (extension_of(file.path).to_owned(), file.folder().to_owned());
    ListedFile { path: file.path.to_owned(), size: file.size() as i64, extension, directory }
}
