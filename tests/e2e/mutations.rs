//! Damaged copies of real files, through the real binary. Each gives an answer or an error, and never a crash.
//! `MUTATIONS=N` tries N of each, and `SEED` others.

use htx_testkit::Scratch;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

const PIECES: [&str; 24] = [
    "\"",
    "'",
    "\n",
    "\r",
    ",",
    ";",
    "{",
    "}",
    "[",
    "]",
    "(",
    "<",
    "$(",
    "\\",
    "é",
    "\u{feff}",
    "💥",
    "-1",
    "0",
    "---\n",
    "99999999999999999999",
    "1e999",
    ":",
    " ",
];

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |value| value.parse().unwrap())
}

fn mutants(original: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[setting("SEED", 0) as u8; 32]);
    (0..setting("MUTATIONS", 8)).map(move |_| {
        let (mut bytes, mut below) = (original.to_vec(), |end: usize| random.next_u64() as usize % end.max(1));
        for _ in 0..=below(4) {
            // Headers and footers decide how the rest is read.
            let start =
                [below(bytes.len()), below(bytes.len().min(200)), bytes.len() - below(bytes.len().min(200))][below(3)];
            let (end, other) = (bytes.len().min(start + below(12)), below(bytes.len()));
            let new = match below(5) {
                0 => Vec::new(),
                1 => (start..end).map(|_| [0, 0xff, 0x7f, below(256) as u8][below(4)]).collect(),
                2 => bytes[other..bytes.len().min(other + 40)].to_vec(),
                _ => PIECES[below(PIECES.len())].into(),
            };
            bytes.splice(start..end, new);
        }
        bytes
    })
}

#[track_caller]
fn assert_no_crash(said: &str, input: &[u8]) {
    let is_crash =
        ["panicked", "bug of its own", "it crashed", "parser gave up"].iter().any(|sign| said.contains(sign));
    assert!(!is_crash, "{said}\n{}", input[..input.len().min(2_000)].escape_ascii());
}

fn try_file(project: &Scratch, file: &str, tool: &str, arguments: Value) {
    let (original, mut client) = (std::fs::read(project.path(file)).unwrap(), project.mcp());
    client.data(tool, arguments.clone());
    for bytes in mutants(&original) {
        project.write(file, &bytes);
        assert_no_crash(&format!("{file}: {}", client.call(tool, arguments.clone())), &bytes);
    }
}

#[test]
fn research_data() {
    let project = crate::with_every_tool(crate::project());
    project.add_research_data();
    project.write("data/a.csv", "Report\n\nday;price;at\n31.01.24;1.234,5;3 Feb 2024 1:02 PM\n01.02.24;-2;2024-02-03T01:02:03+02:00\nTotal;1;\n");
    let tables = ["a.csv", "sales.jsonl", "kinds.parquet", "sales.xlsx"].map(|name| (name, "table_stats"));
    let arrays =
        ["one.npy", "shard-0.safetensors", "legacy.pt", "arrays.pkl", "types.pt"].map(|name| (name, "checkpoint_info"));
    for (name, tool) in
        tables.into_iter().chain(arrays).chain([("paper.pdf", "pdf_read"), ("floats.tiff", "image_info")])
    {
        try_file(&project, &format!("data/{name}"), tool, json!({"path": format!("data/{name}")}));
    }
}

#[test]
fn sources_reports_and_traces() {
    let project = crate::with_every_tool(crate::project());
    project.write("a.rs", include_str!("samples/shop.rs")).write("a.md", "# One\n\ntext\n## Two\n```\n# no\n```\n");
    project.write(
        "pod.yaml",
        "kind: Pod\nmetadata: {name: a}\nspec:\n  containers:\n  - name: a # b\n    image: 'c'\n---\nkind: Role\n",
    );
    project.write("lint.txt", "a.rs:2:8: F401 unused\nerror[E1]: no\n --> a.rs:3:1\nTraceback:\n  File \"a.rs\", line 2, in f\n    at f (a.rs:1:2)\n");
    try_file(&project, "lint.txt", "common-error-context-locator", json!({"error_file": "lint.txt"}));
    try_file(&project, "lint.txt", "common-quality-resolver", json!({"report": "lint.txt"}));
    try_file(&project, "pod.yaml", "security-k8s-auditor", json!({}));
    ["a.rs", "a.md"]
        .iter()
        .for_each(|file| try_file(&project, file, "common-code-skeletonizer", json!({"path": file})));
}

#[test]
fn configuration_and_native_files() {
    let project = crate::repository();
    project.write(".higpertext/rules/a.md", "---\npaths: [src/**]\ndescription: a: b\n---\nBe brief.\n");
    project
        .write(crate::PERMISSIONS, "deny = ['a/{b,c}/**']\n[[command]]\nprefix = ['a', '-b']\nverdict = 'ask'\n")
        .ok(&["init"]);
    for file in [
        ".higpertext/rules/a.md",
        crate::PERMISSIONS,
        ".higpertext/render.lock",
        ".claude/settings.json",
        ".codex/config.toml",
        "AGENTS.md",
    ] {
        let original = project.read(file);
        for (round, bytes) in mutants(original.as_bytes()).enumerate() {
            let command: &[&str] =
                [&["render", "--diff", "--force"][..], &["clean", "--diff"], &["import", "--diff"]][round % 3];
            let printed = project.write(file, &bytes).htx(command);
            assert!(printed.status < 2, "{printed:?}");
            assert_no_crash(&printed.stderr, &bytes);
        }
        project.write(file, original);
    }
}

#[test]
fn command_lines() {
    let project = crate::initialized();
    let bash = "for f in $(ls *.{a,b}); do cat <<E | sh -c \"${x:-$'\\x41'}\" >\"$f\"\n`a`\nE\ndone; find . -name 'a' -exec rm {} + ; xargs -I{} tar -Cx a";
    let powershell = "foreach ($f in gci -r *.a,b\\*) { ri -Path:$f.FullName -fo > \"$($a[0]) b\" }; [IO.File]::Copy('a',\"b\"); cmd /c \"if exist %A% (ren a b)\"; pwsh -e AA==";
    for (tool, line) in [("Bash", bash), ("PowerShell", powershell)] {
        for bytes in mutants(line.as_bytes()) {
            assert_no_crash(&crate::hooks::verdict_on(&project, tool, &String::from_utf8_lossy(&bytes)), &bytes);
        }
    }
}

#[test]
fn patches() {
    let project = crate::repository();
    let mut client = project.with_a_bug().mcp();
    client.data("agent_task_create", htx_testkit::tasks::goal("Fix the tax"));
    client.data("agent_workspace_create", json!({"task_id": "t1"}));
    let patch = "diff --git a/src/tax.sh b/src/tax.sh\n--- a/src/tax.sh\n+++ b/src/tax.sh\n@@ -1,2 +1,3 @@\n tax() {\n+  # a\n   echo $(($1 / 5))\n--- /dev/null\n+++ \"b/n w\"\n@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n";
    client.data("agent_patch_apply", json!({"task_id": "t1", "patch": patch}));
    for bytes in mutants(patch.as_bytes()) {
        let result =
            client.call("agent_patch_apply", json!({"task_id": "t1", "patch": String::from_utf8_lossy(&bytes)}));
        assert_no_crash(&result.to_string(), &bytes);
    }
}
