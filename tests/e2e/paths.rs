//! Roots, denials and links.

use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use crate::{PERMISSIONS, audit_actions, project};

#[test]
fn a_denied_file_appears_in_no_search_read_listing_or_diff() {
    let project = project();
    project.write(PERMISSIONS, "deny = ['private/**', 'app/[id]/notes.txt']");
    let denied = [".env", "api/.ENV.local", "tls/server.key", "secrets.json", "Private/plan.txt", "app/[id]/notes.txt"];
    let write_all = |text: &str| denied.iter().for_each(|path| _ = project.write(path, text));
    write_all("TOKEN=hunter2\n");
    project
        .write(".env.example", "TOKEN=\n")
        .write("old.env", "TOKEN=hunter2, moved\n")
        .link("alias.txt", ".env")
        .commit_all();
    write_all("TOKEN=hunter2!\n");
    project.git(&["mv", "old.env", "moved.txt"]);
    project.remove("moved.txt").git(&["add", ".env"]);
    let mut client = project.mcp();
    let found = client.text("common-grep-search", json!({"pattern": "TOKEN", "all": true, "include": ["*", ".env"]}));
    assert_eq!(found, "1 match in 1 file\n.env.example\n1:TOKEN=");
    let listed = client.text("git-ls-files", json!({"mode": "list", "include_untracked": true}));
    assert_eq!(listed, "3 files on main\n.env.example\nalias.txt\nmoved.txt");
    let diff = client.text("git-diff", json!({"detail": true}));
    assert_has(&diff, "denied files not shown");
    assert_lacks(&diff, "hunter2");
    for path in denied.into_iter().chain(["alias.txt", "api/../.env", ".git/config"]) {
        client.error("common-smart-read", json!({"path": path}), "denied");
        client.error("common-grep-search", json!({"pattern": "TOKEN", "path": path}), "denied");
        client.error("git-diff", json!({"files": [path], "detail": true}), "denied");
    }
    assert!(audit_actions(&project).contains(&"common.smart-read refused".to_owned()));
}

#[test]
fn nothing_outside_the_root_is_reached() {
    let project = project();
    let outside = project.root.with_file_name("my project-old");
    project.write("../my project-old/x.txt", "outside\n");
    project
        .link("file-link", outside.join("x.txt"))
        .link("folder-link", &outside)
        .link("dangling", outside.join("new.txt"));
    let mut client = project.mcp();
    let absolute = outside.join("x.txt").display().to_string();
    for path in
        ["../my project-old/x.txt", &absolute, "file-link", "folder-link/x.txt", "folder-link/new/x", "dangling", "~/x"]
    {
        assert_has(&client.error("common-smart-read", json!({"path": path}), "outside_roots"), "`read`");
        client.error("common-grep-search", json!({"pattern": "outside", "path": path}), "outside_roots");
    }
    assert_eq!(client.data("common-grep-search", json!({"pattern": "outside"}))["total_matches"], 0);
    assert_eq!(client.call("common-smart-read", json!({"path": "absent/../folder-link/x.txt"}))["isError"], true);
}

#[test]
fn a_root_that_is_a_link_works_under_both_names() {
    let project = project();
    project.write("a.txt", "inside\n").link("../alias", &project.root);
    let alias = project.root.with_file_name("alias");
    let mut command = project.htx_command(&["mcp"]);
    let mut client =
        htx_testkit::Mcp::connect(command.current_dir(&project.home).env("HIGPERTEXT_PROJECT_ROOT", &alias), json!({}));
    for path in [alias.join("a.txt"), project.path("a.txt")] {
        assert_has(&client.text("common-smart-read", json!({"path": path})), "inside");
    }
}

#[test]
fn an_empty_list_of_roots_allows_nothing() {
    let project = project();
    project.write("a.txt", "inside\n").write(PERMISSIONS, "read = []");
    project.mcp().error("common-smart-read", json!({"path": "a.txt"}), "outside_roots");
}

#[test]
fn a_denial_covers_what_a_denied_link_leads_to() {
    let project = project();
    project
        .write("data/real/plan.txt", "hidden\n")
        .link("private", "data/real")
        .write(PERMISSIONS, "deny = ['private/**']");
    assert_eq!(project.mcp().data("common-grep-search", json!({"pattern": "hidden"}))["total_matches"], 0);
}

#[test]
fn the_data_folder_is_private_and_closed_to_tools() {
    use std::os::unix::fs::PermissionsExt;
    let project = project();
    let mut command = project.htx_command(&["mcp"]);
    let mut client = htx_testkit::Mcp::connect(command.env("HIGPERTEXT_HOME", project.path("data")), json!({}));
    client.error("common-smart-read", json!({"path": "data/state.db"}), "protected");
    assert_eq!(project.path("data").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}
