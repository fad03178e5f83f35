//! The index and the watcher, against a plain scan. From the command line, a search of a subfolder is one.

use std::fs;
use std::path::PathBuf;

use htx_testkit::{Mcp, Scratch};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::{PERMISSIONS, eventually, project};

const WORDS: [&str; 12] = [
    "apple",
    "Apple_Pie",
    "APPLES",
    "grape",
    "kiwi",
    "\u{212a}iwi",
    "crème",
    "CRÈME",
    "数据分析",
    "fig(7)",
    "melon-42",
    "mel",
];
const PATTERNS: [&str; 12] = [
    r"apple(_pie|s)\b",
    r"^grape",
    r"gra?pe\s+kiwi",
    r"mel(on)?-\d+",
    r"fig\(\d\)|kiwi",
    "[ak]pple",
    "(?i)crÈme",
    "分析$",
    r"(apple){0,2}mel",
    r"kiwi|",
    r"\w+_Pie",
    r"(?-i:APP)les",
];

/// Large enough for an index.
fn orchard() -> Scratch {
    let project = project();
    for number in 0..1_100 {
        let word = if number % 40 == 0 { WORDS[number / 40 % WORDS.len()] } else { "plain" };
        project.write(&format!("src/{}/{number}.txt", number % 11), format!("line {number}\n{word}\n"));
    }
    project.write("src/old.txt", b"cr\xe8me and a little more text, d\xe9j\xe0 vu\n").write("src/blob", b"apple\0");
    project.write("src/wide.txt", b"\xff\xfek\0i\0w\0i\0").write("src/large.txt", "grape kiwi\n".repeat(100_000));
    project.commit_all();
    project
}

fn segments(project: &Scratch) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries(project.data_home().join("index")).flat_map(entries).filter(|path| path.extension().is_some()).collect()
}

fn wait_for_index(project: &Scratch, client: &mut Mcp) {
    let (status, client) = (format!("/proc/{}/io", client.child.id()), std::cell::RefCell::new(client));
    let reads = || {
        fs::read_to_string(&status)
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("syscr: ")?.parse::<u64>().ok())
            .unwrap()
    };
    eventually("a search reads few files", || {
        let before = reads();
        client.borrow_mut().data("common-grep-search", json!({"pattern": "nowhere at all"}));
        reads() - before < 300
    });
    assert!(!segments(project).is_empty());
}

/// `--json` is also the parameter `json`.
fn by_cli(project: &Scratch, tool: &str, arguments: &Value) -> Value {
    let mut arguments = arguments.clone();
    arguments.as_object_mut().unwrap().remove("json");
    let mut command = project.htx_command(&[]);
    serde_json::from_slice(
        &command.args(htx_testkit::examples::task_words(tool, &arguments)).arg("--json").output().unwrap().stdout,
    )
    .unwrap()
}

#[track_caller]
fn agrees(project: &Scratch, client: &mut Mcp, mut arguments: Value, after: &str) -> Value {
    (arguments["path"], arguments["json"]) = (json!("src"), json!(true));
    let indexed = client.call("common-grep-search", arguments.clone())["structuredContent"].take();
    assert_eq!(indexed, by_cli(project, "common.grep-search", &arguments), "{arguments} after {after}");
    indexed["data"]["total_matches"].clone()
}

fn change(project: &Scratch, random: &mut TestRng) -> String {
    let mut pick = |count: usize| random.next_u32() as usize % count;
    let folders = ["src/0", "src/1", "src/new", "src/new/deep", "src/0/node_modules", "src/.gemini", "src/1.d"];
    let [folder, other_folder] = [(); 2].map(|()| folders[pick(folders.len())]);
    let [file, other] = [folder, other_folder].map(|folder| format!("{folder}/{}.txt", [0, 1, 11, 440][pick(4)]));
    let text: String =
        (0..4).map(|_| format!("{}{}", WORDS[pick(WORDS.len())], [" ", "\n", "\r\n"][pick(3)])).collect();
    let ([path, other_path], step) = ([&file, &other].map(|name| project.path(name)), pick(20));
    let git = |arguments: &[&str]| _ = project.command("git").args(arguments).output().unwrap();
    match step {
        0..=4 => _ = fs::create_dir_all(project.path(folder)).and_then(|()| fs::write(path, text)),
        // The same size and the same time of modification.
        5 if let Ok((old, modified)) = fs::read(&path).and_then(|old| Ok((old, path.metadata()?.modified()?))) => {
            fs::write(&path, format!("{:1$.1$}", "kiwi grape", old.len())).unwrap();
            fs::File::open(path).unwrap().set_modified(modified).unwrap();
        }
        6 => _ = fs::remove_file(path),
        7 => _ = fs::rename(path, other_path),
        8 => _ = fs::rename(project.path(folder), project.path(other_folder)),
        9 if folder.contains("new") => _ = fs::remove_dir_all(project.path(folder)),
        10 => _ = fs::hard_link(path, other_path),
        11 => _ = std::os::unix::fs::symlink(other_path, path),
        12 => {
            _ = project.write(
                [".gitignore", "src/.ignore", "../home/.config/git/ignore"][pick(3)],
                ["", "new/\n", "0.txt\n/src/1\n"][pick(3)],
            )
        }
        13 => _ = project.write(".git/info/exclude", [".higpertext\n", ".higpertext\n1.txt\n"][pick(2)]),
        14 => _ = project.write(PERMISSIONS, ["", "deny = ['src/1/**']"][pick(2)]).ok(&["trust", "--yes"]),
        15 => git(&["add", folder]),
        16 => git(&["commit", "-qam", "Save"]),
        17 => git(&["checkout", "-qf", ["main", "other"][pick(2)]]),
        18 => git(&["rm", "-q", "--cached", &file]),
        _ => git(&["reset", "-q"]),
    }
    format!("step {step} on {file} and {other}")
}

