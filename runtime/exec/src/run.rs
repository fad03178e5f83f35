//! Taking one program through the sandbox.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use htx_core::secrets::MASK;
use htx_core::text::size_in_words;
use htx_core::{Call, Code, Failure, Result};
use htx_guard::Judge;
use htx_sandbox::{Ended, Ending, Options, Plan, Report, Session, Silence, View};
use htx_spec::execution::Execution;

use crate::git_index::IndexCopy;
use crate::output::{self, Shown};
use crate::survey::Survey;
use crate::view::Sight;
use crate::{gaps, hints, toolchains, view};

/// Linux takes no longer argument.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;

/// How often a cancellation is looked for, and at most how often files that have been saved anew.
const TICK: Duration = Duration::from_millis(50);
/// Looking for such files takes at most one part in so many of a core.
const LOOKING_SHARE: u32 = 30;

pub struct Job<'a> {
    pub call: &'a Call<'a>,
    pub execution: &'a Execution,
    pub program: PathBuf,
    /// The program as it was named, and its arguments.
    pub words: &'a [String],
    pub folder: PathBuf,
    /// Otherwise the write roots are read-only too.
    pub writes: bool,
    /// Whether each program that the arguments name to be run must be on the allow-list.
    pub needs_listing: bool,
    pub timeout: Duration,
    /// Of each stream: bytes in an answer, and characters.
    pub room: usize,
    pub most_letters: usize,
}

pub struct Finished {
    pub how: Ending,
    pub elapsed: Duration,
    pub output: Shown,
    pub warnings: Vec<String>,
}

impl Finished {
    /// Such as "exited with 1".
    pub fn in_words(&self) -> String {
        match self.how {
            Ending::Exited(code) => format!("exited with {code}"),
            Ending::Signalled(signal) => format!("was killed by signal {signal}"),
            Ending::TimedOut | Ending::Stopped => {
                format!("was stopped after {} s, with all that it started", self.elapsed.as_secs())
            }
        }
    }
}

pub fn broken(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::Sandbox, format!("The program could not be run: {cause}. Ask the user to run `htx doctor`."))
}

impl Job<'_> {
    pub fn run(&self) -> Result<Finished> {
        let started = Instant::now();
        let (ended, sight) = self.run_confined()?;
        if ended.how == Ending::Stopped {
            return Err(Failure::new(Code::Cancelled, "The call was cancelled."));
        }
        let (elapsed, mut warnings) = (
            started.elapsed(),
            if sight.view.trees.is_empty() { Vec::new() } else { hints::of(self, &sight, &ended)? },
        );
        let output = output::both(
            &ended,
            self.most_letters,
            self.room.saturating_sub(warnings.iter().map(String::len).sum()),
            self.execution,
        );
        warnings.extend(hints::passed_over(self));
        warnings.extend(output.is_masked.then(|| format!("{MASK} stands for a secret that is not shown.")));
        Ok(Finished { how: ended.how, elapsed, output, warnings })
    }

    /// Passes if the policy allows all that the words would do. If `is_confined`, the kernel stops what they do not show.
    fn authorize(&self, is_confined: bool) -> Result<()> {
        let (call, mut judge) = (self.call, Judge::new(self.call.engine, self.call.settings)?);
        for (program, folder) in
            judge.arguments(self.words, &self.folder, is_confined).iter().filter(|_| self.needs_listing)
        {
            call.settings.program(call.project(), program, folder)?;
        }
        judge.finish().map_or(Ok(()), |objection| call.obey(Some(objection.decision), || objection.action))
    }

    fn run_confined(&self) -> Result<(Ended, Sight)> {
        if self.words.iter().any(|word| word.contains('\0') || word.len() > LONGEST_ARGUMENT) {
            return Err(Failure::invalid("An argument is under 128 KB and has no NUL. Put long input in a file."));
        }
        loop {
            let options = gaps::options(self.call, self.execution)?;
            // The helper makes its namespaces meanwhile.
            let session = Session::start(&options).map_err(broken)?;
            self.authorize(options.without.is_empty())?;
            match self.attempt(session, &options)? {
                (Report::Ended(ended), sight) => return Ok((*ended, sight)),
                (Report::Lacks(layer, cause), _) if options.has(layer) => gaps::learn(layer, cause)?,
                (Report::Lacks(_, cause) | Report::Failed(cause), _) => return Err(broken(cause)),
                (Report::Running(_), _) => return Err(Failure::internal("a run ended on a report of progress")),
            }
        }
    }

    fn attempt(&self, mut session: Session, options: &Options) -> Result<(Report, Sight)> {
        let (policy, is_sandboxed) = (self.call.policy()?, options.has(htx_sandbox::Layer::Sandbox));
        let (rules, mut sight) = (policy.portable()?, if is_sandboxed { view::of(self)? } else { Sight::default() });
        let index = IndexCopy::for_git(self).filter(|_| is_sandboxed);
        let plan = Plan {
            program: Some(self.program.clone()),
            arguments: self.words[1..].to_vec(),
            folder: self.folder.clone(),
            variables: toolchains::variables(self.execution),
            timeout: self.timeout,
            kept_bytes: self.room + output::MARGIN,
            view: View { stand_in: index.as_ref().map(|index| index.path.clone()), ..sight.view },
        };
        // The helper builds its filesystem while the survey runs.
        session.prepare(&plan, &rules).map_err(broken)?;
        let survey = Survey::new(self.call, &rules, sight.surveyed.clone());
        let mut covered: HashSet<_> = HashSet::from_iter(survey.closed()?);
        sight.covers.extend(covered.iter().filter(|closed| !(closed.is_socket() && options.network)).map(view::cover));
        let for_git = index.as_ref().and_then(|index| index.without_hidden_files(self, &sight.covers));
        sight.covers.extend(for_git);
        sight.covers.sort_by(|left, right| left.path.cmp(&right.path));
        session.cover(&sight.covers);
        let (started, mut next_look) = (Instant::now(), Instant::now() + TICK);
        loop {
            match session.next_report(TICK) {
                Ok(Report::Running(bytes)) => {
                    self.call.report_progress(|| {
                        format!("{} s, {} of output", started.elapsed().as_secs(), size_in_words(bytes))
                    });
                }
                Ok(report) => return Ok((report, Sight { view: plan.view, ..sight })),
                Err(Silence::Disconnected) => return Err(broken("the process that watched it was killed")),
                Err(Silence::Timeout) => {}
            }
            if self.call.is_cancelled() {
                session.stop();
            } else if Instant::now() >= next_look {
                // An editor saves by renaming, which takes a file's cover off.
                let looking = Instant::now();
                for closed in survey.closed()? {
                    let may_be_its_own = closed.is_socket() || policy.packages_holding(closed.path()).is_some();
                    if !may_be_its_own && covered.insert(closed.clone()) {
                        session.cover(&[view::cover(&closed)]);
                    }
                }
                next_look = looking + looking.elapsed() * LOOKING_SHARE;
            }
        }
    }
}
