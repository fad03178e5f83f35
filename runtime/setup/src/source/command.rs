//! `.higpertext/commands/NAME.md`, and its placeholders in each assistant's spelling.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use htx_core::builtin::ADAPTERS;
use htx_core::text::pattern;
use htx_spec::Mistakes;
use htx_spec::adapter::{Adapter, Syntax};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::front_matter::FrontMatter;
use super::{Audience, Native, Page, Table, list, slug};

pub const FOLDER: &str = ".higpertext/commands";
pub const ARGUMENTS: &str = "$ARGUMENTS";
static SHELL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)(^|[^`\w])!`([^`\n]+)`"));
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[1-9]([^0-9]|$)"));

pub struct Command {
    /// With the folders that give it a namespace.
    pub path: String,
    pub description: String,
    pub body: String,
    pub native: Native,
    pub audience: Audience,
    pub needs_trust: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Header {
    description: String,
    #[serde(deserialize_with = "list")]
    profiles: Vec<String>,
    #[serde(deserialize_with = "list")]
    assistants: Vec<String>,
    native: BTreeMap<String, Table>,
    #[serde(flatten)]
    loose: Table,
}

/// What `body` makes an assistant run by itself, in our spelling or its own.
pub fn programs_in(body: &str, owner: &str) -> Vec<String> {
    let syntaxes = ADAPTERS
        .iter()
        .flat_map(|adapter| &adapter.outputs)
        .filter_map(|output| output.syntax.shell.as_ref()?.split_once("COMMAND"));
    let mut programs: Vec<&str> =
        syntaxes.flat_map(|(open, close)| enclosed(body, open, close)).map(|(_, inside)| inside).collect();
    programs.sort_unstable();
    programs.dedup();
    programs.iter().map(|program| format!("{owner} runs `{program}`")).collect()
}

/// Each stretch of `text` from `open` to `close`, whole and without them. Braces nest.
fn enclosed<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let starts = text
        .match_indices(open)
        .filter(|(start, _)| !text[..*start].ends_with(|letter: char| letter == '`' || letter.is_alphanumeric()));
    starts.filter_map(move |(start, _)| {
        let (rest, mut depth) = (&text[start + open.len()..], 0_usize);
        let (end, _) = rest.char_indices().take(10_000).find(|(index, letter)| {
            let is_end = depth == 0 && rest[*index..].starts_with(close);
            depth = (depth + usize::from(*letter == '{' && close == "}")).saturating_sub(usize::from(*letter == '}'));
            is_end
        })?;
        Some((&text[start..start + open.len() + end + close.len()], &rest[..end]))
    })
}

/// A native command's body with our placeholders. What has no spelling in ours stays.
pub fn from_syntax(body: &str, syntax: &Syntax) -> String {
    let mut ours = body.to_owned();
    if let Some((open, close)) = syntax.shell.as_ref().and_then(|shell| shell.split_once("COMMAND")) {
        for (whole, inside) in enclosed(body, open, close).filter(|(_, inside)| !inside.contains(['`', '\n'])) {
            ours = ours.replace(whole, &format!("!`{inside}`"));
        }
    }
    syntax.arguments.as_ref().map_or_else(|| ours.clone(), |theirs| ours.replace(theirs, ARGUMENTS))
}

impl Command {
    pub fn parse(page: &Page<'_>) -> Result<Self, Mistakes> {
        let front = FrontMatter::parse(page.file, page.text)?;
        let (mut audience, mut native) = (Audience::default(), Native::default());
        let header = front.document(page.file).decode(|header: &mut Header, document| {
            audience = Audience::checked(&header.profiles, &header.assistants, page.names, document);
            native =
                Native::sorted(&header.native, &header.loose, |dialect| &dialect.command_keys, page.names, document);
        })?;
        let (body, owner) = (front.trimmed_body().to_owned(), format!("the command `{}`", page.name));
        let first_line = || {
            htx_core::text::shorten(body.lines().next().unwrap_or(page.name).trim_start_matches(['#', ' ']), 120)
                .replace(ARGUMENTS, "…")
        };
        let description = if header.description.is_empty() { first_line() } else { header.description };
        let needs_trust = [programs_in(&body, &owner), native.needing_trust(&owner, page.names)].concat();
        Ok(Self { path: page.name.to_owned(), description, body, native, audience, needs_trust })
    }

    fn spelled(&self, syntax: &Syntax) -> String {
        let shell = syntax.shell.as_deref().unwrap_or("(run `COMMAND` and use its output here)");
        let body = SHELL.replace_all(&self.body, |found: &Captures<'_>| {
            format!("{}{}", &found[1], shell.replacen("COMMAND", &found[2], 1))
        });
        let mut body =
            body.replace(ARGUMENTS, syntax.arguments.as_deref().unwrap_or("<the arguments that the user gave>"));
        if !syntax.numbered_arguments && self.body.contains('$') && NUMBERED.is_match(&self.body) {
            body += "\n\nOutside code, $1, $2 and so on above stand for the user's arguments, in order.";
        }
        body
    }

    /// The body for a reader that runs nothing by itself.
    pub fn in_words(&self) -> String {
        self.spelled(&Syntax { arguments: Some(ARGUMENTS.to_owned()), ..Syntax::default() })
    }

    /// What the templates of `adapter` are shown. `is_shadowed` says that a skill has its name.
    pub fn view(&self, adapter: &Adapter, syntax: &Syntax, is_shadowed: bool) -> Value {
        let (name, body, native) = (slug(&self.path), self.spelled(syntax), self.native.of(adapter));
        json!({"name": name, "path": self.path, "description": self.description, "body": body, "native": native, "is_shadowed": is_shadowed})
    }
}
