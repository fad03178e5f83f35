//! Running a trusted program to its end.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::Command;
use std::time::{Duration, Instant};

/// How long a program that was asked to stop has before it is killed.
const GRACE: Duration = Duration::from_secs(1);

pub struct Ended {
    /// `None` if it was stopped.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Gives `command` its `input` and waits. Past `limit`, or once `should_stop` says so, it ends with its children.
pub fn run(command: &mut Command, input: &[u8], limit: Duration, should_stop: &dyn Fn() -> bool) -> io::Result<Ended> {
    // Files, unlike pipes, never fill up and are not held open by a child that lingers.
    let [mut stdin, mut stdout, mut stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input)?;
    stdin.rewind()?;
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let (started, mut stopping) = (Instant::now(), None::<Instant>);
    while child.try_wait()?.is_none() {
        if stopping.is_some_and(|since| since.elapsed() > GRACE) {
            child.kill()?;
        } else if stopping.is_none() && (should_stop() || started.elapsed() > limit) {
            stopping = Some(Instant::now());
            // Unlike a kill, this lets git take its lock files away.
            #[cfg(unix)]
            let _ = rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::TERM,
            );
        }
        std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_micros(300), Duration::from_millis(50)));
    }
    Ok(Ended {
        status: child.wait()?.code().filter(|_| stopping.is_none()),
        stdout: rewound(&mut stdout),
        stderr: rewound(&mut stderr),
    })
}

/// All that a program wrote to `file`.
pub(crate) fn rewound(file: &mut File) -> String {
    let mut bytes = Vec::new();
    let _ = file.rewind().and_then(|()| file.take(256 << 20).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}
