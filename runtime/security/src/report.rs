//! Findings as a Markdown or SARIF file.

use std::collections::BTreeSet;

use htx_core::filter::extension_of;
use htx_core::text::{counted, markdown_text};
use htx_core::{Result, WritePath};
use htx_spec::adapter::name_of;
use htx_spec::secrets::Severity;
use serde_json::{Value, json};

pub struct Row<'a> {
    pub path: &'a str,
    pub line: usize,
    pub rule: &'a str,
    pub severity: Severity,
    pub message: String,
    pub fingerprint: Option<&'a str>,
}

/// `tool` names the report, and marks a file as one that may be replaced.
pub fn save(file: &WritePath, tool: &str, rows: &[Row<'_>]) -> Result<()> {
    let is_sarif = ["sarif", "json"].contains(&extension_of(file.shown()).to_lowercase().as_str());
    file.replace_report(&if is_sarif { format!("{:#}\n", sarif(tool, rows)) } else { markdown(tool, rows) }, tool)
}

fn markdown(tool: &str, rows: &[Row<'_>]) -> String {
    let row = |row: &Row<'_>| {
        format!(
            "| {} | {}:{} | {} | {} |\n",
            name_of(row.severity),
            markdown_text(row.path),
            row.line,
            row.rule,
            markdown_text(&row.message)
        )
    };
    let table = format!(
        "\n| Severity | Place | Rule | Finding |\n|---|---|---|---|\n{}",
        rows.iter().map(row).collect::<String>()
    );
    format!("# Report of {tool}\n\n{}.\n{}", counted(rows.len(), "finding"), if rows.is_empty() { "" } else { &table })
}

fn sarif(tool: &str, rows: &[Row<'_>]) -> Value {
    let result = |row: &Row<'_>| {
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || b"/-_.~".contains(&byte) {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02X}")
            }
        };
        let place = json!({"artifactLocation": {"uri": row.path.bytes().map(escaped).collect::<String>()}, "region": {"startLine": row.line}});
        let level = if row.severity >= Severity::High { "error" } else { "warning" };
        let mut result = json!({"ruleId": row.rule, "level": level, "message": {"text": row.message}, "locations": [{"physicalLocation": place}]});
        if let Some(fingerprint) = row.fingerprint {
            result["partialFingerprints"] = json!({"htx/v1": fingerprint});
        }
        result
    };
    let rules: Vec<_> =
        rows.iter().map(|row| row.rule).collect::<BTreeSet<_>>().into_iter().map(|id| json!({"id": id})).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": {"name": tool, "version": htx_core::VERSION, "rules": rules}}, "results": rows.iter().map(result).collect::<Vec<_>>()}],
    })
}
