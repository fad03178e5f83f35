//! The command lines that call `htx hook`. They depend on no rule, since some assistants want each change approved.

use htx_spec::adapter::Adapter;
use htx_spec::hooks::{Event, Replies};
use serde_json::{Value, json};

pub const UNAVAILABLE: &str = "This project is guarded by htx, which is missing or failed, so the call is blocked. \
    Ask the user to install higpertext, put htx on PATH, and run: htx doctor";
pub const NOTICE: &str = "htx is not installed, so the policy of this project is not enforced.";
/// Above the deadline of `htx hook` itself, since a hook that times out lets the call through.
const SECONDS: u64 = htx_core::team_hooks::MOST_SECONDS + 20;

pub fn of(adapter: &Adapter, requires_htx: bool) -> Vec<Value> {
    let replies = &adapter.hooks.replies;
    let entry = |(name, event): (&String, &htx_spec::hooks::NativeEvent)| {
        let (call, is_gate) = (format!("htx hook {} {name}", adapter.id), event.is == Event::ActionRequested);
        let echo = |reply: &str, text: &str| format!("echo '{}'", Replies::fill(reply, name, text));
        // Exit statuses mean something else to each assistant, and its own denial is the one sure way to stop it.
        let gate = format!("{call} || {}", echo(&replies.deny, UNAVAILABLE));
        let notice =
            replies.notice.as_ref().map_or_else(|| format!("echo '{NOTICE}' >&2"), |reply| echo(reply, NOTICE));
        let command = match (is_gate, requires_htx) {
            (false, _) => format!("{call} || true"),
            (true, true) => gate,
            (true, false) => format!("if command -v htx >/dev/null; then {gate}; else {notice}; fi"),
        };
        json!({"event": name, "command": command, "is_gate": is_gate, "seconds": SECONDS})
    };
    adapter.hooks.events.iter().map(entry).collect()
}
