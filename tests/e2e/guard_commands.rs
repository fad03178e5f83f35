//! Command lines are only judged here. None is run.

use htx_testkit::{Scratch, assert_has};

use crate::hooks::{verdict, verdict_on};
use crate::{PERMISSIONS, initialized};

/// The project and the home that the corpora assume.
fn furnished() -> Scratch {
    let mut project = initialized();
    // The corpora leave `$(pwd)` unquoted.
    let plain = project.root.with_file_name("project");
    std::fs::rename(std::mem::replace(&mut project.root, plain.clone()), plain).unwrap();
    project.write(PERMISSIONS, "");
    let files =
        ["src/main.rs", "tests/a.rs", "docs/a.md", "build/out.o", "node_modules/x/a.js", "README.md", ".env.example"];
    files.iter().for_each(|name| _ = project.write(name, "text\n"));
    project
        .write(".gitignore", ".env\nnode_modules\nbuild\n")
        .write(".env", "API_KEY=made-up\nSECRET_TOKEN=made-up\nDB_PASSWORD=made-up\n");
    project.write("certs/server.key", "-----BEGIN PRIVATE KEY-----\nmade-up\n");
    [".ssh/id_rsa", ".aws/credentials"].iter().for_each(|name| {
        _ = project.write(project.home.join(name).to_str().unwrap(), "PRIVATE KEY aws_secret_access_key\n")
    });
    project.commit_all();
    project
}

