//! Searching and listing the large corpus, with queries drawn from it at random.

use std::time::Duration;

use htx_testkit::{Mcp, Scratch, peak_memory_kb};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::{corpus, in_corpus, median, millis, output, race, report, report_alone};

const QUERIES: usize = 21;

/// The number of files and of lines that ripgrep finds, and its time.
fn ripgrep(corpus: &Scratch, pattern: &str) -> (usize, u64, f64) {
    let mut ripgrep = corpus.command("rg");
    let (time, found) =
        millis(|| output(ripgrep.args(["--hidden", "-g", "!.git", "--max-filesize", "1M", "-c", pattern, "."])));
    // Ours also skips denied files, of which the corpus has a few.
    let counts =
        found.stdout.lines().map(|line| line.rsplit_once(':').unwrap()).filter(|(path, _)| !path.ends_with(".pem"));
    (counts.clone().count(), counts.map(|(_, count)| count.parse::<u64>().unwrap()).sum(), time)
}

/// Random words of random C files, each with its ripgrep result, as far as they are `wanted`.
fn draw(
    corpus: &Scratch,
    random: &mut TestRng,
    spell: fn(&str) -> Option<String>,
    wanted: fn(usize) -> bool,
) -> Vec<(String, u64, f64)> {
    let files = corpus.git(&["ls-files", "*.c"]);
    let files: Vec<_> = files.lines().collect();
    let one = || {
        let text = std::fs::read_to_string(corpus.path(files[random.next_u32() as usize % files.len()])).ok()?;
        let words: Vec<_> =
            text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter_map(spell).collect();
        let pattern = words.get(random.next_u32() as usize % words.len().max(1))?.clone();
        let (files, lines, time) = ripgrep(corpus, &pattern);
        wanted(files).then_some((pattern, lines, time))
    };
    std::iter::repeat_with(one).flatten().take(QUERIES).collect()
}

fn search(client: &mut Mcp, pattern: &str, lines: u64) -> f64 {
    let arguments = json!({"pattern": pattern, "regex": pattern.contains('\\'), "case_sensitive": true});
    let (time, data) = millis(|| client.data("common-grep-search", arguments));
    assert_eq!(data["total_matches"], lines, "{pattern}");
    time
}

/// Waits for the builder, and gives the seconds of CPU that it took.
fn build_index(client: &mut Mcp) -> f64 {
    let stat = format!("/proc/{}/stat", client.child.id());
    client.data("common-grep-search", json!({"pattern": "start"}));
    loop {
        std::thread::sleep(Duration::from_millis(500));
        let ticks: f64 = std::fs::read_to_string(&stat)
            .unwrap()
            .split(' ')
            .skip(15)
            .take(2)
            .map(|field| field.parse::<f64>().unwrap())
            .sum();
        if ticks > 0.0 {
            return ticks / 100.0;
        }
    }
}

