//! `common.code-skeletonizer`.

use htx_core::filter::extension_of;
use htx_core::text::{self, counted, one_line, size_in_words};
use htx_core::{Call, Code, Failure, Page, ReadPath, Reply, Result};
use htx_syntax::{LARGEST_SOURCE, Language, Outline};
use rayon::prelude::*;

use crate::{CodeSkeletonizer, CodeSkeletonizerInput, CodeSkeletonizerOutput, Handlers};

const REPORT_MARK: &str = "htx skeleton of";
pub const SYNTAX_ERRORS: &str = "Parts of it did not parse, so some bodies may show and some symbols may be missing.";

/// The outline of `source`, which is the text of `file`, or `None` if that is too large to hold.
pub fn outline(call: &Call<'_>, file: &ReadPath, source: Option<&str>) -> Result<Outline> {
    let path = file.shown();
    let too_large = || {
        Failure::new(
            Code::TooLarge,
            format!(
                "`{path}` is over {}, or too slow to parse. Search it, or read a range.",
                size_in_words(LARGEST_SOURCE)
            ),
        )
    };
    let source = source.filter(|source| source.len() as u64 <= LARGEST_SOURCE).ok_or_else(too_large)?;
    let language = Language::of_file(extension_of(path), source).ok_or_else(|| {
        let known: Vec<_> = Language::all().iter().map(|language| language.name).collect();
        Failure::invalid(format!("`{path}` is in none of these languages: {}. Read a range of it.", known.join(", ")))
    })?;
    let outline = language.outline(source, &|| call.is_cancelled());
    call.check_cancelled()?;
    outline.ok_or_else(too_large)
}

fn outline_of(call: &Call<'_>, file: &ReadPath) -> Result<Outline> {
    match file.read(LARGEST_SOURCE) {
        Err(failure) if failure.code == Code::TooLarge => outline(call, file, None),
        bytes => outline(call, file, Some(&text::decode(&bytes?))),
    }
}

fn numbered(outline: &Outline, first: usize) -> impl Iterator<Item = (usize, String)> {
    outline
        .lines
        .iter()
        .filter(move |(number, _)| *number >= first)
        .map(|(number, line)| (*number, format!("{number}:{line}")))
}

/// Fills `page` with the skeleton from line `first`. Returns the line at which it had to stop.
pub fn fill(page: &mut Page, outline: &Outline, first: usize) -> Option<usize> {
    numbered(outline, first).find(|(_, line)| !page.push(line)).map(|(number, _)| number)
}

impl CodeSkeletonizer for Handlers {
    fn run(call: &Call<'_>, input: CodeSkeletonizerInput) -> Result<Reply<CodeSkeletonizerOutput>> {
        let is_folder = input.path.is_folder()?;
        let files = input.path.files(call, |path| Language::of_extension(extension_of(path)).is_some())?;
        let (mut page, mut warnings) = (call.page(), Vec::new());
        let summary = if let Some(output) = &input.output {
            let outlines: Vec<_> =
                files.par_iter().map(|file| outline_of(call, file).map(|outline| section(file, &outline))).collect();
            let mut report = format!("{REPORT_MARK} {}\n", one_line(input.path.shown()));
            for outline in outlines {
                match outline {
                    Err(failure) if is_folder && failure.code != Code::Cancelled => warnings.push(failure.message),
                    outline => report += &outline?,
                }
            }
            output.replace_report(&report, REPORT_MARK)?;
            format!(
                "Saved the skeleton of {} to {} ({}).",
                counted(files.len() - warnings.len(), "file"),
                output.shown(),
                size_in_words(report.len() as u64)
            )
        } else if is_folder {
            folder(call, &files, input.offset, &mut page, &mut warnings)?;
            format!("{}: {}", input.path.shown(), counted(files.len(), "source file"))
        } else {
            let outline = outline_of(call, &input.path)?;
            warnings.extend(outline.has_errors.then(|| SYNTAX_ERRORS.to_owned()));
            if let Some(next) = fill(&mut page, &outline, input.offset) {
                page.omit(&format!("lines from {next}"), &format!("continue with offset={next}"));
            }
            format!("{}: {}", input.path.shown(), counted(outline.symbols.len(), "symbol"))
        };
        let reply = Reply::new(summary, CodeSkeletonizerOutput { files: files.len() as i64, text: page.finish() });
        Ok(reply.with_warnings(warnings).with_artifacts(input.output.iter().map(|output| output.shown().to_owned())))
    }
}

fn section(file: &ReadPath, outline: &Outline) -> String {
    numbered(outline, 1).fold(format!("\n== {}\n", one_line(file.shown())), |text, (_, line)| text + &line + "\n")
}

/// Parses only as many files as the page can take.
fn folder(
    call: &Call<'_>,
    files: &[ReadPath],
    first: usize,
    page: &mut Page,
    warnings: &mut Vec<String>,
) -> Result<()> {
    let waiting = files.get(first - 1..).unwrap_or_default();
    let batches = waiting.chunks(2 * rayon::current_num_threads());
    let outlines =
        batches.flat_map(|batch| batch.par_iter().map(|file| (file, outline_of(call, file))).collect::<Vec<_>>());
    for (done, (file, outline)) in outlines.enumerate() {
        call.check_cancelled()?;
        let Ok(outline) = outline.map_err(|failure| warnings.push(failure.message)) else { continue };
        if page.push(section(file, &outline).trim()) {
            continue;
        }
        // A skeleton that is larger than a whole answer is begun here, and continued by its own path.
        if done == 0
            && page.push(&format!("== {}", one_line(file.shown())))
            && let Some(next) = fill(page, &outline, 1)
        {
            page.omit(&format!("its lines from {next}"), &format!("give its path and offset={next}"));
        }
        let next = first + done.max(1);
        if next <= files.len() {
            page.omit(&counted(files.len() + 1 - next, "file"), &format!("continue with offset={next}"));
        }
        break;
    }
    Ok(())
}
