//! Processes, users and a network of the program's own.

use std::os::fd::AsFd;
use std::{fs, io};

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};
use rustix::thread::{self, CapabilitySet, CapabilitySets, UnshareFlags};

use super::system;
use crate::helper::{failed, lacks};
use crate::{Layer, Options, Report};

/// With namespaces, this returns in a new process, the first of its namespace. When that ends, so do all the others.
pub fn isolate(options: &Options) -> Result<(), Report> {
    system::close_inherited_files();
    match options.has(Layer::Namespaces) {
        true => enter(options.network).map_err(lacks(Layer::Namespaces))?,
        false => process::set_child_subreaper(Some(process::getpid())).map_err(failed("adopting orphans"))?,
    }
    // The program shares our user, and must not be able to trace us.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable).map_err(failed("closing the helper's memory"))
}

fn enter(network: bool) -> io::Result<()> {
    let mut wanted = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    wanted.set(UnshareFlags::NEWNET, !network);
    let (user, group) = (process::geteuid(), process::getegid());
    // In a namespace of its own, root could no longer write a project that belongs to another user.
    if !user.is_root() || system::unshare(wanted).is_err() {
        system::unshare(wanted | UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{0} {0} 1", user.as_raw()))?;
        fs::write("/proc/self/gid_map", format!("{0} {0} 1", group.as_raw()))?;
    }
    if !network {
        // Test suites start servers and talk to them.
        system::raise_loopback(socket(AddressFamily::INET, SocketType::DGRAM, None)?.as_fd())?;
    }
    if let Some(first) = system::fork()? {
        let _ = process::waitpid(Some(first), WaitOptions::empty());
        std::process::exit(0);
    }
    Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)
}

/// For this thread and all that it starts. Root keeps what it takes to work on another user's files.
pub fn drop_privileges() -> io::Result<()> {
    let for_files = CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER | CapabilitySet::CHOWN;
    let kept = if process::geteuid().is_root() {
        thread::capabilities(None)?.permitted & for_files
    } else {
        CapabilitySet::empty()
    };
    thread::set_no_new_privs(true)?;
    Ok(thread::set_capabilities(
        None,
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() },
    )?)
}

/// Without a namespace this reaches only the children. Theirs become ours, and are found by the next call.
pub fn kill_descendants() {
    let own = process::getpid();
    if own.is_init() {
        return system::kill_namespace();
    }
    let child = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let state = fs::read(entry.path().join("stat")).ok()?;
        // The name, in brackets, may hold anything.
        let after_name = String::from_utf8_lossy(state.rsplit(|byte| *byte == b')').next()?).into_owned();
        (after_name.split_whitespace().nth(1)?.parse() == Ok(own.as_raw_nonzero().get())).then_some(id)
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(child)
        .for_each(|id| _ = process::kill_process(id, Signal::KILL));
}
