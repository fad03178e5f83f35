//! Reading linters' reports.

use std::collections::HashSet;
use std::sync::LazyLock;

use htx_core::text::pattern;
use htx_core::{Failure, Result};
use regex::{Captures, Regex};
use serde_json::Value;

use super::Finding;

const FILE: &str = r"(?<file>(?:[A-Za-z]:)?[^\s:|`*(][^:|`*(]*?)";
/// `file:3:1: message`, `file(3,1): message`, and either in a Markdown list or table.
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"^\s*(?:[-*+] (?:\[.\] )?|\d+\. |\|(?:[^|:]*\|)*?\s*)?[`*]*{FILE}[:(](?<line>\d+)(?:[:,](?<column>\d+))?\)?[`*]*(?::|\s)[\s|:—-]*(?<message>\S.*?)[\s|]*$"
    ))
});
/// The place under a message, as rustc and Ruff print it.
static ARROW: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^\s*--> {FILE}:(?<line>\d+):(?<column>\d+)")));
/// An indented row under a file's name, as ESLint prints it.
static ROW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s+(?<line>\d+):(?<column>\d+)\s+(?:error|warning)\s+(?<message>\S.*)$"));
static NAMES_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./\\-]*\w\.[A-Za-z][A-Za-z0-9]{0,5}\b"));
static SCORE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(score|puntuaci|puntaje|ninguna|none\b)|\d\s*/\s*100\b"));
static SAYS_CLEAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)checks passed|\b(no|0|sin) (issues|problems|errors|findings|warnings|violations|penalizaciones)|\b100\s*/\s*100|rated at 10|^\s*Finished ",
    )
});
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));

