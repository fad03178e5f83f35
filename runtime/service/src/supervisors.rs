//! What each platform's supervisor is told. In a command, `{file}` is the definition and `{user}` the user's number.

use std::path::{Path, PathBuf};

use handlebars::html_escape as xml;

type Commands = &'static [&'static [&'static str]];

pub struct Definition<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    pub variables: &'a [(&'a str, String)],
    /// The user's data folder.
    pub home: &'a Path,
}

pub struct Supervisor {
    pub file: fn(&Path) -> Option<PathBuf>,
    pub define: fn(&Definition<'_>) -> Vec<u8>,
    pub register: Commands,
    pub start: Commands,
    pub stop: Commands,
    pub unregister: Commands,
    pub log: fn(&Path) -> String,
}

const UNIT: &str = "higpertext.service";

const SYSTEMD: Supervisor = Supervisor {
    file: |_| Some(dirs::config_dir()?.join("systemd/user").join(UNIT)),
    define: |own| {
        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%"))
        };
        let words: Vec<_> =
            [own.program].into_iter().chain(own.arguments.iter().map(String::as_str)).map(quoted).collect();
        let variables: String = own
            .variables
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
            .collect();
        // The colon keeps `$` as it is. `mixed` lets the server end its own children first.
        let service = format!(
            "ExecStart=\":{}\n{variables}Restart=always\nRestartSec=2\nKillMode=mixed\nTimeoutStopSec=25",
            &words.join(" ")[1..]
        );
        format!("[Unit]\nDescription=higpertext MCP server\nStartLimitIntervalSec=0\n\n[Service]\n{service}\n\n[Install]\nWantedBy=default.target\n").into()
    },
    register: &[&["systemctl", "--user", "daemon-reload"], &["systemctl", "--user", "enable", UNIT]],
    start: &[&["systemctl", "--user", "start", UNIT]],
    stop: &[&["systemctl", "--user", "stop", UNIT]],
    unregister: &[&["systemctl", "--user", "disable", UNIT]],
    log: |_| "journalctl --user -u higpertext".to_owned(),
};

const LAUNCHD: Supervisor = Supervisor {
    file: |_| Some(dirs::home_dir()?.join("Library/LaunchAgents/higpertext.plist")),
    define: |own| {
        let string = |text: &str| format!("<string>{}</string>", xml(text));
        let words: String =
            [own.program].into_iter().chain(own.arguments.iter().map(String::as_str)).map(string).collect();
        let variables: String =
            own.variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
        let log = string(&log_file(own.home));
        format!(include_str!("launchd.plist"), words = words, variables = variables, log = log).into()
    },
    register: &[],
    start: &[&["launchctl", "bootstrap", "gui/{user}", "{file}"]],
    stop: &[&["launchctl", "bootout", "gui/{user}/higpertext"]],
    unregister: &[],
    log: log_file,
};

/// It restarts a task that fails to start, but not one that crashes. So a trigger fires each minute, and is ignored while it runs.
const TASK_SCHEDULER: Supervisor = Supervisor {
    file: |home| Some(home.join("service.xml")),
    define: |own| {
        let quoted =
            |word: &String| format!("\"{word}{}\"", "\\".repeat(word.len() - word.trim_end_matches('\\').len()));
        let words = xml(&Vec::from_iter(own.arguments.iter().map(quoted)).join(" "));
        let user = xml(&["USERDOMAIN", "USERNAME"].map(|name| std::env::var(name).unwrap_or_default()).join("\\"));
        let task = format!(include_str!("task.xml"), program = xml(own.program), words = words, user = user);
        format!("\u{feff}{task}").encode_utf16().flat_map(u16::to_le_bytes).collect()
    },
    register: &[&["schtasks", "/Create", "/F", "/TN", "higpertext", "/XML", "{file}"]],
    start: &[&["schtasks", "/Change", "/TN", "higpertext", "/ENABLE"], &["schtasks", "/Run", "/TN", "higpertext"]],
    stop: &[&["schtasks", "/Change", "/TN", "higpertext", "/DISABLE"], &["schtasks", "/End", "/TN", "higpertext"]],
    unregister: &[&["schtasks", "/Delete", "/F", "/TN", "higpertext"]],
    log: |_| "its console window".to_owned(),
};

fn log_file(home: &Path) -> String {
    home.join("service.log").display().to_string()
}

pub const OWN: &Supervisor = if cfg!(windows) {
    &TASK_SCHEDULER
} else if cfg!(target_os = "macos") {
    &LAUNCHD
} else {
    &SYSTEMD
};
