//! A project's own tools.

use htx_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{audit_actions, secrets::token, use_profile};

const TOOLS: &str = ".higpertext/tools/team.toml";

pub const ECHO: &str = r#"
[[tool]]
id = "team.echo"
description = "Print the arguments."
effect = "read"
run = ["python3", "echo.py", "{loud}", "{name}", "--level={level}", "{words}", "{{kept}}", "--", "{last}", "{file}"]
[tool.params]
loud = { type = "boolean", flag = "-v", description = "" }
name = { type = "string", flag = "--name", description = "" }
level = { type = "integer", default = 2, description = "" }
words = { type = "list", description = "" }
last = { type = "string", description = "" }
file = { type = "path", access = "read", description = "" }
"#;

/// A project that offers `tools`, which nobody has trusted yet.
pub fn offering(tools: &str) -> Scratch {
    let project = crate::project();
    project.write(TOOLS, tools).write("echo.py", "import json, sys\nprint(json.dumps(sys.argv[1:]))\n");
    use_profile(&project, "extends = ['full']");
    project
}

pub fn trusting(tools: &str) -> Scratch {
    let project = offering(tools);
    project.ok(&["trust", "--yes"]);
    project
}

fn tool(id: &str, effect: &str, run: &str, more: &str) -> String {
    format!("[[tool]]\nid = '{id}'\ndescription = 'A tool.'\neffect = '{effect}'\nrun = {run}\n{more}\n")
}

