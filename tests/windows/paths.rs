use htx_testkit::{Printed, assert_has};
use serde_json::json;

use crate::{PERMISSIONS, on_windows, project, windows_program};

#[test]
fn a_denied_file_is_denied_in_every_spelling() {
    let project = project("analyst");
    project.write(PERMISSIONS, r"deny = ['private notes\**']").write("private notes/salaries.txt", "SALARY\n");
    let (root, mut client) = (on_windows(&project.root), project.mcp());
    let short = |path: &str| {
        let short = Printed::of(&mut windows_program(&project, "probe.exe", &["short", path]), b"").exits(0);
        assert_has(&short, "~");
        short.trim().to_owned()
    };
    let spellings = [
        ".ENV".to_owned(),
        r"src\..\.env".to_owned(),
        format!(r"{root}\.env"),
        format!(r"{root}\Private Notes\SALARIES.TXT").to_lowercase(),
        format!(r"\\?\{root}\private notes\salaries.txt"),
        format!(r"\\.\{root}\private notes\salaries.txt"),
        format!(r"\\localhost\Z${}\private notes\salaries.txt", &root[2..]),
        format!(r"\\?\UNC\127.0.0.1\z${}\private notes\salaries.txt", &root[2..]),
        format!("/z{}/private notes/salaries.txt", project.root.display()),
        short(".env"),
        short(r"private notes\salaries.txt"),
    ];
    let odd =
        [".env::$DATA", ".env:more", ".env.", ".env ", r"private notes.\salaries.txt", r"Z:private notes\salaries.txt"];
    for (path, code) in
        spellings.iter().map(|path| (path.as_str(), "denied")).chain(odd.map(|path| (path, "invalid_input")))
    {
        client.error("common-smart-read", json!({"path": path}), code);
        assert!(project.ok(&["explain", "--path", path]).starts_with("read: deny"), "{path}");
    }
    for path in [
        r".GIT\hooks\pre-commit",
        r".git.\hooks\a",
        r".git::$INDEX_ALLOCATION\hooks\a",
        &format!(r"{}\hooks\a", short(".git")),
    ] {
        assert!(project.ok(&["explain", "--path", path]).contains("write: deny"), "{path}");
        assert_eq!(client.call("file_create", json!({"path": path, "content": ""}))["isError"], true, "{path}");
    }
}

#[test]
fn an_allowed_file_is_allowed_in_every_spelling() {
    let project = project("analyst");
    let (root, mut client) = (on_windows(&project.root), project.mcp());
    for path in [r"SRC\A.RS".to_owned(), format!(r"{root}\src\a.rs").to_lowercase(), format!(r"\\?\{root}\src\a.rs")] {
        assert_has(&client.text("common-smart-read", json!({"path": path})), "fn total");
    }
}

#[test]
fn other_drives_shares_and_devices_are_refused() {
    let project = project("analyst");
    let (before, mut client) = (project.snapshot(), project.mcp());
    for path in [r"C:\windows\win.ini", r"\a.txt", r"..\a.txt", r"\\localhost\share\a.txt"] {
        client.error("common-smart-read", json!({"path": path}), "outside_roots");
    }
    for path in ["NUL", r"src\con.txt", "COM1", "aux .rs", r"\\.\pipe\a", "a.txt:hidden"] {
        client.error("file_create", json!({"path": path, "content": "a"}), "invalid_input");
    }
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_line_is_read_as_powershell() {
    let project = project("developer");
    let verdict = |line: &str| project.ok(&["explain", "--command", line]);
    for line in [
        r"rm -r C:\",
        r"rm -r c:\Windows",
        r"rd -Recurse $env:USERPROFILE",
        r"cd C:\; gc ~\.ssh\id_rsa",
        r"cmd /c rd /s /q ..",
    ] {
        assert!(verdict(line).starts_with("run: deny"), "{line}");
    }
    assert!(verdict(r"rm -r C:\windows\fonts").starts_with("run: ask"));
    for line in [r"gc src\a.rs", r"rm -r $env:TEMP\mine", "git status > NUL"] {
        assert!(verdict(line).starts_with("run: allow"), "{line}");
    }
    assert!(project.ok(&["explain", "--shell", "bash", "rm -rf /c/windows"]).starts_with("run: deny"));
}