#[test]
fn no_edit_makes_the_index_or_the_status_differ_from_a_scan() {
    let (project, mut random) = (orchard(), TestRng::from_seed(RngAlgorithm::ChaCha, &[10; 32]));
    project.git(&["branch", "other"]);
    let (mut client, mut finds) = (project.mcp(), 0);
    wait_for_index(&project, &mut client);
    for round in 0..70 {
        let done = Vec::from_iter((0..1 + round % 4).map(|_| change(&project, &mut random))).join(", ");
        let [which, flags] = [(); 2].map(|()| random.next_u32() as usize);
        let is_regex = flags & 1 == 1;
        let mut arguments = json!({"pattern": if is_regex { PATTERNS } else { WORDS }[which % 12], "regex": is_regex, "case_sensitive": flags & 2 == 2});
        let (name, value) =
            [("count", json!(true)), ("all", json!(true)), ("exclude", json!("deep")), ("max_file_size_kb", json!(0))]
                [flags / 4 % 4]
                .clone();
        arguments[name] = value;
        finds += usize::from(agrees(&project, &mut client, arguments, &done) != 0);
        let (tool, arguments) = if round % 5 == 0 {
            ("git.ls-files", json!({"json": true, "sort": "size"}))
        } else {
            ("git.diff", json!({}))
        };
        let remembered = client.call(&tool.replace('.', "-"), arguments.clone())["structuredContent"].take();
        assert_eq!(remembered, by_cli(&project, tool, &arguments), "round {round}, after {done}");
    }
    assert!(finds > 50);
}

#[test]
fn lost_events_a_stopped_server_and_a_damaged_index_cost_no_match() {
    let project = orchard();
    let mut client = project.mcp();
    wait_for_index(&project, &mut client);
    let most_events: usize =
        fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    (0..most_events.min(100_000))
        .for_each(|turn| fs::write(project.path(&format!("src/{0}/{0}.txt", turn % 2)), "").unwrap());
    project.write("src/2/2.txt", "quince");
    assert_eq!(agrees(&project, &mut client, json!({"pattern": "quince"}), "an overflow"), 1);
    drop(client);
    project.write("src/3/3.txt", "quince");
    assert_eq!(by_cli(&project, "common.grep-search", &json!({"pattern": "quince"}))["data"]["total_matches"], 2);
    for damage in [
        |bytes: &mut Vec<u8>| bytes.truncate(9),
        |bytes: &mut Vec<u8>| bytes.iter_mut().rev().take(100_000).for_each(|byte| *byte = 0),
    ] {
        for segment in segments(&project) {
            let mut bytes = fs::read(&segment).unwrap_or_default();
            damage(&mut bytes);
            fs::write(segment, bytes).unwrap();
        }
        let mut client = project.mcp();
        assert_eq!(agrees(&project, &mut client, json!({"pattern": "melon-42"}), "damage"), 2);
        wait_for_index(&project, &mut client);
    }
}

#[test]
fn a_server_that_has_run_out_of_watches_still_sees_each_change() {
    let project = orchard();
    let mut server = project.command("unshare");
    server.args([
        "--user",
        "--map-root-user",
        "sh",
        "-c",
        "echo 3 > /proc/sys/user/max_inotify_watches && exec htx mcp",
    ]);
    let mut client = Mcp::connect(&mut server, json!({}));
    wait_for_index(&project, &mut client);
    for folder in 0..11 {
        project.write(&format!("src/{folder}/{folder}.txt"), "quince");
        assert_eq!(client.data("common-grep-search", json!({"pattern": "quince"}))["total_matches"], folder + 1);
        assert_eq!(client.data("git-diff", json!({}))["unstaged"].as_array().unwrap().len(), folder + 1);
    }
}
