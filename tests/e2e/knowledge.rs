//! Memory, facts and questions.

use htx_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::secrets::token;
use crate::{project, with_every_tool};

const REMEMBER: &str = "common-memory-manager";
const ASK: &str = "common-knowledge-asker";
const TRUTH: &str = "common-truth-keeper";

fn entry(action: &str, notes: &str) -> Value {
    json!({"action": action, "status": "success", "notes": notes})
}

#[test]
fn an_entry_is_one_readable_file_with_no_secret() {
    let project = project();
    let mut client = project.mcp();
    let failed = json!({"action": "Deploy: v2", "status": "failure", "notes": format!("---\nUsed {}", token(1)), "tags": "ops,ci", "action_id": "deploy-1"});
    client.error(REMEMBER, failed.clone(), "invalid_input");
    let mut explained = failed;
    explained["failure_root_cause"] = "The token had expired".into();
    assert_has(&client.text(REMEMBER, explained.clone()), "masked");
    let stored = project.read(".memory/entries/deploy-1.md");
    assert!(
        stored.starts_with("---\nformat: 1\naction_id: deploy-1\n") && stored.ends_with("---\n\n---\nUsed [masked]\n"),
        "{stored}"
    );
    client.error(REMEMBER, explained.clone(), "conflict");
    explained["action_id"] = "../up".into();
    client.error(REMEMBER, explained, "invalid_input");
    assert_has(&client.text(ASK, json!({"query": "why did deploying fail?"})), "Cause: The token had expired");
}

#[test]
fn concurrent_writers_and_branches_never_conflict() {
    let project = project();
    project.write("a", "").commit_all();
    for branch in ["left", "right"] {
        project.git(&["switch", "-qc", branch, "main"]);
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| project.mcp().text(REMEMBER, entry("Same action", "Same notes")))))
        });
        project.commit_all();
    }
    project.git(&["merge", "-q", "--no-edit", "left"]);
    assert_eq!(project.git(&["ls-files", ".memory"]).lines().count(), 8);
}

#[test]
fn answers_are_ranked_and_sourced_in_three_languages() {
    let project = project();
    project.write(
        "docs/ops.md",
        "# Operations\n\nWe meet weekly.\n\n## Backups\n\nThe database is copied nightly to cold storage.\n",
    );
    project.write(
        "docs/es.md",
        "# Guía\n\nLa configuración de los despliegues está en el repositorio de infraestructura.\n",
    );
    project
        .write("docs/zh.md", "# 指南\n\n数据库迁移必须先在测试环境运行。\n\n# 其他\n\n午饭在十二点。\n")
        .write(".github/CODEOWNERS", "* @shop/maintainers\n");
    project
        .write(".higpertext/rules/money.md", "Refunds are rounded down.\n")
        .write("private/plan.md", "The zeppelin plan.")
        .write(crate::PERMISSIONS, "deny = ['private']");
    let old = json!([{"action_id": "act-20260525-001", "timestamp": "2026-05-25T10:00:00", "action": "Tuned the cache", "status": "success", "notes": "Eviction is LRU.", "failure_root_cause": null}]);
    project.write(".memory/journal.json", old.to_string()).write(".gitignore", ".memory\n").ok(&["init"]);
    let mut client = project.mcp();
    let stored =
        client.data(REMEMBER, entry("Chose the queue", "Kafka was too heavy, so jobs are queued in Postgres."));
    for (question, source) in [
        ("How are backups copied?", "docs/ops.md:5"),
        ("¿Donde se configura el despliegue?", "docs/es.md:1"),
        ("configuracion", "docs/es.md:1"),
        ("怎么运行数据库迁移？", "docs/zh.md:1"),
        ("rounding a refund", ".higpertext/rules/money.md:1"),
        ("cache eviction", ".memory/journal.json"),
        ("which queue do we use", stored["path"].as_str().unwrap()),
    ] {
        assert_eq!(client.data(ASK, json!({"query": question}))["answers"][0]["source"], source, "{question}");
    }
    assert_eq!(client.data(ASK, json!({"query": "refunds"}))["answers"].as_array().unwrap().len(), 1);
    assert_has(
        &client.text(ASK, json!({"query": "what is the zeppelin?"})),
        "Ask the user or the code owners (@shop/maintainers)",
    );
    client.error(
        REMEMBER,
        json!({"action": "a", "status": "success", "notes": "n", "action_id": "act-20260525-001"}),
        "conflict",
    );
}

#[test]
fn facts_are_set_listed_recalled_and_deleted() {
    let project = with_every_tool(project());
    project.write(".memory/truth.json", r#"{"infra": {"region": {"value": "eu-west-1"}, "zones": 3}}"#);
    let mut client = project.mcp();
    let set = |key: &str, value: &str| json!({"action": "set", "domain": "infra", "key": key, "value": value});
    ["a/b", "a-b", "../../x"].iter().for_each(|key| _ = client.text(TRUTH, set(key, key)));
    assert_eq!(client.data(TRUTH, set("Region", "us-east-2"))["previous"], "eu-west-1");
    client.text(TRUTH, set("db_password", &token(1)[4..]));
    assert_lacks(&format!("{:?}", project.snapshot()), &token(1)[4..]);
    let listed = client.text(TRUTH, json!({"action": "list", "domain": "infra"}));
    ["6 facts", "infra/a/b: a/b", "infra/a-b: a-b", "infra/zones: 3", "us-east-2"]
        .iter()
        .for_each(|fact| assert_has(&listed, fact));
    assert_has(&client.text(ASK, json!({"query": "which region?"})), "us-east-2");
    client.text(TRUTH, json!({"action": "delete", "domain": "infra", "key": "a/b"}));
    assert_has(
        &client.error(TRUTH, json!({"action": "get", "domain": "infra", "key": "a/b"}), "not_found"),
        "infra/a-b",
    );
    project.write(".memory/truth/infra/later.md", "---\nformat: 2\n---\nx");
    assert_has(&client.error(TRUTH, set("later", "y"), "invalid_config"), "Upgrade htx");
}

#[test]
fn memory_and_usage_are_resources_that_the_profile_governs() {
    let project = project();
    let mut client = project.mcp();
    ["First", "Second"].iter().for_each(|action| _ = client.text(REMEMBER, entry(action, "n")));
    let mut read = |uri: &str| -> Value {
        serde_json::from_str(
            client.request("resources/read", json!({"uri": uri}))["contents"][0]["text"].as_str().unwrap(),
        )
        .unwrap()
    };
    assert_eq!(read("higpertext://session/memory")["entries"][0]["action"], "Second");
    assert_eq!(read("higpertext://session/usage")["by_tool"]["common.memory-manager"]["calls"], 2);
    crate::use_profile(&project, "capabilities = ['git.diff']");
    assert_eq!(client.request("resources/list", json!({}))["resources"].as_array().unwrap().len(), 1);
    let refused = client.start("resources/read", json!({"uri": "higpertext://session/memory"}));
    assert!(client.reply_to(refused)["error"].is_object());
}
