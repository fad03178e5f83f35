use htx_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::project;

const SKELETON: &str = "common-code-skeletonizer";
const READ: &str = "common-smart-read";
const EXTENSIONS: [&str; 13] = ["rs", "py", "js", "ts", "tsx", "go", "java", "c", "cpp", "cs", "rb", "php", "sh"];

fn sample(extension: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/e2e/samples/shop.{extension}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn shop() -> Scratch {
    let project = project();
    EXTENSIONS.iter().for_each(|extension| _ = project.write(&format!("src/shop.{extension}"), sample(extension)));
    project
}

#[test]
fn every_language_keeps_imports_signatures_docs_and_line_numbers() {
    let project = shop();
    let mut client = project.mcp();
    for extension in EXTENSIONS {
        let (path, source) = (format!("src/shop.{extension}"), sample(extension));
        let skeleton = client.text(SKELETON, json!({"path": path}));
        ["ledger", "sums the prices", "checkout"].iter().for_each(|kept| assert_has(&skeleton.to_lowercase(), kept));
        assert!(!skeleton.contains("hidden_detail") && !skeleton.contains("warning"), "{skeleton}");
        for (number, shown) in skeleton.lines().skip(1).map(|line| line.split_once(':').unwrap()) {
            let original = source.lines().nth(number.parse::<usize>().unwrap() - 1).unwrap();
            assert!(original.starts_with(shown.split("...").next().unwrap().trim_end()), "{path}:{number}: {shown}");
        }
        project.write("saved.txt", "").write(&path, format!("\u{feff}{}", source.replace('\n', "\r\n")));
        assert_eq!(client.text(SKELETON, json!({"path": path})), skeleton);
    }
}

#[test]
fn every_language_finds_a_method_and_lists_candidates() {
    let project = shop();
    let mut client = project.mcp();
    for extension in EXTENSIONS {
        let (path, has_types) = (format!("src/shop.{extension}"), !["c", "sh"].contains(&extension));
        let found =
            client.text(READ, json!({"path": path, "symbol": if has_types { "Cart.total" } else { "cart_total" }}));
        assert!(
            found.contains("hidden_detail")
                && found.to_lowercase().contains("sums the prices")
                && !found.contains("checkout"),
            "{found}"
        );
        if has_types {
            let candidates =
                client.text(READ, json!({"path": path, "mode": "symbol", "symbol": "total"})).to_lowercase();
            ["2 candidates", "cart.total (method)", "order.total (method)"]
                .iter()
                .for_each(|part| assert_has(&candidates, part));
        }
    }
    for (path, symbol) in [("src/shop.go", "(*Cart).total"), ("src/shop.rb", "Cart#total")] {
        assert_has(&client.text(READ, json!({"path": path, "symbol": symbol})), "hidden_detail");
    }
    assert_has(
        &client.error(READ, json!({"path": "src/shop.py", "symbol": "chekout"}), "not_found"),
        "Did you mean `checkout`?",
    );
}

#[test]
fn syntax_errors_decorators_scripts_and_markdown() {
    let project = project();
    project.write("a.py", "def broken(:\n    pass\n\n@route(\n    '/a',\n)\ndef fine():\n    return 'body'\n");
    project.write("tool", "#!/usr/bin/env bash\ngo() {\n  echo body\n}\n").write("notes.xyz", "text");
    project.write(
        "a.md",
        "---\ntitle: x\n---\n# Guide\n```sh\n# no heading\n```\n## Install\nRun it.\n\nUse\n---\nCall it.\n",
    );
    let mut client = project.mcp();
    let skeleton = client.text(SKELETON, json!({"path": "a.py"}));
    assert!(skeleton.contains("7:def fine():\n8:    ...") && skeleton.contains("did not parse"), "{skeleton}");
    assert_eq!(client.data(READ, json!({"path": "a.py", "symbol": "fine"}))["start_line"], 4);
    assert_has(&client.text(SKELETON, json!({"path": "tool"})), "2:go() { ... }");
    assert_eq!(client.data(SKELETON, json!({"path": "a.md"}))["text"], "4:# Guide\n8:## Install\n11:## Use");
    assert_eq!(client.data(READ, json!({"path": "a.md", "symbol": "install"}))["text"], "8:## Install\n9:Run it.\n10:");
    assert_has(&client.error(SKELETON, json!({"path": "notes.xyz"}), "invalid_input"), "Rust, Python");
    client.error(SKELETON, json!({"path": "absent.rs"}), "not_found");
}

#[test]
fn auto_outlines_a_large_source_and_a_folder_is_paged() {
    let project = project();
    let function = |index: usize| format!("fn job_{index}() {{\n{}}}\n", "    step();\n".repeat(20));
    (0..30)
        .for_each(|file| _ = project.write(&format!("src/f{file:02}.rs"), (0..150).map(function).collect::<String>()));
    let mut client = project.mcp();
    let data = client.data(READ, json!({"path": "src/f00.rs"}));
    assert!(data["mode"] == "skeleton" && data["text"].as_str().unwrap().ends_with("3279:fn job_149() { ... }"));
    let (mut seen, mut offset) = (String::new(), Some(1));
    while let Some(first) = offset {
        let text = client.text(SKELETON, json!({"path": "src", "offset": first}));
        offset = text.split_once("offset=").map(|(_, next)| next.trim_end_matches(']').parse().unwrap());
        seen += &text;
    }
    assert_eq!((seen.matches("== src/").count(), seen.matches("fn job_").count()), (30, 4_500));
}

#[test]
fn output_replaces_only_a_skeleton_and_a_reviewer_has_no_such_parameter() {
    let project = shop();
    project
        .write("README.md", "mine")
        .write("private/a.rs", "fn secret_name() {}")
        .write(crate::PERMISSIONS, "deny = ['private']");
    let mut client = project.mcp();
    (0..2).for_each(|_| _ = client.text(SKELETON, json!({"path": ".", "output": "out/map.txt"})));
    assert_eq!(project.read("out/map.txt").matches("\n== src/").count(), 13);
    assert_lacks(&project.read("out/map.txt"), "secret_name");
    for (output, code) in [
        ("README.md", "conflict"),
        (".git/hooks/pre-commit", "protected"),
        (".mcp.json", "protected"),
        (".higpertext/rules/a.md", "needs_confirmation"),
        ("../x", "outside_roots"),
    ] {
        client.error(SKELETON, json!({"path": "src", "output": output}), code);
    }
    let described =
        |client: &mut htx_testkit::Mcp| client.tools().into_iter().find(|tool| tool["name"] == SKELETON).unwrap();
    assert_eq!(described(&mut client)["annotations"]["readOnlyHint"], false);
    project.ok(&["profile", "load", "reviewer"]);
    assert!(described(&mut client)["inputSchema"]["properties"].get("output").is_none());
    assert!(
        client.tools().iter().all(|tool| tool["annotations"]["readOnlyHint"] == true
            || tool["name"].as_str().unwrap().starts_with("higpertext-"))
    );
    client.error(SKELETON, json!({"path": "src", "output": "other.txt"}), "not_in_profile");
    client.error("security-secret-scanner", json!({"update_baseline": true}), "not_in_profile");
}
