//! `htx hook`: one native event in, one native reply out. Whatever goes wrong, a call that is being asked about is blocked.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use htx_core::assistants::{Assistants, Custom};
use htx_core::builtin::{self, ADAPTERS};
use htx_core::sources::Sources;
use htx_core::store::{Record, Store, Verdict as Outcome};
use htx_core::team_hooks::{self, Occurrence};
use htx_core::{Catalog, Code, Engine, Failure, Project, Result, Settings, digest, text};
use htx_knowledge::memory;
use htx_spec::adapter::Adapter;
use htx_spec::hooks::{Action, Event, NativeEvent, Replies};
use htx_spec::permissions::Verdict;
use serde_json::{Value, json};

use crate::Judge;
use crate::payload::{ToolUse, field};

const LARGEST_PAYLOAD: u64 = 64 << 20;
/// For our own work. A team's hooks have their own.
const DEADLINE: Duration = Duration::from_secs(8);

enum Answer {
    /// No objection, and perhaps something for the model to know.
    Pass(Vec<String>),
    Ask(String),
    Deny(String),
}

/// What to print. An error is for an event that blocks nothing, or a command line that no adapter knows.
pub fn run(assistant: &str, event: &str, catalog: fn() -> Catalog) -> Result<String> {
    // The other core opens the store, and reads the rules that its record needs.
    let (opened, store) = mpsc::channel();
    std::thread::spawn(move || (opened.send(Store::opened()), LazyLock::force(&htx_core::secrets::DETECTOR)));
    let adapter = builtin::adapter(assistant)
        .or_else(|unknown| trusted_adapter(assistant)?.ok_or_else(|| Failure::invalid(unknown)))?;
    let (name, native) =
        adapter.hooks.events.iter().find(|(name, _)| name.eq_ignore_ascii_case(event)).ok_or_else(|| {
            Failure::invalid(format!(
                "{} has no event `{event}`. {}",
                adapter.name,
                htx_spec::choices_hint(event, adapter.hooks.events.keys())
            ))
        })?;
    let blocked = move |cause: &str| {
        let cause = cause.trim_end_matches('.');
        let why =
            format!("htx could not judge this call, so it is blocked: {cause}. Ask the user to run `htx doctor`.");
        (native.is == Event::ActionRequested).then(|| Replies::fill(&adapter.hooks.replies.deny, name, &why))
    };
    let more_time = watch(move || blocked("it did not finish in time"));
    let engine = |project| {
        let mut engine = Engine::new(project, catalog());
        let _ = (LazyLock::force(&builtin::PROGRAMS), LazyLock::force(&builtin::COMMAND_RULES));
        engine.store = store.recv().unwrap_or_default();
        engine
    };
    let result = std::panic::catch_unwind(|| respond(adapter, name, native, engine, &more_time));
    result.unwrap_or_else(|_| Err(Failure::new(Code::Internal, "it crashed"))).or_else(|failure| {
        let reply = blocked(&failure.message).inspect(|_| log_unjudged(adapter, name, &failure));
        reply.ok_or_else(|| Failure::new(Code::Internal, failure.message))
    })
}

/// The project's own adapter of that name. It decides how calls are read, so it counts only once trusted.
fn trusted_adapter(id: &str) -> Result<Option<&'static Adapter>> {
    let project = Project::discover()?;
    let mut custom = Assistants::load(&mut Sources::new(&project))?.custom.into_iter();
    let Some(Custom { adapter: Some(adapter), needs_trust, .. }) =
        custom.find(|custom| custom.adapter.as_ref().is_some_and(|adapter| adapter.id == id))
    else {
        return Ok(None);
    };
    match Store::default().trust(&project).is_pinned(&needs_trust)? {
        true => Ok(Some(Box::leak(Box::new(adapter)))),
        false => Err(Failure::new(
            Code::NeedsTrust,
            format!("The adapter `{id}` is new or has changed. Ask the user to run `htx trust`."),
        )),
    }
}

