//! What the design promises about the source itself.

use std::path::{Path, PathBuf};

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn runtime_files(ending: &str) -> Vec<(String, String)> {
    let found = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime"));
    let found = found.iter().map(|path| path.display().to_string()).filter(|path| path.ends_with(ending));
    found.map(|path| (std::fs::read_to_string(&path).unwrap(), path)).collect()
}

#[test]
fn no_assistant_is_named_in_runtime_code() {
    let sources = runtime_files(".rs");
    assert!(sources.len() > 30);
    for (text, path) in sources {
        // A released tool id, which has to keep its name.
        let text = text.to_lowercase().replace("generate-codex-rules", "").replace("generatecodexrules", "");
        for adapter in htx_core::builtin::ADAPTERS.iter() {
            // The ids of the opt-in ones are ordinary words too, or parts of such.
            let name = if adapter.opt_in { format!("{}\"", adapter.id) } else { adapter.id.clone() };
            let mentions =
                text.match_indices(&name).filter(|(start, _)| !adapter.opt_in || text[..*start].ends_with(['"', '.']));
            assert!(mentions.count() == 0, "{path} names {}", adapter.id);
        }
    }
}

#[test]
fn one_crate_speaks_mcp_and_the_core_has_no_async_runtime() {
    let users = |dependency: &str| -> Vec<String> {
        let manifests =
            runtime_files("Cargo.toml").into_iter().filter(|(text, _)| text.contains(&format!("\n{dependency}.")));
        manifests.map(|(_, path)| path.rsplit('/').nth(1).unwrap().to_owned()).collect()
    };
    assert_eq!(users("rmcp"), ["mcp"]);
    assert!(!users("tokio").contains(&"core".to_owned()));
}

#[test]
fn built_in_path_rules_catch_their_examples() {
    let project = crate::repository();
    let root = htx_core::Project::at(&project.root).unwrap();
    let policy = htx_core::policy::Policy::by_default(&root);
    let rules = htx_spec::builtin::path_rules(&htx_spec::builtin::files()).unwrap();
    for rule in rules.deny.iter().chain(&rules.protect).chain(&rules.confirm) {
        let deciding = |path: &String| {
            policy.path_by_name(&root.absolute(path), htx_spec::tool::Access::Write).map(|found| found.rule)
        };
        assert!(!rule.matches.is_empty() && !rule.passes.is_empty(), "{} needs examples", rule.id);
        rule.matches.iter().for_each(|path| assert_eq!(deciding(path), Some(rule.id.clone()), "{path}"));
        rule.passes.iter().for_each(|path| assert_ne!(deciding(path), Some(rule.id.clone()), "{path}"));
    }
}
