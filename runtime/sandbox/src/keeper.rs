//! The process between a server and another server that it proxies. It confines nothing. It passes the input on, and
//! once that closes, for whatever reason, it ends all that the other has started.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::Ending;
use crate::helper::{Event, ProcessTree};

pub const ARGUMENT: &str = "__keeper";
/// For leaving by itself, and then for leaving when asked.
const GRACE: Duration = Duration::from_millis(500);
const LONGEST_CLEAN_UP: Duration = Duration::from_secs(3);

/// A command that starts `program` under a keeper. Its arguments, variables and folder pass through.
pub fn command(program: &std::path::Path) -> io::Result<Command> {
    let mut command = Command::new(crate::session::own_program()?);
    command.arg(ARGUMENT).arg(program);
    Ok(command)
}

/// All that a keeper does. Returns the exit code.
pub fn main(program: &str, arguments: &[String]) -> io::Result<u8> {
    let ((reader, mut writer), mut command) = (io::pipe()?, Command::new(program));
    #[cfg(unix)]
    {
        let _ = rustix::process::setsid();
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
    }
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    command.args(arguments).stdin(Stdio::from(reader));
    let ((events, inbox), (pieces, queue)) = (mpsc::channel(), mpsc::channel::<Vec<u8>>());
    let tree = ProcessTree::start(command)?.watched(events.clone());
    // Apart, so that the end of the input is seen although a hung server reads nothing.
    thread::spawn(move || queue.iter().try_for_each(|piece| writer.write_all(&piece)));
    thread::spawn(move || {
        let mut piece = vec![0; 64 << 10];
        while let Ok(count @ 1..) = io::stdin().read(&mut piece) {
            let _ = pieces.send(piece[..count].to_vec());
        }
        events.send(Event::ServerGone)
    });
    let first = inbox.recv();
    if matches!(first, Ok(Event::ServerGone)) && inbox.recv_timeout(GRACE).is_err() {
        tree.ask_to_stop();
        let _ = inbox.recv_timeout(GRACE);
    }
    let given_up = Instant::now() + LONGEST_CLEAN_UP;
    tree.kill();
    while Instant::now() < given_up
        && !matches!(
            inbox.recv_timeout(Duration::from_millis(5)),
            Ok(Event::Finished) | Err(mpsc::RecvTimeoutError::Disconnected)
        )
    {
        tree.kill();
    }
    Ok(if let Ok(Event::Ended(Ending::Exited(code))) = first { code as u8 } else { 1 })
}
