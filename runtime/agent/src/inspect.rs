//! Reading a task, its files and its diff.

use htx_core::secrets::excerpts::Keys;
use htx_core::text::counted;
use htx_core::{Envelope, Result};
use serde_json::Map;

use crate::session::{Said, Session};
use crate::{AgentDiffInput, AgentTaskContextInput, AgentWorkspaceReadInput, AgentWorkspaceSearchInput, on_task};

const PATHS_AT_ONCE: usize = 200;

/// The call's own arguments, given to the code tool `id` in the worktree.
fn through(session: &Session<'_>, id: &str) -> Result<Said> {
    let (call, tool) = (session.call, session.call.engine.catalog.get(id)?);
    let is_its = |name: &String| {
        tool.spec.params.iter().any(|(own, param)| *own == name.replace('-', "_") || param.aliases.contains(name))
    };
    let given: Map<_, _> = call.request.arguments.clone().into_iter().filter(|(name, _)| is_its(name)).collect();
    let answer = Envelope::from(session.scope()?.read_with(&session.part(), id, &given)?);
    Ok(Said { text: Some(answer.body()), summary: answer.summary, warnings: answer.warnings, found_faults: false })
}

fn read(session: &mut Session<'_>, input: AgentWorkspaceReadInput) -> Result<Said> {
    let is_folder = session.workspace()?.project().absolute(&input.path).is_dir();
    through(session, if is_folder { "file_list" } else { "common.smart-read" })
}

fn search(session: &mut Session<'_>, _: AgentWorkspaceSearchInput) -> Result<Said> {
    through(session, "common.grep-search")
}

fn context(session: &mut Session<'_>, _: AgentTaskContextInput) -> Result<Said> {
    let failed =
        session.task.runs.keys().filter_map(|name| session.standing().fresh_run(name)).find(|run| !run.has_passed);
    Ok(Said { text: failed.map(|run| run.report.clone()), ..Said::that(format!("The task {}.", session.task.id())) })
}

fn diff(session: &mut Session<'_>, input: AgentDiffInput) -> Result<Said> {
    let (task, Some(workspace)) = (&session.task, &session.task.workspace) else {
        return Ok(Said::that("Nothing was changed."));
    };
    let git = session.worktree()?.source;
    session.scope()?.enter(&session.part(), |call| {
        let (policy, scope) = (call.policy()?, input.path.as_deref().map(|path| call.readable(path)).transpose()?);
        let is_wanted = |path: &&str| {
            Some(workspace.path.join(path)).is_some_and(|path| {
                policy.may_read(&path) && scope.as_ref().is_none_or(|scope| path.starts_with(scope.real()))
            })
        };
        let paths: Vec<_> = task.changes.iter().map(|change| &change[2..]).filter(is_wanted).collect();
        let within = htx_core::project::slashed(&workspace.within);
        let relative = if within.is_empty() { "--no-relative".to_owned() } else { format!("--relative={within}/") };
        let (mut page, mut number) = (call.page(), 0);
        'files: for paths in paths.chunks(PATHS_AT_ONCE) {
            let start = [
                "diff-tree",
                "-p",
                "-M",
                "--no-ext-diff",
                "--no-textconv",
                "--no-color",
                &relative,
                &task.base,
                &task.tree,
                "--",
            ];
            for section in git.run(&[&start[..], paths].concat())?.split("\ndiff --git ") {
                let name = section
                    .lines()
                    .find_map(|line| line.strip_prefix("+++ b/"))
                    .map(|name| call.project().root.join(name.trim_end()));
                let file = name.and_then(|path| call.readable(&path.to_string_lossy()).ok());
                let (keys, section) =
                    (file.as_ref().map(Keys::of), format!("diff --git {}", section.trim_start_matches("diff --git ")));
                for line in section.lines().filter(|line| !line.starts_with("index ")) {
                    number += 1;
                    let (sign, rest) = line.split_at(line.ceil_char_boundary(1));
                    let shown = || format!("{sign}{}", htx_files::excerpt(keys.as_ref(), rest, 0));
                    if number > input.offset && !page.push(&shown()) {
                        page.omit("the rest of the diff", &format!("continue with offset={}", number - 1));
                        break 'files;
                    }
                }
            }
        }
        Ok(Said { text: Some(page.finish()), ..Said::that(format!("{} changed.", counted(paths.len(), "file"))) })
    })
}

on_task!(AgentWorkspaceRead, AgentWorkspaceReadInput, AgentWorkspaceReadOutput, read);
on_task!(AgentWorkspaceSearch, AgentWorkspaceSearchInput, AgentWorkspaceSearchOutput, search);
on_task!(AgentTaskContext, AgentTaskContextInput, AgentTaskContextOutput, context);
on_task!(AgentDiff, AgentDiffInput, AgentDiffOutput, diff);
