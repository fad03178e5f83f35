use std::process::Command;

use htx_testkit::{Printed, Scratch, assert_has};
use serde_json::json;

use crate::{on_windows, project, windows_program};

/// Each assistant's file, and where it has the line that Windows runs in PowerShell.
const IN_POWERSHELL: [(&str, &str, &str); 4] = [
    (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command", "Bash"),
    (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/commandWindows", "Bash"),
    (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command", "run_shell_command"),
    (".github/hooks/higpertext.json", "/hooks/PreToolUse/0/powershell", "Bash"),
];

fn line_at(project: &Scratch, file: &str, pointer: &str) -> String {
    project.json(file).pointer(pointer).unwrap().as_str().unwrap().to_owned()
}

fn allow_a_missing_htx(project: &Scratch) {
    project.write(".higpertext/profiles/team.toml", "extends = ['developer']\nrequire_htx = false");
    project.write(".higpertext/config/environment.json", r#"{"active_profile": "team"}"#).ok(&["trust", "--yes"]);
    project.ok(&["render"]);
}

/// PowerShell for Linux, which starts `htx.exe` through Wine.
fn denials(project: &Scratch, path: Option<&str>, command: &str) -> [bool; 4] {
    let pwsh = Printed::of(Command::new("sh").args(["-c", "command -v pwsh"]), b"").exits(0);
    IN_POWERSHELL.map(|(file, pointer, tool)| {
        let payload = json!({"cwd": on_windows(&project.root), "tool_name": tool, "tool_input": {"command": command}});
        let mut shell = project.command(pwsh.trim());
        shell.args(["-NoProfile", "-NonInteractive", "-Command", &line_at(project, file, pointer)]);
        shell
            .envs(std::env::var_os("DOTNET_ROOT").map(|root| ("DOTNET_ROOT", root)))
            .envs(path.map(|path| ("PATH", path)));
        let printed = Printed::of(&mut shell, payload.to_string().as_bytes());
        printed.exits(0);
        assert!(printed.stdout.is_empty() || serde_json::from_str::<serde_json::Value>(&printed.stdout).is_ok());
        printed.stdout.contains("\"deny\"")
    })
}

#[test]
fn the_entries_work_in_powershell_and_fail_closed() {
    let project = project("developer");
    assert_eq!(denials(&project, None, "cat .ENV"), [true; 4]);
    assert_eq!(denials(&project, None, "ls"), [false; 4]);
    assert_eq!(denials(&project, Some("/usr/bin"), "ls"), [true; 4]);
    allow_a_missing_htx(&project);
    assert_eq!(denials(&project, Some("/usr/bin"), "ls"), [false; 4]);
    let broken = project.write_script("broken/htx", "#!/bin/sh\nexit 101\n").path("broken");
    assert_eq!(denials(&project, Some(&format!("{}:/usr/bin", broken.display())), "ls"), [true; 4]);
}

/// Wine 8's cmd runs both sides of `||`, so this stops short of the entry's fallback.
#[test]
fn the_hook_answers_under_cmd() {
    let project = project("developer");
    let line = line_at(&project, ".agents/hooks.json", "/higpertext/PreToolUse/0/hooks/0/command");
    let run = |command: &str| {
        let call = json!({"name": "run_command", "args": {"CommandLine": command}});
        let payload = json!({"workspacePaths": [on_windows(&project.root)], "toolCall": call});
        let mut cmd = windows_program(&project, "cmd", &["/c", line.split(" || ").next().unwrap()]);
        Printed::of(&mut cmd, payload.to_string().as_bytes()).exits(0)
    };
    assert_has(&run(r"Get-Content .\.env"), "env-file");
    assert_eq!(run("Get-ChildItem"), "");
}
