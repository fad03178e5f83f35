//! Every example in `spec/tools`, through both doors.

use htx_testkit::{Scratch, assert_has};
use serde_json::{Value, json};

/// The project that the examples speak of.
fn shop() -> Scratch {
    let shop = crate::repository();
    shop.write("README.md", "# Shop\n")
        .write("src/cart.py", "\"\"\"The cart.\"\"\"\nimport math\n\ndef total_price(items):\n    return sum(items)\n\ndef tax(price):\n    return math.ceil(price / 5)\n")
        .write("tests/test_cart.py", "assert total_price([1]) == 1\n");
    shop.write("lint.txt", "src/cart.py:2:8: F401 unused import\n");
    shop.write(
        "deploy.yaml",
        "kind: Pod\nmetadata:\n  name: shop\nspec:\n  hostPID: true\n  containers: [{name: app}]\n",
    );
    shop.write(crate::EXECUTION, "allow = ['git']").write("draft.md", "A draft.\n");
    shop.write(htx_testkit::tasks::VERIFICATION, "profiles.unit.commands = [['true']]");
    let shop = crate::with_every_tool(shop);
    shop.ok(&["task", "file_trash", "--path", "draft.md"]);
    shop.ok(&["init"]);
    shop.commit_all().append("README.md", "Prices are in cents.\n").write("server.log", "started\nserving\nstopped\n");
    shop
}

pub fn flag_value(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[test]
fn every_example_shows_what_it_says() {
    let families = htx_spec::builtin::families(&htx_spec::builtin::files()).unwrap();
    let in_order = [shop(), shop()];
    for tool in families.values().flat_map(|family| &family.tools) {
        for example in &tool.examples {
            let flags = example.arguments.iter().map(|(name, value)| format!("--{name}={}", flag_value(value)));
            let words: Vec<String> = ["task".to_owned(), tool.id.clone()].into_iter().chain(flags).collect();
            let fresh = (!tool.id.starts_with("agent_")).then(|| [shop(), shop()]);
            let [by_cli, by_mcp] = fresh.as_ref().unwrap_or(&in_order);
            if example.arguments.get("path").and_then(Value::as_str).is_some_and(|path| path.starts_with("data/")) {
                [by_cli, by_mcp].into_iter().for_each(crate::readers::add_files);
            }
            let by_cli =
                by_cli.htx(&words.iter().map(String::as_str).collect::<Vec<_>>()).exits(example.finds_faults.into());
            let by_mcp = by_mcp.mcp().text(&tool.mcp_name(), json!(example.arguments));
            assert!(!example.shows.is_empty(), "{} expects nothing", example.title);
            for expected in &example.shows {
                assert_has(&by_cli, expected);
                assert_has(&by_mcp, expected);
            }
        }
    }
}
