//! What a handler is given.

use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use crate::place::{Metadata, Stamp};
use crate::policy::{Decision, Policy};
use crate::{
    Code, Confirmation, Engine, Entry, Envelope, Failure, Outcome, Page, Project, ReadPath, Request, Result, Settings,
    WritePath, access,
};

/// Room in an answer for its summary, its warnings and the marker of a cut.
const ENVELOPE_BYTES: usize = 1_000;

/// Lets a door stop a call that is under way.
#[derive(Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub type Progress = Arc<dyn Fn(String) + Send + Sync>;

pub struct Call<'a> {
    pub engine: &'a Engine,
    pub settings: &'a Settings,
    pub request: &'a Request,
    /// Identifies this exact call to an approval.
    pub fingerprint: &'a (dyn Fn() -> String + Sync),
    pub(crate) approved: OnceLock<Result<Option<String>>>,
    pub(crate) inner_question: OnceLock<Confirmation>,
}

impl Call<'_> {
    pub fn project(&self) -> &Project {
        &self.engine.project
    }

    pub fn policy(&self) -> Result<&Policy> {
        self.settings.policy.as_ref().map_err(Clone::clone)
    }

    /// Authorizes a path that the handler came upon by itself.
    pub fn readable(&self, given: &str) -> Result<ReadPath> {
        access::authorize(self, given, Access::Read)
    }

    /// Authorizes naming an entry, which may be a file such as `.env`. Nothing of its content may be shown.
    pub fn scannable(&self, given: &str) -> Result<ReadPath> {
        access::authorize_name(self, given)
    }

    /// Passes if the command rules allow `argv`, or a person does where they say to ask.
    pub fn authorize_command(&self, argv: &[&str]) -> Result<()> {
        self.obey(self.policy()?.command(argv), || format!("Running `{}`", argv.join(" ")))
    }

    /// Refuses `action`, asks a person about it or lets it pass, as `decision` says.
    pub fn obey(&self, decision: Option<Decision>, action: impl FnOnce() -> String) -> Result<()> {
        match decision {
            Some(decision) if decision.verdict == Verdict::Deny => Err(decision.refusal(&action())),
            Some(decision) if decision.verdict == Verdict::Ask => {
                self.confirm(format!("{}. {}", action(), decision.reason))
            }
            _ => Ok(()),
        }
    }

    pub fn entry(&self, given: &str) -> Result<Entry> {
        Entry::authorize(self, given)
    }

    /// Remembers the state in which the caller sees `path`, so that it cannot later overwrite a newer one.
    pub fn note_shown(&self, path: &ReadPath, file: &std::fs::File) {
        if let Ok(metadata) = Metadata::from_file(file) {
            crate::locked(&self.engine.shown_files).insert(self.view_of(path.real()), Stamp::of(&metadata));
        }
    }

    /// The key of [`Engine::shown_files`].
    pub fn view_of(&self, real: &std::path::Path) -> (String, std::path::PathBuf) {
        (self.request.caller().to_owned(), real.to_owned())
    }

    /// Tells a client that has asked for it how a long call is going.
    pub fn report_progress(&self, message: impl FnOnce() -> String) {
        self.request.progress.as_ref().inspect(|report| report(message()));
    }

    pub fn writable(&self, given: &str) -> Result<WritePath> {
        WritePath::authorize(self, given)
    }

    /// Passes if a person has agreed to this exact call. Otherwise the call ends here and the door asks; with a yes
    /// it starts again. So ask before changing anything.
    pub fn confirm(&self, question: impl Into<String>) -> Result<()> {
        self.agreed()?.map(drop).ok_or_else(|| Failure::new(Code::NeedsConfirmation, question))
    }

    /// The same where the question tells of things that can change while it waits. A yes to another does not count.
    pub fn confirm_exactly(&self, question: String) -> Result<()> {
        let is_same =
            self.agreed()?.is_some_and(|agreed| agreed.lines().next() == Some(&crate::store::as_asked(&question)));
        if is_same { Ok(()) } else { Err(Failure::new(Code::NeedsConfirmation, question)) }
    }

    fn agreed(&self) -> Result<Option<String>> {
        self.approved.get_or_init(|| self.engine.store.spend_approval(&(self.fingerprint)())).clone()
    }

    /// Makes `request` as a call of its own. If that needs a person, this call fails with its question.
    pub fn delegate(&self, request: &Request, context: impl FnOnce() -> String) -> Result<Envelope> {
        match self.engine.call(request) {
            Outcome::Done(envelope) => Ok(envelope),
            Outcome::Confirm(inner) => {
                let asked = self
                    .inner_question
                    .get_or_init(|| Confirmation { question: format!("{} {}", context(), inner.question), ..inner });
                Err(Failure::new(Code::NeedsConfirmation, asked.question.clone()))
            }
        }
    }

    /// For a call that pauses: the yes that it has had also holds when it is repeated.
    pub fn stay_approved(&self) -> Result<()> {
        if matches!(self.approved.get(), Some(Ok(Some(_)))) {
            let again = self.engine.store.request_approval(
                self.project(),
                &(self.fingerprint)(),
                &self.request.tool,
                "It has paused.",
            )?;
            self.engine.store.approve(&again.id)?;
        }
        Ok(())
    }

    /// Passes if a person has trusted `need`, which is about `what`.
    pub fn expect_trusted(&self, need: &str, what: &str) -> Result<()> {
        match self.engine.store.trust(self.project()).is_pinned(need)? {
            true => Ok(()),
            false => Err(Failure::new(
                Code::NeedsTrust,
                format!("{what} is new or has changed. Ask the user to run `htx trust`."),
            )),
        }
    }

    /// An empty page with the room that this answer has.
    pub fn page(&self) -> Page {
        Page::new(self.request.most_bytes.unwrap_or(self.settings.profile.max_output_bytes) - ENVELOPE_BYTES)
    }

    pub fn is_cancelled(&self) -> bool {
        self.request.cancel.0.load(Ordering::Relaxed)
    }

    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Failure::new(Code::Cancelled, "The call was cancelled.")) } else { Ok(()) }
    }
}
