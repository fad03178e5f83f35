//! Programs that run code: shells, `eval` and interpreters.

use htx_core::builtin::PROGRAMS;
use htx_spec::commands::{Role, UNKNOWN};
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use super::invocation::Invocation;
use super::words::Word;
use super::{Shell, Stream};

/// Signs that code in another language starts programs, removes folders, writes, or opens files at all.
const RUNS: [&str; 5] = ["system", "exec", "subprocess", "spawn", "popen"];
const REMOVES: [&str; 5] = ["rmtree", "rm_rf", "rm_r", "rmSync", "remove_tree"];
const WRITES: [&str; 9] = ["write", "'w'", "\"w\"", "'a'", "\"a\"", "unlink", "remove", "rename", "put_contents"];
const OPENS: [&str; 7] = ["open", "read", "Path(", "load", "dotenv", "get_contents", "copy"];

fn is_download(word: &Word) -> bool {
    word.makers.iter().any(|maker| PROGRAMS.get(maker).is_some_and(|program| program.role == Role::Downloads))
}

/// The quoted strings of code in any language, and the words of each list of them.
fn literals(code: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), code);
    while let Some(start) = rest.find(['"', '\'', '`']) {
        let (inside, after) = rest[start + 1..].split_once(&rest[start..=start]).unwrap_or_default();
        found.push(inside);
        rest = after;
    }
    found
}

impl Shell<'_, '_> {
    pub(super) fn code(&mut self, call: &Invocation<'_>, input: &Stream) -> Option<Stream> {
        let stated = call.values_of(&call.known.code).next().cloned();
        let script = call
            .operands
            .first()
            .filter(|script| !["-", "/dev/stdin"].contains(&script.text.as_str()) && !call.has("-s"));
        let is_stated = stated.is_some();
        // A rule about `./deploy.sh` also holds for `sh deploy.sh`.
        if !is_stated && script.is_some() && call.role != Role::Evaluates {
            let words: Vec<_> = call.rest.iter().map(|word| word.text.as_str()).collect();
            let objection = self.judge.policy.script(&words).filter(|decision| decision.verdict != Verdict::Allow);
            objection
                .into_iter()
                .for_each(|decision| self.judge.note(decision, || super::programs::running(call.rest)));
        }
        let code = match (stated, script) {
            _ if call.role == Role::Evaluates => Some(call.operands.iter().fold(Word::default(), |all, word| Word {
                text: format!("{} {}", all.text, word.text),
                makers: [all.makers, word.makers.clone()].concat(),
                ..all
            })),
            (Some(code), _) => Some(code),
            (None, Some(script)) if script.is_pipe => Some((*script).clone()),
            (None, Some(script)) => self.made.get(&self.absolute(&script.text)).cloned().map(Word::from_stream),
            (None, None) => input.text.is_some().then(|| Word::from_stream(input.clone())),
        };
        if call.role != Role::Evaluates {
            self.mentions(call);
        }
        // `python -m MODULE` reads its input as data.
        let code = code.filter(|_| call.role != Role::Interpreter || is_stated || !call.has("-m"))?;
        if call.role == Role::Interpreter {
            // What it finds in the code is a guess, and no part of what the arguments say will run.
            let certain = self.invoked.len();
            self.foreign_code(&code, &call.name, input);
            self.invoked.truncate(certain);
            return None;
        }
        let arguments = if is_stated { call.operands.get(1..).unwrap_or_default() } else { &[] };
        let input = if is_stated || call.role == Role::Evaluates { input.clone() } else { Stream::default() };
        let is_same_shell = ["eval", "source", "."].contains(&call.name.as_str());
        Some(if is_same_shell {
            self.shell_code(&code, arguments, &input)
        } else {
            self.apart(|shell| shell.shell_code(&code, arguments, &input))
        })
    }

    /// Whether there is nothing in `code` to follow. If something would run all the same, that is objected to.
    pub(super) fn is_unknown_code(&mut self, code: &Word) -> bool {
        let is_blank = code.text.trim_matches(|letter: char| letter.is_whitespace() || letter == UNKNOWN).is_empty();
        if (is_download(code) || is_blank) && code.text.contains(UNKNOWN) {
            self.unknown_code(code, "Running generated shell code".to_owned());
        }
        is_download(code) || is_blank
    }

    pub(super) fn shell_code(&mut self, code: &Word, arguments: &[&Word], input: &Stream) -> Stream {
        if self.is_unknown_code(code) {
            return Stream::default();
        }
        arguments.iter().enumerate().for_each(|(index, word)| self.set(&(index + 1).to_string(), (*word).clone()));
        let all = arguments.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        arguments
            .first()
            .into_iter()
            .for_each(|first| ["@", "*"].iter().for_each(|name| self.set(name, first.with_text(&all))));
        self.deeper(|shell| shell.script(&code.text, input))
    }

    pub(super) fn unknown_code(&mut self, code: &Word, action: String) {
        if is_download(code) {
            let reason = "It runs a download that nobody has seen. Save it to a file, and let the user read it first.";
            self.judge.object(Verdict::Deny, "download-into-shell", action, reason);
        } else if !code.makers.last().and_then(|maker| PROGRAMS.get(maker)).is_some_and(|maker| maker.prints_setup) {
            self.judge.cannot_tell(action, "What it runs is only known when it runs. Spell the command out.");
        }
    }

    /// Code in another language cannot be followed, but the paths and commands that it spells out can.
    fn foreign_code(&mut self, code: &Word, program: &str, input: &Stream) {
        let has = |signs: &[&str]| signs.iter().any(|sign| code.text.contains(sign));
        let runs_its_input = has(&["exec(", "eval("])
            && (is_download(&Word::from_stream(input.clone())) || has(&["urlopen", "requests.get", "fetch("]));
        if code.text.trim() == UNKNOWN.to_string() || is_download(code) || runs_its_input {
            return self.unknown_code(code, format!("Giving generated code to `{program}`"));
        }
        let strings = literals(&code.text);
        for text in strings.iter().take(500).filter(|text| !text.is_empty() && !text.contains('\n')) {
            let path = Word { is_possible: true, ..Word::of(*text) };
            if has(&RUNS)
                && text.contains(' ')
                && text.starts_with(|letter: char| letter.is_ascii_lowercase())
                && !text.contains(['{', '('])
            {
                self.apart(|shell| shell.shell_code(&Word::of(*text), &[], &Stream::default()));
            } else if has(&REMOVES) {
                self.alter(&Word::of(*text), true, "Removing");
            } else if !text.contains(' ') && (has(&OPENS) || has(&WRITES)) {
                self.touch(&path, if has(&WRITES) { Access::Write } else { Access::Read });
            }
        }
        if has(&RUNS) && strings.len() > 1 {
            let words: Vec<_> =
                strings.iter().skip_while(|text| PROGRAMS.get(text).is_none()).map(|text| Word::of(*text)).collect();
            self.invoke(&words, &Stream::default());
        }
    }
}
