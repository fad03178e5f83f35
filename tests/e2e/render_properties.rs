//! Whatever a user's files look like, a render changes none of their bytes.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{ENVIRONMENT, PERMISSIONS, SERVERS, repository};

/// How a file was saved.
fn saved(text: impl Strategy<Value = String>) -> impl Strategy<Value = Option<String>> {
    let habits = (text, any::<[bool; 4]>()).prop_map(|(text, [crlf, bom, tabs, unended])| {
        let text = if unended { text.trim_end_matches('\n') } else { &text };
        let text = text.replace("  ", if tabs { "\t" } else { "  " }).replace('\n', if crlf { "\r\n" } else { "\n" });
        if bom { format!("\u{feff}{text}") } else { text }
    });
    prop::option::weighted(0.9, habits)
}

fn lines(choices: &'static [&'static str]) -> impl Strategy<Value = String> {
    prop::sample::subsequence(choices, 0..=choices.len()).prop_map(|lines| lines.concat())
}

/// An object or a list of some of `members`, in any layout.
fn container(brackets: &'static str, members: Vec<BoxedStrategy<String>>) -> BoxedStrategy<String> {
    let gap = || prop::sample::select(&["", " ", "\n", "\n  ", "\n\n    ", " // note, }\n  ", " /* a, b */ "][..]);
    let members: Vec<_> = members.into_iter().map(|member| prop::option::of((gap(), member, gap()))).collect();
    let spelled = (members, any::<bool>(), gap()).prop_map(move |(members, trailing_comma, end)| {
        let members: Vec<_> =
            members.into_iter().flatten().map(|(before, member, after)| format!("{before}{member}{after}")).collect();
        let comma = if trailing_comma && !members.is_empty() { "," } else { "" };
        format!("{}{}{comma}{end}{}", &brackets[..1], members.join(","), &brackets[1..])
    });
    spelled.boxed()
}

fn key(name: &'static str, value: impl Strategy<Value = String> + 'static) -> BoxedStrategy<String> {
    value.prop_map(move |value| format!("\"{name}\": {value}")).boxed()
}

fn fixed(text: &str) -> BoxedStrategy<String> {
    Just(text.to_owned()).boxed()
}

fn settings() -> impl Strategy<Value = String> {
    let list = || container("[]", vec![fixed("\"Bash(rm *)\""), fixed("\"Bash(git push)\"")]);
    let servers = || prop_oneof![4 => container("{}", vec![key("mine", fixed("{\"command\": \"é\"}")), key("web", fixed("{}"))]), 1 => fixed("null")];
    let root = vec![
        key("model", fixed("\"x\"")),
        key("mcpServers", servers()),
        key("mcp", servers()),
        key("permissions", container("{}", vec![key("deny", list()), key("allow", list())])),
        key("permission", prop_oneof![fixed("\"ask\""), container("{}", vec![key("bash", fixed("\"ask\""))])]),
        key("context", container("{}", vec![key("fileName", prop_oneof![fixed("\"NOTES.md\""), list()])])),
    ];
    let whole = (lines(&["// top\n"]), container("{}", root), lines(&["\n", "// end\n"]))
        .prop_map(|(top, root, end)| top + &root + &end);
    prop_oneof![9 => whole, 1 => lines(&["// only a comment\n", "\n"])]
}

fn codex_config() -> impl Strategy<Value = String> {
    let top =
        lines(&["#:schema x\n", "# mine\n", "model  =  'x' # why\n", "\n", "text = \"\"\"\n[not.a.table]\n\"\"\"\n"]);
    let servers = prop::sample::select(
        &[
            ("", ""),
            ("mcp_servers = {}\n", ""),
            ("mcp_servers = { a = { command = 'a' } }\n", ""),
            ("mcp_servers.a.command = 'a'\n", ""),
            ("", "[mcp_servers]\n"),
            ("", "\n[mcp_servers.a]  # mine\n  command = 'a'\n"),
        ][..],
    );
    let features = prop::sample::select(
        &[
            ("", ""),
            ("features.x = true\n", ""),
            ("features = { x = true }\n", ""),
            ("", "[features]\nx = true\n"),
            ("", "[features]\n"),
            ("", "[features.deep]\n"),
        ][..],
    );
    (top, servers, features, lines(&["\n", "# end\n"]))
        .prop_map(|(top, servers, features, end)| [&top, servers.0, features.0, servers.1, features.1, &end].concat())
}

fn markdown() -> impl Strategy<Value = String> {
    lines(&[
        "# Mine\n",
        "\n",
        "```\n<!-- higpertext:rules:start -->\nan example\n<!-- higpertext:rules:end -->\n```\n",
        "  indented  \n",
        "```never closed\n",
        "\n",
    ])
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, max_shrink_iters: 150, ..Config::default() })]

    #[test]
    fn render_twice_equals_render_once_and_clean_gives_back_the_same_bytes(
        json in prop::array::uniform4(saved(settings())),
        toml in saved(codex_config()),
        text in prop::array::uniform3(saved(markdown())),
        linked in any::<[bool; 2]>(),
    ) {
        let project = repository();
        let names = [".mcp.json", ".claude/settings.json", ".gemini/settings.json", "opencode.json", ".codex/config.toml", "AGENTS.md", "CLAUDE.md", ".ignore"];
        for (name, content) in names.into_iter().zip(json.into_iter().chain([toml]).chain(text)) {
            match (name, content) {
                ("CLAUDE.md", _) if linked[0] => project.link(name, "AGENTS.md"),
                (".mcp.json", Some(content)) if linked[1] => project.write("config/real.json", content).link(name, "config/real.json"),
                (_, Some(content)) => project.write(name, content),
                (_, None) => &project,
            };
        }
        project.write(ENVIRONMENT, r#"{"active_profile": "developer"}"#).write(".higpertext/skills/s/SKILL.md", "---\ndescription: S\n---\n");
        project.write(".higpertext/rules/codex.md", "---\nassistants: codex\n---\nTwo\nlines\n");
        project.write(PERMISSIONS, "deny = ['private']\n[[command]]\nprefix = ['git', 'push']\nverdict = 'deny'");
        let servers = |url: &str| format!(r#"{{"servers": [{{"name": "web", "url": "{url}", "proxy": false}}]}}"#);
        let original = project.write(SERVERS, servers("https://b")).snapshot();
        project.write(SERVERS, servers("https://a")).ok(&["render"]);
        let once = project.snapshot();
        project.ok(&["render"]);
        prop_assert_eq!(project.snapshot(), once);
        project.write(SERVERS, servers("https://b")).ok(&["render"]);
        project.ok(&["render", "--check"]);
        project.ok(&["clean"]);
        let cleaned = project.snapshot();
        for path in original.keys().chain(cleaned.keys()) {
            prop_assert_eq!(cleaned.get(path), original.get(path), "{}", path);
        }
    }
}
