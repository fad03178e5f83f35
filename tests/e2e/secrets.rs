//! No test here holds a key: each is made at run time.

use htx_core::secrets::{DETECTOR, Rules};
use htx_testkit::{assert_has, assert_lacks};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::json;

use crate::{PERMISSIONS, project};

const SCAN: &str = "security-secret-scanner";

/// `example` with each generator, such as `<hex:32>`, replaced by random characters.
fn expand(example: &str, seed: u8) -> String {
    let (lower, upper, digits) = ("abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789");
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let example = example.replace("<uuid>", "<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>");
    let mut piece = |piece: &str| {
        let ((kind, length), rest) =
            piece.split_once('>').and_then(|(name, rest)| Some((name.split_once(':')?, rest)))?;
        let alphabet = match kind {
            "alnum" => [lower, upper, digits].concat(),
            "alpha" => [lower, upper].concat(),
            "lower" => [lower, digits].concat(),
            "upper" => [upper, digits].concat(),
            "digit" => digits.to_owned(),
            "hex" => [&lower[..6], digits].concat(),
            "HEX" => [&upper[..6], digits].concat(),
            "b32" => [upper, &digits[2..8]].concat(),
            "b64" => [lower, upper, digits, "+/"].concat(),
            "url" => [lower, upper, digits, "_-"].concat(),
            _ => return None,
        };
        let letters = (0..length.parse().ok()?)
            .map(|_| char::from(alphabet.as_bytes()[random.next_u32() as usize % alphabet.len()]));
        Some(letters.collect::<String>() + rest)
    };
    let mut pieces = example.split('<');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, next| text + &piece(next).unwrap_or_else(|| format!("<{next}")))
}

pub fn token(seed: u8) -> String {
    expand("ghp_<alnum:36>", seed)
}

#[test]
fn every_rule_matches_its_examples_and_passes_its_near_misses() {
    let rules = htx_spec::builtin::secret_rules(&htx_spec::builtin::files()).unwrap();
    assert!(rules.len() > 150);
    let mut wrong = Vec::new();
    for (rule, seed) in rules.iter().flat_map(|rule| (0..8).map(move |seed| (rule, seed))) {
        let fires = |example: &&String| {
            DETECTOR.matches(expand(example, seed).as_bytes(), Rules::All).iter().any(|found| found.rule.id == rule.id)
        };
        wrong.extend(
            rule.matches
                .iter()
                .filter(|example| !fires(example))
                .chain(rule.passes.iter().filter(fires))
                .map(|example| (&rule.id, example, seed)),
        );
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn findings_are_placed_masked_and_fail_ci() {
    let project = project();
    let key = expand("-----BEGIN EC PRIVATE KEY-----\n<b64:64>\n<b64:64>\n-----END EC PRIVATE KEY-----\n", 1);
    let utf16: Vec<u8> = [0xfeff]
        .into_iter()
        .chain(format!("\r\n$t = '{}'", token(2)).encode_utf16())
        .flat_map(u16::to_le_bytes)
        .collect();
    project
        .write("src/a b.py", format!("x = 1\nTOKEN = '{}'\n", token(1)))
        .write("deploy.txt", &key)
        .write("wide.ps1", utf16);
    project
        .write("allowed.py", format!("t = '{}'  # htx:allow\n", token(3)))
        .write("big.log", format!("{}{}\n", "filler line\n".repeat(400_000), token(4)));
    project
        .write(".env", token(5))
        .write(".gitignore", "*.local\n")
        .write("ignored.local", token(6))
        .write("forced.local", token(7));
    project.write("private/x.txt", token(8)).write(PERMISSIONS, "deny = ['private']").git(&[
        "add",
        "-f",
        "forced.local",
    ]);
    let said = project.fails(&["task", "security.secret-scanner", "--output-report", "report.sarif"]);
    for place in [
        "6 secrets",
        "src/a b.py:2: critical GitHub",
        "deploy.txt:2: critical Private key",
        "wide.ps1:2:",
        "big.log:400001:",
        ".env:1:",
        "forced.local:1:",
    ] {
        assert_has(&said, place);
    }
    let result = project.json("report.sarif")["runs"][0]["results"][4].clone();
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "src/a%20b.py"}, "region": {"startLine": 2}})
    );
    let by_mcp = project.mcp().call(SCAN, json!({"output_report": "report.md"}));
    assert_eq!(by_mcp["structuredContent"]["ok"], true);
    let everything = format!("{said}{by_mcp}{}{}", project.read("report.md"), project.read("report.sarif"));
    (1..9)
        .map(|seed| token(seed)[4..12].to_owned())
        .chain([key[40..50].to_owned()])
        .for_each(|part| assert_lacks(&everything, &part));
    project.ok(&["task", "security.secret-scanner", "--fail-on", "never"]);
}

#[test]
fn the_staged_change_and_the_history() {
    let project = project();
    project.write("old é.txt", format!("++ one\n{}\n", token(1))).write(".gitattributes", "* -diff\n").commit_all();
    let first = project.git(&["rev-parse", "--short", "HEAD"]);
    project
        .write("old é.txt", "clean\n")
        .commit_all()
        .write("staged.txt", format!("a\nb\n{}", token(2)))
        .git(&["add", "staged.txt"]);
    project.write("staged.txt", "clean\n");
    let mut client = project.mcp();
    assert_has(&client.text(SCAN, json!({})), "No secrets");
    assert_has(&client.text(SCAN, json!({"staged": true})), "1 secret in the staged change.\nstaged.txt:3:");
    assert_has(
        &client.text(SCAN, json!({"history": true})),
        &format!("old é.txt:2: critical GitHub personal access token: ghp_[masked] (commit {})", first.trim()),
    );
}

