//! The modes of `common.smart-read` that parse the file.

use htx_core::text::counted;
use htx_core::{Code, Failure, Page};
use htx_spec::choices_hint;
use htx_syntax::Symbol;

use super::{Answer, Reading};
use crate::skeleton::{self, SYNTAX_ERRORS};

impl Reading<'_> {
    pub(super) fn skeleton(&self) -> Answer {
        let (outline, mut page) = (skeleton::outline(self.call, &self.input.path, self.file.held())?, self.call.page());
        if let Some(next) = skeleton::fill(&mut page, &outline, self.input.offset.unwrap_or(1)) {
            page.omit(&format!("lines from {next}"), &format!("continue with mode=skeleton offset={next}"));
        }
        let facts = format!(
            "skeleton of {}; get a body with symbol, or offset and limit",
            counted(self.total.unwrap_or(0), "line")
        );
        Ok(self
            .reply("skeleton", &facts, page.finish(), None)
            .with_warnings(outline.has_errors.then(|| SYNTAX_ERRORS.to_owned())))
    }

    pub(super) fn symbol(&self) -> Answer {
        let wanted = self
            .input
            .symbol
            .as_deref()
            .ok_or_else(|| Failure::invalid("Mode `symbol` needs `symbol`, such as Cart.total."))?;
        let outline = skeleton::outline(self.call, &self.input.path, self.file.held())?;
        match outline.find(wanted).as_slice() {
            [] => {
                let hint = choices_hint(wanted, outline.symbols.iter().map(|symbol| &symbol.name));
                Err(Failure::new(
                    Code::NotFound,
                    format!("`{}` defines no `{wanted}`. {hint}", self.input.path.shown()),
                ))
            }
            [symbol] => {
                let mut reply = self.range(symbol.lines.start, symbol.lines.len(), true)?;
                reply.data.mode = "symbol".to_owned();
                reply.summary = format!("{} {}, {}", symbol.kind, symbol.name, reply.summary);
                Ok(reply)
            }
            candidates => {
                let row = |symbol: &&Symbol| {
                    format!(
                        "{} ({}): offset={} limit={}",
                        symbol.name,
                        symbol.kind,
                        symbol.lines.start,
                        symbol.lines.len()
                    )
                };
                let mut page = self.call.page();
                let left = candidates.len() - page.push_all(candidates.iter().map(row));
                let facts = format!(
                    "{} for `{wanted}`; ask for one by its full name or its lines",
                    counted(candidates.len(), "candidate")
                );
                let cut = (left > 0).then(|| Page::omitted(&counted(left, "candidate"), "give a fuller name"));
                Ok(self.reply("candidates", &facts, page.finish(), None).with_warnings(cut))
            }
        }
    }
}
