//! Quotes, variables, substitutions, braces and globs.

use std::path::Path;

use htx_core::project::{slashed, user_home};
use htx_spec::commands::UNKNOWN;
use tree_sitter::Node;

use super::{Shell, Stream, named_children};

const LONGEST_WORD: usize = 2 << 20;
/// Stands for a space that splits a word, as one from an unquoted variable does.
const SPLIT: char = '\u{1}';

#[derive(Clone, Default)]
pub struct Word {
    pub text: String,
    /// It has an unquoted wildcard or brace.
    pub expands: bool,
    /// Paths that an unknown part of it may be.
    pub names: Vec<String>,
    /// The programs whose output is in it.
    pub makers: Vec<String>,
    /// It is one of another word's `names`, and may not be passed at all.
    pub is_possible: bool,
    /// `<(…)`: `text` is the content, not the name.
    pub is_pipe: bool,
    /// It came from a glob that takes in everything in this folder.
    pub all_of: Option<String>,
}

impl Word {
    pub fn of(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown() -> Self {
        Self::of(UNKNOWN)
    }

    pub fn with_text(&self, text: &str) -> Self {
        Self { text: text.to_owned(), ..self.clone() }
    }

    pub fn from_stream(stream: Stream) -> Self {
        let text = stream.text.map_or_else(|| UNKNOWN.into(), |text| text.trim_end_matches('\n').to_owned());
        Self { text, names: stream.names, makers: stream.makers, ..Self::default() }
    }

    pub fn into_stream(self) -> Stream {
        Stream { text: Some(self.text.replace(SPLIT, " ")), names: self.names, makers: self.makers }
    }

    pub fn push(&mut self, next: Self) {
        self.text += if self.text.len() + next.text.len() > LONGEST_WORD { "\0" } else { &next.text };
        (self.expands, self.is_pipe, self.is_possible) =
            (self.expands || next.expands, self.is_pipe || next.is_pipe, self.is_possible || next.is_possible);
        self.all_of = self.all_of.take().or(next.all_of);
        self.names.extend(next.names);
        self.makers.extend(next.makers);
    }

    fn quoted(self) -> Self {
        Self { text: self.text.replace(SPLIT, " "), expands: false, ..self }
    }

    fn unquoted(self) -> Self {
        Self { expands: self.text.contains(['*', '?']), text: self.text.replace(char::is_whitespace, "\u{1}"), ..self }
    }

    /// The arguments that it becomes when it is split at spaces, followed by those that it may stand for.
    pub fn split(&self, is_separator: fn(char) -> bool) -> Vec<Self> {
        let pieces = self
            .text
            .split(is_separator)
            .filter(|piece| !piece.is_empty() || self.text.is_empty())
            .map(|piece| self.with_text(piece));
        pieces.chain(self.names.iter().map(|name| Self { is_possible: true, ..Self::of(name) })).collect()
    }
}

/// Takes out each backslash that stands before one of `special`, or before anything if that is empty.
fn unescaped(text: &str, special: &str) -> String {
    let (mut plain, mut letters) = (String::new(), text.chars().peekable());
    while let Some(letter) = letters.next() {
        plain.push(
            letters.next_if(|next| letter == '\\' && (special.is_empty() || special.contains(*next))).unwrap_or(letter),
        );
    }
    plain
}

/// The text of `$'…'` or of a `printf` format.
pub fn with_escapes(text: &str) -> String {
    let mut pieces = text.split('\\');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |plain, piece| {
        let number = |skip: usize, digits: usize, radix: u32| {
            let length = piece.get(skip..)?.chars().take(digits).take_while(|digit| digit.is_digit(radix)).count();
            Some((char::from_u32(u32::from_str_radix(&piece[skip..skip + length], radix).ok()?)?, skip + length))
        };
        let escape = match piece.chars().next() {
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('x') => number(1, 2, 16),
            Some('u') => number(1, 4, 16),
            _ => number(0, 3, 8),
        };
        escape.map_or_else(|| plain.clone() + piece, |(letter, used)| format!("{plain}{letter}{}", &piece[used..]))
    })
}

