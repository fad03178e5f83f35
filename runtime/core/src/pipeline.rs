//! The one way to call a tool: profile, validate, authorize, confirm, run, redact, cap, audit.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use htx_spec::hooks::{Action, Event};
use serde_json::{Map, Value, json};

use crate::declared::Selection;
use crate::place::Stamp;
use crate::store::{Record, Store, Verdict};
use crate::team_hooks::{self, Occurrence};
use crate::{
    Arguments, Call, Cancel, Catalog, Code, Envelope, Failure, Origin, Progress, Project, Reply, Result, Settings,
    Tool, arguments, cap, digest, locked, text,
};

pub struct Engine {
    pub project: Project,
    /// The built-in tools. [`Settings::catalog`] has the others too.
    pub catalog: Catalog,
    pub store: Store,
    /// Tells this process's calls from others' in the audit log.
    session: String,
    granted: Option<Selection>,
    settings: Mutex<Option<Arc<Settings>>>,
    /// Each file as it was when a tool of this process last showed it to that caller.
    pub shown_files: Mutex<HashMap<(String, PathBuf), Stamp>>,
}

#[derive(Clone, Default)]
pub struct Request {
    /// An id or an MCP name.
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// The door, such as `mcp`, and who came through it.
    pub door: &'static str,
    pub client: String,
    pub cancel: Cancel,
    pub progress: Option<Progress>,
    /// For what needs no grant of its own: a person's run of a workflow, whose steps each do, or of an example.
    pub needs_no_grant: bool,
    /// The size of the answer, where it is for a program and the profile's does not suit.
    pub most_bytes: Option<usize>,
    /// How many workflows it is inside.
    pub depth: u8,
}

impl Request {
    /// Remote callers are told apart. Whatever comes through a local door is the one user's.
    pub fn caller(&self) -> &str {
        if self.door == "http" { &self.client } else { "" }
    }
}

pub enum Outcome {
    Done(Envelope),
    /// Nothing ran. A door that can ask a person does so, approves the id on a yes, and calls again.
    Confirm(Confirmation),
}

impl Outcome {
    /// For a door that cannot ask, or has asked in vain.
    pub fn into_envelope(self) -> Envelope {
        match self {
            Self::Done(envelope) => envelope,
            Self::Confirm(confirmation) => confirmation.envelope(),
        }
    }
}

#[derive(Clone)]
pub struct Confirmation {
    pub id: String,
    pub question: String,
}

impl Confirmation {
    /// What the caller is told when no person has said yes.
    pub fn refusal(&self) -> Failure {
        let Self { id, question } = self;
        let message = format!(
            "A person must agree to this call, and none has. {question}\n\
             Ask the user to run `htx approve {id}` in their own terminal, then repeat exactly the same call."
        );
        Failure::new(Code::NeedsConfirmation, message)
    }

    pub fn envelope(&self) -> Envelope {
        let mut envelope = Envelope::from(self.refusal());
        envelope.data["approval_id"] = self.id.as_str().into();
        envelope
    }
}

impl Engine {
    /// Touches nothing on disk until the first call.
    pub fn new(project: Project, catalog: Catalog) -> Self {
        Self {
            project,
            catalog,
            store: Store::default(),
            session: format!("{}-{}", std::process::id(), crate::store::now()),
            granted: None,
            settings: Mutex::default(),
            shown_files: Mutex::default(),
        }
    }

    /// For a remote caller, who gets no more than this profile, whatever the project's is.
    pub fn within(self, granted: Selection) -> Self {
        Self { granted: Some(granted), settings: Mutex::default(), ..self }
    }

    /// What holds now. An edit to the profile or the policy counts from the next call.
    pub fn settings(&self) -> Arc<Settings> {
        let mut cached = locked(&self.settings);
        cached.take_if(|settings| !settings.are_current(&self.store));
        let load =
            || self.granted.iter().fold(Settings::load(&self.project, &self.catalog, &self.store), Settings::within);
        cached.get_or_insert_with(|| Arc::new(load())).clone()
    }

    pub fn call(&self, request: &Request) -> Outcome {
        self.perform(request, |call, tool, values| {
            let fire = |event| {
                let action = Some(if tool.only_reads() { Action::Read } else { Action::Write });
                let details = || json!({"session": self.session, "tool": tool.spec.id, "input": values});
                // `higpertext.status` must be able to say what is wrong with the hooks.
                if tool.spec.always {
                    Ok(Vec::new())
                } else {
                    team_hooks::fire(
                        self,
                        call.settings,
                        &Occurrence { event, assistant: None, action, details: &details },
                    )
                }
            };
            let prepared = (tool.prepare)(&Arguments { call, tool: &tool.spec, values })?;
            let asks_itself = tool.spec.confirm && tool.origin == Origin::BuiltIn;
            if call.settings.profile.confirm.contains(&tool.spec.id) && !asks_itself {
                call.confirm("The profile asks a person about each call of this tool.")?;
            }
            let mut said =
                [fire(Event::ActionRequested)?, fire(Event::ActionAuthorized)?, fire(Event::ActionStarted)?].concat();
            // No change is made unless its record can be written.
            if !tool.only_reads() || values.keys().any(|name| tool.spec.writes_by(name)) {
                self.store.audit(&Record {
                    verdict: Verdict::Started,
                    events: vec![Event::ActionStarted],
                    ..self.record_of(call.settings, request)
                })?;
            }
            call.check_cancelled()?;
            let result = prepared(call);
            let went_well = result.as_ref().is_ok_and(|reply| reply.setback.is_none());
            said.extend(fire(if went_well { Event::ActionCompleted } else { Event::ActionFailed })?);
            result.map(|reply| reply.with_warnings(said))
        })
    }

