//! `exec_command`.

use std::path::Path;
use std::time::Duration;

use htx_core::{Call, Code, Failure, Reply, Result};
use htx_sandbox::Ending;

use crate::run::Job;
use crate::{ExecCommand, ExecCommandInput, ExecCommandOutput, Handlers};

const LONGEST_SECONDS: usize = 24 * 60 * 60;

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

fn with_literal_backslashes(line: &str) -> String {
    let (mut quote, mut letters, mut escaped) = (None, line.chars().peekable(), String::new());
    while let Some(letter) = letters.next() {
        escaped.push(letter);
        match (quote, letter) {
            (None | Some('"'), '\\') => escaped.push(letters.next_if_eq(&'"').unwrap_or('\\')),
            (None, '"' | '\'') => quote = Some(letter),
            _ => quote = quote.filter(|open| *open != letter),
        }
    }
    escaped
}

/// A list of one item is a line, unless it names an allowed program whose path has a space.
fn words(call: &Call<'_>, command: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    let words = match command.as_slice() {
        [line] if call.settings.program(call.project(), line, folder).is_err() => {
            // On Windows a backslash parts folders, unless a quote follows it.
            let line = &if cfg!(windows) { with_literal_backslashes(line) } else { line.clone() };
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
    Ok(words)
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
        let (timeout, room) = (Duration::from_secs(input.timeout as u64), call.page().room());
        let job = Job {
            call,
            execution,
            program,
            words: &words,
            folder,
            writes: true,
            needs_listing: true,
            timeout,
            room,
            most_letters: input.max_output_chars,
        };
        let finished = job.run()?;
        let what = format!("`{}` {}", words[0], finished.in_words());
        let (summary, code) = match finished.how {
            Ending::TimedOut => (format!("{what}. Raise `timeout` if it needs longer."), Code::Timeout),
            _ => (format!("{what} after {:.2} s.", finished.elapsed.as_secs_f64()), Code::Program),
        };
        let setback = (finished.how != Ending::Exited(0)).then(|| Failure {
            code,
            message: summary.clone(),
            rule: Some(finished.in_words()),
        });
        let (body, found_faults) = (finished.output.text(), setback.is_some() && code == Code::Program);
        let output = ExecCommandOutput {
            exit_code: if let Ending::Exited(code) = finished.how { Some(code.into()) } else { None },
            signal: if let Ending::Signalled(signal) = finished.how { Some(signal.into()) } else { None },
            millis: finished.elapsed.as_millis() as i64,
            stdout: finished.output.stdout,
            stderr: finished.output.stderr,
        };
        Ok(Reply {
            setback,
            found_faults,
            ..Reply::new(summary, output).with_body(body).with_warnings(finished.warnings)
        })
    }
}
