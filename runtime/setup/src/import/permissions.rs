//! Native denials and ignore files. They are copied, and the native entries stay the user's.

use htx_core::declared::{self, PERMISSIONS};
use htx_core::{Failure, Result};
use htx_spec::Document;
use htx_spec::import::Kind;
use htx_spec::permissions::{CommandRule, Permissions, Verdict, anchored};
use regex::Regex;
use serde_json::{Value, json};

use super::{Importer, Origin};
use crate::merge::{Text, toml};

/// `key/key=value` for each leaf. A table inside a list is one leaf, as JSON with sorted keys.
fn flattened(value: &Value, path: &str, lines: &mut String) {
    match value {
        Value::Object(table) => table.iter().for_each(|(key, value)| flattened(value, &format!("{path}/{key}"), lines)),
        leaves => {
            for mut leaf in leaves.as_array().cloned().unwrap_or_else(|| vec![leaves.clone()]) {
                leaf.sort_all_objects();
                *lines += &format!(
                    "{}={}\n",
                    path.trim_start_matches('/'),
                    leaf.as_str().map_or_else(|| leaf.to_string(), str::to_owned)
                );
            }
        }
    }
}

fn from_ignore_file(text: &str) -> Result<Permissions> {
    let patterns = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let deny: Vec<_> =
        patterns.map(|line| line.strip_prefix('/').map_or(line.to_owned(), |rest| format!("./{rest}"))).collect();
    match deny.iter().any(|pattern| pattern.starts_with('!')) {
        true => Err(Failure::invalid("its `!` exceptions cannot be said in permissions.toml.")),
        false => Ok(Permissions { deny, ..Permissions::default() }),
    }
}

fn from_patterns(path: &str, text: &str, patterns: &[String], missed: &mut Vec<String>) -> Result<Permissions> {
    let mut lines = String::new();
    match htx_core::filter::extension_of(path) {
        "json" | "jsonc" => flattened(&Document::json(path, text)?.value(), "", &mut lines),
        "toml" => flattened(&Document::toml(path, text)?.value(), "", &mut lines),
        _ => lines = text.to_owned(),
    }
    let (mut found, mut allows_paths) = (Permissions::default(), false);
    missed.extend(lines.lines().filter(|line| line.contains("/deny=")).map(str::to_owned));
    for pattern in patterns {
        for captured in Regex::new(&format!("(?m){pattern}")).map_err(Failure::internal)?.captures_iter(&lines) {
            missed.retain(|line| *line != captured[0]);
            let verdict = match &captured["verdict"] {
                "allow" => Verdict::Allow,
                "deny" | "forbidden" => Verdict::Deny,
                _ => Verdict::Ask,
            };
            let group = |name: &str| captured.name(name).map(|group| group.as_str());
            let words = group("command").map(|line| line.split_whitespace().map(str::to_owned).collect());
            let prefix: Option<Vec<String>> = words.or_else(|| serde_json::from_str(group("words")?).ok());
            found.commands.extend(
                prefix
                    .filter(|words| !words.is_empty())
                    .map(|prefix| CommandRule::new(prefix, verdict, format!("Imported from {path}."))),
            );
            // `//` starts an absolute path, and a single slash the project's.
            let ours = |glob: &str| {
                glob.strip_prefix('/').map_or(glob.to_owned(), |rest| {
                    if rest.starts_with('/') { rest.to_owned() } else { format!("./{rest}") }
                })
            };
            found.deny.extend(group("path").filter(|_| verdict == Verdict::Deny).map(ours));
            allows_paths |= group("path").is_some() && verdict == Verdict::Allow;
        }
    }
    // Here the strictest rule wins, so one with native exceptions would block more than its author meant.
    let exceptions: Vec<_> = found.commands.extract_if(.., |rule| rule.verdict == Verdict::Allow).collect();
    found.commands.retain(|rule| !exceptions.iter().any(|exception| exception.prefix.starts_with(&rule.prefix)));
    found.deny.retain(|_| !allows_paths);
    Ok(found)
}

impl Importer<'_, '_> {
    pub(super) fn permissions(&mut self, origin: Origin) -> Result<()> {
        for (path, _) in self.files(origin.location)? {
            let Some(found) = self.read(&path)? else { continue };
            let mut missed = Vec::new();
            let read = match origin.location.kind {
                Kind::Ignore => from_ignore_file(&found.text),
                _ => from_patterns(&path, &found.text, &origin.location.patterns, &mut missed),
            };
            if let Err(why) = read.and_then(|permissions| self.add_permissions(permissions, &path)) {
                self.leave(&path, why);
            } else if !missed.is_empty() {
                let missed: Vec<_> =
                    missed.iter().filter_map(|line| line.split_once('=')).map(|(_, rule)| rule).collect();
                self.leave(
                    &path,
                    format!(
                        "these denials cannot be said in permissions.toml, so they bind only this assistant: {}.",
                        missed.join(", ")
                    ),
                );
            }
        }
        Ok(())
    }

    fn add_permissions(&mut self, mut found: Permissions, from: &str) -> Result<()> {
        let present = declared::permissions(&mut self.workspace.sources())?;
        let mut patterns: Vec<_> = present.deny.iter().map(|pattern| anchored(pattern)).collect();
        found.deny.retain(|pattern| {
            !patterns.contains(&anchored(pattern)) && {
                patterns.push(anchored(pattern));
                true
            }
        });
        let mut rules = present.commands;
        let is_covered = |rules: &[CommandRule], rule: &CommandRule| {
            rules.iter().any(|old| rule.prefix.starts_with(&old.prefix) && old.verdict >= rule.verdict)
        };
        found.commands.retain(|rule| {
            !is_covered(&rules, rule) && {
                rules.push(rule.clone());
                true
            }
        });
        if found == Permissions::default() {
            return Ok(());
        }
        let real = self.workspace.real(PERMISSIONS)?;
        let mut text = Text::new(PERMISSIONS, &self.workspace.text(&real)?.unwrap_or_default());
        if !found.deny.is_empty() {
            toml::extend_list(&mut text, "deny", &found.deny);
        }
        found.commands.iter().for_each(|rule| toml::append_to_tables(&mut text, "command", &json!(rule)));
        Permissions::parse(PERMISSIONS, &text.body)?;
        let count = htx_core::text::counted(found.deny.len() + found.commands.len(), "denial");
        self.report.imported.push(format!("{from}: {count} -> {PERMISSIONS}"));
        self.workspace.stage_text(&real, Some(text.finish()))
    }
}
