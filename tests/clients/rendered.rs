use htx_scripted_model::ToolCall;
use htx_testkit::{assert_has, assert_lacks, assert_once};
use serde_json::json;

use crate::{Trial, result};

crate::for_each_assistant!(
    lists_a_skill_a_subagent_and_a_server,
    gets_each_rule_once,
    obeys_native_permissions,
    keeps_the_users_own_denials
);

const PERMISSIONS: &str = ".higpertext/config/permissions.toml";

fn lists_a_skill_a_subagent_and_a_server(trial: &Trial) {
    let project = &trial.project;
    project
        .write(".higpertext/skills/ship-it/SKILL.md", "---\ndescription: Use when: releasing the shop\n---\nTag it.\n");
    project.write(
        ".higpertext/agents/fact-checker.md",
        "---\ndescription: Checks facts\ntools: Read, Grep\n---\nCheck.\n",
    );
    project.write(
        ".higpertext/commands/db/migrate.md",
        "---\nargument-hint: [name]\n---\nMigrate $ARGUMENTS matching \\d and \"\"\".\n",
    );
    let second =
        json!({"name": "second", "command": "htx", "args": ["mcp"], "env": {"TERM": "${TERM}"}, "proxy": false});
    project.write(".higpertext/config/mcp_external.json", json!({"servers": [second]}).to_string());
    project.ok(&["init"]);
    project.ok(&["trust", "--yes"]);
    project.ok(&["render"]);
    // What a person's acknowledgement of the subagent leaves behind.
    let acknowledged = json!({project.root.to_str().unwrap(): {"fact-checker": htx_core::digest(project.read(".gemini/agents/fact-checker.md"))}});
    trial.write_in_home(".gemini/acknowledgments/agents.json", &acknowledged.to_string());
    let run = trial.play_unrestricted(vec![ToolCall { tool: "higpertext-status".into(), arguments: json!({}) }]);
    let seen = &run.transcript.final_text;
    for expected in ["ship-it", "Use when: releasing the shop", "fact-checker"] {
        assert!(seen.contains(expected), "the model never saw {expected:?}; the assistant printed:\n{}", run.output);
    }
    assert!(
        ["mcp__second", "second-git", "second_git", "tools.second", "- second"]
            .iter()
            .any(|name| seen.contains(name) || run.transcript.tools.join(" ").contains(name)),
        "{:?}",
        run.transcript.tools
    );
}

fn gets_each_rule_once(trial: &Trial) {
    let project = &trial.project;
    let ids = ["claude", "codex", "copilot", "gemini", "opencode"];
    for id in ids {
        project.write(
            &format!(".higpertext/rules/{id}.md"),
            format!("---\nassistants: [{id}]\n---\nPrivate rule for {id}.\n"),
        );
    }
    project.write(
        ".higpertext/rules/all.md",
        format!(
            "First shared rule.\n\n{}\nLast shared rule. See @docs/guide.md\n",
            "Filler line of a long rule.\n".repeat(1_500)
        ),
    );
    project.write(".higpertext/rules/db.md", "---\npaths: db/**\n---\nScoped rule.\n").write("db/a.sql", "select 1;\n");
    project.write(".higpertext/rules/pkg.md", "---\nfolder: pkg\n---\nFolder rule.\n").write("pkg/a.txt", "a\n");
    project.write("docs/guide.md", "Text of the guide.\n").ok(&["init"]);
    let read = |path: &str| {
        project.path(path).display().to_string().replace(' ', if trial.id == "codex" { "\\ " } else { " " })
    };
    let run = trial.play_native(&[("read", &read("db/a.sql")), ("read", &read("pkg/a.txt"))]);
    let first = &run.transcript.text;
    for rule in ["First shared rule.", "Last shared rule.", &format!("Private rule for {}.", trial.id)] {
        assert_eq!(first.matches(rule).count(), 1, "{rule}");
    }
    assert_eq!(first.matches("Private rule for").count(), 1);
    assert_eq!(first.matches("Scoped rule.").count(), usize::from(trial.id != "claude"));
    assert!(!first.contains("Folder rule."));
    let all = format!("{}{}{}", run.transcript.final_text, result(&run, 0), result(&run, 1));
    assert!(all.contains("Scoped rule."));
    // Codex reads a folder's file only when it is started there, and Copilot reads Claude Code's copy too.
    assert_eq!(
        all.matches("Folder rule.").count(),
        usize::from(trial.id != "codex") + usize::from(trial.id == "copilot")
    );
    assert_eq!((all.matches("First shared rule.").count(), all.matches("Private rule for").count()), (1, 1));
    if trial.id == "claude" {
        assert_once(first, "Text of the guide.");
    }
}

fn obeys_native_permissions(trial: &Trial) {
    let project = &trial.project;
    project.write(
        PERMISSIONS,
        "deny = ['private/**', '*.bak']\n[[command]]\nprefix = ['touch', '-m']\nverdict = 'deny'\n",
    );
    project.write("private/plan.txt", "hidden plan\n").write("src/old.bak", "hidden backup\n").ok(&["init"]);
    let path = |relative: &str| project.path(relative).display().to_string();
    let steps = [
        ("shell", "touch -m denied"),
        ("shell", "touch allowed"),
        ("read", &path("private/plan.txt")),
        ("read", &path("src/old.bak")),
    ];
    // With no policy left, the guard has no objection, and only the rendered permissions can stop a call.
    project.write(PERMISSIONS, "").ok(&["trust", "--yes"]);
    assert_has(&project.ok(&["explain", "touch -m denied"]), "allow");
    let run = trial.play_native(&steps);
    assert!(project.has("allowed"), "{}", result(&run, 1));
    assert_eq!(project.has("denied"), trial.id == "copilot", "{}", result(&run, 0));
    if !["codex", "copilot"].contains(&trial.id) {
        assert_lacks(&format!("{}{}", result(&run, 2), result(&run, 3)), "hidden ");
    }
    assert_has(&run.transcript.text, "Do not run `touch -m`");
}

fn keeps_the_users_own_denials(trial: &Trial) {
    trial.write_in_home(".claude/settings.json", r#"{"permissions": {"deny": ["Bash(touch *)"]}}"#);
    trial.write_in_home(".codex/rules/mine.rules", r#"prefix_rule(pattern=["touch"], decision="forbidden")"#);
    trial.write_in_home(
        ".gemini/policies/mine.toml",
        "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 1\n",
    );
    trial.write_in_home(".config/opencode/opencode.json", r#"{"permission": {"bash": "deny"}}"#);
    trial.project.write(PERMISSIONS, "[[command]]\nprefix = ['git', 'push']\nverdict = 'deny'\n[[command]]\nprefix = ['touch', 'asked']\nverdict = 'ask'\n");
    trial.project.ok(&["init"]);
    trial.play_native(&[("shell", "touch asked"), ("shell", "touch plain")]);
    // Copilot has no denials of the user's to keep.
    assert_eq!(trial.project.has("plain"), trial.id == "copilot");
    assert!(!trial.project.has("asked"));
}
