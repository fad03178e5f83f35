//! Scanning for secrets, outlining code and answering questions, on parts of the corpus.

use htx_testkit::{Scratch, assert_has};
use serde_json::json;

use crate::{HTX, corpus, in_corpus, median, millis, output, race, report, report_alone};

/// A project that holds a copy of some of the corpus.
fn part(folders: &[&str]) -> Scratch {
    let project = Scratch::folder(HTX);
    project.write(".higpertext/config/environment.json", r#"{"active_profile": "developer"}"#);
    output(project.command("cp").arg("-r").args(folders.iter().map(|folder| corpus().join(folder))).arg(".")).exits(0);
    project
}

pub fn run() {
    secrets();
    skeletons();
    let corpus = in_corpus();
    let mut client = corpus.mcp();
    let mut ask = |_| {
        millis(|| {
            assert_has(&client.text("common-knowledge-asker", json!({"query": "How do I submit a patch?"})), "submit")
        })
        .0
    };
    report_alone("Ask Linux's documentation a question", &format!("{:.0} ms", median((0..5).map(&mut ask).collect())));
}

fn secrets() {
    for (name, folders) in [("1 MB", &["init", "ipc", "virt"][..]), ("40 MB", &["tools"])] {
        let project = part(folders);
        // Made here, so that this file holds no key.
        project.write(
            "planted.py",
            format!("key = 'sk_live_{}'\n", &htx_core::digest(name).replace('a', "R").replace('c', "z")[..24]),
        );
        let ours = || millis(|| assert_has(&project.fails(&["task", "security.secret-scanner"]), "planted.py")).0;
        let kingfisher = || {
            millis(|| {
                assert_has(
                    &output(project.command("kingfisher").args(["scan", ".", "--no-validate", "--no-update-check"]))
                        .stdout,
                    "planted.py",
                )
            })
            .0
        };
        report(&format!("Scan {name} for secrets"), "Kingfisher", race(5, ours, kingfisher), "ms");
    }
}

fn skeletons() {
    for (name, folders, target, rounds) in
        [("one file", &["kernel/fork.c"][..], "fork.c", 7), ("10 MB of C", &["kernel"], "kernel", 3)]
    {
        let project = part(folders);
        let timed = |command: &mut std::process::Command, written: &str| {
            let (time, printed) = millis(|| output(command));
            printed.exits(0);
            assert_has(&project.read(written), "copy_process(");
            project.remove(written);
            time
        };
        let ours = || {
            timed(
                &mut project.htx_command(&[
                    "task",
                    "common.code-skeletonizer",
                    "--path",
                    target,
                    "--output",
                    "ours.txt",
                ]),
                "ours.txt",
            )
        };
        let arguments = [
            "--compress",
            "--no-security-check",
            "--quiet",
            "--include",
            if target.contains('.') { target } else { "kernel/**" },
            "-o",
            "theirs.xml",
        ];
        report(
            &format!("Skeleton of {name}"),
            "repomix",
            race(rounds, ours, || timed(project.command("repomix").args(arguments), "theirs.xml")),
            "ms",
        );
    }
}
