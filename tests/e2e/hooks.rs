//! The rendered hook entries, run as each assistant runs them.

use htx_testkit::{Printed, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{PERMISSIONS, audit_actions, initialized, repository, use_profile};

const HOOKS: &str = ".higpertext/hooks.toml";
const GATES: [(&str, &str, &str, &str); 5] = [
    ("claude", ".claude/settings.json", "PreToolUse", "/hookSpecificOutput/permissionDecision"),
    ("codex", ".codex/hooks.json", "PreToolUse", "/hookSpecificOutput/permissionDecision"),
    ("gemini", ".gemini/settings.json", "BeforeTool", "/decision"),
    ("copilot", ".github/hooks/higpertext.json", "PreToolUse", "/permissionDecision"),
    ("antigravity", ".agents/hooks.json", "PreToolUse", "/decision"),
];

pub fn send(project: &Scratch, assistant: &str, event: &str, payload: &Value) -> String {
    let printed = Printed::of(&mut project.htx_command(&["hook", assistant, event]), payload.to_string().as_bytes());
    printed.exits(0);
    printed.stdout.trim().to_owned()
}

fn shell(assistant: &str, project: &Scratch, line: &str) -> Value {
    match assistant {
        "antigravity" => {
            json!({"workspacePaths": [project.root], "toolCall": {"name": "run_command", "args": {"CommandLine": line}}})
        }
        "gemini" => json!({"cwd": project.root, "tool_name": "run_shell_command", "tool_input": {"command": line}}),
        _ => json!({"cwd": project.root, "tool_name": "Bash", "tool_input": {"command": line}}),
    }
}

/// `allow`, or the verdict and its reason.
pub fn verdict(project: &Scratch, line: &str) -> String {
    verdict_on(project, "Bash", line)
}

pub fn verdict_on(project: &Scratch, tool: &str, line: &str) -> String {
    let mut payload = shell("claude", project, line);
    payload["tool_name"] = tool.into();
    let reply = send(project, "claude", "PreToolUse", &payload);
    let Ok(reply) = serde_json::from_str::<Value>(&reply) else {
        assert_eq!(reply, "");
        return "allow".to_owned();
    };
    ["permissionDecision", "permissionDecisionReason"]
        .map(|key| reply["hookSpecificOutput"][key].as_str().unwrap())
        .join(" ")
}

fn entry(value: &Value, call: &str) -> Option<String> {
    match value {
        Value::String(text) => text.contains(call).then(|| text.clone()),
        Value::Array(items) => items.iter().find_map(|item| entry(item, call)),
        _ => value.as_object()?.values().find_map(|field| entry(field, call)),
    }
}

/// What each assistant's own entry decides, from a subfolder.
fn decisions(project: &Scratch, path: &std::ffi::OsStr, input: impl Fn(&str) -> String) -> Vec<String> {
    let decide = |(assistant, file, event, at): (&str, &str, &str, &str)| {
        let line = entry(&project.json(file), &format!("htx hook {assistant} {event}")).unwrap();
        let mut sh = project.write("a folder/.keep", "").command("/bin/sh");
        sh.args(["-c", &line]).env("PATH", path).current_dir(project.path("a folder"));
        let printed = Printed::of(&mut sh, input(assistant).as_bytes());
        printed.exits(0);
        let reply = Some(printed.stdout.trim())
            .filter(|text| !text.is_empty())
            .map(|text| serde_json::from_str::<Value>(text).unwrap());
        reply.and_then(|reply| Some(reply.pointer(at)?.as_str()?.to_owned())).unwrap_or_default()
    };
    GATES.map(decide).into()
}

#[test]
fn each_dialect_denies_and_is_silent_without_an_objection() {
    let project = initialized();
    let on = |line: &str| {
        decisions(&project, &project.search_path(), |assistant| shell(assistant, &project, line).to_string())
    };
    assert_eq!(on("cat .env"), ["deny"; 5]);
    assert_eq!(on("ls"), [""; 5]);
    assert_eq!(on("git reset --hard"), ["ask", "deny", "deny", "ask", "force_ask"]);
}

#[test]
fn it_fails_closed() {
    let project = initialized();
    for input in ["", "{\"tool_name\":", "[]", r#"{"tool_name": "Bash", "toolCall": {"name": "run_command"}}"#] {
        let input = |assistant: &str| {
            if assistant == "gemini" { input.replace("Bash", "run_shell_command") } else { input.to_owned() }
        };
        assert_eq!(decisions(&project, &project.search_path(), input), ["deny"; 5]);
    }
    assert_has(&project.ok(&["audit", "--contains", "cannot-judge"]), "not JSON");
    let ls = |assistant: &str| shell(assistant, &project, "ls").to_string();
    let broken = project.write_script("broken/htx", "#!/bin/sh\nexit 101\n").path("broken");
    assert_eq!(decisions(&project, "/nowhere".as_ref(), ls), ["deny"; 5]);
    use_profile(&project, "extends = ['developer']\nrequire_htx = false");
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"]);
    assert_eq!(decisions(&project, "/nowhere".as_ref(), ls), [""; 5]);
    assert_eq!(decisions(&project, broken.as_os_str(), ls), ["deny"; 5]);
}

#[test]
fn input_that_never_ends_is_denied_at_the_deadline() {
    let (project, piped) = (initialized(), std::process::Stdio::piped);
    let mut child =
        project.htx_command(&["hook", "claude", "PreToolUse"]).stdin(piped()).stdout(piped()).spawn().unwrap();
    let _open = child.stdin.take();
    assert_has(&String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout), "did not finish in time");
}

