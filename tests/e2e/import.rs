use htx_testkit::{Printed, Scratch, Snapshot, assert_has, assert_lacks, assert_once};
use serde_json::{Value, json};

use crate::{PERMISSIONS, SERVERS, initialized, repository};

fn servers(project: &Scratch) -> Vec<Value> {
    project.json(SERVERS)["servers"].as_array().unwrap().clone()
}

/// A project in which each assistant has been set up by hand.
fn lived_in() -> Scratch {
    let project = repository();
    let shared = "# Shop\r\n\r\nPrices are in cents.\r\n";
    project
        .write("AGENTS.md", shared)
        .write("CLAUDE.md", shared)
        .write("GEMINI.md", "# Shop\nPrices are in cents.\n\n## Tests\nRun make.");
    project
        .write("pkg/AGENTS.md", "Keep pkg small.\n")
        .write("pkg/CLAUDE.md", "@AGENTS.md\n")
        .write(".github/copilot-instructions.md", "Write short commits.\n");
    project
        .write(".github/instructions/db.instructions.md", "---\napplyTo: db/**\n---\nNever drop.\n")
        .write(".claude/rules/db.md", "---\npaths: [db/**]\n---\nNever drop.\n");
    project
        .write(".claude/skills/ship/SKILL.md", "---\nname: ship\ndescription: Use when: x\n---\nShip.\n")
        .write_script(".claude/skills/ship/go.sh", "#!/bin/sh\n");
    project.write(".codex/skills/lint/SKILL.md", "---\nname: lint\ndescription: Lint.\n---\nLint.\n");
    project.write(
        ".opencode/agent/checker.md",
        "---\ndescription: Checks.\nmodel: a/b\ntools:\n  write: false\n  edit: false\n  bash: false\n---\nCheck.\n",
    );
    project.write(".gemini/commands/db/fix.toml", "# mine\ndescription = 'Fix.'\nprompt = 'Fix {{args}}.'\n");
    project.write(".mcp.json", r#"{"mcpServers": {"a": {"type": "http", "url": "https://a"}}}"#);
    project.write(
        ".codex/config.toml",
        "[mcp_servers.b]\ncommand = \"b\"\nenv_vars = [\"B_KEY\"]\nstartup_timeout_sec = 30\n",
    );
    let hooks = json!({"Stop": [{"hooks": [{"type": "command", "command": "make"}]}]});
    project.write(".claude/settings.json", json!({"hooks": hooks, "permissions": {"deny": ["Bash(git push --force:*)", "Read(./private/**)", "Bash(rm * -rf)"]}}).to_string());
    project
}

fn native(mut files: Snapshot) -> Snapshot {
    files.retain(|path, _| !path.starts_with(".higpertext"));
    files
}

#[test]
fn everything_is_merged_once_and_reaches_every_assistant() {
    let project = lived_in();
    project.ok(&["import"]);
    assert_has(&project.ok(&["render"]), "up to date");
    project.ok(&["render", "--check"]);
    let shared = project.read("AGENTS.md");
    ["Prices are in cents.", "Run make.", "Write short commits.", "Never drop."]
        .iter()
        .for_each(|rule| assert_once(&shared, rule));
    assert!(!project.has("GEMINI.md") && !project.has(".codex/skills") && !shared.contains("Keep pkg"));
    assert_eq!(project.read(".higpertext/rules/pkg-agents.md"), "---\nfolder: pkg\n---\n\nKeep pkg small.\n");
    assert_has(&project.read(".agents/skills/ship/SKILL.md"), "description: \"Use when: x\"");
    assert_has(&project.read(".claude/agents/checker.md"), "tools: \"Read, Grep, Glob, WebFetch, WebSearch\"");
    assert_has(&project.read(".opencode/agents/checker.md"), "model: \"a/b\"");
    assert_has(&project.read(".claude/commands/db/fix.md"), "Fix $ARGUMENTS.");
    assert_has(&project.read(".codex/rules/higpertext.rules"), r#"["git","push","--force"]"#);
    assert_has(&project.read(PERMISSIONS), "./private/**");
    ["\"make\"", "Bash(rm * -rf)"].iter().for_each(|kept| assert_has(&project.read(".claude/settings.json"), kept));
    assert!(
        project.read(".codex/config.toml").contains("startup_timeout_sec = 30")
            && !project.read("opencode.json").contains("B_KEY")
    );
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"]);
    let opencode = &project.json("opencode.json")["mcp"];
    assert_eq!(
        (&opencode["a"]["url"], &opencode["b"]["environment"]),
        (&json!("https://a"), &json!({"B_KEY": "{env:B_KEY}"}))
    );
}

#[test]
fn importing_again_or_after_init_takes_none_of_our_own_output() {
    let project = lived_in();
    project.ok(&["init"]);
    project.ok(&["import"]);
    assert_once(&project.read("AGENTS.md"), "Search first");
    assert_eq!(servers(&project).len(), 2);
    let once = project.snapshot();
    assert_has(&project.ok(&["import"]), "0 items imported");
    assert_eq!(project.snapshot(), once);
}

#[test]
fn undo_restores_the_tree_exactly() {
    let project = lived_in();
    let original = project.snapshot();
    assert_has(&project.ok(&["import", "--diff"]), "+++ b/.higpertext/rules/");
    assert_eq!(project.snapshot(), original);
    project.ok(&["import"]);
    project.ok(&["render"]);
    project.ok(&["undo"]);
    assert_eq!(project.snapshot(), original);
}

#[test]
fn undoing_an_import_keeps_later_edits() {
    let project = lived_in();
    let original = project.read("AGENTS.md");
    project.ok(&["import"]);
    project.append("AGENTS.md", "LATER\n").replace(".mcp.json", "{", "{\"later\": 1, ").ok(&["undo"]);
    assert_eq!(project.read("AGENTS.md"), original + "LATER\n");
    assert_eq!(
        project.json(".mcp.json"),
        json!({"later": 1, "mcpServers": {"a": {"type": "http", "url": "https://a"}}})
    );
}

#[test]
fn clean_gives_imported_content_back_also_in_a_fresh_clone() {
    let mut project = lived_in();
    let original = project.snapshot();
    project.ok(&["import"]);
    project.commit_all().git(&["clone", "-q", ".", "../clone"]);
    project.root = project.root.with_file_name("clone");
    Printed::of(project.htx_command(&["clean"]).env("HIGPERTEXT_HOME", project.home.join("fresh")), b"").exits(0);
    assert_eq!(native(project.snapshot()), original);
    assert!(project.has(".higpertext/rules/db.md"));
}

#[test]
fn clean_gives_back_what_a_source_has_become() {
    let project = repository();
    project.write("AGENTS.md", "Old words.\n").write(".claude/commands/gone.md", "Gone.\n").ok(&["import"]);
    project.write(".higpertext/rules/agents.md", "New words.\n").remove(".higpertext/commands").ok(&["render"]);
    project.ok(&["clean"]);
    assert_eq!((project.read("AGENTS.md").as_str(), project.has(".claude")), ("New words.\n", false));
}

#[test]
fn a_clash_is_reported_and_both_sides_survive() {
    let project = repository();
    project
        .write(".mcp.json", r#"{"mcpServers": {"db": {"url": "https://one"}}}"#)
        .write(".gemini/settings.json", r#"{"mcpServers": {"db": {"httpUrl": "https://two"}}}"#);
    project.write(".claude/commands/go.md", "One.\n").write(".opencode/commands/go.md", "Two.\n");
    project
        .write(".claude/skills/s/SKILL.md", "---\ndescription: One.\n---\n")
        .write(".gemini/skills/s/SKILL.md", "---\ndescription: Two.\n---\n");
    assert_eq!(project.ok(&["import"]).matches("clash").count(), 3);
    assert_eq!(
        (servers(&project)[0]["url"].as_str(), project.read(".opencode/commands/go.md").as_str()),
        (Some("https://one"), "Two.\n")
    );
    assert!(
        project.read(".gemini/settings.json").contains("https://two")
            && project.read(".gemini/skills/s/SKILL.md").contains("Two.")
    );
}

#[test]
fn no_secret_is_copied_out_of_a_native_file() {
    let project = repository();
    let local = json!({"command": "db", "args": ["--api-key", "hunter2a", "--token=hunter2b", "postgres://me:hunter2c@db/x"], "env": {"DB_PASSWORD": "${DB_PASSWORD:-hunter2d}", "MODE": "ro"}});
    let web = json!({"url": "https://example.com/s/hunter2Q7x9Kp2Zr8Lm4Vt6/mcp?api_key=hunter2e&x=1", "headers": {"Authorization": "Bearer hunter2f"}, "oauth": {"clientSecret": "hunter2g"}});
    project.write(".mcp.json", json!({"mcpServers": {"db": local, "web": web}}).to_string());
    let said = project.ok(&["import"]) + &project.ok(&["trust", "--yes"]) + &project.ok(&["render"]);
    assert_has(&said, "DB_PASSWORD");
    assert_eq!(
        (&project.json(".mcp.json")["mcpServers"]["db"], &servers(&project)[0]["env"]),
        (&local, &json!({"DB_PASSWORD": "${DB_PASSWORD}", "MODE": "ro"}))
    );
    assert_lacks(&format!("{said}{:?}", project.remove(".mcp.json").snapshot()), "hunter2");
}

#[test]
fn other_programs_sources_are_read_and_left_alone() {
    let project = initialized();
    project.write(".cursor/rules/ts.mdc", "---\ndescription:\nglobs: *.ts,*.tsx\nalwaysApply: false\n---\nNo any.\n");
    project.write(".cursor/rules/release.mdc", "---\ndescription: How to release\nalwaysApply: false\n---\nTag it.\n");
    project
        .write(".rulesync/rules/overview.md", "---\nroot: true\ntargets: [\"*\"]\nglobs: [\"**/*\"]\n---\nOverview.\n");
    project.write(
        ".rulesync/subagents/a.md",
        "---\ndescription: A.\ntargets: [claudecode]\nclaudecode:\n  model: opus\n---\nAct.\n",
    );
    project
        .write(".ruler/AGENTS.md", "Overview.\n")
        .write(".ruler/ruler.toml", "[mcp_servers.r]\nurl = \"https://r\"\n")
        .write(".cursorignore", "/vault\n");
    let before = project.snapshot();
    project.ok(&["import"]);
    assert!(
        before
            .iter()
            .filter(|(path, _)| path.starts_with(".cursor") || path.starts_with(".rule"))
            .all(|(path, state)| project.snapshot()[path] == *state)
    );
    assert_once(&project.read("AGENTS.md"), "Overview.");
    assert_has(&project.read(".claude/rules/ts.md"), "\"*.tsx\"");
    assert_has(&project.read(".claude/skills/release/SKILL.md"), "Tag it.");
    assert!(project.read(".claude/agents/a.md").contains("model: opus") && !project.has(".gemini/agents"));
    assert!(project.read(".mcp.json").contains("https://r") && project.read(PERMISSIONS).contains("./vault"));
}

#[test]
fn what_is_personal_switched_off_or_untranslatable_stays_where_it_is() {
    let project = repository();
    project.write(".gitignore", "GEMINI.md\n").write("GEMINI.md", "PERSONAL\n");
    project
        .write(".mcp.json", r#"{"mcpServers": {"off": {"url": "https://off"}}}"#)
        .write(".claude/settings.json", r#"{"disabledMcpjsonServers": ["off"]}"#);
    project.write(".github/instructions/a.instructions.md", "---\nexcludeAgent: code-review\n---\nNARROW\n");
    project.write(".github/agents/bare.agent.md", "---\ndescription: Thinks.\ntools: []\n---\nThink.\n");
    project.write(".claude/rules/sub/x.md", "See @../../../docs/d.md.\n").write("docs/d.md", "");
    assert_eq!(project.ok(&["import"]).matches("stays as it is").count(), 3);
    let shared = project.read("AGENTS.md");
    assert!(
        servers(&project).is_empty()
            && !shared.contains("PERSONAL")
            && !shared.contains("NARROW")
            && shared.contains("See @docs/d.md.")
    );
    assert!(project.has("GEMINI.md") && project.read(".github/agents/bare.agent.md").contains("tools: []"));
}

#[test]
fn an_imported_server_keeps_its_spelling_until_its_source_changes() {
    let project = repository();
    let entry = "{\n// why\n\"command\": \"x\", \"args\": [\"${workspaceFolder}\"], \"env\": {}}";
    project.write(".vscode/mcp.json", format!("{{\"servers\": {{\"v\": {entry}}}}}")).ok(&["import"]);
    let trust_and_render = || [&["trust", "--yes"][..], &["render"]].map(|arguments| project.ok(arguments));
    trust_and_render();
    assert_has(&project.read(".vscode/mcp.json"), entry);
    project.replace(SERVERS, "\"x\"", "\"y\"");
    trust_and_render();
    assert_eq!(project.json(".vscode/mcp.json")["servers"]["v"]["command"], "y");
}

#[test]
fn a_render_after_clean_says_what_is_read_twice() {
    let project = repository();
    project.write("CLAUDE.md", "My rule.\n").ok(&["import"]);
    project.replace("AGENTS.md", "My rule.", "My edit.").ok(&["clean", "--keep"]);
    assert_eq!(project.read("AGENTS.md").trim(), "My edit.");
    assert_has(&project.ok(&["render"]), "CLAUDE.md also has the text of the rule `claude`");
}
