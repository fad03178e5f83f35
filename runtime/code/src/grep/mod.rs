//! `common.grep-search`. It counts in every file first and fetches lines only for the files that it shows, so its
//! memory does not grow with the number of matches.

mod long_lines;
mod report;
mod scanner;

use std::cmp::Reverse;

use htx_core::filter::{Filter, is_an_assistants, is_dependencies, is_test};
use htx_core::text::counted;
use htx_core::{Call, Code, Failure, Reach, ReadPath, Reply, Result};
use scanner::{Count, Query, Scanner};

use crate::{GrepSearch, GrepSearchInput, GrepSearchOutput, GrepSearchSort, Handlers};

struct Hit {
    file: ReadPath,
    count: usize,
}

#[derive(Default)]
struct Tally {
    hits: Vec<Hit>,
    scanned: usize,
    too_large: Vec<String>,
    unreadable: Vec<Failure>,
}

impl GrepSearch for Handlers {
    fn run(call: &Call<'_>, input: GrepSearchInput) -> Result<Reply<GrepSearchOutput>> {
        let query = Query::new(&input.pattern, input.regex, input.case_sensitive)?;
        let mut tally = count_matches(call, &input, &query)?;
        if !input.path.is_folder()? && tally.scanned == 0 {
            let binary =
                || Failure::new(Code::NotAFile, format!("`{}` is binary. Name a text file.", input.path.shown()));
            return Err(tally.unreadable.pop().unwrap_or_else(binary));
        }
        tally.hits.sort_unstable_by(|left, right| left.file.shown().cmp(right.file.shown()));
        if input.sort == GrepSearchSort::Relevance {
            tally.hits.sort_by_cached_key(|hit| (input.source_first && is_test(hit.file.shown()), Reverse(hit.count)));
        }
        let total: usize = tally.hits.iter().map(|hit| hit.count).sum();
        let summary = match total {
            0 => format!("[NOT FOUND] No match in {}.", counted(tally.scanned, "file")),
            _ => format!("{} in {}", counted(total, "match"), counted(tally.hits.len(), "file")),
        };
        let (listing, cut) = report::list(call, &input, &query, &tally.hits)?;
        let output = GrepSearchOutput {
            total_matches: total as i64,
            files_matched: tally.hits.len() as i64,
            files_scanned: tally.scanned as i64,
            ..listing
        };
        Ok(Reply::new(summary, output).with_warnings(cut).with_warnings(tally.gaps(input.max_file_size_kb)))
    }
}

fn count_matches(call: &Call<'_>, input: &GrepSearchInput, query: &Query) -> Result<Tally> {
    let filter = Filter::new(input.path.shown(), &input.include, input.preset.as_str(), &input.exclude)?;
    let wanted = |path: &str, is_folder: bool| match is_folder {
        true => !is_dependencies(path) && (input.all || !is_an_assistants(path)) && !filter.excludes(path),
        false => filter.admits(path) && (input.include_tests || !is_test(path)),
    };
    let is_limited = input.max_file_size_kb > 0 && input.path.is_folder()?;
    let largest = if is_limited { input.max_file_size_kb as u64 * 1024 } else { u64::MAX };
    let threads = input.path.walk(
        call,
        Reach::Readable,
        wanted,
        || (Scanner::for_counting(query), Tally::default()),
        |(scanner, tally), file| match scanner.count(call, &file, largest) {
            Ok(Count::Lines(count)) => {
                tally.scanned += 1;
                tally.hits.extend((count > 0).then_some(Hit { file, count }));
            }
            Ok(Count::Binary) => {}
            Ok(Count::TooLarge) => tally.too_large.push(file.shown().to_owned()),
            Err(failure) => tally.unreadable.push(failure),
        },
    )?;
    call.check_cancelled()?;
    Ok(threads.into_iter().fold(Tally::default(), |mut all, (_, tally)| {
        all.hits.extend(tally.hits);
        all.scanned += tally.scanned;
        all.too_large.extend(tally.too_large);
        all.unreadable.extend(tally.unreadable);
        all
    }))
}

impl Tally {
    /// What the totals leave out.
    fn gaps(&self, limit_kb: usize) -> impl Iterator<Item = String> {
        let large = self.too_large.iter().min().map(|example| {
            let files = counted(self.too_large.len(), "text file");
            format!("Skipped {files} over {limit_kb} KB, such as {example}. Set max_file_size_kb=0 to search them.")
        });
        let unreadable =
            self.unreadable.first().map(|first| format!("Skipped {}. {first}", counted(self.unreadable.len(), "file")));
        large.into_iter().chain(unreadable)
    }
}