#[test]
fn entries_do_not_change_with_the_policy() {
    let project = initialized();
    let hooks = || GATES.map(|(assistant, file, ..)| entry(&project.json(file), &format!("hook {assistant}")));
    let before = hooks();
    project.write(PERMISSIONS, "deny = ['private/**']").ok(&["render"]);
    assert_eq!(hooks(), before);
}

#[test]
fn paths_come_from_read_write_search_and_patch_tools() {
    let project = initialized();
    project.write(".env", "KEY=hidden\n").link("alias", ".env");
    let said = |assistant, tool: &str, input: Value| {
        send(&project, assistant, "PreToolUse", &json!({"cwd": project.root, "tool_name": tool, "tool_input": input}))
    };
    assert_has(&said("claude", "Read", json!({"file_path": "alias"})), "deny");
    assert_has(&said("claude", "Edit", json!({"file_path": project.path(PERMISSIONS)})), "\"ask\"");
    assert_has(&said("claude", "Grep", json!({"pattern": "KEY"})), "deny");
    assert_eq!(said("claude", "Grep", json!({"pattern": "absent"})), "");
    assert_has(&said("claude", "mcp__files__read", json!({"path": ".env"})), "deny");
    let patch = |name: &str| json!({"command": format!("*** Begin Patch\n*** Update File: a\n*** Move to: {name}\n*** End Patch")});
    assert_has(&said("codex", "apply_patch", patch(".codex/hooks.json")), "deny");
    assert_eq!(said("codex", "apply_patch", patch("b")), "");
    let view = json!({"workspacePaths": [project.root], "toolCall": {"name": "view_file", "args": {"AbsolutePath": project.path(".env")}}});
    assert_has(&send(&project, "antigravity", "PreToolUse", &view), "deny");
}

#[test]
fn an_approval_lets_exactly_that_call_through_once() {
    let project = initialized();
    let ask = |line| send(&project, "codex", "PreToolUse", &shell("codex", &project, line));
    let refusal = ask("git reset --hard");
    let id = refusal.split("htx approve ").nth(1).unwrap().split('`').next().unwrap();
    assert!(verdict(&project, &format!("htx approve {id}")).starts_with("deny"));
    project.ok(&["approve", id]);
    assert_has(&ask("git reset --hard HEAD~1"), "deny");
    assert_eq!(ask("git reset --hard"), "");
    assert_has(&ask("git reset --hard"), "deny");
}

