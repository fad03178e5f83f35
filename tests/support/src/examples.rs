//! The project that the tools' examples speak of.

use serde_json::Value;

use crate::Scratch;

impl Scratch {
    /// Commits it, with every tool and no question.
    pub fn as_the_shop(&self) -> &Self {
        self.write("README.md", "# Shop\n")
            .write("src/cart.py", "\"\"\"The cart.\"\"\"\nimport math\n\ndef total_price(items):\n    return sum(items)\n\ndef tax(price):\n    return math.ceil(price / 5)\n")
            .write("tests/test_cart.py", "assert total_price([1]) == 1\n")
            .write("lint.txt", "src/cart.py:2:8: F401 unused import\n")
            .write("deploy.yaml", "kind: Pod\nmetadata:\n  name: shop\nspec:\n  hostPID: true\n  containers: [{name: app}]\n")
            .write(".higpertext/config/execution.toml", "allow = ['git']")
            .write(crate::tasks::VERIFICATION, "profiles.unit.commands = [['true']]")
            .write(".higpertext/profiles/team.toml", "extends = ['full']\nno_confirm = ['*']")
            .write(".higpertext/config/environment.json", r#"{"active_profile": "team"}"#);
        self.ok(&["trust", "--yes"]);
        self.ok(&["init"]);
        self.commit_all()
    }

    /// What is not committed, or is in the trash.
    pub fn with_the_shops_changes(&self) {
        self.write("draft.md", "A draft.\n").ok(&["task", "file_trash", "--path", "draft.md"]);
        self.append("README.md", "Prices are in cents.\n").write("server.log", "started\nserving\nstopped\n");
    }

    /// Copies the readers' test files to `data/`.
    pub fn add_research_data(&self) {
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../e2e/readers/files")).unwrap().flatten() {
            self.write(&format!("data/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
        }
    }
}

/// The arguments of `htx` that call `tool`.
pub fn task_words(tool: &str, arguments: &Value) -> Vec<String> {
    let flag = |(name, value): (&String, &Value)| {
        format!("--{name}={}", value.as_str().map_or(value.to_string(), str::to_owned))
    };
    ["task".to_owned(), tool.to_owned()].into_iter().chain(arguments.as_object().unwrap().iter().map(flag)).collect()
}
