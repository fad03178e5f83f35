//! `htx serve`, with named tokens.

mod oauth;

use std::io::{Read, Write};
use std::net::TcpStream;

use htx_testkit::http::Served;
use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use crate::{EXECUTION, eventually, project, running, use_profile, with_every_tool};

fn status(server: &Served, token: &str) -> u16 {
    server.request(token, "tools/list", json!({})).status
}

/// Sends `head` and nothing more.
fn raw(server: &Served, head: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&server.origin["http://".len()..]).unwrap();
    stream.write_all(format!("{head}\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
    stream
}

fn status_of(stream: &mut TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[test]
fn nothing_is_served_without_a_good_token_host_and_origin() {
    let (project, other) = (project(), project());
    project.configure("oauth.toml", "allowed_origins = ['http://localhost:6274']");
    let (server, token, brief) =
        (project.serve(&[]), project.token(&["script"]), project.token(&["brief", "--expires", "1s"]));
    assert_eq!(status(&server, &token), 200);
    let missing = server.send("POST", &format!("/mcp?access_token={token}"), &[], "{}");
    let challenge = format!("Bearer resource_metadata=\"{}/.well-known/oauth-protected-resource/mcp\"", server.origin);
    assert_eq!((missing.status, missing.header("www-authenticate")), (401, challenge.as_str()));
    let elsewhere = other
        .htx_command(&["token", "create", "other"])
        .env("HIGPERTEXT_HOME", project.data_home())
        .output()
        .unwrap()
        .stdout;
    for wrong in ["", "htx_0", &project.owner_secret(), str::from_utf8(&elsewhere).unwrap().trim()] {
        assert_eq!(status(&server, wrong), 401);
    }
    eventually("a token expires", || status(&server, &brief) == 401);
    for header in [
        ("origin", "https://other.example"),
        ("origin", "null"),
        ("origin", "http://127.0.0.1:1"),
        ("host", "other.example"),
        ("host", "localhost.other.example"),
    ] {
        assert_eq!(server.post_mcp(&token, &[header], &json!({})).status, 403, "{header:?}");
    }
    let allowed = server.send("OPTIONS", "/mcp", &[("origin", "http://localhost:6274")], "");
    assert_eq!((allowed.status, allowed.header("access-control-allow-origin")), (204, "http://localhost:6274"));
    assert_eq!(server.get("/health").json(), json!({"status": "ok"}));
    let stored =
        ["../serve.log".into(), project.data_home().join("access.db"), project.data_home().join("access.db-wal")];
    stored.iter().for_each(|file| {
        assert_lacks(&String::from_utf8_lossy(&std::fs::read(project.root.join(file)).unwrap()), &token)
    });
    assert_has(&project.read("../serve.log"), r#""client":"script","method":"POST","path":"/mcp","status":200"#);
}

#[test]
fn a_session_is_its_tokens_own_and_ends_with_it() {
    let project = project();
    let (server, [token, other]) = (project.serve(&[]), ["first", "second"].map(|name| project.token(&[name])));
    let (session, call) = (
        server.session(&token),
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "git-diff"}}),
    );
    assert_eq!(server.post_mcp(&token, &[("mcp-session-id", &session)], &call).json()["result"]["isError"], false);
    assert_eq!(server.post_mcp(&other, &[("mcp-session-id", &session)], &call).status, 404);
    let mut stream = raw(
        &server,
        &format!(
            "GET /mcp HTTP/1.1\r\nAuthorization: Bearer {token}\r\nAccept: text/event-stream\r\nMcp-Session-Id: {session}\r\nConnection: close"
        ),
    );
    assert_eq!(status_of(&mut stream), "200");
    assert_has(&project.ok(&["token", "list"]), "developer in");
    project.ok(&["token", "revoke", "first"]);
    assert_eq!([status(&server, &token), status(&server, &other)], [401, 200]);
    stream.set_read_timeout(Some(std::time::Duration::from_secs(10))).unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
    assert_has(&project.ok(&["audit", "--client", "first", "--json"]), r#""door":"http""#);
}

#[test]
fn a_grant_only_narrows_and_reaches_only_its_project() {
    let (project, second) = (with_every_tool(project()), with_every_tool(project()));
    project
        .write(".higpertext/profiles/few.toml", "capabilities = ['common.smart-read', 'file_list']")
        .write("a.txt", "first");
    let in_second = |arguments: &[&str]| {
        second.htx_command(arguments).env("HIGPERTEXT_HOME", project.data_home()).output().unwrap().stdout
    };
    in_second(&["trust", "--yes"]);
    let theirs = String::from_utf8(in_second(&["token", "create", "theirs"])).unwrap();
    let server =
        project.serve(&["--project", ".", "--project", second.write("a.txt", "second").root.to_str().unwrap()]);
    let [few, full] = ["few", "full"].map(|name| project.token(&[name, "--profile", name]));
    let tools = |token: &str| {
        let listed = server.request(token, "tools/list", json!({})).json();
        Vec::from_iter(listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()))
            .join(" ")
    };
    assert_eq!(tools(&few), "common-smart-read file_list higpertext-status");
    project.write(".higpertext/profiles/few.toml", "capabilities = ['common.smart-read', 'file_create']");
    assert_eq!(tools(&few), "common-smart-read higpertext-status");
    assert_eq!(
        server.call(&few, "higpertext-configure-project", json!({"profile": "full"}))["data"]["code"],
        "not_in_profile"
    );
    assert_has(&server.call(theirs.trim(), "common-smart-read", json!({"path": "a.txt"})).to_string(), "second");
    assert_eq!(
        server.call(&few, "common-smart-read", json!({"path": second.path("a.txt")}))["data"]["code"],
        "outside_roots"
    );
    assert_eq!(
        server.call(&full, "common-smart-read", json!({"path": project.data_home().join("config/secrets.toml")}))["data"]
            ["code"],
        "denied"
    );
    assert_has(&tools(&full), "file_create");
    use_profile(&project, "extends = ['reviewer']");
    assert_lacks(&tools(&full), "file_create");
}