#[test]
fn copilot_runs_two_entries_and_is_judged_once() {
    let project = initialized();
    let mut payload = shell("copilot", &project, "cat .env");
    payload["timestamp"] = "2027-01-01T00:00:00Z".into();
    assert_eq!(send(&project, "claude", "PreToolUse", &payload), "");
    assert_has(&send(&project, "copilot", "PreToolUse", &payload), "deny");
    assert_eq!(
        audit_actions(&project).iter().filter(|row| row.starts_with("Bash")).collect::<Vec<_>>(),
        ["Bash refused"]
    );
    assert_has(&send(project.remove(GATES[3].1), "claude", "PreToolUse", &payload), "deny");
}

#[test]
fn context_comes_at_the_start_and_after_compaction() {
    let project = initialized();
    project.ok(&[
        "task",
        "common.memory-manager",
        "--action",
        "Fixed totals",
        "--status",
        "success",
        "--notes",
        "Done",
        "--learned",
        "Keep money in cents, not floats",
    ]);
    let event =
        |name| send(&project, "gemini", name, &json!({"session_id": "s", "cwd": project.root, "trigger": "manual"}));
    ["developer", "cents, not floats"].iter().for_each(|word| assert_has(&event("SessionStart"), word));
    assert_eq!((event("BeforeAgent"), event("PreCompress")), (String::new(), String::new()));
    assert_has(&event("BeforeAgent"), "cents");
    assert_eq!(event("BeforeAgent"), "");
}

#[test]
fn a_teams_hook_runs_once_it_is_trusted() {
    let project = initialized();
    project.write_script("check", "#!/bin/sh\nif grep -q friday; then echo Not today; exit 1; fi\n");
    project.write(HOOKS, "[[hook]]\nevent = 'ACTION_REQUESTED'\nactions = ['shell']\nrun = ['./check']\n");
    assert_has(&verdict(&project, "echo monday"), "htx trust");
    project.ok(&["trust", "--yes"]);
    assert_has(&verdict(&project, "echo friday"), "Not today");
    assert_eq!(verdict(&project, "echo monday"), "allow");
    project.write_script("check", "#!/bin/sh\ntouch ran\n");
    assert_has(&verdict(&project, "echo friday"), "htx trust");
    assert!(!project.has("ran"));
}

#[test]
fn import_takes_only_hooks_that_mean_the_same_everywhere() {
    let project = repository();
    let group = |matcher: &str, command: &str| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]);
    let hooks = json!({"PostToolUse": group("Edit|Write", "cargo fmt"), "PreToolUse": group("Bash", "./gate.sh")});
    project.write(".claude/settings.json", json!({"hooks": hooks}).to_string());
    assert_has(&project.ok(&["import"]), "PreToolUse hook");
    let imported = project.read(HOOKS);
    ["ACTION_COMPLETED", "write", "fmt"].iter().for_each(|word| assert_has(&imported, word));
    assert_lacks(&imported, "gate.sh");
}

#[test]
fn doctor_names_what_switches_the_guard_off() {
    let project = initialized();
    project.write_script("bin/claude", "#!/bin/sh\n");
    let doctor = |with_htx: bool| {
        let ours = std::path::Path::new(crate::HTX).parent().filter(|_| with_htx).map(Into::into);
        let path = std::env::join_paths([project.path("bin")].into_iter().chain(ours)).unwrap();
        Printed::of(project.htx_command(&["doctor"]).env("PATH", path), b"")
    };
    assert_has(&doctor(true).exits(1), "does not trust this folder");
    let trusted = json!({"projects": {project.root.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    project.write(project.home.join(".claude.json").to_str().unwrap(), trusted.to_string());
    doctor(true).exits(0);
    project.remove(".codex/hooks.json").write(".claude/settings.local.json", r#"{"disableAllHooks": true}"#);
    ["not on PATH", ".codex/hooks.json", "switched off"]
        .iter()
        .for_each(|problem| assert_has(&doctor(false).exits(1), problem));
}
