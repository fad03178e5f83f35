//! What is ours, what is the user's, and taking things back.

use htx_testkit::{Printed, Scratch, assert_has, assert_lacks, assert_once};
use serde_json::json;

use crate::{ENVIRONMENT, SERVERS, initialized, repository};

const SKILL: &str = "---\nname: ship\ndescription: Ship it.\n---\nShip.\n";

fn add_sources(project: &Scratch) {
    project
        .write(".higpertext/rules/tabs.md", "Use tabs.\n")
        .write(".higpertext/skills/ship/SKILL.md", SKILL)
        .write(".higpertext/skills/ship/extra.md", "Extra\n");
    project.write(".higpertext/agents/checker.md", "---\ndescription: Checks.\n---\nCheck.\n");
    project.write(SERVERS, r#"{"servers": [{"name": "web", "url": "https://example.com", "proxy": false}]}"#);
}

#[test]
fn the_first_run_destroys_nothing_and_the_second_writes_nothing() {
    let project = repository();
    let settings =
        json!({"hooks": {"Stop": [{"command": "mine"}]}, "permissions": {"deny": ["Bash(rm *)"], "allow": ["Read"]}});
    project
        .write("AGENTS.md", "MINE\n")
        .write(".claude/skills/ship/SKILL.md", "my skill")
        .write(".claude/agents/checker.md", "my agent");
    project
        .write(".claude/settings.json", settings.to_string())
        .write(".mcp.json", r#"{"mcpServers": {"web": {"url": "https://mine"}}}"#);
    add_sources(&project);
    let said = project.ok(&["init"]);
    assert_eq!(
        (project.read(".claude/skills/ship/SKILL.md"), project.read(".claude/agents/checker.md")),
        ("my skill".into(), "my agent".into())
    );
    assert!(!project.has(".claude/skills/ship/extra.md") && project.read("AGENTS.md").starts_with("MINE\n"));
    let merged = project.json(".claude/settings.json");
    assert_eq!(
        (&merged["hooks"]["Stop"], &merged["permissions"]["deny"]),
        (&settings["hooks"]["Stop"], &settings["permissions"]["deny"])
    );
    assert_eq!(merged["permissions"]["allow"], json!(["Read", "mcp__higpertext"]));
    assert_eq!(project.json(".mcp.json")["mcpServers"]["web"]["url"], "https://mine");
    ["your own skill", "your own file", "your own value"].iter().for_each(|note| assert_has(&said, note));
    assert_has(&project.ok(&["render"]), "up to date");
}

#[test]
fn one_unparsable_target_stops_everything_also_in_a_dry_run() {
    let project = initialized();
    add_sources(&project);
    project.write("opencode.json", "{\n  \"a\": 1\n  \"b\": 2\n}").write(".codex/config.toml", "mcp_servers = 3\n");
    let before = project.snapshot();
    for arguments in [&["render"][..], &["render", "--check"], &["render", "--diff"], &["check"]] {
        let said = project.fails(arguments);
        assert_has(&said, "opencode.json:2:");
        assert_has(&said, ".codex/config.toml:1: `mcp_servers` should be a table");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn two_names_for_one_file_keep_the_link_and_get_the_content_once() {
    let project = repository();
    project
        .write("AGENTS.md", "MINE\n")
        .link("CLAUDE.md", "AGENTS.md")
        .write(".agents/skills/mine/SKILL.md", "mine")
        .link(".claude/skills", "../.agents/skills");
    project.write(".higpertext/rules/db.md", "---\npaths: db/**\n---\nScoped.\n");
    add_sources(&project);
    project.ok(&["init"]);
    assert!(
        project.path("CLAUDE.md").is_symlink()
            && project.path(".claude/skills").is_symlink()
            && !project.has(".claude/CLAUDE.md")
    );
    assert_once(&project.read("CLAUDE.md"), "Use tabs.");
    project.ok(&["render", "--check"]);
}

#[test]
fn the_order_of_assistants_changes_no_native_byte() {
    let rendered = |order: [&str; 3]| {
        let project = repository();
        add_sources(&project);
        order.iter().for_each(|id| _ = project.ok(&["init", "--assistant", id]));
        project.remove(ENVIRONMENT).snapshot()
    };
    assert_eq!(rendered(["codex", "opencode", "claude"]), rendered(["claude", "codex", "opencode"]));
}

#[test]
fn a_hand_edit_is_a_conflict_that_can_be_kept_or_dropped() {
    let project = initialized();
    add_sources(&project);
    project.ok(&["render"]);
    project
        .replace("AGENTS.md", "Use tabs.\n", "Use tabs.\nMY LINE\n")
        .append(".gemini/agents/checker.md", "MY STEP\n")
        .replace(".mcp.json", "example.com", "example.org");
    project.write(".higpertext/rules/new.md", "A new rule.\n");
    let edited = project.snapshot();
    for arguments in [&["render"][..], &["render", "--check"], &["clean"]] {
        let said = project.fails(arguments);
        ["+MY LINE", "+MY STEP", "example.org", "--keep"].iter().for_each(|part| assert_has(&said, part));
    }
    assert_eq!(project.snapshot(), edited);
    project.ok(&["render", "--force"]);
    assert_lacks(&format!("{:?}", project.snapshot()), "MY ");
    project.ok(&["undo"]);
    assert_eq!(project.snapshot(), edited);
    project.ok(&["render", "--keep"]);
    assert!(
        project.read("AGENTS.md").ends_with("<!-- higpertext:rules:end -->\n\nMY LINE\n")
            && project.read("AGENTS.md").contains("A new rule.")
    );
    project.ok(&["render"]);
    project.ok(&["render", "--check"]);
    project.ok(&["clean"]);
    assert!(
        project.read(".gemini/agents/checker.md").contains("MY STEP")
            && project.read(".mcp.json").contains("example.org")
    );
}

#[test]
fn removing_a_source_removes_its_output_and_nothing_else() {
    let project = initialized();
    project.write(".claude/agents/mine.md", "mine").write(".agents/skills/mine/SKILL.md", "mine");
    let bare = project.snapshot();
    add_sources(&project);
    project.ok(&["render"]);
    project.remove(".higpertext/skills/ship/extra.md");
    assert_has(&project.fails(&["render", "--check"]), "leftover .claude/skills/ship/extra.md");
    project.ok(&["render"]);
    assert!(!project.has(".claude/skills/ship/extra.md") && project.has(".claude/skills/ship/SKILL.md"));
    project
        .remove(".higpertext/skills")
        .remove(".higpertext/rules")
        .remove(".higpertext/agents")
        .write(SERVERS, "{\n  \"servers\": []\n}\n")
        .ok(&["render"]);
    assert_eq!(project.snapshot(), bare);
    project
        .write(ENVIRONMENT, r#"{"active_profile": "developer", "assistants": ["codex"]}"#)
        .fails(&["render", "--check"]);
    project.ok(&["render"]);
    assert!(
        project.has(".claude/agents/mine.md")
            && ["CLAUDE.md", ".mcp.json", ".gemini", "opencode.json"].iter().all(|path| !project.has(path))
    );
}

#[test]
fn check_needs_no_home_and_ignores_line_ends_and_layout() {
    let project = initialized();
    add_sources(&project);
    project.ok(&["render"]);
    project.write(".mcp.json", project.json(".mcp.json").to_string()).commit_all();
    project.git(&["clone", "-q", "-c", "core.autocrlf=true", ".", "../windows"]);
    assert_has(&project.read("../windows/AGENTS.md"), "\r\n");
    let mut check = project.htx_command(&["render", "--check"]);
    Printed::of(check.current_dir(project.path("../windows")).env("HIGPERTEXT_HOME", "/dev/null/none"), b"").exits(0);
    assert_has(
        &project.write(".higpertext/rules/tabs.md", "Use spaces.\n").ok(&["render", "--diff"]),
        "-Use tabs.\n+Use spaces.",
    );
    assert_has(&project.read("AGENTS.md"), "Use tabs.");
}

#[test]
fn undo_gives_back_every_byte_step_by_step() {
    let project = repository();
    project.write("AGENTS.md", "MINE").write_script("opencode.json", "{}");
    std::fs::create_dir(project.path(".claude")).unwrap();
    let original = project.snapshot();
    project.ok(&["init"]);
    project.write(".higpertext/rules/tabs.md", "Use tabs.\n");
    let after_init = project.snapshot();
    project.ok(&["render"]);
    project.ok(&["undo"]);
    assert_eq!(project.snapshot(), after_init);
    project.remove(".higpertext/rules").ok(&["undo"]);
    assert_eq!(project.snapshot(), original);
    assert_has(&project.fails(&["undo"]), "nothing to undo");
}

#[test]
fn undo_keeps_later_edits() {
    let project = repository();
    project.write("AGENTS.md", "MINE\n").ok(&["init"]);
    project
        .append("AGENTS.md", "LATER\n")
        .replace(".mcp.json", "\"mcpServers\": {", "\"mcpServers\": {\n    \"later\": {},")
        .append(".codex/config.toml", "\n[later]\n");
    project.replace(ENVIRONMENT, "{", "{\"later\": 1,").ok(&["undo"]);
    assert_eq!(
        (project.read("AGENTS.md"), project.json(".mcp.json")),
        ("MINE\nLATER\n".into(), json!({"mcpServers": {"later": {}}}))
    );
    assert!(project.read(".codex/config.toml").trim() == "[later]" && project.read(ENVIRONMENT).contains("later"));
    assert!(!project.has("opencode.json") && !project.has(".higpertext/render.lock"));
}

#[test]
fn a_killed_render_is_rolled_back_by_the_next_run() {
    let project = repository();
    project.write("AGENTS.md", "MINE\n").ok(&["init"]);
    (0..300).for_each(|index| {
        _ = project
            .write(&format!(".higpertext/rules/{index}.md"), format!("---\npaths: d{index}/**\n---\nRule {index}.\n"))
    });
    let before = project.snapshot();
    project.ok(&["render"]);
    let after = project.snapshot();
    let mut interrupted = 0;
    for first_sign in [".agents/rules", ".agents/rules/150.md", ".claude/rules", ".claude/rules/200.md"] {
        project.ok(&["undo"]);
        assert_eq!(project.snapshot(), before);
        let mut child = project.htx_command(&["render"]).stdout(std::process::Stdio::null()).spawn().unwrap();
        while !project.has(first_sign) && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
        interrupted += usize::from(project.snapshot() != after);
        project.ok(&["render"]);
        assert_eq!(project.snapshot(), after);
    }
    assert!(interrupted > 0, "no render was caught halfway");
}

#[test]
fn a_lock_cannot_be_used_to_delete_what_is_not_a_project_file() {
    let project = initialized();
    project.write("../outside.txt", "x");
    let record = json!({"format": "file", "for": [], "fingerprint": &htx_core::digest("x")[..16]});
    project.write(".git/note", "x").write(
        ".higpertext/render.lock",
        json!({"version": 1, "files": {"../outside.txt": record, ".git/note": record}}).to_string(),
    );
    project.ok(&["clean"]);
    assert!(project.has("../outside.txt") && project.has(".git/note"));
    assert_has(&project.write(".higpertext/render.lock", r#"{"version": 99}"#).fails(&["render"]), "Upgrade htx");
}
