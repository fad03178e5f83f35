//! `.higpertext/workflows/*.toml`. Each step is a call of its own, so a workflow has no right that its steps lack.

use std::sync::Arc;
use std::time::Duration;

use htx_core::sources::Sources;
use htx_core::store::Store;
use htx_core::{Call, Catalog, Code, Envelope, Extender, Failure, Origin, Reply, Request, Result, Tool, digest};
use htx_spec::tool::{Effect, ToolSpec};
use htx_spec::workflow::{FOLDER, OnFailure, Step, Workflow};
use htx_spec::{Mistake, Mistakes, choices_hint};
use serde_json::{Map, Value, json};

use crate::values::Known;

/// As long as an approval waits.
const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
/// Of a result that a later step uses.
const LARGEST_VALUE: usize = 4 << 20;
const DEEPEST: u8 = 8;

pub struct Workflows;

struct Defined {
    workflow: Workflow,
    spec: ToolSpec,
    file: String,
    hash: String,
}

/// The most that `step` can do, or what is wrong with it.
fn effect_of(step: &Step, catalog: &Catalog) -> Result<Effect, String> {
    let Some(tool) = catalog.find(&step.tool) else {
        let may_exist = catalog.open.iter().any(|start| step.tool.starts_with(start));
        let unknown = || {
            format!(
                "no tool is named `{}`, or it is a workflow that leads back here. {}",
                step.tool,
                choices_hint(&step.tool, catalog.ids())
            )
        };
        return if may_exist { Ok(Effect::Write) } else { Err(unknown()) };
    };
    if tool.origin == Origin::Proxied {
        return Ok(Effect::Write);
    }
    let names = |key: &String| {
        tool.spec.params.iter().find(|(name, param)| **name == key.replace('-', "_") || param.aliases.contains(key))
    };
    if let Some(unknown) = step.params.keys().find(|key| names(key).is_none()) {
        return Err(format!(
            "`{}` has no parameter `{unknown}`. {}",
            step.tool,
            choices_hint(unknown, tool.spec.params.keys())
        ));
    }
    let given: Vec<_> = step.params.keys().filter_map(names).collect();
    match tool.spec.params.iter().find(|(name, param)| param.required && given.iter().all(|(other, _)| other != name)) {
        Some((missing, _)) => Err(format!("`{}` needs the parameter `{missing}`. Add it to `params`.", step.tool)),
        None => Ok(tool.spec.effect.max(if given.iter().any(|(_, param)| param.writes()) {
            Effect::Write
        } else {
            Effect::Read
        })),
    }
}

impl Extender for Workflows {
    fn extend(&self, catalog: &mut Catalog, sources: &mut Sources, _: Option<&Store>) -> Result<(), Mistakes> {
        let mut mistakes = Mistakes::default();
        let mut waiting = Vec::new();
        for (name, file, text) in crate::files_in(sources, FOLDER, &mut mistakes) {
            let parsed = mistakes.keep(Workflow::parse(&file, &name, &text));
            waiting.extend(parsed.map(|(workflow, spec)| Defined { workflow, spec, file, hash: digest(&text) }));
        }
        // Each comes after the workflows that it calls. Those of a cycle come last, and find their steps missing.
        while !waiting.is_empty() {
            let is_ready = |defined: &Defined| {
                defined.workflow.steps.iter().all(|step| waiting.iter().all(|other| other.spec.id != step.tool))
            };
            let mut defined = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let effect = |step: &Step| {
                effect_of(step, catalog).map_err(|problem| Mistake::new(&defined.file, step.line, problem))
            };
            let effects: Vec<_> = defined.workflow.steps.iter().map(|step| mistakes.keep(effect(step))).collect();
            let Some(effects) = effects.into_iter().collect::<Option<Vec<_>>>() else { continue };
            defined.spec.effect = effects.into_iter().max().unwrap_or(Effect::Read);
            let (spec, file, defined) = (defined.spec.clone(), defined.file.clone(), Arc::new(defined));
            let tool = Tool::new(spec, Origin::Workflow(file.clone()), move |arguments| {
                let params =
                    arguments.tool.params.keys().map(|name| (name.clone(), arguments.value(name).clone())).collect();
                let defined = defined.clone();
                Ok(Box::new(move |call| defined.run(call, &params)))
            });
            crate::add(catalog, tool, &file, &mut mistakes);
        }
        mistakes.or(())
    }
}

impl Defined {
    fn is_used_later(&self, step: &Step) -> bool {
        let used = |id: &String| {
            self.workflow.steps.iter().flat_map(Step::placeholders).any(|name| name.split('.').nth(1) == Some(id))
        };
        step.id.as_ref().is_some_and(used)
    }