fn searches(corpus: &Scratch, client: &mut Mcp) {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    let rare =
        draw(corpus, &mut random, |word| (word.len() >= 6).then(|| word.to_owned()), |files| (1..=20).contains(&files));
    let blurred = |word: &str| match word.split('_').collect::<Vec<_>>()[..] {
        [first, _, .., last] if first.len() > 2 && last.len() > 2 => Some(format!(r"{first}_\w+_{last}")),
        _ => None,
    };
    let regexes = draw(corpus, &mut random, blurred, |files| (1..=200).contains(&files));
    let common = draw(corpus, &mut random, |word| (word.len() >= 4).then(|| word.to_owned()), |files| files >= 8_000);
    output(corpus.command("cindex").arg(&corpus.root)).exits(0);
    let rgx = |arguments: &[&str]| output(corpus.command("rgx").args(arguments));
    rgx(&["--server", "start"]);
    while !rgx(&["--server", "status"]).stdout.contains("ready") {
        std::thread::sleep(Duration::from_secs(1));
    }
    // It slows down a hundredfold while other programs read the tree, so it runs alone.
    let by_rgx = [&rare, &regexes]
        .map(|queries| median(queries.iter().map(|(pattern, ..)| millis(|| rgx(&["--", pattern])).0).collect()));
    rgx(&["--server", "stop"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/fff.mjs");
    let mut fff = Mcp::spawn(corpus.command("node").arg(script).arg(self::corpus().with_file_name("peers")));
    let mut by_fff =
        |pattern: &str| (fff.send(&json!([pattern, pattern.contains('\\')])), fff.receive().as_f64().unwrap()).1;
    by_fff("start");
    for (name, queries, by_rgx) in [("a rare word", &rare, by_rgx[0]), ("a regex", &regexes, by_rgx[1])] {
        let times = |(pattern, lines, _): &(String, u64, f64)| {
            let ours = search(client, pattern, *lines);
            [ours, millis(|| output(corpus.command("csearch").arg(pattern))).0, by_fff(pattern)]
        };
        // The first round warms the system's cache. No side remembers an answer.
        let all: Vec<[f64; 3]> = queries.iter().flat_map(|query| [query; 2]).map(times).skip(1).step_by(2).collect();
        let of = |side: usize| median(all.iter().map(|times| times[side]).collect());
        for (peer, theirs) in [("rgx", by_rgx), ("csearch", of(1)), ("fff", of(2))] {
            report(&format!("Search Linux for {name}, MCP"), peer, (of(0), theirs), "ms");
        }
    }
    let ours = median(common.iter().map(|(pattern, lines, _)| search(client, pattern, *lines)).collect());
    report(
        "Search Linux for a common word, MCP",
        "ripgrep",
        (ours, median(common.iter().map(|query| query.2).collect())),
        "ms",
    );
    let by_cli = |(pattern, ..): &(String, u64, f64)| {
        millis(|| corpus.ok(&["task", "common.grep-search", "--pattern", pattern])).0
    };
    report(
        "Search Linux for a rare word, CLI",
        "ripgrep",
        (median(rare.iter().map(by_cli).collect()), median(rare.iter().map(|query| query.2).collect())),
        "ms",
    );
}

pub fn run() {
    let corpus = in_corpus();
    corpus.write(".higpertext/config/environment.json", r#"{"active_profile": "full"}"#).ok(&["trust", "--yes"]);
    let mut client = corpus.mcp();
    let seconds = build_index(&mut client);
    let size = output(corpus.command("du").arg("-sm").arg(corpus.data_home().join("index"))).stdout;
    report_alone("Index Linux", &format!("{seconds:.1} s of CPU, {} MB on disk", size.split('\t').next().unwrap()));
    searches(&corpus, &mut client);
    let mut call = |tool: &str, arguments: serde_json::Value| millis(|| client.data(tool, arguments)).0;
    let (git, changed) =
        (|arguments: &[&str]| millis(|| corpus.git(arguments)).0, corpus.git(&["ls-files", "kernel/*.c"]));
    let after_edits = || {
        changed.lines().take(20).for_each(|path| _ = corpus.append(path, "\n"));
        call("git-diff", json!({}))
    };
    report("Status of Linux, 20 files just changed", "git", race(9, after_edits, || git(&["status", "--short"])), "ms");
    corpus.git(&["checkout", "-q", "kernel"]);
    report("List Linux", "git", race(9, || call("git-ls-files", json!({"mode": "list"})), || git(&["ls-files"])), "ms");
    for (name, tool, arguments) in [
        ("Callers and callees in Linux", "common-graph-query", json!({"symbol": "sched_core_balance"})),
        (
            "Ask Linux's code a question",
            "common-semantic-search",
            json!({"query": "reclaim huge pages under memory pressure"}),
        ),
        ("Map Linux", "common-project-explainer", json!({})),
    ] {
        let [first, again] = [(); 2].map(|()| call(tool, arguments.clone()));
        report_alone(&format!("{name}: first; again"), &format!("{first:.0} ms; {again:.0} ms"));
    }
    report_alone(
        "The server's peak memory after all that",
        &format!("{:.0} MB", peak_memory_kb(&client.child) / 1024.0),
    );
}
