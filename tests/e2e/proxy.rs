//! Other servers' tools. The real-client suite has the official servers.

use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{SERVERS, audit_actions, eventually, secrets::token, use_profile};

fn declaring(mode: &str, profile: &str) -> Scratch {
    let project = crate::project();
    let server = json!({"name": "odd", "command": "python3", "args": ["server.py", mode], "env": {"PLACE": "${PLACE:-home}"}, "timeout": 3});
    project
        .write("server.py", include_str!("samples/server.py"))
        .write(SERVERS, json!({"servers": [server]}).to_string());
    use_profile(&project, profile);
    project
}

const ALL: &str = "capabilities = ['external.odd.*']";

fn is_alive(project: &Scratch) -> bool {
    std::fs::File::open(project.path("alive")).is_ok_and(|file| file.try_lock().is_err())
}

fn external(client: &mut Mcp) -> Vec<Value> {
    client.tools().into_iter().filter(|tool| tool["name"].as_str().unwrap().starts_with("external")).collect()
}

#[test]
fn a_server_starts_only_when_it_is_trusted_and_granted() {
    let project = declaring("", "extends = ['developer']");
    project.ok(&["trust", "--yes"]);
    let mut client = project.mcp();
    client.unknown("external-odd-echo");
    use_profile(&project, "capabilities = ['external.odd.echo']");
    assert!(external(&mut client).is_empty() && !project.has("starts"));
    assert_has(&project.ok(&["trust", "--yes"]), "offers the tool `external.odd.echo`");
    client.text("external-odd-echo", json!({}));
    assert_eq!(external(&mut client).len(), 1);
    client.error("external-odd-env", json!({}), "not_in_profile");
    project.append("server.py", "# changed");
    client.error("external-odd-echo", json!({}), "needs_trust");
    eventually("it stops", || !is_alive(&project));
}

#[test]
fn dropping_a_limit_on_tools_that_are_not_known_yet_needs_trust() {
    let project = declaring("stuck", "extends = ['developer']");
    for limit in ["exclude = ['external.odd.d*']", "confirm = ['external.odd.die']"] {
        project.write(SERVERS, json!({"servers": [{"name": "odd", "command": "no-such-program"}]}).to_string());
        use_profile(&project, &format!("{ALL}\n{limit}"));
        project.ok(&["trust", "--yes"]);
        use_profile(&project, ALL);
        assert_has(&project.fails(&["trust"]), "`external.odd.d");
    }
}

#[test]
fn names_schemas_and_results_are_made_plain() {
    let project = declaring("", &format!("{ALL}\nconfirm = ['external.odd.a.b']"));
    project.write(".env", "").ok(&["trust", "--yes"]);
    let mut client = Mcp::connect(project.htx_command(&["mcp"]).env("GITHUB_TOKEN", "x"), json!({}));
    let tools = external(&mut client);
    let names: std::collections::BTreeSet<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert!(
        names.len() == 9
            && names
                .iter()
                .all(|name| name.len() <= 46
                    && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-')))
    );
    let schema = &tools.last().unwrap()["inputSchema"];
    ["$ref", "anyOf", "null", "true", "enum"].iter().for_each(|word| assert_lacks(&schema.to_string(), word));
    assert_eq!(
        (&schema["properties"]["size"]["type"], &schema["properties"]["tags"]["items"]["type"]),
        (&json!("integer"), &json!("string"))
    );
    assert_has(
        &client.text("external-odd-echo", json!({"size": "2", "any_thing": "[1]", "path": "3"})),
        r#"{"size": 2, "any thing": [1], "path": "3"}"#,
    );
    assert_lacks(&client.text("external-odd-echo", json!({"tags": [token(4)]})), &token(4));
    assert_lacks(&client.text("external-odd-env", json!({})), "GITHUB_TOKEN");
    assert!(client.call("external-odd-long", json!({}))["structuredContent"].to_string().len() <= 24_000);
    client.error("external-odd-echo", json!({"path": ".env"}), "denied");
    client.error("external-odd-a-b", json!({}), "needs_confirmation");
    client.error("external-odd-fail", json!({}), "external");
    assert_eq!(audit_actions(&project).last().unwrap(), "external.odd.fail failed");
    assert_has(
        &project.ok(&["task", "external.odd.echo", "--size", "1", "--tags", "a"]),
        r#"{"size": 1, "tags": ["a"]}"#,
    );
}

#[test]
fn a_dead_or_hanging_server_is_restarted_and_leaves_nothing() {
    let project = declaring("", ALL);
    project.ok(&["trust", "--yes"]);
    eventually("the server that `trust` asked has gone", || !is_alive(&project));
    let mut client = project.mcp();
    for (tool, code) in [("external-odd-die", "external"), ("external-odd-hang", "timeout")] {
        assert_has(&client.error(tool, json!({}), code), "is started again");
        client.text("external-odd-echo", json!({}));
    }
    assert_eq!(project.read("starts"), "xxxx");
    client.start("tools/call", json!({"name": "external-odd-hang"}));
    drop(client);
    eventually("every process has gone", || !is_alive(&project));
}

#[test]
fn one_that_never_starts_delays_nothing_and_is_reported() {
    let project = declaring("broken", ALL);
    assert_has(&project.ok(&["trust", "--yes"]), "no database at home");
    let mut client = Mcp::connect(project.htx_command(&["mcp"]).env("PLACE", "db://open-sesame"), json!({}));
    assert_has(&client.error("external-odd-echo", json!({}), "external"), "no database at [masked]");
    assert_has(&client.text("higpertext-status", json!({})), "The server `odd`");

    project.replace(SERVERS, "broken", "stuck");
    assert_has(&project.ok(&["trust", "--yes"]), "did not start within 3 s");
    project.remove("starts");
    let mut client = project.mcp();
    client.tools();
    eventually("it starts", || project.has("starts"));
    assert_lacks(&client.text("higpertext-status", json!({})), "The server `odd`");
    client.close_input();
    eventually("every process has gone", || !is_alive(&project));
}

#[test]
fn a_server_of_the_newest_protocol_is_heard_when_its_tools_change() {
    let (project, inner) = (crate::project(), crate::project());
    // `htx` is that server, behind a filter that turns the earlier greeting away.
    let refusal = r#"{"jsonrpc": "2.0", "id": ID, "error": {"code": -32601, "message": "no"}}"#;
    let script = format!(
        "import json, os, subprocess, sys\nfirst = sys.stdin.readline()\nif json.loads(first)['method'] == 'initialize':\n    \
        sys.exit(print('{refusal}'.replace('ID', str(json.loads(first)['id']))))\n\
        server = subprocess.Popen(['htx', 'mcp'], cwd={:?}, stdin=subprocess.PIPE, text=True, bufsize=1)\n\
        server.stdin.write(first)\nfor line in sys.stdin: server.stdin.write(line)\n",
        inner.root
    );
    let servers = json!({"servers": [{"name": "odd", "command": "python3", "args": ["server.py"]}]});
    use_profile(project.write("server.py", script).write(SERVERS, servers.to_string()), ALL);
    project.ok(&["trust", "--yes"]);
    let client = std::cell::RefCell::new(project.mcp());
    client.borrow_mut().text("external-odd-higpertext-status", json!({}));
    let before = external(&mut client.borrow_mut()).len();
    use_profile(&inner, "capabilities = ['common.smart-read']");
    eventually("the list shrinks", || external(&mut client.borrow_mut()).len() < before);
}
