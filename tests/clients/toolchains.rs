//! Real toolchains in the sandbox, with nothing set but the allow-list.

use htx_testkit::{Mcp, Scratch, assert_has};
use serde_json::json;

const HTX: &str = env!("CARGO_BIN_EXE_htx");

fn builds_tests_and_converts(as_user: &[&str]) {
    let project = Scratch::repository(HTX);
    project
        .write(".higpertext/config/execution.toml", "allow = ['cargo', 'pytest', 'npm', 'git', 'pandoc']")
        .write(".env", "SECRET=1")
        .write(".npmrc", "//registry.example.com/:_authToken=1")
        .write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2024'\n[dependencies]\nmemchr = '2'\n")
        .write("src/main.rs", "fn main() { println!(\"found {:?}\", memchr::memchr(b'o', b\"shop\")) }")
        .write("test_shop.py", "def test_files(tmp_path):\n    (tmp_path / 'a').write_text('a')\n")
        .write("package.json", r#"{"name": "shop", "scripts": {"test": "node --test shop.test.js"}}"#)
        .write("shop.test.js", "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 2))")
        .write("README.md", "# Shop\n");
    project.ok(&["init", "--profile", "analyst"]);
    project.ok(&["trust", "--yes"]);
    let mut server = project.command(as_user[0]);
    let home = std::env::home_dir().unwrap();
    for (variable, usual) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        server.env(variable, std::env::var_os(variable).unwrap_or_else(|| home.join(usual).into()));
    }
    let mut client = Mcp::connect(server.args(&as_user[1..]).args([HTX, "mcp"]), json!({}));
    for (command, expected) in [
        ("cargo build --offline", "Finished"),
        ("cargo run --offline", "found Some(2)"),
        ("pytest", "1 passed"),
        ("npm test", "pass 1"),
        ("pandoc README.md -o README.docx", ""),
        ("git status", "README.docx"),
    ] {
        let said = client.text("exec_command", json!({"command": command, "timeout": 300}));
        ["exited with 0", expected].iter().for_each(|part| assert_has(&said, part));
        assert!(!said.contains("warning: "), "{said}");
    }
}

#[test]
fn toolchains_work_for_whoever_runs_the_tests() {
    builds_tests_and_converts(&["env"]);
}

#[test]
fn toolchains_work_for_a_user_with_no_privilege() {
    builds_tests_and_converts(&["unshare", "--map-user=1000", "--map-group=1000"]);
}
