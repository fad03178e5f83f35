//! Rendering rules for the same assistants, from nothing to all files written.

use htx_testkit::{Scratch, assert_has};

use crate::{HTX, median, millis, output, race, report, report_alone};

fn body(index: usize) -> String {
    format!(
        "# Rule {index}\n\n{}Marker {index}.\n",
        "Keep each function short, and name it for what it does.\n".repeat(4)
    )
}

/// The time of one run in a fresh project that `prepare` fills, after which `written` holds the last rule.
fn time(rules: usize, prepare: impl Fn(&Scratch, usize), program: &[&str], written: &str) -> f64 {
    let project = Scratch::repository(HTX);
    (0..rules).for_each(|index| prepare(&project, index));
    let (time, printed) = millis(|| output(project.command(program[0]).args(&program[1..])));
    printed.exits(0);
    assert_has(&project.read(&written.replace("LAST", &(rules - 1).to_string())), &format!("Marker {}.", rules - 1));
    time
}

fn ours(rules: usize, is_scoped: bool) -> f64 {
    let prepare = |project: &Scratch, index: usize| {
        let header = if is_scoped { format!("---\npaths: [\"dir{index}/**\"]\n---\n") } else { String::new() };
        project.write(&format!(".higpertext/rules/r{index}.md"), header + &body(index));
        if index == 0 {
            project.write(".higpertext/config/environment.json", r#"{"active_profile": "developer"}"#);
        }
    };
    time(rules, prepare, &[HTX, "render"], if is_scoped { ".claude/rules/rLAST.md" } else { "AGENTS.md" })
}

pub fn run() {
    let for_ruler = |project: &Scratch, index: usize| {
        _ = project.write(&format!(".ruler/r{index}.md"), body(index)).write(".ruler/ruler.toml", "")
    };
    let ruler = ["ruler", "apply", "--agents", "claude,codex,copilot,gemini-cli,opencode,antigravity"];
    report("Render 10 rules", "ruler", race(9, || ours(10, false), || time(10, for_ruler, &ruler, "AGENTS.md")), "ms");
    let for_rulesync = |project: &Scratch, index: usize| {
        let header = format!("---\nroot: false\ntargets: [\"*\"]\nglobs: [\"dir{index}/**\"]\n---\n");
        project.write(&format!(".rulesync/rules/r{index}.md"), header + &body(index));
    };
    let rulesync = [
        "rulesync",
        "generate",
        "--features",
        "rules",
        "--targets",
        "claudecode,codexcli,copilot,opencode,antigravity-cli",
    ];
    report(
        "Render 500 scoped rules",
        "rulesync",
        race(5, || ours(500, true), || time(500, for_rulesync, &rulesync, ".claude/rules/rLAST.md")),
        "ms",
    );
    report_alone(
        "Render 5,000 scoped rules",
        &format!("{:.0} ms", median((0..3).map(|_| ours(5_000, true)).collect())),
    );
}
