//! A team's own commands, attached to the neutral events in `.higpertext/hooks.toml`.

use std::process::Command;
use std::time::{Duration, Instant};

use htx_spec::adapter::name_of;
use htx_spec::hooks::{Action, Event, TeamHook, TeamHooks};
use htx_spec::{Document, Mistakes};
use serde_json::{Value, json};

use crate::sources::{self, Sources};
use crate::{Code, Engine, Failure, Project, Result, Settings, digest, process, text};

pub const FILE: &str = ".higpertext/hooks.toml";
/// For all of one event's hooks together. The rendered entries allow more.
pub const MOST_SECONDS: u64 = 100;
const DEFAULT_SECONDS: u64 = 30;
const LONGEST_OUTPUT: usize = 4_000;
/// Set for a hook, so that one which calls `htx` does not start itself again.
const INSIDE: &str = "HIGPERTEXT_EVENT";

pub fn load(sources: &mut Sources) -> Result<Vec<TeamHook>, Mistakes> {
    let text = crate::declared::text_of(sources, FILE, ".higpertext/config/hooks.toml")?;
    let parsed = Document::toml(FILE, &text)?.decode(|parsed: &mut TeamHooks, document| {
        for (index, hook) in parsed.hooks.iter().enumerate() {
            let mut flag = |key: &str, message: String| document.flag(&format!("hook/{index}/{key}"), message);
            hook.assistants
                .iter()
                .filter_map(|id| crate::declared::unknown_assistant(id, sources))
                .for_each(|unknown| flag("assistants", unknown));
            if hook.run.is_empty() {
                flag("run", "`run` lists a program and its arguments.".to_owned());
            }
            if hook.timeout.is_some_and(|seconds| !(1..=MOST_SECONDS).contains(&seconds)) {
                flag("timeout", format!("`timeout` is between 1 and {MOST_SECONDS} seconds."));
            }
        }
    })?;
    Ok(parsed.hooks)
}

/// What a person trusts: the hook, and the content of each project file that it names, which an agent could edit.
pub fn needs_trust(project: &Project, hook: &TeamHook) -> String {
    let words =
        hook.run.iter().flat_map(|argument| std::iter::once(argument.as_str()).chain(argument.split_whitespace()));
    format!("{FILE} has the hook {}{}", json!(hook), marks(project, words))
}

/// Words that pin the content of each of `names` that is a file of the project.
pub fn marks<'a>(project: &Project, names: impl IntoIterator<Item = &'a str>) -> String {
    let files: std::collections::BTreeSet<_> =
        names.into_iter().filter(|name| project.root.join(name).starts_with(&project.root)).collect();
    let mark =
        |name: &&str| Some(format!(", with {name} as {:.12}", digest(sources::fetch(&project.root.join(name)).ok()?)));
    files.iter().filter_map(mark).collect()
}

/// One event, as a team's hook is told of it.
pub struct Occurrence<'a> {
    pub event: Event,
    /// `None` for a call of our own tools.
    pub assistant: Option<&'a String>,
    pub action: Option<Action>,
    pub details: &'a dyn Fn() -> Value,
}

/// Runs the trusted hooks of the event, and returns what they printed. A failure is an error where the event can block.
pub fn fire(engine: &Engine, settings: &Settings, occurrence: &Occurrence<'_>) -> Result<Vec<String>> {
    let Occurrence { event, assistant, action, details } = *occurrence;
    let hooks = match &settings.team_hooks {
        Err(unreadable) if event == Event::ActionRequested => return Err(unreadable.clone()),
        hooks => hooks.iter().flatten(),
    };
    let applies = |hook: &&TeamHook| {
        let is_for_action = hook.actions.is_empty() || action.is_some_and(|action| hook.actions.contains(&action));
        hook.event == event
            && is_for_action
            && (hook.assistants.is_empty() || assistant.is_some_and(|id| hook.assistants.contains(id)))
    };
    let (mut printed, started) = (Vec::new(), Instant::now());
    for hook in hooks.filter(applies).filter(|_| std::env::var_os(INSIDE).is_none()) {
        if !engine.store.trust(&engine.project).is_pinned(&needs_trust(&engine.project, hook))? {
            // Otherwise an edit to its script would switch a gate off.
            if event == Event::ActionRequested {
                let message = format!(
                    "The project's hook `{}` is new or has changed. Ask the user to run `htx trust`.",
                    hook.run[0]
                );
                return Err(Failure { code: Code::Denied, message, rule: Some("untrusted-hook".to_owned()) });
            }
            continue;
        }
        let mut payload = details();
        (payload["event"], payload["assistant"], payload["action"]) = (json!(event), json!(assistant), json!(action));
        let left = Duration::from_secs(MOST_SECONDS).saturating_sub(started.elapsed());
        match run(&engine.project, hook, &payload, left) {
            Err(failure) if event.can_block() => return Err(failure),
            outcome => printed.push(outcome.unwrap_or_else(|failure| failure.message)),
        }
    }
    printed.retain(|text| !text.is_empty());
    Ok(printed)
}

fn run(project: &Project, hook: &TeamHook, payload: &Value, left: Duration) -> Result<String> {
    let program = &hook.run[0];
    let mut command = Command::new(if program.contains('/') { project.root.join(program) } else { program.into() });
    command.args(&hook.run[1..]).current_dir(&project.root).env(INSIDE, name_of(hook.event));
    let limit = Duration::from_secs(hook.timeout.unwrap_or(DEFAULT_SECONDS)).min(left);
    let said = |text: &str| {
        text::shorten(&crate::secrets::redact(text.trim(), crate::secrets::Rules::KnownFormats), LONGEST_OUTPUT)
            .into_owned()
    };
    let why = match process::run(&mut command, payload.to_string().as_bytes(), limit, &|| false) {
        Ok(ended) if ended.status == Some(0) => return Ok(said(&ended.stdout)),
        Ok(ended) if ended.status.is_none() => format!("did not finish within {} s", limit.as_secs()),
        Ok(ended) => format!("objects: {}", said(&(ended.stderr + &ended.stdout))),
        Err(error) => format!("did not start ({error}). Ask the user to run `htx doctor`."),
    };
    let rule = format!("hook {}", hook.run.join(" "));
    Err(Failure { code: Code::Denied, message: format!("The project's hook `{program}` {why}"), rule: Some(rule) })
}
