//! The manual, held against the program.

use std::path::{Path, PathBuf};

use htx_testkit::tasks::{fixing, goal};
use htx_testkit::{Printed, Scratch};
use serde_json::json;

/// `tests/guide.rs`, `tool_examples.rs` and `packaging/test` follow these.
const FOLLOWED_ELSEWHERE: [&str; 3] = ["built-in-tool.md", "tools.md", "installing.md"];

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .chain([root.join("README.md")]);
    let pages = files.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (std::fs::read_to_string(&path).unwrap(), path)).map(|(text, path)| (path, text)).collect()
}

/// The project that `page` takes for granted.
fn stage(page: &str, text: &str) -> Scratch {
    let project = crate::repository();
    let first_toml_after =
        |mark: &str| text.split_once(mark).unwrap().1.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    match page {
        "README.md" => std::fs::create_dir(project.home.join("my-project")).unwrap(),
        "importing.md" => _ = project.write("CLAUDE.md", "Be brief.\n"),
        "tasks.md" => _ = project.with_a_bug(),
        "profiles.md" | "sharing.md" => _ = project.ok(&["init"]),
        "own-tools.md" => {
            project.follow_guide(text, &[]);
            project.write(".higpertext/workflows/find.toml", first_toml_after("## Workflows")).write("a.md", "TODO\n");
        }
        _ => _ = project.write("a.txt", "one\n").as_the_shop(),
    }
    if page == "readers.md" {
        project.add_research_data();
        std::fs::read_dir(project.path("data"))
            .unwrap()
            .flatten()
            .for_each(|file| std::fs::rename(file.path(), project.root.join(file.file_name())).unwrap());
    }
    project
}

/// `line` with what its placeholders stand for, once whatever it waits for has happened.
fn made_real(line: &str, project: &Scratch, shared: &Scratch, collector: &str) -> String {
    if line.starts_with("htx agent list") {
        let mut client = project.mcp();
        client.data("agent_task_create", goal("Fix the tax"));
        fixing("t1").into_iter().for_each(|(tool, arguments)| _ = client.data(tool, arguments));
    }
    let waiting = line
        .contains(" ID")
        .then(|| project.mcp().call("file_create", json!({"path": ".higpertext/rules/a.md", "content": "a"})));
    let id = waiting.as_ref().map_or("", |result| result["structuredContent"]["data"]["approval_id"].as_str().unwrap());
    line.replace(" ID", &format!(" {id}"))
        .replace("https://example.com/acme/agents.git", &format!("'{}'", shared.root.display()))
        .replace("https://collector.example.com:4318", collector)
}

#[test]
fn each_command_that_a_page_shows_works() {
    let (shared, collector, mut count) = (crate::repository(), tiny_http::Server::http("127.0.0.1:0").unwrap(), 0);
    shared.write(".higpertext/profiles/acme.toml", "extends = ['developer']").commit_all();
    let address = format!("http://{}", collector.server_addr());
    std::thread::spawn(move || {
        collector.incoming_requests().for_each(|request| _ = request.respond(tiny_http::Response::empty(200)))
    });
    for (path, text) in pages() {
        let page = path.file_name().unwrap().to_str().unwrap();
        let blocks = text
            .split("\n```")
            .skip(1)
            .step_by(2)
            .filter(|block| block.starts_with("sh\n") || block.starts_with("console\n"));
        let lines: Vec<_> = blocks
            .flat_map(str::lines)
            .map(|line| line.trim_start_matches("$ "))
            .filter(|line| line.starts_with("htx "))
            .collect();
        if lines.is_empty() || FOLLOWED_ELSEWHERE.contains(&page) {
            continue;
        }
        let project = stage(page, &text);
        for line in lines {
            count += 1;
            if line.starts_with("htx serve") {
                assert_eq!(project.serve(&[]).post_mcp("", &[], &json!({})).status, 401);
                continue;
            }
            // What asks a person gets a terminal, and a yes.
            let (real, asks) = (made_real(line, &project, &shared, &address), line.starts_with("htx trust"));
            let mut terminal = project.command(if asks { "script" } else { "sh" });
            terminal.args([if asks { "-qec" } else { "-c" }, &real, "/dev/null"]);
            // `doctor` would find fault with any assistant that is installed beside the tests.
            terminal.env("PATH", format!("{}:/usr/bin:/bin", Path::new(crate::HTX).parent().unwrap().display()));
            let printed = Printed::of(&mut terminal, b"y\n");
            assert_eq!(printed.status, 0, "{page}: {line}\n{printed:?}");
        }
    }
    assert!(count > 50);
}

#[test]
fn each_command_and_flag_that_a_page_mentions_exists() {
    let project = crate::repository();
    let mut mentions: Vec<_> = pages()
        .iter()
        .flat_map(|(_, text)| {
            text.split("`htx ").skip(1).map(|rest| rest.split('`').next().unwrap().to_owned()).collect::<Vec<_>>()
        })
        .collect();
    mentions.sort();
    mentions.dedup();
    assert!(mentions.len() > 30);
    for mention in mentions {
        let words: Vec<_> = mention.split_whitespace().take_while(|word| *word != "|").collect();
        let is_name = |word: &&&str| word.starts_with(|first: char| first.is_ascii_lowercase());
        let command: Vec<_> = words.iter().take_while(is_name).take(2).copied().chain(["--help"]).collect();
        let help = project.ok(&command);
        let flags = words
            .iter()
            .map(|word| word.trim_matches(['[', ']', '…']))
            .filter(|word| word.starts_with("--") && !words.contains(&"ID"));
        flags.for_each(|flag| assert!(help.contains(flag), "htx {mention}"));
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "")
            .replace(' ', "-")
    };
    for (path, text) in pages() {
        for link in
            text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|link| !link.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{path:?}: {link}");
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{path:?}: {link}");
        }
    }
}
