//! The command lines that call `htx hook`. They depend on no rule, since some assistants want each change approved.

use htx_spec::adapter::Adapter;
use htx_spec::hooks::{Event, Replies};
use serde_json::{Value, json};

pub const UNAVAILABLE: &str = "This project is guarded by htx, which is missing or failed, so the call is blocked. \
    Ask the user to install higpertext, put htx on PATH, and run: htx doctor";
pub const NOTICE: &str = "htx is not installed, so the policy of this project is not enforced.";
/// Above the deadline of `htx hook` itself, since a hook that times out lets the call through.
const SECONDS: u64 = htx_core::team_hooks::MOST_SECONDS + 20;

/// One entry, for each shell. The files are shared by a whole team, so none may depend on the system that renders it.
struct Lines {
    call: String,
    /// For the event that can block.
    deny: Option<String>,
    /// Where the assistant has a reply for that.
    notice: Option<String>,
    requires_htx: bool,
}

impl Lines {
    fn posix(&self) -> String {
        let (call, notice) = (&self.call, self.notice.clone().unwrap_or_else(|| format!("echo '{NOTICE}' >&2")));
        match &self.deny {
            None => format!("{call} || true"),
            Some(deny) if self.requires_htx => format!("{call} || {deny}"),
            Some(deny) => format!("if command -v htx >/dev/null; then {call} || {deny}; else {notice}; fi"),
        }
    }

    /// Windows PowerShell 5.1 has no `||`.
    fn powershell(&self) -> String {
        let Some(deny) = &self.deny else { return format!("try {{ {} }} catch {{}}; exit 0", self.call) };
        let gate = format!("try {{ {}; if ($LASTEXITCODE -eq 0) {{ exit 0 }} }} catch {{}}; {deny}; exit 0", self.call);
        let notice = self.notice.clone().unwrap_or_else(|| format!("[Console]::Error.WriteLine('{NOTICE}')"));
        let optional = format!("if (-not (Get-Command htx -ErrorAction Ignore)) {{ {notice}; exit 0 }}; {gate}");
        if self.requires_htx { gate } else { optional }
    }

    /// cmd prints the denial with its quotes. It has no `true` either, so there the status is a failure too.
    fn posix_or_cmd(&self) -> String {
        let Some(deny) = &self.deny else { return format!("{} || exit 0", self.call) };
        let gate = format!("{} || ({deny} && true) || exit 2", self.call);
        let optional = format!("(command -v htx >/dev/null || where /q htx) && ({gate}) || echo {NOTICE} 1>&2");
        if self.requires_htx { gate } else { optional }
    }
}

pub fn of(adapter: &Adapter, requires_htx: bool) -> Vec<Value> {
    let replies = &adapter.hooks.replies;
    let entry = |(name, event): (&String, &htx_spec::hooks::NativeEvent)| {
        let (call, is_gate) = (format!("htx hook {} {name}", adapter.id), event.is == Event::ActionRequested);
        let echo = |reply: &str, text: &str| format!("echo '{}'", Replies::fill(reply, name, text));
        // Exit statuses mean something else to each assistant, and its own denial is the one sure way to stop it.
        let (deny, notice) =
            (echo(&replies.deny, UNAVAILABLE), replies.notice.as_ref().map(|reply| echo(reply, NOTICE)));
        let lines = Lines { call, deny: is_gate.then_some(deny), notice, requires_htx };
        let (posix, powershell) = (lines.posix(), lines.powershell());
        // A POSIX shell takes the backquotes for an empty command, and PowerShell takes `<# … #>` for a comment.
        let either = format!("echo `# <#` >/dev/null; {posix}; exit #> >$null; {powershell}");
        json!({
            "event": name, "is_gate": is_gate, "seconds": SECONDS, "command": posix, "powershell": powershell,
            "posix_or_powershell": either, "posix_or_cmd": lines.posix_or_cmd(),
        })
    };
    adapter.hooks.events.iter().map(entry).collect()
}

/// Every line that `adapter` could be given, whatever the profile says.
pub fn lines(adapter: &Adapter) -> Vec<Value> {
    let entries = [true, false].map(|requires_htx| of(adapter, requires_htx)).concat();
    let fields = entries.iter().filter_map(Value::as_object).flatten();
    fields
        .map(|(_, field)| field)
        .filter(|field| field.as_str().is_some_and(|line| line.contains("htx hook ")))
        .cloned()
        .collect()
}
