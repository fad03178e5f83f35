//! The part of a failed command's output that says what failed, and where.

use std::path::Path;
use std::sync::LazyLock;

use htx_core::text::pattern;
use htx_core::text::shorten;
use regex::Regex;

const MOST_BYTES: usize = 8_000;
const WIDEST: usize = 400;
const MOST_LOCATIONS: usize = 12;
/// Lines kept before and after one that tells of a failure, and at the end.
const AROUND: (usize, usize) = (3, 12);
const LAST_LINES: usize = 15;

static FAILURE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"FAIL|Error\b|ERROR|\berror(\[|:| TS)|panicked|Traceback|not ok|^E  |Exception|✖|✗|●"));
/// `a.py", line 3`, `a.rs:3` and `a.ts(3,1)`.
static LOCATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w.][\w./@+-]*\.[A-Za-z]\w*)(?:", line |:|\()([0-9]+)"#));

pub fn last_lines(output: &str) -> String {
    let lines: Vec<_> = output.lines().rev().filter(|line| !line.trim().is_empty()).take(3).collect();
    lines.iter().rev().map(|line| format!("{}\n", shorten(line, WIDEST))).collect()
}

fn failing_part(output: &str) -> String {
    if output.len() <= MOST_BYTES / 2 {
        return output.to_owned();
    }
    let lines: Vec<_> = output.lines().map(|line| shorten(line, WIDEST)).collect();
    let (mut is_kept, mut room) = (vec![false; lines.len()], MOST_BYTES);
    let failures = (0..lines.len()).filter(|place| FAILURE.is_match(&lines[*place]));
    let around = failures.flat_map(|place| place.saturating_sub(AROUND.0)..lines.len().min(place + AROUND.1));
    for place in (lines.len().saturating_sub(LAST_LINES)..lines.len()).chain(around) {
        let Some(left) = room.checked_sub(if is_kept[place] { 0 } else { lines[place].len() + 1 }) else { break };
        (is_kept[place], room) = (true, left);
    }
    let places: Vec<_> = (0..lines.len()).collect();
    let run = |run: &[usize]| match is_kept[run[0]] {
        true => lines[run[0]..=run[run.len() - 1]].join("\n"),
        false => {
            htx_core::Page::omitted(&htx_core::text::counted(run.len(), "line"), "fix these failures and run it again")
        }
    };
    places.chunk_by(|left, right| is_kept[*left] == is_kept[*right]).map(run).collect::<Vec<_>>().join("\n")
}

/// Paths in `output` count from `root`.
pub fn digest(output: &str, root: &Path) -> String {
    let (part, mut locations) = (failing_part(output), Vec::new());
    for found in LOCATION
        .captures_iter(&part)
        .filter(|found| root.join(&found[1]).is_file() && !found[1].contains("node_modules/"))
    {
        let location = format!("{}:{}", found[1].trim_start_matches("./"), &found[2]);
        locations.extend((!locations.contains(&location) && locations.len() < MOST_LOCATIONS).then_some(location));
    }
    if locations.is_empty() { part } else { format!("locations: {}\n{part}", locations.join(", ")) }
}
