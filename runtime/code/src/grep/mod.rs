//! `common.grep-search`. It counts in every file first and fetches lines only for the files that it shows, so its
//! memory does not grow with the number of matches.

mod long_lines;
mod narrowed;
mod report;
mod scanner;

use std::cmp::Reverse;

use htx_core::filter::{Filter, is_an_assistants, is_dependencies, is_test};
use htx_core::text::counted;
use htx_core::{Call, Code, Failure, Page, Reach, ReadPath, Reply, Result};
use htx_index::{Sieve, Sources};
use scanner::{Count, Query, Scanner};

use crate::{GrepSearch, GrepSearchInput, GrepSearchOutput, GrepSearchSort, Handlers};

const MOST_SYMBOLS: usize = 20;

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
        tally.hits.sort_by(|left, right| left.file.shown().cmp(right.file.shown()));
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
        let (output, unparsed) = if input.semantic { with_symbols(call, &input, output)? } else { (output, None) };
        Ok(Reply::new(summary, output)
            .with_warnings(cut)
            .with_warnings(unparsed)
            .with_warnings(tally.gaps(input.max_file_size_kb)))
    }
}

/// With the symbols whose name has the pattern in it.
fn with_symbols(
    call: &Call<'_>,
    input: &GrepSearchInput,
    mut output: GrepSearchOutput,
) -> Result<(GrepSearchOutput, Option<String>)> {
    let name = htx_syntax::plain_name(&input.pattern);
    if name.ends_with('.')
        || name.is_empty()
        || (input.regex && !name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
    {
        return Ok((output, Some("`semantic` needs a name as the pattern, so no symbols are listed.".to_owned())));
    }
    let (filter, (mut found, gap)) = (filter_of(input)?, Sources::under(call, &input.path)?.symbols_like(&name)?);
    found.retain(|own| {
        filter.admits_with_folders(own.file.path.shown()) && (input.include_tests || !is_test(own.file.path.shown()))
    });
    let more = (found.len() > MOST_SYMBOLS)
        .then(|| Page::omitted(&counted(found.len() - MOST_SYMBOLS, "symbol"), "use common.graph-query"));
    let lines: Vec<_> = found.iter().take(MOST_SYMBOLS).map(|own| own.spelled()).chain(more).collect();
    match &mut output.text {
        Some(text) if !lines.is_empty() => *text = format!("symbols:\n{}\nmatches:\n{text}", lines.join("\n")),
        Some(_) => {}
        None => output.symbols = Some(lines),
    }
    Ok((output, gap))
}

fn filter_of(input: &GrepSearchInput) -> Result<Filter> {
    Filter::new(input.path.shown(), &input.include, input.preset.as_str(), &input.exclude)
}

fn count_matches(call: &Call<'_>, input: &GrepSearchInput, query: &Query) -> Result<Tally> {
    let filter = filter_of(input)?;
    let wanted = |path: &str, is_folder: bool| match is_folder {
        true => !is_dependencies(path) && (input.all || !is_an_assistants(path)) && !filter.excludes(path),
        false => filter.admits(path) && (input.include_tests || !is_test(path)),
    };
    let is_limited = input.max_file_size_kb > 0 && input.path.is_folder()?;
    let largest = if is_limited { input.max_file_size_kb as u64 * 1024 } else { u64::MAX };
    let new_state = || (Scanner::for_counting(query), Tally::default());
    let count = |(scanner, tally): &mut (Scanner, Tally), file: &ReadPath| match scanner.count(call, file, largest) {
        Ok(Count::Lines(count)) => {
            tally.scanned += 1;
            tally.hits.extend((count > 0).then(|| Hit { file: file.clone(), count }));
        }
        Ok(Count::Binary) => {}
        Ok(Count::TooLarge) => tally.too_large.push(file.shown().to_owned()),
        Err(failure) => tally.unreadable.push(failure),
    };
    let (spared, threads) = match Sieve::of(call, &input.path)? {
        None => (
            Tally::default(),
            input.path.walk(call, Reach::Readable, wanted, new_state, |state, file| count(state, &file))?,
        ),
        Some(sieve) => {
            let is_plain =
                filter.admits_all() && input.include_tests && !input.path.shown().split('/').any(is_an_assistants);
            let (candidates, spared) = narrowed::candidates(&sieve, input, largest, (!is_plain).then_some(&wanted));
            (spared, narrowed::in_parallel(call, &candidates, new_state, count))
        }
    };
    call.check_cancelled()?;
    Ok(threads.into_iter().fold(spared, |mut all, (_, tally)| {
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
