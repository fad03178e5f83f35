//! `git.committer` and `git.rm`.

use htx_testkit::{Mcp, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::secrets::token;
use crate::{PERMISSIONS, project, with_every_tool};

const COMMIT: &str = "git-committer";

fn with_history() -> Scratch {
    let project = with_every_tool(project());
    project.write("a.txt", "a\n").write("b.txt", "b\n").write(".gitignore", "*.log\n").commit_all();
    project
}

fn committed(project: &Scratch) -> String {
    project
        .git(&["-c", "core.quotePath=false", "show", "--format=", "--name-status", "--no-renames"])
        .replace(['\t', '\n'], " ")
        .trim()
        .to_owned()
}

fn state(project: &Scratch) -> (String, String, htx_testkit::Snapshot) {
    (project.git(&["for-each-ref"]), project.git(&["ls-files", "--stage"]), project.snapshot())
}

#[test]
fn only_the_named_files_are_committed_and_other_staged_work_stays() {
    let project = with_history();
    project.write("b.txt", "staged\n").git(&["add", "b.txt"]);
    project
        .write("b.txt", "edited again\n")
        .write("a.txt", "new\n")
        .write("café menu.txt", "x\n")
        .write("-n", "x\n")
        .write("other.txt", "x\n");
    project.mcp().text(COMMIT, json!({"message": "feat(shop)!: add the menu", "files": ["a.txt -n", "café menu.txt"], "rationale": "# People asked."}));
    assert_eq!(committed(&project), "A -n M a.txt A café menu.txt");
    assert_eq!(project.git(&["log", "-1", "--format=%B"]).trim(), "feat(shop)!: add the menu\n\n# People asked.");
    assert_eq!(
        (project.git(&["status", "--short"]), project.git(&["show", ":b.txt"])),
        ("MM b.txt\n?? other.txt\n".into(), "staged\n".into())
    );
}

#[test]
fn a_dot_takes_no_ignored_or_denied_file_and_works_before_the_first_commit() {
    let project = with_every_tool(project());
    project
        .write("a.txt", "a\n")
        .write(".gitignore", "*.log\n")
        .write("x.log", "x")
        .write(".env", "A=1")
        .write("vendor/lib/f", "x")
        .link("alias", ".env");
    project.git(&["init", "-q", "vendor/lib"]);
    project.git(&["add", ".env"]);
    let mut client = project.mcp();
    client.error(COMMIT, json!({"message": "chore: add", "files": ".env"}), "denied");
    assert_has(&client.text(COMMIT, json!({"message": "chore: start"})), "Left out 1 changed file");
    assert_eq!(committed(&project), "A .gitignore A a.txt A alias");
    client.error(COMMIT, json!({"message": "chore: again"}), "nothing_to_commit");
    client.error(COMMIT, json!({"message": "chore: typo", "files": "a.tx"}), "not_found");
    assert_has(&client.error(COMMIT, json!({"message": "Added stuff"}), "invalid_input"), "feat, fix");
}

#[test]
fn renames_deletions_and_untracking() {
    let project = with_history();
    project.write(".env", "A=1\n").write("build/out", "x\n").commit_all().git(&["mv", "a.txt", "c.txt"]);
    let mut client = project.mcp();
    assert_has(&client.text("git-rm", json!({"files": ".env, build, nope"})), "does not track `nope`");
    project.remove("b.txt");
    client.text(COMMIT, json!({"message": "chore: tidy", "files": "c.txt,b.txt,.env,build"}));
    assert_eq!(committed(&project), "D .env D a.txt D b.txt D build/out A c.txt");
    assert!(project.has(".env") && project.has("build/out"));
}

#[test]
fn hooks_signing_and_filters_are_honoured_and_a_failure_changes_nothing() {
    let project = with_history();
    project.write("package.json", "{\"version\": \"1.0.0\"}").commit_all().write("a.txt", "new\n");
    project.write_script(
        ".git/hooks/pre-commit",
        "#!/bin/sh\necho \"lint failed on $(git diff --cached --name-only -- '*.txt')\"\nexit 1\n",
    );
    let (before, mut client) = (state(&project), project.mcp());
    assert_has(&client.error(COMMIT, json!({"message": "fix: a", "tag": true}), "git"), "lint failed on a.txt");
    assert_eq!(state(&project), before);
    project.remove(".git/hooks/pre-commit").git(&["config", "commit.gpgsign", "true"]);
    project.git(&["config", "gpg.program", "false"]);
    assert_has(&client.error(COMMIT, json!({"message": "fix: a"}), "git"), "sign");
    project.git(&["config", "commit.gpgsign", "false"]);
    project.git(&["config", "filter.upper.clean", "tr a-z A-Z"]);
    project.write(".git/info/attributes", "a.txt filter=upper\n");
    client.text(COMMIT, json!({"message": "fix: a"}));
    assert_eq!(project.git(&["show", "HEAD:a.txt"]), "NEW\n");
}

#[test]
fn a_secret_stops_the_commit() {
    let project = with_history();
    project.write("a.txt", format!("a\nkey = {}\n", token(1)));
    let (before, mut client) = (state(&project), project.mcp());
    let error = client.error(COMMIT, json!({"message": "feat: add"}), "secret_found");
    assert_has(&error, "a.txt:2:");
    assert_lacks(&error, &token(1)[4..]);
    assert_eq!(state(&project), before);
    project.git(&["config", "filter.lfs.clean", "cksum"]);
    project.write(".git/info/attributes", "a.txt filter=lfs\n");
    assert_has(&client.error(COMMIT, json!({"message": "feat: add"}), "secret_found"), "a.txt:2:");
    project.write("a.txt", "clean\n");
    client.error(COMMIT, json!({"message": format!("feat: use {}", token(1))}), "secret_found");
}

#[test]
fn a_tag_raises_only_the_projects_own_version() {
    let manifests = [
        (
            "Cargo.toml",
            "[dependencies]\r\nx = { version = \"1.2.3\" }\r\n[package]\r\nname = \"shop\"\r\nversion = \"OWN\" # ours\r\n",
        ),
        (
            "Cargo.lock",
            "[[package]]\nname = \"shop\"\nversion = \"OWN\"\n\n[[package]]\nname = \"x\"\nversion = \"1.2.3\"\nsource = \"registry\"\n",
        ),
        ("package.json", "\u{feff}{\"dependencies\":{\"version\":\"1.2.3\"},\"version\":\"OWN\"}"),
        (
            "package-lock.json",
            "{\"version\":\"OWN\",\"packages\":{\"\":{\"version\":\"OWN\"},\"x\":{\"version\":\"1.2.3\"}}}",
        ),
        ("pyproject.toml", "[tool.ruff]\ntarget-version = '1.2.3'\n[project]\nversion = 'OWN'\n"),
        ("setup.py", "# version='1.2.3'\nsetup(python_version='1.2.3', version='OWN')\n"),
        ("setup.cfg", "[metadata]\nversion = OWN\n"),
        ("pom.xml", "<project xmlns='x'><parent><version>1.2.3</version></parent><version>OWN</version></project>"),
        (
            "Shop.csproj",
            "<Project><PropertyGroup><Version>OWN</Version></PropertyGroup><ItemGroup><P><Version>1.2.3</Version></P></ItemGroup></Project>",
        ),
    ];
    let project = with_history();
    manifests.iter().for_each(|(name, text)| _ = project.write(name, text.replace("OWN", "1.2.3")));
    let mut client = project.commit_all().mcp();
    assert_eq!(
        client
            .data(COMMIT, json!({"message": "chore: release", "tag": true, "bump": "minor", "tag-message": "Spring"}))
            ["tag"],
        "v1.3.0"
    );
    manifests.iter().for_each(|(name, text)| assert_eq!(project.read(name), text.replace("OWN", "1.3.0")));
    assert_eq!(
        (
            project.git(&["tag", "-n", "--points-at", "HEAD"]).split_whitespace().collect::<Vec<_>>(),
            project.git(&["status", "--short"])
        ),
        (vec!["v1.3.0", "Spring"], String::new())
    );
    client.error(COMMIT, json!({"message": "chore: again", "tag": true, "version": "v1.3.0"}), "conflict");
    project.append("setup.cfg", "# unfinished\n").write("a.txt", "new\n");
    client.error(COMMIT, json!({"message": "chore: release", "tag": true, "files": "a.txt"}), "conflict");
}

#[test]
fn it_pushes_only_when_asked_and_allowed() {
    let project = with_history();
    project.git(&["init", "-q", "--bare", "../origin.git"]);
    project.git(&["remote", "add", "origin", "../origin.git"]);
    project.git(&["branch", "other"]);
    let (mut client, remote) = (project.write("a.txt", "1\n").mcp(), || project.git(&["ls-remote", "origin"]));
    client.text(COMMIT, json!({"message": "fix: one"}));
    assert_eq!(remote(), "");
    project.write("a.txt", "2\n");
    ["--force", "other", "main:other"]
        .iter()
        .for_each(|branch| _ = client.error(COMMIT, json!({"message": "fix: two", "branch": branch}), "invalid_input"));
    client.text(COMMIT, json!({"message": "fix: two", "branch": "main", "tag": true}));
    assert!(remote().contains("refs/heads/main") && remote().contains("refs/tags/v0.0.1"));
    let before = state(
        project
            .write("a.txt", "3\n")
            .write(PERMISSIONS, "[[command]]\nprefix = ['git', 'push']\nverdict = 'deny'\nreason = 'People push.'"),
    );
    assert_has(&client.error(COMMIT, json!({"message": "fix: three", "branch": "main"}), "denied"), "People push.");
    assert_eq!(state(&project), before);
}

#[test]
fn a_person_confirms_by_default_and_only_a_person_lifts_that() {
    let project = project();
    let mut client = project.write("a.txt", "a\n").mcp();
    let refused = client.call(COMMIT, json!({"message": "feat: start"}));
    assert_has(refused["content"][0]["text"].as_str().unwrap(), "Commit 1 file on main (a.txt)?");
    crate::use_profile(&project, "extends = ['developer']\nno_confirm = ['git.committer']");
    client.error(COMMIT, json!({"message": "feat: start"}), "needs_confirmation");
    project.ok(&["approve", refused["structuredContent"]["data"]["approval_id"].as_str().unwrap()]);
    client.text(COMMIT, json!({"message": "feat: start"}));
}

#[test]
fn a_linked_worktree_a_submodule_and_a_split_index() {
    let project = with_history();
    project.git(&["worktree", "add", "-qb", "side", "../linked"]);
    project.git(&["clone", "-q", ".", "../library"]);
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "library"]);
    project.git(&["update-index", "--split-index"]);
    for folder in ["../linked", "library"] {
        let scratch = |path: &str| format!("{folder}/{path}");
        [crate::ENVIRONMENT, ".higpertext/profiles/team.toml"]
            .iter()
            .for_each(|file| _ = project.write(&scratch(file), project.read(file)));
        project.write(&scratch("a.txt"), folder);
        let mut client = Mcp::connect(project.htx_command(&["mcp"]).current_dir(project.path(folder)), json!({}));
        // A worktree shares the project's trust. A submodule is another project.
        let result = client.call(COMMIT, json!({"message": "fix: a", "files": "a.txt"}));
        assert_eq!(result["isError"], folder == "library", "{result}");
    }
    assert_eq!((project.git(&["show", "side:a.txt"]), project.read("a.txt")), ("../linked".into(), "a\n".into()));
    project.mcp().text(COMMIT, json!({"message": "build: add the library"}));
    assert_eq!(committed(&project), "A .gitmodules A library");
}

