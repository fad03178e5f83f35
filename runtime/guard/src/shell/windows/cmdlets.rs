//! A cmdlet's parameters, respelled by its entry in `spec/rules/cmdlets.toml`.

use std::collections::HashMap;

use htx_core::builtin::CMDLETS;
use htx_core::filter::name_of;
use htx_spec::cmdlets::{Cmdlet, Slot};
use htx_spec::commands::{UNKNOWN, program_name};

use super::syntax::Dialect;
use super::values::{Argument, as_path};
use crate::shell::words::Word;
use crate::shell::{Shell, Stream};

const STEPS_OF_A_LISTING: usize = 100;

pub fn find(word: &str, dialect: Dialect) -> Option<&'static Cmdlet> {
    let name = word.to_lowercase();
    let own = match dialect {
        Dialect::Cmd => CMDLETS.get(&format!("cmd:{name}")),
        Dialect::PowerShell => CMDLETS.get(
            name.strip_prefix("microsoft.powershell.").map_or(&name, |rest| rest.rsplit('\\').next().unwrap_or(rest)),
        ),
    };
    own.or_else(|| CMDLETS.get(&format!("exe:{}", program_name(word))))
}

#[derive(Default)]
struct Bound {
    slots: HashMap<Slot, Vec<Word>>,
    /// As the POSIX command spells them.
    options: Vec<Word>,
    only_pretends: bool,
}

impl Bound {
    fn new(cmdlet: &Cmdlet, arguments: &[Argument]) -> Self {
        let (mut bound, mut unnamed, mut rest) = (Self::default(), Vec::new(), arguments.iter());
        while let Some(argument) = rest.next() {
            let first = argument.items.first().filter(|_| argument.is_bare);
            let Some((first, given)) = first.and_then(|first| Some((first, cmdlet.parameter_in(&first.text)?))) else {
                unnamed.push(argument);
                continue;
            };
            let (given, attached) = given.split_once(':').map_or((given, None), |(name, value)| (name, Some(value)));
            let (given, attached) = (given.to_lowercase(), attached.filter(|value| !value.is_empty()));
            let mut value = || match attached {
                Some(value) => [first.with_text(value)].into_iter().chain(argument.items[1..].to_vec()).collect(),
                None => rest.next().map(|next| next.items.clone()).unwrap_or_default(),
            };
            let options = cmdlet.options_for(&given).filter(|_| attached != Some("false"));
            if let Some(slot) = cmdlet.slot_named(&given) {
                bound.slots.entry(slot).or_default().extend(value());
            } else if cmdlet.takes_value(&given) {
                let values: Vec<_> = value();
                let pairs = options.flat_map(|option| {
                    values.iter().flat_map(move |value| [Word::of(option), value.with_text(&as_path(&value.text))])
                });
                bound.options.extend(pairs);
            } else {
                bound.options.extend(options.map(Word::of));
                bound.only_pretends |= given == "whatif" && attached != Some("false");
            }
        }
        let free: Vec<_> = cmdlet.positions.iter().filter(|slot| !bound.slots.contains_key(slot)).copied().collect();
        for (index, argument) in unnamed.into_iter().enumerate() {
            let slot = free.get(index).or(cmdlet.positions.last()).copied().unwrap_or(Slot::Value);
            bound.slots.entry(slot).or_default().extend(argument.items.clone());
        }
        bound
    }

    fn take(&mut self, slot: Slot) -> Vec<Word> {
        self.slots.remove(&slot).unwrap_or_default()
    }

    fn paths(&mut self, slot: Slot) -> Vec<Word> {
        self.take(slot).iter().map(|word| word.with_text(&as_path(&word.text))).collect()
    }
}

fn joined(words: &[Word], separator: &str) -> Word {
    let known = words.iter().filter(|word| !word.is_possible);
    let text = known.map(|word| word.text.as_str()).collect::<Vec<_>>().join(separator);
    Word { makers: words.iter().flat_map(|word| word.makers.clone()).collect(), ..Word::of(text) }
}

