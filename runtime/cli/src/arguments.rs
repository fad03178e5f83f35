//! The commands and their flags. The tools under `task` come from the catalog.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use htx_setup::render;

/// One profile, every assistant, really enforced.
#[derive(Parser)]
#[command(name = "htx", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct Layer {
    /// Your own layer and the assistants' user-level files, not the project's
    #[arg(long, global = true)]
    pub global: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Set a project up, and write each assistant's files
    Init(Init),
    /// Bring the assistants' files in line with the profile
    Render(Render),
    /// Adopt the rules, skills, subagents, commands, servers and denials that the assistants have
    Import(Preview),
    /// Take back the last command that changed the configuration or the rendered files
    Undo {
        #[command(flatten)]
        hand_edits: HandEdits,
        #[command(flatten)]
        layer: Layer,
    },
    /// Remove all that htx rendered, and give imported files their content back
    Clean {
        #[command(flatten)]
        preview: Preview,
        #[command(flatten)]
        hand_edits: HandEdits,
        #[command(flatten)]
        layer: Layer,
    },
    /// List, show, activate, create or install profiles
    Profile {
        #[command(subcommand)]
        command: Profile,
        #[command(flatten)]
        layer: Layer,
    },
    /// Start a new tool, workflow or adapter
    New {
        kind: Novelty,
        /// A tool's id, or a name. For an adapter, `shared/rules.md` or the like overrides that template
        name: String,
        #[command(flatten)]
        layer: Layer,
    },
    /// Write the JSON Schemas of the configuration and link its files to them, or print one
    Schema {
        kind: Option<String>,
        #[command(flatten)]
        layer: Layer,
    },
    /// Report every mistake in the project's configuration, and run its tools' examples
    Check {
        /// Also run the examples that change files
        #[arg(long)]
        writing: bool,
        #[command(flatten)]
        layer: Layer,
    },
    /// List or run the project's workflows
    #[command(subcommand)]
    Workflow(Workflow),
    /// Run a tool; with no tool, list them
    Task,
    /// List, show, merge or clean up agent tasks
    #[command(subcommand)]
    Agent(Agent),
    /// Serve the profile's tools over MCP, on standard input and output
    Mcp,
    /// Serve them over HTTP, to clients that have a token
    Serve {
        #[command(flatten)]
        serve: Serve,
        #[arg(long, hide = true)]
        supervised: bool,
    },
    /// Create, list or revoke the tokens and grants of the HTTP server
    #[command(subcommand)]
    Token(Token),
    /// Keep the HTTP server running, from login on
    #[command(subcommand)]
    Service(Service),
    /// Open the Control Center in a browser
    Ui {
        /// [default: any free one]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
        /// Only print the login link
        #[arg(long)]
        no_open: bool,
    },
    /// Review and accept configuration that widens what agents may do
    Trust {
        /// Accept without asking
        #[arg(long, short)]
        yes: bool,
    },
    /// Let one waiting call pass once; with no id, list them
    Approve { id: Option<String> },
    /// Answer an assistant's hook, from its payload on standard input
    Hook { assistant: String, event: String },
    /// Show the verdict and the deciding rule for a path or a command
    Explain(Explain),
    /// Read, summarise, verify or export the audit log
    Audit(Audit),
    /// Find what would switch the guard off, and say how to fix it
    Doctor {
        /// Also run each installed assistant against a scripted model, and show what was really blocked
        #[arg(long)]
        live: bool,
    },
    /// Print a completion script
    Completion { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man,
}

#[derive(Args)]
#[group(skip)]
pub struct Serve {
    /// [default: that in oauth.toml, or 8787]
    #[arg(long)]
    pub port: Option<u16>,
    /// A project to serve; may be repeated [default: those in oauth.toml, or this one]
    #[arg(long = "project", value_name = "DIR")]
    pub projects: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new bearer token for this project
    Create {
        /// What the audit log calls its user
        name: String,
        /// The most that it may do [default: the active profile]
        #[arg(long)]
        profile: Option<String>,
        /// A span of at most a year
        #[arg(long, default_value = "30d")]
        expires: String,
    },
    /// List the tokens, and the grants of OAuth clients
    List,
    /// End one at once
    Revoke {
        /// A token's name, or a grant's id
        name: String,
    },
}