#[test]
fn a_staged_mode_and_a_cargo_workspace() {
    let project = with_history();
    let manifest = "[workspace.package]\nversion = 'OWN'\n[workspace.dependencies]\nx = '0.3.0'\nm = { path = 'm', version = 'OWN' }\n";
    let mut client = project.write("Cargo.toml", manifest.replace("OWN", "0.3.0")).commit_all().mcp();
    project.git(&["config", "core.fileMode", "false"]);
    project.git(&["update-index", "--chmod=+x", "a.txt"]);
    client.text(COMMIT, json!({"message": "chore: release", "files": "a.txt", "tag": true, "bump": "minor"}));
    assert!(project.git(&["ls-tree", "HEAD", "a.txt"]).starts_with("100755"));
    assert_eq!(project.read("Cargo.toml"), manifest.replace("OWN", "0.4.0"));
    client.error(COMMIT, json!({"message": "chore: back", "tag": true, "version": "0.1.0"}), "invalid_input");
}

#[test]
fn a_hook_that_takes_the_change_back_leaves_other_staged_work() {
    let project = with_history();
    project.write("b.txt", "staged\n").git(&["add", "b.txt"]);
    project.write("b.txt", "edited again\n").write("a.txt", "new\n");
    project.write_script(".git/hooks/pre-commit", "#!/bin/sh\necho a > a.txt; git add a.txt\n");
    project.mcp().call(COMMIT, json!({"message": "fix: a", "files": ["a.txt"]}));
    assert_eq!(project.git(&["show", ":b.txt"]), "staged\n");
}

#[test]
fn a_yes_holds_only_for_the_files_that_were_shown() {
    let project = crate::initialized();
    let mut client = project.commit_all().write("a.txt", "a\n").mcp();
    let mut ask = || client.call(COMMIT, json!({"message": "fix: a"}))["structuredContent"].take();
    project.ok(&["approve", ask()["data"]["approval_id"].as_str().unwrap()]);
    project.write("later.txt", "x\n");
    let again = ask();
    assert_has(again["error"].as_str().unwrap(), "later.txt");
    project.ok(&["approve", again["data"]["approval_id"].as_str().unwrap()]);
    assert_eq!(ask()["ok"], true);
}
