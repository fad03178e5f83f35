//! Reading, searching and showing PDFs.

mod document;
mod glyphs;
mod info;
mod order;
mod picture;
mod reading;
mod search;

use document::Document;
use htx_core::{Call, ReadPath, Reply, Result};
use htx_isolate::{Answer, Job, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Handlers;

htx_macros::tools!("pdf");

#[derive(Serialize, Deserialize)]
enum Question {
    Info { offset: usize },
    Read { pages: Option<String>, offset: usize },
    Search(search::Search),
    Render { page: usize, crop: Option<[u32; 4]>, longest_side: usize },
}

#[derive(Serialize, Deserialize)]
pub struct PdfJob {
    source: Source,
    password: String,
    question: Question,
}

impl Job for PdfJob {
    const NAME: &str = "pdf";

    fn parse(self, room: usize) -> Result<Answer> {
        let document = Document::open(self.source, &self.password)?;
        let mut answer = match self.question {
            Question::Info { offset } => info::describe(&document, offset, room),
            Question::Read { pages, offset } => reading::read(&document, pages.as_deref(), offset, room)?,
            Question::Search(search) => search.run(&document, room)?,
            Question::Render { page, crop, longest_side } => picture::of(&document, page, crop, longest_side)?,
        };
        answer.warnings.extend(
            document.is_cut.then(|| "The file is cut short, so pages may be missing or incomplete.".to_owned()),
        );
        Ok(answer)
    }
}

fn ask(call: &Call<'_>, path: &ReadPath, password: Option<String>, question: Question) -> Result<Reply<Value>> {
    PdfJob { source: path.into(), password: password.unwrap_or_default(), question }.run(call)
}

fn text(content: Value) -> String {
    content.as_str().unwrap_or_default().to_owned()
}

impl PdfInfo for Handlers {
    fn run(call: &Call<'_>, input: PdfInfoInput) -> Result<Reply<PdfInfoOutput>> {
        let reply = ask(call, &input.path, input.password, Question::Info { offset: input.offset })?;
        let body = info::as_lines(&reply.data);
        Ok(reply.with_body(body).map(|pdf| PdfInfoOutput { pdf }))
    }
}

impl PdfRead for Handlers {
    fn run(call: &Call<'_>, input: PdfReadInput) -> Result<Reply<PdfReadOutput>> {
        let pages = (!input.pages.is_empty()).then(|| input.pages.join(","));
        let question = Question::Read { pages, offset: input.offset };
        Ok(ask(call, &input.path, input.password, question)?.map(|content| PdfReadOutput { text: text(content) }))
    }
}

impl PdfSearch for Handlers {
    fn run(call: &Call<'_>, input: PdfSearchInput) -> Result<Reply<PdfSearchOutput>> {
        let PdfSearchInput { path, query, regex, pages, offset, limit, password } = input;
        let pages = (!pages.is_empty()).then(|| pages.join(","));
        let question = Question::Search(search::Search { query, is_regex: regex, pages, offset, limit });
        Ok(ask(call, &path, password, question)?.map(|content| PdfSearchOutput { text: text(content) }))
    }
}

impl PdfRender for Handlers {
    fn run(call: &Call<'_>, input: PdfRenderInput) -> Result<Reply<PdfRenderOutput>> {
        let question =
            Question::Render { page: input.page, crop: htx_images::crop(&input.crop)?, longest_side: input.max_side };
        Ok(ask(call, &input.path, input.password, question)?.map(|image| PdfRenderOutput { image }))
    }
}
