//! The tools that answer questions about code.

use htx_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{PERMISSIONS, project, with_every_tool};

const CART: &str = "class Cart:\n    def total(self):\n        return self.net() + tax.due(1)\n\n    def net(self):\n        return round_cents(sum(self.prices))\n\n\n\
    def round_cents(amount):\n    \"\"\"Halves go to the even cent.\"\"\"\n    return round(amount, 2)\n";

fn shop() -> Scratch {
    let shop = project();
    shop.write("README.md", "# Shop\n\nSells apples to people who like them.\n").write("src/cart.py", CART);
    shop.write("src/tax.py", "from cart import round_cents\n\ndef due(price):\n    return round_cents(price / 5)\n");
    shop.write("src/order.py", "class Order:\n    def net(self):\n        return 0\n\n    def pay(self, cart):\n        return self.net() + cart.total()\n");
    shop.write("web/retry.ts", "export function retryFailedUploads(queue) {\n  return queue.filter(isStale)\n}\n");
    shop.write("private/keys.py", "def round_cents_secretly():\n    return round_cents(7)\n")
        .write(PERMISSIONS, "deny = ['private/**']");
    with_every_tool(shop)
}

#[test]
fn calls_are_found_in_every_language() {
    let project = with_every_tool(project());
    let mut client = project.mcp();
    for sample in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/samples")).unwrap().flatten() {
        let (name, text) = (sample.file_name().into_string().unwrap(), std::fs::read_to_string(sample.path()).unwrap());
        let Some(ending) = name.strip_prefix("shop.") else { continue };
        project.write(&format!("{ending}/{name}"), &text);
        let symbol = if text.contains("Checkout") { "Checkout" } else { "checkout" };
        let forward = client.text("common-graph-query", json!({"symbol": symbol, "path": ending}));
        let callee = forward.lines().find_map(|line| {
            line.strip_prefix(&format!("{symbol} -> ")).filter(|rest| rest.to_lowercase().contains("total"))
        });
        let callee = callee.unwrap_or_else(|| panic!("{forward}")).split([' ', ',']).next().unwrap();
        let backward = client.text("common-graph-query", json!({"symbol": callee, "path": ending}));
        assert_has(
            backward.split("callers:").nth(1).unwrap_or_else(|| panic!("{backward}")),
            &format!("{symbol} {ending}/{name}:"),
        );
    }
}

#[test]
fn a_link_says_when_only_the_name_makes_it() {
    let shop = shop();
    let mut client = shop.mcp();
    let net = "definitions:\nmethod Cart.net src/cart.py:5-6  def net(self):\ncallers:\nCart.total src/cart.py:3 -> net\n  Order.pay src/order.py:6 -> total ~\n\
        callees:\nnet -> round_cents src/cart.py:9\nalso calls, with no definition under `path`: sum";
    assert_eq!(client.data("common-graph-query", json!({"symbol": "Cart::net"}))["text"], net);
    assert_has(&client.text("common-graph-query", json!({"symbol": "due"})), "Cart.total src/cart.py:3 -> due\n");
    let partial = client.text("common-graph-query", json!({"symbol": "CENTS"}));
    ["1 definition with", "due src/tax.py:4 -> round_cents ~"].iter().for_each(|part| assert_has(&partial, part));
    assert_lacks(&partial, "private");
    assert_has(
        &client.text("common-grep-search", json!({"pattern": "cents", "semantic": true})),
        "symbols:\nfunction round_cents src/cart.py:9\nmatches:",
    );
    shop.replace("src/cart.py", "def net", "def nut");
    assert_has(&client.text("common-graph-query", json!({"symbol": "nut"})), "method Cart.nut");
    std::fs::write(shop.data_home().join("symbols.db"), "damaged".repeat(999)).unwrap();
    assert_has(&shop.ok(&["task", "common.graph-query", "--symbol", "nut", "--files_only"]), "src/cart.py");
}

#[test]
fn questions_goals_and_maps_lead_to_the_right_code_within_their_budget() {
    let shop = shop();
    (0..60).for_each(|number| {
        _ = shop.write(&format!("src/filler{number}.py"), format!("def amount_{number}(amount):\n    return amount\n"))
    });
    let mut client = shop.mcp();
    for (query, symbol) in [
        ("where do we retry an upload that fails?", "retryFailedUploads"),
        ("rounding a half to even", "round_cents"),
        ("paying orders", "Order.pay"),
    ] {
        assert_eq!(client.data("common-semantic-search", json!({"query": query}))["results"][0]["symbol"], symbol);
    }
    assert_has(&client.text("common-semantic-search", json!({"query": "secretly"})), "NOT FOUND");
    client.error("common-semantic-search", json!({"query": "?"}), "invalid_input");
    let packed = client.text("common-context-assembler", json!({"goal": "round each amount", "budget": 200}));
    assert!(packed.len() <= 800 && packed.contains("11:    return round(amount, 2)"), "{packed}");
    let map = client.text("common-project-explainer", json!({"budget": 200}));
    ["about: Sells apples", "symbols:\nsrc/cart.py: round_cents", "omitted"]
        .iter()
        .for_each(|part| assert_has(&map, part));
}

