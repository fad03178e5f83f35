//! What PowerShell's and cmd's own commands do: `spec/rules/cmdlets.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::commands::has_word;
use crate::{Document, Mistakes};

/// Parameters with a value that any cmdlet may have. Each may be cut short, as every parameter may.
const COMMON: &str = "erroraction ea warningaction wa errorvariable ev outvariable ov encoding credential exclude";

/// What an argument is to a cmdlet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Slot {
    Path,
    Destination,
    /// A name beside the path, or one inside it.
    NewName,
    Name,
    /// Globs that narrow the path.
    Filter,
    Pattern,
    /// What it would otherwise be piped.
    Value,
    /// Those of the program that it starts.
    Arguments,
}

impl Slot {
    fn names(self) -> &'static str {
        match self {
            Self::Path => "path literalpath lp pspath filepath childpath uri",
            Self::Destination => "destination destinationpath",
            Self::NewName => "newname",
            Self::Name => "name",
            Self::Filter => "filter include",
            Self::Pattern => "pattern",
            Self::Value => "value inputobject command",
            Self::Arguments => "argumentlist args",
        }
    }
}

/// Names are in lower case, and each list is a string of words.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cmdlet {
    pub names: String,
    /// The POSIX command that does the same.
    pub like: String,
    /// What its unnamed arguments are, in order. The last takes any more.
    pub positions: Vec<Slot>,
    /// What it takes only by name.
    pub named: Vec<Slot>,
    /// Its other parameters that have a value.
    pub text: String,
    /// Its parameters, as options of `like`.
    pub options: BTreeMap<String, String>,
    pub takes_piped_paths: bool,
    /// It is a method of a file's object.
    pub acts_on_owner: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cmdlets {
    cmdlet: Vec<Cmdlet>,
}

impl Cmdlets {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|_, _| ())
    }

    pub fn get(&self, name: &str) -> Option<&Cmdlet> {
        self.cmdlet.iter().find(|cmdlet| has_word(&cmdlet.names, name))
    }
}

impl Cmdlet {
    fn has_slash_options(&self) -> bool {
        self.names.starts_with("cmd:") || self.names.starts_with("exe:")
    }

    /// The parameter that `word` names, less its sign.
    pub fn parameter_in<'w>(&self, word: &'w str) -> Option<&'w str> {
        let name = word.strip_prefix(if self.has_slash_options() { '/' } else { '-' })?.trim_start_matches('-');
        let is_path = name.split([':', '/']).any(|part| part.len() > 1) && name.split(':').next()?.contains(['/', '.']);
        (name.starts_with(char::is_alphabetic) && !is_path).then_some(name)
    }

    /// A name that one of its own switches shares is taken for that, so that the next word is still judged.
    fn is_among(&self, given: &str, names: &str) -> bool {
        let is_short_for = |name: &str| name.starts_with(given) && !self.has_slash_options();
        let mut switches = ["force", "confirm", "verbose", "debug"]
            .into_iter()
            .chain(self.options.keys().map(String::as_str).filter(|name| !has_word(&self.text, name)));
        has_word(names, given) || (names.split(' ').any(is_short_for) && !switches.any(is_short_for))
    }

    pub fn slot_named(&self, given: &str) -> Option<Slot> {
        let mut slots = self.positions.iter().chain(&self.named).copied();
        slots.find(|slot| match self.has_slash_options() {
            // As in `findstr /c:TEXT`.
            true => (*slot, given) == (Slot::Pattern, "c"),
            false => self.is_among(given, slot.names()),
        })
    }

    pub fn takes_value(&self, given: &str) -> bool {
        self.is_among(given, &self.text) || self.is_among(given, COMMON)
    }

    pub fn options_for<'s>(&'s self, given: &'s str) -> impl Iterator<Item = &'s str> {
        let is_posix_recursion =
            given == "recursive" || (given.contains('r') && given.chars().all(|letter| "rfvidap".contains(letter)));
        let is_meant = move |name: &str| match self.has_slash_options() {
            true => given.split('/').any(|part| part == name),
            // `rm -rf` is the POSIX program where PowerShell has no such alias.
            false => name.starts_with(given) || (name == "recurse" && is_posix_recursion),
        };
        self.options.iter().filter(move |(name, _)| is_meant(name)).map(|(_, option)| option.as_str())
    }
}
