//! How often a commit's subject leads to the files that it changed, in the tree as it was before it.

use std::collections::HashMap;

use htx_testkit::{Mcp, Scratch};
use serde_json::{Value, json};

use crate::{HTX, corpus, median, millis, report_alone};

const COMMITS: usize = 100;
const MOST_CHANGED: usize = 5;

fn paths(records: &Value) -> Vec<String> {
    records.as_array().unwrap().iter().map(|record| record["path"].as_str().unwrap().to_owned()).collect()
}

/// By the lines that have any of the subject's words, and by how many of the words a file has.
fn by_keywords(project: &Scratch, subject: &str) -> [Vec<String>; 2] {
    let subject = subject.to_lowercase();
    let words = subject.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words: std::collections::BTreeSet<_> =
        words.filter(|word| word.len() > 2 && !htx_core::text::is_stop_word(word)).collect();
    let counts = |pattern: &str| {
        let found =
            crate::output(project.command("rg").args(["--hidden", "-g", "!.git", "-ic", "--", pattern, "."])).stdout;
        found
            .lines()
            .filter_map(|line| {
                line[2..].rsplit_once(':').map(|(path, count)| (path.to_owned(), count.parse().unwrap()))
            })
            .collect::<Vec<(_, usize)>>()
    };
    let (mut lines, mut having) =
        (counts(&Vec::from_iter(words.iter().copied()).join("|")), HashMap::<_, usize>::new());
    words.iter().flat_map(|word| counts(word)).for_each(|(path, _)| *having.entry(path).or_default() += 1);
    lines.sort_by(|left, right| right.1.cmp(&left.1).then(left.0.cmp(&right.0)));
    let by_lines: Vec<_> = lines.into_iter().map(|(path, _)| path).collect();
    let mut by_words = by_lines.clone();
    by_words.sort_by_key(|path| std::cmp::Reverse(having.get(path)));
    [by_lines, by_words]
}

fn measure(project: &Scratch, client: &mut Mcp, name: &str) {
    let (mut recalls, mut times) = ([0.0; 3], Vec::new());
    let log = project.git(&[
        "log",
        "origin/HEAD",
        "--no-merges",
        "-2000",
        "--format=%x00%H%x01%an%x01%s",
        "--name-only",
        "--diff-filter=M",
    ]);
    let commits =
        log.split('\0').skip(1).map(|commit| commit.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>());
    let is_by_a_person =
        |lines: &Vec<&str>| (2..=MOST_CHANGED + 1).contains(&lines.len()) && !lines[0].contains("[bot]");
    for lines in commits.filter(is_by_a_person).take(COMMITS) {
        let [commit, _, subject] = lines[0].split('\x01').collect::<Vec<_>>()[..] else { panic!("{lines:?}") };
        project.git(&["checkout", "-qf", &format!("{commit}~")]);
        let (time, ours) =
            millis(|| paths(&client.data("common-semantic-search", json!({"query": subject}))["results"]));
        let [by_lines, by_words] = by_keywords(project, subject);
        for (recall, found) in recalls.iter_mut().zip([ours, by_lines, by_words]) {
            *recall += found.iter().take(10).filter(|path| lines[1..].contains(&path.as_str())).count() as f64
                / (lines.len() - 1) as f64;
        }
        times.push(time);
    }
    assert_eq!(times.len(), COMMITS);
    let [ours, by_lines, by_words] = recalls.map(|sum| sum / COMMITS as f64);
    for (peer, theirs) in [("ripgrep, by lines", by_lines), ("ripgrep, by distinct words", by_words)] {
        println!("| Recall in the top 10, {name} | {ours:.2} | {peer} | {theirs:.2} | {:.2}x |", ours / theirs);
    }
    report_alone(&format!("Ask a question of {name}"), &format!("{:.0} ms", median(times)));
}

pub fn run() {
    for name in std::env::var("HTX_HISTORIES").expect("run tests/bench/run").split(' ') {
        let mut project = Scratch::folder(HTX);
        project.root = corpus().with_file_name("histories").join(name.rsplit('/').next().unwrap());
        project
            .write(".git/info/exclude", ".higpertext\n")
            .write(".higpertext/config/environment.json", r#"{"active_profile": "full"}"#);
        project.ok(&["trust", "--yes"]);
        measure(&project, &mut project.mcp(), name);
    }
}
