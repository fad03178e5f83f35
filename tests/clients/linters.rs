//! `common.quality-resolver` on what the real linters print.

use htx_testkit::{Printed, Scratch, assert_has};
use serde_json::{Value, json};

/// Lints `source`, which has two findings, then again with a line put before them, then with one of them fixed.
fn follow(file: &str, source: &str, fixed: &str, command: &[&str], prepare: impl Fn(&Scratch)) {
    let project = Scratch::repository(env!("CARGO_BIN_EXE_htx"));
    project.write(".higpertext/config/environment.json", r#"{"active_profile": "developer"}"#);
    prepare(&project);
    let installed = std::path::PathBuf::from(
        std::env::var_os("HTX_CLIENTS").expect("run tests/clients/run, which installs the linters"),
    );
    let program = ["linters/node_modules/.bin", "linters/python/bin"]
        .iter()
        .map(|folder| installed.join(folder).join(command[0]))
        .find(|path| path.exists());
    let tally = |source: &str| -> Value {
        let mut linter = std::process::Command::new(program.clone().unwrap_or(command[0].into()));
        linter.args(&command[1..]).current_dir(&project.write(file, source).root).env_remove("CARGO_TARGET_DIR");
        let printed = Printed::of(&mut linter, b"");
        let data = project
            .write("report", if printed.stdout.is_empty() { printed.stderr } else { printed.stdout })
            .mcp()
            .data("common-quality-resolver", json!({"report": "report"}));
        json!([data["open"], data["added"], data["resolved"]])
    };
    assert_eq!(tally(source), json!([2, 2, 0]), "{command:?}: {}", project.read("report"));
    assert_eq!(tally(&format!("\n{source}")), json!([2, 0, 0]), "{command:?}");
    assert_eq!(tally(fixed), json!([1, 0, 1]), "{command:?}");
    assert_has(&project.read("remediation_todo.md"), &format!("- [x] `{file}:2`"));
}

#[test]
fn ruff() {
    for format in ["json", "sarif", "concise", "full"] {
        follow(
            "src/a b.py",
            "import os\nimport sys\n",
            "import sys\n",
            &["ruff", "check", "--select", "F", "--output-format", format],
            |_| (),
        );
    }
}

#[test]
fn eslint() {
    for format in ["json", "stylish"] {
        let configure = |project: &Scratch| {
            _ = project.write("eslint.config.mjs", "export default [{rules: {'no-undef': 'error'}}];")
        };
        follow("src/a.js", "one();\ntwo();\n", "two();\n", &["eslint", "--format", format], configure);
    }
}

#[test]
fn clippy() {
    let (first, second) = ("pub fn a() -> u8 { return 1; }\n", "fn unused() {}\n");
    for format in ["json", "short", "human"] {
        let configure = |project: &Scratch| {
            _ = project.write("Cargo.toml", "[package]\nname = 'a'\nedition = '2024'\n[workspace]\n")
        };
        follow(
            "src/lib.rs",
            &[first, second].concat(),
            second,
            &["cargo", "clippy", "--all-targets", "--message-format", format],
            configure,
        );
    }
}
