//! Follows `docs/built-in-tool.md` in a copy of the sources. It compiles them all, so only `.ci/run` runs it.

use std::path::Path;

use htx_testkit::{Printed, Scratch, assert_has};

#[test]
fn a_built_in_tool_is_added_as_the_guide_says() {
    let (copy, sources) = (Scratch::folder(env!("CARGO_BIN_EXE_htx")), Path::new(env!("CARGO_MANIFEST_DIR")));
    for entry in ignore::Walk::new(sources).flatten().filter(|entry| entry.path().is_file()) {
        copy.write(entry.path().strip_prefix(sources).unwrap().to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    // Under another version it shares the built dependencies, and none of our own crates.
    let version = format!("[workspace.package]\nversion = \"{}", env!("CARGO_PKG_VERSION"));
    copy.replace("Cargo.toml", &version, &format!("{version}+guide"));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let inherited = std::env::vars_os().filter(|(name, _)| name != "HIGPERTEXT_HOME");
    let variables: Vec<_> = inherited.chain([("CARGO_TARGET_DIR".into(), target.into())]).collect();
    assert_has(&copy.follow_guide(include_str!("../docs/built-in-tool.md"), &variables), "--path");
    copy.write("server.log", "a\nb\nc\n").write(".higpertext/config/environment.json", r#"{"active_profile": "full"}"#);
    let built = |arguments: &[&str]| Printed::of(copy.command(target.join("debug/htx")).args(arguments), b"").exits(0);
    built(&["trust", "--yes"]);
    assert_has(&built(&["task", "common.count-lines", "--path", "server.log"]), "3 lines");
}
