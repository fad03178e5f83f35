//! Asking the policy about each thing that an action would do, and keeping the strictest answer.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use htx_core::filter::{is_dependencies, name_of};
use htx_core::policy::{Decision, Policy};
use htx_core::project::{expand_tilde, is_temporary, resolve, slashed, tidy, user_home};
use htx_core::{Code, Engine, Result, Settings, git_program, sources, text};
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

/// How many entries of a folder are looked at, nearest first, for files that an action on it would reach.
const MOST_ENTRIES: usize = 20_000;
const MOST_GLOB_MATCHES: usize = 2_000;

pub struct Objection {
    pub decision: Decision,
    /// Such as "Reading `.env`".
    pub action: String,
}

impl Objection {
    pub fn message(&self) -> String {
        match self.decision.verdict {
            Verdict::Deny => self.decision.refusal(&self.action).message,
            _ => format!(
                "{} needs a person's agreement, by the rule `{}`. {}",
                self.action, self.decision.rule, self.decision.reason
            ),
        }
    }
}

#[derive(Default)]
pub struct Search {
    /// With none, every line shows.
    pub patterns: Vec<String>,
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    pub obeys_ignores: bool,
    pub skips_hidden: bool,
}

impl Search {
    fn reaches(&self, start: &str, path: &str) -> bool {
        let is_hidden = path[start.trim_end_matches('/').len()..].contains("/.");
        let is_included = if self.include.is_empty() {
            !(self.skips_hidden && is_hidden)
        } else {
            fits_any(&self.include, name_of(path))
        };
        is_included && !fits_any(&self.exclude, path)
    }

    fn shows(&self, file: &Path) -> bool {
        let content = sources::fetch(file).unwrap_or_default();
        // Dialects differ in what a backslash does, so each reading is tried.
        let shows = |pattern: &String| {
            let readings = [
                pattern.clone(),
                regex::escape(pattern),
                pattern.replace(r"\|", "|").replace(r"\(", "(").replace(r"\)", ")").replace(r"\+", "+"),
            ];
            let matches = |reading: &String| {
                regex::bytes::RegexBuilder::new(reading)
                    .case_insensitive(true)
                    .multi_line(true)
                    .build()
                    .is_ok_and(|regex| regex.is_match(&content))
            };
            pattern.contains(htx_spec::commands::UNKNOWN) || readings.iter().any(matches)
        };
        self.patterns.is_empty() || self.patterns.iter().any(shows)
    }
}

pub struct Judge<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) settings: &'a Settings,
    pub(crate) policy: &'a Policy,
    /// The kernel will stop what cannot be told from the words, so that is no reason to ask.
    pub(crate) is_confined: bool,
    strictest: Option<Objection>,
}

pub fn fits_any(globs: &[String], path: &str) -> bool {
    globs.iter().any(|glob| {
        path.split('/')
            .chain([path])
            .any(|part| fast_glob::glob_match(glob.trim_start_matches("./").trim_end_matches('/'), part))
    })
}

impl<'a> Judge<'a> {
    pub fn new(engine: &'a Engine, settings: &'a Settings) -> Result<Self> {
        Ok(Self {
            engine,
            settings,
            policy: settings.policy.as_ref().map_err(Clone::clone)?,
            is_confined: false,
            strictest: None,
        })
    }

    /// The deciding rule, which may be an `allow`. `None` is no objection.
    pub fn finish(self) -> Option<Objection> {
        self.strictest
    }

    pub(crate) fn note(&mut self, decision: Decision, action: impl FnOnce() -> String) {
        if self.strictest.as_ref().is_none_or(|known| decision.verdict > known.decision.verdict) {
            self.strictest = Some(Objection {
                decision,
                action: text::shorten(&action().replace(htx_spec::commands::UNKNOWN, "…"), 200).into_owned(),
            });
        }
    }

    /// An objection that follows from what a command would reach, not from a rule's words.
    pub(crate) fn object(&mut self, verdict: Verdict, rule: &str, action: String, reason: &str) {
        let code = if verdict == Verdict::Ask { Code::NeedsConfirmation } else { Code::Denied };
        self.note(Decision { verdict, code, rule: rule.to_owned(), reason: reason.to_owned() }, || action);
    }

