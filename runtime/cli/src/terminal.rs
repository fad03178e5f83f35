//! Talking to the person. A closed pipe, as under `| head`, is no error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

pub fn say(text: impl Display) {
    let _ = writeln!(io::stdout().lock(), "{text}");
}

pub fn complain(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{text}");
}

pub fn warn_all(warnings: &[String]) {
    warnings.iter().for_each(|warning| complain(format_args!("warning: {warning}")));
}

/// Rows of two columns, aligned.
pub fn table(rows: &[(String, String)]) {
    let width = rows.iter().map(|(first, _)| first.chars().count()).max().unwrap_or(0);
    rows.iter().for_each(|(first, second)| say(format!("  {first:width$}  {second}").trim_end()));
}

/// `None` where there is no terminal to ask on.
pub fn agrees(question: &str) -> Option<bool> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return None;
    }
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// What a suggested command needs to act on the same layer.
pub fn layer_flag(engine: &htx_core::Engine) -> &'static str {
    if engine.project.personal.is_some() { " --global" } else { "" }
}