impl Shell<'_, '_> {
    /// The arguments that `nodes` become.
    pub(super) fn arguments(&mut self, nodes: &[Node<'_>], source: &str) -> Vec<Word> {
        let mut arguments = Vec::new();
        for node in nodes {
            for word in self.word(*node, source).split(|letter| letter == SPLIT) {
                if !word.expands || word.is_pipe {
                    arguments.push(word);
                    continue;
                }
                for pattern in htx_spec::permissions::without_braces(&word.text) {
                    arguments.extend(self.matching(&word, &pattern, false));
                }
            }
        }
        arguments
    }

    /// `word` as each path that matches `pattern`.
    pub(super) fn matching(&self, word: &Word, pattern: &str, as_on_windows: bool) -> Vec<Word> {
        let (folder, last) = pattern
            .trim_end_matches('/')
            .rsplit_once('/')
            .map_or((".".to_owned(), pattern), |(folder, last)| (format!("{folder}/"), last));
        let takes_all = ["*", "**", ".*", "*/", ".[!.]*", ".??*"].contains(&last) || (as_on_windows && last == "*.*");
        let all_of = takes_all.then_some(folder).or_else(|| word.all_of.clone());
        let paths = self.judge.glob(&self.state.folder, pattern, as_on_windows);
        paths.iter().map(|path| Word { all_of: all_of.clone(), ..word.with_text(path) }).collect()
    }

    /// A hook has the environment that the assistant gives its shell.
    pub(super) fn inherited(&self, name: &str) -> Option<String> {
        let is_one_path = |value: &String| Path::new(value).is_absolute() && std::env::split_paths(value).count() == 1;
        match name {
            "PWD" if !self.state.is_lost => Some(slashed(&self.state.folder).into_owned()),
            "HOME" => user_home().map(|home| slashed(home).into_owned()),
            "IFS" => Some(" ".to_owned()),
            "TMPDIR" | "SHELL" | "EDITOR" | "PAGER" | "USER" => std::env::var(name).ok(),
            _ => std::env::var(name).ok().filter(is_one_path).map(|path| slashed(Path::new(&path)).into_owned()),
        }
    }

    pub(super) fn word(&mut self, node: Node<'_>, source: &str) -> Word {
        let text = &source[node.byte_range()];
        self.deeper(|shell| match node.kind() {
            "raw_string" => Word::of(text.get(1..text.len().saturating_sub(1)).unwrap_or_default()),
            "ansi_c_string" => Word::of(with_escapes(text.get(2..text.len().saturating_sub(1)).unwrap_or_default())),
            "string" => shell.interpolated(node, source, 1).quoted(),
            "heredoc_body" => shell.interpolated(node, source, 0).quoted(),
            "simple_expansion" | "expansion" => shell.variable(node, source).unquoted(),
            "command_substitution" => Word::from_stream(shell.run(node, source, &Stream::default(), &[])).unquoted(),
            "process_substitution" => {
                Word { is_pipe: true, ..Word::from_stream(shell.run(node, source, &Stream::default(), &[])) }
            }
            "arithmetic_expansion" => {
                shell.run(node, source, &Stream::default(), &[]);
                Word::of("1")
            }
            "concatenation" | "command_name" | "translated_string" | "array" => {
                named_children(node).into_iter().fold(Word::default(), |mut whole, part| {
                    whole.push(shell.word(part, source));
                    whole.text.extend((node.kind() == "array").then_some(SPLIT));
                    whole
                })
            }
            _ => {
                let home = shell.inherited("HOME");
                let in_home = text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')).zip(home);
                let plain = in_home.map_or_else(|| unescaped(text, ""), |(rest, home)| home + &unescaped(rest, ""));
                Word { expands: text.contains(['*', '?', '[', '{']) && !text.contains('\\'), ..Word::of(plain) }
            }
        })
    }

    /// Text with substitutions in it, less `edge` bytes of quote at each end.
    fn interpolated(&mut self, node: Node<'_>, source: &str, edge: usize) -> Word {
        let (mut whole, mut from) = (Word::default(), node.start_byte() + edge);
        let literal = |from: usize, to: usize| {
            Word::of(unescaped(source.get(from..to).unwrap_or_default(), if edge > 0 { "\"$`\\" } else { "$`" }))
        };
        for part in named_children(node).into_iter().filter(|part| !part.kind().ends_with("_content")) {
            // The grammar counts the spaces before a substitution as part of it.
            let start = part.end_byte() - source[part.byte_range()].trim_start().len();
            whole.push(literal(from, start));
            whole.push(self.word(part, source));
            from = part.end_byte();
        }
        whole.push(literal(from, node.end_byte() - edge));
        whole
    }

    fn variable(&mut self, node: Node<'_>, source: &str) -> Word {
        let parts = named_children(node);
        let Some((name, rest)) = parts.split_first() else { return Word::unknown() };
        let mut fallback = Word::default();
        rest.iter().for_each(|part| fallback.push(self.word(*part, source)));
        let operator = source[name.end_byte()..node.end_byte()].trim_start_matches(':').chars().next();
        let name = source[name.byte_range()].split('[').next().unwrap_or_default();
        match (self.state.variables.get(name).cloned().or_else(|| self.inherited(name).map(Word::of)), operator) {
            (Some(value), None | Some('}' | '-' | '=' | '?')) => value,
            (None, Some('-' | '=')) => fallback,
            _ => Word::unknown(),
        }
    }
}
