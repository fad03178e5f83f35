//! `htx task`: each tool as a subcommand, with its parameters as flags.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches, Command};
use htx_core::{Catalog, Engine, Outcome, Request, Result};
use htx_spec::tool::{Kind, Param, ToolSpec};
use serde_json::{Map, json};

use crate::Exit;
use crate::terminal::{self, say};

/// The flag that prints the envelope. It also sets a tool's own parameter of that name.
const JSON: &str = "json";

pub fn with_tools(parser: Command, catalog: &Catalog) -> Command {
    parser.mut_subcommand("task", |task| {
        task.subcommand_value_name("TOOL").subcommands(catalog.tools().iter().map(|tool| subcommand(&tool.spec)))
    })
}

fn subcommand(tool: &ToolSpec) -> Command {
    let envelope = switch(Arg::new(JSON).long(JSON)).help("Print the whole result as JSON");
    let flags = tool.params.iter().filter(|(name, _)| *name != JSON).map(|(name, param)| flag(name, param));
    let command = Command::new(tool.id.clone()).about(tool.description.clone()).args(flags).arg(envelope);
    if tool.mcp_name() == tool.id { command } else { command.alias(tool.mcp_name()) }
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

pub fn run(engine: &Engine, matches: &ArgMatches) -> Result<Exit> {
    let Some((id, flags)) = matches.subcommand_matches("task").and_then(ArgMatches::subcommand) else {
        return Ok(list(engine));
    };
    let mut arguments = Map::new();
    for name in engine.catalog.get(id)?.spec.params.keys() {
        match flags.get_many::<String>(name).map(Vec::from_iter).as_deref() {
            None => None,
            Some([single]) => arguments.insert(name.clone(), json!(single)),
            Some(several) => arguments.insert(name.clone(), json!(several)),
        };
    }
    let request = Request { tool: id.to_owned(), arguments, door: "cli", ..Request::default() };
    let envelope = match engine.call(&request) {
        Outcome::Confirm(asked) if terminal::agrees(&format!("{}\nAllow this call?", asked.question)) == Some(true) => {
            engine.store.approve(&asked.id)?;
            engine.call(&request).into_envelope()
        }
        outcome => outcome.into_envelope(),
    };
    if flags.get_one::<String>(JSON).is_some_and(|value| value != "false") {
        say(json!(envelope));
    } else {
        match &envelope.error {
            Some(_) => terminal::complain(format_args!("error: {}", envelope.body().trim_end())),
            None => say(format!("{}\n{}", envelope.summary, envelope.body()).trim_end()),
        }
        terminal::warn_all(&envelope.warnings);
    }
    Ok(match envelope.ok {
        true if envelope.found_faults => Exit::Failed,
        true => Exit::Done,
        false if envelope.data["code"] == json!(htx_core::Code::InvalidInput) => Exit::Usage,
        false => Exit::Failed,
    })
}

fn list(engine: &Engine) -> Exit {
    let settings = engine.settings();
    let (offered, others): (Vec<_>, Vec<_>) = engine.catalog.tools().iter().partition(|tool| settings.offers(tool));
    for (heading, tools) in [("Offered here:", offered), ("Not in the active profile:", others)] {
        if !tools.is_empty() {
            say(heading);
            terminal::table(
                &tools.iter().map(|tool| (tool.spec.id.clone(), tool.spec.purpose().to_owned())).collect::<Vec<_>>(),
            );
        }
    }
    say("`htx task ID --help` shows a tool's parameters.");
    Exit::Done
}
