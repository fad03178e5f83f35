//! `common.semantic-search`.

use htx_core::text::counted;
use htx_core::{Call, Page, Reply, Result};
use htx_index::Sources;

use crate::{Fragment, Handlers, SemanticSearch, SemanticSearchInput, SemanticSearchOutput, fragments, shown};

const MOST_FILES: usize = 100;
const LINES_SHOWN: usize = 4;

impl SemanticSearch for Handlers {
    fn run(call: &Call<'_>, input: SemanticSearchInput) -> Result<Reply<SemanticSearchOutput>> {
        let (found, gap) =
            fragments::find(&Sources::under(call, &input.path)?, &input.query, input.limit.min(MOST_FILES))?;
        let (mut page, mut results, mut body) = (call.page(), Vec::new(), Vec::new());
        for file in &found {
            let best = &file.fragments[0];
            let text = shown::lines(&file.path, &file.source, best.gist(LINES_SHOWN)).join("\n");
            let (start, end, symbol) = (
                best.lines.start as i64,
                best.lines.end as i64 - 1,
                best.symbol.as_ref().map(|symbol| symbol.name.clone()),
            );
            let result = Fragment { path: file.path.shown().to_owned(), start, end, symbol, text };
            if !page.reserve(&[&result]) {
                break;
            }
            body.push(format!("{}\n{}", file.heading(best), result.text));
            results.push(result);
        }
        let cut = (results.len() < found.len())
            .then(|| Page::omitted(&counted(found.len() - results.len(), "file"), "narrow path"));
        let summary = match results.len() {
            0 => "[NOT FOUND] No file has these words. Try the words that the code would use.".to_owned(),
            count => format!("The best fragment of {}, by shared words", counted(count, "file")),
        };
        Ok(Reply::new(summary, SemanticSearchOutput { results })
            .with_body(body.join("\n"))
            .with_warnings(gap.into_iter().chain(cut)))
    }
}