    /// Runs `read` in place of the handler of `request`, for data that a door offers to whoever may make that call.
    pub fn read_as(&self, request: &Request, read: fn(&Call<'_>) -> Result<Reply<Value>>) -> Envelope {
        self.perform(request, |call, _, _| read(call)).into_envelope()
    }

    fn record_of(&self, settings: &Settings, request: &Request) -> Record {
        Record {
            door: request.door.to_owned(),
            client: request.client.clone(),
            session: self.session.clone(),
            action: settings.catalog.find(&request.tool).map_or(&request.tool, |tool| &tool.spec.id).clone(),
            subject: json!(request.arguments),
            ..Record::new(&self.project)
        }
    }

    fn perform(&self, request: &Request, job: impl Job) -> Outcome {
        let (started, settings, mut confirmation) = (Instant::now(), self.settings(), None);
        let run = AssertUnwindSafe(|| self.run(&settings, request, job, &mut confirmation));
        let result =
            catch_unwind(run).unwrap_or_else(|_| Err(Failure::internal(format!("`{}` panicked", request.tool))));
        let failure = result.as_ref().map_or_else(Some, |reply| reply.setback.as_ref());
        let (verdict, rule) = (Verdict::of(failure), failure.and_then(|failure| failure.rule.clone()));
        let events = events_of(failure);
        let mut envelope = result.map_or_else(Envelope::from, Envelope::from);
        if let Some(problem) = settings.policy_problem.as_ref().filter(|_| settings.policy.is_ok()) {
            envelope.warnings.push(format!("The last accepted policy holds until this is fixed: {problem}"));
        }
        envelope.redact();
        cap::apply(&mut envelope, request.most_bytes.unwrap_or(settings.profile.max_output_bytes));
        let tokens = text::tokens(envelope.text().len());
        if let Err(failure) = self.store.audit(&Record {
            verdict,
            events,
            rule,
            tokens,
            duration: started.elapsed(),
            ..self.record_of(&settings, request)
        }) {
            envelope.warnings.push(format!("This call is missing from the audit log. {failure}"));
        }
        confirmation.map_or(Outcome::Done(envelope), Outcome::Confirm)
    }

    fn run(
        &self,
        settings: &Settings,
        request: &Request,
        job: impl Job,
        confirmation: &mut Option<Confirmation>,
    ) -> Result<Reply<Value>> {
        let tool = settings.tool(&request.tool)?;
        let is_exempt = request.needs_no_grant && (tool.only_reads() || !settings.profile.read_only);
        if !settings.offers(tool) && !is_exempt {
            return Err(settings.refusal_of(tool));
        }
        let values = match tool.origin {
            Origin::Proxied => arguments::without_additions(&request.arguments),
            _ => arguments::validate(&tool.spec, &request.arguments, settings.profile.read_only)?,
        };
        let spelled = || format!("{} {}", tool.spec.id, json!(values));
        let fingerprint = || digest(format!("{}\0{}\0{}", self.project.root.display(), request.caller(), spelled()));
        let call = Call {
            engine: self,
            settings,
            request,
            fingerprint: &fingerprint,
            approved: OnceLock::new(),
            inner_question: OnceLock::new(),
        };
        if !tool.spec.always {
            call.policy()?;
        }
        let result = job(&call, tool, &values);
        if let Err(Failure { code: Code::NeedsConfirmation, message, .. }) = &result {
            let own = || self.store.request_approval(&self.project, &fingerprint(), &spelled(), message);
            *confirmation = Some(call.inner_question.get().cloned().map_or_else(own, Ok)?);
        }
        result
    }
}

fn events_of(failure: Option<&Failure>) -> Vec<Event> {
    let last = match failure {
        None => Event::ActionCompleted,
        Some(failure) if failure.code.is_refusal() => return vec![Event::ActionRequested],
        Some(Failure { code: Code::InvalidInput | Code::UnknownTool | Code::InvalidConfig, .. }) => {
            return vec![Event::ActionRequested, Event::ActionFailed];
        }
        Some(_) => Event::ActionFailed,
    };
    vec![Event::ActionRequested, Event::ActionAuthorized, Event::ActionStarted, last]
}

/// What is done with a call once it has passed the profile and validation.
trait Job: FnOnce(&Call<'_>, &Tool, &Map<String, Value>) -> Result<Reply<Value>> {}

impl<F: FnOnce(&Call<'_>, &Tool, &Map<String, Value>) -> Result<Reply<Value>>> Job for F {}
