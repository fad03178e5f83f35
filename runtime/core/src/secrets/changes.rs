//! Secrets in the lines that git says were added, in the index or in history.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use super::findings::{self, Finding};
use crate::project::slashed;
use crate::{Call, Code, Failure, Result, text};

/// Added lines are scanned in pieces of about this size.
const PIECE: usize = 1 << 20;
const COMMIT_MARK: &str = "\u{1}";

pub enum Changes {
    Staged,
    History,
}

/// `git` is in the project's root. `scope` is a path from there.
pub fn scan(call: &Call<'_>, mut git: Command, changes: Changes, scope: &str) -> Result<Vec<Finding>> {
    git.args(["-c", "core.quotePath=false", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"])
        .env("GIT_NO_LAZY_FETCH", "1");
    match changes {
        Changes::Staged => git.args(["diff", "--cached"]),
        Changes::History => git.args([
            "log",
            "--all",
            "--full-history",
            "--root",
            "--diff-merges=first-parent",
            "--format=%x01%h",
            "-p",
        ]),
    };
    // `--text`, since an attribute can call any file binary.
    git.args([
        "-U0",
        "--inter-hunk-context=0",
        "--text",
        "--no-ext-diff",
        "--no-textconv",
        "--no-color",
        "--relative",
        "--dst-prefix=b/",
        "--submodule=short",
        "--",
        scope,
    ]);
    let mut errors = tempfile::tempfile().map_err(Failure::io("create", "a temporary file"))?;
    let stderr = errors.try_clone().map_err(Failure::io("create", "a temporary file"))?;
    let mut child = git.stdout(Stdio::piped()).stderr(stderr).spawn().map_err(Failure::io("start", "git"))?;
    let mut reader =
        Patch { call, findings: Vec::new(), commit: None, path: None, added: Vec::new(), first_line: 1, lines_left: 0 };
    let read = child.stdout.take().map_or(Ok(()), |patch| reader.read(BufReader::with_capacity(1 << 16, patch)));
    if read.is_err() {
        let _ = child.kill();
    }
    let status = child.wait().map_err(Failure::io("wait for", "git"))?;
    read?;
    if !status.success() {
        let cause = crate::process::rewound(&mut errors);
        return Err(Failure::new(
            Code::Git,
            format!("Git cannot list the changes: {}. See what `git log` says.", text::shorten(cause.trim(), 300)),
        ));
    }
    Ok(reader.findings)
}

struct Patch<'a> {
    call: &'a Call<'a>,
    findings: Vec<Finding>,
    commit: Option<String>,
    /// `None` in a file that is not to be scanned.
    path: Option<String>,
    added: Vec<u8>,
    first_line: usize,
    /// Added lines still to come in this hunk, which tells `+++` in a file from a header.
    lines_left: usize,
}

impl Patch<'_> {
    fn read(&mut self, mut patch: impl BufRead) -> Result<()> {
        let (mut line, mut continues) = (Vec::new(), None);
        loop {
            line.clear();
            if patch
                .by_ref()
                .take(PIECE as u64)
                .read_until(b'\n', &mut line)
                .map_err(Failure::io("read", "git's output"))?
                == 0
            {
                return self.flush();
            }
            let is_added = continues.unwrap_or(self.lines_left > 0 && line[0] == b'+');
            if is_added {
                self.lines_left -= usize::from(continues.is_none());
                self.added.extend(&line[usize::from(continues.is_none())..]);
            }
            if self.added.len() >= PIECE || (!is_added && self.lines_left == 0) {
                self.flush()?;
            }
            if !is_added && continues.is_none() && self.lines_left == 0 {
                self.header(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\t']))?;
            }
            continues = (!line.ends_with(b"\n")).then_some(is_added);
        }
    }

    fn header(&mut self, line: &str) -> Result<()> {
        if let Some(commit) = line.strip_prefix(COMMIT_MARK) {
            self.commit = Some(commit.to_owned());
        } else if let Some(name) = line.strip_prefix("+++ ") {
            let name = serde_json::from_str(name).unwrap_or_else(|_| name.trim_matches('"').to_owned());
            let (policy, root) = (self.call.policy()?, &self.call.project().root);
            self.path = name
                .strip_prefix("b/")
                .filter(|path| policy.may_scan(&root.join(path)))
                .map(|path| slashed(path.as_ref()).into_owned());
        } else if let Some(new_side) =
            line.strip_prefix("@@ -").and_then(|ranges| ranges.split(' ').nth(1)?.strip_prefix('+'))
        {
            let (first, count) = new_side.split_once(',').unwrap_or((new_side, "1"));
            (self.first_line, self.lines_left) = (first.parse().unwrap_or(1), count.parse().unwrap_or(0));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if let Some(path) = self.path.as_ref().filter(|_| !self.added.is_empty() && !text::is_binary(&self.added)) {
            let found = findings::in_text(&text::as_ascii_superset(&self.added), path, self.first_line);
            self.findings.extend(found.into_iter().map(|finding| Finding { commit: self.commit.clone(), ..finding }));
        }
        self.first_line += memchr::memchr_iter(b'\n', &self.added).count();
        self.added.clear();
        self.call.check_cancelled()
    }
}
