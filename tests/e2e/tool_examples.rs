//! Every example in `spec/tools`, through both doors.

use htx_testkit::examples::task_words;
use htx_testkit::{Scratch, assert_has};
use serde_json::{Value, json};

fn shop() -> Scratch {
    let shop = crate::repository();
    shop.as_the_shop().with_the_shops_changes();
    shop
}

#[test]
fn every_example_shows_what_it_says() {
    let families = htx_spec::builtin::families(&htx_spec::builtin::files()).unwrap();
    let in_order = [shop(), shop()];
    for tool in families.values().flat_map(|family| &family.tools) {
        for example in &tool.examples {
            let words = task_words(&tool.id, &json!(example.arguments));
            let fresh = (!tool.id.starts_with("agent_")).then(|| [shop(), shop()]);
            let [by_cli, by_mcp] = fresh.as_ref().unwrap_or(&in_order);
            if example.arguments.get("path").and_then(Value::as_str).is_some_and(|path| path.starts_with("data/")) {
                [by_cli, by_mcp].into_iter().for_each(Scratch::add_research_data);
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
