//! `.higpertext/tools/*.toml`.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use htx_core::sources::Sources;
use htx_core::store::Store;
use htx_core::text::{counted, shorten};
use htx_core::{
    Call, Catalog, Code, Extender, Failure, Origin, Project, Reply, Result, Tool, builtin, digest, execution,
};
use htx_exec::{Ending, Finished, Job};
use htx_spec::execution::Execution;
use htx_spec::tool::{Effect, Prints, ToolSpec};
use htx_spec::{Mistake, Mistakes, own_tool};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::{command_line, personal_scripts};

const DEFAULT_SECONDS: u16 = 30;
/// JSON is read whole, and cut afterwards.
const LARGEST_JSON: usize = 4 << 20;

pub struct Programs;

struct Program {
    spec: ToolSpec,
    success: Option<Regex>,
    /// Of its file. `None` in the user's own layer, which needs no trust.
    file: Option<(String, String)>,
    layer: Project,
}

impl Program {
    /// What a person trusts: the command, all of its file, and the script that it runs.
    fn needs_trust(&self, project: &Project) -> Option<String> {
        let (spec, (file, hash)) = (&self.spec, self.file.as_ref()?);
        let reach = [
            (spec.can_write(), "writes".to_owned()),
            (spec.network, "has the network".to_owned()),
            (!spec.env.is_empty(), format!("gets {}", spec.env.join(" "))),
        ];
        let reach: String = reach.iter().filter(|(has, _)| *has).map(|(_, what)| format!(", {what}")).collect();
        let scripts = execution::script_marks(project, &spec.run);
        Some(format!("the tool `{}` runs {}{reach} ({file} as {hash:.12}{scripts})", spec.id, json!(spec.run)))
    }

    fn run(&self, call: &Call<'_>, mut words: Vec<String>, writes: bool) -> Result<Reply<Value>> {
        let (spec, own) = (&self.spec, call.settings.execution.as_ref().map_err(Clone::clone)?);
        let stage = |_| personal_scripts::stage(&self.layer, call.project(), &spec.run, &mut words);
        let scripts = self.layer.personal.as_ref().map(stage).transpose()?;
        let read = scripts.iter().map(|folder| call.project().resolved(&folder.path().to_string_lossy())).collect();
        let missing =
            |why| Failure::new(Code::InvalidConfig, format!("The tool `{}` runs `{}`, but {why}", spec.id, words[0]));
        let job = Job {
            call,
            execution: &own.with(&Execution {
                network: spec.network,
                env: spec.env.clone(),
                read,
                ..Execution::default()
            }),
            program: execution::pinned(call.project(), call.policy()?, &words[0]).map_err(missing)?,
            words: &words,
            folder: call.project().root.clone(),
            writes: writes && !call.settings.profile.protects_checkout,
            needs_listing: false,
            timeout: Duration::from_secs(spec.timeout.map_or(DEFAULT_SECONDS, Into::into).into()),
            room: LARGEST_JSON,
            most_letters: usize::MAX,
        };
        let finished = job.run()?;
        let has_passed = matches!(finished.how, Ending::Exited(code) if spec.ok_exits.contains(&code) || (code == 0 && spec.ok_exits.is_empty()));
        let parsed = parse_exactly(&finished.output.stdout);
        let why = match &parsed {
            _ if !has_passed => finished.in_words(),
            _ if self.success.as_ref().is_some_and(|pattern| !pattern.is_match(&finished.output.stdout)) => {
                "did not print its `success_pattern`".to_owned()
            }
            Err(error) if spec.prints == Some(Prints::Json) => format!("did not print JSON ({error})"),
            _ => return Ok(answer(call, spec, parsed.ok(), finished)),
        };
        let code = if finished.how == Ending::TimedOut { Code::Timeout } else { Code::Program };
        let failure =
            Failure { code, message: format!("`{}` failed: `{}` {why}.", spec.id, words[0]), rule: Some(why) };
        let text = call.page().ends_of(&finished.output.text());
        let reply =
            Reply::new(failure.message.clone(), json!({"text": text})).with_body(text).with_warnings(finished.warnings);
        Ok(Reply { setback: Some(failure), ..reply })
    }
}

