use std::fmt::{self, Display};
use std::io;

use htx_spec::{Mistake, Mistakes};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The stable `data.code` of a failed call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidInput,
    InvalidState,
    UnknownTool,
    UnknownProfile,
    NotInProfile,
    NeedsTrust,
    NeedsConfirmation,
    Denied,
    OutsideRoots,
    Protected,
    InvalidConfig,
    NotFound,
    NotAFile,
    TooLarge,
    Unreadable,
    Conflict,
    NothingToCommit,
    SecretFound,
    Git,
    Io,
    Storage,
    Program,
    External,
    Sandbox,
    Timeout,
    Cancelled,
    Internal,
}

impl Code {
    /// Whether the profile or the policy stopped the call, rather than something going wrong.
    pub fn is_refusal(self) -> bool {
        use Code::{Denied, NeedsConfirmation, NeedsTrust, NotInProfile, OutsideRoots, Protected};
        matches!(self, NotInProfile | NeedsTrust | NeedsConfirmation | Denied | OutsideRoots | Protected)
    }
}

/// Why something was not done. The message gives the cause and the next step, for a person or a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    /// The policy rule that decided, for the audit log.
    pub rule: Option<String>,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), rule: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidInput, message)
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, format!("htx hit a bug of its own: {cause}. Please report it with this call."))
    }

    /// For `map_err`, when `path` was to be opened as a regular file.
    pub fn opening(path: &str) -> impl FnOnce(io::Error) -> Self {
        move |error| match error.kind() {
            io::ErrorKind::InvalidInput => {
                Self::new(Code::NotAFile, format!("`{path}`: {error}. Name a regular file."))
            }
            _ => Self::io("read", path)(error),
        }
    }

    /// For `map_err`: an I/O error met while trying to `verb` the `path`.
    pub fn io(verb: &str, path: impl Display) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            let (code, next_step) = match error.kind() {
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => (Code::NotFound, "Check the path."),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                    (Code::Io, "Check its permissions.")
                }
                io::ErrorKind::AlreadyExists => (Code::Conflict, "Choose another name."),
                io::ErrorKind::StorageFull => (Code::Io, "Free some space and try again."),
                _ => (Code::Io, "Fix that and try again."),
            };
            Self::new(code, format!("Cannot {verb} `{path}`: {error}. {next_step}"))
        }
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl From<Mistakes> for Failure {
    fn from(mistakes: Mistakes) -> Self {
        Self::new(Code::InvalidConfig, mistakes.to_string())
    }
}

impl From<Mistake> for Failure {
    fn from(mistake: Mistake) -> Self {
        Mistakes::from(mistake).into()
    }
}
