//! Scratch projects and an MCP client, for the tests and the benchmarks. Everything here panics on failure.

pub mod examples;
pub mod http;
mod mcp;
mod scratch;
pub mod tasks;
pub mod ui;

pub use mcp::{Mcp, memory_kb, peak_memory_kb};
pub use scratch::{Printed, Scratch, Snapshot};

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "did not expect {unwanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_once(text: &str, wanted: &str) {
    assert_eq!(text.matches(wanted).count(), 1, "expected {wanted:?} once in:\n{text}");
}
