//! `htx task`: each tool as a subcommand, with its parameters as flags.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use htx_core::{Catalog, Engine, Envelope, Origin, Outcome, Request, Result, Tool};
use htx_spec::tool::{Kind, Param};
use htx_spec::workflow;
use serde_json::{Map, json};

use crate::Exit;
use crate::terminal::{self, say};

/// The flag that prints the envelope. It also sets a tool's own parameter of that name.
const JSON: &str = "json";

/// Describes the tool that is `wanted`, or else all. Each costs time, and a project can have hundreds.
pub fn with_tools(parser: Command, catalog: &Catalog, wanted: Option<&str>) -> Command {
    let wanted = wanted.and_then(|name| find(catalog, name));
    let tools = || catalog.tools().iter().filter(|tool| wanted.is_none_or(|wanted| wanted.spec.id == tool.spec.id));
    let workflows =
        tools().filter(|tool| is_workflow(tool)).map(|tool| match tool.spec.id.strip_prefix(workflow::ID_START) {
            Some(short) if catalog.find(short).is_none_or(|other| !is_workflow(other)) => {
                subcommand(tool).alias(short.to_owned())
            }
            _ => subcommand(tool),
        });
    let with = |command: Command, tools: Vec<Command>| {
        command.subcommand_value_name("ID").disable_help_subcommand(true).subcommands(tools)
    };
    parser
        .mut_subcommand("task", |task| with(task, tools().map(|tool| subcommand(tool)).collect()))
        .mut_subcommand("workflow", |parent| parent.mut_subcommand("run", |run| with(run, workflows.collect())))
}

pub fn find<'c>(catalog: &'c Catalog, name: &str) -> Option<&'c Tool> {
    catalog
        .find(&format!("{}{name}", workflow::ID_START))
        .filter(|_| catalog.find(name).is_none())
        .or_else(|| catalog.find(name))
}

fn is_workflow(tool: &Tool) -> bool {
    matches!(tool.origin, Origin::Workflow(_))
}

fn subcommand(Tool { spec, name, .. }: &Tool) -> Command {
    let envelope = switch(Arg::new(JSON).long(JSON)).help("Print the whole result as JSON");
    let flags = spec.params.iter().filter(|(name, _)| *name != JSON).map(|(name, param)| flag(name, param));
    let command = Command::new(spec.id.clone()).about(spec.description.clone()).args(flags).arg(envelope);
    if *name == spec.id { command } else { command.alias(name.clone()) }
}

fn switch(flag: Arg) -> Arg {
    flag.num_args(0..=1).default_missing_value("true").value_name("BOOL")
}

fn flag(name: &str, param: &Param) -> Arg {
    let default = param.default.as_ref().map(|value| format!(" [default: {}]", value.to_string().trim_matches('"')));
    let flag = Arg::new(name.to_owned())
        .long(name.replace('_', "-"))
        .aliases(param.aliases.iter().cloned().chain(name.contains('_').then(|| name.to_owned())))
        .required(param.required)
        .help(param.description.clone() + &default.unwrap_or_default());
    match param.kind {
        Kind::Boolean => switch(flag),
        _ if param.is_list() => flag.action(ArgAction::Append).allow_hyphen_values(param.sentences),
        _ if param.choices.is_empty() => flag.allow_hyphen_values(true),
        _ => flag.value_parser(PossibleValuesParser::new(param.choices.clone())).ignore_case(true),
    }
}

/// `matches` are those of `task`, or of `workflow run` if `only_workflows`.
pub fn run(engine: &Engine, matches: Option<&ArgMatches>, only_workflows: bool) -> Result<Exit> {
    let Some((id, flags)) = matches.and_then(ArgMatches::subcommand) else {
        return Ok(list(engine, only_workflows));
    };
    let mut arguments = Map::new();
    for name in engine.settings().tool(id)?.spec.params.keys() {
        match flags.get_many::<String>(name).map(Vec::from_iter).as_deref() {
            None => None,
            Some([single]) => arguments.insert(name.clone(), json!(single)),
            Some(several) => arguments.insert(name.clone(), json!(several)),
        };
    }
    let request =
        Request { tool: id.to_owned(), arguments, door: "cli", needs_no_grant: only_workflows, ..Request::default() };
    let envelope = loop {
        match engine.call(&request) {
            Outcome::Confirm(asked)
                if terminal::agrees(&format!("{}\nAllow this call?", asked.question)) == Some(true) =>
            {
                engine.store.approve(&asked.id)?;
            }
            outcome => break outcome.into_envelope(),
        }
    };
    if flags.get_one::<String>(JSON).is_some_and(|value| value != "false") {
        say(json!(envelope));
        return Ok(exit_of(&envelope));
    }
    Ok(print(&envelope, &envelope.body()))
}

pub fn print(envelope: &Envelope, body: &str) -> Exit {
    match &envelope.error {
        Some(_) => terminal::complain(format_args!("error: {}", body.trim_end())),
        None => say(format!("{}\n{body}", envelope.summary).trim_end()),
    }
    terminal::warn_all(&envelope.warnings);
    exit_of(envelope)
}

fn exit_of(envelope: &Envelope) -> Exit {
    match envelope.ok {
        true if envelope.found_faults => Exit::Failed,
        true => Exit::Done,
        false if envelope.data["code"] == json!(htx_core::Code::InvalidInput) => Exit::Usage,
        false => Exit::Failed,
    }
}

fn list(engine: &Engine, only_workflows: bool) -> Exit {
    let settings = engine.settings();
    let (offered, others): (Vec<_>, Vec<_>) = settings
        .catalog
        .tools()
        .iter()
        .filter(|tool| is_workflow(tool) || !only_workflows)
        .partition(|tool| settings.offers(tool));
    for (heading, tools) in [("Offered here:", offered), ("Not in the active profile:", others)] {
        if !tools.is_empty() {
            say(heading);
            terminal::table(
                &tools.iter().map(|tool| (tool.spec.id.clone(), tool.spec.purpose().to_owned())).collect::<Vec<_>>(),
            );
        }
    }
    say(format_args!("`htx {} ID --help` shows the parameters.", if only_workflows { "workflow run" } else { "task" }));
    settings.catalog_problem.iter().for_each(|problem| terminal::complain(format_args!("warning: {problem}")));
    Exit::Done
}