/// Ends the process with `last_words`, unless the sender is dropped in time. Sending sets a new deadline.
fn watch(last_words: impl FnOnce() -> Option<String> + Send + 'static) -> mpsc::Sender<Duration> {
    let (more_time, asked) = mpsc::channel();
    std::thread::spawn(move || {
        let mut allowed = Ok(DEADLINE);
        while let Ok(time) = allowed {
            allowed = asked.recv_timeout(time);
        }
        if allowed == Err(mpsc::RecvTimeoutError::Timeout) {
            // The lock is kept, so that no second reply follows.
            let mut out = std::io::stdout().lock();
            let said = last_words().map(|reply| writeln!(out, "{reply}"));
            std::process::exit(said.is_none_or(|written| written.is_err()).into());
        }
    });
    more_time
}

/// The call is blocked whether or not this can be stored.
fn log_unjudged(adapter: &Adapter, name: &str, failure: &Failure) {
    let _ = Store::default().audit(&Record {
        door: "hook".to_owned(),
        client: adapter.id.clone(),
        events: vec![Event::ActionRequested],
        action: name.to_owned(),
        subject: failure.message.as_str().into(),
        verdict: Outcome::Refused,
        rule: Some("cannot-judge".to_owned()),
        ..Project::discover().map(|project| Record::new(&project)).unwrap_or_default()
    });
}

fn respond(
    named: &'static Adapter,
    name: &str,
    native: &NativeEvent,
    engine: impl FnOnce(Project) -> Engine,
    more_time: &mpsc::Sender<Duration>,
) -> Result<String> {
    let (started, mut bytes) = (Instant::now(), Vec::new());
    std::io::stdin().take(LARGEST_PAYLOAD).read_to_end(&mut bytes).map_err(Failure::io("read", "the payload"))?;
    let payload: Value = serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .map_err(|error| Failure::invalid(format!("the payload is not JSON of at most 64 MB ({error})")))?;
    let is_caller = |other: &&Adapter| {
        other.hooks.also_runs.as_ref().is_some_and(|(id, mark)| *id == named.id && payload.pointer(mark).is_some())
    };
    let adapter = ADAPTERS.iter().find(is_caller).unwrap_or(named);
    let (protocol, silence) = (&adapter.hooks, native.silence.clone().unwrap_or_default());
    let here = std::env::current_dir().ok();
    let folder = field(&payload, &protocol.folder)
        .as_str()
        .map(|folder| htx_core::project::joined(Path::new(""), folder))
        .or_else(|| here.clone())
        .unwrap_or_default();
    let project = find_project([
        named.hooks.root_variable.as_ref().and_then(std::env::var_os).map(PathBuf::from),
        here,
        Some(folder.clone()),
    ])?;
    let has_own_entry = adapter.id != named.id && project.root.join(&protocol.file).is_file();
    let is_ours = field(&payload, &protocol.tool)
        .as_str()
        .is_some_and(|tool| protocol.own_tools.iter().any(|start| tool.starts_with(start)));
    if has_own_entry || is_ours || native.only_if.as_ref().is_some_and(|(at, value)| payload.pointer(at) != Some(value))
    {
        return Ok(silence);
    }
    let has_failed = native
        .failed_if
        .as_ref()
        .and_then(|at| payload.pointer(at))
        .is_some_and(|error| !error.is_null() && error != "");
    let engine = engine(project);
    // The process ends next, sooner than a long policy is taken apart.
    let settings = std::mem::ManuallyDrop::new(engine.settings());
    if settings.team_hooks.as_ref().is_ok_and(|hooks| !hooks.is_empty()) {
        let _ = more_time.send(DEADLINE + Duration::from_secs(team_hooks::MOST_SECONDS));
    }
    let event = if has_failed { Event::ActionFailed } else { native.is };
    let is_action = matches!(event, Event::ActionRequested | Event::ActionCompleted | Event::ActionFailed);
    let tool_use = is_action.then(|| ToolUse::read(protocol, &payload)).transpose()?;
    let session = field(&payload, &protocol.session).as_str().unwrap_or_default();
    let hook = Hook {
        engine: &engine,
        settings: &settings,
        adapter,
        payload: &payload,
        session,
        folder: &folder,
        tool_use: tool_use.as_ref(),
    };
    let mut record = hook.record(event, name, bytes.len());
    let answer = if event == Event::ActionRequested {
        hook.decide(&mut record)?
    } else {
        hook.observe(event, native, &mut record)?
    };
    engine.store.audit(&Record { duration: started.elapsed(), ..record })?;
    let (replies, fill) = (&protocol.replies, |reply: &str, text: &str| {
        Replies::fill(reply, name, &htx_core::secrets::redact(text, htx_core::secrets::Rules::KnownFormats))
    });
    Ok(match answer {
        Answer::Pass(lines) if lines.is_empty() || !native.takes_context => silence,
        Answer::Pass(lines) => fill(&replies.context, &lines.join("\n")),
        Answer::Ask(why) => fill(replies.ask.as_ref().unwrap_or(&replies.deny), &why),
        Answer::Deny(why) => fill(
            replies.block_prompt.as_ref().filter(|_| event == Event::PromptReceived).unwrap_or(&replies.deny),
            &why,
        ),
    })
}

