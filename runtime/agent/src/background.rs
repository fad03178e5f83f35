//! Setup and verification, which go on after the call that began them, until they end or a server asks them to stop.

use std::fs::File;
use std::sync::mpsc;
use std::time::Duration;

use htx_core::{Cancel, Failure, Project, Request, Result};

use crate::session::Session;
use crate::store;
use crate::task::{Activity, Task};

const STOP_POLL: Duration = Duration::from_millis(100);

pub struct Work {
    pub source: Project,
    pub request: Request,
    /// The lock of the activity.
    pub under_way: File,
    pub task: Task,
}

impl Session<'_> {
    /// Runs `job` on a thread of its own. Then `finish` records its result, with the task locked and read anew.
    pub fn start<T>(
        &mut self,
        activity: Activity,
        job: impl FnOnce(&Work) -> Result<T> + Send + 'static,
        finish: impl FnOnce(&Work, &mut Task, Result<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let request = Request { cancel: Cancel::default(), progress: None, ..self.call.request.clone() };
        let work = Work {
            source: self.call.project().clone(),
            request,
            under_way: self.begin(activity)?,
            task: self.task.clone(),
        };
        let run = move || {
            let (running, ended) = mpsc::channel::<()>();
            let result = std::thread::scope(|threads| {
                let work = &work;
                threads.spawn(move || {
                    while ended.recv_timeout(STOP_POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                        store::load(&work.source, &work.task.id())
                            .iter()
                            .filter(|task| task.is_asked_to_stop)
                            .for_each(|_| work.request.cancel.cancel());
                    }
                });
                (job(work), drop(running)).0
            });
            // If any of this fails, the activity stays recorded, and the task is interrupted.
            let _alone = store::lock(&work.task)?;
            let mut task = store::load(&work.source, &work.task.id())?;
            finish(&work, &mut task, result)?;
            store::save(&Task { activity: None, is_asked_to_stop: false, ..task }).map(|()| drop(work))
        };
        std::thread::Builder::new().spawn(run).map(drop).map_err(Failure::internal)
    }

    /// Asks whatever runs to stop, and waits until it has.
    pub fn stop(&mut self) -> Result<()> {
        while store::is_under_way(&self.task) {
            self.task.is_asked_to_stop = true;
            self.save()?;
            self.wait(Some(1))?;
            self.call.check_cancelled()?;
        }
        Ok(())
    }
}
