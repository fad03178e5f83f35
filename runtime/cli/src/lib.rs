//! The command-line door.

mod agent;
mod arguments;
mod audit;
mod authoring;
mod changes;
mod check;
mod consent;
mod doctor;
mod examples;
mod explain;
mod init;
mod install;
mod manual;
mod otlp;
mod profile;
mod render;
mod serve;
mod service;
mod task;
mod terminal;
mod token;
mod ui;

use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use arguments::{Cli, Command, Layer};
use clap::{CommandFactory, FromArgMatches};
use htx_core::store::{Record, Store, Verdict};
use htx_core::{Catalog, Code, Engine, Failure, Project, Result};
use htx_images::ImageJob;
use htx_isolate::Job;
use htx_pdf::PdfJob;
use htx_tables::TableJob;
use htx_tensors::TensorJob;

/// How a command ended, where that is not a [`htx_core::Failure`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
}

static PROXY: LazyLock<htx_mcp::Proxy> = LazyLock::new(Default::default);

fn built_in_tools() -> impl Iterator<Item = htx_core::Tool> {
    htx_macros::catalog!()
}

fn catalog() -> Catalog {
    catalog_with(&PROXY)
}

/// Workflows come last, since their steps name the others.
fn catalog_with(proxy: &htx_mcp::Proxy) -> Catalog {
    Catalog::new(
        built_in_tools(),
        vec![
            Arc::new(proxy.clone()),
            Arc::new(htx_extend::Programs),
            Arc::new(htx_extend::Workflows),
            Arc::new(htx_agent::Configuration),
        ],
    )
}

fn engine() -> Result<Engine> {
    Ok(Engine::new(Project::discover()?, catalog()))
}

/// Runs `job` on the project, or on the user's own layer.
fn on(layer: &Layer, job: impl FnOnce(&Engine) -> Result<Exit>) -> Result<Exit> {
    let engine = if layer.global { Engine::new(Project::personal()?, catalog()) } else { engine()? };
    job(&engine).map_err(|failure| Failure { message: engine.project.located(&failure.message), ..failure })
}

/// For setting a project up. In the home folder the assistants' files are the user's own settings.
fn engine_outside_home(target: Option<&Path>) -> Result<Engine> {
    let project = target.map_or_else(Project::discover, Project::at)?;
    if target.is_none() && htx_core::project::user_home() == Some(&project.root) {
        return Err(Failure::invalid(
            "This is your home folder, where the assistants keep your own settings. Run it in a project.",
        ));
    }
    Ok(Engine::new(project, catalog()))
}

