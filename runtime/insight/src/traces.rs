//! `common.error-context-locator`.

use std::collections::HashSet;
use std::sync::LazyLock;

use foldhash::HashMap;
use htx_core::filter::{is_test, name_of};
use htx_core::text::{self, counted, one_line};
use htx_core::tree::File;
use htx_core::{Call, Failure, Reply, Result};
use htx_index::{Sources, parse_all};
use regex::Regex;

use crate::{ErrorContextLocator, ErrorContextLocatorInput, ErrorContextLocatorOutput, Handlers, shown};

const LARGEST_LOG: u64 = 32 << 20;
const MOST_FRAMES: usize = 60;
const MOST_CONTEXT: usize = 50;
const FOREIGN: [&str; 11] = [
    "site-packages/",
    "dist-packages/",
    "node_modules/",
    "/.cargo/",
    "/rustc/",
    "/.rustup/",
    "/pkg/mod/",
    "/go/src/runtime/",
    "/lib/python",
    "/usr/include/",
    "/gems/",
];

/// Python; Java; PHP and C#; and `path:line` or `path(line,column)`, which most others write.
static FRAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r#"File "([^"]+)", line ([0-9]+)"#,
        r"|at (?:[^\s/(]*/)*([A-Za-z0-9_.]+)\.[A-Za-z0-9_$]+\.[^.(\s]+\(([A-Za-z0-9_]+\.(?:java|kt|scala)):([0-9]+)\)",
        r"| in (\S+)(?::line | on line )([0-9]+)",
        r#"|([^\s:"'(),<>=|]+\.[A-Za-z][A-Za-z0-9+]{0,5})(?::([0-9]+)|\(([0-9]+)[,)])"#,
    ))
    .ok()
});
static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*[mK]").ok());

fn frames(log: &str) -> Vec<(String, usize)> {
    let (Some(frame), Some(colour)) = (&*FRAME, &*COLOUR) else { return Vec::new() };
    let one = |found: regex::Captures<'_>| {
        let (path, line) = match Vec::from_iter(found.iter().skip(1).flatten().map(|part| part.as_str()))[..] {
            [package, name, line] => (format!("{}/{name}", package.replace('.', "/")), line),
            [path, line] => (path.replace("\\\\", "/").replace('\\', "/").replace("%20", " "), line),
            _ => return None,
        };
        Some((path, line.parse().ok()?))
    };
    frame.captures_iter(&colour.replace_all(log, "")).filter_map(one).collect()
}

/// The files whose path ends most like `path`, which may be another machine's. One must end in the whole of the other.
fn matching<'a>(path: &str, root: &str, named: &[&'a File]) -> Vec<&'a File> {
    let own = path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path);
    let parts = || own.rsplit('/').filter(|part| ![".", "..", ""].contains(part));
    let fit = |file: &&File| {
        let shared = parts().zip(file.path.shown().rsplit('/')).take_while(|(left, right)| left == right).count();
        let (is_all_ours, is_all_theirs) = (shared == file.path.shown().split('/').count(), shared == parts().count());
        (is_all_ours || is_all_theirs).then_some((shared, is_all_ours))
    };
    let best = named.iter().filter_map(fit).max().filter(|_| !FOREIGN.iter().any(|mark| own.contains(mark)));
    named.iter().copied().filter(|file| best.is_some() && fit(file) == best).collect()
}

impl ErrorContextLocator for Handlers {
    fn run(call: &Call<'_>, input: ErrorContextLocatorInput) -> Result<Reply<ErrorContextLocatorOutput>> {
        let log = match (input.error, &input.error_file) {
            (Some(text), None) => text,
            (None, Some(file)) => text::decode(&file.read(LARGEST_LOG)?).into_owned(),
            _ => return Err(Failure::invalid("Give either the text as `error`, or a log as `error_file`.")),
        };
        let (sources, mut by_name) =
            (Sources::under(call, &call.readable(".")?)?, HashMap::<&str, Vec<&File>>::default());
        sources.all().into_iter().for_each(|file| by_name.entry(name_of(file.path.shown())).or_default().push(file));
        let (root, mut seen, mut located, mut outside) =
            (htx_core::project::slashed(&call.project().root), HashSet::new(), Vec::new(), 0);
        for (path, line) in frames(&log).into_iter().filter(|frame| seen.insert(frame.clone())) {
            let mut files = matching(&path, &root, by_name.get(name_of(&path)).map_or(&[], Vec::as_slice));
            outside += usize::from(files.is_empty());
            files.retain(|file| input.include_tests || !is_test(file.path.shown()));
            // Go names the package in another line, and a file that is too short is not the one.
            let is_in_log = |file: &File| {
                file.path
                    .shown()
                    .rsplit_once('/')
                    .filter(|(folder, _)| log.contains(folder))
                    .map(|(folder, _)| folder.len())
            };
            let is_long_enough =
                |file: &File| shown::read(&file.path).is_some_and(|source| source.lines().count() >= line);
            if files.len() > 1 && located.len() < MOST_FRAMES {
                files.sort_by_cached_key(|file| std::cmp::Reverse((is_long_enough(file), is_in_log(file), file.size)));
            }
            located.extend(files.first().map(|first| (*first, line, files.len())));
        }
        let mut seen = HashSet::new();
        located.retain(|(file, line, _)| seen.insert((file.path.shown(), *line)));
        // Python names the place of the error last.
        if log.contains("most recent call last") {
            located.reverse();
        }
        let first = &located[..located.len().min(MOST_FRAMES)];
        let mut files = Vec::from_iter(first.iter().map(|(file, ..)| *file));
        files.sort_by_key(|file| file.path.shown());
        files.dedup_by_key(|file| file.path.shown());
        let (parsed, around) = (parse_all(call, &files)?, input.max_context.min(MOST_CONTEXT));
        let excerpt = |(file, line, alike): &(&File, usize, usize)| {
            let (source, facts) = (
                shown::read(&file.path).unwrap_or_default(),
                parsed.iter().find(|own| own.path == file.path).map(|own| &own.facts),
            );
            let symbol = facts
                .and_then(|facts| Some(format!(" in {}", facts.symbols[facts.around(*line)?].name)))
                .unwrap_or_default();
            let doubt = match alike {
                1 if *line > source.lines().count() => " (the file is shorter, so it has changed since)".to_owned(),
                1 => String::new(),
                _ => format!(" (one of {alike} files with such a path)"),
            };
            let lines = shown::lines(&file.path, &source, line.saturating_sub(around)..=line.saturating_add(around));
            let marked = lines.into_iter().map(|text| {
                if text.starts_with(&format!("{line}:")) { format!("\n>{text}") } else { format!("\n{text}") }
            });
            one_line(&format!("{}:{line}{symbol}{doubt}", file.path.shown())).into_owned() + &marked.collect::<String>()
        };
        let mut page = call.page();
        let left = located.len() - page.push_all(first.iter().map(excerpt));
        if left > 0 {
            page.omit(&counted(left, "place"), "lower max_context, or give less of the log");
        }
        let summary = match (located.len(), outside) {
            (0, 0) => "[NOT FOUND] The text names no file and line. Search for its message instead.".to_owned(),
            (found, _) => format!("{} in the project; {outside} elsewhere", counted(found, "place")),
        };
        Ok(Reply::new(summary, ErrorContextLocatorOutput { text: page.finish() }))
    }
}
