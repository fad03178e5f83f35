//! `security.k8s-auditor`.

mod checks;
mod yaml;

use htx_core::filter::extension_of;
use htx_core::text::{self, counted, one_line};
use htx_core::{Call, Failure, Page, ReadPath, Reply, Result};
use htx_spec::adapter::name_of;
use htx_spec::secrets::Severity;
use yaml::Node;

use crate::report::{self, Row};
use crate::{Handlers, K8sAuditor, K8sAuditorInput, K8sAuditorLevel as Level, K8sAuditorOutput, Violation};

const LARGEST_MANIFEST: u64 = 32 << 20;

impl K8sAuditor for Handlers {
    fn run(call: &Call<'_>, input: K8sAuditorInput) -> Result<Reply<K8sAuditorOutput>> {
        let report = match input.save_report.as_deref() {
            None | Some("false") => None,
            Some("true") => Some(call.writable("k8s_audit_report.md")?),
            Some(path) => Some(call.writable(path)?),
        };
        let files =
            input.target.files(call, |path| ["yaml", "yml"].contains(&extension_of(path).to_lowercase().as_str()))?;
        let (mut rows, mut workloads, mut warnings) = (Vec::new(), 0, Vec::new());
        let mut has_unchecked = false;
        for file in &files {
            call.check_cancelled()?;
            match documents(file) {
                Err(failure) if input.target.is_folder()? => {
                    // A manifest that nobody has checked must not pass CI. Templates and other YAML are none.
                    let text = file.text_if_present().ok().flatten().unwrap_or_default();
                    has_unchecked |= text.contains("apiVersion") && !text.contains("{{");
                    warnings.push(failure.message);
                }
                documents => {
                    documents?.iter().for_each(|document| workloads += audit(document, file.shown(), &mut rows))
                }
            }
        }
        rows.retain(|row| input.level == Level::Restricted || row.severity >= Severity::High);
        rows.sort_by_key(|row| (std::cmp::Reverse(row.severity), row.path, row.line));
        report.iter().try_for_each(|file| report::save(file, "htx k8s-auditor", &rows))?;
        let mut page = call.page();
        let record = |row: &Row<'_>| Violation {
            path: row.path.to_owned(),
            line: row.line as i64,
            rule: row.rule.to_owned(),
            severity: name_of(row.severity),
            message: row.message.clone(),
        };
        let findings: Vec<_> = rows.iter().map(record).take_while(|record| page.reserve(&[record])).collect();
        warnings.extend((findings.len() < rows.len()).then(|| {
            Page::omitted(&counted(rows.len() - findings.len(), "finding"), "save them all with save_report")
        }));
        let line = |found: &Violation| {
            one_line(&format!("{}:{}: {} {}: {}", found.path, found.line, found.severity, found.rule, found.message))
                .into_owned()
        };
        let body = findings.iter().map(line).collect::<Vec<_>>().join("\n");
        let summary = format!(
            "{} of the {} standard in {}.",
            counted(rows.len(), "violation"),
            input.level.as_str(),
            counted(workloads, "workload")
        );
        let reply =
            Reply::new(summary, K8sAuditorOutput { total: rows.len() as i64, workloads: workloads as i64, findings });
        let reply =
            Reply { found_faults: has_unchecked || !rows.is_empty(), ..reply }.with_body(body).with_warnings(warnings);
        Ok(reply.with_artifacts(report.map(|file| file.shown().to_owned())))
    }
}

fn documents(file: &ReadPath) -> Result<Vec<Node>> {
    let bytes = file.read(LARGEST_MANIFEST)?;
    let text = text::decode(&bytes);
    if !text.contains("ontainers") {
        return Ok(Vec::new());
    }
    yaml::documents(&text).map_err(|(line, cause)| {
        let next_step = if text.contains("{{") { "Audit the output of `helm template`." } else { "Correct it." };
        Failure::invalid(format!("{}:{line}: not audited, since it is not YAML: {cause}. {next_step}", file.shown()))
    })
}

/// Returns how many workloads `document` holds.
fn audit<'a>(document: &Node, path: &'a str, rows: &mut Vec<Row<'a>>) -> usize {
    let kind = document.text("kind");
    if kind.ends_with("List") {
        return document.all("items/*").into_iter().map(|item| audit(item, path, rows)).sum();
    }
    let templates = ["", "spec/template", "spec/jobTemplate/spec/template", "template"];
    let is_pod = |pod: &&Node| !kind.is_empty() && !pod.all("spec/containers/*").is_empty();
    let Some(pod) = templates.iter().flat_map(|template| document.all(template)).find(is_pod) else { return 0 };
    let owner = format!("{kind} {}", document.text("metadata/name"));
    rows.extend(checks::violations(pod).into_iter().map(|found| Row {
        path,
        line: found.line,
        rule: found.rule,
        severity: found.severity,
        message: format!("{}: {}", owner.trim_end(), found.message),
        fingerprint: None,
    }));
    1
}
