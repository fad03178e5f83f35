//! `htx serve` with real clients, a real proxy and an issuer.

use std::path::PathBuf;
use std::process::Command;

use htx_scripted_model::ToolCall;
use htx_testkit::http::Served;
use htx_testkit::{Printed, Scratch, assert_has};
use serde_json::json;

use crate::{Trial, result};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients");

fn packages() -> PathBuf {
    PathBuf::from(std::env::var_os("HTX_CLIENTS").expect("run tests/clients/run")).join("remote")
}

/// It runs from beside the packages that it imports.
pub fn script(project: &Scratch, name: &str) -> Command {
    std::fs::copy(format!("{HERE}/scripts/{name}"), packages().join(name)).unwrap();
    let mut command = project.command("node");
    command.arg(packages().join(name));
    command
}

fn analyst() -> Scratch {
    let project = Scratch::repository(env!("CARGO_BIN_EXE_htx"));
    project.write("note.txt", "Buy more apples.\n").ok(&["init", "--profile", "analyst"]);
    project
}

struct Stopping(Command);

impl Drop for Stopping {
    fn drop(&mut self) {
        let _ = self.0.output();
    }
}

#[test]
fn the_official_client_signs_in_and_refreshes_through_nginx_with_tls() {
    let project = analyst();
    let server =
        project.configure("oauth.toml", "public_url = 'https://localhost:8443'\naccess_token_seconds = 3").serve(&[]);
    let folder = project.home.display();
    let certificate = format!(
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout {folder}/key.pem -out {folder}/certificate.pem"
    );
    Printed::of(project.command("openssl").args(certificate.split(' ')), b"").exits(0);
    let location = include_str!("../../docs/remote.md")
        .split("```nginx")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .replace("8787", server.port());
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {folder}/{kind};"))
        .concat();
    let tls = "listen 127.0.0.1:8443 ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;";
    project.write("../home/nginx.conf", format!("master_process off; pid nginx.pid; events {{}} http {{ access_log off; {temporary} server {{ {tls} {location} }} }}"));
    let nginx = |flags: &[&str]| {
        let mut command = project.command("nginx");
        command.args(["-e", "error.log", "-c", "nginx.conf", "-p"]).arg(&project.home).args(flags);
        command
    };
    assert!(nginx(&[]).status().unwrap().success());
    let _nginx = Stopping(nginx(&["-s", "stop"]));
    let mut client = script(&project, "sign-in.mjs");
    client
        .env("NODE_EXTRA_CA_CERTS", project.home.join("certificate.pem"))
        .args(["https://localhost:8443/mcp", &project.owner_secret()]);
    assert_has(&Printed::of(&mut client, b"").exits(0), "Buy more apples.");
    assert!(!project.has("note.txt"));
    assert_has(&project.ok(&["audit", "--action", "file_delete"]), " SDK (");
}

#[test]
fn the_conformance_suite_passes() {
    let project = analyst();
    let tool =
        |(id, run)| format!("[[tool]]\nid = '{id}'\ndescription = 'For the suite.'\neffect = 'read'\nrun = {run}\n");
    let tools = [("test_simple_text", "['echo', 'text']"), ("test_error_handling", "['false']")].map(tool);
    project.write(".higpertext/tools/suite.toml", tools.concat());
    project.write(".higpertext/profiles/suite.toml", "extends = ['analyst']\ncapabilities = ['test_*']");
    project.ok(&["profile", "load", "suite"]);
    project.ok(&["trust", "--yes"]);
    let server = project.serve(&[]);
    let proxy = Served::start(script(&project, "with-token.mjs").args([&server.origin, &project.token(&["suite"])]));
    let mut suite = project.command(packages().join("node_modules/.bin/conformance"));
    suite.args([
        "server",
        "--url",
        &format!("{}/mcp", proxy.origin),
        "--expected-failures",
        &format!("{HERE}/conformance.yml"),
    ]);
    assert_has(&Printed::of(&mut suite, b"").exits(0), "✓ dns-rebinding-protection");
}

#[test]
fn an_assistant_calls_a_tool_with_a_bearer_token() {
    let trial = Trial::new("claude", "current");
    let project = &trial.project;
    project.write("note.txt", "Buy more apples.\n").ok(&["init"]);
    let server = project.serve(&[]);
    let entry = json!({"type": "http", "alwaysLoad": true, "url": format!("{}/mcp", server.origin), "headers": {"Authorization": format!("Bearer {}", project.token(&["laptop"]))}});
    project.write(".mcp.json", json!({"mcpServers": {"higpertext": entry}}).to_string());
    let run = trial.play(vec![ToolCall { tool: "common-smart-read".into(), arguments: json!({"path": "note.txt"}) }]);
    assert_has(result(&run, 0), "Buy more apples.");
    assert_has(&project.ok(&["audit", "--client", "laptop"]), "ok common.smart-read");
}

#[test]
fn only_the_issuers_own_current_tokens_for_this_server_are_taken() {
    let project = analyst();
    let issuer = Served::start(&mut script(&project, "issuer.mjs"));
    let grant = format!(
        "[[oidc.grant]]\nclaim = 'groups'\nvalue = 'research'\nproject = '{}'\nprofile = 'reviewer'",
        project.root.display()
    );
    let server = project
        .configure("oauth.toml", &format!("[oidc]\nissuer = '{}'\naudience = 'htx'\n{grant}", issuer.origin))
        .serve(&[]);
    let now = htx_core::store::now() / 1_000;
    let token = |mut order: serde_json::Value, (name, value): (&str, serde_json::Value)| {
        order["claims"] =
            json!({"iss": issuer.origin, "aud": "htx", "sub": "u1", "exp": now + 600, "groups": ["all", "research"]});
        order["claims"][name] = value;
        order["claims"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
        issuer.send("POST", "/sign", &[], &order.to_string()).json().as_str().unwrap().to_owned()
    };
    let (good, status) =
        (token(json!({}), ("sub", json!("u1"))), |token: &str| server.request(token, "tools/list", json!({})).status);
    assert_eq!(server.call(&good, "common-smart-read", json!({"path": "note.txt"}))["ok"], true);
    assert_eq!(server.call(&good, "file_trash", json!({"path": "note.txt"}))["data"]["code"], "not_in_profile");
    for claim in [
        ("aud", json!("other")),
        ("aud", json!(null)),
        ("iss", json!("https://other.example")),
        ("exp", json!(now - 99)),
        ("exp", json!(null)),
        ("nbf", json!(now + 999)),
    ] {
        assert_eq!(status(&token(json!({}), claim.clone())), 401, "{claim:?}");
    }
    for order in [json!({"isForged": true}), json!({"alg": "none"}), json!({"alg": "HS256"})] {
        assert_eq!(status(&token(order, ("sub", json!("u1")))), 401);
    }
    assert_eq!(status(&token(json!({}), ("groups", json!(["all"])))), 403);
    assert_eq!(
        server.get("/.well-known/oauth-protected-resource/mcp").json()["authorization_servers"],
        json!([issuer.origin])
    );
    assert_eq!(server.send("POST", "/register", &[], "{}").status, 404);
}
