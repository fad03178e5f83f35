//! `security.secret-scanner`.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::PathBuf;

use htx_core::filter::is_dependencies;
use htx_core::secrets::changes::{self, Changes};
use htx_core::secrets::findings::{self, Baseline, DEFAULT_BASELINE, Finding};
use htx_core::text::counted;
use htx_core::{Call, Code, Failure, Page, Reach, ReadPath, Reply, Result, git_program};
use htx_spec::adapter::name_of;

use crate::report::{self, Row};
use crate::{Handlers, SecretFinding, SecretScanner, SecretScannerInput, SecretScannerOutput};

#[derive(Default)]
struct Scan {
    findings: Vec<Finding>,
    files: usize,
    visited: Vec<ReadPath>,
    warnings: Vec<String>,
}

impl SecretScanner for Handlers {
    fn run(call: &Call<'_>, input: SecretScannerInput) -> Result<Reply<SecretScannerOutput>> {
        let baseline = input.baseline.as_ref().map_or_else(|| Baseline::of_project(call), Baseline::load)?;
        let baseline_file = input.baseline.as_ref().map_or(DEFAULT_BASELINE, ReadPath::shown);
        let updated = input.update_baseline.then(|| call.writable(baseline_file)).transpose()?;
        let Scan { mut findings, files, mut warnings, .. } = scan(call, &input)?;
        let mut accepted = findings.extract_if(.., |finding| baseline.accepts(finding)).count();
        if let Some(file) = &updated {
            file.replace(baseline.with(&findings).as_bytes())?;
            accepted += std::mem::take(&mut findings).len();
        }
        findings.sort_by(|left, right| {
            (Reverse(left.rule.severity), &left.path, left.line).cmp(&(
                Reverse(right.rule.severity),
                &right.path,
                right.line,
            ))
        });
        if let Some(file) = &input.output_report {
            report::save(file, "htx secret-scanner", &findings.iter().map(row).collect::<Vec<_>>())?;
        }
        let mut page = call.page();
        let records: Vec<_> = findings.iter().map(record).take_while(|record| page.reserve(&[record])).collect();
        warnings.extend((records.len() < findings.len()).then(|| {
            Page::omitted(&counted(findings.len() - records.len(), "finding"), "save them all with output_report")
        }));
        let body = findings[..records.len()].iter().map(Finding::to_string).collect::<Vec<_>>().join("\n");
        let least = serde_json::from_value(input.fail_on.as_str().into()).ok();
        let found_faults = least.is_some_and(|least| findings.iter().any(|finding| finding.rule.severity >= least));
        let output = SecretScannerOutput {
            total: findings.len() as i64,
            accepted: accepted as i64,
            files_scanned: files as i64,
            findings: records,
        };
        let artifacts = input.output_report.iter().chain(&updated).map(|file| file.shown().to_owned());
        Ok(Reply { found_faults, ..Reply::new(summary(&input, &output), output) }
            .with_body(body)
            .with_warnings(warnings)
            .with_artifacts(artifacts))
    }
}

fn summary(input: &SecretScannerInput, output: &SecretScannerOutput) -> String {
    let found = if output.total == 0 { "No secrets".to_owned() } else { counted(output.total as usize, "secret") };
    let place =
        if input.staged { "the staged change".to_owned() } else { counted(output.files_scanned as usize, "file") };
    let accepted =
        if output.accepted > 0 { format!(", besides {} in the baseline", output.accepted) } else { String::new() };
    format!("{found} in {place}{}{accepted}.", if input.history { " and the history" } else { "" })
}

fn row(finding: &Finding) -> Row<'_> {
    let Finding { rule, path, line, preview, fingerprint, commit } = finding;
    let message = format!(
        "{}: {preview}{}",
        rule.name,
        commit.as_ref().map(|commit| format!(" (commit {commit})")).unwrap_or_default()
    );
    Row { path, line: *line, rule: &rule.id, severity: rule.severity, message, fingerprint: Some(fingerprint) }
}

fn record(finding: &Finding) -> SecretFinding {
    let Finding { rule, path, line, preview, commit, .. } = finding.clone();
    SecretFinding { path, line: line as i64, rule: rule.id.clone(), severity: name_of(rule.severity), preview, commit }
}

