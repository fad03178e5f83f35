//! `htx explain`.

use htx_core::{Engine, Failure, Result};
use htx_guard::Judge;
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use crate::Exit;
use crate::arguments::Explain;
use crate::terminal::say;

pub fn run(engine: &Engine, arguments: &Explain) -> Result<Exit> {
    let (settings, here) =
        (engine.settings(), std::env::current_dir().map_err(Failure::io("open", "the current folder"))?);
    let verdict = |label: &str, ask: &dyn Fn(&mut Judge<'_>)| -> Result<()> {
        let mut judge = Judge::new(engine, &settings)?;
        ask(&mut judge);
        match judge.finish() {
            None => say(format_args!("{label}: allow. No rule objects, so the assistant's own permissions decide.")),
            Some(found) if found.decision.verdict == Verdict::Allow => {
                say(format_args!("{label}: allow, by the rule `{}`. {}", found.decision.rule, found.decision.reason))
            }
            Some(found) => say(format_args!("{label}: {}. {}", found.decision.verdict.as_str(), found.message())),
        }
        Ok(())
    };
    let is_path = |word: &&String| {
        here.join(word).symlink_metadata().is_ok() || (!word.contains(' ') && word.contains(['.', '/']))
    };
    let sole = Some(&arguments.words).filter(|words| words.len() == 1).map(|words| &words[0]);
    if let Some(path) = arguments.path.as_ref().or(sole.filter(is_path)) {
        verdict("read", &|judge| judge.path(&here, path, Access::Read))?;
        verdict("write", &|judge| judge.path(&here, path, Access::Write))?;
        let real = htx_core::project::resolve(&htx_core::project::expand_tilde(&here, path))
            .map_err(Failure::io("follow", path))?;
        if let Some(outside) = settings
            .policy
            .iter()
            .find_map(|policy| policy.path(&real, Access::Read))
            .filter(|found| found.code == htx_core::Code::OutsideRoots)
        {
            say(format_args!("htx's own tools: deny. {}", outside.reason));
        }
    } else {
        let quoted = || htx_spec::commands::shell_line(&arguments.words);
        let line = arguments.command.as_ref().or(sole).cloned().unwrap_or_else(quoted);
        verdict("run", &|judge| judge.command_line(&line, &here))?;
    }
    Ok(Exit::Done)
}
