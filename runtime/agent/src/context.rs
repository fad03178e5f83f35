//! What every reply says of a task: enough to go on with nothing else.

use htx_core::text::shorten;
use htx_spec::adapter::name_of;
use htx_spec::agent::State;
use serde_json::{Map, Value, json};

use crate::machine::Standing;
use crate::task::Activity;

const MOST_CHANGES: usize = 30;
const LONGEST_ITEM: usize = 300;

pub struct Answer {
    pub task_id: String,
    pub state: String,
    pub task: Value,
    pub next_actions: Value,
    pub text: Option<String>,
}

fn numbered(items: impl IntoIterator<Item = String>) -> Vec<String> {
    items.into_iter().enumerate().map(|(place, item)| format!("{}. {item}", place + 1)).collect()
}

impl Standing<'_> {
    fn verification(self) -> Vec<String> {
        let line = |(name, check): (&String, &htx_spec::agent::Check)| {
            let outcome = match (self.fresh_run(name), &self.task.activity) {
                (_, Some(Activity::Verifying(running))) if running == name => "running",
                (Some(run), _) if run.has_passed => "passed",
                (Some(_), _) => "failed",
                (None, _) if self.task.runs.contains_key(name) => "stale",
                (None, _) => "not run",
            };
            format!("{name}: {outcome}{}", if self.is_required(name, check) { " (required)" } else { "" })
        };
        self.config.verification.profiles.iter().map(line).collect()
    }

    /// Long texts are cut unless `is_whole`, since every reply repeats them.
    fn facts(self, is_whole: bool) -> Map<String, Value> {
        let (task, short) =
            (self.task, |text: &str| shorten(text, if is_whole { usize::MAX } else { LONGEST_ITEM }).into_owned());
        let criteria = task.acceptance.iter().enumerate().map(|(place, criterion)| {
            match task.fresh_review().and_then(|review| review.verdicts.get(place)) {
                Some((is_met, evidence)) => {
                    format!("{} [{}: {}]", short(criterion), if *is_met { "pass" } else { "fail" }, short(evidence))
                }
                None => short(criterion),
            }
        });
        let steps = task
            .steps
            .iter()
            .map(|step| short(format!("[{}] {}: {}", step.status, step.title, step.note).trim_end_matches([':', ' '])));
        let more = task.changes.len().checked_sub(MOST_CHANGES + 1).map(|more| format!("and {} more", more + 1));
        let review = task.review.as_ref().map(|review| {
            if review.tree != task.tree {
                "stale"
            } else if review.is_accepted() {
                "accepted"
            } else {
                "rejected"
            }
        });
        let workspace = task.workspace.as_ref().filter(|_| !task.is_cleaned);
        let facts = json!({
            "goal": short(&task.goal),
            "acceptance": numbered(criteria),
            "plan": numbered(steps),
            "base": task.base[..task.base.len().min(12)],
            "branch": workspace.map(|workspace| &workspace.branch),
            "worktree": workspace.map(|workspace| &workspace.path),
            "changes": task.shown_changes().take(MOST_CHANGES).chain(more).collect::<Vec<_>>(),
            "changed_tests": task.touched_tests().take(MOST_CHANGES).collect::<Vec<_>>(),
            "verification": self.verification(),
            "review": review,
            "commit": task.commit,
            "remark": short(&task.remark),
        });
        let is_said = |(_, value): &(String, Value)| {
            !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty))
        };
        facts.as_object().cloned().unwrap_or_default().into_iter().filter(is_said).collect()
    }

    /// The arguments that are known, and the names of those that the caller must add.
    fn action(self, tool: &str) -> Value {
        let (task, mut arguments) = (self.task, json!({"task_id": self.task.id()}));
        let needs: &[&str] = match tool {
            "agent_plan_set" => &["steps"],
            "agent_workspace_read" => &["path"],
            "agent_workspace_search" => &["pattern"],
            "agent_patch_apply" => &["edits or patch"],
            "agent_review" => &["verdicts"],
            "agent_step_update" => {
                let open = task.steps.iter().position(|step| ["pending", "active"].contains(&step.status.as_str()));
                (arguments["step"], arguments["status"]) = ((open.unwrap_or(0) + 1).into(), "done".into());
                &[]
            }
            "agent_verify" => {
                let running =
                    if let Some(Activity::Verifying(profile)) = &task.activity { Some(profile) } else { None };
                let failed = || task.runs.keys().find(|name| self.fresh_run(name).is_some_and(|run| !run.has_passed));
                let profile = running.or_else(failed).or(self.profile_to_run()).or(self
                    .config
                    .verification
                    .profiles
                    .keys()
                    .next());
                profile.inspect(|profile| arguments["profile"] = json!(profile));
                &[]
            }
            _ => &[],
        };
        if needs.is_empty() {
            json!({"tool": tool, "arguments": arguments})
        } else {
            json!({"tool": tool, "arguments": arguments, "needs": needs})
        }
    }

    pub fn valid_tools(self, state: State) -> Vec<&'static str> {
        let mut tools = Vec::new();
        for known in self.moves(state).filter(|known| !known.quiet) {
            tools.extend((!tools.contains(&known.tool.as_str())).then_some(known.tool.as_str()));
        }
        tools
    }

    pub fn answer(self, is_whole: bool, text: Option<String>) -> Answer {
        let state = self.state();
        let next_actions = self.valid_tools(state).into_iter().map(|tool| self.action(tool)).collect();
        Answer { task_id: self.task.id(), state: name_of(state), task: self.facts(is_whole).into(), next_actions, text }
    }
}

impl Answer {
    /// For a client that shows the model only text, and for a person.
    pub fn spelled(&self) -> String {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut lines = Vec::from_iter(self.text.iter().map(|text| format!("{text}\n")));
        lines.push(format!("task {}: {}", self.task_id, self.state));
        for (name, value) in self.task.as_object().into_iter().flatten() {
            lines.push(match value.as_array() {
                Some(items) => format!("{name}:\n  {}", items.iter().map(plain).collect::<Vec<_>>().join("\n  ")),
                None => format!("{name}: {}", plain(value)),
            });
        }
        let actions = self.next_actions.as_array().into_iter().flatten().map(|action| {
            let needs = action["needs"].get(0).map(|name| format!(" and {}", plain(name))).unwrap_or_default();
            format!("\n  {} {}{needs}", plain(&action["tool"]), action["arguments"])
        });
        lines.extend(
            Some(actions.collect::<String>())
                .filter(|actions| !actions.is_empty())
                .map(|actions| format!("next_actions:{actions}")),
        );
        lines.join("\n")
    }
}
