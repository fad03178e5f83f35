//! Real full and read-only filesystems, in a mount namespace.

use std::path::Path;

use htx_testkit::{Printed, Scratch, assert_has};

use super::lived_in;

/// Puts `$1` on a small disk of its own, spoils that with `$2`, runs the rest, and copies the outcome back.
const ON_OWN_DISK: &str = r#"set -e; folder=$1 spoil=$2 disk=$(mktemp -d) here=$PWD; shift 2
mount -t tmpfs -o size=16m none "$disk"; mkdir "$disk/a"; cp -a "$folder/." "$disk/a"; mount --bind "$disk/a" "$folder"
eval "$spoil"; cd "$here"; status=0; "$@" || status=$?
cd /; umount "$folder"; find "$folder" -mindepth 1 -delete; cp -a "$disk/a/." "$folder"; umount "$disk"; rmdir "$disk"; exit $status"#;
const FULL: &str = r#"cat /dev/zero >"$disk/filler" 2>/dev/null || true"#;
const READ_ONLY: &str = r#"mount -o remount,bind,ro "$folder""#;

fn with_disk(project: &Scratch, folder: &Path, spoil: &str, command: &[&str]) -> Printed {
    let mut unshare = project.command("unshare");
    unshare.args(["--map-root-user", "--mount", "sh", "-c", ON_OWN_DISK, "sh"]).arg(folder).args([spoil, "htx"]);
    Printed::of(unshare.args(command), b"")
}

#[test]
fn a_full_or_read_only_disk_gives_its_cause_and_changes_nothing() {
    let (project, _) = lived_in();
    let before = project.write(".higpertext/rules/new.md", "A new rule.\n").snapshot();
    let long = format!("--content={}", "more ".repeat(2_000));
    let commands: [&[&str]; 8] = [
        &["render"],
        &["undo"],
        &["task", "file_edit", "--path=README.md", "--old=Shop", "--new=Store"],
        &["task", "file_replace", "--path=README.md", &long],
        &["task", "file_append", "--path=README.md", &long],
        &["task", "file_copy", "--from=src", "--to=copy"],
        &["task", "file_restore", "--path=draft.md"],
        &["task", "common.memory-manager", "--action=a", "--status=success", "--notes=b"],
    ];
    for folder in [project.root.clone(), project.data_home()] {
        for (spoil, causes) in [(FULL, ["space", "room"]), (READ_ONLY, ["Read-only", "writable"])] {
            for command in commands {
                let said = with_disk(&project, &folder, spoil, command).exits(1);
                assert!(causes.iter().any(|cause| said.contains(cause)), "{spoil} {folder:?}: {said}");
                assert!(project.snapshot() == before, "{spoil} {folder:?} {:?}", &command[..command.len().min(2)]);
            }
        }
    }
    assert_has(
        &with_disk(&project, &project.root, READ_ONLY, &["task", "common.smart-read", "--path=README.md"]).exits(0),
        "Shop",
    );
    project.ok(&["audit", "--verify"]);
    commands[1..].iter().for_each(|command| _ = project.ok(command));
}