impl Shell<'_, '_> {
    pub(super) fn cmdlet(&mut self, cmdlet: &Cmdlet, arguments: &[Argument], input: &Stream) -> Stream {
        let mut bound = Bound::new(cmdlet, &arguments[1..]);
        if bound.only_pretends {
            return Stream::default();
        }
        self.by_command_rules(&arguments.iter().flat_map(|argument| argument.items.clone()).collect::<Vec<_>>());
        let (value, mut paths) = (bound.take(Slot::Value), bound.paths(Slot::Path));
        let is_piped = cmdlet.takes_piped_paths && paths.is_empty() && input.text.is_some();
        // What is piped to a search may be text, and then stands for no file.
        let is_search = cmdlet.positions.contains(&Slot::Pattern);
        if is_piped {
            paths = Argument::of(&Word::from_stream(input.clone())).items;
        }
        let input = if value.is_empty() {
            input.clone()
        } else {
            Argument { items: value, ..Argument::default() }.into_stream()
        };
        let (here, name) = ([Word::of(".")], bound.paths(Slot::Name).pop());
        match cmdlet.like.as_str() {
            "eval" => return self.windows_code(&Word::from_stream(input), Dialect::PowerShell, &Stream::default()),
            "find" => return self.children(if paths.is_empty() { &here } else { &paths }, bound),
            // Some of a list count as all of it, and some of a folder as unknown.
            "filter" if input.text.as_ref().is_some_and(|text| !text.contains('*')) => return input,
            "filter" => return Stream { text: Some(format!("{UNKNOWN}\n")), ..input },
            "join" => return Word { text: joined(&paths, "/").text + "\n", ..Word::default() }.into_stream(),
            "echo" => {
                return Argument { items: paths, ..Argument::default() }.into_stream().then(if is_piped {
                    Stream::default()
                } else {
                    input
                });
            }
            _ => {}
        }
        if let Some(name) = name {
            let folders = if paths.is_empty() { &here[..] } else { &paths };
            paths = folders.iter().map(|folder| folder.with_text(&format!("{}/{}", folder.text, name.text))).collect();
        }
        let filters: Vec<_> = bound.paths(Slot::Filter).into_iter().map(|filter| filter.text).collect();
        let narrowed =
            |path: &Word| match path.text.strip_suffix('*').filter(|_| path.text == "*" || path.text.ends_with("/*")) {
                _ if filters.is_empty() => vec![path.text.clone()],
                Some(folder) => filters.iter().map(|filter| format!("{folder}{filter}")).collect(),
                None if self.absolute(&path.text).is_dir() => {
                    filters.iter().map(|filter| format!("{}/**/{filter}", path.text)).collect()
                }
                None => vec![path.text.clone()],
            };
        let patterns: Vec<_> =
            paths.iter().flat_map(|path| narrowed(path).into_iter().map(move |pattern| (path, pattern))).collect();
        let mut files: Vec<_> =
            patterns.iter().flat_map(|(path, pattern)| self.matching(path, pattern, true)).collect();
        files.iter_mut().for_each(|file| {
            file.is_possible |= is_search && (is_piped || !paths.iter().any(|path| path.text == file.text))
        });
        let takes_all = is_piped && files.iter().any(|file| file.all_of.is_some());
        let beside = |new: Word| {
            files
                .first()
                .map(|old| new.with_text(&format!("{}{}", old.text.trim_end_matches(name_of(&old.text)), new.text)))
        };
        let renamed = bound.paths(Slot::NewName).pop().and_then(beside);
        let mut destination = bound.paths(Slot::Destination);
        destination
            .extend((destination.is_empty() && cmdlet.positions.contains(&Slot::Destination)).then(|| Word::of(".")));
        let pattern = is_search.then(|| joined(&bound.take(Slot::Pattern), "|"));
        let given = joined(&bound.take(Slot::Arguments), " ");
        let given = given.split(char::is_whitespace).into_iter().filter(|word| !word.text.is_empty());
        let command =
            cmdlet.like.split(' ').map(Word::of).chain(takes_all.then(|| Word::of("-r")).filter(|_| !is_search));
        let argv: Vec<_> = command
            .chain(bound.options)
            .chain([Word::of("--")])
            .chain(pattern)
            .chain(files)
            .chain(renamed)
            .chain(destination)
            .chain(given)
            .collect();
        self.invoke(&argv, &input)
    }

    /// `Get-ChildItem`. Unless it is narrowed, it gives all that is in its folders.
    fn children(&mut self, starts: &[Word], mut bound: Bound) -> Stream {
        self.steps += STEPS_OF_A_LISTING * starts.len();
        let has = |option: &str| bound.options.iter().any(|given| given.text == option);
        let (recurses, only_folders) = (has("-r"), has("-d"));
        let filters: Vec<_> = bound.paths(Slot::Filter).into_iter().map(|filter| filter.text).collect();
        starts.iter().fold(Stream::default(), |all, start| {
            let (folder, filters) = match self.absolute(&start.text).is_dir() {
                true => (
                    start.text.trim_end_matches('/'),
                    if filters.is_empty() { vec!["*".to_owned()] } else { filters.clone() },
                ),
                false => {
                    let (folder, name) = start.text.rsplit_once('/').unwrap_or((".", &start.text));
                    (folder, if name == "*" && !filters.is_empty() { filters.clone() } else { vec![name.to_owned()] })
                }
            };
            let ending = if only_folders { "/" } else { "" };
            let listed = filters.iter().map(|filter| format!("{folder}/{filter}{ending}\n")).collect::<String>();
            let tests = filters
                .iter()
                .flat_map(|filter| ["-name", filter])
                .chain(only_folders.then_some(["-type", "d"]).into_iter().flatten());
            let words: Vec<_> = [folder, "/"]
                .into_iter()
                .skip(usize::from(folder.is_empty()))
                .take(1)
                .chain(tests)
                .map(Word::of)
                .collect();
            let mut found = self.find(&words);
            found
                .names
                .retain(|path| recurses || !path[folder.len().min(path.len())..].trim_start_matches('/').contains('/'));
            match recurses && filters != ["*"] {
                true => all.then(Stream { text: Some(format!("{UNKNOWN}\n")), ..found }),
                false => all.then(Stream { text: Some(listed), names: found.names, makers: Vec::new() }),
            }
        })
    }
}
