//! `common.quality-resolver`.

mod checklist;
mod reports;

use std::collections::HashMap;

use htx_core::secrets::{Rules, redact_in_place};
use htx_core::{Call, Failure, Reply, Result, text};

use crate::{Handlers, QualityResolver, QualityResolverInput, QualityResolverMode as Mode, QualityResolverOutput};

const LARGEST_REPORT: u64 = 256 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Finding {
    pub file: String,
    /// Zero where the report gives none.
    pub line: usize,
    pub column: usize,
    pub rule: String,
    pub message: String,
    /// The line that it is about, which tells two alike findings apart after they have moved.
    pub code: String,
}

impl QualityResolver for Handlers {
    fn run(call: &Call<'_>, input: QualityResolverInput) -> Result<Reply<QualityResolverOutput>> {
        let QualityResolverInput { report, todo_file, mode } = input;
        if report.real() == todo_file.real() {
            return Err(Failure::invalid("`report` and `todo_file` are the same file. Name another checklist."));
        }
        let bytes = report.read(LARGEST_REPORT)?;
        let (format, mut findings) = reports::parse(report.shown(), &text::decode(&bytes))?;
        locate(call, &mut findings);
        let _alone = todo_file.lock()?;
        let present = todo_file.text_to_edit()?.filter(|text| mode == Mode::Update && !text.trim().is_empty());
        let (text, tally) = checklist::update(present.as_deref().unwrap_or(checklist::NEW), findings);
        match present {
            Some(present) if present == text => {}
            Some(_) => todo_file.replace(text.as_bytes())?,
            None => todo_file.replace_report(&text, checklist::MARK)?,
        }
        let checklist::Tally { open, added, resolved, dismissed } = tally;
        let summary = format!("{}: {open} open, of which {added} new; {resolved} newly ticked.", todo_file.shown());
        let output = QualityResolverOutput {
            format: format.to_owned(),
            open: open as i64,
            added: added as i64,
            resolved: resolved as i64,
        };
        let dismissed =
            (dismissed > 0).then(|| format!("{} ticked by hand and still reported.", text::counted(dismissed, "item")));
        Ok(Reply::new(summary, output)
            .with_body("")
            .with_artifacts([todo_file.shown().to_owned()])
            .with_warnings(dismissed).with_warnings(bytes.is_empty().then(|| "The report is empty, which counts as clean. If the linter did not run, run it and call again: the items reopen.".to_owned())))
    }
}

/// Spells each path from the project's root, masks each message, and looks up each line of code.
fn locate(call: &Call<'_>, findings: &mut [Finding]) {
    let mut sources = HashMap::new();
    for finding in findings {
        finding.file =
            call.project().shown(&htx_core::project::tidy(&call.project().root.join(finding.file.replace('\\', "/"))));
        redact_in_place(&mut finding.message, Rules::All);
        let read = |path: &String| {
            call.readable(path).and_then(|file| file.text_if_present()).ok().flatten().unwrap_or_default()
        };
        let lines = sources
            .entry(finding.file.clone())
            .or_insert_with_key(|path| read(path).lines().map(|line| line.trim().to_owned()).collect::<Vec<_>>());
        finding.code = finding.line.checked_sub(1).and_then(|index| lines.get(index)).cloned().unwrap_or_default();
    }
}
