//! The commands of a setup or a verification, run in a task's worktree.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use htx_core::secrets::without_values;
use htx_core::{Call, Code, Failure, Result, execution, sources, text};
use htx_exec::{Ending, Job};
use htx_spec::agent::Check;
use htx_spec::commands::shell_line;
use htx_spec::execution::Execution;
use htx_spec::tool::Access;

use crate::failures;

const DEFAULT_SECONDS: u16 = 600;
const LARGEST_OUTPUT: usize = 1 << 20;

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
        let secrets = values.map(str::to_owned).collect();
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
            let output =
                without_values(finished.output.text(), &self.secrets).replace(&format!("{}/", root.display()), "");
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
