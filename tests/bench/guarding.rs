//! A whole hook process, from its start to its verdict.

use htx_testkit::{Printed, Scratch};
use serde_json::json;

use crate::{HTX, millis, race, report};

pub const MILLION_RECORDS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) \
    INSERT INTO audit SELECT id + i, at, project, door, client, session, events, action, subject, outcome, rule, micros, tokens, hash \
    FROM n, (SELECT * FROM audit ORDER BY id DESC LIMIT 1)";

fn compare(project: &Scratch, job: &str, line: &str, is_denied: bool) {
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": project.root, "tool_name": "Bash", "tool_input": {"command": line}});
    let time = |program: &str, arguments: &[&str]| {
        let (mut command, payload) = (project.command(program), payload.to_string());
        let (time, printed) = millis(|| Printed::of(command.args(arguments), payload.as_bytes()));
        assert_eq!(printed.exits(0).contains("\"deny\""), is_denied);
        time
    };
    let times =
        race(41, || time(HTX, &["hook", "claude", "PreToolUse"]), || time("cc-safety-net", &["hook", "--coding-cli"]));
    report(job, "cc-safety-net", times, "ms");
}

pub fn run() {
    let (project, everyday) = (Scratch::repository(HTX), "git status --short && cargo test 2>&1 | tail -20");
    project.ok(&["init"]);
    compare(&project, "Hook, allowed", everyday, false);
    compare(&project, "Hook, denied", "git push --force origin main", true);
    let rule =
        |index| format!("[[command]]\nprefix = ['tool{index}', 'deploy']\nverdict = 'deny'\nreason = 'CI deploys.'\n");
    project.write(".higpertext/config/permissions.toml", (0..1_000).map(rule).collect::<String>());
    rusqlite::Connection::open(project.data_home().join("state.db")).unwrap().execute_batch(MILLION_RECORDS).unwrap();
    compare(&project, "Hook, with 1,000 rules and a million audit records for htx alone", everyday, false);
}
