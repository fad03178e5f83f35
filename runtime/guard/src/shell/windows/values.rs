//! What the words of a PowerShell or cmd line stand for. A list has an item on each line.

use htx_core::project::{slashed, user_home};
use htx_spec::commands::{UNKNOWN, has_word};
use htx_spec::tool::Access;

use super::cmdlets;
use super::syntax::{Dialect, Part, Token};
use crate::shell::words::Word;
use crate::shell::{Shell, Stream};

/// Properties and methods that give a file's path or a text back.
const KEEP_THE_VALUE: &str = ".fullname .path .pspath .providerpath .name .source .content .trim .tostring";

/// One argument, which commas or a variable can make a list.
#[derive(Clone, Default)]
pub struct Argument {
    pub items: Vec<Word>,
    /// It has no quotes or variables at its start, so it can name a parameter.
    pub is_bare: bool,
    /// It is what a block gave, which has been followed already.
    pub is_code: bool,
}

impl Argument {
    pub fn of(word: &Word) -> Self {
        Self { items: word.split(|letter| letter == '\n'), ..Self::default() }
    }

    pub fn into_stream(self) -> Stream {
        self.items.into_iter().fold(Stream::default(), |all, item| match item.is_possible {
            true => all.then(Stream { names: vec![item.text], ..Stream::default() }),
            false => all.then(Stream { text: Some(item.text + "\n"), names: Vec::new(), makers: item.makers }),
        })
    }
}

/// `text` with forward slashes, which PowerShell takes on every system, and `~` spelled out.
pub fn as_path(text: &str) -> String {
    let path = text.replace('\\', "/");
    let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')).zip(user_home());
    in_home.map(|(rest, home)| format!("{}{rest}", slashed(home))).unwrap_or(path)
}

/// Names ignore letter case. An environment variable's is the one that POSIX shells know it by.
pub fn variable_name(written: &str) -> String {
    let name = written.to_lowercase();
    match name.split_once(':') {
        Some(("env", name)) => name.to_uppercase(),
        Some((_scope, name)) => name.to_owned(),
        None if name == "psitem" => "_".to_owned(),
        None => name,
    }
}

/// The `.member` of a hashtable, or of anything else.
fn member_of(value: &str, member: &str) -> String {
    let key = format!("-{}:", &member[1..]);
    let entries = value
        .lines()
        .filter_map(|line| line.split_at_checked(key.len()))
        .filter(|(own, _)| own.eq_ignore_ascii_case(&key));
    match entries.map(|(_, item)| item).collect::<Vec<_>>() {
        items if !items.is_empty() => items.join("\n"),
        _ if has_word(KEEP_THE_VALUE, member) => value.to_owned(),
        _ => UNKNOWN.into(),
    }
}

/// The value of a lone argument or of texts joined by `+`. Any other expression is unknown.
pub fn of_expression(arguments: Vec<Argument>) -> Stream {
    let is_plus = |argument: &Argument| argument.is_bare && argument.items.first().is_some_and(|item| item.text == "+");
    let (count, is_sum) = (arguments.len(), arguments.iter().skip(1).step_by(2).all(is_plus));
    let values = arguments.into_iter().filter(|argument| !is_plus(argument)).map(Argument::into_stream);
    let all = values.fold(Stream::default(), Stream::then);
    match (count, is_sum) {
        (0 | 1, _) => all,
        (_, true) => Stream { text: all.text.map(|text| text.replace('\n', "") + "\n"), ..all },
        (_, false) => Stream { text: Some(format!("{UNKNOWN}\n")), ..all },
    }
}

