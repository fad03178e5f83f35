//! `htx explain`.

use htx_core::{Engine, Failure, Result};
use htx_oversight::explain::{self, Explained};
use htx_spec::hooks::Language;
use htx_spec::permissions::Verdict;

use crate::Exit;
use crate::arguments::Explain;
use crate::terminal::say;

pub fn run(engine: &Engine, arguments: &Explain) -> Result<Exit> {
    let here = std::env::current_dir().map_err(Failure::io("open", "the current folder"))?;
    let is_path = |word: &&String| {
        here.join(word).symlink_metadata().is_ok() || (!word.contains(' ') && word.contains(['.', '/', '\\']))
    };
    let sole = Some(&arguments.words).filter(|words| words.len() == 1).map(|words| &words[0]);
    let found = if let Some(path) = arguments.path.as_ref().or(sole.filter(is_path)) {
        explain::path(engine, &here, path)?
    } else {
        let given = arguments.command.as_ref().or(sole);
        let language = match (given, arguments.shell.as_deref()) {
            (None, _) | (_, Some("bash")) => Language::Bash,
            (_, Some(_)) => Language::Powershell,
            (_, None) => Language::Platform,
        };
        let line = given.cloned().unwrap_or_else(|| htx_spec::commands::shell_line(&arguments.words));
        explain::command(engine, &here, &line, language)?
    };
    if let Some(problem) = &engine.settings().policy_problem {
        crate::terminal::complain(format_args!(
            "warning: the last accepted policy holds until this is fixed: {problem}"
        ));
    }
    for Explained { about, decision } in found {
        let label = if about == "tools" { "htx's own tools" } else { about };
        match decision {
            None => say(format_args!("{label}: allow. No rule objects, so the assistant's own permissions decide.")),
            Some((decision, _)) if decision.verdict == Verdict::Allow => {
                say(format_args!("{label}: allow, by the rule `{}`. {}", decision.rule, decision.reason))
            }
            Some((decision, message)) => say(format_args!("{label}: {}. {message}", decision.verdict.as_str())),
        }
    }
    Ok(Exit::Done)
}
