//! Following PowerShell and cmd. Each command becomes the POSIX one that does the same, and is judged as that.

mod cmdlets;
mod starting;
pub mod syntax;
mod values;

use htx_spec::commands::{UNKNOWN, has_word};
use htx_spec::tool::Access;
use syntax::{Dialect, Part, Script, Token};
use values::{Argument, as_path};

use super::words::Word;
use super::{LONGEST_LINE, MOST_STEPS, Shell, Stream};

/// Each is followed by a condition, a name or a block.
const STATEMENTS: &str = "if elseif else while until do for foreach switch try catch finally function filter param begin process end trap class enum";
/// Each is followed by a command or a value.
const PREFIXES: &str = "return throw exit call";

/// The word's first part in lower case, if that has no quotes.
fn bare(token: &Token) -> Option<String> {
    match token {
        Token::Word(parts) if let Some(Part::Bare(text)) = parts.first() => Some(text.to_lowercase()),
        _ => None,
    }
}

impl Shell<'_, '_> {
    pub(super) fn windows_script(&mut self, source: &str, dialect: Dialect, input: &Stream) -> Stream {
        if source.len() > LONGEST_LINE {
            return self.too_long();
        }
        let (script, is_whole) = syntax::parse(source, dialect);
        let output = self.pipelines(&script, dialect, input);
        if !is_whole {
            self.unreadable();
        }
        output
    }

    fn pipelines(&mut self, script: &Script, dialect: Dialect, input: &Stream) -> Stream {
        script.iter().fold(Stream::default(), |all, pipeline| {
            // An assignment takes the whole pipeline that follows it.
            let (target, first) = match pipeline[0].iter().position(|token| matches!(token, Token::Assign)) {
                Some(sign) => (pipeline[0][..sign].last(), &pipeline[0][sign + 1..]),
                None => (None, &pipeline[0][..]),
            };
            let stages = std::iter::once(first).chain(pipeline[1..].iter().map(Vec::as_slice));
            let output =
                stages.fold(input.clone(), |flowing, stage| self.deeper(|shell| shell.stage(stage, dialect, &flowing)));
            match target {
                Some(Token::Word(parts)) if let Some(Part::Variable(name)) = parts.last() => {
                    self.set(&values::variable_name(name), Word::from_stream(output));
                    all
                }
                // A hashtable is kept as the parameters that it would be splatted to.
                Some(Token::Word(parts)) if let [Part::Bare(key) | Part::Quoted(key)] = &parts[..] => {
                    let entries = |text: String| text.lines().map(|item| format!("-{key}:{item}\n")).collect();
                    all.then(Stream { text: output.text.map(entries), ..output })
                }
                _ => all.then(output),
            }
        })
    }

    fn stage(&mut self, tokens: &[Token], dialect: Dialect, input: &Stream) -> Stream {
        let first = tokens.first().and_then(bare).unwrap_or_default();
        if has_word(PREFIXES, &first) {
            return self.deeper(|shell| shell.stage(&tokens[1..], dialect, input));
        } else if has_word(STATEMENTS, &first) {
            return self.statement(tokens, dialect, input);
        }
        let is_call = matches!(first.as_str(), "&" | ".");
        let (arguments, files) = self.windows_arguments(&tokens[usize::from(is_call)..], dialect, input);
        if self.steps > MOST_STEPS {
            return self.deeper(|_| Stream::default());
        }
        let is_expression = first.is_empty() || first.starts_with(['[', '-', '!', '+']) || first.parse::<f64>().is_ok();
        let output = match (dialect, arguments.as_slice()) {
            (_, [only, ..]) if only.is_code => only.clone().into_stream(),
            (Dialect::PowerShell, _) if is_expression => values::of_expression(arguments),
            _ => self.windows_command(arguments, dialect, input),
        };
        for (file, access) in files.iter().filter(|(file, _)| !has_word("nul /dev/null", &file.text.to_lowercase())) {
            let file = file.with_text(&as_path(&file.text));
            self.touch(&file, *access);
            self.made.extend((*access == Access::Write).then(|| (self.absolute(&file.text), output.clone())));
        }
        output
    }

