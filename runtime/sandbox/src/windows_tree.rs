//! A program and all that it has started, in a Job Object.

use std::io;
use std::process::Command;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use process_wrap::std::{ChildWrapper, CommandWrap, JobObject};

use crate::Ending;
use crate::helper::Event;

#[derive(Clone)]
pub struct ProcessTree(Arc<Mutex<Box<dyn ChildWrapper>>>);

impl ProcessTree {
    /// The program starts suspended, and runs only once it is in the job.
    pub fn start(command: Command) -> io::Result<Self> {
        Ok(Self(Arc::new(Mutex::new(CommandWrap::from(command).wrap(JobObject).spawn()?))))
    }

    fn with<T>(&self, job: impl FnOnce(&mut dyn ChildWrapper) -> T) -> T {
        job(self.0.lock().unwrap_or_else(PoisonError::into_inner).as_mut())
    }

    pub fn watched(self, events: Sender<Event>) -> Self {
        let tree = self.clone();
        std::thread::spawn(move || {
            let status = loop {
                match tree.with(|child| child.inner_mut().try_wait()) {
                    Ok(None) => std::thread::sleep(Duration::from_millis(2)),
                    ended => break ended.ok().flatten(),
                }
            };
            let _ = events.send(Event::Ended(Ending::Exited(status.and_then(|status| status.code()).unwrap_or(1))));
            tree.kill();
            events.send(Event::Finished)
        });
        self
    }

    pub fn ask_to_stop(&self) {
        self.kill();
    }

    pub fn kill(&self) {
        let _ = self.with(|child| child.start_kill());
    }
}
