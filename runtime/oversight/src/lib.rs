//! What only a person does: trusting, diagnosing, and changing the configuration. The command line and the Control
//! Center are its two doors.

pub mod doctor;
pub mod editing;
pub mod explain;
pub mod live;
pub mod revisions;
pub mod trust;

use htx_core::transaction::{Change, Content};
use htx_core::{Engine, Envelope, Outcome, Request, Result, text};
use serde_json::Value;

/// A tool's call by a person, who needs no grant and has agreed by asking.
pub fn call(engine: &Engine, door: &'static str, tool: &str, arguments: Value) -> Result<Envelope> {
    let (tool, arguments) = (tool.to_owned(), arguments.as_object().cloned().unwrap_or_default());
    let request =
        Request { tool, arguments, door, needs_no_grant: true, most_bytes: Some(4 << 20), ..Request::default() };
    Ok(match engine.call(&request) {
        Outcome::Confirm(asked) => engine.store.approve(&asked.id).map(|_| engine.call(&request))?.into_envelope(),
        done => done.into_envelope(),
    })
}

pub fn diff(change: &Change) -> String {
    let side = |content: &Option<Content>, prefix: &str| match content {
        Some(content) if text::is_binary(&content.bytes) => {
            (format!("{prefix}/{}", change.path), format!("{} binary bytes\n", content.bytes.len()))
        }
        Some(content) => (format!("{prefix}/{}", change.path), text::decode(&content.bytes).into_owned()),
        None => ("/dev/null".to_owned(), String::new()),
    };
    let ((old_name, old), (new_name, new)) = (side(&change.before, "a"), side(&change.after, "b"));
    diffy::DiffOptions::new()
        .set_original_filename(old_name)
        .set_modified_filename(new_name)
        .create_patch(&old, &new)
        .to_string()
}
