use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use crate::{ENVIRONMENT, PERMISSIONS, initialized, project, repository, use_profile};

#[test]
fn with_no_profile_or_a_broken_one_only_the_setup_tools_are_listed() {
    let project = repository();
    let mut client = project.mcp();
    let mut expect = |why: &str| {
        let names = client.tool_names();
        assert!(names.len() == 4 && names.iter().all(|name| name.starts_with("higpertext-")), "{names:?}");
        assert_has(&client.text("higpertext-status", json!({})), why);
        assert_eq!(client.call("git-diff", json!({}))["isError"], true);
    };
    expect("htx init");
    project.write(ENVIRONMENT, "{\n\"active_profile\" 1}");
    expect("environment.json:2:");
    project.write(ENVIRONMENT, r#"{"active_profile": "develper"}"#);
    expect("Did you mean `developer`?");
    use_profile(&project, "\ncapabilities = ['git.dif']");
    expect("team.toml:2: no tool matches `git.dif`");
    use_profile(&project, "extends = ['team']");
    expect("extends itself");
}

#[test]
fn check_reports_every_mistake_at_its_line() {
    let project = initialized();
    project.ok(&["check"]);
    project.write(
        ".higpertext/profiles/team.toml",
        "extends = ['developr']\ncapabilites = []\nrules = 'one'\nconfirm = [\n  'git.diff',\n  'git.push',\n]\n",
    );
    project.write(
        PERMISSIONS,
        "deny = ['a{']\n[[command]]\nprefix = ['git']\nverdict = 'never'\n[[command]]\nverdict = 'ask'\n",
    );
    let report = project.fails(&["check"]);
    for place in [
        "team.toml:1:",
        "team.toml:2:",
        "team.toml:3:",
        "team.toml:6:",
        "permissions.toml:1:",
        "permissions.toml:4:",
        "permissions.toml:5:",
    ] {
        assert_has(&report, place);
    }
    assert_has(&report, "Found 7 mistakes.");
}

#[test]
fn a_profile_inherits_adds_and_takes_away() {
    let project = initialized();
    project.ok(&["profile", "new", "base"]);
    project.replace(".higpertext/profiles/base.toml", "rules = []", "rules = ['Use tabs.']");
    project.write(
        ".higpertext/profiles/team.toml",
        "extends = ['base', 'developer']\nexclude = ['git.*']\nrules = ['Use tabs.', 'Keep {{braces}} & <tags>.']",
    );
    project.ok(&["profile", "load", "team"]);
    let shown = project.ok(&["profile", "show"]);
    assert_has(&shown, "common.smart-read");
    assert_lacks(&shown, "git.diff");
    assert_has(&project.read("AGENTS.md"), "- Use tabs.\n- Keep {{braces}} & <tags>.\n");
    assert_has(&project.ok(&["profile", "list"]), "* team");
    assert_has(&project.fails(&["profile", "new", "team"]), "exists");
    project.htx(&["profile", "new", "../up"]).exits(2);
}

#[test]
fn a_json_profile_loads_without_the_tools_that_do_not_exist() {
    let project = project();
    let profile = json!({"name": "old", "system_prompt": "Be brief.", "capabilities": ["git.diff", "common.llm-invoke"], "governance_access": true});
    project.write("src/config/profiles/old.json", profile.to_string());
    assert_has(&project.ok(&["profile", "load", "old"]), "common.llm-invoke");
    assert_has(&project.read("AGENTS.md"), "Be brief.");
    assert_eq!(project.mcp().tools().len(), 5);
}

#[test]
fn configuration_reads_the_same_however_it_was_saved() {
    let project = project();
    let profile = "# équipe\nrules = ['Café first.']\ncapabilities = ['git.diff']\n";
    let utf16: Vec<u8> = [0xfeff].into_iter().chain(profile.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{}", profile.replace('\n', "\r\n")).into_bytes(), utf16] {
        project.write(".higpertext/profiles/team.toml", saved);
        project.write(ENVIRONMENT, "\u{feff}{\r\n  // ours\r\n  \"active_profile\": \"team\",\r\n}");
        assert_has(&project.ok(&["profile", "show"]), "- Café first.");
    }
}

#[test]
fn a_linked_definition_cannot_bring_in_a_secret() {
    let project = project();
    project.write(".env", "rules = ['hunter2']").link(".higpertext/profiles/team.toml", "../../.env");
    assert_lacks(&project.fails(&["profile", "load", "team"]), "hunter2");
}
