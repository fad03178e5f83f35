//! `agent_review` and `agent_task_complete`.

use htx_core::secrets::changes::{self, Changes};
use htx_core::secrets::findings::{self, Baseline};
use htx_core::text::shorten;
use htx_core::{Code, Failure, Result};
use htx_spec::agent::State;
use htx_spec::permissions::Verdict;
use htx_spec::tool::Access;

use crate::session::{Said, Session};
use crate::task::{Activity, Ending, Review, Task};
use crate::{AgentReviewInput, AgentTaskCompleteInput, on_task};

const LONGEST_EVIDENCE: usize = 400;
const LONGEST_SUBJECT: usize = 72;

fn flagged_tests(task: &Task) -> Option<String> {
    let touched: Vec<_> = task.touched_tests().collect();
    (!touched.is_empty())
        .then(|| format!("Existing tests were changed (M) or deleted (D): {}.", shorten(&touched.join(", "), 1_000)))
}

fn review(session: &mut Session<'_>, input: AgentReviewInput) -> Result<Said> {
    let criteria = &session.task.acceptance;
    let mut verdicts = vec![None; criteria.len()];
    for given in input.verdicts {
        let (named, evidence) = (given.criterion.trim(), given.evidence.trim());
        let place = named
            .parse::<usize>()
            .ok()
            .and_then(|number| number.checked_sub(1))
            .or_else(|| criteria.iter().position(|text| text == named));
        let unknown = || {
            Failure::invalid(format!("`criterion` is a number from 1 to {}, and each is given once.", criteria.len()))
        };
        let slot = place.and_then(|place| verdicts.get_mut(place)).filter(|slot| slot.is_none()).ok_or_else(unknown)?;
        let is_met = match given.verdict.trim().to_lowercase().as_str() {
            "pass" | "passed" | "met" | "true" => true,
            "fail" | "failed" | "unmet" | "false" => false,
            _ => return Err(Failure::invalid("`verdict` is pass or fail.")),
        };
        *slot = (!evidence.is_empty()).then(|| (is_met, shorten(evidence, LONGEST_EVIDENCE).into_owned()));
    }
    let missing = |place: usize| {
        Failure::invalid(format!("Criterion {} has no verdict with evidence. Each needs one.", place + 1))
    };
    let verdicts = verdicts
        .into_iter()
        .enumerate()
        .map(|(place, verdict)| verdict.ok_or_else(|| missing(place)))
        .collect::<Result<_>>()?;
    let review = session.task.review.insert(Review { tree: session.task.tree.clone(), verdicts });
    let summary = if review.is_accepted() {
        "The review is accepted."
    } else {
        "The review is rejected. Patch what fails, then verify and review again."
    };
    session
        .save()
        .map(|()| Said { warnings: flagged_tests(&session.task).into_iter().collect(), ..Said::that(summary) })
}

/// Not every change came through a patch: a program or an editor can write in the worktree too.
fn expect_committable(session: &Session<'_>, message: &str) -> Result<()> {
    let (top, git, baseline) =
        (&session.workspace()?.path, session.worktree()?.git, Baseline::of_project(session.call)?);
    let secrets = session.scope()?.enter(session.call.request, |call| {
        for path in session.task.changes.iter().map(|change| &change[2..]) {
            let denial = call
                .policy()?
                .path(&top.join(path), Access::Write)
                .filter(|decision| decision.verdict == Verdict::Deny);
            call.obey(denial, || format!("Committing the change to `{path}`"))?;
        }
        changes::scan(call, git.at(&call.project().root).command(), Changes::Staged, ".")
    })?;
    match secrets
        .into_iter()
        .chain(findings::in_text(message.as_bytes(), "the message", 1))
        .find(|secret| !baseline.accepts(secret))
    {
        Some(secret) => Err(Failure::new(Code::SecretFound, format!("Nothing was committed: {secret}. Take it out."))),
        None => session.call.authorize_command(&["git", "commit"]),
    }
}

impl Session<'_> {
    /// Puts the branch at the recorded commit, which can be done twice.
    pub fn finish_completion(&mut self) -> Result<()> {
        self.during(Activity::Completing, true, |session| {
            let worktree = session.worktree()?;
            worktree.source.run(&[
                "update-ref",
                &worktree.reference(),
                session.task.commit.as_deref().unwrap_or_default(),
            ])?;
            session.task.ending = Some(Ending::Completed);
            Ok(())
        })
    }
}

fn complete(session: &mut Session<'_>, input: AgentTaskCompleteInput) -> Result<Said> {
    if session.state() != State::Completed {
        session.config.expect_trusted_verification(session.call)?;
        let (task, worktree) = (&session.task, session.worktree()?);
        let subject = shorten(task.goal.lines().next().unwrap_or_default(), LONGEST_SUBJECT);
        let message = input.message.unwrap_or_else(|| {
            if subject == task.goal { task.goal.clone() } else { format!("{subject}\n\n{}", task.goal) }
        });
        expect_committable(session, &message)?;
        let parent = worktree.source.commit_of(&worktree.reference()).unwrap_or_else(|_| task.base.clone());
        let signs =
            worktree.source.run(&["config", "--type=bool", "commit.gpgSign"]).is_ok_and(|value| value == "true");
        let arguments =
            ["commit-tree", if signs { "-S" } else { "--no-gpg-sign" }, "-p", &parent, "-m", &message, &task.tree];
        session.task.commit = Some(worktree.source.run(&arguments)?);
        session.finish_completion()?;
    }
    let summary = format!("The change is committed. A person lands it with `htx agent merge {}`.", session.task.id());
    Ok(Said { warnings: flagged_tests(&session.task).into_iter().collect(), ..Said::that(summary) })
}

on_task!(AgentReview, AgentReviewInput, AgentReviewOutput, review);
on_task!(AgentTaskComplete, AgentTaskCompleteInput, AgentTaskCompleteOutput, complete);
