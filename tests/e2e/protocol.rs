//! `htx mcp` on the wire.

use htx_testkit::{Mcp, assert_has};
use serde_json::{Value, json};

use crate::{project, repository, use_profile};

fn is_list_changed(message: &Value) -> bool {
    message["method"] == "notifications/tools/list_changed"
}

#[test]
fn every_protocol_version_lists_and_calls() {
    let project = project();
    project.write("a.txt", "needle\n");
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let mut client = Mcp::spawn(&mut project.htx_command(&["mcp"]));
        let hello = client.initialize(version, json!({}));
        assert_eq!((&hello["protocolVersion"], &hello["serverInfo"]["name"]), (&json!(version), &json!("higpertext")));
        assert_has(&client.text("common-grep-search", json!({"pattern": "needle"})), "1:needle");
    }
    let mut client = Mcp::connect_stateless(&mut project.htx_command(&["mcp"]), json!({}));
    assert_has(&client.request("server/discover", json!({})).to_string(), "2026-07-28");
    assert_has(&client.text("common-grep-search", json!({"pattern": "needle"})), "1:needle");
}

#[test]
fn schemas_are_plain_and_the_default_profile_is_small() {
    let project = project();
    let size = |tool: &Value| {
        tool["name"].to_string().len() + tool["description"].to_string().len() + tool["inputSchema"].to_string().len()
    };
    assert!(project.mcp().tools().iter().map(size).sum::<usize>() < 14_000);
    project.ok(&["profile", "load", "full"]);
    for tool in project.mcp().tools() {
        assert!(
            tool["name"]
                .as_str()
                .unwrap()
                .chars()
                .all(|letter| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-_".contains(letter))
        );
        for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
            assert_eq!(schema["type"], "object");
            for property in schema["properties"].as_object().unwrap().values() {
                assert!(
                    property["type"].is_string()
                        && (property["type"] != "array" || property["items"]["type"].is_string()),
                    "{property}"
                );
            }
        }
    }
}

#[test]
fn a_malformed_line_gets_a_reply_and_the_session_goes_on() {
    let project = project();
    let mut client = Mcp::spawn(&mut project.htx_command(&["mcp"]));
    for (line, code) in
        [("{not json", -32700), ("[]", -32600), (&"[".repeat(100_000), -32700), (&"x".repeat(17 << 20), -32600)]
    {
        client.send(&line);
        assert_eq!(client.receive()["error"]["code"], code);
    }
    let early = client.start("no/such/method", json!({}));
    assert!(client.reply_to(early)["error"].is_object());
    client.initialize("2025-11-25", json!({}));
    client.send(&r#"{"jsonrpc": "1.0", "id": 77, "method": "tools/list"}"#);
    assert_eq!(client.reply_to(77)["error"]["code"], -32600);
    assert!(client.tools().len() > 4);
}

#[test]
fn arguments_are_coerced_and_every_mistake_is_named() {
    let project = project();
    project.write("a.rs", "one\none\n").write("b.py", "one\n").write("c.md", "one\n");
    let mut client = project.mcp();
    let loose = json!({"query": "one", "extension": "*.{rs,txt}, py", "max_results": "5", "count": "true", "path": "", "wait_for_previous": true});
    assert_eq!(client.text("common.grep-search", loose), "3 matches in 2 files\na.rs:2\nb.py:1");
    let error =
        client.error("common-grep-search", json!({"patern": "x", "context": -1, "sort": "size"}), "invalid_input");
    for mistake in ["Did you mean `pattern`?", "`pattern` is required", "`context` is at least 0", "relevance, path"] {
        assert_has(&error, mistake);
    }
    assert_has(&client.unknown("common-grep"), "common.grep-search");
}

#[test]
fn a_result_has_the_whole_envelope_and_the_whole_text() {
    let project = project();
    project.write("a.txt", "hello\n");
    let result = project.mcp().call("common-smart-read", json!({"path": "a.txt"}));
    let keys: Vec<_> = result["structuredContent"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["ok", "summary", "data", "artifacts", "warnings", "error"]);
    assert_eq!(result["structuredContent"]["data"]["text"], "hello\n");
    assert_eq!(result["content"][0]["text"], "a.txt: 1 line (6 B)\nhello\n");
}

#[test]
fn a_change_of_profile_is_announced_in_both_eras() {
    let project = repository();
    let mut old = project.mcp();
    let mut new = Mcp::connect_stateless(&mut project.htx_command(&["mcp"]), json!({}));
    new.start("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    new.wait_for(|message| message["method"] == "notifications/subscriptions/acknowledged");
    assert_eq!((old.tools().len(), new.tools().len()), (4, 4));
    old.text("higpertext-configure-project", json!({"profile": "developer"}));
    for client in [&mut old, &mut new] {
        client.wait_for(is_list_changed);
        assert!(client.tool_names().contains(&"git-diff".to_owned()));
    }
    use_profile(&project, "capabilities = ['common.smart-read']");
    old.wait_for(is_list_changed);
    assert_eq!(old.tools().len(), 5);
}

/// A terabyte of text that takes no space. No search of it ends by itself.
fn add_endless_file(project: &htx_testkit::Scratch) {
    project.write("endless.log", "text\n".repeat(20_000));
    std::fs::File::options().write(true).open(project.path("endless.log")).unwrap().set_len(1 << 40).unwrap();
}

#[test]
fn a_cancelled_call_stops_and_others_are_served_meanwhile() {
    let project = project();
    add_endless_file(&project);
    let mut client = project.mcp();
    let id = client.start(
        "tools/call",
        json!({"name": "common-grep-search", "arguments": {"pattern": "absent", "path": "endless.log"}}),
    );
    assert_has(&client.text("higpertext-status", json!({})), "developer");
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
    let was_logged = || crate::audit_actions(&project).contains(&"common.grep-search failed".to_owned());
    while !was_logged() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert_has(&client.text("higpertext-status", json!({})), "developer");
}

#[test]
fn the_server_exits_with_its_client_even_in_a_call() {
    let project = project();
    add_endless_file(&project);
    let mut client = project.mcp();
    client.start(
        "tools/call",
        json!({"name": "common-grep-search", "arguments": {"pattern": "absent", "path": "endless.log"}}),
    );
    let quick = client.start("tools/call", json!({"name": "higpertext-status"}));
    client.close_input();
    assert_eq!(client.reply_to(quick)["result"]["isError"], false);
    assert!(client.child.wait().unwrap().success());
}
