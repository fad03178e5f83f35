//! A command's options, values and operands.

use std::sync::LazyLock;

use htx_core::builtin::PROGRAMS;
use htx_spec::commands::{Program, Role, has_word, last_short_option, program_name, sets_option};

use super::words::Word;
use crate::judge::Search;

static UNLISTED: LazyLock<Program> = LazyLock::new(Program::default);
/// With any program, these name a file that it uses without showing it, or one that it passes over.
pub const UNSHOWN_FILES: &str =
    "--env-file --dotenv --exclude --ignore --ignore-pattern --exclude-dir --identity-file --kubeconfig";

/// A command's arguments, sorted.
pub(super) struct Invocation<'w> {
    pub name: String,
    pub known: &'static Program,
    pub role: Role,
    pub options: Vec<&'w str>,
    /// Each option that has a value.
    pub values: Vec<(String, Word)>,
    pub operands: Vec<&'w Word>,
    /// From the first operand on.
    pub rest: &'w [Word],
}

impl<'w> Invocation<'w> {
    pub fn new(argv: &'w [Word]) -> Self {
        let name = program_name(&argv[0].text);
        let known = PROGRAMS.get(&name).unwrap_or(&UNLISTED);
        let mut call = Self {
            name,
            known,
            role: known.role,
            options: Vec::new(),
            values: Vec::new(),
            operands: Vec::new(),
            rest: &[],
        };
        let (mut words, mut has_ended, mut may_be_subcommand) = (argv.iter().enumerate().skip(1), false, true);
        while let Some((index, word)) = words.next() {
            let text = word.text.as_str();
            if text == "--" && !has_ended {
                has_ended = true;
            } else if !has_ended && text.len() > 1 && text.starts_with('-') {
                call.options.push(text);
                let last_letter = last_short_option(text);
                let takes_value = |option: &String| call.known.takes_value(option) || has_word(UNSHOWN_FILES, option);
                match (text.split_once('='), [text.to_owned()].into_iter().chain(last_letter).find(takes_value)) {
                    (Some((option, value)), _) => call.values.push((option.to_owned(), word.with_text(value))),
                    (None, Some(option)) => call.values.extend(words.next().map(|(_, value)| (option, value.clone()))),
                    (None, None) => call.values.extend(
                        text.get(..2)
                            .filter(|short| text.len() > 2 && call.known.takes_value(short))
                            .map(|short| (short.to_owned(), word.with_text(&text[2..]))),
                    ),
                }
            } else if let Some(inner) =
                std::mem::take(&mut may_be_subcommand).then(|| PROGRAMS.get(&format!("{}:{text}", call.name))).flatten()
            {
                let folders = call
                    .values
                    .extract_if(.., |(option, _)| has_word(&call.known.folder, option))
                    .map(|(_, value)| (String::new(), value))
                    .collect();
                (call.known, call.role, call.values, call.options) = (inner, inner.role, folders, Vec::new());
            } else {
                call.rest = if call.operands.is_empty() { &argv[index..] } else { call.rest };
                call.operands.push(word);
                // What follows belongs to the command or the script that it runs.
                has_ended |= matches!(call.role, Role::Wraps | Role::Feeds | Role::Evaluates | Role::Interpreter)
                    || call.name == "sh"
                    || call.name == "bash";
            }
        }
        call.role =
            call.known.becomes.iter().rfind(|(option, _)| call.has(option)).map_or(call.role, |(_, role)| *role);
        call
    }

    pub fn has(&self, options: &str) -> bool {
        options.split(' ').any(|option| self.options.iter().any(|given| sets_option(given, option)))
    }

    pub fn values_of<'s>(&'s self, options: &'s str) -> impl Iterator<Item = &'s Word> {
        self.values.iter().filter(|(option, _)| has_word(options, option)).map(|(_, value)| value)
    }

    pub fn texts_of(&self, options: &str) -> Vec<String> {
        self.values_of(options).map(|value| value.text.clone()).collect()
    }

    /// The operands that are files.
    pub fn files(&self) -> &[&'w Word] {
        let leading = if self.values_of(&self.known.code).next().is_some() { 0 } else { self.known.leading };
        self.operands.get(leading..).unwrap_or_default()
    }

    pub fn search(&self) -> Search {
        let mut patterns = self.texts_of(&self.known.code);
        patterns.extend(self.operands.first().filter(|_| patterns.is_empty()).map(|pattern| pattern.text.clone()));
        patterns.retain(|_| !self.has("-v --invert-match -f"));
        let (exclude, include): (Vec<_>, Vec<_>) =
            self.texts_of("--include -g --glob --iglob").into_iter().partition(|glob| glob.starts_with('!'));
        let exclude =
            exclude.iter().map(|glob| glob[1..].to_owned()).chain(self.texts_of("--exclude --exclude-dir")).collect();
        let include =
            include.into_iter().chain(self.texts_of("-t --type").iter().map(|kind| format!("*.{kind}"))).collect();
        let obeys_ignores = self.known.recurses && !self.has("-u --no-ignore --unrestricted --no-index");
        Search {
            patterns,
            include,
            exclude,
            obeys_ignores,
            skips_hidden: obeys_ignores && self.name != "git" && !self.has("--hidden"),
        }
    }

    pub fn recurses(&self) -> bool {
        self.known.recurses || self.has("-r -R --recursive") || (self.role == Role::Copies && self.has("-a --archive"))
    }
}
