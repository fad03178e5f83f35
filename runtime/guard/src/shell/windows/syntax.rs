//! The pipelines and words of a PowerShell or cmd line. Expressions stay flat, since only their commands matter.
//!
//! Both tree-sitter grammars of PowerShell fail on everyday lines such as `git diff -- src`, so this reads them itself.

use std::iter::Peekable;
use std::str::Chars;

/// Each level takes room on the stack.
const DEEPEST: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    PowerShell,
    Cmd,
}

pub type Script = Vec<Pipeline>;
pub type Pipeline = Vec<Vec<Token>>;

pub enum Token {
    Word(Vec<Part>),
    Comma,
    /// What stands before it gets the value of what follows.
    Assign,
    /// The next word is a file.
    Redirect {
        writes: bool,
    },
}

pub enum Part {
    Bare(String),
    Quoted(String),
    Variable(String),
    /// `(…)`, `$(…)` or `@(…)`.
    Group(Script),
    /// `{…}` or `@{…}`.
    Block(Script),
}

/// What could be read of `source`, and whether that is all of it.
pub fn parse(source: &str, dialect: Dialect) -> (Script, bool) {
    // PowerShell takes a word processor's quotes and dashes for plain ones.
    let plain = source.replace(['‘', '’', '‚', '‛'], "'").replace(['“', '”', '„'], "\"").replace(['–', '—', '―'], "-");
    let mut reader = Reader { rest: plain.chars().peekable(), dialect, depth: 0, is_whole: true };
    (reader.script(None), reader.is_whole)
}

struct Reader<'s> {
    rest: Peekable<Chars<'s>>,
    dialect: Dialect,
    depth: usize,
    is_whole: bool,
}

fn add_bare(parts: &mut Vec<Part>, letter: char) {
    match parts.last_mut() {
        Some(Part::Bare(text)) => text.push(letter),
        _ => parts.push(Part::Bare(letter.into())),
    }
}

fn add_quoted(parts: &mut Vec<Part>, letter: char) {
    match parts.last_mut() {
        Some(Part::Quoted(text)) => text.push(letter),
        _ => parts.push(Part::Quoted(letter.into())),
    }
}

