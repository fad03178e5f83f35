//! Searching and listing the large corpus.

use serde_json::json;

use crate::{in_corpus, millis, output, race, report};

pub fn run() {
    let corpus = in_corpus();
    let mut client = corpus.mcp();
    for (name, pattern, is_regex) in [
        ("a rare word", "sched_core_balance", false),
        ("a common word", "return", false),
        ("a regex", r"spin_\w+_irq\(&", true),
    ] {
        let mut ripgrep = corpus.command("rg");
        ripgrep
            .args(["--hidden", "-g", "!.git", "--max-filesize", "1M", "-ic"])
            .args((!is_regex).then_some("-F"))
            .args([pattern, "."]);
        let counts = output(&mut ripgrep).stdout;
        // Ours also skips denied files, of which the corpus has a few.
        let counted = counts.lines().map(|line| line.rsplit_once(':').unwrap());
        let total: u64 =
            counted.filter(|(path, _)| !path.ends_with(".pem")).map(|(_, count)| count.parse::<u64>().unwrap()).sum();
        let mut peer = || millis(|| output(&mut ripgrep)).0;
        let by_mcp = || {
            let (time, data) =
                millis(|| client.data("common-grep-search", json!({"pattern": pattern, "regex": is_regex})));
            assert_eq!(data["total_matches"], total);
            time
        };
        report(&format!("Search Linux for {name}, MCP"), "ripgrep", race(9, by_mcp, &mut peer), "ms");
        let by_cli = || {
            millis(|| {
                corpus.ok(&["task", "common.grep-search", "--pattern", pattern, "--regex", &is_regex.to_string()])
            })
            .0
        };
        report(&format!("Search Linux for {name}, CLI"), "ripgrep", race(9, by_cli, &mut peer), "ms");
    }
    let mut call = |tool: &str, arguments: serde_json::Value| millis(|| client.data(tool, arguments)).0;
    let git = |arguments: &[&str]| millis(|| corpus.git(arguments)).0;
    report("Status of Linux", "git", race(5, || call("git-diff", json!({})), || git(&["status", "--short"])), "ms");
    report("List Linux", "git", race(5, || call("git-ls-files", json!({"mode": "list"})), || git(&["ls-files"])), "ms");
}
