//! The real binary, on scratch projects. One test binary keeps linking quick.

mod adapters;
mod audit;
mod committer;
mod exec;
mod file_edits;
mod file_kills;
mod file_trees;
mod git_reading;
mod grep;
mod guard_commands;
mod hooks;
mod import;
mod index;
mod insight;
mod invariants;
mod k8s;
mod knowledge;
mod manual;
mod mutations;
mod own_tools;
mod paths;
mod personal;
mod profiles;
mod protocol;
mod proxy;
mod quality;
mod read;
mod readers;
mod remote;
mod render_features;
mod render_ownership;
mod render_properties;
mod sandbox;
mod secrets;
mod setup;
mod shared_profiles;
mod skeleton;
mod storage;
mod tasks;
mod tool_examples;
mod trust;
mod ui;
mod workflows;

use htx_testkit::Scratch;

const HTX: &str = env!("CARGO_BIN_EXE_htx");
const PERMISSIONS: &str = ".higpertext/config/permissions.toml";
const EXECUTION: &str = ".higpertext/config/execution.toml";
const SERVERS: &str = ".higpertext/config/mcp_external.json";
const ENVIRONMENT: &str = ".higpertext/config/environment.json";

fn repository() -> Scratch {
    Scratch::repository(HTX)
}

/// A repository with the default profile and no rendered files.
fn project() -> Scratch {
    let project = repository();
    project.write(".git/info/exclude", ".higpertext\n").write(ENVIRONMENT, r#"{"active_profile": "developer"}"#);
    project
}

fn initialized() -> Scratch {
    let project = repository();
    project.ok(&["init"]);
    project
}

/// A project with every tool, none of which asks first.
fn with_every_tool(project: Scratch) -> Scratch {
    use_profile(&project, "extends = ['full']\nno_confirm = ['*']");
    project.ok(&["trust", "--yes"]);
    project
}

/// A project with every tool and this `execution.toml`, trusted.
fn running(execution: &str) -> Scratch {
    let project = project();
    project.write(EXECUTION, execution);
    with_every_tool(project)
}

/// A folder on another filesystem than the scratch projects.
fn other_filesystem() -> tempfile::TempDir {
    use std::os::unix::fs::MetadataExt;
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    assert_ne!(folder.path().metadata().unwrap().dev(), std::env::temp_dir().metadata().unwrap().dev());
    folder
}

/// Waits for something that another process brings about.
#[track_caller]
fn eventually(what: &str, is_so: impl Fn() -> bool) {
    let waited = (0..3_000).any(|_| is_so() || (std::thread::sleep(std::time::Duration::from_millis(10)), false).1);
    assert!(waited, "it never happened that {what}");
}

/// Makes the profile `team`, with `text`, the active one, as an edit or a pull would.
fn use_profile(project: &Scratch, text: &str) {
    project.write(".higpertext/profiles/team.toml", text).write(ENVIRONMENT, r#"{"active_profile": "team"}"#);
}

/// Each audit record's action and outcome, oldest first.
fn audit_actions(project: &Scratch) -> Vec<String> {
    let database = rusqlite::Connection::open(project.data_home().join("state.db")).unwrap();
    let mut query = database.prepare("SELECT action || ' ' || outcome FROM audit ORDER BY id").unwrap();
    query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}
