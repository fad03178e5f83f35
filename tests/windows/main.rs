//! `htx.exe` under Wine, and the rendered hooks under cmd and PowerShell. `tests/windows/run` prepares them.

mod doors;
mod hooks;
mod paths;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;

use htx_testkit::Scratch;

const PERMISSIONS: &str = ".higpertext/config/permissions.toml";

fn prepared() -> PathBuf {
    std::env::var_os("HTX_WINE").expect("run tests/windows/run").into()
}

/// A repository with a `.env`, set up by `htx.exe`.
fn project(profile: &str) -> Scratch {
    let project = Scratch::repository(prepared().join("htx").to_str().unwrap());
    project.write(".env", "API_KEY=made-up\n").write(".gitignore", ".env\n").write("src/a.rs", "fn total() {}\r\n");
    project.ok(&["init", "--profile", profile]);
    project
}

/// Wine's drive Z: is the root of this machine.
fn on_windows(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// Another Windows program, in the project.
fn windows_program(project: &Scratch, name: &str, arguments: &[&str]) -> Command {
    let mut command = project.htx_command(arguments);
    command.env("WINDOWS_PROGRAM", name);
    command
}
