//! Keeping `htx serve` running, through the platform's own supervisor.

mod running;
mod supervisors;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use htx_core::{Code, Failure, Result, atomic, process, store};
pub use running::Running;
use supervisors::{Definition, OWN};

/// Tells `htx serve` that a supervisor has started it.
const FLAG: &str = "--supervised";
const STARTING: Duration = Duration::from_secs(10);
const STOPPING: Duration = Duration::from_secs(30);

pub struct Service {
    home: PathBuf,
    file: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Absent,
    Stopped,
    Running,
}

fn is_running() -> bool {
    Running::all().iter().any(|server| server.is_service)
}

fn comes_true(most: Duration, is_so: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() && started.elapsed() < most {
        std::thread::sleep(Duration::from_millis(50));
    }
    is_so()
}

/// By its name on `PATH` where that is this program, since a package manager moves what lies behind that name.
fn program() -> Result<PathBuf> {
    let own = std::env::current_exe().map_err(Failure::internal)?;
    Ok(which::which("htx")
        .ok()
        .filter(|found| found.is_absolute() && found.canonicalize().ok() == own.canonicalize().ok())
        .unwrap_or(own))
}

impl Service {
    pub fn new() -> Result<Self> {
        let home = store::home()?;
        let file =
            (OWN.file)(&home).ok_or_else(|| Failure::new(Code::NotFound, "This user has no home folder. Set HOME."))?;
        Ok(Self { home, file })
    }

    pub fn is_installed(&self) -> bool {
        self.file.exists()
    }

    pub fn state(&self) -> State {
        match (is_running(), self.is_installed()) {
            (true, _) => State::Running,
            (_, true) => State::Stopped,
            _ => State::Absent,
        }
    }

    pub fn log(&self) -> String {
        (OWN.log)(&self.home)
    }

    fn tell(&self, commands: &[&[&str]]) -> Result<()> {
        #[cfg(unix)]
        let user = rustix::process::getuid().as_raw().to_string();
        #[cfg(not(unix))]
        let user = String::new();
        for words in commands {
            let arguments = words[1..]
                .iter()
                .map(|word| word.replace("{user}", &user).replace("{file}", &self.file.to_string_lossy()));
            let cause = match process::run(Command::new(words[0]).args(arguments), b"", STOPPING, &|| false) {
                Ok(ended) if ended.status == Some(0) => continue,
                Ok(ended) => ended.stderr,
                Err(error) => error.to_string(),
            };
            let message = format!(
                "`{}` failed: {}. Where it cannot work, run `htx serve` under a supervisor of your own.",
                words.join(" "),
                cause.trim().trim_end_matches('.')
            );
            return Err(Failure::new(Code::Program, message));
        }
        Ok(())
    }

    fn expect_installed(&self) -> Result<()> {
        self.is_installed()
            .then_some(())
            .ok_or_else(|| Failure::new(Code::NotFound, "The service is not installed. Run `htx service install`."))
    }

    /// And starts it, with `flags` for `htx serve`.
    pub fn install(&self, flags: &[String]) -> Result<()> {
        let (was_installed, program) = (self.is_installed(), program()?);
        if cfg!(windows) && std::env::var_os("HIGPERTEXT_HOME").is_some_and(|home| !home.is_empty()) {
            return Err(Failure::invalid(
                "A scheduled task does not get this terminal's HIGPERTEXT_HOME. Install the service without it.",
            ));
        }
        was_installed.then(|| self.stop()).transpose()?;
        let arguments = [&["serve".to_owned(), FLAG.to_owned()], flags].concat();
        let variables =
            [("HIGPERTEXT_HOME", self.home.display().to_string()), ("PATH", std::env::var("PATH").unwrap_or_default())];
        let definition = (OWN.define)(&Definition {
            program: &program.to_string_lossy(),
            arguments: &arguments,
            variables: &variables,
            home: &self.home,
        });
        let written = htx_core::project::resolve(&self.file).and_then(|file| atomic::replace(&file, &definition, None));
        written.map_err(Failure::io("write", self.file.display()))?;
        self.tell(OWN.register).inspect_err(|_| _ = (!was_installed).then(|| std::fs::remove_file(&self.file)))?;
        self.start()
    }

    pub fn start(&self) -> Result<()> {
        self.expect_installed()?;
        let told = self.tell(OWN.start);
        if comes_true(if told.is_ok() { STARTING } else { Duration::ZERO }, is_running) {
            return Ok(());
        }
        told.and(Err(Failure::new(
            Code::Program,
            format!("The server has not started. `htx serve` says why, and so does its log: {}", self.log()),
        )))
    }

    /// Returns once the old server has gone.
    pub fn stop(&self) -> Result<()> {
        self.expect_installed()?;
        // Some supervisors complain about stopping what is not running.
        let told = self.tell(OWN.stop);
        if comes_true(if told.is_ok() { STOPPING } else { Duration::ZERO }, || !is_running()) {
            return Ok(());
        }
        told.and(Err(Failure::new(
            Code::Program,
            "The server has not stopped. `htx service status` names its process.",
        )))
    }

    pub fn restart(&self) -> Result<()> {
        // A server that runs is better than one that a mistake keeps from starting.
        htx_access::settings::Settings::load()?;
        self.stop().and_then(|()| self.start())
    }

    pub fn uninstall(&self) -> Result<()> {
        if self.is_installed() {
            self.stop().and_then(|()| self.tell(OWN.unregister))?;
            std::fs::remove_file(&self.file).map_err(Failure::io("remove", self.file.display()))?;
        }
        Ok(())
    }
}
