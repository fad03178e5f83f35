//! Command rules, and what is known of programs: `spec/rules/commands.toml` and `spec/rules/programs.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::permissions::Verdict;
use crate::{Document, Mistakes};

/// Stands in a word for text that is only known when the command runs.
pub const UNKNOWN: char = '\0';

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandRule {
    /// The program, its first operands in order, and options that may stand anywhere.
    pub prefix: Vec<String>,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// Options or globs, of which the command must have one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    /// The same, of which it must have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unless: Vec<String>,
    /// How many words that are no options must follow the program, which tells setting a value from asking for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub least_operands: Option<usize>,
    /// Command lines that it must and must not match, which are checked when it is loaded.
    #[serde(default, skip_serializing)]
    pub matches: Vec<String>,
    #[serde(default, skip_serializing)]
    pub passes: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandRules {
    /// A project's `allow` can lift these.
    pub default: Vec<CommandRule>,
    /// Ways for an agent to widen its own rights. Nothing lifts these.
    pub fixed: Vec<CommandRule>,
}

/// What a program does with its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Unknown,
    /// Shows or changes no file's content.
    Names,
    Reads,
    /// Reads, and goes into folders.
    Archives,
    Searches,
    Writes,
    Removes,
    /// Puts files back as git has them.
    Restores,
    /// Shows the changes under its operands, or all of them.
    Compares,
    /// Makes git track what is under its operands.
    Stages,
    /// Sets every change aside.
    Stashes,
    /// Changes modes or owners.
    Marks,
    Copies,
    Moves,
    /// Runs the rest of its arguments as a command.
    Wraps,
    /// The same, with more arguments from its input.
    Feeds,
    Finds,
    /// Runs its operands, joined, as shell code.
    Evaluates,
    Shell,
    Powershell,
    Cmd,
    Interpreter,
    Downloads,
    Patches,
}

/// Each list is a string of words.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// Other programs, or `PROGRAM SUBCOMMAND` pairs with `:` for the space, that are the same.
    pub names: String,
    pub role: Role,
    /// Options whose value is no file that it shows.
    pub text: String,
    /// Options whose value is a file that it writes.
    pub output: String,
    /// Options whose value is the folder that it works in.
    pub folder: String,
    /// Options whose value is code, or takes the place of the leading operand.
    pub code: String,
    /// Leading operands that are no files, such as a pattern.
    pub leading: usize,
    /// Options that give it another role.
    pub becomes: BTreeMap<String, Role>,
    /// Spellings of one option, each group joined by `=`.
    pub same: String,
    /// It goes into folders without being told to.
    pub recurses: bool,
    /// What it prints is meant to be given to `eval`.
    pub prints_setup: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Programs {
    program: Vec<Program>,
}

pub fn has_word(words: &str, word: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

/// `git` for `/usr/bin/Git.exe`, and `python` for `python3.12`.
pub fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    let name = [".exe", ".cmd", ".bat", ".com"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    let unversioned = name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    if ["python", "pip", "php", "ruby", "perl"].contains(&unversioned) { unversioned } else { name }.to_owned()
}

/// A line that a shell would split into exactly `words`.
pub fn shell_line(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect()
}

/// The option of a cluster such as `-am` that could take a value.
pub fn last_short_option(word: &str) -> Option<String> {
    word.chars().last().filter(|_| !word.starts_with("--")).map(|letter| format!("-{letter}"))
}

impl Programs {
    pub fn parse(file: &str, text: &str) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|_, _| ())
    }

    pub fn get(&self, name: &str) -> Option<&Program> {
        self.program.iter().find(|program| has_word(&program.names, name))
    }
}

impl Program {
    pub fn takes_value(&self, option: &str) -> bool {
        [&self.text, &self.output, &self.folder, &self.code].iter().any(|options| has_word(options, option))
    }
}

