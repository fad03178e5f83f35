//! `common.smart-read`.

mod lines;
mod structure;

use htx_core::secrets::excerpts;
use htx_core::text::{self, counted, size_in_words};
use htx_core::{Call, Code, Failure, Page, Reply, Result};
use lines::{Line, TextFile};

use crate::{Handlers, SmartRead, SmartReadInput, SmartReadMode as Mode, SmartReadOutput};

const DEFAULT_LINES: usize = 120;
const SUMMARY_LINES: usize = 10;
/// Where several lines share an answer, one long line must not crowd out the others.
const SHARED_LINE_BYTES: usize = 2_000;
const MARKER_BYTES: usize = 120;

impl SmartRead for Handlers {
    fn run(call: &Call<'_>, input: SmartReadInput) -> Result<Reply<SmartReadOutput>> {
        let file = TextFile::open(call, &input.path)?;
        let total = if file.is_binary() { None } else { file.count_lines()? };
        let reading = Reading { call, input: &input, file, total };
        let mut reply = reading.answer()?;
        let cost = text::tokens(reply.data.text.as_ref().map_or(0, String::len));
        if input.max_tokens.is_some_and(|most| cost > most) && reply.data.mode != Mode::Summary.as_str() {
            let why = format!("The answer would cost about {cost} tokens, over max_tokens. Ask for a smaller range.");
            reply = reading.summary()?.with_warnings([why]);
        }
        Ok(reply.spelled_as_json(input.json))
    }
}

struct Reading<'a> {
    call: &'a Call<'a>,
    input: &'a SmartReadInput,
    file: TextFile<'a>,
    total: Option<usize>,
}

type Answer = Result<Reply<SmartReadOutput>>;

