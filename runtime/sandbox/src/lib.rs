//! Runs one program, confined by the kernel, and ends all that it started.
//!
//! A server starts its own binary again as a [`helper`], which has one thread when it enters the namespaces, and which
//! outlives a killed server for just long enough to end the program.

mod capture;
pub mod helper;
pub mod keeper;
#[cfg(target_os = "linux")]
mod linux;
mod messages;
#[cfg(not(target_os = "linux"))]
mod portable;
pub mod seatbelt;
mod session;
#[cfg(unix)]
mod unix_tree;
#[cfg(windows)]
mod windows_tree;

pub use messages::{Cover, Covering, Ended, Ending, Grant, Layer, Options, Output, Plan, Report, TEMP, Tree, View};
pub use session::{Session, Silence, own_program};

/// The first argument of a helper.
pub const HELPER_ARGUMENT: &str = "__sandbox";

/// Which names a program may make in the write roots.
pub trait Names: serde::de::DeserializeOwned + Send + Sync + 'static {
    /// Why an entry may not come to `to`, where it is new or moves `from` somewhere.
    fn objection(&self, from: Option<&std::path::Path>, to: &std::path::Path, is_link: bool) -> Option<String>;
}
