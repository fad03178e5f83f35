//! The text forms of a file listing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use htx_core::Page;
use htx_core::filter::{extension_of, name_of};
use htx_core::text::commonest;
use htx_core::text::{counted, one_line, size_in_words};

use super::File;
use crate::{LsFilesGroupBy as GroupBy, LsFilesInput};

pub const NARROW: &str = "narrow path or include, or raise max_results";
const TOP: usize = 10;

fn is_large(input: &LsFilesInput, file: &File<'_>) -> bool {
    file.size() > input.large_threshold_kb as u64 * 1024
}

fn labelled(input: &LsFilesInput, name: &str, file: &File<'_>) -> String {
    let name = one_line(name);
    match (input.files_only, is_large(input, file), input.show_size) {
        (false, true, _) => format!("{name} ({}, large)", size_in_words(file.size())),
        (false, _, true) => format!("{name} ({})", size_in_words(file.size())),
        _ => name.into_owned(),
    }
}

/// The folder that the call named, and the path of `file` from there.
fn split<'a>(input: &LsFilesInput, file: &'a File<'_>) -> (&'a str, &'a str) {
    let base = input.path.shown();
    let is_inside = file.path.strip_prefix(base).is_some_and(|rest| rest.starts_with('/'));
    file.path.split_at(if is_inside { base.len() + 1 } else { 0 })
}

fn rows(input: &LsFilesInput, total: usize, rows: impl Iterator<Item = String>, page: &mut Page) {
    let left = total - page.push_all(rows.take(input.max_results));
    if left > 0 {
        page.omit(&counted(left, "row"), NARROW);
    }
}

fn extension<'a>(file: &'a File<'_>) -> &'a str {
    Some(extension_of(file.path)).filter(|extension| !extension.is_empty()).unwrap_or("(none)")
}

pub fn summary(input: &LsFilesInput, files: &[File<'_>], page: &mut Page) {
    if files.is_empty() {
        return;
    }
    page.push(&format!("extensions: {}", commonest(files.iter().map(extension), TOP)));
    let top_folders = files.iter().map(|file| split(input, file).1.split_once('/').map_or(".", |(folder, _)| folder));
    page.push(&format!("folders: {}", commonest(top_folders, TOP)));
    let mut large: Vec<_> = files.iter().filter(|file| is_large(input, file)).collect();
    large.sort_by_key(|file| Reverse(file.size()));
    if !large.is_empty() {
        page.push(&format!(
            "{} over {} KB; outline them with common-code-skeletonizer:",
            counted(large.len(), "file"),
            input.large_threshold_kb
        ));
        page.push_all(
            large.iter().take(TOP).map(|file| format!("{} ({})", one_line(file.path), size_in_words(file.size()))),
        );
    }
    // Files near the top say the most about a project.
    let mut sample: Vec<_> = files.iter().collect();
    if input.sort == crate::LsFilesSort::Path {
        sample.sort_by_cached_key(|file| (file.path.starts_with('.'), file.path.matches('/').count()));
    }
    page.push("files:");
    let left = files.len()
        - page
            .push_all(sample.iter().take(input.max_results.min(3 * TOP)).map(|file| labelled(input, file.path, file)));
    if left > 0 {
        page.omit(&counted(left, "file"), "use mode list, tree or dirs");
    }
}

pub fn list(input: &LsFilesInput, files: &mut [File<'_>], page: &mut Page) {
    fn group<'a>(input: &LsFilesInput, file: &'a File<'_>) -> Option<&'a str> {
        match input.group_by {
            GroupBy::None => None,
            GroupBy::Dir => Some(file.folder()),
            GroupBy::Extension => Some(extension(file)),
        }
    }
    files.sort_by(|left, right| group(input, left).cmp(&group(input, right)));
    let lines = files.iter().enumerate().map(|(index, file)| {
        let is_new = |name: &&str| !input.files_only && (index == 0 || group(input, &files[index - 1]) != Some(name));
        let heading = group(input, file).filter(is_new).map(|name| format!("[{}]\n", one_line(name)));
        heading.unwrap_or_default() + &labelled(input, file.path, file)
    });
    rows(input, files.len(), lines, page);
}

/// The files under each folder down to `max_depth`, keyed by the folder's parts so that children follow their parent.
fn by_folder<'a>(input: &LsFilesInput, files: &'a [File<'a>]) -> BTreeMap<Vec<&'a str>, Vec<&'a File<'a>>> {
    let mut folders = BTreeMap::<Vec<&str>, Vec<_>>::new();
    for file in files {
        let parts: Vec<_> = split(input, file).1.split('/').collect();
        for depth in 1..parts.len().min(input.max_depth + 1) {
            match folders.get_mut(&parts[..depth]) {
                Some(under) => under.push(file),
                None => drop(folders.insert(parts[..depth].to_vec(), vec![file])),
            }
        }
    }
    folders
}

fn totals(input: &LsFilesInput, files: &[&File<'_>]) -> String {
    let size = input.show_size.then(|| format!(", {}", size_in_words(files.iter().map(|file| file.size()).sum())));
    counted(files.len(), "file") + &size.unwrap_or_default()
}

pub fn folders(input: &LsFilesInput, files: &[File<'_>], page: &mut Page) {
    let mut folders: Vec<_> = by_folder(input, files).into_iter().collect();
    let total = folders.len();
    keep_shallowest(&mut folders, input.max_results);
    let line = |(parts, under): &(Vec<&str>, Vec<&File<'_>>)| {
        format!("{}{}/ ({})", split(input, under[0]).0, one_line(&parts.join("/")), totals(input, under))
    };
    rows(input, total, folders.iter().map(line), page);
}

pub fn tree(input: &LsFilesInput, files: &[File<'_>], page: &mut Page) {
    let mut entries = by_folder(input, files);
    let leaves = files.iter().map(|file| (split(input, file).1.split('/').collect::<Vec<_>>(), vec![file]));
    entries.extend(leaves.filter(|(parts, _)| parts.len() <= input.max_depth));
    let mut entries: Vec<_> = entries.into_iter().collect();
    let total = entries.len();
    keep_shallowest(&mut entries, input.max_results);
    let line = |(parts, under): &(Vec<&str>, Vec<&File<'_>>)| {
        let (indent, path) = ("  ".repeat(parts.len() - 1), parts.join("/"));
        match split(input, under[0]).1 == path {
            true => indent + &labelled(input, name_of(&path), under[0]),
            false => format!("{indent}{}/ ({})", one_line(name_of(&path)), totals(input, under)),
        }
    };
    rows(input, total, entries.iter().map(line), page);
}

/// Where not all rows fit, the deepest go first, so that what is left still spans the project.
fn keep_shallowest<T>(entries: &mut Vec<(Vec<&str>, Vec<T>)>, most: usize) {
    entries.sort_by_key(|(parts, under)| (parts.len(), Reverse(under.len())));
    entries.truncate(most);
    entries.sort_by(|left, right| left.0.cmp(&right.0));
}