impl Shell<'_, '_> {
    /// The arguments of one command, and the files of its redirections.
    pub(super) fn windows_arguments(
        &mut self,
        tokens: &[Token],
        dialect: Dialect,
        input: &Stream,
    ) -> (Vec<Argument>, Vec<(Word, Access)>) {
        let (mut arguments, mut files) = (Vec::<Argument>::new(), Vec::new());
        for (index, token) in tokens.iter().enumerate() {
            let Token::Word(parts) = token else { continue };
            if let [Part::Bare(text)] = &parts[..]
                && let Some(name) = text
                    .strip_prefix('@')
                    .filter(|name| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_'))
                && dialect == Dialect::PowerShell
            {
                let splatted = Argument::of(&self.windows_variable(&variable_name(name))).items;
                arguments.extend(splatted.into_iter().map(|item| Argument {
                    items: vec![item],
                    is_bare: true,
                    is_code: false,
                }));
                continue;
            }
            // `New-Object TYPE(ARGUMENTS)` needs no space.
            if let ([Part::Bare(class), given @ Part::Group(_)], false) = (&parts[..], arguments.is_empty())
                && !class.contains([':', '=', '/', '\\'])
                && !class.starts_with('-')
            {
                arguments
                    .extend([Argument::of(&Word::of(class)), self.value(std::slice::from_ref(given), dialect, input)]);
                continue;
            }
            let value = self.deeper(|shell| shell.value(parts, dialect, input));
            // A list can double with each statement.
            self.steps += value.items.len();
            match (tokens[..index].last(), arguments.last_mut()) {
                (Some(Token::Redirect { writes }), _) => {
                    let access = if *writes { Access::Write } else { Access::Read };
                    files.extend(value.items.into_iter().map(|file| (file, access)));
                }
                (Some(Token::Comma), Some(list)) => list.items.extend(value.items),
                _ => arguments.push(value),
            }
        }
        (arguments, files)
    }

    fn value(&mut self, parts: &[Part], dialect: Dialect, input: &Stream) -> Argument {
        let (mut whole, mut rest) = (Word::default(), parts);
        let (is_bare, is_text) =
            (matches!(parts[0], Part::Bare(_)), matches!(parts[0], Part::Bare(_) | Part::Quoted(_)));
        while let Some((part, after)) = rest.split_first() {
            let (is_first, given) = (rest.len() == parts.len(), after.first());
            rest = after;
            let next = match (part, given) {
                (Part::Bare(method), Some(Part::Group(given)))
                    if method.contains("]::") || (!is_first && method.starts_with('.')) =>
                {
                    let given = Argument::of(&Word::from_stream(self.pipelines(given, dialect, &Stream::default())));
                    rest = &after[1..];
                    let owner = std::mem::take(&mut whole);
                    self.method(owner, method, given)
                }
                (Part::Bare(property), _)
                    if dialect == Dialect::PowerShell && !is_text && property.starts_with(['.', '[']) =>
                {
                    let (member, path) = property.split_at(property.find(['/', '\\']).unwrap_or(property.len()));
                    whole.text = member_of(&whole.text, &member.to_lowercase());
                    Word::of(path)
                }
                (Part::Bare(text), _) => Word { expands: text.contains(['*', '?']), ..Word::of(text) },
                (Part::Quoted(text), _) => Word::of(text),
                (Part::Variable(name), _) => self.windows_variable(&variable_name(name)),
                (Part::Group(script), _) => Word::from_stream(self.pipelines(script, dialect, &Stream::default())),
                // `stash@{0}` and `HEAD^{tree}` are plain text to the program.
                (Part::Block(_), _) if is_bare && whole.text.ends_with(['^', 'h', 'D']) => Word::of("{}"),
                (Part::Block(script), _) => {
                    let outer = self.state.variables.insert("_".to_owned(), Word::from_stream(input.clone()));
                    let output = self.pipelines(script, dialect, &Stream::default());
                    self.state.variables.extend(outer.map(|outer| ("_".to_owned(), outer)));
                    return Argument { is_code: true, ..Argument::of(&Word::from_stream(output)) };
                }
            };
            whole.push(next);
        }
        let items = if is_text { whole.split(|_| false) } else { Argument::of(&whole).items };
        Argument { items, is_bare, is_code: matches!(parts, [Part::Group(_)] if dialect == Dialect::Cmd) }
    }

    /// A call of .NET, such as `[IO.File]::ReadAllText(PATH)` or `$file.Delete()`.
    pub(super) fn method(&mut self, owner: Word, method: &str, given: Argument) -> Word {
        let name = method.to_lowercase().replace("[system.", "[");
        let name = name.rfind(['[', '.']).filter(|_| !name.contains("]::")).map_or(&name[..], |start| &name[start..]);
        let Some(cmdlet) = cmdlets::find(&name[name.rfind('[').unwrap_or(0)..], Dialect::PowerShell) else {
            let makers = given.items.into_iter().flat_map(|item| item.makers).chain(owner.makers.clone()).collect();
            return Word {
                text: if has_word(KEEP_THE_VALUE, name) { owner.text } else { UNKNOWN.into() },
                makers,
                names: owner.names,
                ..Word::default()
            };
        };
        let each = given.items.iter().filter(|item| item.text != UNKNOWN.to_string() || !item.makers.is_empty());
        let each = each.map(|item| Argument { items: vec![item.clone()], ..Argument::default() });
        let own = Some(Argument::of(&owner)).filter(|_| cmdlet.acts_on_owner);
        let arguments: Vec<_> = [Argument::of(&Word::of(method))].into_iter().chain(own).chain(each).collect();
        Word::from_stream(self.cmdlet(cmdlet, &arguments, &Stream::default()))
    }

    fn windows_variable(&self, name: &str) -> Word {
        let known = self.state.variables.get(name).cloned().or_else(|| match name {
            "null" => Some(Word::of("/dev/null")),
            "true" | "false" => Some(Word::of(name)),
            "profile" => Some(Word::of(as_path("~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1"))),
            "home" | "USERPROFILE" => Some(Word::of(as_path("~"))),
            "TEMP" | "TMP" => Some(Word::of(slashed(&std::env::temp_dir()).trim_end_matches('/'))),
            "pwd" | "CD" => self.inherited("PWD").map(Word::of),
            _ => self.inherited(name).map(Word::of),
        });
        known.unwrap_or_else(Word::unknown)
    }
}
