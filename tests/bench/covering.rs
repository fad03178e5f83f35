//! Every tool through each door, and every command, in projects of three sizes. No peer has all of these.

use std::collections::BTreeMap;

use htx_testkit::examples::task_words;
use htx_testkit::{Printed, Scratch};
use serde_json::{Value, json};

use crate::{HTX, corpus, median, millis, output};

const ROUNDS: usize = 3;
/// Of a real repository, beside the examples' own few files.
const COPIES: [usize; 3] = [0, 1, 10];
const COMMANDS: [&str; 19] = [
    "clean",
    "undo",
    "init",
    "render",
    "render --check",
    "import --diff",
    "check",
    "doctor",
    "trust --yes",
    "approve",
    "profile list",
    "profile show",
    "explain README.md",
    "audit",
    "audit --verify",
    "agent list",
    "token list",
    "schema permissions",
    "completion bash",
];

/// By job, the milliseconds of each round in each column.
type Times = BTreeMap<String, BTreeMap<usize, Vec<f64>>>;

fn project_with(copies: usize) -> Scratch {
    let project = Scratch::repository(HTX);
    let real = corpus().with_file_name("histories/cli");
    let archive = format!("git -C '{}' archive --prefix=copy-$0/ HEAD | tar -x --exclude='*.md'", real.display());
    (0..copies).for_each(|copy| _ = output(project.command("sh").args(["-c", &archive, &copy.to_string()])).exits(0));
    project.add_research_data();
    project.commit_all();
    project.as_the_shop().git(&["tag", "start"]);
    project.with_the_shops_changes();
    project
}

fn time_tools(project: &Scratch, first_column: usize, times: &mut Times) {
    let families = htx_spec::builtin::families(&htx_spec::builtin::files()).unwrap();
    let (mut stdio, http, token, mut tasks) = (project.mcp(), project.serve(&[]), project.token(&["bench"]), 0);
    for door in (0..3).flat_map(|door| [door; ROUNDS]) {
        // A remote caller may not configure the project.
        let tools = families.values().flat_map(|family| &family.tools);
        for tool in tools.filter(|tool| door < 2 || !tool.always || !tool.can_write()) {
            for (place, example) in tool.examples.iter().enumerate() {
                let is_task = tool.id.starts_with("agent_");
                if place > 0 && !is_task {
                    continue;
                }
                let own = |found: &str| format!("t{}", tasks + found[1..].parse::<usize>().unwrap());
                let mut arguments = json!(example.arguments);
                arguments.get_mut("task_id").into_iter().for_each(|id| *id = json!(own(id.as_str().unwrap())));
                let (time, envelope): (f64, Value) = millis(|| match door {
                    0 => {
                        let mut command = project.htx_command(&[]);
                        let Printed { stdout, stderr, .. } =
                            output(command.args(task_words(&tool.id, &arguments)).arg("--json"));
                        serde_json::from_str(&stdout).unwrap_or_else(|_| panic!("{}: {stderr}", tool.id))
                    }
                    1 => stdio.call(&tool.mcp_name(), arguments.clone())["structuredContent"].take(),
                    _ => http.call(&token, &tool.mcp_name(), arguments.clone()),
                });
                assert_eq!(envelope["ok"], true, "{}: {envelope}", tool.id);
                if place == 0 {
                    times.entry(tool.id.clone()).or_default().entry(first_column + door).or_default().push(time);
                }
                if tool.can_write() && !is_task {
                    project.git(&["reset", "-q", "--hard", "start"]);
                    project.git(&["clean", "-qfd"]);
                    project.ok(&["trust", "--yes"]);
                    project.with_the_shops_changes();
                }
            }
        }
        let database = rusqlite::Connection::open(project.data_home().join("tasks.db")).unwrap();
        tasks = database.query_row("SELECT max(number) FROM tasks", [], |row| row.get::<_, i64>(0)).unwrap() as usize;
    }
}

pub fn run() {
    let mut times = Times::new();
    for (size, copies) in COPIES.into_iter().enumerate() {
        let project = project_with(copies);
        time_tools(&project, 3 * size, &mut times);
        for command in (0..ROUNDS).flat_map(|_| COMMANDS) {
            let (time, _) = millis(|| project.ok(&Vec::from_iter(command.split(' '))));
            times.entry(format!("htx {command}")).or_default().entry(3 * size).or_default().push(time);
        }
    }
    println!("\n| Milliseconds: CLI, stdio, HTTP | Small | Usual | Ten times that |\n|---|--:|--:|--:|");
    for (job, columns) in times {
        let figure =
            |times: &Vec<f64>| Some(median(times.clone())).map(|time| format!("{time:.*}", usize::from(time < 10.0)));
        let cell = |size: usize| {
            columns.range(3 * size..3 * size + 3).filter_map(|(_, times)| figure(times)).collect::<Vec<_>>().join(", ")
        };
        println!("| `{job}` | {} |", [0, 1, 2].map(cell).join(" | "));
    }
}
