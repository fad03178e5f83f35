//! A native file may be private, and its sources will be committed: no secret may cross over.

use std::sync::LazyLock;

use htx_core::secrets::{DETECTOR, Rules};
use htx_core::text::pattern;
use regex::{Captures, Regex};
use serde_json::json;

use crate::source::server::{Server, has_variable};
use crate::source::slug;

const SECRET_WORDS: &str = "token|secret|pass|pwd|auth|credential|cookie|key|_pat$|dsn|webhook|headers";

static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("(?i){SECRET_WORDS}")));
/// A password in an address, or the value of a telling name in a query, a flag or a header.
static EMBEDDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?i)(://[^/:@\s]*:)([^@\s]+)(@)|((?:{SECRET_WORDS})[\w-]*(?:=|:\s+)(?:Bearer |Basic )?)([^&\s]+)()"
    ))
});

/// Replaces each secret by a variable, and returns the variables' names.
pub fn replace_with_variables(server: &mut Server) -> Vec<String> {
    let (mut names, prefix) = (Vec::<String>::new(), server.name.clone());
    let mut hide = |text: &mut String, label: &str, is_named_secret: bool| {
        let mut variable = |wanted: String| {
            let wanted = slug(&wanted).to_uppercase().replace('-', "_");
            let name = if names.contains(&wanted) { format!("{wanted}_{}", names.len()) } else { wanted };
            names.push(name.clone());
            format!("${{{name}}}")
        };
        let is_setting = text.is_empty()
            || ["true", "false", "0", "1", "none"].contains(&text.as_str())
            || text.starts_with(['/', '.', '~']);
        if is_named_secret && let Some((reference, _)) = text.split_once(":-").filter(|_| has_variable(text)) {
            *text = format!(
                "{}{}",
                reference.split("${").next().unwrap_or_default(),
                variable(reference.rsplit("${").next().unwrap_or(label).to_owned())
            );
        }
        if text.contains("://") {
            let is_token = |part: &str| {
                part.len() >= 20
                    && !part.contains(['.', '@', '=', '$'])
                    && htx_core::secrets::looks_random(part.as_bytes())
            };
            let parts = text
                .split('/')
                .map(|part| if is_token(part) { variable(format!("{prefix} secret")) } else { part.to_owned() });
            *text = parts.collect::<Vec<_>>().join("/");
        }
        if is_named_secret && !is_setting && !has_variable(text) {
            let scheme = ["Bearer ", "Basic "].into_iter().find(|scheme| text.starts_with(scheme)).unwrap_or_default();
            *text = format!("{scheme}{}", variable(label.to_owned()));
        }
        for secret in DETECTOR.find(text.as_bytes(), Rules::All).into_iter().rev() {
            text.replace_range(
                text.floor_char_boundary(secret.span.start)..text.ceil_char_boundary(secret.span.end),
                &variable(format!("{prefix} secret")),
            );
        }
        let hidden = EMBEDDED.replace_all(text, |found: &Captures<'_>| match found.extract() {
            (whole, [_, value, _]) if has_variable(value) => whole.to_owned(),
            (_, [before, _, after]) => format!("{before}{}{after}", variable(format!("{prefix} secret"))),
        });
        *text = hidden.into_owned();
    };
    for (name, value) in &mut server.env {
        hide(value, name, SECRET_NAME.is_match(name));
    }
    for (name, value) in &mut server.headers {
        hide(value, &format!("{prefix} {name}"), SECRET_NAME.is_match(name));
    }
    let (mut previous, is_mysql) = (
        String::new(),
        server.command.iter().chain(&server.args).any(|word| word.contains("mysql") || word.contains("mariadb")),
    );
    for word in server.args.iter_mut().chain(&mut server.url) {
        let follows_flag = previous.starts_with('-')
            && !previous.contains('=')
            && SECRET_NAME.is_match(&previous)
            && !word.starts_with('-');
        let label = format!("{prefix} {previous}");
        previous.clone_from(word);
        if let Some(password) = word.strip_prefix("-p").filter(|rest| is_mysql && !rest.is_empty()) {
            let mut password = password.to_owned();
            hide(&mut password, &format!("{prefix} password"), true);
            *word = format!("-p{password}");
        }
        hide(word, &label, follows_flag);
    }
    names
}

/// Drops an assistant's own settings if they may hold a secret. Returns whether all were kept.
pub fn keep_clean_settings(server: &mut Server) -> bool {
    let is_clean = !SECRET_NAME.is_match(&json!(server.native).to_string());
    server.native.retain(|_, _| is_clean);
    is_clean
}
