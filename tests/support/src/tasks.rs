//! A project with a bug, and the calls that take a task from there to its fix.

use serde_json::{Value, json};

use crate::Scratch;

pub const VERIFICATION: &str = ".higpertext/config/verification.toml";

impl Scratch {
    /// Commits a failing test, and trusts the `agent` profile with the verification profile `unit`.
    pub fn with_a_bug(&self) -> &Self {
        let test = ". ./src/tax.sh\n[ $(tax 60) = 10 ] || { echo \"src/tax.sh:2: error: expected 10, got $(tax 60)\"; exit 1; }\n";
        self.write("src/tax.sh", "tax() {\n  echo $(($1 / 5))\n}\n").write("tests/test_tax.sh", test);
        self.write(VERIFICATION, "[profiles.unit]\ncommands = [['sh', 'tests/test_tax.sh']]\n");
        self.ok(&["init", "--profile", "agent"]);
        self.ok(&["trust", "--yes"]);
        self.commit_all()
    }
}

pub fn goal(goal: &str) -> Value {
    json!({"goal": goal, "acceptance": ["The tax is a sixth"]})
}

/// Each call that follows `agent_task_create`, up to the commit.
pub fn fixing(id: &str) -> [(&'static str, Value); 5] {
    let edit = json!({"op": "edit", "path": "src/tax.sh", "old": "/ 5", "new": "/ 6"});
    let verdict = json!({"criterion": "1", "verdict": "pass", "evidence": "tests/test_tax.sh"});
    [
        ("agent_workspace_create", json!({"task_id": id})),
        ("agent_patch_apply", json!({"task_id": id, "edits": [edit]})),
        ("agent_verify", json!({"task_id": id})),
        ("agent_review", json!({"task_id": id, "verdicts": [verdict]})),
        ("agent_task_complete", json!({"task_id": id})),
    ]
}