impl Reading<'_> {
    fn answer(&self) -> Answer {
        let SmartReadInput { mode, offset, limit, around_line, column, max_bytes, .. } = *self.input;
        let is_within_max = self.file.size <= max_bytes as u64;
        let names_a_range = offset.or(limit).or(around_line).is_some() || column > 1;
        let count = limit.unwrap_or(DEFAULT_LINES);
        match mode {
            _ if self.file.is_binary() => Ok(self.reply("binary", "binary, not shown", String::new(), None)),
            Mode::Summary => self.summary(),
            Mode::Tail => self.tail(count),
            Mode::Skeleton => self.skeleton(),
            Mode::Symbol => self.symbol(),
            Mode::Auto if self.input.symbol.is_some() => self.symbol(),
            Mode::Full if !is_within_max => {
                let (path, size) = (self.input.path.shown(), size_in_words(self.file.size));
                let message =
                    format!("`{path}` is {size}, over max_bytes. Read a range with offset and limit, or the tail.");
                Err(Failure::new(Code::TooLarge, message))
            }
            Mode::Full => self.whole().map_or_else(|| self.range(1, usize::MAX, false), Ok),
            Mode::Auto if !names_a_range => {
                let skeleton = || self.skeleton().ok().filter(|reply| reply.data.text.as_deref() != Some(""));
                self.whole().filter(|_| is_within_max).or_else(skeleton).map_or_else(|| self.range(1, count, false), Ok)
            }
            Mode::Auto | Mode::Range => match around_line {
                Some(centre) => self.around(centre, count),
                None => self.range(offset.unwrap_or(1).max(1), count, limit.is_some()),
            },
        }
    }

    /// Narrows until the lines after the centre fit too.
    fn around(&self, centre: usize, radius: usize) -> Answer {
        self.check_exists(centre)?;
        let first = centre.saturating_sub(radius).max(1);
        let reply = self.range(first, centre + radius + 1 - first, true)?;
        let shown = reply.data.end_line.map_or(0, |last| last as usize + 1 - first);
        if radius == 0 || shown >= 2 * (centre - first) || self.total.is_some_and(|total| first + shown > total) {
            return Ok(reply);
        }
        let cut = Page::omitted("the outer lines", "read them with offset and limit");
        Ok(Reply { warnings: vec![cut], ..self.around(centre, (shown * 9 / 20).min(radius - 1))? })
    }

    fn whole(&self) -> Option<Reply<SmartReadOutput>> {
        let text = self.file.held().filter(|text| self.call.page().reserve(text))?;
        Some(self.reply("full", &counted(self.total?, "line"), text.to_owned(), None))
    }

    fn check_exists(&self, line: usize) -> Result<()> {
        match self.total {
            Some(total) if line > total.max(1) => Err(self.past_the_end(line)),
            _ => Ok(()),
        }
    }

    fn past_the_end(&self, line: usize) -> Failure {
        let length = self.total.map_or("fewer lines".to_owned(), |total| counted(total, "line"));
        Failure::invalid(format!(
            "There is no line {line}: `{}` has {length}. Ask for an earlier one.",
            self.input.path.shown()
        ))
    }

    /// How many bytes of one line to show, when `count` lines are asked for.
    fn line_bytes(&self, count: usize, page: &Page) -> usize {
        let is_alone = count == 1 || self.total == Some(1) || self.file.size <= page.room() as u64;
        if is_alone { page.room() } else { SHARED_LINE_BYTES }
    }

    /// `was_asked` says that the caller chose `count`, so that stopping there is no cut.
    fn range(&self, first: usize, count: usize, was_asked: bool) -> Answer {
        self.check_exists(first)?;
        let mut page = self.call.page();
        let width = self.line_bytes(count, &page);
        let mut lines = self.file.lines_from(first)?;
        let mut next = first;
        let has_more = loop {
            let Some(line) = lines.next(self.input.column - 1, width)? else { break false };
            if next - first == count || !page.push(&self.numbered(next as i64, &line, (next == first).then_some(&page)))
            {
                break true;
            }
            next += 1;
        };
        if next == first && first > 1 {
            return Err(self.past_the_end(first));
        }
        if has_more && !(was_asked && next - first == count) {
            page.omit(&format!("lines from {next}"), &format!("continue with offset={next}"));
        }
        Ok(self.reply_with_span("range", page, first as i64, next as i64 - 1))
    }

    fn tail(&self, count: usize) -> Answer {
        let mut page = self.call.page();
        let width = self.line_bytes(count, &page);
        let (lines, has_earlier) = self.file.last_lines(self.total, count.min(page.room() / 4), width, page.room())?;
        let last = self.total.map_or(-1, |total| total as i64);
        let mut shown = Vec::new();
        for (back, line) in lines.iter().rev().enumerate() {
            let text = self.numbered(last - back as i64, line, (back == 0).then_some(&page));
            if !page.reserve(&text) {
                break;
            }
            shown.push(text);
        }
        let mut page = self.call.page();
        if shown.len() < count && (has_earlier || shown.len() < lines.len()) {
            page.omit("earlier lines", "read them with offset and limit");
        }
        page.push_all(shown.iter().rev());
        Ok(self.reply_with_span("tail", page, last + 1 - shown.len() as i64, last))
    }

    fn summary(&self) -> Answer {
        let mut page = self.call.page();
        let mut lines = self.file.lines_from(1)?;
        let mut room = self.input.max_tokens.map_or(usize::MAX, |tokens| tokens * 4);
        for number in 1..=SUMMARY_LINES {
            let Some(line) = lines.next(0, 120)? else { break };
            let text = format!("{number}:{}{}", line.text, if line.is_cut { "…" } else { "" });
            let Some(left) = room.checked_sub(text.len()).filter(|_| page.push(&text)) else { break };
            room = left;
        }
        let length = self.total.map_or("lines not counted".to_owned(), |total| counted(total, "line"));
        let facts = format!("{length}, about {} tokens", text::tokens(self.file.size as usize));
        Ok(self.reply("summary", &facts, page.finish(), None))
    }

    /// `line` behind its number. With `fit`, it is cut to what that page can take, so that an answer is never empty.
    fn numbered(&self, number: i64, line: &Line, fit: Option<&Page>) -> String {
        let text = fit.map_or(line.text.as_str(), |page| page.fitting(&line.text, MARKER_BYTES));
        if !line.is_cut && text.len() == line.text.len() {
            return format!("{number}:{text}");
        }
        let how = match number {
            1.. => format!("continue with offset={number} limit=1 column={}", self.input.column + text.chars().count()),
            _ => "search the file for what you need".to_owned(),
        };
        format!("{number}:{}{}", excerpts::cut(&line.text, 0..text.len()), Page::omitted("the rest of the line", &how))
    }

    fn reply_with_span(&self, mode: &str, page: Page, first: i64, last: i64) -> Reply<SmartReadOutput> {
        let facts = match self.total {
            Some(0) => "empty".to_owned(),
            Some(total) => format!("lines {first}-{last} of {total}"),
            None => format!("lines {first} to {last}"),
        };
        self.reply(mode, &facts, page.finish(), Some((first, last)).filter(|_| first <= last))
    }

    fn reply(&self, mode: &str, facts: &str, text: String, span: Option<(i64, i64)>) -> Reply<SmartReadOutput> {
        let encoding = self.file.unusual_encoding().filter(|_| !self.file.is_binary());
        let spelled = encoding.map(|name| format!(", {name}")).unwrap_or_default();
        let summary = format!("{}: {facts} ({}{spelled})", self.input.path.shown(), size_in_words(self.file.size));
        let output = SmartReadOutput {
            mode: mode.to_owned(),
            bytes: self.file.size as i64,
            total_lines: self.total.map(|total| total as i64),
            start_line: span.map(|(first, _)| first),
            end_line: span.map(|(_, last)| last),
            encoding: encoding.map(str::to_owned),
            text: Some(text),
        };
        Reply::new(summary, output)
    }
}