#[test]
fn limits_refuse_at_once_and_unsafe_settings_keep_it_from_starting() {
    let project = project();
    let (server, token) =
        (project.configure("oauth.toml", "requests_per_minute = 3").serve(&[]), project.token(&["script"]));
    assert_eq!(
        status_of(&mut raw(
            &server,
            &format!("POST /mcp HTTP/1.1\r\nAuthorization: Bearer {token}\r\nContent-Length: 99999999")
        )),
        "413"
    );
    assert_eq!([(); 3].map(|()| status(&server, &token)), [200, 200, 429]);
    assert_eq!(server.send("POST", "/register", &[], &" ".repeat(20_000)).status, 413);
    assert_has(&project.fails(&["serve", "--port", server.port()]), "Stop what uses that port");
    for (settings, why) in [
        ("listen = '0.0.0.0'", "need TLS"),
        ("public_url = 'http://mcp.example.com'", "Only loopback"),
        ("prot = 1", "port"),
    ] {
        assert_has(&project.configure("oauth.toml", settings).fails(&["serve"]), why);
    }
    assert_has(
        &project.configure("oauth.toml", "").configure("secrets.toml", "owner_secret = 'short'").fails(&["serve"]),
        "at least 16",
    );
    project.write(EXECUTION, "allow = ['no-such-program']").ok(&["trust", "--yes"]);
    assert_has(&project.fails(&["serve"]), "no-such-program");
}

#[test]
fn a_call_that_is_under_way_is_answered_before_the_server_stops() {
    let project = running("allow = ['python3']");
    let (mut server, token) = (project.serve(&[]), project.token(&["script"]));
    let code =
        "import os, time\nopen('started', 'w')\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('finished')";
    std::thread::scope(|threads| {
        let call = threads.spawn(|| server.call(&token, "exec_command", json!({"command": ["python3", "-c", code]})));
        eventually("the call starts", || project.has("started"));
        rustix::process::kill_process(rustix::process::Pid::from_child(&server.child), rustix::process::Signal::TERM)
            .unwrap();
        eventually("the port closes", || TcpStream::connect(&server.origin["http://".len()..]).is_err());
        project.write("go", "");
        assert_has(&call.join().unwrap().to_string(), "finished");
    });
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn an_approval_is_its_callers_own_and_prompts_follow_the_grant() {
    let project = project();
    use_profile(&project, "extends = ['developer']\nconfirm = ['common.smart-read']");
    project.write(".higpertext/commands/ship.md", "---\ndescription: Ship it\nprofiles: [team]\n---\nShip.\n");
    project.write("a.txt", "alpha").ok(&["trust", "--yes"]);
    let (server, own, other) =
        (project.serve(&[]), project.token(&["own"]), project.token(&["other", "--profile", "reviewer"]));
    let read = |token: &str| server.call(token, "common-smart-read", json!({"path": "a.txt"}));
    project.ok(&["approve", read(&own)["data"]["approval_id"].as_str().unwrap()]);
    assert_eq!(read(&other)["data"]["code"], "needs_confirmation");
    assert_eq!(read(&own)["ok"], true);
    assert_has(&server.request(&own, "prompts/list", json!({})).body, "Ship it");
    assert_lacks(&server.request(&other, "prompts/list", json!({})).body, "Ship it");
}
