//! The command-line door.

mod arguments;
mod changes;
mod check;
mod consent;
mod init;
mod profile;
mod render;
mod task;
mod terminal;

use std::path::Path;
use std::process::ExitCode;

use arguments::{Cli, Command};
use clap::{CommandFactory, FromArgMatches};
use htx_core::{Catalog, Code, Engine, Failure, Project, Result};

/// How a command ended, where that is not a [`htx_core::Failure`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
}

fn catalog() -> Catalog {
    Catalog::new(htx_macros::catalog!())
}

fn engine() -> Result<Engine> {
    Ok(Engine::new(Project::discover()?, catalog()))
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
    // Describing every tool to the parser is wasted on the other commands, some of which must start quickly.
    let names_tools =
        std::env::args_os().nth(1).is_some_and(|word| word == "task" || word == "completion" || word == "help");
    let mut parser = if names_tools { task::with_tools(Cli::command(), &catalog()) } else { Cli::command() };
    let matches = parser.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = run(cli.command, &matches, &mut parser).unwrap_or_else(|failure| {
        terminal::complain(format_args!("error: {failure}"));
        if failure.code == Code::InvalidInput { Exit::Usage } else { Exit::Failed }
    });
    ExitCode::from(exit as u8)
}

fn run(command: Command, matches: &clap::ArgMatches, parser: &mut clap::Command) -> Result<Exit> {
    match command {
        Command::Init(arguments) => init::run(arguments),
        Command::Render(arguments) => render::render(&engine()?, &arguments),
        Command::Import(preview) => init::import(&engine_outside_home(None)?, &preview),
        Command::Undo(hand_edits) => render::undo(&engine()?, &hand_edits),
        Command::Clean { preview, hand_edits } => render::clean(&engine()?, &preview, &hand_edits),
        Command::Profile(command) => profile::run(&engine()?, command),
        Command::Check => check::run(&engine()?),
        Command::Task => task::run(&engine()?, matches),
        Command::Mcp => htx_mcp::serve_stdio(engine()?).map(|()| Exit::Done),
        Command::Trust { yes } => consent::trust(&engine()?, yes),
        Command::Approve { id } => consent::approve(id.as_deref()),
        Command::Completion { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, parser, "htx", &mut script);
            terminal::say(String::from_utf8_lossy(&script).trim_end());
            Ok(Exit::Done)
        }
    }
}
