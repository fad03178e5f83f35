//! `agent_verify`.

use htx_core::store::{Record, Store, Verdict};
use htx_core::text::shorten;
use htx_core::{Code, Failure, Result, Scope};
use serde_json::json;

use crate::background::Work;
use crate::commands::Commands;
use crate::machine::definition_of;
use crate::session::{Said, Session};
use crate::task::{Activity, Run, Task};
use crate::worktree::Worktree;
use crate::{AgentVerifyInput, on_task};

fn start(session: &mut Session<'_>, profile: &str) -> Result<()> {
    let (call, check) = (session.call, session.config.trusted_check(session.call, profile)?.clone());
    let (copied, definition) = (&session.config.trusted_runtime(call)?.copy, definition_of(&check));
    let tracked = session.worktree()?.source.at(&call.project().root).entries(&["ls-files", "-z"])?;
    let (commands, workspace) =
        (Commands::new(call, check, &[&copied[..], &tracked].concat())?, session.workspace()?.clone());
    let (for_programs, for_tree, name) =
        (Scope::new(call, workspace.project(), copied)?, session.scope()?, profile.to_owned());
    let finish = move |work: &Work, task: &mut Task, outcome: Result<(bool, String)>| {
        let worktree = Worktree::new(&work.source, &workspace, &work.under_way)?;
        worktree.after_run(task)?;
        for_tree.enter(&work.request, |call| worktree.take_tree(call.policy()?, task))?;
        // The call that began it may have been answered long ago.
        let verdict = if matches!(outcome, Ok((true, _))) { Verdict::Ok } else { Verdict::Failed };
        let subject = json!({"task_id": task.id(), "profile": name, "tree": work.task.tree});
        let (door, client) = (work.request.door.to_owned(), work.request.client.clone());
        Store::default().audit(&Record {
            door,
            client,
            action: "verification".to_owned(),
            subject,
            verdict,
            ..Record::new(&work.source)
        })?;
        task.failed.extend(matches!(outcome, Ok((false, _))).then(|| name.clone()));
        match outcome {
            Ok((has_passed, report)) => drop(task.runs.insert(
                name,
                Run { tree: work.task.tree.clone(), definition, has_passed, report, is_reported: false },
            )),
            Err(failure) if failure.code == Code::Cancelled => {
                task.remark = format!("The run of `{name}` was cancelled.")
            }
            Err(failure) => task.remark = failure.message,
        }
        Ok(())
    };
    session.worktree()?.before_run(&mut session.task)?;
    session.task.runs.remove(profile);
    session.task.remark.clear();
    session.start(
        Activity::Verifying(profile.to_owned()),
        move |work| for_programs.enter(&work.request, |call| commands.run(call)),
        finish,
    )
}

fn verify(session: &mut Session<'_>, input: AgentVerifyInput) -> Result<Said> {
    let running =
        if let Some(Activity::Verifying(profile)) = &session.task.activity { Some(profile.clone()) } else { None };
    if input.cancel {
        return session
            .stop()
            .map(|()| Said::that(if running.is_some() { "The run was stopped." } else { "Nothing was running." }));
    }
    let usual = session.standing().profile_to_run().or(session.config.verification.profiles.keys().next()).cloned();
    let profile = input.profile.or(running.clone()).or(usual).unwrap_or_default();
    let is_unreported = session.standing().fresh_run(&profile).is_some_and(|run| !run.is_reported);
    match running {
        Some(other) if other != profile => {
            return Err(Failure::new(Code::InvalidState, format!("`{other}` still runs. Wait for it, or cancel it.")));
        }
        None if !is_unreported => start(session, &profile)?,
        _ => {}
    }
    session.wait(input.wait)?;
    let Some(run) = session.task.runs.get_mut(&profile) else {
        return match &session.task.activity {
            Some(_) => Ok(Said::that(format!(
                "`{profile}` still runs. Call agent_verify again to wait for it, or with `cancel`."
            ))),
            None => Err(Failure::new(Code::Program, format!("`{profile}` gave no result. {}", session.task.remark))),
        };
    };
    run.is_reported = true;
    let (has_passed, is_stale, text) = (run.has_passed, run.tree != session.task.tree, Some(run.report.clone()));
    let mut warnings = Vec::from_iter(is_stale.then(|| {
        "Tracked files changed during the run, so its result is stale. See agent_diff, and run it again.".to_owned()
    }));
    let workspace = session.workspace()?;
    let left: Vec<_> = workspace
        .left_by_run
        .iter()
        .filter(|path| workspace.byproducts.contains(path) && !path.ends_with("__pycache__/"))
        .cloned()
        .collect();
    warnings.extend((!left.is_empty()).then(|| {
        format!(
            "The run left {}, which will not be committed unless a patch changes it.",
            shorten(&left.join(", "), 400)
        )
    }));
    session.save()?;
    Ok(Said {
        text,
        warnings,
        found_faults: !has_passed,
        ..Said::that(format!("`{profile}` {}.", if has_passed { "passed" } else { "failed" }))
    })
}

on_task!(AgentVerify, AgentVerifyInput, AgentVerifyOutput, verify);
