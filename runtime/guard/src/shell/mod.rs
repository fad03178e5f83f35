//! Following a command line as a shell would, without running any of it.

mod builtins;
mod code;
mod find;
mod invocation;
mod pending;
mod programs;
pub mod windows;
mod words;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use htx_spec::commands::program_name;
use htx_spec::hooks::Language;
use htx_spec::tool::Access;
use tree_sitter::{Node, Parser};
use windows::syntax::Dialect;
use words::Word;

use crate::Judge;

const LONGEST_LINE: usize = 1 << 20;
const DEEPEST: usize = 200;
/// Loops and nested shells multiply the work, so it is counted.
const MOST_STEPS: usize = 50_000;

/// What is known of the text that flows through a pipe or out of a substitution.
#[derive(Clone, Default)]
struct Stream {
    /// With [`htx_spec::commands::UNKNOWN`] for what is not known. `None` if nothing flows.
    text: Option<String>,
    /// Paths that it may list.
    names: Vec<String>,
    /// The programs that it has passed through.
    makers: Vec<String>,
}

#[derive(Clone)]
struct State {
    folder: PathBuf,
    /// A `cd` went somewhere unknown.
    is_lost: bool,
    variables: HashMap<String, Word>,
}

struct Shell<'j, 'a> {
    judge: &'j mut Judge<'a>,
    parser: Parser,
    state: State,
    /// Files that this line has written or folders that it has made, with what went into them.
    made: HashMap<PathBuf, Stream>,
    invoked: Vec<(String, PathBuf)>,
    depth: usize,
    steps: usize,
}

impl Judge<'_> {
    pub fn command_line(&mut self, line: &str, language: Language, folder: &Path) {
        let (mut shell, input) = (Shell::new(self, folder), Stream::default());
        let is_powershell = match language {
            Language::Platform => cfg!(windows),
            Language::Preferred => {
                cfg!(windows) && std::env::var("SHELL").ok().is_none_or(|own| program_name(&own).starts_with('p'))
            }
            stated => stated == Language::Powershell,
        };
        if is_powershell {
            shell.windows_script(line, Dialect::PowerShell, &input)
        } else {
            shell.script(line, &input)
        };
    }

    /// Judges a program that starts with no shell. Returns each program that the words name to be run, with its folder.
    pub fn arguments(&mut self, argv: &[String], folder: &Path, is_confined: bool) -> Vec<(String, PathBuf)> {
        self.is_confined = is_confined;
        let mut shell = Shell::new(self, folder);
        shell.invoke(&argv.iter().map(Word::of).collect::<Vec<_>>(), &Stream::default());
        shell.invoked
    }
}

fn named_children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

impl Stream {
    /// Unknown text that may name these paths.
    fn listing(names: Vec<String>) -> Self {
        Self { text: Some(htx_spec::commands::UNKNOWN.into()), names, makers: Vec::new() }
    }

    fn then(mut self, next: Self) -> Self {
        self.text = self.text.into_iter().chain(next.text).reduce(|first, second| first + &second);
        self.names.extend(next.names);
        self.makers.extend(next.makers);
        self
    }
}

