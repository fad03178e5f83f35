//! Secrets as they are reported: placed, masked, and less those that people have accepted.

use std::collections::BTreeMap;
use std::io::Read;

use htx_spec::Document;
use htx_spec::secrets::SecretRule;
use serde::{Deserialize, Serialize};

use super::{DETECTOR, MASK, Rules};
use crate::{Call, Code, Failure, ReadPath, Result, digest, text};

/// Under `.higpertext/`, so that an agent cannot accept its own leak without a person.
pub const DEFAULT_BASELINE: &str = ".higpertext/secret-baseline.json";
const BASELINE_VERSION: u32 = 1;
const ALLOW_COMMENTS: [&str; 4] = ["htx:allow", "higpertext:allow", "gitleaks:allow", "allowlist secret"];

/// A larger file is read in pieces, which overlap by more than the longest secret.
const PIECE: usize = 4 << 20;
const OVERLAP: usize = 32 << 10;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static SecretRule,
    pub path: String,
    pub line: usize,
    /// At most the part that names the provider.
    pub preview: String,
    /// Of the file and the secret, so that it survives a move within the file.
    pub fingerprint: String,
    pub commit: Option<String>,
}

/// The secrets in `bytes`, which start at `first_line` of `path`.
pub fn in_text(bytes: &[u8], path: &str, first_line: usize) -> Vec<Finding> {
    let (mut line, mut counted_to) = (first_line, 0);
    let mut findings = Vec::new();
    for secret in DETECTOR.find(bytes, Rules::All) {
        let (start, value) = (secret.span.start, &bytes[secret.span.clone()]);
        line += memchr::memchr_iter(b'\n', &bytes[std::mem::replace(&mut counted_to, start)..start]).count();
        let near = &bytes[start..bytes.len().min(secret.span.end + 400)];
        let rest_of_line = String::from_utf8_lossy(near.split(|byte| *byte == b'\n').next().unwrap_or_default());
        if ALLOW_COMMENTS.iter().any(|comment| rest_of_line.contains(comment)) {
            continue;
        }
        let starts_with = |keyword: &&String| {
            value.get(..keyword.len()).is_some_and(|start| start.eq_ignore_ascii_case(keyword.as_bytes()))
        };
        let shown = secret.rule.keywords.iter().find(starts_with).filter(|_| !secret.rule.guess).map_or(0, String::len);
        let without_layout: Vec<u8> = value.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        findings.push(Finding {
            rule: secret.rule,
            path: path.to_owned(),
            line,
            preview: format!("{}{MASK}", String::from_utf8_lossy(&value[..shown])),
            fingerprint: digest([path.as_bytes(), b"\0", &without_layout].concat())[..16].to_owned(),
            commit: None,
        });
    }
    findings
}

/// Adds the secrets of `file` to `found`. Returns whether it was text.
pub fn in_file(call: &Call<'_>, file: &ReadPath, found: &mut Vec<Finding>) -> Result<bool> {
    let (handle, size) = file.open()?;
    let unreadable = || Failure::io("read", file.shown());
    let mut piece = Vec::with_capacity(PIECE.min(size as usize));
    (&handle).take(size.min(text::HEAD_BYTES as u64)).read_to_end(&mut piece).map_err(unreadable())?;
    if text::is_binary(&piece) {
        return Ok(false);
    }
    if size <= PIECE as u64 {
        (&handle).take(size - piece.len() as u64).read_to_end(&mut piece).map_err(unreadable())?;
        found.extend(in_text(&text::as_ascii_superset(&piece), file.shown(), 1));
        return Ok(true);
    }
    let (head, mut line) = (std::mem::take(&mut piece), 1);
    let mut reader = text::decoding(head.chain(handle), text::guess_encoding(&head));
    while reader.by_ref().take(PIECE as u64).read_to_end(&mut piece).map_err(unreadable())? > 0 {
        call.check_cancelled()?;
        found.extend(in_text(&piece, file.shown(), line));
        line += piece.drain(..piece.len().saturating_sub(OVERLAP)).filter(|byte| *byte == b'\n').count();
    }
    Ok(true)
}

impl std::fmt::Display for Finding {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { rule, path, line, preview, .. } = self;
        write!(
            out,
            "{}:{line}: {} {}: {preview}",
            text::one_line(path),
            htx_spec::adapter::name_of(rule.severity),
            rule.name
        )?;
        self.commit.iter().try_for_each(|commit| write!(out, " (commit {commit})"))
    }
}

/// Findings that people have accepted.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    secret_baseline: u32,
    /// A note for people, by fingerprint.
    accepted: BTreeMap<String, String>,
}

impl Baseline {
    /// A missing file accepts nothing.
    pub fn load(file: &ReadPath) -> Result<Self> {
        let Some(text) = file.text_if_present()? else { return Ok(Self::default()) };
        let document = Document::json(file.shown(), &text)?;
        if document.value()["secret_baseline"].as_u64() > Some(BASELINE_VERSION.into()) {
            return Err(Failure::new(
                Code::InvalidConfig,
                format!("{} was written by a newer htx. Upgrade htx.", file.shown()),
            ));
        }
        Ok(document.decode(|_, _| ())?)
    }

    pub fn of_project(call: &Call<'_>) -> Result<Self> {
        call.readable(DEFAULT_BASELINE).map_or_else(|_| Ok(Self::default()), |file| Self::load(&file))
    }

    pub fn accepts(&self, finding: &Finding) -> bool {
        self.accepted.contains_key(&finding.fingerprint)
    }

    /// The file's text, with `findings` accepted too.
    pub fn with(mut self, findings: &[Finding]) -> String {
        self.secret_baseline = BASELINE_VERSION;
        self.accepted.extend(
            findings
                .iter()
                .map(|finding| (finding.fingerprint.clone(), format!("{} in {}", finding.rule.id, finding.path))),
        );
        format!("{:#}\n", serde_json::json!(self))
    }
}
