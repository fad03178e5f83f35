//! Tables, PDFs and checkpoints, at the usual size and at ten times that.

use std::cell::Cell;

use htx_testkit::Scratch;
use htx_testkit::examples::task_words;
use serde_json::{Value, json};

use crate::{HTX, corpus, millis, output, race, report, report_alone};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/reading.py");

/// Its name, file type, peer, the peer's job, our tool and its arguments, and the figure on which both must agree.
type Job = (&'static str, &'static str, &'static str, &'static str, &'static str, Value, fn(&Value) -> usize);

fn jobs() -> [Job; 8] {
    let rows = |data: &Value| data["rows"].as_u64().unwrap() as usize;
    let first_sum = |data: &Value| data["rows"][0][1].as_u64().unwrap() as usize;
    let sums = json!({"sql": "SELECT city, sum(units) FROM data GROUP BY 1 ORDER BY 1"});
    let pages = |data: &Value| {
        let pages = data["text"].as_str().unwrap().lines().map(|line| line.split(':').next());
        pages.collect::<std::collections::HashSet<_>>().len()
    };
    [
        ("Statistics of a million-row CSV", "csv", "DuckDB", "stats", "table_stats", json!({}), rows),
        ("Sum by group of that CSV", "csv", "DuckDB", "query", "table_query", sums.clone(), first_sum),
        ("Statistics of it as Parquet", "parquet", "DuckDB", "stats", "table_stats", json!({}), rows),
        ("Sum by group of it as Parquet", "parquet", "DuckDB", "query", "table_query", sums, first_sum),
        ("First page of a 200,000-row workbook", "xlsx", "python-calamine", "page", "table_read", json!({}), |data| {
            data["rows"].as_array().unwrap().len()
        }),
        ("Statistics of all of it", "xlsx", "python-calamine", "sheet", "table_stats", json!({}), rows),
        (
            "Search the text of a 236-page PDF",
            "pdf",
            "PyMuPDF",
            "text",
            "pdf_search",
            json!({"query": "Makevars", "limit": 999}),
            pages,
        ),
        ("List a 400 MB checkpoint", "pt", "torch.load", "load", "checkpoint_info", json!({}), |data| {
            data["text"].as_str().unwrap().lines().count()
        }),
    ]
}

pub fn run() {
    let mut project = Scratch::folder(HTX);
    project.root = corpus().with_file_name("readers");
    project.write(".higpertext/config/environment.json", r#"{"active_profile": "analyst"}"#).ok(&["trust", "--yes"]);
    let python = |arguments: &[&str]| output(project.command("python").arg(SCRIPT).args(arguments)).exits(0);
    if !project.has("made") {
        python(&["make"]);
    }
    let mut client = project.mcp();
    for (name, kind, peer, job, tool, mut arguments, figure) in jobs() {
        let (path, agreed) = (format!("1.{kind}"), Cell::new(0));
        arguments["path"] = json!(path);
        let ours = || {
            let (time, data) = millis(|| client.data(tool, arguments.clone()));
            agreed.set(figure(&data));
            time
        };
        let theirs = || {
            let printed = python(&[job, &path]);
            let words: Vec<f64> = printed.split_whitespace().take(2).map(|word| word.parse().unwrap()).collect();
            assert_eq!(words[1] as usize, agreed.get(), "{name}");
            words[0]
        };
        report(name, peer, race(5, ours, theirs), "ms");
        arguments["path"] = json!(format!("10.{kind}"));
        if project.has(&format!("10.{kind}")) {
            let mut command = project.command("/usr/bin/time");
            command.args(["-f", "%M", HTX]).args(task_words(tool, &arguments));
            output(&mut command).exits(0);
            let (time, printed) = millis(|| output(&mut command));
            let peak: f64 = printed.stderr.lines().last().unwrap().parse().unwrap();
            report_alone("The same at ten times the size, CLI", &format!("{time:.0} ms, {:.0} MB", peak / 1024.0));
        }
    }
}
