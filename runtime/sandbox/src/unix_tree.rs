//! A program and all that it has started.

use std::io;
use std::process::Command;
use std::sync::mpsc::Sender;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};

use crate::Ending;
use crate::helper::Event;

pub struct ProcessTree {
    /// It leads a process group of its own.
    program: Pid,
}

impl ProcessTree {
    pub fn start(mut command: Command) -> io::Result<Self> {
        command.spawn().map(|child| Self { program: Pid::from_child(&child) })
    }

    /// On Linux, orphans become this process's children, so it sees the last of them go.
    pub fn watched(self, events: Sender<Event>) -> Self {
        let program = self.program;
        std::thread::spawn(move || {
            loop {
                match wait(WaitOptions::empty()) {
                    Ok(Some((child, status))) if child == program => {
                        let killed = || Ending::Signalled(status.terminating_signal().unwrap_or_default());
                        let _ = events.send(Event::Ended(status.exit_status().map_or_else(killed, Ending::Exited)));
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => return events.send(Event::Finished),
                }
            }
        });
        self
    }

    pub fn ask_to_stop(&self) {
        let _ = kill_process_group(self.program, Signal::TERM);
    }

    /// Repeated until nothing is left.
    pub fn kill(&self) {
        let _ = kill_process_group(self.program, Signal::KILL);
        #[cfg(target_os = "linux")]
        crate::linux::kill_descendants();
    }
}
