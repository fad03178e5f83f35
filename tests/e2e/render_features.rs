//! What each kind of source becomes.

use htx_testkit::{Scratch, assert_has, assert_lacks, assert_once};
use serde_json::{Value, json};

use crate::{PERMISSIONS, SERVERS, initialized, repository, use_profile};

fn toml_of(project: &Scratch, path: &str) -> Value {
    toml::from_str(&project.read(path)).unwrap()
}

fn trust_and_render(project: &Scratch) -> String {
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"])
}

#[test]
fn a_scope_is_native_where_it_can_be_and_stated_elsewhere() {
    let project = initialized();
    project
        .write(".higpertext/rules/db.md", "\u{feff}---\r\npaths: db/**, *.{sql,ddl}\r\n---\r\nNever drop tables.\r\n")
        .ok(&["render"]);
    assert_eq!(
        project.read(".claude/rules/db.md"),
        "---\npaths:\n  - \"db/**\"\n  - \"*.{sql,ddl}\"\n---\n\nNever drop tables.\n"
    );
    assert_has(&project.read(".agents/rules/db.md"), "trigger: glob\nglobs: \"db/**,*.{sql,ddl}\"");
    let shared = project.read("AGENTS.md");
    assert_has(&shared, "## Only for files that match `db/**`, `*.{sql,ddl}`\n\nNever drop tables.");
    assert!(
        !shared.contains("paths:")
            && !shared.contains('\r')
            && !project.read(".claude/CLAUDE.md").contains("Never drop")
    );
    project.write(crate::ENVIRONMENT, r#"{"active_profile": "developer", "assistants": ["copilot"]}"#).ok(&["render"]);
    assert_has(&project.read(".github/instructions/db.instructions.md"), "applyTo: \"db/**,*.{sql,ddl}\"");
    assert_lacks(&project.read("AGENTS.md"), "Never drop");
}

#[test]
fn rules_by_folder_profile_and_assistant() {
    let project = initialized();
    project.write(".higpertext/rules/api.md", "---\nfolder: packages/api\n---\nVersion every route.\n");
    project.write(".higpertext/rules/strict.md", "---\nprofiles: [reviewer]\n---\nBe strict.\n");
    project
        .write(".higpertext/rules/team/codex.md", "---\nassistants: codex\n---\nUse \"apply_patch\".\n")
        .ok(&["render"]);
    assert_has(&project.read("packages/api/AGENTS.md"), "Version every route.");
    assert_eq!(toml_of(&project, ".codex/config.toml")["developer_instructions"], "Use \"apply_patch\".");
    ["Version every", "Be strict", "apply_patch"]
        .iter()
        .for_each(|rule| assert_lacks(&project.read("AGENTS.md"), rule));
    use_profile(&project, "extends = ['reviewer']");
    project.ok(&["render"]);
    assert_has(&project.read("AGENTS.md"), "Be strict.");
}

#[test]
fn nothing_is_lost_to_a_size_cut() {
    let project = initialized();
    let rule = |index: usize| format!("Rule number {index}: {}", "word ".repeat(30).trim_end());
    (0..400).for_each(|index| _ = project.write(&format!(".higpertext/rules/{index:03}.md"), rule(index)));
    project.ok(&["render"]);
    let shared = project.read("AGENTS.md");
    assert!(toml_of(&project, ".codex/config.toml")["project_doc_max_bytes"].as_u64().unwrap() > shared.len() as u64);
    let pieces: Vec<_> = project
        .snapshot()
        .into_keys()
        .filter(|path| path.starts_with(".agents/rules/"))
        .map(|path| project.read(&path))
        .collect();
    assert!(pieces.iter().all(|piece| piece.len() <= 24_000 && piece.starts_with("---\ntrigger: always_on")));
    let read_whole = format!("{}{}", &shared[..24_000], pieces.concat());
    assert!((0..400).all(|index| read_whole.contains(&rule(index))));
    assert!((0..400).filter(|index| read_whole.matches(&rule(*index)).count() > 1).count() < 5);
}

#[test]
fn a_skill_is_copied_whole_with_its_modes_and_without_its_secrets() {
    let project = initialized();
    project.write(".higpertext/skills/ship/SKILL.md", "---\nname: ship\ndescription: Ship it.\n---\nRun it.\n");
    project
        .write_script(".higpertext/skills/ship/scripts/go.sh", "#!/bin/sh\n")
        .write(".higpertext/skills/ship/logo.png", b"\x89PNG\r\n\0\xff");
    assert_has(&project.write(".higpertext/skills/ship/.env", "A=1").ok(&["render"]), ".env is a denied file");
    let files = project.snapshot();
    for folder in [".agents/skills/ship", ".claude/skills/ship"] {
        for file in ["SKILL.md", "scripts/go.sh", "logo.png"] {
            assert_eq!(files[&format!("{folder}/{file}")], files[&format!(".higpertext/skills/ship/{file}")]);
        }
        assert!(!project.has(&format!("{folder}/.env")));
    }
}

#[test]
fn playbooks_are_opt_in() {
    let project = initialized();
    assert!(!project.has(".agents/skills"));
    use_profile(&project, "extends = ['developer']\nplaybooks = ['spec', 'plan', 'build', 'review', 'compact']");
    project.ok(&["render"]);
    ["spec", "plan", "build", "review", "compact"].iter().for_each(|name| {
        assert_has(&project.read(&format!(".claude/skills/{name}/SKILL.md")), &format!("name: {name}"))
    });
    use_profile(&project, "playbooks = ['plann']");
    assert_has(&project.fails(&["check"]), "Did you mean `plan`?");
}

#[test]
fn a_translation_is_as_narrow_or_says_where_it_is_not() {
    let project = initialized();
    project.write(
        ".higpertext/agents/checker.md",
        "---\ndescription: Checks.\ntools: Read, grep, WebFetch(domain:example.com)\nmodel: sonnet\n---\nCheck.\n",
    );
    project.write(".higpertext/agents/bare.md", "---\ndescription: Thinks.\ntools: []\n---\nThink.\n");
    project.write(
        ".higpertext/skills/ship/SKILL.md",
        "---\ndescription: Ship it.\ndisable-model-invocation: true\n---\nShip.\n",
    );
    let said = project.ok(&["render"]);
    assert_has(
        &project.read(".claude/agents/checker.md"),
        "tools: \"Read, Grep, WebFetch(domain:example.com)\"\nmodel: sonnet",
    );
    assert_eq!(
        project.read(".gemini/agents/checker.md"),
        "---\nname: checker\ndescription: Checks.\ntools: [\"read_file\",\"grep_search\"]\n---\n\nCheck.\n"
    );
    assert_eq!(toml_of(&project, ".codex/agents/checker.toml")["sandbox_mode"], "read-only");
    let opencode = project.read(".opencode/agents/checker.md");
    ["\"edit\":\"deny\"", "\"bash\":\"deny\"", "\"webfetch\":\"deny\""]
        .iter()
        .for_each(|denial| assert_has(&opencode, denial));
    assert!(!opencode.contains("allow") && !project.has(".claude/agents/bare.md"));
    assert_has(&project.read(".agents/skills/ship/agents/openai.yaml"), "allow_implicit_invocation: false");
    for warning in [
        "Copilot: the subagent `checker` can also glob",
        "Codex has no tool list",
        "OpenCode has no manual-only skills",
        "does not get the subagent `bare`",
    ] {
        assert_has(&said, warning);
    }
    assert!(
        said.lines().any(|line| line.trim_start().starts_with("manual skills")
            && line.contains("enforced")
            && line.contains("unsupported")),
        "{said}"
    );
}

#[test]
fn placeholders_are_translated_and_the_file_still_parses() {
    let project = initialized();
    project.write(
        ".higpertext/commands/db/fix.md",
        "---\nargument-hint: [table]\n---\nFix $ARGUMENTS with \\d, \"\"\" and '''.\nSee !`git status`.\n",
    );
    assert_has(&project.ok(&["render"]), "the command `db/fix` runs `git status`");
    assert!(!project.has(".opencode/commands"));
    trust_and_render(&project);
    assert_eq!(
        toml_of(&project, ".gemini/commands/db/fix.toml")["prompt"],
        "Fix {{args}} with \\d, \"\"\" and '''.\nSee !{git status}."
    );
    assert_has(&project.read(".claude/commands/db/fix.md"), "argument-hint: \"[table]\"\n---\n\nFix $ARGUMENTS");
    assert_lacks(&project.read(".agents/skills/db-fix/SKILL.md"), "$ARGUMENTS");
}

fn with_servers(project: &Scratch, servers: Value) {
    project.write(SERVERS, json!({"servers": servers}).to_string());
}

#[test]
fn a_variable_is_a_reference_in_each_syntax_and_never_its_value() {
    let project = initialized();
    let web = json!({"name": "web", "url": "https://example.com/mcp", "headers": {"Authorization": "Bearer ${TOKEN}", "X-Key": "${KEY}"}, "proxy": false});
    let local = json!({"name": "db", "command": "db", "args": ["-v"], "env": {"MODE": "ro", "TOKEN": "${TOKEN}"}, "proxy": false});
    with_servers(&project, json!([web, local, {"name": "proxied", "command": "x"}]));
    project.ok(&["trust", "--yes"]);
    let said = htx_testkit::Printed::of(project.htx_command(&["render"]).env("TOKEN", "hunter2"), b"").exits(0);
    assert_eq!(project.json(".mcp.json")["mcpServers"]["web"]["headers"]["Authorization"], "Bearer ${TOKEN}");
    assert_eq!(project.json(".gemini/settings.json")["mcpServers"]["db"]["env"]["TOKEN"], "${TOKEN}");
    assert_eq!(project.json(".vscode/mcp.json")["servers"]["web"]["headers"]["X-Key"], "${env:KEY}");
    assert_eq!(
        project.json("opencode.json")["mcp"]["db"],
        json!({"type": "local", "command": ["db", "-v"], "environment": {"MODE": "ro", "TOKEN": "{env:TOKEN}"}})
    );
    let codex = &toml_of(&project, ".codex/config.toml")["mcp_servers"];
    assert_eq!(
        codex["web"],
        json!({"url": "https://example.com/mcp", "bearer_token_env_var": "TOKEN", "env_http_headers": {"X-Key": "KEY"}})
    );
    assert_eq!(codex["db"], json!({"command": "db", "args": ["-v"], "env": {"MODE": "ro"}, "env_vars": ["TOKEN"]}));
    assert_has(&said, "Antigravity does not get the server `web`");
    assert_lacks(&project.read(".agents/mcp_config.json"), "${");
    assert!(!format!("{:?}", project.snapshot()).contains("hunter2") && !project.read(".mcp.json").contains("proxied"));
}

#[test]
fn a_program_is_rendered_only_once_trusted_and_a_teammate_needs_no_trust_to_keep_it() {
    let project = repository();
    with_servers(&project, json!([{"name": "db", "command": "first", "proxy": false}]));
    assert_has(&project.ok(&["init"]), "htx trust");
    assert_lacks(&project.read("opencode.json"), "first");
    project.ok(&["render", "--check"]);
    assert_has(&project.fails(&["trust"]), "first");
    trust_and_render(&project);
    std::fs::remove_dir_all(project.data_home()).unwrap();
    assert_lacks(&project.ok(&["render"]), "htx trust");
    with_servers(&project, json!([{"name": "db", "command": "second", "proxy": false}]));
    project.fails(&["render", "--check"]);
    assert_has(&project.mcp().text("higpertext-render-adapters", json!({})), "htx trust");
    assert_eq!(project.json("opencode.json")["mcp"]["db"]["command"], json!(["first"]));
}

#[test]
fn permissions_take_each_assistants_form_and_loosen_nothing() {
    let project = repository();
    let (codex, opencode) = ("sandbox_mode = \"read-only\"\n", r#"{"permission": {"bash": "ask", "edit": "deny"}}"#);
    project.write(".codex/config.toml", codex).write("opencode.json", opencode).write(".geminiignore", "dist");
    project.write(PERMISSIONS, "deny = ['private/**']\n[[command]]\nprefix = ['git', 'push', '--force']\nverdict = 'deny'\n[[command]]\nprefix = ['rm']\nverdict = 'allow'");
    project.ok(&["init"]);
    let claude = &project.json(".claude/settings.json")["permissions"];
    assert_eq!(claude["allow"], json!(["mcp__higpertext"]));
    ["Bash(git push --force *)", "Read(./private/**)", "Edit(./private/**)"]
        .iter()
        .for_each(|rule| assert!(claude["deny"].as_array().unwrap().contains(&json!(rule))));
    assert_has(
        &project.read(".codex/rules/higpertext.rules"),
        r#"prefix_rule(pattern=["git","push","--force"], decision="forbidden")"#,
    );
    assert_eq!(toml_of(&project, ".gemini/policies/higpertext.toml")["rule"][0]["commandPrefix"], "git push --force");
    assert_eq!(project.read(".geminiignore"), "dist\n\n# higpertext:start\n/private\n# higpertext:end\n");
    let permission = &project.json("opencode.json")["permission"];
    assert_eq!((&permission["bash"], &permission["bash*"]["git push --force *"]), (&json!("ask"), &json!("deny")));
    assert!(!permission.to_string().contains("allow") && project.read(".codex/config.toml").starts_with(codex));
    assert_eq!(toml_of(&project, ".codex/config.toml").as_object().unwrap().len(), 2);
}

#[test]
fn a_dropped_denial_stays_rendered_until_a_person_trusts_that() {
    let project = initialized();
    project.write(PERMISSIONS, "deny = ['private']").ok(&["render"]);
    project.write(PERMISSIONS, "").mcp().text("higpertext-render-adapters", json!({}));
    assert_has(&project.read(".claude/settings.json"), "private");
    trust_and_render(&project);
    assert_lacks(&project.read(".claude/settings.json"), "private");
}

#[test]
fn a_sibling_config_is_edited_and_no_other_is_made_or_hidden() {
    let project = repository();
    project
        .write("opencode.jsonc", "{\n  // mine\n}\n")
        .write(".github/mcp.json", r#"{"mcpServers": {"mine": {"command": "x"}}}"#)
        .ok(&["init"]);
    assert!(project.read("opencode.jsonc").contains("higpertext") && !project.has("opencode.json"));
    assert_eq!(project.json(".mcp.json")["mcpServers"]["mine"], json!({"command": "x"}));
    project.ok(&["render", "--check"]);
}

#[test]
fn a_typo_fails_the_check_with_the_valid_names() {
    let project = initialized();
    project
        .write(".higpertext/rules/a.md", "---\nassistants: [cluade]\npath: db/**\n---\nA\n")
        .write(".higpertext/rules/b.md", "---\nfolder: ../up\n---\nB\n");
    project
        .write(".higpertext/agents/c.md", "---\ndescription: C\ntools: Raed\n---\nC\n")
        .write(".higpertext/skills/d/notes.md", "D");
    with_servers(&project, json!([{"name": "e", "comand": "x"}]));
    let said = project.fails(&["render", "--check"]);
    for mistake in [
        "a.md:2: no assistant is named `cluade`. Did you mean `claude`?",
        "a.md:3: unknown key `path`. Did you mean `paths`?",
        "b.md:2:",
        "c.md:3: no tool is named `Raed`",
        "d/SKILL.md:1:",
        "`comand`",
    ] {
        assert_once(&said, mistake);
    }
}

#[test]
fn watch_renders_each_change_and_outlives_a_mistake() {
    use std::io::BufRead;
    let project = initialized();
    let mut command = project.htx_command(&["render", "--watch"]);
    let mut watcher = command.stdout(std::process::Stdio::null()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(watcher.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.starts_with("Watching")));
    project.write(".higpertext/rules/new.md", "---\nwrong: 1\n---\nWatched rule.\n");
    assert!(lines.any(|line| line.contains("unknown key `wrong`")));
    project.write(".higpertext/rules/new.md", "Watched rule.\n");
    assert!(lines.any(|line| line.starts_with("Watching") && project.read("AGENTS.md").contains("Watched rule.")));
    watcher.kill().unwrap();
    watcher.wait().unwrap();
}