impl<'j, 'a> Shell<'j, 'a> {
    fn new(judge: &'j mut Judge<'a>, folder: &Path) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("every test of the guard loads the grammar");
        let state = State { folder: folder.to_owned(), is_lost: false, variables: HashMap::new() };
        Self { judge, parser, state, made: HashMap::new(), invoked: Vec::new(), depth: 0, steps: 0 }
    }

    fn script(&mut self, source: &str, input: &Stream) -> Stream {
        // The shell joins continued lines before it splits words, and the grammar does not.
        let source = source.replace("\\\n", "").replace(htx_spec::commands::UNKNOWN, "${HTX_UNKNOWN}");
        let Some(tree) = (source.len() <= LONGEST_LINE).then(|| self.parser.parse(&source, None)).flatten() else {
            return self.too_long();
        };
        let output = self.run(tree.root_node(), &source, input, &[]);
        if tree.root_node().has_error() {
            self.unreadable();
        }
        output
    }

    fn too_long(&mut self) -> Stream {
        self.judge.cannot_tell("This command".to_owned(), "It is over 1 MB. Write files with the edit tool.");
        Stream::default()
    }

    fn unreadable(&mut self) {
        self.judge
            .cannot_tell("This command".to_owned(), "It cannot be read as shell. Split it into simpler commands.");
    }

    /// Runs `job` one level deeper, unless the line is past all reason.
    fn deeper<T: Default>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        (self.depth, self.steps) = (self.depth + 1, self.steps + 1);
        let is_too_much = self.depth > DEEPEST || self.steps > MOST_STEPS;
        if is_too_much {
            self.judge
                .cannot_tell("This command".to_owned(), "It is too long or too deeply nested to follow. Split it.");
        }
        let result = if is_too_much { T::default() } else { job(self) };
        self.depth -= 1;
        result
    }

    /// As in a subshell, where a `cd` or an assignment ends with it.
    fn apart<T>(&mut self, job: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.state.clone();
        let result = job(self);
        self.state = outer;
        result
    }

    /// `more` has arguments of the last command that stood after one of its redirections.
    fn run(&mut self, node: Node<'_>, source: &str, input: &Stream, more: &[Node<'_>]) -> Stream {
        self.deeper(|shell| match node.kind() {
            "command" => shell.command(node, source, input, more),
            "redirected_statement" => {
                shell.redirected(node.child_by_field_name("body"), &named_children(node), source, input)
            }
            "pipeline" => {
                let stages = named_children(node);
                let stage = |flowing: Stream, (index, stage): (usize, &Node<'_>)| {
                    let is_last = index + 1 == stages.len();
                    // The grammar hangs the last stage's redirections on the whole pipeline.
                    let flowing = if is_last && index > 0 { flowing.then(input.clone()) } else { flowing };
                    shell.apart(|shell| shell.run(*stage, source, &flowing, if is_last { more } else { &[] }))
                };
                stages.iter().enumerate().fold(input.clone(), stage)
            }
            "variable_assignment" => shell.assign(node, source),
            "for_statement" => shell.each(node, source, input),
            "subshell" | "command_substitution" | "process_substitution" => {
                shell.apart(|shell| shell.sequence(node, source, input, more))
            }
            "comment" => Stream::default(),
            _ => shell.sequence(node, source, input, more),
        })
    }

    fn sequence(&mut self, node: Node<'_>, source: &str, input: &Stream, more: &[Node<'_>]) -> Stream {
        let (children, mut output) = (named_children(node), Stream::default());
        for (index, child) in children.iter().enumerate() {
            output = match child.kind() {
                "file_redirect" => output.then(self.redirected(None, &[*child], source, input)),
                _ => output.then(self.run(*child, source, input, if index + 1 == children.len() { more } else { &[] })),
            };
        }
        output
    }

    fn assign(&mut self, node: Node<'_>, source: &str) -> Stream {
        let name = node.child_by_field_name("name").map_or("", |name| &source[name.byte_range()]);
        let value = node.child_by_field_name("value").map(|value| self.word(value, source)).unwrap_or_default();
        self.set(name, value);
        Stream::default()
    }

    fn set(&mut self, name: &str, value: Word) {
        if name.starts_with("HIGPERTEXT_") || name.starts_with("GIT_CONFIG_") || (name == "HUSKY" && value.text == "0")
        {
            self.judge.cannot_tell(format!("Setting {name}"), "It changes which policy or hooks apply.");
        }
        self.state.variables.insert(name.to_owned(), value);
    }

    fn each(&mut self, node: Node<'_>, source: &str, input: &Stream) -> Stream {
        let name = node.child_by_field_name("variable").map_or("", |name| &source[name.byte_range()]);
        let mut values = self.arguments(&fields(node, "value"), source);
        // A glob can give thousands. Those that matter are the ones that the policy closes.
        let mut seen = 0;
        values.retain(|value| {
            seen += 1;
            seen <= 20 || self.judge.decision_on(&self.state.folder, &value.text, Access::Write).is_some()
        });
        values.extend(values.is_empty().then(Word::unknown));
        values.into_iter().fold(Stream::default(), |output, value| {
            self.set(name, value);
            output.then(
                node.child_by_field_name("body").map(|body| self.run(body, source, input, &[])).unwrap_or_default(),
            )
        })
    }

    fn command(&mut self, node: Node<'_>, source: &str, input: &Stream, more: &[Node<'_>]) -> Stream {
        let children = named_children(node);
        let (redirects, words): (Vec<Node<'_>>, Vec<Node<'_>>) =
            children.iter().partition(|child| child.kind().ends_with("_redirect"));
        let (assignments, words): (Vec<_>, Vec<_>) =
            words.into_iter().partition(|child| child.kind() == "variable_assignment");
        let argv = self.arguments(&[&words, more].concat(), source);
        let (outer, input) = (self.state.variables.clone(), input.clone().then(self.inputs(&redirects, source)));
        assignments.iter().for_each(|assignment| _ = self.assign(*assignment, source));
        let output = self.invoke(&argv, &input);
        if !assignments.is_empty() {
            self.state.variables = outer;
        }
        self.files(&redirects, source, &output);
        output
    }

    fn redirected(&mut self, body: Option<Node<'_>>, children: &[Node<'_>], source: &str, input: &Stream) -> Stream {
        let inner = children
            .iter()
            .filter(|child| child.kind() == "heredoc_redirect")
            .flat_map(|heredoc| named_children(*heredoc));
        let parts: Vec<_> = children.iter().copied().filter(|child| Some(*child) != body).chain(inner).collect();
        let late = parts
            .iter()
            .flat_map(|part| fields(*part, "destination").into_iter().skip(1).chain(fields(*part, "argument")));
        let (input, more) = (input.clone().then(self.inputs(&parts, source)), late.collect::<Vec<_>>());
        let mut output = body.map(|body| self.run(body, source, &input, &more)).unwrap_or_default();
        self.files(&parts, source, &output);
        // What follows a heredoc's opening on its line is inside its node.
        for heredoc in parts.iter().filter(|part| part.kind() == "heredoc_redirect") {
            for next in named_children(*heredoc)
                .into_iter()
                .filter(|child| child.kind() == "pipeline")
                .chain(fields(*heredoc, "right"))
            {
                output =
                    self.run(next, source, &if next.kind() == "pipeline" { output } else { Stream::default() }, &[]);
            }
        }
        output
    }

    /// What `redirects` feed to a command.
    fn inputs(&mut self, redirects: &[Node<'_>], source: &str) -> Stream {
        redirects.iter().fold(Stream::default(), |all, redirect| {
            let fed = match (redirect.kind(), redirect.child_by_field_name("destination")) {
                ("heredoc_redirect", _) => {
                    named_children(*redirect).into_iter().find(|child| child.kind() == "heredoc_body")
                }
                ("herestring_redirect", _) => named_children(*redirect).pop(),
                ("file_redirect", Some(from))
                    if from.kind() == "process_substitution" && source[from.byte_range()].starts_with('<') =>
                {
                    Some(from)
                }
                _ => None,
            };
            all.then(fed.map(|fed| self.word(fed, source).into_stream()).unwrap_or_default())
        })
    }

    /// Judges the files that `redirects` open. The folder is the one after the command, as in `cd a && b > c`.
    fn files(&mut self, redirects: &[Node<'_>], source: &str, written: &Stream) {
        for redirect in redirects.iter().filter(|redirect| redirect.kind() == "file_redirect") {
            let Some(destination) = redirect.child_by_field_name("destination").filter(|to| to.kind() != "number")
            else {
                continue;
            };
            let writes = source[redirect.start_byte()..destination.start_byte()].contains('>');
            for file in self
                .arguments(&[destination], source)
                .into_iter()
                .filter(|file| file.text != "/dev/null" && !file.is_pipe)
            {
                self.touch(&file, if writes { Access::Write } else { Access::Read });
                if writes {
                    self.made.insert(self.absolute(&file.text), written.clone());
                }
            }
        }
    }

    fn absolute(&self, path: &str) -> PathBuf {
        htx_core::project::tidy(&htx_core::project::joined(&self.state.folder, path))
    }

    /// Judges one use of a file. One that a command only might be given is a question, not a refusal.
    fn touch(&mut self, file: &Word, access: Access) {
        if !file.is_possible {
            self.judge.path(&self.state.folder, &file.text, access);
        } else if let Some(decision) =
            self.judge.decision_on(&self.state.folder, &file.text, access).filter(|_| !self.judge.is_confined)
        {
            self.judge.object(
                htx_spec::permissions::Verdict::Ask,
                &decision.rule,
                format!("A command that may reach `{}`", file.text),
                &decision.reason,
            );
        }
    }
}
