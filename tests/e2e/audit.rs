use std::io::{BufRead, BufReader};

use htx_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::hooks::verdict;
use crate::secrets::token;
use crate::{initialized, with_every_tool};

fn with_records() -> Scratch {
    let project = with_every_tool(initialized());
    verdict(&project, "cat .env");
    verdict(&project, &format!("echo {}", token(1)));
    project.write("a.txt", "a\n").mcp().text("common-smart-read", json!({"path": "a.txt"}));
    project
}

fn execute(project: &Scratch, sql: &str) {
    rusqlite::Connection::open(project.data_home().join("state.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn one_log_for_hooks_tools_and_commands() {
    let project = with_records();
    let all = project.ok(&["audit"]);
    ["init", "cat .env", "echo [masked]", "common.smart-read"].iter().for_each(|text| assert_has(&all, text));
    let refused: Value = serde_json::from_str(&project.ok(&["audit", "--outcome", "refused", "--json"])).unwrap();
    assert_eq!(
        (&refused["client"], &refused["events"], refused["rule"].is_string()),
        (&json!("claude"), &json!("ACTION_REQUESTED"), true)
    );
    assert_lacks(&project.ok(&["audit", "--event", "action_authorized"]), ".env");
    let usage: Vec<Value> =
        serde_json::from_str(&project.ok(&["audit", "--summary", "--json", "--client", "claude"])).unwrap();
    assert_eq!((&usage[0]["calls"], &usage[0]["stopped"]), (&json!(2), &json!(1)));
    verdict(&project, "PGPASSWORD=hunter2 psql; mysql -phunter2; curl -u bob:hunter2 x; login --password hunter2");
    assert_lacks(&project.ok(&["audit"]), "hunter2");
    assert_has(&project.mcp().text("audit_query", json!({})), "cat .env");
}

#[test]
fn an_edit_or_a_gap_breaks_the_chain() {
    for change in [
        "UPDATE audit SET outcome = 'allowed' WHERE outcome = 'refused'",
        "DELETE FROM audit WHERE id = 2",
        "DELETE FROM audit WHERE id = 1",
    ] {
        let project = with_records();
        assert_has(&project.ok(&["audit", "--verify"]), "intact");
        execute(&project, change);
        assert_has(&project.fails(&["audit", "--verify"]), "altered");
    }
}

#[test]
fn old_records_go_and_the_chain_still_holds() {
    let project = with_records();
    execute(&project, "UPDATE audit SET at = 0");
    let mut client = project.mcp();
    (0..500).for_each(|_| _ = client.text("common-smart-read", json!({"path": "a.txt"})));
    assert_lacks(&project.ok(&["audit", "--limit", "1000"]), ".env");
    assert_has(&project.ok(&["audit", "--verify"]), "intact");
}

#[test]
fn follow_shows_what_comes_later() {
    let project = with_records();
    let mut child = project
        .htx_command(&["audit", "--follow", "--outcome", "refused"])
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    verdict(&project, "git push -f");
    let second = lines.next().unwrap().unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(first.contains("cat .env") && second.contains("git push -f"), "{first}\n{second}");
}

#[test]
fn an_export_sends_each_record_once_and_again_after_a_failure() {
    let (project, collector) = (with_records(), tiny_http::Server::http("127.0.0.1:0").unwrap());
    let url = format!("http://{}", collector.server_addr());
    let export = ["audit", "--otlp", &url, "--client", "claude"];
    let received = std::thread::spawn(move || {
        [503, 200].map(|status| {
            let mut request = collector.recv().unwrap();
            let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
            assert_eq!(request.url(), "/v1/logs");
            assert_has(&body["resourceLogs"][0]["resource"].to_string(), "host.name");
            request.respond(tiny_http::Response::empty(status)).unwrap();
            body["resourceLogs"][0]["scopeLogs"][0]["logRecords"].clone()
        })
    });
    project.fails(&export);
    assert_has(&project.ok(&export), "Exported 2 records");
    assert_has(&project.ok(&export), "Exported 0 records");
    let [first, second] = received.join().unwrap();
    assert_eq!((&first, &second[0]["body"]["stringValue"]), (&second, &json!("Bash refused")));
    assert_lacks(&second.to_string(), &token(1)[4..]);
}
