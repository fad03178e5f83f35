//! A project can narrow rights by itself, and widen them only with a person.

use htx_testkit::{Mcp, Printed, assert_has};
use serde_json::{Value, json};

use crate::{ENVIRONMENT, PERMISSIONS, audit_actions, project, repository, use_profile};

fn read(path: &str) -> Value {
    json!({"path": path})
}

#[test]
fn a_cloned_project_cannot_widen_rights() {
    let project = project();
    project.write("../data/a.txt", "data\n").write(".env", "A=1\n").write("private/b.txt", "b\n");
    project.write(PERMISSIONS, "read = ['.', '../data']\nallow = ['.env']\ndeny = ['private']");
    assert_has(&project.ok(&["init"]), "htx trust");
    let mut client = project.mcp();
    assert_has(&client.error("common-smart-read", read("../data/a.txt"), "needs_trust"), "htx trust");
    client.error("common-smart-read", read(".env"), "needs_trust");
    client.error("common-smart-read", read("private/b.txt"), "denied");
    assert_has(&project.fails(&["trust"]), "lifts the built-in denial of `.env`");
    client.error("common-smart-read", read(".env"), "needs_trust");
    project.ok(&["trust", "--yes"]);
    assert_has(&client.text("common-smart-read", read("../data/a.txt")), "data");
    assert_has(&client.text("common-smart-read", read(".env")), "A=1");
}

#[test]
fn a_loosening_waits_for_a_person_however_it_arrives() {
    let project = project();
    project.write("private/a.txt", "a\n");
    let mut client = project.mcp();
    for loosen in [&(|| _ = project.write(PERMISSIONS, "")) as &dyn Fn(), &|| _ = project.remove(PERMISSIONS)] {
        project.write(PERMISSIONS, "deny = ['private/**']\n[[command]]\nprefix = ['git push']\nverdict = 'deny'");
        client.error("common-smart-read", read("private/a.txt"), "denied");
        loosen();
        client.error("common-smart-read", read("private/a.txt"), "needs_trust");
        project.mcp().error("common-smart-read", read("private/a.txt"), "needs_trust");
        assert_has(&project.ok(&["trust", "--yes"]), "drops the rule `deny git push`");
        client.text("common-smart-read", read("private/a.txt"));
    }
}

#[test]
fn swapping_a_root_for_a_link_is_a_loosening() {
    let project = project();
    project
        .write("data/a.txt", "a\n")
        .write("../outside/a.txt", "outside\n")
        .write(PERMISSIONS, "read = ['.', 'data']");
    project.mcp().text("common-smart-read", read("data/a.txt"));
    project.remove("data").link("data", "../outside");
    project.mcp().error("common-smart-read", read("data/a.txt"), "needs_trust");
}

#[test]
fn a_broken_policy_leaves_the_last_accepted_one_or_nothing() {
    let project = project();
    project.write("a.txt", "a\n").write("private/b.txt", "b\n").write(PERMISSIONS, "\ndeny = [");
    let mut client = project.mcp();
    assert_has(&client.error("common-smart-read", read("a.txt"), "invalid_config"), "permissions.toml:2:");
    project.write(PERMISSIONS, "deny = ['private']");
    client.text("common-smart-read", read("a.txt"));
    project.write(PERMISSIONS, "denny = []");
    client.error("common-smart-read", read("private/b.txt"), "denied");
    assert_has(
        &client.text("common-smart-read", read("a.txt")),
        "permissions.toml:1: unknown key `denny`. Did you mean `deny`?",
    );
}

