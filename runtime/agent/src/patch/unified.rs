//! Unified diffs as models write them: with wrong or missing counts, in code fences, or between `*** Begin Patch` and
//! `*** End Patch`. The counts are never read. A hunk ends where the next thing starts.

use htx_core::{Failure, Result};

#[derive(Default)]
pub struct Hunk {
    /// The first old line, if it is stated.
    pub line: Option<usize>,
    /// The line that it says it comes after, such as its function's first.
    pub heading: String,
    /// Each with its sign.
    pub lines: Vec<(char, String)>,
    /// Whether the old text, and the new, lack their last line end.
    pub is_unended: (bool, bool),
}

#[derive(Default)]
pub struct FilePatch {
    /// `None` for a file that is made, or that is deleted.
    pub from: Option<String>,
    pub to: Option<String>,
    pub executable: Option<bool>,
    pub hunks: Vec<Hunk>,
    has_names: bool,
}

/// A header's path, less its quotes, its time and git's prefix.
fn path_in(text: &str, prefix: &str) -> Option<String> {
    let text = text.split('\t').next().unwrap_or(text).trim();
    let text = gix_quote::ansi_c::undo(text.into()).map_or_else(|_| text.to_owned(), |(plain, _)| plain.to_string());
    (text != "/dev/null").then(|| text.strip_prefix(prefix).unwrap_or(&text).to_owned())
}

fn starts_file(line: &str) -> Option<FilePatch> {
    let named = |start: &str| line.strip_prefix(start).map(|path| path.trim().to_owned());
    let (from, to) = if let Some(names) = line.strip_prefix("diff --git ") {
        let (from, to) = names.split_at(names.find(" b/").or_else(|| names.find(" \"b/")).or_else(|| names.find(' '))?);
        (path_in(from, "a/"), path_in(to, "b/"))
    } else {
        let updated = named("*** Update File:");
        Some((updated.clone().or(named("*** Delete File:")), updated.or(named("*** Add File:"))))
            .filter(|names| *names != (None, None))?
    };
    Some(FilePatch { from, to, has_names: line.starts_with('*'), ..FilePatch::default() })
}

impl FilePatch {
    /// Takes a line that stands between a file's first line and its hunks. Returns whether it is one.
    fn take_header(&mut self, line: &str) -> bool {
        let after = |starts: &[&str]| starts.iter().find_map(|start| line.strip_prefix(start)).map(str::trim);
        self.executable = after(&["new file mode", "new mode"]).map(|mode| mode.ends_with("755")).or(self.executable);
        self.from.take_if(|_| line.starts_with("new file mode"));
        self.to.take_if(|_| line.starts_with("deleted file mode"));
        after(&["rename from"]).inspect(|path| self.from = path_in(path, ""));
        after(&["rename to", "*** Move to:"]).inspect(|path| self.to = path_in(path, ""));
        after(&[
            "new file mode",
            "new mode",
            "old mode",
            "deleted file mode",
            "rename ",
            "*** Move to:",
            "index ",
            "similarity ",
            "dissimilarity ",
        ])
        .is_some()
    }
}

pub fn parse(text: &str) -> Result<Vec<FilePatch>> {
    let lines: Vec<_> = text.lines().collect();
    let (mut files, mut place, mut has_ended) = (Vec::<FilePatch>::new(), 0, false);
    while let Some(&line) = lines.get(place) {
        place += 1;
        let names = line.strip_prefix("--- ").zip(lines.get(place).and_then(|next| next.strip_prefix("+++ ")));
        // Within a hunk, these may be a removed `-- comment` and an added `++ line`.
        let is_in_hunk = !has_ended && files.last().is_some_and(|file| !file.hunks.is_empty());
        let is_header = |(from, to): &(&str, &str)| {
            !is_in_hunk
                || from == to
                || to.trim_start_matches('"').starts_with("b/")
                || from.trim_start_matches('"').starts_with("a/")
                || lines.get(place + 1).is_some_and(|next| next.starts_with("@@")) && !to.contains(' ')
        };
        if let Some((from, to)) = names.filter(is_header) {
            let mut file = files.pop_if(|file| !file.has_names && file.hunks.is_empty()).unwrap_or_default();
            (file.from, file.to, file.has_names) = (path_in(from, "a/"), path_in(to, "b/"), true);
            (place, has_ended, ()) = (place + 1, false, files.push(file));
            continue;
        } else if let Some(file) = starts_file(line) {
            (has_ended, ()) = (false, files.push(file));
            continue;
        }
        has_ended |= line.starts_with("```") || line.starts_with("*** End Patch");
        let Some(file) = files.last_mut().filter(|_| !has_ended) else { continue };
        if (file.hunks.is_empty() && (line.is_empty() || file.take_header(line))) || line.starts_with("*** End of File")
        {
            continue;
        }
        if line.starts_with("@@") || file.hunks.is_empty() {
            let stated = line.strip_prefix("@@ -").and_then(|rest| rest.split([',', ' ']).next()?.parse().ok());
            let heading = line
                .strip_prefix("@@")
                .map_or("", |rest| rest.split_once("@@").map_or(rest, |(_, heading)| heading))
                .trim()
                .to_owned();
            file.hunks.push(Hunk { line: stated, heading, ..Hunk::default() });
        }
        let Some(hunk) = file.hunks.last_mut() else { continue };
        match (line.chars().next(), hunk.lines.last().map(|(sign, _)| *sign)) {
            (Some('@'), _) if line.starts_with("@@") => {}
            (Some('\\'), Some(sign)) => {
                hunk.is_unended = (hunk.is_unended.0 || sign != '+', hunk.is_unended.1 || sign != '-')
            }
            (Some(sign @ (' ' | '+' | '-')), _) => hunk.lines.push((sign, line[1..].to_owned())),
            // Models drop the space of an empty line. Those after the last change may only part two hunks.
            (None, _) => hunk.lines.push(('?', String::new())),
            _ => {
                return Err(Failure::invalid(format!(
                    "Line {place} of the patch starts with none of ` `, `+` and `-`, so nothing was written. Correct it, or use `edits`."
                )));
            }
        }
    }
    for hunk in files.iter_mut().flat_map(|file| &mut file.hunks) {
        while hunk.lines.pop_if(|(sign, _)| *sign == '?').is_some() {}
        hunk.lines.iter_mut().filter(|(sign, _)| *sign == '?').for_each(|(sign, _)| *sign = ' ');
    }
    match files.is_empty() {
        true => Err(Failure::invalid(
            "The patch names no file. Start each with `--- a/PATH` and `+++ b/PATH`, or use `edits`.",
        )),
        false => Ok(files),
    }
}