/// The name of the format, and its findings. A report that is not understood must not pass for a clean one.
pub fn parse(name: &str, text: &str) -> Result<(&'static str, Vec<Finding>)> {
    let unknown = |why: &str| {
        Failure::invalid(format!(
            "`{name}` {why}, so the checklist is unchanged. Give SARIF, Cargo, ESLint or Ruff JSON, `file:line: message` lines or a Markdown list."
        ))
    };
    let text = text.trim_start();
    let (format, mut findings) = if text.lines().any(|line| line.starts_with(r#"{"reason":"#)) {
        let findings: Vec<_> = text.lines().filter_map(|line| cargo(&serde_json::from_str(line).ok()?)).collect();
        if findings.is_empty() && text.contains(r#""build-finished","success":false"#) {
            return Err(unknown("says that the build failed before any finding"));
        }
        ("cargo", findings)
    } else if text.starts_with('{')
        || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
    {
        let whole: Value =
            serde_json::from_str(text).map_err(|error| unknown(&format!("is not whole JSON ({error})")))?;
        match &whole {
            report if report["runs"].is_array() => (
                "sarif",
                items(&report["runs"])
                    .flat_map(|run| items(&run["results"]).filter_map(move |result| sarif(run, result)))
                    .collect(),
            ),
            report if report[0]["filePath"].is_string() => ("eslint", items(report).flat_map(eslint).collect()),
            Value::Array(rows) if rows.iter().all(|row| row["filename"].is_string()) => {
                ("ruff", rows.iter().map(ruff).collect())
            }
            _ => return Err(unknown("is JSON of an unknown kind")),
        }
    } else {
        let findings = from_text(&htx_core::text::with_plain_line_ends(&COLOUR.replace_all(text, "")));
        if findings.is_empty() && !text.is_empty() && !text.lines().any(|line| SAYS_CLEAN.is_match(line)) {
            return Err(unknown("has no findings that can be read, and does not say that there are none"));
        }
        ("text", findings)
    };
    // Cargo reports a finding once for each target that has the file.
    let mut seen = HashSet::new();
    findings.retain(|finding: &Finding| seen.insert(finding.clone()));
    Ok((format, findings))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// From the file, the line, the column, the rule and the message.
fn finding(parts: [&Value; 5]) -> Finding {
    let (text, number) = (
        |value: &Value| value.as_str().unwrap_or_default().to_owned(),
        |value: &Value| value.as_u64().unwrap_or(0) as usize,
    );
    Finding {
        file: text(parts[0]),
        line: number(parts[1]),
        column: number(parts[2]),
        rule: text(parts[3]),
        message: text(parts[4]),
        code: String::new(),
    }
}

fn cargo(event: &Value) -> Option<Finding> {
    let message = &event["message"];
    let span = items(&message["spans"]).find(|span| span["is_primary"] == true)?;
    Some(finding([
        &span["file_name"],
        &span["line_start"],
        &span["column_start"],
        &message["code"]["code"],
        &message["message"],
    ]))
}

fn eslint(file: &Value) -> impl Iterator<Item = Finding> {
    items(&file["messages"]).map(|found| {
        finding([&file["filePath"], &found["line"], &found["column"], &found["ruleId"], &found["message"]])
    })
}

fn ruff(row: &Value) -> Finding {
    finding([&row["filename"], &row["location"]["row"], &row["location"]["column"], &row["code"], &row["message"]])
}

fn sarif(run: &Value, result: &Value) -> Option<Finding> {
    let is_void = result["kind"] == "pass"
        || result["baselineState"] == "absent"
        || items(&result["suppressions"]).next().is_some();
    let place = &result["locations"][0]["physicalLocation"];
    let by_index = || {
        &run["artifacts"][place["artifactLocation"]["index"].as_u64().unwrap_or(u64::MAX) as usize]["location"]["uri"]
    };
    let uri = place["artifactLocation"].get("uri").unwrap_or_else(by_index).as_str().unwrap_or_default();
    let decoded = percent_encoding::percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
    let parts = [
        &decoded.as_ref().into(),
        &place["region"]["startLine"],
        &place["region"]["startColumn"],
        &result["ruleId"],
        &result["message"]["text"],
    ];
    (!is_void).then(|| finding(parts))
}

fn from_text(text: &str) -> Vec<Finding> {
    let (mut findings, mut file, mut previous, mut in_markdown) = (Vec::new(), "", "", false);
    for line in text.lines() {
        let placed = |found: Captures<'_>, file: &str, message: &str| {
            let (group, number) = (
                |name, or| found.name(name).map_or(or, |group| group.as_str()),
                |name| found.name(name).and_then(|group| group.as_str().parse().ok()),
            );
            let (file, message) = (group("file", file).trim().to_owned(), group("message", message).to_owned());
            Finding {
                file,
                line: number("line").unwrap_or(0),
                column: number("column").unwrap_or(0),
                message,
                ..Finding::default()
            }
        };
        let is_path = |found: &Captures<'_>| {
            found["file"].contains(['.', '/'])
                && found["file"].matches(' ').count() < 3
                && !found["message"].starts_with("note:")
        };
        let bullet =
            line.trim_start().strip_prefix(['-', '*', '+']).and_then(|rest| rest.strip_prefix(' ')).map(str::trim);
        if let Some(found) = ARROW.captures(line) {
            findings.extend((!previous.starts_with(['n', 'h', ' '])).then(|| placed(found, "", previous)));
        } else if let Some(found) =
            ROW.captures(line).filter(|_| !file.is_empty()).or_else(|| PLACED.captures(line).filter(is_path))
        {
            findings.push(placed(found, file, ""));
        } else if let Some(message) = bullet.filter(|text| in_markdown && !SCORE.is_match(text)) {
            findings.push(Finding { file: file.to_owned(), message: message.to_owned(), ..Finding::default() });
        } else if let Some(named) =
            NAMES_FILE.find(line).filter(|named| line.starts_with('#') || line.trim_end().ends_with(named.as_str()))
        {
            in_markdown = line.starts_with('#');
            file = if in_markdown { named.as_str() } else { line.trim() };
        }
        previous = line;
    }
    findings
}
