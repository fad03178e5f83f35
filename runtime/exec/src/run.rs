//! Taking one program through the sandbox.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use htx_core::text::size_in_words;
use htx_core::{Call, Code, Failure, Result};
use htx_sandbox::{Ended, Options, Plan, Report, Session, Silence, View};
use htx_spec::execution::Execution;

use crate::git_index::IndexCopy;
use crate::survey::Survey;
use crate::view::Sight;
use crate::{gaps, toolchains, view};

/// How often a cancellation is looked for, and at most how often files that have been saved anew.
const TICK: Duration = Duration::from_millis(50);
/// Looking for such files takes at most one part in so many of a core.
const LOOKING_SHARE: u32 = 30;

pub struct Job<'a> {
    pub call: &'a Call<'a>,
    pub execution: &'a Execution,
    pub program: PathBuf,
    pub arguments: &'a [String],
    pub folder: PathBuf,
    pub timeout: Duration,
    pub kept_bytes: usize,
}

pub fn broken(cause: impl std::fmt::Display) -> Failure {
    Failure::new(Code::Sandbox, format!("The program could not be run: {cause}. Ask the user to run `htx doctor`."))
}

impl Job<'_> {
    /// `authorize` is told whether the kernel will stop what the arguments do not show.
    pub fn run(&self, authorize: &dyn Fn(bool) -> Result<()>) -> Result<(Ended, Sight)> {
        loop {
            let options = gaps::options(self.call, self.execution)?;
            // The helper makes its namespaces meanwhile.
            let session = Session::start(&options).map_err(broken)?;
            authorize(options.without.is_empty())?;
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
            arguments: self.arguments.to_vec(),
            folder: self.folder.clone(),
            variables: toolchains::variables(self.execution),
            timeout: self.timeout,
            kept_bytes: self.kept_bytes,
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