/// A number that is too long to be held exactly becomes a text.
fn parse_exactly(text: &str) -> serde_json::Result<Value> {
    static TEXT_OR_LONG_NUMBER: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|(-?[0-9][0-9.]{15,}(?:[eE][-+]?[0-9]+)?)"#));
    let parsed = serde_json::from_str(text)?;
    let Ok(pattern) = &*TEXT_OR_LONG_NUMBER else { return Ok(parsed) };
    let digits = |number: &str| {
        number.split(['e', 'E']).next().unwrap_or_default().replace(['.', '-'], "").trim_matches('0').to_owned()
    };
    let is_exact = |number: &str| {
        number.parse::<serde_json::Number>().is_ok_and(|held| digits(&held.to_string()) == digits(number))
    };
    serde_json::from_str(&pattern.replace_all(text, |found: &Captures<'_>| match found.get(1) {
        Some(number) if !is_exact(number.as_str()) => json!(number.as_str()).to_string(),
        _ => found[0].to_owned(),
    }))
}

fn answer(call: &Call<'_>, spec: &ToolSpec, parsed: Option<Value>, finished: Finished) -> Reply<Value> {
    let is_meant =
        |value: &Value| spec.prints.map_or(value.is_object() || value.is_array(), |prints| prints == Prints::Json);
    let (stdout, stderr) = (&finished.output.stdout, finished.output.stderr.trim());
    let reply = match parsed.filter(is_meant) {
        Some(Value::Object(fields)) => Reply::new(spec.id.clone(), fields.into()).spelled_as_json(true),
        Some(items) => Reply::new(spec.id.clone(), json!({"items": items})),
        None => Reply::new(
            format!("{}: {}", spec.id, counted(stdout.lines().count(), "line")),
            json!({"text": call.page().ends_of(stdout.trim_end_matches(['\r', '\n']))}),
        ),
    };
    reply
        .with_warnings((!stderr.is_empty()).then(|| format!("stderr: {}", shorten(stderr, 600))))
        .with_warnings(finished.warnings)
}

impl Extender for Programs {
    fn extend(&self, catalog: &mut Catalog, sources: &mut Sources, _: Option<&Store>) -> Result<(), Mistakes> {
        let mut mistakes = Mistakes::default();
        for (_, file, text) in crate::files_in(sources, own_tool::FOLDER, &mut mistakes) {
            let pinned = sources.project.personal.is_none().then(|| (file.clone(), digest(&text)));
            for spec in mistakes.keep(own_tool::parse(&file, &text, &|| &builtin::PROGRAMS)).unwrap_or_default() {
                let wrong = |_| Mistake::new(&file, spec.line, "its `success_pattern` is not a regular expression.");
                let Some(success) =
                    mistakes.keep(spec.success_pattern.as_deref().map(Regex::new).transpose().map_err(wrong))
                else {
                    continue;
                };
                let program = Arc::new(Program {
                    spec: spec.clone(),
                    success,
                    file: pinned.clone(),
                    layer: sources.project.clone(),
                });
                let (asked, project) = (program.clone(), sources.project.clone());
                catalog.needs_trust.push(Arc::new(move || asked.needs_trust(&project)));
                let tool = Tool::new(spec, Origin::Program(file.clone()), move |arguments| {
                    let (program, tool) = (program.clone(), arguments.tool);
                    if let Some(need) = program.needs_trust(arguments.call.project()) {
                        arguments.call.expect_trusted(&need, &format!("The tool `{}`, or its script,", tool.id))?;
                    }
                    let writes = tool.effect != Effect::Read
                        || tool.params.keys().any(|name| tool.writes_by(name) && arguments.values.contains_key(name));
                    let words = command_line::fill(arguments)?;
                    Ok(Box::new(move |call| program.run(call, words, writes)))
                });
                crate::add(catalog, tool, &file, &mut mistakes);
            }
        }
        mistakes.or(())
    }
}