/// The first of `starts` that lies in a configured project. An agent's `cd` must not take it out of its policy.
fn find_project(starts: [Option<PathBuf>; 3]) -> Result<Project> {
    let mut projects = starts.into_iter().flatten().filter_map(|start| Project::discover_from(&start).ok()).peekable();
    let first = projects.peek().cloned();
    projects.find(|project| project.root.join(Project::FOLDER).is_dir()).or(first).map_or_else(Project::discover, Ok)
}

struct Hook<'a> {
    engine: &'a Engine,
    settings: &'a Settings,
    adapter: &'static Adapter,
    payload: &'a Value,
    session: &'a str,
    folder: &'a Path,
    tool_use: Option<&'a ToolUse>,
}

impl Hook<'_> {
    /// Neither prompts nor the content of files are logged.
    fn record(&self, event: Event, native_name: &str, payload_bytes: usize) -> Record {
        let brings_text = matches!(event, Event::PromptReceived | Event::ActionCompleted | Event::ActionFailed);
        Record {
            door: "hook".to_owned(),
            client: self.adapter.id.clone(),
            session: self.session.to_owned(),
            events: vec![event],
            action: self.tool_use.map_or(native_name, |used| &used.tool).to_owned(),
            subject: self.tool_use.map(|used| used.subjects.join(" ")).into(),
            verdict: if event == Event::ActionFailed { Outcome::Failed } else { Outcome::Ok },
            tokens: if brings_text { text::tokens(payload_bytes) } else { 0 },
            ..Record::new(&self.engine.project)
        }
    }

    fn fire(&self, event: Event) -> Result<Vec<String>> {
        let details = || {
            let mut details = json!({"session": self.session, "folder": self.folder, "native": self.payload});
            match self.tool_use {
                Some(used) if used.action() == Action::Shell => {
                    (details["tool"], details["command"]) = (json!(used.tool), json!(used.subjects.first()))
                }
                Some(used) => (details["tool"], details["paths"]) = (json!(used.tool), json!(used.subjects)),
                None => details["prompt"] = field(self.payload, &self.adapter.hooks.prompt).clone(),
            }
            details
        };
        let occurrence = Occurrence {
            event,
            assistant: Some(&self.adapter.id),
            action: self.tool_use.map(ToolUse::action),
            details: &details,
        };
        team_hooks::fire(self.engine, self.settings, &occurrence)
    }

    fn decide(&self, record: &mut Record) -> Result<Answer> {
        let mut judge = Judge::new(self.engine, self.settings)?;
        self.tool_use.map(|used| used.judge(&mut judge, self.folder)).transpose()?;
        let objection = judge.finish();
        let (mut verdict, mut why) = objection
            .as_ref()
            .map_or((Verdict::Allow, String::new()), |found| (found.decision.verdict, found.message()));
        record.rule = objection.map(|found| found.decision.rule);
        if verdict != Verdict::Deny
            && let Err(failure) = self.fire(Event::ActionRequested)
        {
            (verdict, why, record.rule) = (Verdict::Deny, failure.message, failure.rule);
        }
        let (outcome, answer) = match verdict {
            Verdict::Deny => (Outcome::Refused, Answer::Deny(why)),
            Verdict::Ask if self.adapter.hooks.replies.ask.is_some() => (Outcome::Asked, Answer::Ask(why)),
            Verdict::Ask if let Some(refusal) = self.await_approval(&why)? => (Outcome::Asked, Answer::Deny(refusal)),
            Verdict::Allow | Verdict::Ask => {
                let is_plan = self.tool_use.is_some_and(|used| used.action() == Action::Plan);
                for event in [Event::ActionAuthorized].into_iter().chain(is_plan.then_some(Event::PlanCreated)) {
                    self.fire(event)?;
                    record.events.push(event);
                }
                (Outcome::Allowed, Answer::Pass(Vec::new()))
            }
        };
        record.verdict = outcome;
        Ok(answer)
    }

    /// The refusal, unless a person has approved this exact call.
    fn await_approval(&self, why: &str) -> Result<Option<String>> {
        let Some(used) = self.tool_use else { return Ok(None) };
        // A model words a command's description anew each time.
        let call = if used.action() == Action::Shell {
            format!("{} in {}", used.subjects.concat(), used.folder(self.folder).display())
        } else {
            used.input.to_string()
        };
        let (store, project, action) = (&self.engine.store, &self.engine.project, format!("{} {call}", used.tool));
        let fingerprint = digest(format!("{}\0{}\0{action}", project.root.display(), self.adapter.id));
        if store.spend_approval(&fingerprint)?.is_some() {
            return Ok(None);
        }
        Ok(Some(store.request_approval(project, &fingerprint, &action, why)?.refusal().message))
    }

    fn observe(&self, event: Event, native: &NativeEvent, record: &mut Record) -> Result<Answer> {
        let (store, note) = (&self.engine.store, format!("compacted {}", self.session));
        let mut needs_briefing = event == Event::SessionStarted;
        if self.adapter.hooks.forgets_context {
            let was_compacted = native.takes_context && store.note(&note)?.is_some();
            if was_compacted || matches!(event, Event::ContextCompacting | Event::SessionFinished) {
                store.set_note(&note, (event == Event::ContextCompacting).then_some(1))?;
            }
            needs_briefing |= was_compacted;
        }
        match self.fire(event) {
            Ok(printed) => {
                Ok(Answer::Pass(needs_briefing.then(|| self.briefing()).into_iter().flatten().chain(printed).collect()))
            }
            Err(failure) if failure.code == Code::Denied => {
                (record.verdict, record.rule) = (Outcome::Refused, failure.rule);
                Ok(Answer::Deny(failure.message))
            }
            Err(failure) => Err(failure),
        }
    }

    fn briefing(&self) -> Vec<String> {
        let Settings { profile, .. } = self.settings;
        let mut lines = vec![match self.settings.problems().first() {
            Some(problem) => {
                format!("higpertext has a problem. Tell the user: {}", text::shorten(&problem.message, 300))
            }
            None => format!("higpertext profile: {}. Its policy is enforced on every tool call.", profile.name),
        }];
        let trust = self.engine.store.trust(&self.engine.project);
        let is_untrusted =
            |hook| !trust.is_pinned(&team_hooks::needs_trust(&self.engine.project, hook)).unwrap_or(false);
        if !self.settings.loosenings.is_empty() || self.settings.team_hooks.iter().flatten().any(is_untrusted) {
            lines.push(
                "Some of the project's configuration is inert until the user runs `htx trust`. Tell them.".to_owned(),
            );
        }
        if profile.tools.contains(memory::READER) && self.engine.project.root.join(".memory").is_dir() {
            let recalled = memory::read(self.engine, "hook", self.adapter.id.clone(), memory::briefing);
            let notes = recalled.data["text"].as_str().filter(|notes| !notes.is_empty());
            lines.extend(
                notes.map(|notes| {
                    format!("Notes from the project's memory (common-knowledge-asker has more):\n{notes}")
                }),
            );
        }
        lines
    }
}
