//! Each job, timed for `htx` and its best peer in turn on the same input. `tests/bench/run` installs the peers.

mod analysing;
mod changing;
mod covering;
mod extending;
mod guarding;
mod overseeing;
mod reading;
mod remote;
mod rendering;
mod retrieving;
mod running;
mod searching;
mod serving;
mod tasking;

use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use htx_testkit::{Printed, Scratch};

pub const HTX: &str = env!("CARGO_BIN_EXE_htx");

const GROUPS: &[(&str, fn())] = &[
    ("serving", serving::run),
    ("searching", searching::run),
    ("rendering", rendering::run),
    ("analysing", analysing::run),
    ("guarding", guarding::run),
    ("changing", changing::run),
    ("running", running::run),
    ("extending", extending::run),
    ("tasking", tasking::run),
    ("reading", reading::run),
    ("retrieving", retrieving::run),
    ("remote", remote::run),
    ("overseeing", overseeing::run),
    ("covering", covering::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    assert!(wanted.iter().all(|word| GROUPS.iter().any(|(name, _)| name == word)), "no such group");
    println!("| Job | htx | Peer | Peer's figure | Ratio |\n|---|--:|---|--:|--:|");
    GROUPS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, run)| run());
}

/// The large repository that `tests/bench/run` prepares.
pub fn corpus() -> PathBuf {
    std::env::var_os("HTX_CORPUS").expect("run tests/bench/run").into()
}

/// A scratch home whose project is the corpus. The corpus gets a profile and nothing else.
pub fn in_corpus() -> Scratch {
    let mut scratch = Scratch::folder(HTX);
    scratch.root = corpus();
    scratch
        .write(".git/info/exclude", ".higpertext\n")
        .write(".higpertext/config/environment.json", r#"{"active_profile": "developer"}"#);
    scratch
}

pub fn millis<T>(job: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let value = job();
    (started.elapsed().as_secs_f64() * 1000.0, value)
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of `rounds` figures of each side, taken in turn after one round to warm up.
pub fn race(rounds: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> (f64, f64) {
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..=rounds).map(|_| (ours(), theirs())).skip(1).unzip();
    (median(ours), median(theirs))
}

pub fn output(command: &mut Command) -> Printed {
    Printed::of(command, b"")
}

pub fn report(job: &str, peer: &str, (ours, theirs): (f64, f64), unit: &str) {
    let figure = |value: f64| format!("{value:.*} {unit}", if value < 1.0 { 2 } else { usize::from(value < 100.0) });
    println!("| {job} | {} | {peer} | {} | {:.2}x |", figure(ours), figure(theirs), theirs / ours);
}

/// A row for a job that no peer does.
pub fn report_alone(job: &str, figure: &str) {
    println!("| {job} | {figure} | | | |");
}
