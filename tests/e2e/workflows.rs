//! Workflows.

use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::own_tools::{ECHO, trusting};
use crate::{audit_actions, use_profile};

fn with(project: &Scratch, name: &str, text: &str) {
    project.write(&format!(".higpertext/workflows/{name}.toml"), format!("description = 'A workflow.'\n{text}"));
}

const APPEND: &str = "[[step]]\ntool = 'file_append'\nparams = { path = 'log', content = 'x' }\n";

#[test]
fn values_flow_from_parameters_and_earlier_steps() {
    let project = trusting(ECHO);
    with(&project, "flow", "
        params.items = { type = 'list', required = true, description = '' }
        params.note = { type = 'string', description = '' }
        [[step]]\nid = 'first'\ntool = 'team.echo'\nparams = { words = ['{items}', 'end'], name = '{note}' }
        [[step]]\ntool = 'file_info'\nparams = { path = 'missing' }\non_failure = 'continue'
        [[step]]\ntool = 'file_create'\nparams = { path = 'out', content = '{steps.first.data.items.1} and {steps.first.ok}' }
        [[step]]\ntool = 'file_info'\nparams = { path = '{steps.first.data.nothing}' }
        [[step]]\ntool = 'file_create'\nparams = { path = 'never', content = '' }");
    let said = project.htx(&["workflow", "run", "flow", "--items", "{note},b"]).exits(2);
    ["stopped at step 4 of 5", "## 2 file_info: failed", "has no `nothing`", r#""{note}","b","end""#]
        .iter()
        .for_each(|part| assert_has(&said, part));
    assert_eq!((project.read("out").as_str(), project.has("never")), ("{note} and true", false));
    assert!(audit_actions(&project).contains(&"file_create ok".to_owned()));
    assert_has(&project.ok(&["workflow", "list"]), "workflow.flow");
}

#[test]
fn a_workflow_has_no_right_that_its_steps_lack() {
    let project = crate::project();
    with(&project, "write", APPEND);
    with(&project, "peek", "[[step]]\ntool = 'common.smart-read'\nparams = { path = '.env' }");
    use_profile(&project, "extends = ['developer']\ncapabilities = ['workflow.*']");
    project.write(".env", "A=sesame").ok(&["trust", "--yes"]);
    let mut client = project.mcp();
    client.error("workflow-write", json!({}), "not_in_profile");
    client.error("workflow-peek", json!({}), "denied");
    assert_lacks(&project.fails(&["workflow", "run", "peek"]), "sesame");
    project.fails(&["workflow", "run", "write"]);
    assert!(!project.has("log"));
    use_profile(&project, "extends = ['reviewer']\ncapabilities = ['workflow.*']");
    assert_eq!(
        client.tool_names().iter().filter(|name| name.starts_with("workflow")).collect::<Vec<_>>(),
        ["workflow-peek"]
    );
}

#[test]
fn a_step_that_asks_pauses_it_and_no_step_runs_twice() {
    let project = trusting("");
    let delete = |name| format!("[[step]]\ntool = 'file_delete'\nparams = {{ path = '{name}' }}\n");
    with(&project, "inner", &format!("{APPEND}{}", delete("b")));
    with(
        &project,
        "tidy",
        &format!("confirm = true\n{APPEND}{}[[step]]\ntool = 'workflow.inner'\n{APPEND}", delete("a")),
    );
    let mut client = project.write("a", "").write("b", "").mcp();
    for question in ["each call", "Delete `a`", "Delete `b`"] {
        let asked = client.call("workflow-tidy", json!({}))["structuredContent"].take();
        assert_has(asked["error"].as_str().unwrap(), question);
        project.ok(&["approve", asked["data"]["approval_id"].as_str().unwrap()]);
    }
    client.text("workflow-tidy", json!({}));
    assert_eq!((project.read("log").as_str(), project.has("b")), ("xxx", false));

    let mut client =
        Mcp::connect(&mut project.write("a", "").write("b", "").htx_command(&["mcp"]), json!({"elicitation": {}}));
    let id = client.start("tools/call", json!({"name": "workflow-tidy"}));
    for _ in 0..3 {
        let asked = client.wait_for(|message| message["method"] == "elicitation/create");
        client.send(
            &json!({"jsonrpc": "2.0", "id": asked["id"], "result": {"action": "accept", "content": {"confirm": true}}}),
        );
    }
    assert_eq!(client.reply_to(id)["result"]["isError"], false);
    assert_eq!(project.read("log"), "xxxxxx");
}

#[test]
fn mistakes_are_found_before_anything_runs() {
    for (text, said) in [
        ("[[step]]\ntool = 'git.dif'", "one.toml:3: no tool is named `git.dif`"),
        ("[[step]]\ntool = 'workflow.one'", "leads back here"),
        ("[[step]]\ntool = 'file_info'", "needs the parameter `path`"),
        ("[[step]]\ntool = 'git.diff'\nparams = { nope = 1 }", "has no parameter `nope`"),
        ("[[step]]\ntool = 'file_info'\nparams = { path = '{steps.later.ok}' }", "no earlier step"),
    ] {
        let project = crate::project();
        with(&project, "one", text);
        assert_has(&project.fails(&["check"]), said);
    }
}

#[test]
fn an_item_of_a_list_that_was_cut_is_passed_on() {
    let project = crate::with_every_tool(crate::project());
    project.write("many.txt", "needle\n".repeat(2_000)).ok(&["new", "workflow", "find"]);
    assert_has(&project.ok(&["workflow", "run", "find", "--text", "needle"]), "[htx:omitted");
}
