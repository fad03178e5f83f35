//! What a server and its helper tell each other, as lines of JSON.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// In the value of a variable, the private temporary folder.
pub const TEMP: &str = "{temp}";

/// A part of the sandbox that a machine may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Layer {
    Namespaces,
    Landlock,
    Seccomp,
    /// All of it.
    Sandbox,
}

/// What a helper needs first, so that it can start while the plan is being made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub network: bool,
    pub without: BTreeSet<Layer>,
}

impl Options {
    pub fn has(&self, layer: Layer) -> bool {
        !self.without.contains(&layer) && !self.without.contains(&Layer::Sandbox)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Plan {
    /// `None` only tries the confinement.
    pub program: Option<PathBuf>,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub timeout: Duration,
    /// How much of each stream's start, and of its end, is kept.
    pub kept_bytes: usize,
    pub view: View,
}

/// All of the filesystem that a program sees. No path leads through a link.
#[derive(Default, Serialize, Deserialize)]
pub struct View {
    /// Sorted, so that each comes after those that hold it.
    pub trees: Vec<Tree>,
    /// Links on the way to the trees, with their targets.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// A file that a cover can be made of.
    pub stand_in: Option<PathBuf>,
    /// A hidden file stays a regular file, and does not become a device.
    pub hides_as_files: bool,
    /// Globs of the protected paths, for a sandbox that matches paths by itself.
    pub protected: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Tree {
    pub path: PathBuf,
    pub grant: Grant,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grant {
    /// Looks empty, although a tree above it is shown.
    Nothing,
    Read,
    /// Written freely.
    Cache,
    /// Written, with each new name subject to [`crate::Names`].
    Root,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cover {
    pub path: OsString,
    pub with: Covering,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Covering {
    Hidden,
    ReadOnly,
    Text(String),
    /// The view's stand-in.
    StandIn,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// So many bytes of output so far.
    Running(u64),
    Lacks(Layer, String),
    Failed(String),
    Ended(Box<Ended>),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ended {
    pub how: Ending,
    pub stdout: Output,
    pub stderr: Output,
    /// The first objections of [`crate::Names`].
    pub refused: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    #[default]
    Stopped,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Output {
    /// All of it, if there is no `tail`.
    pub head: String,
    pub tail: String,
    pub bytes: u64,
}

pub(crate) fn line(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