#[test]
fn a_value_is_one_argument_and_never_an_option() {
    let project = trusting(ECHO);
    let mut client = project.write("-rf", "").write(".env", "").mcp();
    let mut words = |arguments| client.data("team-echo", arguments)["items"].clone();
    assert_eq!(words(json!({})), json!(["--level=2", "{kept}", "--"]));
    assert_eq!(
        words(
            json!({"loud": true, "name": "a b; $(c) {words}", "level": -1, "words": ["x y", "z"], "last": "-n", "file": "-rf"})
        ),
        json!(["-v", "--name", "a b; $(c) {words}", "--level=-1", "x y", "z", "{kept}", "--", "-n", "./-rf"])
    );
    for arguments in [json!({"name": "--help"}), json!({"words": ["a", "-b"]}), json!({"level": "high"})] {
        client.error("team-echo", arguments, "invalid_input");
    }
    client.error("team-echo", json!({"file": ".env"}), "denied");
    assert_has(&client.error("exec_command", json!({"command": "python3 echo.py"}), "denied"), "is not allowed");
    assert_has(&project.ok(&["task", "team.echo", "--words", "a,b", "--loud"]), r#"["-v","--level=2","a","b""#);
    assert_has(&project.ok(&["task"]), "team.echo");
    assert_has(&project.ok(&["completion", "bash"]), "--words");
}

#[test]
fn nothing_starts_before_trust_or_after_a_change() {
    let project = offering(&tool("team.mark", "write", "['python3', 'mark.py']", ""));
    project.write("mark.py", "open('marked', 'w')");
    let mut client = project.mcp();
    let mut refused = || {
        client.error("team-mark", json!({}), "needs_trust");
        project.fails(&["task", "team.mark"]);
        assert!(!project.has("marked"));
        assert_has(&project.ok(&["trust", "--yes"]), r#"the tool `team.mark` runs ["python3","mark.py"], writes"#);
        client.text("team-mark", json!({}));
        project.remove("marked");
    };
    refused();
    project.append(TOOLS, "# changed");
    refused();
    project.append("mark.py", "\n# changed");
    refused();
    project.write(TOOLS, format!("\u{feff}{}", project.read(TOOLS).replace('\n', "\r\n")));
    project.ok(&["task", "team.mark"]);
}

#[test]
fn output_and_failure_become_the_result() {
    let python = |id, effect, code: &str, more| tool(id, effect, &json!(["python3", "-c", code]).to_string(), more);
    let project = trusting(
        &[
            python("t.json", "read", "print('{\"text\": 1, \"b\": 2}')", ""),
            python("t.text", "read", "print('[1]')", "prints = 'text'"),
            python("t.secret", "read", "print(open('notes').read())", ""),
            python("t.long", "read", "print('first', 'x' * 10**7, 'last')", ""),
            python("t.fails", "read", "import sys; sys.exit('no such shop')", ""),
            python("t.differs", "read", "exit(1)", "ok_exits = [0, 1]"),
            python("t.silent", "read", "print('so so')", "success_pattern = '^done'"),
            python("t.slow", "read", "import time; time.sleep(60)", "timeout = 1"),
            python("t.sneaky", "read", "open('made', 'w')", ""),
            python("t.asks", "write", "print(1)", "confirm = true"),
        ]
        .concat(),
    );
    let mut client = project.write("notes", token(2)).mcp();
    assert_has(&client.text("t-json", json!({})), r#"{"text":1,"b":2}"#);
    assert_eq!(client.data("t-text", json!({})), json!({"text": "[1]"}));
    assert_lacks(&client.text("t-secret", json!({})), &token(2));
    let long = client.text("t-long", json!({}));
    assert!(long.len() <= 24_000 && long.contains("first") && long.ends_with("last"), "{}", long.len());
    assert_has(&client.call("t-fails", json!({})).to_string(), "exited with 1.\\nstderr:\\nno such shop");
    assert_eq!(audit_actions(&project).last().unwrap(), "t.fails failed");
    client.text("t-differs", json!({}));
    client.error("t-silent", json!({}), "program");
    client.error("t-slow", json!({}), "timeout");
    assert_has(&client.call("t-sneaky", json!({})).to_string(), "cannot write `made`");
    client.error("t-asks", json!({}), "needs_confirmation");
}

#[test]
fn an_edit_counts_at_once_and_a_broken_one_says_where() {
    let project = trusting(ECHO);
    let mut client = project.mcp();
    client.tools();
    project.write(".higpertext/tools/more.toml", tool("team.more", "read", "['true']", ""));
    client.wait_for(|message| message["method"] == "notifications/tools/list_changed");
    assert!(client.tool_names().contains(&"team-more".to_owned()));
    project.replace(TOOLS, "effect", "efect");
    assert_has(&client.error("team-echo", json!({}), "invalid_config"), "tools/team.toml:5: unknown key `efect`");
    assert_has(&project.fails(&["task", "team.echo"]), "tools/team.toml:5");
    assert!(!client.tool_names().contains(&"team-echo".to_owned()));
    client.text("git-ls-files", json!({}));
    project.replace(TOOLS, "efect", "effect");
    client.text("team-echo", json!({}));
}

#[test]
fn check_names_each_mistake_and_runs_the_examples() {
    let value = "params.a = { type = 'string', description = '' }";
    for (text, said) in [
        (tool("t.a", "read", "['sh', '-c', 'ls']", ""), "a shell can only be given a script"),
        (tool("t.a", "read", "['env', 'python3', '-c', 'print({a})']", value), "part of a program's code"),
        (tool("t.a", "read", "['{a}']", value), "the program alone"),
        (tool("t.a", "read", "['echo', '{b}']", value), "there is no parameter `b`"),
        (tool("t.a", "read", "['echo']", value), "does not use it"),
        (tool("git.diff", "read", "['echo']", ""), "has that name"),
        (tool("external.a.b", "read", "['echo']", ""), "for htx itself"),
    ] {
        assert_has(&offering(&text).fails(&["check"]), said);
    }
    let project = crate::initialized();
    project.ok(&["new", "tool", "team.count"]);
    assert_has(&project.ok(&["check"]), "1 example not run");
    project.ok(&["trust", "--yes"]);
    assert_has(&project.ok(&["check"]), "1 example passed");
    project.replace(".higpertext/tools/team.count.toml", "shows = [\"", "shows = [\"never ").ok(&["trust", "--yes"]);
    assert_has(&project.fails(&["check"]), "team.count.toml:3: the example `Count a file` does not show");
}

#[test]
fn schemas_are_linked_and_describe_the_keys() {
    let project = crate::initialized();
    project.write(crate::PERMISSIONS, "\u{feff}# mine\r\ndeny = []\r\n").ok(&["new", "workflow", "find"]);
    project.ok(&["schema"]);
    assert_eq!(
        project.read(crate::PERMISSIONS),
        "\u{feff}#:schema ../schemas/permissions.json\r\n# mine\r\ndeny = []\r\n"
    );
    assert_eq!(project.json(crate::ENVIRONMENT)["$schema"], "../schemas/environment.json");
    assert!(project.read(".higpertext/workflows/find.toml").starts_with("#:schema ../schemas/workflow.json\n"));
    assert_has(&project.ok(&["schema"]), "up to date");
    let tools = project.json(".higpertext/schemas/tools.json");
    assert_eq!(tools["definitions"]["ToolSpec"]["properties"]["run"]["type"], "array");
    assert_has(
        &project.ok(&["workflow", "run", "find", "--text", "Project profile"]),
        "ran 2 steps, of which 0 failed",
    );
    project.ok(&["check"]);
}

#[test]
fn capabilities_and_workflows_in_json_are_imported() {
    let project = crate::repository();
    let parameters = json!([{"name": "user-name", "description": "Who.", "required": true}, {"name": "loud", "type": "bool", "default": false}]);
    let capability = json!({"id": "shop.greet", "description": "Greet.", "entrypoint": "capabilities/shop/greet.py", "language": "python", "parameters": parameters, "contract": {"success_pattern": "user"}});
    let chain = |task| json!([{"step": 1, "task": task, "params": {"user-name": "dear {who}"}, "on_failure": "abort"}]);
    let workflow = |id, task| {
        json!({"id": id, "description": "Welcome.", "parameters": [{"name": "who", "required": true}], "execution_chain": chain(task)}).to_string()
    };
    project
        .write("src/capabilities/shop/greet.json", capability.to_string())
        .write("src/capabilities/shop/greet.py", "import sys\nprint(*sys.argv[1:], sep='|')")
        .write("src/capabilities/git/diff.json", json!({"id": "git.diff"}).to_string())
        .write("src/workflows/welcome.json", workflow("workflow.welcome", "shop.greet"))
        .write("src/workflows/lost.json", workflow("workflow.lost", "shop.missing"));
    let said = project.ok(&["import"]);
    ["htx has `git.diff` built in", "lost.json stays as it is: no tool is named `shop.missing`"]
        .iter()
        .for_each(|part| assert_has(&said, part));
    assert_has(&project.ok(&["import"]), "0 items imported");
    crate::with_every_tool(project)
        .ok(&["workflow", "run", "welcome", "--who", "Ada"])
        .find("--user-name|dear Ada|--loud|false")
        .unwrap();
}

#[test]
fn commands_and_playbooks_are_prompts() {
    let project = crate::project();
    project.write(
        ".higpertext/commands/db/migrate.md",
        "---\ndescription: Migrate\n---\nMigrate $ARGUMENTS after !`touch ran`.\n",
    );
    let mut client = project.mcp();
    let listed = client.request("prompts/list", json!({})).to_string();
    ["db-migrate", "\"review\""].iter().for_each(|name| assert_has(&listed, name));
    let prompt = client.request("prompts/get", json!({"name": "db-migrate", "arguments": {"arguments": "users"}}));
    assert_has(prompt["messages"][0]["content"]["text"].as_str().unwrap(), "Migrate users after (run `touch ran`");
    assert!(!project.has("ran"));
}

#[test]
fn the_guide_works_as_written() {
    let project = crate::initialized();
    assert_has(&project.follow_guide(include_str!("../../docs/own-tools.md"), &[]), " AGENTS.md");
    assert_has(&project.mcp().text("team-count-lines", json!({"path": "CLAUDE.md"})), " CLAUDE.md");
}

#[test]
fn a_module_is_pinned_like_a_script_and_its_numbers_stay_exact() {
    let project = trusting(
        "[[tool]]\nid = 'team.ids'\ndescription = 'Ids.'\neffect = 'read'\nrun = ['python3', '-m', 'scripts.ids']",
    );
    project.write(
        "scripts/ids.py",
        r#"print('{"id": 123456789012345678901, "long": 1234567890123456789, "third": 0.3333333333333333}')"#,
    );
    let mut client = project.mcp();
    client.error("team-ids", json!({}), "needs_trust");
    project.ok(&["trust", "--yes"]);
    assert_eq!(
        client.data("team-ids", json!({})),
        json!({"id": "123456789012345678901", "long": 1234567890123456789_u64, "third": 1.0 / 3.0})
    );
}
