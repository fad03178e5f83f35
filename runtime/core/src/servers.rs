//! The other MCP servers of a project.

use std::sync::LazyLock;

use crate::text::pattern;
use htx_spec::Mistakes;
use htx_spec::server::{Server, Servers};
use regex::Regex;
use serde_json::json;

use crate::sources::Sources;
use crate::{Project, declared};

pub const FILE: &str = ".higpertext/config/mcp_external.json";

/// Its name, and perhaps its default.
pub static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}"));

pub fn load(sources: &mut Sources) -> Result<Vec<Server>, Mistakes> {
    let text = sources.text(FILE)?.unwrap_or_default();
    Ok(Servers::parse(FILE, &text, |id| declared::unknown_assistant(id, sources))?.servers)
}

pub fn has_variable(text: &str) -> bool {
    text.contains("${") && VARIABLE.is_match(text)
}

/// Starting a program needs trust, and so does reaching an address ourselves or sending it a variable's value.
pub fn needs_trust(project: &Project, server: &Server) -> Option<String> {
    let reach =
        json!(Server { name: String::new(), proxy: None, timeout: None, assistants: Vec::new(), ..server.clone() });
    let spelled = reach.to_string().replacen(r#""name":"","#, "", 1);
    let is_risky =
        server.is_proxied() || server.command.is_some() || !server.native.is_empty() || has_variable(&spelled);
    // It runs outside the sandbox, so an edit to its script is a new program.
    let words: Vec<_> = server.command.iter().chain(&server.args).cloned().collect();
    let scripts = if server.is_proxied() { crate::execution::script_marks(project, &words) } else { String::new() };
    is_risky.then(|| format!("the server `{}` is {spelled}{scripts}", server.name))
}
