//! The process between a server and a program.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::capture::Capture;
#[cfg(target_os = "linux")]
use crate::linux as platform;
use crate::messages::line;
#[cfg(not(target_os = "linux"))]
use crate::portable as platform;
#[cfg(unix)]
pub(crate) use crate::unix_tree::ProcessTree;
#[cfg(windows)]
pub(crate) use crate::windows_tree::ProcessTree;
use crate::{Cover, Ended, Ending, Layer, Names, Options, Plan, Report, TEMP};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// How long a program that is asked to stop has before it is killed.
const GRACE: Duration = Duration::from_millis(500);
/// A process that waits on a dead disk cannot be killed.
const LONGEST_CLEAN_UP: Duration = Duration::from_secs(3);
const MOST_REFUSALS: usize = 5;

pub(crate) enum Event {
    Ended(Ending),
    /// The last process has gone, or one of the two streams has closed.
    Finished,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Refused(String),
    Covers(Vec<Cover>),
    ServerGone,
}

pub(crate) fn failed<E: fmt::Display>(doing: impl fmt::Display) -> impl FnOnce(E) -> Report {
    move |error| Report::Failed(format!("{doing}: {error}"))
}

pub(crate) fn lacks<E: fmt::Display>(layer: Layer) -> impl FnOnce(E) -> Report {
    move |error| Report::Lacks(layer, error.to_string())
}

/// All that a helper process does.
pub fn main<N: Names>(options: &str) {
    send(&run::<N>(options).map_or_else(|report| report, |ended| Report::Ended(ended.into())));
}

fn send(report: &Report) {
    let _ = line(report).and_then(|line| io::stdout().write_all(&line));
}

fn receive<T: serde::de::DeserializeOwned>() -> io::Result<T> {
    let mut text = String::new();
    io::stdin().lock().read_line(&mut text)?;
    Ok(serde_json::from_str(&text)?)
}

/// A folder for a sandbox that has no filesystem of its own. It goes with the guard.
pub(crate) fn temporary_folder() -> Result<(PathBuf, Option<tempfile::TempDir>), Report> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = builder.prefix("htx-").tempdir().map_err(failed("making a temporary folder"))?;
    // Sandboxes match real paths, and on macOS the usual one leads through a link.
    let real = folder.path().canonicalize().ok().filter(|_| cfg!(unix));
    Ok((real.unwrap_or_else(|| folder.path().to_owned()), Some(folder)))
}

fn run<N: Names>(options: &str) -> Result<Ended, Report> {
    let options: Options = serde_json::from_str(options).map_err(failed("reading the options"))?;
    // With no terminal, a program can neither prompt on it nor type into it.
    #[cfg(unix)]
    let _ = rustix::process::setsid();
    platform::isolate(&options)?;
    let mut plan: Plan = receive().map_err(failed("reading the plan"))?;
    let (events, inbox) = mpsc::channel();
    let mut confinement = platform::Confinement::new(&options, std::mem::take(&mut plan.view))?;
    let (outputs, [stdout, stderr]) = capture_both(plan.kept_bytes, &events).map_err(failed("making pipes"))?;
    let names: N = receive().map_err(failed("reading the policy"))?;
    confinement.cover(&receive::<Vec<Cover>>().map_err(failed("reading the covers"))?)?;
    let command = plan.program.as_deref().map(|program| {
        let mut command = confinement.command(program);
        prepare(&mut command, &plan, &confinement.temp).stdout(stdout).stderr(stderr);
        command
    });
    let Some(tree) = confinement.start(command, names, &events)? else {
        return Ok(Ended::default());
    };
    let tree = tree.watched(events.clone());
    thread::spawn(move || {
        std::iter::from_fn(|| receive().ok()).for_each(|covers| drop(events.send(Event::Covers(covers))));
        events.send(Event::ServerGone)
    });
    let mut watch = Watch { inbox, confinement: &mut confinement, outputs, ended: Ended::default(), unfinished: 3 };
    watch.until_the_end(&tree, plan.timeout)?;
    [watch.ended.stdout, watch.ended.stderr] = watch.outputs.map(|output| held(&output).output());
    Ok(watch.ended)
}

fn prepare<'c>(command: &'c mut Command, plan: &Plan, temp: &Path) -> &'c mut Command {
    let variables = plan.variables.iter().map(|(name, value)| (name, value.replace(TEMP, &temp.to_string_lossy())));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command.args(&plan.arguments).current_dir(&plan.folder).env_clear().envs(variables).stdin(Stdio::null())
}

type Shared = Arc<Mutex<Capture>>;

fn held(output: &Shared) -> std::sync::MutexGuard<'_, Capture> {
    output.lock().unwrap_or_else(PoisonError::into_inner)
}

fn capture_both(kept: usize, events: &Sender<Event>) -> io::Result<([Shared; 2], [io::PipeWriter; 2])> {
    let capture = || {
        let ((mut reader, writer), output) = (io::pipe()?, Arc::new(Mutex::new(Capture::keeping(kept))));
        let (shared, events) = (output.clone(), events.clone());
        thread::Builder::new().spawn(move || {
            let mut piece = vec![0; 64 << 10];
            while let Ok(count @ 1..) = reader.read(&mut piece) {
                held(&shared).add(&piece[..count]);
            }
            events.send(Event::Finished)
        })?;
        io::Result::Ok((output, writer))
    };
    let (first, second) = (capture()?, capture()?);
    Ok(([first.0, second.0], [first.1, second.1]))
}

struct Watch<'a> {
    inbox: Receiver<Event>,
    confinement: &'a mut platform::Confinement,
    outputs: [Shared; 2],
    ended: Ended,
    unfinished: u8,
}

impl Watch<'_> {
    /// Handles events until `deadline`, or until one says how the run ends.
    fn until(&mut self, deadline: Instant) -> Result<Option<Ending>, Report> {
        while self.unfinished > 0
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            match self.inbox.recv_timeout(left) {
                Ok(Event::Ended(ending)) => return Ok(Some(ending)),
                Ok(Event::ServerGone) => return Ok(Some(Ending::Stopped)),
                Ok(Event::Finished) => self.unfinished -= 1,
                Ok(Event::Covers(covers)) => self.confinement.cover(&covers)?,
                Ok(Event::Refused(why))
                    if self.ended.refused.len() < MOST_REFUSALS && !self.ended.refused.contains(&why) =>
                {
                    self.ended.refused.push(why);
                }
                Ok(Event::Refused(_)) => {}
                Err(_) => break,
            }
        }
        Ok(None)
    }

    fn until_the_end(&mut self, tree: &ProcessTree, timeout: Duration) -> Result<(), Report> {
        let deadline = Instant::now() + timeout;
        self.ended.how = loop {
            match self.until(deadline.min(Instant::now() + PROGRESS_EVERY))? {
                Some(ending) => break ending,
                None if Instant::now() >= deadline => break Ending::TimedOut,
                None => send(&Report::Running(self.outputs.iter().map(|output| held(output).bytes).sum())),
            }
        };
        if matches!(self.ended.how, Ending::TimedOut | Ending::Stopped) {
            tree.ask_to_stop();
            self.until(Instant::now() + GRACE)?;
        }
        let given_up = Instant::now() + LONGEST_CLEAN_UP;
        while self.unfinished > 0 && Instant::now() < given_up {
            tree.kill();
            self.until(Instant::now() + Duration::from_millis(5))?;
        }
        Ok(())
    }
}