#[test]
fn a_baseline_needs_a_person_and_hides_only_what_it_lists() {
    let project = project();
    project.write("a.txt", token(1));
    let mut client = project.mcp();
    let refused = client.call(SCAN, json!({"update_baseline": true}));
    project.ok(&["approve", refused["structuredContent"]["data"]["approval_id"].as_str().unwrap()]);
    client.text(SCAN, json!({"update_baseline": true}));
    assert_lacks(&project.read(".higpertext/secret-baseline.json"), &token(1)[4..12]);
    assert_has(
        &project.write("a.txt", format!("moved\n{}", token(1))).ok(&["task", "security.secret-scanner"]),
        "besides 1 in the baseline",
    );
    assert_has(
        &project.append("a.txt", &format!("\n{}", token(2))).fails(&["task", "security.secret-scanner"]),
        "a.txt:3:",
    );
}

#[test]
fn answers_and_the_audit_log_are_redacted() {
    let project = project();
    let key = expand("-----BEGIN PRIVATE KEY-----\n<b64:64>\n<b64:64>\n-----END PRIVATE KEY-----", 1);
    project.write("a.py", "").commit_all().write("a.py", format!("token = '{}'\nkey = '''{key}'''\n", token(1)));
    let mut client = project.mcp();
    let calls = [
        ("common-smart-read", json!({"path": "a.py", "limit": 9})),
        ("common-grep-search", json!({"pattern": token(1)})),
        ("git-diff", json!({"detail": true})),
    ];
    for (tool, arguments) in calls {
        let answer = client.call(tool, arguments).to_string();
        assert!(
            answer.contains("token = '[masked]'")
                && !answer.contains(&token(1)[4..])
                && !answer.contains(&key[100..140]),
            "{answer}"
        );
    }
    let parts = [
        ("common-smart-read", json!({"path": "a.py", "mode": "tail", "limit": 2})),
        ("common-smart-read", json!({"path": "a.py", "offset": 4, "limit": 1, "column": 30})),
        ("common-smart-read", json!({"path": "a.py", "limit": 1, "column": 12})),
        ("common-grep-search", json!({"pattern": &key[95..99], "regex": false})),
    ];
    for (tool, arguments) in parts {
        let answer = client.text(tool, arguments);
        assert!(!answer.contains(&token(1)[10..30]) && !answer.contains(&key[130..150]), "{answer}");
    }
    let password = expand("7q<alnum:30>", 2);
    let project = crate::with_every_tool(project);
    client.text("common-truth-keeper", json!({"value": password, "action": "set", "key": "db_password"}));
    let stored: Vec<u8> = ["state.db", "state.db-wal"]
        .iter()
        .flat_map(|name| std::fs::read(project.data_home().join(name)).unwrap())
        .collect();
    assert_has(&String::from_utf8_lossy(&stored), "[masked]");
    assert!([&token(1)[4..], &password].iter().all(|secret| !String::from_utf8_lossy(&stored).contains(secret)));
}

#[test]
fn as_a_hook_it_sees_each_way_of_committing() {
    let project = project();
    project.write("a.txt", "a\n").commit_all().write("a.txt", token(1));
    project.write_script(".git/hooks/pre-commit", "#!/bin/sh\nexec htx task security.secret-scanner --staged\n");
    for way in ["-a", "a.txt"] {
        assert_has(
            &htx_testkit::Printed::of(project.command("git").args(["commit", "-m", "x", way]), b"").exits(1),
            "1 secret",
        );
    }
}

#[test]
fn a_tracked_file_is_scanned_whatever_would_ignore_it() {
    let project = project();
    project.write(".gitignore", "*.{js,map}\n").write("c.js", token(1));
    project.write("sub/.ignore", "fix\n").write("sub/fix/k.py", token(2)).commit_all();
    assert_eq!(project.mcp().data(SCAN, json!({}))["total"], 2);
    assert_eq!(project.mcp().data(SCAN, json!({"target_path": "sub"}))["total"], 1);
}

#[test]
fn no_secret_spreads_into_files_that_get_committed() {
    let project = crate::repository();
    project.write("CLAUDE.md", format!("Use {}\n", token(1))).write(".gitignore", "mine.md\n");
    assert_has(&project.ok(&["import"]), "holds a secret");
    assert_has(&project.write(".higpertext/rules/mine.md", "My own notes.\n").ok(&["init"]), "git ignores it");
    project.ok(&[
        "task",
        "common.memory-manager",
        "--action=a",
        "--status=success",
        "--notes=PGPASSWORD=hunter2 psql; mysql -u root -phunter2 and gcc -pthread -u 1:1",
    ]);
    assert_has(&format!("{:?}", project.snapshot()), "gcc -pthread -u 1:1");
    project.write(".gitignore", "rules/\n").write(".higpertext/rules/other.md", "My own notes.\n").ok(&["render"]);
    let all = format!("{:?}", project.remove("CLAUDE.md").remove(".higpertext/rules").snapshot());
    [token(1).as_str(), "My own notes", "hunter2"].iter().for_each(|secret| assert_lacks(&all, secret));
    let server =
        json!({"name": "a", "url": "https://a.example", "proxy": false, "headers": {"Authorization": token(2)}});
    assert_has(
        &project.write(crate::SERVERS, json!({"servers": [server]}).to_string()).fails(&["render"]),
        "holds a secret",
    );
}