    pub(crate) fn cannot_tell(&mut self, action: String, reason: &str) {
        if !self.is_confined {
            self.object(Verdict::Ask, "cannot-tell", action, reason);
        }
    }

    /// The objection to `given`, both as it is written and where it leads.
    pub(crate) fn decision_on(&self, folder: &Path, given: &str, access: Access) -> Option<Decision> {
        let named = expand_tilde(folder, text::prefix(given, 4096));
        let real = resolve(&named).unwrap_or_else(|_| tidy(&named));
        let by_name = (real != named).then(|| self.policy.path_by_name(&tidy(&named), access)).flatten();
        Decision::strictest(self.policy.native_path(&real, access).into_iter().chain(by_name))
    }

    pub fn path(&mut self, folder: &Path, given: &str, access: Access) {
        let action = || format!("{} `{given}`", if access == Access::Read { "Reading" } else { "Changing" });
        let real = tidy(&expand_tilde(folder, given));
        let is_disk = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "mapper/"]
            .iter()
            .any(|name| slashed(&real).starts_with(&format!("/dev/{name}")))
            || given.replace('\\', "/").to_lowercase().starts_with("//./physicaldrive");
        if access == Access::Write && is_disk {
            self.object(Verdict::Deny, "disk-write", action(), "It would overwrite a disk.");
        } else if let Some(decision) = (access == Access::Write)
            .then(|| self.settings.keeping_checkout(&self.engine.project, &resolve(&real).unwrap_or(real)))
            .flatten()
        {
            self.note(decision, action);
        } else if let Some(decision) = self.decision_on(folder, given, access) {
            self.note(decision, action);
        }
    }

    /// What the shell would make of `pattern`: the names that match it, or else itself. Wildcards on Windows
    /// ignore letter case and match a leading dot.
    pub(crate) fn glob(&self, folder: &Path, pattern: &str, as_on_windows: bool) -> Vec<String> {
        let mut found = vec![String::new()];
        for part in pattern.split_inclusive('/') {
            let glob = part.trim_end_matches('/');
            if !glob.contains(['*', '?', '[']) {
                found.iter_mut().for_each(|start| start.push_str(part));
                continue;
            }
            let entries = |start: &String| {
                std::fs::read_dir(expand_tilde(folder, start)).into_iter().flatten().flatten().take(MOST_ENTRIES)
            };
            let matching = |start: &String| {
                let names = entries(start).map(|entry| entry.file_name().to_string_lossy().into_owned());
                let names = names.filter(|name| {
                    if as_on_windows {
                        fast_glob::glob_match(glob.to_lowercase(), name.to_lowercase())
                    } else {
                        (glob.starts_with('.') || !name.starts_with('.')) && fast_glob::glob_match(glob, name)
                    }
                });
                names.map(|name| format!("{start}{name}{}", &part[glob.len()..])).collect::<Vec<_>>()
            };
            let own = found.clone().into_iter().filter(|_| glob == "**");
            found = own.chain(found.iter().flat_map(matching)).take(MOST_GLOB_MATCHES).collect();
        }
        found.retain(|path| path == pattern || expand_tilde(folder, path).symlink_metadata().is_ok());
        if found.is_empty() { vec![pattern.to_owned()] } else { found }
    }

    /// The files under `given` that the policy closes to `access`, as paths from `folder`.
    pub(crate) fn closed_under(&self, folder: &Path, given: &str, access: Access) -> Vec<String> {
        let Ok(start) = resolve(&expand_tilde(folder, given)) else { return Vec::new() };
        let (mut closed, mut waiting, mut room) = (
            Vec::new(),
            VecDeque::from([(start.clone(), false)]),
            if access == Access::Read { MOST_ENTRIES } else { 500 },
        );
        while let Some((here, is_inside_closed)) = waiting.pop_front().filter(|_| room > 0 && closed.len() < 200) {
            for entry in std::fs::read_dir(here).into_iter().flatten().flatten().take(room) {
                room -= 1;
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                if name == ".git" || is_dependencies(&name) {
                    continue;
                }
                let is_open = if access == Access::Read {
                    self.policy.may_read_entry(&path)
                } else {
                    self.policy.path_by_name(&path, access).is_none_or(|found| found.code == Code::Denied)
                };
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => waiting.push_back((path, is_inside_closed || !is_open)),
                    Ok(kind) if kind.is_file() && (is_inside_closed || !is_open) => {
                        closed.extend(
                            path.strip_prefix(&start)
                                .map(|within| format!("{}/{}", given.trim_end_matches('/'), slashed(within))),
                        );
                    }
                    _ => {}
                }
            }
        }
        closed
    }

    /// A search of a folder is stopped only if it would really show a line of a denied file.
    pub(crate) fn search(&mut self, folder: &Path, given: &str, search: &Search) {
        self.path(folder, given, Access::Read);
        for path in self.closed_under(folder, given, Access::Read).iter().filter(|path| search.reaches(given, path)) {
            self.search_in_file(folder, path, search);
        }
    }

    pub(crate) fn search_in_file(&mut self, folder: &Path, path: &str, search: &Search) {
        let file = expand_tilde(folder, path);
        let is_ignored = || {
            let mut git = git_program::reading(&self.engine.project.root);
            git.args(["--no-literal-pathspecs", "check-ignore", "-q", "--"])
                .arg(&file)
                .output()
                .is_ok_and(|output| output.status.success())
        };
        let is_shown = search.shows(&file) && !(search.obeys_ignores && search.include.is_empty() && is_ignored());
        if let Some(decision) = self.decision_on(folder, path, Access::Read).filter(|_| is_shown) {
            let reason = format!(
                "{} Search a narrower folder, or use common-grep-search, which skips such files.",
                decision.reason
            );
            self.note(Decision { reason, ..decision }, || format!("A search that would show lines of `{path}`"));
        }
    }

    /// A change to anything under `given`.
    pub(crate) fn all_under(&mut self, folder: &Path, given: &str) {
        self.closed_under(folder, given, Access::Write).iter().for_each(|path| self.path(folder, path, Access::Write));
    }

    /// The closed files that `search` would list, for a later command to read or change.
    pub(crate) fn listed_by(&self, folder: &Path, given: &str, search: &Search) -> Vec<String> {
        let mut closed = [Access::Read, Access::Write].map(|access| self.closed_under(folder, given, access)).concat();
        closed.retain(|path| search.reaches(given, path) && search.shows(&expand_tilde(folder, path)));
        closed
    }

    /// Removing, moving or re-permissioning the whole of `given`.
    pub(crate) fn sweep(&mut self, folder: &Path, given: &str, verb: &str) {
        let named = expand_tilde(folder, given);
        // Without a final slash it is a link itself that goes.
        let is_link = named.is_symlink() && !given.ends_with('/');
        let real = if is_link { tidy(&named) } else { resolve(&named).unwrap_or_else(|_| tidy(&named)) };
        let (root, action): (&PathBuf, _) = (&self.engine.project.root, format!("{verb} all of `{given}`"));
        let in_home = user_home().and_then(|home| real.strip_prefix(home).ok());
        let is_scratch = in_home.filter(|_| !(cfg!(windows) && is_temporary(&real))).map_or_else(
            || is_temporary(&real),
            |within| {
                within.iter().count() > 1
                    && within.iter().any(|part| part.to_string_lossy().to_lowercase().contains("cache"))
            },
        );
        if root.starts_with(&real)
            || user_home().is_some_and(|home| home.starts_with(&real))
            || real.components().filter(|part| matches!(part, Component::Normal(_))).count() <= 1
        {
            self.object(
                Verdict::Deny,
                "sweeping-change",
                action,
                "It takes in the whole project, the home folder or a part of the system.",
            );
        } else if !real.starts_with(root) && !is_scratch {
            self.object(Verdict::Ask, "sweeping-change", action, "It lies outside the project.");
        } else if real.starts_with(root) && !is_link {
            self.all_under(folder, given);
        }
    }
}
