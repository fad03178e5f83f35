//! A project with many tools of its own, and a proxied server.

use htx_testkit::{Mcp, Scratch};
use serde_json::json;

use crate::changing::timed;
use crate::serving::{PEER, peer};
use crate::{HTX, median, millis, output, race, report, report_alone};

fn with_tools(count: usize) -> Scratch {
    let project = Scratch::repository(HTX);
    for number in 0..count {
        let tool = format!(
            "[[tool]]\nid = 'team.count-{number}'\ndescription = 'Count the lines of a file.'\neffect = 'read'\nrun = ['wc', '-l', '{{path}}']\n\
             params.path = {{ type = 'path', access = 'read', required = true, description = 'The file to count.' }}\n"
        );
        project.write(&format!(".higpertext/tools/{number}.toml"), tool);
    }
    let server = json!({"name": "fs", "command": "mcp-server-filesystem", "args": ["."]});
    project.write(
        ".higpertext/config/mcp_external.json",
        json!({"servers": Vec::from_iter((count == 0).then_some(server))}).to_string(),
    );
    project.write(".higpertext/profiles/team.toml", "extends = ['full']").ok(&["init", "--profile", "team"]);
    project.ok(&["trust", "--yes"]);
    project
}

pub fn run() {
    for (count, rounds) in [(500, 15), (5_000, 3)] {
        let project = with_tools(count);
        let start = |connect: &dyn Fn() -> Mcp, least| {
            millis(|| Some(connect()).map(|mut client| (assert!(client.tools().len() > least), client))).0
        };
        let times = race(rounds, || start(&|| project.mcp(), count), || start(&|| peer(&project), 4));
        report(&format!("Spawn to `tools/list`, {count} project tools"), PEER, times, "ms");
        let by_mcp = timed(&mut project.mcp(), 30, |_| ("team-count-7", json!({"path": "AGENTS.md"})));
        let by_cli = |_| {
            millis(|| output(&mut project.htx_command(&["task", "team.count-7", "--path", "AGENTS.md"])).exits(0)).0
        };
        report_alone(
            &format!("Call one of {count} project tools: MCP; CLI"),
            &format!("{by_mcp:.0} ms; {:.0} ms", median((0..rounds).map(by_cli).collect())),
        );
    }
    let project = with_tools(0);
    let (mut ours, mut direct, path) = (project.mcp(), peer(&project), json!({"path": project.path("AGENTS.md")}));
    let times = race(
        5,
        || timed(&mut ours, 200, |_| ("external-fs-read_text_file", path.clone())),
        || timed(&mut direct, 200, |_| ("read_text_file", path.clone())),
    );
    report("Read through the proxy", "that server directly", times, "ms");
}