    /// A statement such as `if`. Every branch is followed, and so is a command that comes after it on the line.
    fn statement(&mut self, tokens: &[Token], dialect: Dialect, input: &Stream) -> Stream {
        let length = match (dialect, bare(&tokens[0]).as_deref()) {
            (Dialect::PowerShell, _) => {
                let is_block =
                    |token: &Token| matches!(token, Token::Word(parts) if matches!(parts.last(), Some(Part::Block(_))));
                tokens.iter().position(is_block).map_or(tokens.len(), |block| block + 1)
            }
            (Dialect::Cmd, Some("if")) => {
                let is_test =
                    |token: &&Token| bare(token).is_some_and(|word| has_word("not exist defined errorlevel /i", &word));
                2 + tokens[1..].iter().take_while(is_test).count()
            }
            (Dialect::Cmd, _) => tokens.iter().position(|token| bare(token).as_deref() == Some("do")).unwrap_or(0) + 1,
        };
        let (own, rest) = tokens.split_at(length.min(tokens.len()));
        if let Some(option) = own.iter().position(|token| bare(token).as_deref() == Some("-file")) {
            let (files, _) =
                self.windows_arguments(own.get(option + 1..option + 2).unwrap_or_default(), dialect, input);
            files
                .iter()
                .flat_map(|file| &file.items)
                .for_each(|file| self.touch(&file.with_text(&as_path(&file.text)), Access::Read));
        }
        let mut output = Stream::default();
        for part in own.iter().flat_map(|token| if let Token::Word(parts) = token { &parts[..] } else { &[] }) {
            match part {
                Part::Group(script) if dialect == Dialect::PowerShell => _ = self.pipelines(script, dialect, input),
                Part::Block(script) => output = output.then(self.pipelines(script, dialect, input)),
                _ => {}
            }
        }
        output.then(self.deeper(|shell| shell.stage(rest, dialect, input)))
    }

    fn windows_command(&mut self, arguments: Vec<Argument>, dialect: Dialect, input: &Stream) -> Stream {
        let Some(program) = arguments.first().and_then(|first| first.items.first()) else { return Stream::default() };
        if program.text.eq_ignore_ascii_case("new-object") {
            let is_value = |word: &&Word| !word.text.starts_with('-');
            let mut values = arguments[1..].iter().flat_map(|argument| &argument.items).filter(is_value).cloned();
            let class = values.next().map(|class| format!("[{}]::new", class.text)).unwrap_or_default();
            return self
                .method(Word::default(), &class, Argument { items: values.collect(), ..Argument::default() })
                .into_stream();
        } else if let Some(cmdlet) = cmdlets::find(&program.text, dialect) {
            return self.cmdlet(cmdlet, &arguments, input);
        }
        let argv: Vec<_> =
            arguments.iter().flat_map(|argument| &argument.items).flat_map(|word| self.for_program(word)).collect();
        let is_script = |first: &&Word| first.text.to_lowercase().ends_with(".ps1") && !first.text.contains(UNKNOWN);
        match argv.first().filter(is_script).and_then(|script| self.made.remove(&self.absolute(&script.text))) {
            Some(code) => self.windows_code(&Word::from_stream(code), Dialect::PowerShell, input),
            None => self.invoke(&argv, input),
        }
    }

    /// Programs on Windows expand wildcards themselves. A backslash stays where it may be a pattern's.
    fn for_program(&mut self, word: &Word) -> Vec<Word> {
        let path = as_path(&word.text);
        let is_path = !word.text.starts_with('\\')
            && path
                .rsplit_once('/')
                .is_some_and(|(folder, _)| self.absolute(folder).is_dir() || folder.contains(UNKNOWN));
        let word = if is_path { word.with_text(&path) } else { word.clone() };
        if word.expands { self.matching(&word, &word.text, true) } else { vec![word] }
    }
}
