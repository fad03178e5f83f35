//! Setup and verification, which go on after the call that began them, until they end or a server asks them to stop.

use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use htx_core::secrets::MASK;
use htx_core::{Call, Cancel, Code, Failure, Project, Request, Result, execution, sources, text};
use htx_exec::{Ending, Job};
use htx_spec::agent::Check;
use htx_spec::commands::shell_line;
use htx_spec::execution::Execution;
use htx_spec::tool::Access;

use crate::session::Session;
use crate::task::{Activity, Task};
use crate::{failures, store};

const DEFAULT_SECONDS: u16 = 600;
const STOP_POLL: Duration = Duration::from_millis(100);
const LARGEST_OUTPUT: usize = 1 << 20;
const SHORTEST_MASKED_VALUE: usize = 6;

/// A profile's commands, with their programs as the source checkout pins them.
pub struct Commands {
    check: Check,
    /// `None` for one that lies in the worktree.
    programs: Vec<Option<PathBuf>>,
    /// The values in the denied files that the programs can reach, as a copy or through git.
    secrets: Vec<String>,
}

impl Commands {
    pub fn new(call: &Call<'_>, check: Check, reachable: &[String]) -> Result<Self> {
        let (project, policy) = (call.project(), call.policy()?);
        let program = |words: &Vec<String>| {
            let missing = |why| {
                Failure::new(Code::InvalidConfig, format!("The project's configuration runs `{}`, but {why}", words[0]))
            };
            let is_own = words[0].contains('/')
                && project.absolute(&words[0]).starts_with(&project.root)
                && !words[0].starts_with('/');
            (!is_own).then(|| execution::pinned(project, policy, &words[0]).map_err(missing)).transpose()
        };
        let denied = reachable
            .iter()
            .map(|path| project.root.join(path))
            .filter(|path| policy.path_by_name(path, Access::Read).is_some());
        let texts: Vec<_> = denied
            .filter_map(|path| sources::fetch(&path).ok())
            .map(|bytes| text::decode(&bytes).into_owned())
            .collect();
        let values = texts
            .iter()
            .flat_map(|text| text.lines())
            .map(|line| line.split_once('=').map_or(line, |(_, value)| value).trim().trim_matches(['"', '\'']));
        let secrets = values.filter(|value| value.len() >= SHORTEST_MASKED_VALUE).map(str::to_owned).collect();
        Ok(Self { programs: check.commands.iter().map(program).collect::<Result<_>>()?, check, secrets })
    }

    /// Runs them in the worktree of `call`. Returns whether all passed, and what to say of it.
    pub fn run(&self, call: &Call<'_>) -> Result<(bool, String)> {
        let (Check { commands, timeout, network, env, caches, .. }, root) = (&self.check, &call.project().root);
        let own = Execution { network: *network, env: env.clone(), caches: caches.clone(), ..Execution::default() };
        let execution = &call.settings.execution.as_ref().map_err(Clone::clone)?.with(&own);
        let deadline = Instant::now() + Duration::from_secs(timeout.map_or(DEFAULT_SECONDS, Into::into).into());
        let mut report = String::new();
        for (words, program) in commands.iter().zip(&self.programs) {
            let (program, timeout) = (
                program.clone().unwrap_or_else(|| root.join(&words[0])),
                deadline.saturating_duration_since(Instant::now()),
            );
            let job = Job {
                call,
                execution,
                program,
                words,
                folder: root.clone(),
                writes: true,
                needs_listing: false,
                timeout,
                room: LARGEST_OUTPUT,
                most_letters: usize::MAX,
            };
            let finished = job.run()?;
            let output = self
                .secrets
                .iter()
                .fold(finished.output.text(), |text, secret| text.replace(secret, MASK))
                .replace(&format!("{}/", root.display()), "");
            report += &format!("`{}` {}.\n", shell_line(words).replace('\'', "").trim_end(), finished.in_words());
            if finished.how != Ending::Exited(0) {
                let hints: String = finished.warnings.iter().map(|hint| format!("\n{hint}")).collect();
                return Ok((false, report + &failures::digest(&output, root) + &hints));
            }
            report += &failures::last_lines(&output);
        }
        Ok((true, report.trim_end().to_owned()))
    }
}

pub struct Work {
    pub source: Project,
    pub request: Request,
    /// The lock of the activity.
    pub under_way: File,
    pub task: Task,
}

impl Session<'_> {
    /// Runs `job` on a thread of its own. Then `finish` records its result, with the task locked and read anew.
    pub fn start<T>(
        &mut self,
        activity: Activity,
        job: impl FnOnce(&Work) -> Result<T> + Send + 'static,
        finish: impl FnOnce(&Work, &mut Task, Result<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let request = Request { cancel: Cancel::default(), progress: None, ..self.call.request.clone() };
        let work = Work {
            source: self.call.project().clone(),
            request,
            under_way: self.begin(activity)?,
            task: self.task.clone(),
        };
        let run = move || {
            let (running, ended) = mpsc::channel::<()>();
            let result = std::thread::scope(|threads| {
                let work = &work;
                threads.spawn(move || {
                    while ended.recv_timeout(STOP_POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                        store::load(&work.source, &work.task.id())
                            .iter()
                            .filter(|task| task.is_asked_to_stop)
                            .for_each(|_| work.request.cancel.cancel());
                    }
                });
                (job(work), drop(running)).0
            });
            // If any of this fails, the activity stays recorded, and the task is interrupted.
            let _alone = store::lock(&work.task)?;
            let mut task = store::load(&work.source, &work.task.id())?;
            finish(&work, &mut task, result)?;
            store::save(&Task { activity: None, is_asked_to_stop: false, ..task }).map(|()| drop(work))
        };
        std::thread::Builder::new().spawn(run).map(drop).map_err(Failure::internal)
    }

    /// Asks whatever runs to stop, and waits until it has.
    pub fn stop(&mut self) -> Result<()> {
        while store::is_under_way(&self.task) {
            self.task.is_asked_to_stop = true;
            self.save()?;
            self.wait(Some(1))?;
            self.call.check_cancelled()?;
        }
        Ok(())
    }
}