#[test]
fn a_wider_profile_is_inert_until_trusted() {
    let project = project();
    use_profile(&project, "capabilities = ['common.smart-read']");
    let mut client = project.mcp();
    client.error("git-diff", json!({}), "not_in_profile");
    project.write(ENVIRONMENT, r#"{"active_profile": "developer"}"#);
    assert_eq!(client.tools().len(), 5);
    client.error("git-diff", json!({}), "needs_trust");
    assert_has(&client.text("higpertext-status", json!({})), "offers the tool `git.diff`");
    project.ok(&["profile", "load", "developer"]);
    client.text("git-diff", json!({}));
}

#[test]
fn worktrees_share_trust_and_a_copy_does_not() {
    let project = repository();
    project.write(".env", "A=1\n").write(PERMISSIONS, "allow = ['.env']").ok(&["init"]);
    project.commit_all().ok(&["trust", "--yes"]);
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.git(&["clone", "-q", ".", "../copy"]);
    let read_in = |folder: &str| {
        let mut command = project.htx_command(&["task", "common.smart-read", "--path", ".env"]);
        Printed::of(command.current_dir(project.path(folder)), b"")
    };
    assert_has(&read_in("../linked").exits(0), "A=1");
    assert_has(&read_in("../copy").exits(1), "htx trust");
    project.write(&format!("../linked/{PERMISSIONS}"), "");
    read_in("../linked").exits(1);
    read_in(".").exits(0);
}

fn confirming_project() -> htx_testkit::Scratch {
    let project = project();
    use_profile(&project, "extends = ['developer']\nconfirm = ['common.smart-read']");
    project.write("a.txt", "alpha\n").write("b.txt", "beta\n");
    project
}

#[test]
fn an_approval_lets_that_exact_call_pass_once() {
    let project = confirming_project();
    let mut client = project.mcp();
    let refused = client.call("common-smart-read", read("a.txt"));
    let id = refused["structuredContent"]["data"]["approval_id"].as_str().unwrap();
    assert_has(refused["content"][0]["text"].as_str().unwrap(), &format!("htx approve {id}"));
    assert_has(&project.ok(&["approve"]), "a.txt");
    project.ok(&["approve", id]);
    client.error("common-smart-read", read("b.txt"), "needs_confirmation");
    assert_has(&client.text("common-smart-read", read("a.txt")), "alpha");
    client.error("common-smart-read", read("a.txt"), "needs_confirmation");
    assert_has(&project.fails(&["approve", id]), "No call waits");
    assert_has(&project.fails(&["task", "common.smart-read", "--path", "a.txt"]), "htx approve");
    assert_eq!(audit_actions(&project).iter().filter(|action| *action == "common.smart-read ok").count(), 1);
}

fn answers() -> [(Value, bool); 3] {
    let accept = |confirm: bool| json!({"action": "accept", "content": {"confirm": confirm}});
    [(accept(true), true), (accept(false), false), (json!({"action": "decline"}), false)]
}

#[test]
fn a_client_with_sessions_is_asked_by_request() {
    let project = confirming_project();
    let mut client = Mcp::connect(&mut project.htx_command(&["mcp"]), json!({"elicitation": {}}));
    for (answer, passes) in answers() {
        let call = client.start("tools/call", json!({"name": "common-smart-read", "arguments": read("a.txt")}));
        let question = client.wait_for(|message| message["method"] == "elicitation/create");
        assert_has(question["params"]["message"].as_str().unwrap(), "a.txt");
        assert_eq!(question["params"]["requestedSchema"]["properties"]["confirm"]["type"], "boolean");
        client.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": answer}));
        assert_eq!(client.reply_to(call)["result"]["structuredContent"]["ok"], passes);
    }
}

#[test]
fn a_stateless_client_is_asked_by_result_and_cannot_replay_the_answer() {
    let project = confirming_project();
    let mut client = Mcp::connect_stateless(&mut project.htx_command(&["mcp"]), json!({"elicitation": {"form": {}}}));
    for (answer, passes) in answers() {
        let question = client.call("common-smart-read", read("a.txt"));
        assert_eq!(question["resultType"], "input_required");
        let mut repeat = |path: &str| {
            let (state, responses) = (&question["requestState"], json!({"confirm": answer}));
            client.request("tools/call", json!({"name": "common-smart-read", "arguments": read(path), "requestState": state, "inputResponses": responses}))
        };
        assert_eq!(repeat("b.txt")["resultType"], "input_required");
        assert_eq!(repeat("a.txt")["structuredContent"]["ok"], passes);
        assert_ne!(repeat("a.txt")["structuredContent"]["ok"], true);
    }
}

#[test]
fn an_unusable_data_folder_refuses_calls_and_says_why() {
    let project = project();
    project.write("a.txt", "a\n").ok(&["task", "higpertext.status"]);
    rusqlite::Connection::open(project.data_home().join("state.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    assert_has(&project.fails(&["task", "common.smart-read", "--path", "a.txt"]), "Upgrade htx");
    assert_has(&project.ok(&["task", "higpertext.status"]), "Upgrade htx");
}
