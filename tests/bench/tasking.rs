//! Agent tasks: many at once, and many stored.

use htx_testkit::tasks::{fixing, goal};
use htx_testkit::{Mcp, Scratch};
use serde_json::json;

use crate::changing::timed;
use crate::{HTX, median, millis, output, report_alone};

fn fix(client: &mut Mcp, number: usize) -> String {
    let id = client.data("agent_task_create", goal(&format!("Fix {number}")))["task_id"].as_str().unwrap().to_owned();
    let states = fixing(&id).map(|(tool, arguments)| client.data(tool, arguments)["state"].take());
    assert_eq!(states[4], "completed");
    id
}

pub fn run() {
    for files in [10, 5_000] {
        let project = Scratch::repository(HTX);
        (0..files)
            .for_each(|number| _ = project.write(&format!("lib/{}/{number}.txt", number / 50), number.to_string()));
        let (project, mut client) = (project.with_a_bug(), project.mcp());
        let alone = median((0..5).map(|number| millis(|| fix(&mut client, number)).0).collect());
        let side_by_side = || {
            std::thread::scope(|threads| {
                (5..25).for_each(|number| _ = threads.spawn(move || fix(&mut project.mcp(), number)))
            })
        };
        let figure = format!("{alone:.0} ms; {:.0} ms", millis(side_by_side).0);
        report_alone(&format!("Task from goal to commit, {files} files: one; 20 side by side"), &figure);
        let (tool, id) = ("agent_task_context", client.data("agent_task_create", goal("Open"))["task_id"].take());
        fixing(id.as_str().unwrap()).into_iter().take(3).for_each(|(tool, arguments)| _ = client.data(tool, arguments));
        let copy = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
            INSERT INTO tasks (project, is_cleaned, content) SELECT project, 0, content FROM tasks, n WHERE number = 1";
        rusqlite::Connection::open(project.data_home().join("tasks.db")).unwrap().execute(copy, []).unwrap();
        let [ended, verified] =
            [json!("t5000"), id].map(|id| timed(&mut client, 200, |_| (tool, json!({"task_id": id}))));
        let list = timed(&mut client, 200, |_| ("agent_task_list", json!({})));
        let by_cli = median(
            (0..15)
                .map(|_| millis(|| output(&mut project.htx_command(&["agent", "show", "t5000"])).exits(0)).0)
                .collect(),
        );
        let figure = format!("{ended:.1} ms; {verified:.1} ms; {list:.1} ms; {by_cli:.1} ms");
        report_alone(&format!("Among 10,000 tasks, {files} files: context; of a verified task; list; CLI"), &figure);
    }
}
