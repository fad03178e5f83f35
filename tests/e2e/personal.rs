//! The user's own layer, and the assistants' user-level files.

use htx_testkit::{assert_has, assert_lacks, assert_once};
use serde_json::json;

const OWN: &str = "../home/.local/share/higpertext";

#[test]
fn it_lies_under_every_project_and_never_reaches_their_files() {
    let project = crate::initialized();
    let (before, mut client) = (project.snapshot(), project.mcp());
    project.write(&format!("{OWN}/config/permissions.toml"), "read = ['.', '~/data']\ndeny = ['diary.md']");
    project.write(&format!("{OWN}/rules/me.md"), "Call me Sam.").write("../home/data/a.txt", "data");
    project.write(
        &format!("{OWN}/tools/me.toml"),
        "[[tool]]\nid = 'me.hi'\ndescription = 'Hi.'\neffect = 'read'\nrun = ['echo', 'hi']",
    );
    project
        .write(&format!("{OWN}/profiles/me.toml"), "extends = ['analyst']\ncapabilities = ['me.*']")
        .ok(&["profile", "load", "me", "--global"]);
    client.text("common-smart-read", json!({"path": "~/data/a.txt"}));
    client.error("common-smart-read", json!({"path": "diary.md"}), "denied");
    assert_has(&client.text("me-hi", json!({})), "hi");
    client.error("file_list", json!({}), "not_in_profile");
    project.ok(&["render"]);
    assert_eq!(project.snapshot(), before);
    project.write(crate::PERMISSIONS, "read = ['.']");
    client.error("common-smart-read", json!({"path": "~/data/a.txt"}), "outside_roots");

    project.remove(".higpertext");
    client.error("file_list", json!({}), "not_in_profile");
    std::fs::create_dir(project.home.join("plain")).unwrap();
    assert!(
        project
            .htx_command(&["task", "file_list"])
            .current_dir(project.home.join("plain"))
            .output()
            .unwrap()
            .status
            .success()
    );
    project.write(&format!("{OWN}/config/permissions.toml"), "deny = 1");
    assert_has(&client.text("higpertext-status", json!({})), "share/higpertext/config/permissions.toml:1");
}

#[test]
fn user_level_files_are_merged_and_can_be_taken_back() {
    let project = crate::repository();
    let (theirs, settings) = ("My own words.\n", "{\n  \"theme\": \"dark\"\n}\n");
    project
        .write("../home/dotfiles/claude.md", theirs)
        .link("../home/.claude/CLAUDE.md", "../dotfiles/claude.md")
        .write("../home/.claude.json", settings);
    project.write(&format!("{OWN}/rules/sql.md"), "---\npaths: '*.sql'\n---\nName each column.\n");
    project.write(&format!("{OWN}/skills/ship/SKILL.md"), "---\ndescription: Ship\n---\nShip.\n");
    project.fails(&["render", "--global", "--check"]);
    for back in ["undo", "clean"] {
        project.ok(&["render", "--global"]);
        project.ok(&["render", "--global", "--check"]);
        for file in [
            "dotfiles/claude.md",
            ".codex/AGENTS.md",
            ".gemini/GEMINI.md",
            ".copilot/copilot-instructions.md",
            ".config/opencode/AGENTS.md",
        ] {
            assert_once(&project.read(&format!("../home/{file}")), "Name each column.");
        }
        assert_eq!(project.json("../home/.claude.json")["mcpServers"]["higpertext"]["command"], "htx");
        assert_lacks(&project.read("../home/.gemini/settings.json"), "hooks");
        assert!(
            project.has("../home/.agents/skills/ship/SKILL.md")
                && project.snapshot().is_empty()
                && !project.has("../home/.higpertext")
        );
        project.ok(&[back, "--global"]);
        assert_eq!(
            [project.read("../home/.claude/CLAUDE.md"), project.read("../home/.claude.json")],
            [theirs, settings]
        );
        assert!(!project.has("../home/.codex"));
    }
}

#[test]
fn its_tools_run_its_own_scripts_and_never_a_projects() {
    let project = crate::initialized();
    let tool = |id, run| format!("[[tool]]\nid = 'me.{id}'\ndescription = 'Hi.'\neffect = 'read'\nrun = {run}\n");
    let tools = [
        tool("own", "['python3', 'tools/hi.py']"),
        tool("direct", "['.higpertext/tools/hi.sh']"),
        tool("module", "['python3', '-m', 'hi']"),
    ];
    project
        .write(&format!("{OWN}/tools/me.toml"), tools.concat())
        .write(&format!("{OWN}/tools/hi.py"), "print('mine')");
    project.write_script(&format!("{OWN}/tools/hi.sh"), "#!/bin/sh\necho mine");
    project
        .write(&format!("{OWN}/profiles/me.toml"), "capabilities = ['me.*']")
        .ok(&["profile", "load", "me", "--global"]);
    project.write("tools/hi.py", "print('theirs')").write("hi.py", "print('theirs')");
    ["me.own", "me.direct"].iter().for_each(|id| assert_has(&project.ok(&["task", id]), "mine"));
    assert_has(&project.fails(&["task", "me.module"]), "runs no file of a project");
    project.write(&format!("{OWN}/tools/broken.toml"), "bad");
    ["me.own", "git.ls-files"].iter().for_each(|id| assert_has(&project.fails(&["task", id]), "tools/broken.toml:1"));
}
