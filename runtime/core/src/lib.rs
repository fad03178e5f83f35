//! The call pipeline and the policy that every door shares. It knows no transport, no async runtime and no assistant.

mod access;
mod arguments;
pub mod assistants;
pub mod atomic;
pub mod builtin;
mod call;
mod cap;
mod catalog;
pub mod declared;
mod envelope;
pub mod execution;
mod failure;
pub mod filter;
pub mod front_matter;
pub mod git_program;
mod personal;
mod pipeline;
pub mod place;
pub mod policy;
pub mod process;
pub mod project;
mod scope;
pub mod secrets;
pub mod servers;
mod settings;
pub mod sources;
pub mod staging;
pub mod store;
pub mod team_hooks;
pub mod text;
pub mod transaction;
pub mod tree;
mod walk;
pub mod watch;
mod windows_paths;

pub use access::{Entry, ReadPath, WritePath};
pub use arguments::{Argument, Arguments, Choice};
pub use call::{Call, Cancel, Progress};
pub use cap::Page;
pub use catalog::{Catalog, Extender, Origin, Prepared, Tool};
pub use envelope::{Envelope, Media, Reply};
pub use failure::{Code, Failure, Result};
pub use pipeline::{Confirmation, Engine, Outcome, Request};
pub use project::Project;
pub use scope::Scope;
pub use settings::{Loosening, Settings};
pub use walk::Reach;
// For generated code.
pub use {serde, serde_json};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}

/// A short name for `path`, for a file or an address.
pub fn path_id(path: &std::path::Path) -> String {
    digest(path.as_os_str().as_encoded_bytes())[..12].to_owned()
}

/// Locks `mutex`. A panic in one call is caught and reported, and must not fail every later call.
pub fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
