use quote::quote;

const DEMO: &str = include_str!("demo.toml");

fn pretty(tokens: proc_macro2::TokenStream) -> String {
    prettyplease::unparse(&syn::parse2(tokens).unwrap())
}

#[test]
fn a_family_with_every_kind_of_parameter() {
    insta::assert_snapshot!(pretty(higpertext_codegen::tools(quote!("demo", "spec/tools/demo.toml" = #DEMO))));
}

#[test]
fn the_catalog_joins_every_family() {
    let catalog = higpertext_codegen::catalog(quote!("", "spec/tools/demo.toml" = #DEMO)).to_string();
    assert!(catalog.contains(":: htx_demo :: tools ()") && catalog.contains(":: htx_code :: tools ()"), "{catalog}");
}

fn assert_current(name: &str, page: &str) {
    let path = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/{name} is stale: run the tests with UPDATE_DOCS=1");
}

#[test]
fn the_tool_reference_is_current() {
    let families = htx_spec::builtin::families(&htx_spec::builtin::files()).unwrap();
    assert_current("tools.md", &higpertext_codegen::reference::tools_page(&families));
}

#[test]
fn the_table_of_events_is_current() {
    let templates: Vec<_> = htx_templates::TEMPLATES.iter().map(|(name, _)| name.to_string()).collect();
    let mut adapters = htx_spec::builtin::adapters(&htx_spec::builtin::files(), &templates).unwrap();
    adapters.retain(|adapter| !adapter.import_only);
    assert_current("events.md", &higpertext_codegen::reference::events_page(&adapters));
}

#[test]
fn the_diagram_of_task_states_is_current() {
    let machine = htx_spec::builtin::task_machine(&htx_spec::builtin::files()).unwrap();
    assert_current("task-states.md", &higpertext_codegen::reference::task_states_page(&machine));
}
