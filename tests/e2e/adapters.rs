//! A project's own adapters and templates, and the opt-in ones.

use htx_testkit::{Scratch, assert_has, assert_lacks, assert_once};
use serde_json::json;

const MANIFEST: &str = ".higpertext/adapters/pal/adapter.toml";
const TEMPLATE: &str = ".higpertext/adapters/pal/instructions.md.hbs";

fn with_adapter() -> Scratch {
    let project = crate::initialized();
    project
        .write(".higpertext/rules/own.md", "---\nassistants: pal\n---\nOnly for pal.\n")
        .ok(&["new", "adapter", "pal"]);
    project
}

#[test]
fn a_folder_adds_an_assistant_once_it_is_trusted() {
    let project = with_adapter();
    assert_has(&project.ok(&["render", "--assistant", "pal"]), "inert until");
    assert!(!project.has(".pal"));
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"]);
    assert_once(&project.read(".pal/instructions.md"), "Only for pal.");
    assert_eq!(project.json(".pal/mcp.json")["mcpServers"]["higpertext"]["command"], "htx");
    assert_lacks(&project.read("AGENTS.md"), "Only for pal.");
    assert_has(&project.ok(&["explain", ".pal/mcp.json"]), "assistant-settings");

    let before = project.snapshot();
    std::fs::remove_dir_all(project.data_home()).unwrap();
    project.ok(&["render", "--check"]);
    assert_has(&project.ok(&["render"]), "up to date");
    assert_eq!(project.snapshot(), before);
    project.append(TEMPLATE, "Changed.").ok(&["render"]);
    assert_lacks(&project.read(".pal/instructions.md"), "Changed.");
    project.ok(&["clean"]);
    assert!(!project.has(".pal"));
}

#[test]
fn one_template_of_a_built_in_can_be_overridden() {
    let project = crate::initialized();
    project.ok(&["new", "adapter", "shared/rules.md"]);
    project.replace(".higpertext/adapters/shared/rules.md.hbs", "# Project profile", "# House rules").ok(&["render"]);
    assert_lacks(&project.read("AGENTS.md"), "House rules");
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"]);
    assert_has(&project.read("AGENTS.md"), "House rules");
    assert_has(
        &project.write(".higpertext/adapters/shared/rule.md.hbs", "").fails(&["check"]),
        "Did you mean `shared/rules.md`",
    );
}

#[test]
fn its_output_stays_in_the_project_and_its_mistakes_have_a_place() {
    let project = with_adapter();
    project.write(".env", "A=sesame").ok(&["render", "--assistant", "pal"]);
    let manifest = project.read(MANIFEST);
    for path in
        ["../out.json", project.home.join("out.json").to_str().unwrap(), ".git/hooks/x", ".env.local", ".higpertext/x"]
    {
        project
            .write(MANIFEST, manifest.replace("path = \".pal/mcp.json", &format!("path = \"{path}")))
            .ok(&["trust", "--yes"]);
        project.fails(&["render"]);
        assert!(!project.has(path), "{path}");
    }
    project.write(MANIFEST, manifest);
    for (template, said) in [
        ("{{own_text \".env\"}}", "refused by the rule `env-file`"),
        ("\n{{nope}}", "instructions.md.hbs:2"),
        ("{{#if a}}", "instructions.md.hbs:"),
        ("{{> pal/instructions.md}}", "includes itself"),
        ("{{> nowhere}}", "no template is named"),
        (&"{{#if true}}".repeat(9_000), "levels deep"),
    ] {
        assert_has(&project.write(TEMPLATE, template).fails(&["check"]), said);
    }
}

#[test]
fn five_more_assistants_are_opt_in() {
    let project = crate::initialized();
    let server = json!({"name": "docs", "url": "https://example.com/mcp", "proxy": false});
    project
        .write(crate::SERVERS, json!({"servers": [server]}).to_string())
        .write(crate::PERMISSIONS, "deny = ['private/**']");
    project
        .write(".higpertext/agents/helper.md", "---\ndescription: Helps\n---\nHelp.\n")
        .write(".higpertext/commands/ship.md", "Ship it.\n");
    project.write(".higpertext/rules/sql.md", "---\npaths: db/**\n---\nName each column.\n").ok(&["render"]);
    let files = [".cursor/mcp.json", ".devin/mcp_config.json", ".kiro/settings/mcp.json", ".zed/settings.json"];
    assert!(files.iter().all(|file| !project.has(file)));
    assert_has(&project.ok(&["render", "--assistant", "cursor,windsurf,cline,zed,kiro"]), "documentation only");
    for file in files {
        ["higpertext", "example.com/mcp"].iter().for_each(|part| assert_has(&project.json(file).to_string(), part));
    }
    [".rules", "AGENTS.md"].iter().for_each(|file| assert_once(&project.read(file), "Name each column."));
    assert_has(&project.read(".clineignore"), "/private");
    project.ok(&["render", "--check"]);
    project
        .write(crate::ENVIRONMENT, r#"{"active_profile": "developer", "assistants": ["cursor", "kiro"]}"#)
        .ok(&["render"]);
    [".cursor/rules/sql.mdc", ".kiro/steering/sql.md"].iter().for_each(|file| assert_has(&project.read(file), "db/**"));
    assert_lacks(&project.read("AGENTS.md"), "Name each column.");
}
