//! `common.context-assembler`.

use htx_core::filter::is_test;
use htx_core::text::{counted, tokens};
use htx_core::{Call, Page, Reply, Result};
use htx_index::Sources;

use crate::fragments::{self, Found, Fragment};
use crate::{
    ContextAssembler, ContextAssemblerInput, ContextAssemblerOutput, ContextAssemblerType as Work, Handlers, shown,
};

const MOST_FILES: usize = 25;
const MOST_OF_A_FILE: usize = 5;
const GIST_LINES: usize = 10;
/// What scores less than this share of the best is noise.
const WEAKEST: f64 = 0.3;

fn worth(file: &Found, fragment: &Fragment, work: Work) -> f64 {
    let interest = match (work, is_test(file.path.shown())) {
        (Work::Docs, _) if file.path.shown().ends_with(".md") => 1.6,
        (Work::Test, true) => 1.3,
        (Work::Bugfix, true) | (_, false) => 1.0,
        (_, true) => 0.7,
    };
    // A refactoring touches many places, so it gets more files and less of each.
    let place =
        ((fragment.score + 1.0) / (file.fragments[0].score + 1.0)).powi(if work == Work::Refactor { 3 } else { 1 });
    file.score * place * interest
}

impl ContextAssembler for Handlers {
    fn run(call: &Call<'_>, input: ContextAssemblerInput) -> Result<Reply<ContextAssemblerOutput>> {
        let (found, gap) = fragments::find(&Sources::under(call, &input.path)?, &input.goal, MOST_FILES)?;
        let all = found.iter().enumerate().flat_map(|(rank, file)| {
            file.fragments.iter().take(MOST_OF_A_FILE).map(move |fragment| (rank, file, fragment))
        });
        let mut all: Vec<_> =
            all.map(|(rank, file, fragment)| (worth(file, fragment, input.r#type), rank, file, fragment)).collect();
        all.sort_by(|left, right| right.0.total_cmp(&left.0));
        let best = all.first().map_or(0.0, |first| first.0);
        let mut page = crate::page_within(call, input.budget);
        // A tenth is kept to name what did not fit.
        let (mut code, longest) = (Page::new(page.room() * 9 / 10), page.room() / 3);
        let (mut parts, mut others) = (Vec::<(usize, &Fragment, String)>::new(), Vec::new());
        for (_, rank, file, fragment) in all.into_iter().filter(|one| one.0 >= best * WEAKEST) {
            let overlaps = |(own, other, _): &(usize, &Fragment, String)| {
                *own == rank && other.lines.start < fragment.lines.end && fragment.lines.start < other.lines.end
            };
            if parts.iter().any(overlaps) {
                continue;
            }
            let spelled = |note: &str, lines: Vec<usize>| {
                format!(
                    "{}{note}\n{}",
                    file.heading(fragment),
                    shown::lines(&file.path, &file.source, lines).join("\n")
                )
            };
            let whole = Some(spelled("", fragment.lines.clone().collect())).filter(|text| text.len() <= longest);
            let text = whole.unwrap_or_else(|| spelled(" (some of its lines)", fragment.gist(GIST_LINES)));
            if code.reserve(&text) { parts.push((rank, fragment, text)) } else { others.push(file.heading(fragment)) }
        }
        parts.sort_by_key(|(rank, fragment, _)| (*rank, fragment.lines.start));
        page.push_all(parts.iter().map(|(.., text)| text));
        if !others.is_empty() && page.push("Also relevant:") {
            page.push_all(others);
        }
        let (text, files) = (page.finish(), parts.chunk_by(|left, right| left.0 == right.0).count());
        let summary = match found.len() {
            0 => "[NOT FOUND] No file has the goal's words.".to_owned(),
            _ => format!(
                "{} of {}, about {} tokens",
                counted(parts.len(), "fragment"),
                counted(files, "file"),
                tokens(text.len())
            ),
        };
        Ok(Reply::new(summary, ContextAssemblerOutput { text }).with_warnings(gap))
    }
}
