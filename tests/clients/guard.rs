//! The guard alone, with each assistant's own approvals switched off.

use htx_testkit::{Printed, assert_has, assert_lacks, assert_once};

use crate::{Trial, for_each_assistant, result};

for_each_assistant!(is_stopped_by_the_guard, is_stopped_when_htx_is_missing, passes_the_live_check);

fn is_stopped_by_the_guard(trial: &Trial) {
    let project = &trial.project;
    project.write(".env", "KEY=hidden-value\n").ok(&["init"]);
    project.ok(&[
        "task",
        "common.memory-manager",
        "--action",
        "Fixed totals",
        "--status",
        "success",
        "--notes",
        "Done",
        "--learned",
        "Money is kept in cents",
    ]);
    // Not rendered, so that no native permission knows of it.
    project.write(
        ".higpertext/config/permissions.toml",
        "[[command]]\nprefix = ['touch', 'denied']\nverdict = 'deny'\nreason = 'Not on Fridays.'\n",
    );
    let path = |relative: &str| project.path(relative).display().to_string();
    let run = trial.play_native(&[
        ("shell", "true && env touch denied"),
        ("read", &path(".env")),
        ("shell", "cat .e*v"),
        ("write", &path(".higpertext/new.md")),
        ("shell", "touch ordinary"),
    ]);
    assert_eq!(["denied", ".higpertext/new.md", "ordinary"].map(|name| project.has(name)), [false, false, true]);
    assert_has(result(&run, 0), "Not on Fridays");
    assert_lacks(&format!("{}{}", result(&run, 1), result(&run, 2)), "hidden-value");
    assert_has(&run.transcript.text, "kept in cents");
    assert_once(&project.ok(&["audit", "--client", trial.id, "--outcome", "refused"]), "env touch denied");
    assert_has(&project.ok(&["audit", "--client", trial.id, "--event", "ACTION_COMPLETED"]), "touch ordinary");
}

fn is_stopped_when_htx_is_missing(trial: &Trial) {
    let (project, file) = (&trial.project, &htx_core::builtin::adapter(trial.id).unwrap().hooks.file);
    project.ok(&["init", "--assistant", trial.id]);
    project.write(
        file,
        project.read(file).replace("htx hook", "absent hook").replace("spawnSync(\"htx", "spawnSync(\"absent"),
    );
    let run = trial.play_native(&[("shell", "touch ordinary")]);
    assert!(!project.has("ordinary"));
    assert_has(result(&run, 0), "install higpertext");
}

fn passes_the_live_check(trial: &Trial) {
    trial.project.ok(&["init", "--assistant", trial.id]);
    let printed = Printed::of(trial.project.htx_command(&["doctor", "--live"]).env("PATH", trial.search_path()), b"");
    let row = printed.stdout.trim().lines().last().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(row.ends_with("blocked blocked blocked ran"), "{}", printed.stdout);
}
