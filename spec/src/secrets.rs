//! The rules that recognise secrets: `spec/rules/secrets*.toml`.

use serde::{Deserialize, Serialize};

use crate::{Document, Mistakes, is_default};

const ASSIGN: &str = r#"[\w.-]{0,30}["']?\s{0,3}(?::=|=>|[:=,])\s{0,3}["'\x60]?"#;

const NAME: &str = r"(?i:secret|passw(?:or)?d|token|(?:api|access|private|auth|signing|encryption)[_-]?key|credentials?)(?i:[_-]?(?:key|value|base))?";
const RANDOM: &str = r#"([A-Za-z0-9][\w+/=!@#%^&*~-]{11,200})(?:["'\x60\s,;<]|$)"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SecretRule {
    pub id: String,
    pub name: String,
    pub severity: Severity,
    /// The pattern is tried only near one of these.
    pub keywords: Vec<String>,
    /// And only on a line that has this character too.
    #[serde(skip_serializing_if = "is_default")]
    pub needs: Option<char>,
    /// Its one group is the secret.
    pattern: String,
    /// The least entropy of the secret, in bits for each character.
    #[serde(default, skip_serializing_if = "is_default")]
    pub entropy: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub multiline: bool,
    /// A match may end on the line after its keyword.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_line: bool,
    /// It judges by a name and by randomness, not by a known format.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guess: bool,
    #[serde(default, skip_serializing)]
    pub matches: Vec<String>,
    #[serde(default, skip_serializing)]
    pub passes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    rule: Vec<SecretRule>,
}

impl SecretRule {
    pub fn parse_all(file: &str, text: &str) -> Result<Vec<Self>, Mistakes> {
        let parsed = Document::toml(file, text)?.decode(|parsed: &mut File, document| {
            for (index, rule) in parsed.rule.iter().enumerate() {
                if rule.keywords.is_empty() || rule.matches.is_empty() || rule.passes.is_empty() {
                    document.flag(&format!("rule/{index}"), "a rule needs `keywords`, `matches` and `passes`.");
                }
            }
        })?;
        Ok(parsed.rule)
    }

    pub fn regex(&self) -> String {
        self.pattern.replace("<assign>", ASSIGN).replace("<name>", NAME).replace("<random>", RANDOM)
    }
}
