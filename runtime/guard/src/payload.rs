//! An assistant's payload in neutral terms.

use std::path::Path;

use htx_core::{Failure, Result};
use htx_spec::hooks::{Action, Language, NativeTool, Protocol};
use htx_spec::tool::Access;
use serde_json::Value;

use crate::Judge;
use crate::judge::Search;

pub fn field<'a>(payload: &'a Value, pointers: &[String]) -> &'a Value {
    pointers.iter().find_map(|pointer| payload.pointer(pointer)).unwrap_or(&Value::Null)
}

/// A call of one of the assistant's tools.
pub struct ToolUse {
    pub tool: String,
    pub input: Value,
    native: NativeTool,
    /// The command line, or the paths.
    pub subjects: Vec<String>,
}

fn strings(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        other => Vec::from_iter(other.as_str().map(str::to_owned)),
    }
}

/// What an unknown tool's input calls a path or a file.
fn path_like(value: &Value) -> Vec<String> {
    let is_path = |key: &str| ["path", "file"].iter().any(|word| key.to_lowercase().contains(word));
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| if is_path(key) { strings(value) } else { path_like(value) })
            .collect(),
        Value::Array(items) => items.iter().flat_map(path_like).collect(),
        _ => Vec::new(),
    }
}

/// The files that a patch changes, in either of the forms that models write.
pub fn patched_paths(patch: &str) -> Vec<String> {
    let marks = [
        "*** Add File: ",
        "*** Update File: ",
        "*** Delete File: ",
        "*** Move to: ",
        "+++ b/",
        "--- a/",
        "rename from ",
        "rename to ",
    ];
    let named = patch.lines().filter_map(|line| marks.iter().find_map(|mark| line.trim_start().strip_prefix(mark)));
    named.filter_map(|name| name.split('\t').next()).map(|name| name.trim().to_owned()).collect()
}

impl ToolUse {
    pub fn read(protocol: &Protocol, payload: &Value) -> Result<Self> {
        let tool =
            field(payload, &protocol.tool).as_str().ok_or_else(|| Failure::invalid("the payload names no tool"))?;
        // Some send the input as JSON inside a string.
        let given = field(payload, &protocol.input);
        let input = given
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
            .filter(Value::is_object)
            .unwrap_or_else(|| given.clone());
        let mut native = protocol.tools.get(tool).cloned().unwrap_or_default();
        let mut subjects: Vec<_> = native.on.iter().flat_map(|key| strings(&input[key])).collect();
        let patch = native.patch.as_ref().and_then(|key| input.as_str().or(input[key].as_str()));
        subjects.extend(patch.into_iter().flat_map(patched_paths));
        match native.does {
            Action::Other => subjects = path_like(&input),
            // Each word of a list is one argument.
            Action::Shell if subjects.len() > 1 => {
                (subjects, native.language) = (vec![htx_spec::commands::shell_line(&subjects)], Language::Bash)
            }
            _ => {}
        }
        Ok(Self { tool: tool.to_owned(), input, native, subjects })
    }

    pub fn action(&self) -> Action {
        self.native.does
    }

    fn text(&self, key: Option<&String>) -> Option<&str> {
        self.input[key?].as_str().filter(|text| !text.is_empty())
    }

    /// Where a command runs, when the assistant is in `folder`.
    pub fn folder(&self, folder: &Path) -> std::path::PathBuf {
        self.text(self.native.folder.as_ref())
            .map_or_else(|| folder.to_owned(), |own| htx_core::project::joined(folder, own))
    }

    pub fn judge(&self, judge: &mut Judge<'_>, folder: &Path) -> Result<()> {
        let action = self.action();
        if self.subjects.is_empty() && matches!(action, Action::Shell | Action::Read | Action::Write) {
            return Err(Failure::invalid(format!(
                "the input of `{}` has no command or path where htx expects one",
                self.tool
            )));
        }
        let everywhere = Vec::from_iter((self.subjects.is_empty() && action == Action::Search).then(|| ".".to_owned()));
        // A tool that is not known is taken at its name.
        let seems_to_write = ["write", "edit", "create", "delete", "move", "replace", "remove"]
            .iter()
            .any(|word| self.tool.to_lowercase().contains(word));
        for subject in self.subjects.iter().chain(&everywhere) {
            match action {
                Action::Shell => judge.command_line(subject, self.native.language, &self.folder(folder)),
                Action::Write => judge.path(folder, subject, Access::Write),
                Action::Other if seems_to_write => judge.path(folder, subject, Access::Write),
                Action::Search => {
                    let include = Vec::from_iter(self.text(self.native.glob.as_ref()).map(str::to_owned));
                    let patterns = Vec::from_iter(self.text(self.native.pattern.as_ref()).map(str::to_owned));
                    judge.search(
                        folder,
                        subject,
                        &Search { patterns, include, obeys_ignores: true, ..Search::default() },
                    );
                }
                Action::Read | Action::List | Action::Other => {
                    judge.glob(folder, subject, false).iter().for_each(|path| judge.path(folder, path, Access::Read))
                }
                Action::Plan => {}
            }
        }
        Ok(())
    }
}
