//! Linux, in four parts:
//!
//! - Namespaces give the program its own processes, network and filesystem, where closed files are covered.
//! - Landlock limits writing to the roots, and leaves the program no right to make a name there.
//! - seccomp hands each call that makes a name to the supervisor, which makes it if the policy allows. A call that the
//!   supervisor does not carry out meets Landlock, so no race or odd spelling gains anything.
//! - seccomp also closes the calls that would reach around the rest.

mod access;
mod filter;
mod mounts;
mod namespaces;
mod requests;
mod supervisor;
mod system;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Sender};
use std::thread;

use access::Rights;
pub use namespaces::{isolate, kill_descendants};
use supervisor::Supervisor;

use crate::helper::{Event, ProcessTree, failed, lacks, temporary_folder};
use crate::{Cover, Covering, Grant, Layer, Names, Options, Report, View};

pub struct Confinement {
    pub temp: PathBuf,
    _temp: Option<tempfile::TempDir>,
    options: Options,
    rights: Rights,
    roots: Vec<PathBuf>,
    stand_in: Option<OwnedFd>,
}

impl Confinement {
    pub fn new(options: &Options, view: View) -> Result<Self, Report> {
        let (stand_in, (temp, _temp)) = match options.has(Layer::Namespaces) {
            true => (mounts::build(&view)?, (mounts::TEMP.into(), None)),
            false => (None, temporary_folder()?),
        };
        let roots = view.trees.iter().filter(|tree| tree.grant == Grant::Root).map(|tree| tree.path.clone()).collect();
        Ok(Self { rights: Rights::new(options, &view, &temp), temp, _temp, options: options.clone(), roots, stand_in })
    }

    pub fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    /// Limits bind one thread and what it starts. So this thread keeps the right to mount, a second gives that up and
    /// supervises, and a third takes on the program's limits and starts it.
    pub fn start(
        &self,
        command: Option<Command>,
        names: impl Names,
        events: &Sender<Event>,
    ) -> Result<Option<ProcessTree>, Report> {
        let launch = || command.map(ProcessTree::start).transpose().map_err(failed("starting the program"));
        if !self.options.has(Layer::Sandbox) {
            return launch();
        }
        let (options, rights, (sender, started)) = (self.options.clone(), self.rights.clone(), mpsc::channel());
        let supervisor = Supervisor::new(names, self.roots.clone(), events.clone());
        thread::spawn(move || {
            let is_supervised = options.has(Layer::Seccomp);
            let confine_and_launch = || {
                rights.apply(!is_supervised)?;
                let listener =
                    is_supervised.then(|| filter::install(&options)).transpose().map_err(lacks(Layer::Seccomp))?;
                Ok((launch()?, listener))
            };
            let launched = namespaces::drop_privileges()
                .map_err(failed("dropping privileges"))
                .and_then(|()| rights.apply(true))
                .and_then(|()| {
                    thread::scope(|scope| scope.spawn(confine_and_launch).join())
                        .map_err(|_| failed("starting the program")("a panic"))?
                });
            let (outcome, listener) =
                launched.map_or_else(|report| (Err(report), None), |(tree, listener)| (Ok(tree), listener));
            let _ = sender.send(outcome);
            listener.into_iter().for_each(|listener| supervisor.serve(&listener));
        });
        started.recv().map_err(failed("starting the program"))?
    }

    pub fn cover(&mut self, covers: &[Cover]) -> Result<(), Report> {
        let mut possible = covers.iter().filter(|_| self.options.has(Layer::Namespaces));
        possible.try_for_each(|cover| mounts::cover(cover, self.stand_in.take_if(|_| cover.with == Covering::StandIn)))
    }
}
