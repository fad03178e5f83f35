//! Confinement where the system is not Linux: Seatbelt on macOS, and otherwise none.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::Sender;

use crate::helper::{Event, ProcessTree, failed, lacks, temporary_folder};
use crate::{Cover, Layer, Names, Options, Report, View, seatbelt};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

pub fn isolate(options: &Options) -> Result<(), Report> {
    match options.has(Layer::Sandbox) && !(cfg!(target_os = "macos") && Path::new(SANDBOX_EXEC).exists()) {
        true => Err(lacks(Layer::Sandbox)("htx has none for this system")),
        false => Ok(()),
    }
}

pub struct Confinement {
    pub temp: PathBuf,
    _temp: Option<tempfile::TempDir>,
    options: Options,
    view: View,
    covers: Vec<Cover>,
}

impl Confinement {
    pub fn new(options: &Options, view: View) -> Result<Self, Report> {
        let (temp, _temp) = temporary_folder()?;
        Ok(Self { temp, _temp, options: options.clone(), view, covers: Vec::new() })
    }

    pub fn command(&self, program: &Path) -> Command {
        if !self.options.has(Layer::Sandbox) {
            return Command::new(program);
        }
        let profile = seatbelt::profile(&self.view, &self.covers, &self.temp, self.options.network);
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(["-p", &profile, "--"]).arg(program);
        command
    }

    pub fn start(
        &self,
        command: Option<Command>,
        _: impl Names,
        _: &Sender<Event>,
    ) -> Result<Option<ProcessTree>, Report> {
        command.map(ProcessTree::start).transpose().map_err(failed("starting the program"))
    }

    /// A profile cannot change once the program runs. It goes by path, so a file that is saved again stays covered.
    pub fn cover(&mut self, covers: &[Cover]) -> Result<(), Report> {
        self.covers.extend_from_slice(covers);
        Ok(())
    }
}
