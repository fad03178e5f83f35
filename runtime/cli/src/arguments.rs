//! The commands and their flags. The tools under `task` come from the catalog.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand};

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
    /// Write nothing, and show what would change
    #[arg(long)]
    pub diff: bool,
    /// Keep hand edits to rendered text, as your own
    #[arg(long, conflicts_with = "force")]
    pub keep: bool,
    /// Overwrite hand edits to rendered text
    #[arg(long)]
    pub force: bool,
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