pub fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let result = match words.as_slice() {
        // It runs on every action of every assistant, and building the parser would be a good part of its time.
        [first, assistant, event] if first == "hook" && !event.starts_with('-') => hook(assistant, event),
        [first, options] if first == htx_exec::HELPER_ARGUMENT => {
            htx_exec::helper(options);
            Ok(Exit::Done)
        }
        [first, program, arguments @ ..] if first == htx_sandbox::keeper::ARGUMENT => {
            match htx_sandbox::keeper::main(program, arguments) {
                Ok(code) => return code.into(),
                Err(error) => Err(Failure::io("start", program)(error)),
            }
        }
        [first, job] if first == htx_isolate::ARGUMENT => parse_in_isolation(job).map(|()| Exit::Done),
        [first] if first == htx_index::builder::ARGUMENT => htx_index::builder::serve().map(|()| Exit::Done),
        _ => parse_and_run(&words),
    };
    let exit = result.unwrap_or_else(|failure| {
        terminal::complain(format_args!("error: {failure}"));
        if failure.code == Code::InvalidInput { Exit::Usage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

fn parse_in_isolation(job: &str) -> Result<()> {
    match job {
        ImageJob::NAME => ImageJob::serve(),
        PdfJob::NAME => PdfJob::serve(),
        TableJob::NAME => TableJob::serve(),
        TensorJob::NAME => TensorJob::serve(),
        _ => Err(Failure::invalid(format!("`{job}` is no parser."))),
    }
}

fn hook(assistant: &str, event: &str) -> Result<Exit> {
    let reply = htx_guard::hook::run(assistant, event, || Catalog::new(built_in_tools(), Vec::new()))?;
    if !reply.is_empty() {
        terminal::say(reply);
    }
    Ok(Exit::Done)
}

fn serve_stdio(engine: Engine) -> Result<Exit> {
    // This pins the programs. A whole team shares the list, so one that is missing here stops only itself.
    if engine.project.root.join(htx_core::execution::FILE).exists() {
        let disabled = engine.settings().disabled_programs(&engine.project);
        disabled.iter().for_each(|failure| terminal::complain(format_args!("warning: {failure}")));
    }
    htx_mcp::serve_stdio(engine, PROXY.clone()).map(|()| Exit::Done)
}

/// The settings once they have the tool that is `wanted`, or else the reason why it is missing, where one is known.
fn settings_with(engine: &Engine, wanted: Option<&str>) -> Result<Arc<htx_core::Settings>> {
    if let Some(failure) =
        wanted.filter(|name| name.starts_with("external")).and_then(|name| PROXY.fetch_lists(engine, Some(name)).pop())
    {
        return Err(failure);
    }
    let settings = engine.settings();
    let Some(name) = wanted.filter(|name| task::find(&settings.catalog, name).is_none()) else { return Ok(settings) };
    let awaits_trust =
        settings.catalog.open.iter().any(|start| name.starts_with(start)) && !settings.loosenings.is_empty();
    match (&settings.catalog_problem, &settings.policy) {
        (Some(_), _) => settings.tool(name).map(drop).map(|()| settings.clone()),
        (_, Err(problem)) => Err(problem.clone()),
        _ if awaits_trust => Err(htx_core::Failure::new(
            htx_core::Code::NeedsTrust,
            format!("`{name}` is unknown until you run `htx trust`."),
        )),
        _ => Ok(settings),
    }
}

fn parse_and_run(words: &[String]) -> Result<Exit> {
    // Describing the tools to the parser is wasted on the other commands.
    let wanted = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["task", name, ..] | ["workflow", "run", name, ..] if !name.starts_with('-') => Some(Some(*name)),
        ["task" | "workflow" | "completion" | "help", ..] => Some(None),
        _ => None,
    };
    let engine = wanted.map(|_| engine()).transpose()?;
    let mut parser = match engine.as_ref().zip(wanted) {
        Some((engine, wanted)) => task::with_tools(Cli::command(), &settings_with(engine, wanted)?.catalog, wanted),
        None => Cli::command(),
    };
    let matches = parser.get_matches_mut();
    let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    let (started, changed) = (Instant::now(), command.changes_something());
    let target = if let Command::Init(init) = &command { init.target.clone() } else { None };
    let result = match (command, engine) {
        (Command::Task, Some(engine)) => task::run(&engine, matches.subcommand_matches("task"), false),
        (Command::Workflow(_), Some(engine)) => {
            task::run(&engine, matches.subcommand().and_then(|(_, workflow)| workflow.subcommand_matches("run")), true)
        }
        (command, _) => run(command, &mut parser),
    };
    if changed && let Ok(project) = target.as_deref().map_or_else(Project::discover, Project::at) {
        let record = Record {
            door: "cli".to_owned(),
            action: format!("htx {}", words[0]),
            subject: words[1..].join(" ").into(),
            verdict: if result == Ok(Exit::Done) { Verdict::Ok } else { Verdict::Failed },
            duration: started.elapsed(),
            ..Record::new(&project)
        };
        let unlogged = Store::default().audit(&record).err().filter(|_| result.is_ok());
        unlogged.inspect(|failure| {
            terminal::complain(format_args!("warning: this is missing from the audit log. {failure}"))
        });
    }
    result
}

fn run(command: Command, parser: &mut clap::Command) -> Result<Exit> {
    match command {
        Command::Init(arguments) => init::run(arguments),
        Command::Render(arguments) => on(&arguments.layer, |engine| render::render(engine, &arguments)),
        Command::Import(preview) => init::import(&engine_outside_home(None)?, &preview),
        Command::Undo { hand_edits, layer } => on(&layer, |engine| render::undo(engine, &hand_edits)),
        Command::Clean { preview, hand_edits, layer } => {
            on(&layer, |engine| render::clean(engine, &preview, &hand_edits))
        }
        Command::Profile { command, layer } => on(&layer, |engine| profile::run(engine, command)),
        Command::New { kind, name, layer } => on(&layer, |engine| authoring::new(engine, kind, &name)),
        Command::Schema { kind, layer } => on(&layer, |engine| authoring::schema(engine, kind.as_deref())),
        Command::Check { writing, layer } => on(&layer, |engine| check::run(engine, writing)),
        Command::Task | Command::Workflow(_) => Err(Failure::internal("the tools were not loaded")),
        Command::Agent(command) => agent::run(&engine()?, command),
        Command::Mcp => serve_stdio(engine()?),
        Command::Serve { serve, .. } => serve::run(&serve),
        Command::Token(command) => token::run(command),
        Command::Service(command) => service::run(command),
        Command::Trust { yes } => consent::trust(&engine()?, &PROXY, yes),
        Command::Approve { id } => consent::approve(id.as_deref()),
        Command::Hook { assistant, event } => hook(&assistant, &event),
        Command::Explain(arguments) => explain::run(&engine()?, &arguments),
        Command::Audit(arguments) => audit::run(&engine()?, arguments),
        Command::Doctor { live } => Ok(doctor::run(&engine()?, live)),
        Command::Ui { port, no_open } => ui::run(port, no_open),
        Command::Completion { shell } => Ok(manual::completion(shell, parser)),
        Command::Man => manual::page(parser),
    }
}