/// Whether the argument `given` sets `option`: alone, among other short ones, with a value, or cut short.
pub fn sets_option(given: &str, option: &str) -> bool {
    let name = given.split('=').next().unwrap_or(given);
    match (option.strip_prefix('-').filter(|letter| letter.len() == 1), name.strip_prefix('-')) {
        _ if option.contains('=') => given == option,
        (Some(letter), Some(letters)) if !letters.starts_with('-') => letters
            .split(|letter: char| !letter.is_ascii_alphabetic())
            .next()
            .is_some_and(|letters| letters.contains(letter)),
        _ => {
            name == option
                // Programs in Go take a long option with one dash or two.
                || (option.len() > 4 && name.strip_prefix('-') == Some(option))
                || (name.starts_with("--")
                    && name.len() > 4
                    && option.starts_with(name)
                    && !option[name.len()..].starts_with('-'))
        }
    }
}

/// How sure it is that a rule fits a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// It depends on a word that is not known yet.
    Perhaps,
    Yes,
}

/// A command line, sorted into options and operands.
pub struct Parsed<'a> {
    pub name: String,
    known: Option<&'a Program>,
    options: Vec<&'a str>,
    /// Each with whether it may be the value of an option that is not known.
    operands: Vec<(&'a str, bool)>,
    values: Vec<&'a str>,
}

impl<'a> Parsed<'a> {
    pub fn first_operand(&self) -> Option<&str> {
        self.operands.first().map(|(word, _)| *word)
    }

    pub fn new(argv: &'a [impl AsRef<str>], programs: &'a Programs) -> Self {
        let mut words = argv.iter().map(AsRef::as_ref);
        let name = program_name(words.next().unwrap_or_default());
        let mut parsed =
            Self { known: programs.get(&name), name, options: Vec::new(), operands: Vec::new(), values: Vec::new() };
        let (mut known, mut follows_option, mut has_ended) = (parsed.known, false, false);
        while let Some(word) = words.next() {
            let is_option = !has_ended && word.len() > 1 && word.starts_with('-');
            if is_option {
                has_ended = word == "--";
                parsed.options.push(word);
                let last_letter = last_short_option(word);
                let takes_value = known.is_some_and(|known| {
                    known.takes_value(word) || last_letter.is_some_and(|last| known.takes_value(&last))
                });
                parsed.values.extend(takes_value.then(|| words.next()).flatten());
            } else {
                if parsed.operands.is_empty() {
                    known = programs.get(&format!("{}:{word}", parsed.name)).or(known);
                }
                parsed.operands.push((word, follows_option && parsed.known.is_none()));
            }
            follows_option = is_option && !word.contains('=');
        }
        parsed
    }

    fn has_option(&self, option: &str) -> bool {
        let groups = self.known.iter().flat_map(|known| known.same.split_ascii_whitespace());
        let spellings =
            groups.filter(|group| group.split('=').any(|same| same == option)).flat_map(|group| group.split('='));
        let is_set = |option: &str| self.options.iter().any(|given| sets_option(given, option));
        let is_cluster = option.len() > 2 && option[1..].bytes().all(|letter| letter.is_ascii_alphabetic());
        is_set(option)
            || spellings.into_iter().any(is_set)
            || (is_cluster && option[1..].chars().all(|letter| self.has_option(&format!("-{letter}"))))
    }

    fn has(&self, wanted: &str) -> bool {
        let mut words = self.operands.iter().map(|(word, _)| word).chain(&self.values);
        // Paths are plain text here, so `*` crosses their slashes.
        let fits = |word: &&str| {
            fast_glob::glob_match(
                wanted.to_lowercase().replace('/', "\u{1}"),
                word.to_lowercase().replace('/', "\u{1}"),
            )
        };
        if wanted.starts_with('-') { self.has_option(wanted) } else { words.any(fits) }
    }
}

