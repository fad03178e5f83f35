//! The commands and their flags. The tools under `task` come from the catalog.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};
use htx_setup::render;

/// One profile, every assistant, really enforced.
#[derive(Parser)]
#[command(name = "htx", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set a project up, and write each assistant's files
    Init(Init),
    /// Bring the assistants' files in line with the profile
    Render(Render),
    /// Adopt the rules, skills, subagents, commands, servers and denials that the assistants have
    Import(Preview),
    /// Take back the last init, import, render or clean
    Undo(HandEdits),
    /// Remove all that htx rendered, and give imported files their content back
    Clean {
        #[command(flatten)]
        preview: Preview,
        #[command(flatten)]
        hand_edits: HandEdits,
    },
    /// List, show, activate or create profiles
    #[command(subcommand)]
    Profile(Profile),
    /// Report every mistake in the project's configuration
    Check,
    /// Run a tool; with no tool, list them
    Task,
    /// Serve the profile's tools over MCP, on standard input and output
    Mcp,
    /// Review and accept configuration that widens what agents may do
    Trust {
        /// Accept without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Let one waiting call pass once; with no id, list them
    Approve { id: Option<String> },
    /// Print a completion script
    Completion { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Assistants {
    /// Only this assistant; may be repeated
    #[arg(long = "assistant", value_name = "ID", value_delimiter = ',', value_parser = assistant_ids())]
    pub ids: Vec<String>,
}

fn assistant_ids() -> PossibleValuesParser {
    PossibleValuesParser::new(htx_core::builtin::ADAPTERS.iter().map(|adapter| adapter.id.as_str()))
}

#[derive(Args)]
pub struct Init {
    /// The profile to activate [default: the active one, or developer]
    #[arg(long)]
    pub profile: Option<String>,
    #[command(flatten)]
    pub assistants: Assistants,
    /// The project's folder [default: found from the current one]
    #[arg(long, value_name = "DIR")]
    pub target: Option<PathBuf>,
}

#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    pub assistants: Assistants,
    /// Write nothing, and exit 1 if a file is out of date
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub preview: Preview,
    /// Render again whenever a source changes
    #[arg(long, conflicts_with_all = ["check", "diff", "force"])]
    pub watch: bool,
    #[command(flatten)]
    pub hand_edits: HandEdits,
}

#[derive(Args)]
pub struct Preview {
    /// Write nothing, and show what would change
    #[arg(long)]
    pub diff: bool,
}

#[derive(Args)]
pub struct HandEdits {
    /// Keep hand edits to rendered text, as your own
    #[arg(long, conflicts_with = "force")]
    pub keep: bool,
    /// Overwrite hand edits to rendered text
    #[arg(long)]
    pub force: bool,
}

impl HandEdits {
    pub fn choice(&self) -> render::HandEdits {
        match (self.keep, self.force) {
            (true, _) => render::HandEdits::Keep,
            (_, true) => render::HandEdits::Overwrite,
            _ => render::HandEdits::Refuse,
        }
    }
}

#[derive(Subcommand)]
pub enum Profile {
    /// List the built-in profiles and the project's
    List,
    /// Show a profile with all that it inherits
    Show {
        /// [default: the active one]
        name: Option<String>,
    },
    /// Activate a profile and render it
    Load {
        name: String,
        #[command(flatten)]
        assistants: Assistants,
    },
    /// Create .higpertext/profiles/NAME.toml
    New {
        name: String,
        /// The profile to start from
        #[arg(long, value_name = "PROFILE", default_value = htx_spec::profile::DEFAULT)]
        extends: String,
    },
}