impl Reader<'_> {
    fn is_powershell(&self) -> bool {
        self.dialect == Dialect::PowerShell
    }

    fn take(&mut self, wanted: &str) -> bool {
        let mut ahead = self.rest.clone();
        let is_next = wanted.chars().all(|letter| ahead.next() == Some(letter));
        if is_next {
            self.rest = ahead;
        }
        is_next
    }

    /// The text before `end`, which is taken too.
    fn until(&mut self, end: &str) -> String {
        let mut text = String::new();
        while !self.take(end) {
            let Some(letter) = self.rest.next() else {
                self.is_whole = false;
                break;
            };
            text.push(letter);
        }
        text
    }

    fn script(&mut self, closing: Option<char>) -> Script {
        let (mut script, mut pipeline, mut stage) = (Script::new(), Pipeline::new(), Vec::new());
        if self.depth == DEEPEST {
            (self.is_whole, self.rest) = (false, "".chars().peekable());
        }
        self.depth += 1;
        loop {
            let is_continued = matches!(stage.last(), Some(Token::Comma | Token::Assign))
                || (stage.is_empty() && !pipeline.is_empty());
            while self.rest.next_if(|next| next.is_whitespace() && (is_continued || !"\r\n".contains(*next))).is_some()
            {
            }
            let next = self.rest.peek().copied();
            let starts_command = matches!(stage.last(), None | Some(Token::Assign));
            let separators: &[&str] = match (self.is_powershell(), starts_command) {
                (true, true) => &["&&", "||", ";", "\n", "\r"],
                (true, false) => &["&&", "||", ";", "\n", "\r", "&"],
                (false, _) => &["&&", "||", "&", "\n", "\r"],
            };
            let has_ended = next.is_none() || (next == closing && self.rest.next().is_some());
            if has_ended || separators.iter().any(|separator| self.take(separator)) {
                pipeline.extend(Some(std::mem::take(&mut stage)).filter(|stage| !stage.is_empty()));
                script.extend(Some(std::mem::take(&mut pipeline)).filter(|pipeline| !pipeline.is_empty()));
            } else if self.take("|") {
                // A line may start with the bar that continues the one before.
                pipeline =
                    if pipeline.is_empty() && stage.is_empty() { script.pop().unwrap_or_default() } else { pipeline };
                pipeline.extend(Some(std::mem::take(&mut stage)).filter(|stage| !stage.is_empty()));
            } else {
                let token = self.token(&stage, closing);
                stage.extend(token);
            }
            if has_ended {
                (self.depth, self.is_whole) = (self.depth - 1, self.is_whole && next == closing);
                return script;
            }
        }
    }

    /// Takes at least one character. `None` for what means nothing, such as a comment.
    fn token(&mut self, before: &[Token], closing: Option<char>) -> Option<Token> {
        let escape = if self.is_powershell() { '`' } else { '^' };
        if ["\n", "\r\n"].iter().any(|end| self.take(&format!("{escape}{end}"))) {
            return None;
        }
        if self.is_powershell() {
            let is_target = |token: &Token| matches!(token, Token::Word(parts) if is_assignable(parts));
            let may_assign = matches!(before, [only] | [_, only] if is_target(only) && before.iter().all(is_target));
            if self.take("<#") {
                self.until("#>");
                return None;
            } else if self.take("#") {
                while self.rest.next_if(|next| !"\r\n".contains(*next)).is_some() {}
                return None;
            } else if self.take("&") {
                return Some(Token::Word(vec![Part::Bare("&".to_owned())]));
            } else if self.take(",") {
                return Some(Token::Comma);
            } else if (may_assign || before.len() == 1) && ["=", "+="].iter().any(|sign| self.take(sign))
                || (may_assign && self.take("in "))
            {
                return Some(Token::Assign);
            }
        }
        if ["1>", "2>", "3>", "4>", "5>", "6>", "*>", ">"].iter().any(|sign| self.take(sign)) {
            self.take(">");
            let is_merge = self.take("&1") || self.take("&2");
            return (!is_merge).then_some(Token::Redirect { writes: true });
        }
        if self.take("<") {
            return Some(Token::Redirect { writes: false });
        }
        let parts = self.word(before.is_empty(), closing);
        if parts.is_empty() {
            self.rest.next();
            self.is_whole = false;
        }
        (!parts.is_empty()).then_some(Token::Word(parts))
    }

    fn word(&mut self, is_first: bool, closing: Option<char>) -> Vec<Part> {
        let mut parts = Vec::new();
        while let Some(letter) = self.rest.peek().copied() {
            let ends = match self.dialect {
                Dialect::PowerShell => {
                    let is_after_value =
                        matches!(parts.last(), Some(Part::Variable(_) | Part::Group(_) | Part::Quoted(_)));
                    ";|&,)}".contains(letter)
                        || (is_first && letter == '=' && !parts.is_empty())
                        || (is_after_value && letter == '>')
                }
                Dialect::Cmd => "|&<>".contains(letter) || Some(letter) == closing,
            };
            if ends || letter.is_whitespace() {
                break;
            }
            self.rest.next();
            match (self.dialect, letter) {
                (Dialect::PowerShell, _) => self.powershell_part(letter, &mut parts),
                (Dialect::Cmd, '^') => self.rest.next().into_iter().for_each(|next| add_quoted(&mut parts, next)),
                (Dialect::Cmd, '(') if parts.is_empty() => parts.push(Part::Group(self.script(Some(')')))),
                (Dialect::Cmd, '"') => self.interpolated("\"", &mut parts),
                (Dialect::Cmd, '%') if let Some(name) = self.percent_name() => parts.push(Part::Variable(name)),
                (Dialect::Cmd, '@') if is_first && parts.is_empty() => {}
                (Dialect::Cmd, _) => add_bare(&mut parts, letter),
            }
            if matches!(parts.last(), Some(Part::Block(_))) {
                break;
            }
        }
        parts
    }

    fn powershell_part(&mut self, letter: char, parts: &mut Vec<Part>) {
        match letter {
            '`' => self.rest.next().into_iter().for_each(|next| add_quoted(parts, next)),
            '\'' => {
                let mut text = self.until("'");
                while self.take("'") {
                    text.push('\'');
                    text += &self.until("'");
                }
                parts.push(Part::Quoted(text));
            }
            '"' => self.interpolated("\"", parts),
            '@' if self.take("'\n") || self.take("'\r\n") => parts.push(Part::Quoted(self.until("\n'@"))),
            '@' if self.take("\"\n") || self.take("\"\r\n") => self.interpolated("\n\"@", parts),
            '@' if matches!(self.rest.peek(), Some('(' | '{')) => {}
            '(' => parts.push(Part::Group(self.script(Some(')')))),
            '{' => parts.push(Part::Block(self.script(Some('}')))),
            '$' if let Some(part) = self.after_dollar() => parts.push(part),
            _ => add_bare(parts, letter),
        }
    }

    fn after_dollar(&mut self) -> Option<Part> {
        if self.take("(") {
            return Some(Part::Group(self.script(Some(')'))));
        } else if self.take("{") {
            return Some(Part::Variable(self.until("}")));
        }
        let is_in_name = |next: &char| next.is_alphanumeric() || "_:?".contains(*next);
        let name: String = std::iter::from_fn(|| self.rest.next_if(is_in_name)).collect();
        (!name.is_empty()).then_some(Part::Variable(name))
    }

    /// The name in `%NAME%`, or the letter of a loop's `%a`.
    fn percent_name(&mut self) -> Option<String> {
        let name: String =
            self.rest.clone().take(100).take_while(|next| next.is_alphanumeric() || *next == '_').collect();
        let is_variable = !name.is_empty() && (self.take(&format!("{name}%")) || (name.len() == 1 && self.take(&name)));
        is_variable.then(|| format!("env:{name}"))
    }

    fn interpolated(&mut self, end: &str, parts: &mut Vec<Part>) {
        parts.push(Part::Quoted(String::new()));
        loop {
            if end == "\"" && self.take("\"\"") {
                add_quoted(parts, '"');
                continue;
            } else if self.take(end) {
                return;
            }
            match (self.dialect, self.rest.next()) {
                // cmd closes a quote at the line's end.
                (_, None) => return self.is_whole &= !self.is_powershell(),
                (Dialect::PowerShell, Some('`')) => match self.rest.next() {
                    Some('n') => add_quoted(parts, '\n'),
                    Some('r') => add_quoted(parts, '\r'),
                    Some('t') => add_quoted(parts, '\t'),
                    next => next.into_iter().for_each(|next| add_quoted(parts, next)),
                },
                (Dialect::PowerShell, Some('$')) if let Some(part) = self.after_dollar() => parts.push(part),
                (Dialect::Cmd, Some('%')) if let Some(name) = self.percent_name() => parts.push(Part::Variable(name)),
                (_, Some(letter)) => add_quoted(parts, letter),
            }
        }
    }
}

/// A variable, or the type before one.
fn is_assignable(parts: &[Part]) -> bool {
    match parts.first() {
        Some(Part::Bare(text)) => text.starts_with('['),
        first => matches!(first, Some(Part::Variable(_))),
    }
}
