//! What the sandbox adds to starting a program, and to one that makes many files.

use htx_testkit::Scratch;
use serde_json::json;

use crate::{HTX, in_corpus, millis, output, race, report_alone};

const EXECUTION: &str = ".higpertext/config/execution.toml";

fn allow_programs(project: &Scratch) {
    project
        .write(EXECUTION, "allow = ['true', 'cp']")
        .write(".higpertext/config/environment.json", r#"{"active_profile": "analyst"}"#);
    project.ok(&["trust", "--yes"]);
}

fn report_added(job: &str, (ours, bare): (f64, f64)) {
    println!("| {job} | {ours:.1} ms | no sandbox | {bare:.1} ms | +{:.1} ms |", ours - bare);
}

fn starts(project: &Scratch, name: &str) {
    allow_programs(project);
    let mut client = project.mcp();
    let mut by_mcp =
        || millis(|| assert_eq!(client.data("exec_command", json!({"command": "true"}))["exit_code"], 0)).0;
    report_alone(&format!("First sandboxed start in {name}"), &format!("{:.0} ms", by_mcp()));
    let bare = || millis(|| output(&mut project.command("true")).exits(0)).0;
    report_added(&format!("Start a program in {name}, MCP"), race(101, by_mcp, bare));
    let by_cli =
        || millis(|| output(&mut project.htx_command(&["task", "exec_command", "--command", "true"])).exits(0)).0;
    let alone =
        || millis(|| output(&mut project.htx_command(&["task", "file_info", "--path", "."])).exits(0)).0 + bare();
    report_added(&format!("Start a program in {name}, CLI"), race(41, by_cli, alone));
}

pub fn run() {
    let (project, linux) = (Scratch::repository(HTX), in_corpus());
    project.ok(&["init"]);
    starts(&project, "a small project");
    starts(&linux, "Linux");
    linux.remove(EXECUTION);

    (0..5_000).for_each(|number| _ = project.write(&format!("tree/{}/{number}", number % 50), "content"));
    let (mut client, copy) = (project.mcp(), ["cp", "-r", "tree", "copy"]);
    let emptied = |time: f64| (time, project.remove("copy")).0;
    let times = race(
        5,
        || emptied(millis(|| client.data("exec_command", json!({"command": copy}))).0),
        || emptied(millis(|| output(project.command("cp").args(&copy[1..])).exits(0)).0),
    );
    report_added("`cp -r` of 5,000 files, MCP", times);
}