fn scan(call: &Call<'_>, input: &SecretScannerInput) -> Result<Scan> {
    let (project, target) = (call.project(), &input.target_path);
    if (input.staged || input.history) && project.checkout().is_none() {
        return Err(Failure::new(
            Code::Git,
            "The project is not in a git repository. Leave out `staged` and `history`.",
        ));
    }
    let in_git = |changes| {
        let mut git = git_program::command(&project.root);
        git.envs(index_of_hook(call).map(|index| ("GIT_INDEX_FILE", index)));
        changes::scan(call, git, changes, target.shown())
    };
    let mut scan = if input.staged {
        Scan { findings: in_git(Changes::Staged)?, ..Scan::default() }
    } else {
        scan_files(call, target)?
    };
    if input.history {
        // Git lists the newest first, and the commit that matters is the one that brought the secret in.
        let mut seen: HashSet<_> = scan.findings.iter().map(|finding| finding.fingerprint.clone()).collect();
        let past = in_git(Changes::History)?;
        let first: std::collections::HashMap<_, _> =
            past.iter().map(|finding| (&finding.fingerprint, &finding.commit)).collect();
        scan.findings
            .iter_mut()
            .for_each(|finding| finding.commit = first.get(&finding.fingerprint).and_then(|commit| (*commit).clone()));
        scan.findings.extend(past.iter().rev().filter(|finding| seen.insert(finding.fingerprint.clone())).cloned());
        let is_shallow = project.git_common_dir().is_some_and(|folder| folder.join("shallow").exists());
        scan.warnings.extend(is_shallow.then(|| {
            "The clone is shallow, so older commits were not scanned. Run `git fetch --unshallow`.".to_owned()
        }));
    }
    Ok(scan)
}

/// `git commit -a` and `git commit FILE` show their hooks an index of their own.
fn index_of_hook(call: &Call<'_>) -> Option<PathBuf> {
    let named = std::env::var_os("GIT_INDEX_FILE").filter(|_| call.request.door == "cli")?;
    Some(call.project().checkout()?.join(named)).filter(|index| index.is_file())
}

fn scan_files(call: &Call<'_>, target: &ReadPath) -> Result<Scan> {
    let visit = |scan: &mut Scan, file: ReadPath| {
        match findings::in_file(call, &file, &mut scan.findings) {
            Ok(was_text) => scan.files += usize::from(was_text),
            Err(failure) => scan.warnings.push(format!("Not scanned. {failure}")),
        }
        scan.visited.push(file);
    };
    let (walked, unwalked) = std::thread::scope(|scope| {
        let unwalked = scope.spawn(|| known_to_git(call, target));
        (
            target.walk(
                call,
                Reach::Scannable,
                |path, is_folder| !(is_folder && is_dependencies(path)),
                Scan::default,
                visit,
            ),
            unwalked.join(),
        )
    });
    let (mut all, walked) = (Scan::default(), walked?);
    let visited: HashSet<_> = walked.iter().flat_map(|scan| &scan.visited).map(ReadPath::shown).collect();
    let missed = unwalked.unwrap_or_default().into_iter().filter(|path| !visited.contains(path.as_str()));
    let missed = missed.filter_map(|path| call.scannable(&path).ok());
    missed
        .filter(|file| file.real().symlink_metadata().is_ok_and(|found| found.is_file()))
        .for_each(|file| visit(&mut all, file));
    for scan in walked {
        all.findings.extend(scan.findings);
        all.warnings.extend(scan.warnings);
        all.files += scan.files;
    }
    let mut seen = HashSet::new();
    all.findings.retain(|finding| seen.insert((finding.fingerprint.clone(), finding.line)));
    Ok(all)
}

/// What git tracks is published, also where an ignore rule or a dependency folder hides it from the walk.
fn known_to_git(call: &Call<'_>, target: &ReadPath) -> Vec<String> {
    if !target.real().is_dir() || call.project().checkout().is_none() {
        return Vec::new();
    }
    let tracked = git_program::output(git_program::reading(target.real()).args(["ls-files", "-z", "--cached"]));
    let folder =
        Some(target.shown()).filter(|folder| *folder != ".").map(|folder| format!("{folder}/")).unwrap_or_default();
    tracked.iter().map(|path| format!("{folder}{path}")).collect()
}