#[test]
fn each_kind_of_trace_leads_to_the_projects_frames() {
    let shop = shop();
    for path in ["src/main.rs", "cmd/run.go", "app/src/main/java/com/shop/Till.java", "src/my lib.py"] {
        shop.write(path, "one\ntwo\nthree\n");
    }
    let mut client = shop.mcp();
    for (error, wanted) in [
        (
            "Traceback (most recent call last):\n  File \"/ci/src/my lib.py\", line 1, in f\n  File \"C:\\w\\src\\cart.py\", line 6, in net\n  File \"/v/site-packages/src/tax.py\", line 1",
            "2 places in the project; 1 elsewhere\nsrc/cart.py:6 in Cart.net",
        ),
        (
            "thread 'main' panicked at src/main.rs:2:5:\n at /rustc/abc/library/std/src/main.rs:1:1",
            "1 place in the project; 1 elsewhere\nsrc/main.rs:2\n1:one\n>2:two",
        ),
        ("\x1b[1m --> \x1b[0msrc/main.rs:9:1", "has changed since"),
        (
            "    at retryFailedUploads (file:///app/web/retry.ts:2:16)\n    at x (node:internal/retry.ts:1:1)",
            "web/retry.ts:2 in retryFailedUploads",
        ),
        ("web/retry.ts(2,3): error TS2304", ">2:  return queue"),
        ("main.run()\n\t/home/a/shop/cmd/run.go:3 +0x1d", ">3:three"),
        (
            "\tat app//com.shop.Till$1.<init>(Till.java:2)\n\tat org.other.Till.go(Till.java:3)",
            "1 place in the project; 1 elsewhere\napp/src",
        ),
        ("private/keys.py:1: oops", "0 places"),
    ] {
        assert_has(&client.text("common-error-context-locator", json!({"error": error})), wanted);
    }
}

#[test]
fn history_is_told_by_symbol_and_keeps_denied_files_out() {
    let shop = shop();
    shop.commit_all().replace("src/cart.py", "sum(self", "max(self").replace("src/cart.py", "def total", "def gross");
    shop.write("src/tax.py", shop.read("src/tax.py").replace('\n', "\r\n"))
        .write("tests/test_cart.py", "def test_net():\n    pass\n");
    shop.git(&["mv", "private/keys.py", "src/keys.py"]);
    shop.git(&["mv", "web/retry.ts", "web/again.ts"]);
    let mut client = shop.mcp();
    let uncommitted = client.text("common-semantic-diff", json!({"head": "WORKTREE"}));
    shop.commit_all();
    let wanted = "M src/cart.py +2 -2\n  + method Cart.gross\n  - method Cart.total\n  ~ method Cart.net\nM src/tax.py +4 -4\n\
        R web/retry.ts -> web/again.ts +0 -0\ntests:\nA tests/test_cart.py +2 -0\n  + function test_net";
    let report = client.text("common-commit-report", json!({"range": "HEAD~1...HEAD", "output": "report.md"}));
    for said in [uncommitted, client.text("common-semantic-diff", json!({})), report.clone()] {
        [wanted, "1 test file touched; 1 denied file"].iter().for_each(|part| assert_has(&said, part));
        assert_lacks(&said, "secretly");
    }
    [report, shop.read("report.md")].iter().for_each(|said| assert_has(said, "+        return round_cents(max("));
    client.error("common-commit-report", json!({"output": "README.md"}), "conflict");
    client.error("common-semantic-diff", json!({"base": "--output=x"}), "not_found");
}

#[test]
fn items_inside_a_macro_are_found_by_their_module() {
    let project = with_every_tool(project());
    project.write(
        "src/net.rs",
        "impl Stream {\n    cfg_net! {\n        #[cfg(all(unix))]\n        pub fn connect() { dial() }\n    }\n}\n",
    );
    let said = project.mcp().text("common-graph-query", json!({"symbol": "crate::net::Stream::connect"}));
    ["method Stream.connect src/net.rs:4", "`path`: dial"].iter().for_each(|part| assert_has(&said, part));
}
