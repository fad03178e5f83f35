//! `exec_command`.

use std::path::Path;
use std::time::{Duration, Instant};

use htx_core::{Call, Code, Failure, Reply, Result};
use htx_guard::Judge;
use htx_sandbox::Ending;

use crate::run::Job;
use crate::{ExecCommand, ExecCommandInput, ExecCommandOutput, Handlers, hints, output};

const LONGEST_SECONDS: usize = 24 * 60 * 60;
/// Linux takes no longer argument.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// The first character of `line` that only a shell could act on.
fn shell_operator(line: &str) -> Option<char> {
    let (mut quote, mut is_escaped, mut previous) = (None, false, ' ');
    line.trim().chars().find(|&letter| {
        let (was_escaped, before) = (std::mem::take(&mut is_escaped), std::mem::replace(&mut previous, letter));
        match (quote, letter) {
            _ if was_escaped => {}
            (Some(open), _) if letter == open => quote = None,
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '"' | '\'') => quote = Some(letter),
            (None, _) => return ";|&<>`\n".contains(letter) || (before, letter) == ('$', '('),
            _ => {}
        }
        false
    })
}

/// A list of one item is a line, unless it names an allowed program whose path has a space.
fn words(call: &Call<'_>, command: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    let words = match command.as_slice() {
        [line] if call.settings.program(call.project(), line, folder).is_err() => {
            if let Some(operator) = shell_operator(line) {
                let operator = operator.escape_default();
                return Err(Failure::invalid(format!(
                    "There is no shell to act on `{operator}`. Run one program in each call, or quote it if it is part of an argument."
                )));
            }
            shlex::split(line)
                .ok_or_else(|| Failure::invalid("A quote in `command` is not closed. Give the arguments as a list."))?
        }
        _ => command,
    };
    if words.first().is_none_or(String::is_empty) {
        return Err(Failure::invalid("`command` names no program. Give the program and its arguments."));
    }
    if words.iter().any(|word| word.contains('\0') || word.len() > LONGEST_ARGUMENT) {
        return Err(Failure::invalid("An argument is under 128 KB and has no NUL. Put long input in a file."));
    }
    Ok(words)
}

/// Passes if the policy allows all that `words` would do, and the allow-list each program that they name to be run.
fn authorize(call: &Call<'_>, words: &[String], folder: &Path, is_confined: bool) -> Result<()> {
    let mut judge = Judge::new(call.engine, call.settings)?;
    for (program, folder) in judge.arguments(words, folder, is_confined) {
        call.settings.program(call.project(), &program, &folder)?;
    }
    judge.finish().map_or(Ok(()), |objection| call.obey(Some(objection.decision), || objection.action))
}

impl ExecCommand for Handlers {
    fn run(call: &Call<'_>, input: ExecCommandInput) -> Result<Reply<ExecCommandOutput>> {
        let folder = call.readable(&input.cwd.real().to_string_lossy())?.folder()?.path;
        if input.timeout > LONGEST_SECONDS {
            return Err(Failure::invalid(format!("`timeout` is in seconds, and at most {LONGEST_SECONDS}.")));
        }
        let words = words(call, input.command, &folder)?;
        let program = call.settings.program(call.project(), &words[0], &folder)?;
        let execution = call.settings.execution.as_ref().map_err(Clone::clone)?;
        let room = call.page().room();
        let job = Job {
            call,
            execution,
            program,
            arguments: &words[1..],
            folder,
            timeout: Duration::from_secs(input.timeout as u64),
            kept_bytes: room + output::MARGIN,
        };
        let started = Instant::now();
        let (ended, sight) = job.run(&|is_confined| authorize(call, &words, &job.folder, is_confined))?;
        let (name, elapsed) = (&words[0], started.elapsed());
        let setback = |code, rule: String, message| Some(Failure { code, message, rule: Some(rule) });
        let (what, setback) = match ended.how {
            Ending::Exited(code) => (
                format!("exited with {code}"),
                setback(Code::Io, format!("exit {code}"), String::new()).filter(|_| code != 0),
            ),
            Ending::Signalled(signal) => {
                (format!("was killed by signal {signal}"), setback(Code::Io, format!("signal {signal}"), String::new()))
            }
            Ending::TimedOut => {
                let message = format!(
                    "`{name}` was stopped after {} s, with all that it started. Raise `timeout` if it needs longer.",
                    input.timeout
                );
                ("timed out".to_owned(), setback(Code::Timeout, format!("{} s", input.timeout), message))
            }
            Ending::Stopped => return Err(Failure::new(Code::Cancelled, "The call was cancelled.")),
        };
        let hints = if execution.is_sandboxed() { hints::of(&job, &sight, &ended)? } else { Vec::new() };
        let room = room.saturating_sub(hints.iter().map(String::len).sum());
        let ([stdout, stderr], notice) = output::both(&ended, input.max_output_chars, room, execution);
        let sections = [("", &stdout), ("stderr:\n", &stderr)].into_iter().filter(|(_, text)| !text.is_empty());
        let body =
            sections.map(|(heading, text)| format!("{heading}{}", text.trim_end())).collect::<Vec<_>>().join("\n");
        let output = ExecCommandOutput {
            exit_code: if let Ending::Exited(code) = ended.how { Some(code.into()) } else { None },
            signal: if let Ending::Signalled(signal) = ended.how { Some(signal.into()) } else { None },
            millis: elapsed.as_millis() as i64,
            stdout,
            stderr,
        };
        let reply = Reply::new(format!("`{name}` {what} after {:.2} s.", elapsed.as_secs_f64()), output);
        let found_faults = setback.is_some() && ended.how != Ending::TimedOut;
        Ok(Reply { setback, found_faults, ..reply.with_body(body).with_warnings(hints).with_warnings(notice) })
    }
}