fn starts_with(operands: &[(&str, bool)], wanted: &[&String]) -> Fit {
    match (operands.split_first(), wanted.split_first()) {
        (_, None) => Fit::Yes,
        (None, _) => Fit::No,
        (Some(((word, may_be_value), rest)), Some((first, others))) => {
            let here = match word.split_once(UNKNOWN) {
                Some((known, _)) if first.starts_with(known) => starts_with(rest, others).min(Fit::Perhaps),
                None if word == first => starts_with(rest, others),
                _ => Fit::No,
            };
            if *may_be_value && here < Fit::Yes && operands.len() < 64 {
                here.max(starts_with(rest, wanted))
            } else {
                here
            }
        }
    }
}

impl CommandRule {
    pub fn new(prefix: Vec<String>, verdict: Verdict, reason: String) -> Self {
        Self {
            prefix,
            verdict,
            reason,
            with: Vec::new(),
            unless: Vec::new(),
            least_operands: None,
            matches: Vec::new(),
            passes: Vec::new(),
        }
    }

    pub fn fit(&self, command: &Parsed<'_>) -> Fit {
        let Some((program, rest)) = self.prefix.split_first() else { return Fit::No };
        // A plain name changes only by losing its version, as `python3` does.
        let may_be_respelled = program.starts_with(&command.name)
            || !program.bytes().all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == b'-');
        let is_program = *program == command.name
            || (program.contains(['*', '{']) && fast_glob::glob_match(program, &command.name))
            || (may_be_respelled && program_name(program) == command.name);
        if !is_program {
            return Fit::No;
        }
        let (options, operands): (Vec<_>, Vec<_>) = rest.iter().partition(|word| word.starts_with('-'));
        let has_rest = options.iter().all(|option| command.has_option(option))
            && (self.with.is_empty() || self.with.iter().any(|wanted| command.has(wanted)))
            && self.least_operands <= Some(command.operands.len())
            && !self.unless.iter().any(|unwanted| command.has(unwanted));
        if has_rest { starts_with(&command.operands, &operands) } else { Fit::No }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.verdict.as_str(), self.prefix.join(" "))
    }

    /// Mends a prefix that was written as one string, and flags what is wrong with the rule at `at`.
    pub(crate) fn check(&mut self, at: &str, programs: &dyn Fn() -> Programs, document: &mut Document<'_>) {
        if let [words] = self.prefix.as_slice() {
            self.prefix = words.split_whitespace().map(str::to_owned).collect();
        }
        self.prefix.iter_mut().for_each(|word| *word = word.trim().to_owned());
        if self.prefix.first().is_none_or(String::is_empty) {
            document.flag(
                &format!("{at}/prefix"),
                "`prefix` names a program and its first arguments, such as [\"git\", \"push\"].",
            );
        }
        if self.matches.is_empty() && self.passes.is_empty() {
            return;
        }
        let programs = programs();
        for (key, examples, must_fit) in [("matches", &self.matches, true), ("passes", &self.passes, false)] {
            let is_wrong = |line: &&String| {
                (self.fit(&Parsed::new(&line.split_whitespace().collect::<Vec<_>>(), &programs)) == Fit::Yes)
                    != must_fit
            };
            for line in examples.iter().filter(is_wrong) {
                document.flag(
                    &format!("{at}/{key}"),
                    format!(
                        "the rule {} `{line}`. Correct one of them.",
                        if must_fit { "does not match" } else { "matches" }
                    ),
                );
            }
        }
    }
}

impl CommandRules {
    pub fn parse(file: &str, text: &str, programs: &Programs) -> Result<Self, Mistakes> {
        Document::toml(file, text)?.decode(|rules: &mut Self, document| {
            for (key, group) in [("default", &mut rules.default), ("fixed", &mut rules.fixed)] {
                for (index, rule) in group.iter_mut().enumerate() {
                    rule.check(&format!("{key}/{index}"), &|| programs.clone(), document);
                    if rule.reason.is_empty() || rule.matches.is_empty() || rule.passes.is_empty() {
                        document.flag(
                            &format!("{key}/{index}"),
                            "a built-in rule needs a `reason`, `matches` and `passes`.",
                        );
                    }
                }
            }
        })
    }
}