    fn run_step(&self, call: &Call<'_>, step: &Step, known: &Known<'_>) -> Result<Envelope> {
        call.check_cancelled()?;
        let place =
            || format!("Step {} of {} of `{}`", known.results.len() + 1, self.workflow.steps.len(), self.spec.id);
        call.report_progress(|| format!("{}: {}", place(), step.tool));
        let arguments = match known.fill_all(&step.params) {
            Ok(_) if call.request.depth >= DEEPEST => {
                return Ok(Failure::invalid(format!("Workflows nest at most {DEEPEST} deep.")).into());
            }
            Ok(arguments) => arguments,
            Err(failure) => return Ok(failure.into()),
        };
        let is_workflow =
            call.settings.catalog.find(&step.tool).is_some_and(|tool| matches!(tool.origin, Origin::Workflow(_)));
        let request = Request {
            tool: step.tool.clone(),
            arguments,
            needs_no_grant: is_workflow && call.request.needs_no_grant,
            most_bytes: self.is_used_later(step).then_some(LARGEST_VALUE),
            depth: call.request.depth + 1,
            ..call.request.clone()
        };
        call.delegate(&request, || format!("{}.", place()))
    }

    /// A step that needs a person pauses it. The same call then goes on from that step, so none runs twice.
    fn run(&self, call: &Call<'_>, params: &Map<String, Value>) -> Result<Reply<Value>> {
        let (store, key) = (&call.engine.store, format!("paused {} {}", (call.fingerprint)(), self.hash));
        let mut results: Vec<Value> =
            store.take_memo(&key)?.and_then(|kept| serde_json::from_value(kept).ok()).unwrap_or_default();
        let (resumed_at, mut media) = (results.len(), Vec::new());
        for step in &self.workflow.steps[resumed_at..] {
            let envelope = self.run_step(call, step, &Known { params, results: &results }).or_else(|failure| {
                if failure.code == Code::NeedsConfirmation {
                    store.keep_memo(&key, &json!(results), LONGEST_PAUSE)?;
                    call.stay_approved()?;
                }
                Err(failure)
            })?;
            let (mut result, has_passed) = (json!(envelope), envelope.ok && !envelope.found_faults);
            (result["step"], result["tool"], result["ok"], result["shown"]) =
                (json!(step.id), json!(step.tool), has_passed.into(), envelope.text().into());
            results.push(result);
            media = envelope.media;
            if !has_passed && step.on_failure == OnFailure::Abort {
                break;
            }
        }
        let resumed = (resumed_at > 0)
            .then(|| format!("It went on from step {}, where it had waited for a person.", resumed_at + 1));
        Ok(Reply { media, ..self.reply(call, &results).with_warnings(resumed) })
    }

    fn reply(&self, call: &Call<'_>, results: &[Value]) -> Reply<Value> {
        let (steps, failed) = (&self.workflow.steps, results.iter().filter(|result| result["ok"] != true).count());
        // Each step gets an equal share of the answer, and what it does not need passes on.
        let (mut room, mut shown, mut sections) =
            (call.page().room().saturating_sub(120 * results.len()), Vec::new(), Vec::new());
        for (place, result) in results.iter().enumerate() {
            let text = htx_core::Page::new(room / (results.len() - place))
                .ends_of(result["shown"].as_str().unwrap_or_default());
            room = room.saturating_sub(json!(text).to_string().len());
            sections.push(format!(
                "## {} {}: {}\n{text}",
                place + 1,
                steps[place].tool,
                if result["ok"] == true { "ok" } else { "failed" }
            ));
            shown.push(json!({"tool": result["tool"], "ok": result["ok"], "text": text}));
        }
        let artifacts = results
            .iter()
            .flat_map(|result| serde_json::from_value::<Vec<String>>(result["artifacts"].clone()))
            .flatten();
        let stopped =
            results.last().filter(|last| last["ok"] != true && steps[results.len() - 1].on_failure == OnFailure::Abort);
        let summary = match stopped {
            Some(_) => format!(
                "`{}` stopped at step {} of {}, which failed. Earlier steps are not undone.",
                self.spec.id,
                results.len(),
                steps.len()
            ),
            None => format!(
                "`{}` ran {}, of which {failed} failed.",
                self.spec.id,
                htx_core::text::counted(steps.len(), "step")
            ),
        };
        let code = |last: &Value| serde_json::from_value(last["data"]["code"].clone()).unwrap_or(Code::Program);
        let setback = stopped.map(|last| Failure::new(code(last), summary.clone()));
        Reply {
            setback,
            ..Reply::new(summary, json!({"steps": shown})).with_body(sections.join("\n")).with_artifacts(artifacts)
        }
    }
}
