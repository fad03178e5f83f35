//! The server's side of a helper.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

pub use std::sync::mpsc::RecvTimeoutError as Silence;

use crate::messages::line;
use crate::{Cover, HELPER_ARGUMENT, Options, Plan, Report};

pub fn own_program() -> io::Result<std::path::PathBuf> {
    // That name still works after an upgrade has replaced the file.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Dropping it ends the program, and so does the death of this process.
pub struct Session {
    lifeline: Option<ChildStdin>,
    reports: Receiver<Report>,
}

impl Session {
    pub fn start(options: &Options) -> io::Result<Self> {
        let mut command = Command::new(own_program()?);
        if cfg!(unix) {
            command.env_clear();
        }
        command.arg(HELPER_ARGUMENT).arg(serde_json::to_string(options)?).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut helper, (sender, reports)) = (command.spawn()?, mpsc::channel());
        let (lifeline, output) = (helper.stdin.take(), helper.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        // Taking the namespaces down is slow, and the caller need not wait for it.
        std::thread::Builder::new().spawn(move || {
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_str(&line).ok()).for_each(|report| drop(sender.send(report)));
            helper.wait()
        })?;
        Ok(Self { lifeline, reports })
    }

    /// `names` is the JSON of a [`crate::Names`].
    pub fn prepare(&mut self, plan: &Plan, names: &str) -> io::Result<()> {
        self.send(&[&line(plan)?, names.as_bytes(), b"\n"].concat());
        Ok(())
    }

    /// The first call starts the program. Each cover comes after those that hold it.
    pub fn cover(&mut self, covers: &[Cover]) {
        self.send(&line(&covers).unwrap_or_default());
    }

    /// A helper that has ended early has said why in its report.
    fn send(&mut self, bytes: &[u8]) {
        self.lifeline.take_if(|lifeline| lifeline.write_all(bytes).is_err());
    }

    /// Ends the program. Its report still arrives.
    pub fn stop(&mut self) {
        self.lifeline = None;
    }

    pub fn next_report(&self, patience: Duration) -> Result<Report, Silence> {
        self.reports.recv_timeout(patience)
    }
}
