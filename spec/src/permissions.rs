//! `permissions.toml`, and the built-in path rules of `spec/rules/paths.toml`.

use serde::{Deserialize, Serialize};

pub use crate::commands::CommandRule;
use crate::{Document, Mistakes};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    /// Folders that may be read. Unset means the default; an empty list means none.
    pub read: Option<Vec<String>>,
    pub write: Option<Vec<String>>,
    pub deny: Vec<String>,
    /// Paths exempt from the built-in denials. `deny` still wins.
    pub allow: Vec<String>,
    #[serde(rename = "command")]
    pub commands: Vec<CommandRule>,
}

/// Ordered by strictness: of several rules that match, the greatest verdict decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl Permissions {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|permissions: &mut Self, document| {
            for (key, patterns) in [("deny", &permissions.deny), ("allow", &permissions.allow)] {
                check_patterns(patterns, key, document);
            }
            for (key, roots) in [("read", &permissions.read), ("write", &permissions.write)] {
                for (index, root) in roots.iter().flatten().enumerate() {
                    if root.trim().is_empty() || root.contains(['*', '?']) {
                        let message = format!("`{key}` lists folders, such as \"src\" or \"~/data\", not patterns.");
                        document.flag(&format!("{key}/{index}"), message);
                    }
                }
            }
            for (index, rule) in permissions.commands.iter_mut().enumerate() {
                let programs = || crate::builtin::programs(&crate::builtin::files()).unwrap_or_default();
                rule.check(&format!("command/{index}"), &programs, document);
            }
        })
    }
}

/// Flags each of `patterns` that is not a usable path pattern.
pub fn check_patterns(patterns: &[String], at: &str, document: &mut Document<'_>) {
    for (index, pattern) in patterns.iter().enumerate() {
        let problem = if pattern.trim().is_empty() {
            "it is empty".to_owned()
        } else if pattern.starts_with("${")
            || ["$HOME", "$env:", "%USERPROFILE%", "%APPDATA%"].iter().any(|name| pattern.starts_with(name))
        {
            "variables are not expanded, and `~` is the home folder".to_owned()
        } else if pattern.starts_with('!') {
            "patterns cannot be negated".to_owned()
        } else if pattern.trim_start_matches(['.', '/']).split('/').any(|part| part == ".." || part == ".") {
            "`.` and `..` can only stand at its start".to_owned()
        } else if let Err(error) = fast_glob::validate(pattern.replace('\\', "/")) {
            error.to_string()
        } else {
            continue;
        };
        document.flag(&format!("{at}/{index}"), format!("`{pattern}` is not a path pattern: {problem}."));
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PathRules {
    /// Neither read nor written.
    pub deny: Vec<PathRule>,
    /// Read, but never written by an agent.
    pub protect: Vec<PathRule>,
    /// Written only when a person agrees.
    pub confirm: Vec<PathRule>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PathRule {
    pub id: String,
    pub reason: String,
    pub patterns: Vec<String>,
    #[serde(default)]
    pub except: Vec<String>,
    /// Paths that the tests expect this rule to catch, and to let pass.
    #[serde(default, skip_serializing)]
    pub matches: Vec<String>,
    #[serde(default, skip_serializing)]
    pub passes: Vec<String>,
}

impl PathRules {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|rules: &mut Self, document| {
            for (key, group) in [("deny", &rules.deny), ("protect", &rules.protect), ("confirm", &rules.confirm)] {
                for (index, rule) in group.iter().enumerate() {
                    check_patterns(&rule.patterns, &format!("{key}/{index}/patterns"), document);
                    check_patterns(&rule.except, &format!("{key}/{index}/except"), document);
                }
            }
        })
    }
}

/// What a path pattern counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Anchor {
    /// The last part of a path, at any depth.
    Name,
    Project,
    Home,
    Filesystem,
}

/// The anchor of `pattern`, and its glob from there, less any ending that only says "all in this folder".
pub fn anchored(pattern: &str) -> (Anchor, String) {
    let text = pattern.trim().replace('\\', "/");
    let text = text.trim_end_matches('/');
    let has_folder = text.contains('/');
    let text = text.strip_suffix("/**/*").or_else(|| text.strip_suffix("/**")).unwrap_or(text);
    let text = text.strip_prefix("./").unwrap_or(text);
    let (anchor, glob) = match (text.strip_prefix('~'), text.strip_prefix("**/")) {
        (Some(rest), _) if rest.is_empty() || rest.starts_with('/') => (Anchor::Home, rest),
        (_, Some(name)) if !name.contains('/') => (Anchor::Name, name),
        _ if text == "." => (Anchor::Project, "*"),
        _ if std::path::Path::new(text).has_root() => (Anchor::Filesystem, text),
        _ => (if has_folder { Anchor::Project } else { Anchor::Name }, text),
    };
    (anchor, glob.to_owned())
}

/// The patterns that `pattern` stands for, with each `{a,b}` spelled out.
pub fn without_braces(pattern: &str) -> Vec<String> {
    let innermost = pattern.find('}').and_then(|close| Some((pattern[..close].rfind('{')?, close)));
    let innermost =
        innermost.filter(|(open, close)| pattern[*open..*close].contains(',') && pattern.matches('{').count() <= 10);
    let Some((open, close)) = innermost else { return vec![pattern.to_owned()] };
    let spelled = pattern[open + 1..close]
        .split(',')
        .map(|choice| format!("{}{choice}{}", &pattern[..open], &pattern[close + 1..]));
    spelled.flat_map(|pattern| without_braces(&pattern)).take(256).collect()
}
