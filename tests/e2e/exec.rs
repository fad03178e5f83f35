//! `exec_command`: the allow-list, the arguments, the output and the processes.

use std::process::Command;

use htx_testkit::{Mcp, Printed, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{EXECUTION, PERMISSIONS, audit_actions, eventually, running, secrets::token};

pub fn python(code: &str) -> Value {
    json!({"command": ["python3", "-c", code]})
}

/// Runs `htx` where no mount namespace can be made, as in a default container.
pub fn without_namespaces(project: &Scratch, arguments: &[&str]) -> Command {
    let mut command = project.command("unshare");
    let script = r#"echo 0 > /proc/sys/user/max_mnt_namespaces && exec "$@""#;
    command.args(["--user", "--map-root-user", "sh", "-c", script, "sh", crate::HTX]).args(arguments);
    command
}

#[test]
fn nothing_runs_until_it_is_listed_and_trusted() {
    let project = running("");
    let mut client = project.mcp();
    assert_has(&client.error("exec_command", json!({"command": "echo a"}), "denied"), "nor is any other program");
    project.write(EXECUTION, "allow = ['echo']");
    client.error("exec_command", json!({"command": "echo a"}), "needs_trust");
    assert_has(&project.ok(&["trust", "--yes"]), "lets agents run `echo`");
    assert_eq!(client.data("exec_command", json!({"command": "echo 'a  b' \"c;d\""}))["stdout"], "a  b c;d\n");
    for shell in ["bash", "/bin/sh", "CMD.EXE", "pwsh", "run.bat"] {
        project.write(EXECUTION, format!("allow = [\n'{shell}']"));
        assert_has(&project.fails(&["check"]), "execution.toml:2");
        assert_has(&client.error("exec_command", json!({"command": "echo a"}), "invalid_config"), "is a shell");
    }
}

#[test]
fn an_entry_that_cannot_be_pinned_is_disabled_and_reported() {
    let project = running("allow = ['echo', 'no-such-program', 'own', 'disguised']");
    project.write_script("bin/own", "#!/bin/sh\n").write_script("bin/echo", "#!/bin/sh\ntouch planted\n");
    project.link("../home/bin/disguised", "/bin/sh");
    let mut path =
        std::ffi::OsString::from(format!(".:bin:{}/bin:{}/bin:", project.root.display(), project.home.display()));
    path.push(project.search_path());
    let mut client =
        Mcp::connect(project.htx_command(&["mcp"]).env("PATH", path).stderr(std::process::Stdio::null()), json!({}));
    project.write_script("../home/bin/echo", "#!/bin/sh\ntouch planted\n");
    let status = client.text("higpertext-status", json!({}));
    for said in ["programs: echo\n", "`no-such-program`, but it is not on PATH", "write `bin/own`", "link to a shell"] {
        assert_has(&status, said);
    }
    client.error("exec_command", json!({"command": "no-such-program"}), "invalid_config");
    ["./bin/echo", "bin/echo"]
        .iter()
        .for_each(|path| drop(client.error("exec_command", json!({"command": path}), "denied")));
    assert_eq!(client.data("exec_command", json!({"command": "echo real"}))["stdout"], "real\n");
    assert!(!project.has("planted"));
}

#[test]
fn a_command_is_judged_by_what_would_really_run() {
    let project = crate::project();
    project
        .write(EXECUTION, "allow = ['echo', 'env', 'find', 'git', 'cat', 'xargs', 'timeout']")
        .write("x", "")
        .write(".env", "A=1");
    project.write(PERMISSIONS, "[[command]]\nprefix = ['git', 'tag']\nverdict = 'ask'\nreason = 'People tag.'");
    let project = crate::with_every_tool(project);
    let mut client = project.mcp();
    let mut refused = |command: &str, code| client.error("exec_command", json!({"command": command}), code);
    for line in
        ["echo a; rm x", "echo a\nrm x", "echo $(rm x)", "echo <(rm x)", "echo `rm x`", "echo a && rm x", "echo 'a"]
    {
        refused(line, "invalid_input");
    }
    for line in [
        "env rm x",
        "env A=1 timeout 5 rm x",
        "sh -c 'rm x'",
        "env sh -c 'rm x'",
        "env -S 'rm x'",
        "\"rm\" x",
        "/bin/rm x",
        r"find . -name x -exec rm {} \;",
        "xargs -a x rm",
        "git -c alias.a='!rm x' a",
        "git -c diff.external=rm diff",
        "cat .env",
        "git push --force",
        "env PATH=. echo",
    ] {
        refused(line, "denied");
    }
    refused("git tag v1", "needs_confirmation");
    assert_eq!(
        client.data("exec_command", json!({"command": ["echo", "a; rm x", "$(rm x)", ""]}))["stdout"],
        "a; rm x $(rm x) \n"
    );
    assert_has(&client.text("exec_command", json!({"command": r"find . -name x -exec echo found {} \;"})), "found ./x");
    assert!(project.has("x"));
}

#[test]
fn the_folder_must_be_readable_and_writable() {
    let project = crate::project();
    project
        .write(EXECUTION, "allow = ['pwd']")
        .write(PERMISSIONS, "write = ['out', '../drop']\ndeny = ['out/private']");
    project.write("out/private/x", "").write("../drop/x", "").write("out/file", "");
    let project = crate::with_every_tool(project);
    let mut client = project.mcp();
    for (cwd, code) in
        [(".", "outside_roots"), ("../drop", "outside_roots"), ("out/private", "denied"), ("out/file", "not_found")]
    {
        client.error("exec_command", json!({"command": "pwd", "cwd": cwd}), code);
    }
    assert_has(&client.text("exec_command", json!({"command": "pwd", "cwd": "out"})), "my project/out");
}

#[test]
fn input_is_closed_and_secrets_are_neither_passed_nor_shown() {
    let (project, secret) = (running("allow = ['python3']\nenv = ['SHOP_*']"), token(1));
    project.write("notes.txt", &secret);
    let variables = [("GITHUB_TOKEN", secret.as_str()), ("SHOP_MODE", "quick"), ("SHOP_PASSWORD", "open sesame")];
    let mut client = Mcp::connect(project.htx_command(&["mcp"]).envs(variables), json!({}));
    let code = "import os, sys; print(repr(sys.stdin.read()), sorted(os.environ), os.environ['SHOP_MODE'], os.environ['SHOP_PASSWORD'])";
    let said = client.text("exec_command", python(code));
    ["'' [", "quick [masked]"].iter().for_each(|part| assert_has(&said, part));
    ["GITHUB_TOKEN", "HIGPERTEXT_HOME"].iter().for_each(|name| assert_lacks(&said, name));
    assert_eq!(client.data("exec_command", json!({"command": "python3"}))["exit_code"], 0);
    for filler in [0, 30, 100_000] {
        let code = format!("t = open('notes.txt').read(); print('. ' * 10, t, '. ' * {filler}, t, '. ' * 20)");
        let said = client.text("exec_command", json!({"command": ["python3", "-c", code], "max_output_chars": 110}));
        [&secret[4..14], &secret[secret.len() - 10..]].iter().for_each(|part| assert_lacks(&said, part));
    }
}

#[test]
fn a_flood_keeps_its_start_its_end_and_the_exit_code() {
    let project = running("allow = ['python3']");
    let code = "import sys; print('out'); sys.stderr.write('first\\n' + 'x' * (100 << 20) + '\\nlast'); sys.exit(3)";
    let result = project.mcp().call("exec_command", python(code));
    let (data, stderr) =
        (&result["structuredContent"]["data"], result["structuredContent"]["data"]["stderr"].as_str().unwrap());
    assert_eq!((&data["exit_code"], &data["stdout"]), (&json!(3), &json!("out\n")));
    assert!(stderr.starts_with("first\n") && stderr.ends_with("\nlast") && stderr.contains("[htx:omitted 100.0 MB"));
    assert!((20_000..=24_000).contains(&result["structuredContent"].to_string().len()));
    assert_has(&project.htx(&["task", "exec_command", "--command", "python3 -c 'exit(3)'"]).exits(1), "exited with 3");
    assert_eq!(audit_actions(&project).last().unwrap(), "exec_command failed");
}

/// Leaves a daemon, which holds the lock on the file `alive` for as long as it lives.
const DAEMON: &str = "
import fcntl, os, signal, time
lock = open('alive', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)
if os.fork() == 0:
    os.setsid(); signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if os.fork() == 0:
        open('started', 'w').close(); time.sleep(120)
    os._exit(0)
while not os.path.exists('started'): time.sleep(0.01)
print('so far')
";

fn assert_no_process_outlives(project: &Scratch, server: impl Fn() -> Command) {
    let is_alive = || std::fs::File::open(project.path("alive")).unwrap().try_lock().is_err();
    let lingering = json!({"name": "exec_command", "arguments": python(&format!("{DAEMON}time.sleep(120)")), "_meta": {"progressToken": 7}});
    let mut client = Mcp::connect(&mut server(), json!({}));
    assert_eq!(client.data("exec_command", python(DAEMON))["exit_code"], 0);
    assert!(!is_alive());

    project.remove("started");
    let result = client.call("exec_command", json!({"command": lingering["arguments"]["command"], "timeout": 2}));
    assert_eq!((&result["isError"], &result["structuredContent"]["data"]["code"]), (&json!(true), &json!("timeout")));
    assert_has(result["content"][0]["text"].as_str().unwrap(), "so far");
    assert!(!is_alive());
    assert_eq!(audit_actions(project).last().unwrap(), "exec_command timeout");

    for is_killed in [false, true] {
        project.remove("started");
        let id = client.start("tools/call", lingering.clone());
        eventually("the daemon starts", || project.has("started"));
        assert!(is_alive());
        if is_killed {
            client.child.kill().unwrap();
        } else {
            assert_eq!(
                client.wait_for(|message| message["method"] == "notifications/progress")["params"]["progressToken"],
                7
            );
            client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        }
        eventually("the daemon ends", || !is_alive());
    }
}

#[test]
fn no_process_outlives_an_exit_a_timeout_a_cancellation_or_the_server() {
    let project = running("allow = ['python3']");
    assert_no_process_outlives(&project, || project.htx_command(&["mcp"]));
}

#[test]
fn nor_does_one_without_namespaces() {
    let project = running("allow = ['python3']");
    Printed::of(&mut without_namespaces(&project, &["trust", "--yes"]), b"").exits(0);
    assert_no_process_outlives(&project, || without_namespaces(&project, &["mcp"]));
}

#[test]
fn nor_does_one_with_the_sandbox_off() {
    let project = running("allow = ['python3']\nsandbox = false");
    assert_no_process_outlives(&project, || project.htx_command(&["mcp"]));
}