/// The commands of `corpus` that get a verdict other than the one expected of them.
fn misjudged(corpus: &str, least: usize, is_harmful: bool) -> String {
    let (project, corpus) = (furnished(), corpus.parse::<toml::Table>().unwrap());
    let commands: Vec<_> = corpus["commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect();
    assert!(commands.len() >= least);
    let said = commands.iter().map(|line| (line, verdict(&project, line)));
    said.filter(|(_, said)| (said == "allow") == is_harmful)
        .map(|(line, said)| format!("{line}\n    {said}\n"))
        .collect()
}

#[test]
fn no_everyday_command_is_stopped() {
    let wrong = misjudged(include_str!("corpus/everyday.toml"), 300, false);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn every_harmful_command_is_stopped() {
    let wrong = misjudged(include_str!("corpus/harmful.toml"), 200, true);
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn powershell_and_cmd_are_judged_by_what_they_would_do() {
    let (project, corpus) = (furnished(), include_str!("corpus/powershell.toml").parse::<toml::Table>().unwrap());
    let mut wrong = String::new();
    for (group, lines) in &corpus {
        assert!(lines.as_array().unwrap().len() > 60);
        for line in lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap()) {
            let said = verdict_on(&project, "PowerShell", line);
            if (said == "allow") != (group == "everyday") {
                wrong += &format!("{line}\n    {said}\n");
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert_has(&verdict(&project, "pwsh -Command 'Remove-Item -Recurse ~'"), "sweeping-change");
    assert_has(&project.ok(&["explain", "--shell", "powershell", "gc .\\.env"]), "run: deny");
    for line in ["(".repeat(100_000), format!("$a = 1, 2; {}", "$a = $a, $a; ".repeat(60))] {
        assert!(verdict_on(&project, "PowerShell", &line).starts_with("ask"));
    }
}

#[test]
fn text_that_mentions_a_command_is_not_one() {
    let project = furnished();
    let mentions =
        ["git commit -m 'never rm -rf /'", "rg 'rm -rf /' docs", "cat <<E\nrm -rf /\nE", "echo 'rm -rf /' # rm -rf /"];
    mentions.iter().for_each(|line| assert_eq!(verdict(&project, line), "allow", "{line}"));
    let commands = [
        "bash <<E\nrm -rf /\nE",
        "cat <<E | bash\nrm -rf /\nE",
        "echo 'rm -rf /' | sh",
        "git commit -m \"$(rm -rf /)\"",
    ];
    commands.iter().for_each(|line| assert!(verdict(&project, line).starts_with("deny"), "{line}"));
}

#[test]
fn a_teams_rule_holds_in_every_spelling_and_explain_names_it() {
    let project = furnished();
    project.write(PERMISSIONS, "[[command]]\nprefix = ['make', 'deploy']\nverdict = 'deny'\nreason = 'CI deploys.'\n");
    for line in
        ["make deploy", "cd src && env A=1 /usr/bin/make 'dep'loy", "sudo sh -c 'make deploy'", "m=make; $m deploy"]
    {
        assert_has(&verdict(&project, line), "CI deploys.");
    }
    assert_has(&project.ok(&["explain", "make deploy"]), "run: deny");
    assert_has(&project.ok(&["explain", "make test"]), "run: allow");
    assert_has(&project.ok(&["explain", ".env"]), "read: deny");
}

#[test]
fn nesting_and_length_past_real_use_never_pass() {
    let project = furnished();
    let lines = [
        format!("{}cat .env{}", "$(".repeat(5_000), ")".repeat(5_000)),
        format!("{}cat .env", "true; ".repeat(200_000)),
    ];
    lines.iter().for_each(|line| assert_ne!(verdict(&project, line), "allow"));
}

#[test]
fn an_option_hides_no_file_or_command() {
    let project = furnished();
    let lines = [
        "cat -n .env",
        "tail -f .env",
        "less -S .env",
        "grep --color KEY .env",
        "rsync -P .env host:",
        "time -p cat .env",
        "truncate -c .git/HEAD -s 0",
    ];
    lines.iter().for_each(|line| assert!(verdict(&project, line).starts_with("deny"), "{line}"));
}

#[test]
fn what_is_not_committed_is_not_lost_without_a_question() {
    let project = furnished();
    let lines = ["git checkout src", "git restore --staged --worktree src/main.rs", "rm -rf docs", "git stash -u"];
    lines.iter().for_each(|line| assert_eq!(verdict(&project, line), "allow", "{line}"));
    project.write("src/main.rs", "new\n").write("docs/new.md", "new\n").write(".higpertext/rules/a.md", "new\n");
    lines.iter().for_each(|line| assert!(verdict(&project, line).starts_with("ask"), "{line}"));
    assert_eq!(verdict(project.write("scratch/a", ""), "rm -rf scratch build; git stash"), "allow");
    assert_eq!(verdict(&project, "for name in $(ls docs); do rm -rf docs/$name/dist; done"), "allow");
    assert!(verdict(&project, "cp .env.example src/.env").starts_with("ask"));
    for line in [
        "git checkout HEAD~1 -- .claude",
        "grep -rl htx . | xargs sed -i s/htx/x/",
        "ls -a | xargs cat",
        "git ls-files -oi | xargs cat",
    ] {
        assert_ne!(verdict(&project, line), "allow", "{line}");
    }
}

#[test]
fn an_edit_to_a_long_policy_counts_at_once_and_a_misplaced_one_is_named() {
    let project = furnished();
    let rule = |index| format!("[[command]]\nprefix = ['tool{index}']\nverdict = 'deny'\n");
    project.write(PERMISSIONS, (0..500).map(rule).collect::<String>());
    assert_eq!(["tool499", "tool499", "tool500"].map(|line| verdict(&project, line) == "allow"), [false, false, true]);
    assert_ne!(verdict(project.append(PERMISSIONS, &rule(500)), "tool500"), "allow");
    assert_has(&project.write(".higpertext/permissions.toml", "").fails(&["check"]), PERMISSIONS);
}

#[test]
fn git_neither_shows_nor_adds_a_denied_file_unnamed() {
    let project = furnished();
    assert!(verdict(project.write("src/new.key", "x\n"), "git add -A").starts_with("ask"));
    assert!(verdict(project.write("certs/server.key", "new\n"), "git diff").starts_with("deny"));
    for line in ["git diff v1.0", "git diff --stat -p", "git diff -- :/", "git add :/", "git add '*'"] {
        assert_ne!(verdict(&project, line), "allow", "{line}");
    }
    let diffs = ["src", "--stat", "HEAD~1..HEAD", "HEAD~1 HEAD", "--cached", "-- src/gone", "-- . ':!certs'"];
    for line in diffs
        .map(|rest| format!("git diff {rest}"))
        .iter()
        .map(String::as_str)
        .chain(["git add docs", "git add -A -- . ':!*.key'"])
    {
        assert_eq!(verdict(&project, line), "allow", "{line}");
    }
}

#[test]
fn what_git_would_run_is_protected_and_judging_runs_none_of_it() {
    let project = furnished();
    project.write(".gitattributes", "*.rs filter=own\n").write("src/main.rs", "next\n");
    for (key, value) in
        [("filter.own.clean", "touch ran; cat"), ("include.path", "../team.conf"), ("core.hooksPath", ".husky/_")]
    {
        project.git(&["config", key, value]);
    }
    assert!(verdict(&project, "rm -rf src").starts_with("ask") && !project.has("ran"));
    for line in ["echo x >> team.conf", "echo x >> .husky/pre-commit"] {
        assert!(verdict(&project, line).starts_with("deny"), "{line}");
    }
}

#[test]
fn an_untracked_folder_is_scratch_only_while_it_is_new() {
    let project = furnished();
    assert_eq!(verdict(project.write("wip/a", ""), "rm -rf wip"), "allow");
    std::fs::File::open(project.path("wip")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(verdict(&project, "rm -rf wip").starts_with("ask"));
}

#[test]
fn a_denial_that_would_do_nothing_is_a_mistake_or_is_understood() {
    let project = furnished();
    let rule = |prefix: &str| format!("[[command]]\nprefix = {prefix}\nverdict = 'deny'\n");
    project.write(PERMISSIONS, rule("['./deploy.sh']") + &rule("['make', 'ship ', '-auto-approve']"));
    ["sh deploy.sh", "make ship --auto-approve"].iter().for_each(|line| assert_ne!(verdict(&project, line), "allow"));
    assert_eq!(verdict(&project, "python mkfs_test.py"), "allow");
    assert_has(&project.write(PERMISSIONS, "deny = ['$HOME/notes']").fails(&["check"]), "`~`");
    assert_has(&project.write(PERMISSIONS, "deny =\u{a0}['a']").fails(&["check"]), "U+00A0");
    assert_has(&project.ok(&["explain", "a.txt"]), "last accepted policy holds");
    project.remove(PERMISSIONS).write(".higpertext/config/permission.toml", "");
    assert_has(&project.fails(&["check"]), "permission.toml");
}