#[derive(Subcommand)]
pub enum Service {
    /// Register it with systemd, launchd or the Task Scheduler, and start it
    Install(Serve),
    Start,
    Stop,
    /// Stop it, and start the htx that is installed now
    Restart,
    /// Say whether it runs; exit 1 if not
    Status,
    /// Stop and unregister it. Tokens stay
    Uninstall,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Novelty {
    Tool,
    Workflow,
    Adapter,
}

#[derive(Subcommand)]
pub enum Agent {
    /// List the project's tasks
    List {
        /// Also those that have been cleaned up
        #[arg(long)]
        all: bool,
    },
    /// Show a task's goal, plan, results and review
    Show {
        id: String,
        /// Also its change
        #[arg(long)]
        diff: bool,
    },
    /// Merge a completed task into the current branch
    Merge { id: String },
    /// Remove an ended task's worktree and branch
    Cleanup {
        id: String,
        /// Drop work that exists nowhere else
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
pub enum Workflow {
    List,
    /// Run one; with none, list them
    Run,
}

impl Command {
    /// Whether it is a person's decision or changes files, and so belongs in the audit log.
    pub fn changes_something(&self) -> bool {
        match self {
            Self::Init(_) | Self::Undo { .. } | Self::Trust { .. } | Self::Approve { id: Some(_) } => true,
            Self::Profile { command, .. } => !matches!(command, Profile::List | Profile::Show { .. }),
            Self::Agent(Agent::Merge { .. }) | Self::New { .. } | Self::Schema { kind: None, .. } => true,
            Self::Token(command) => !matches!(command, Token::List),
            Self::Service(command) => !matches!(command, Service::Status),
            Self::Render(render) => !render.check && !render.preview.diff,
            Self::Import(preview) | Self::Clean { preview, .. } => !preview.diff,
            _ => false,
        }
    }
}

#[derive(Args)]
pub struct Assistants {
    /// Only this assistant, which is added if the project lacks it; may be repeated
    #[arg(long = "assistant", value_name = "ID", value_delimiter = ',')]
    pub ids: Vec<String>,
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
    pub layer: Layer,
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
    /// Copy a profile in from a git repository, pinned to a commit
    Install {
        name: String,
        #[arg(long, value_name = "GIT_URL")]
        source: String,
        #[command(flatten)]
        fetch: Fetch,
    },
    /// Show what has changed in an installed profile's source, and apply it
    Update {
        /// [default: all]
        name: Option<String>,
        #[command(flatten)]
        fetch: Fetch,
        #[command(flatten)]
        preview: Preview,
        /// Apply without asking
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Fetch {
    /// A branch, tag or commit [default: the source's own default]
    #[arg(long, alias = "ref")]
    pub rev: Option<String>,
    /// Overwrite files that you have edited
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["path", "command", "words"]))]
pub struct Explain {
    #[arg(long)]
    pub path: Option<String>,
    /// A whole shell line. It is judged, never run
    #[arg(long, allow_hyphen_values = true)]
    pub command: Option<String>,
    /// What the line is written for [default: powershell on Windows, else bash]
    #[arg(long, value_parser = ["bash", "powershell"])]
    pub shell: Option<String>,
    /// A path, or a command
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    pub words: Vec<String>,
}

#[derive(Args)]
pub struct Audit {
    /// Every project, not only this one
    #[arg(long)]
    pub all: bool,
    /// An assistant's id, or an MCP client's name
    #[arg(long, alias = "assistant")]
    pub client: Option<String>,
    #[arg(long, value_parser = htx_core::store::Verdict::NAMES)]
    pub outcome: Option<String>,
    /// A tool, or a command such as "htx trust"
    #[arg(long, alias = "tool")]
    pub action: Option<String>,
    /// A neutral event, such as ACTION_REQUESTED
    #[arg(long)]
    pub event: Option<String>,
    /// Text in the subject or the rule
    #[arg(long, value_name = "TEXT")]
    pub contains: Option<String>,
    /// A time, a date, or a span such as 2h or 7d
    #[arg(long)]
    pub since: Option<String>,
    /// How many of the newest records to show
    #[arg(long, short = 'n', default_value_t = 100)]
    pub limit: usize,
    /// One JSON object for each record
    #[arg(long)]
    pub json: bool,
    /// Keep going as records arrive
    #[arg(long, short)]
    pub follow: bool,
    /// Calls, refusals and estimated tokens for each tool
    #[arg(long, conflicts_with_all = ["follow", "otlp"])]
    pub summary: bool,
    /// Check the whole log's hash chain
    #[arg(long, exclusive = true)]
    pub verify: bool,
    /// Send the records that it has not had to this OpenTelemetry collector
    #[arg(long, value_name = "URL")]
    pub otlp: Option<String>,
}
