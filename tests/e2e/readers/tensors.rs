use htx_testkit::{assert_has, assert_lacks};
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::with_files;

/// The values in `text`, less the labels of the rows. Floats count at the precision that they are stored in.
fn values(text: &str, is_double: bool) -> Vec<String> {
    let words = text.lines().flat_map(|line| line.rsplit("] ").next().unwrap().split_whitespace());
    let plain = |word: &str| match word.parse::<f64>() {
        Ok(number) if word.parse::<i128>().is_err() => {
            if is_double { number } else { f64::from(number as f32) }.to_string()
        }
        _ => word.to_lowercase(),
    };
    words.map(plain).collect()
}

#[test]
fn every_type_and_view_reads_as_pytorch_and_numpy_read_it() {
    let project = with_files();
    let (mut client, expected) = (project.mcp(), project.json("data/expected.json"));
    for (file, names) in expected["files"].as_object().unwrap() {
        for name in names.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
            let (arguments, theirs) =
                (json!({"path": format!("data/{file}"), "name": name}), &expected["tensors"][name]);
            let ours = client.call("tensor_read", arguments.clone())["structuredContent"].take();
            assert_has(&ours["summary"].as_str().unwrap().replace(' ', ""), &theirs["shape"].to_string());
            let [ours, wanted] = [&ours["data"]["text"], &theirs["values"]]
                .map(|text| values(text.as_str().unwrap(), name == "float64"));
            assert_eq!(ours, wanted, "{file} {name}");
            let stats = client.data("tensor_stats", arguments)["stats"].take();
            for key in ["mean", "std"] {
                let [ours, theirs] = [&stats, theirs].map(|facts| facts[key].as_f64().unwrap_or(-1.0));
                assert!(
                    name == "long" || (ours - theirs).abs() <= 1e-9 * theirs.abs().max(1.0),
                    "{file} {name} {key}: {ours} {theirs}"
                );
            }
        }
    }
    let stats = json!({"count": 5, "nan": 1, "inf": 1, "zeros": 1, "min": 0.0, "max": 4.0, "histogram": [2, 1]});
    let ours = client.data("tensor_stats", json!({"path": "data/arrays.npz", "name": "broken", "bins": 2}));
    stats.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(ours["stats"][key], *value));
    assert_eq!(client.data("tensor_stats", json!({"path": "data/types.pt", "name": "long"}))["stats"]["max"], i64::MAX);
    client.error("tensor_read", json!({"path": "data/arrays.npz", "name": "words"}), "unreadable");
}

#[test]
fn slices_are_numpys() {
    let project = with_files();
    let mut client = project.mcp();
    for (slice, wanted) in [
        ("-1", "8 9 10 11"),
        ("..., 1", "1 5 9"),
        ("[1:, ::3]", "[0] 4 7\n[1] 8 11"),
        ("-9:1, 2:99", "[0] 2 3"),
        ("2, 2", "10"),
        ("2:1", ""),
    ] {
        assert_eq!(client.data("tensor_read", json!({"path": "data/one.npy", "slice": slice}))["text"], wanted);
    }
    for slice in ["3", "-4", "0,0,0", "::0", "x"] {
        client.error("tensor_read", json!({"path": "data/one.npy", "slice": slice}), "invalid_input");
    }
}

#[test]
fn a_run_is_listed_with_its_optimizer_and_compared_with_a_later_one() {
    let project = with_files();
    let mut client = project.mcp();
    let mut info = |file: &str| client.text("checkpoint_info", json!({"path": format!("data/{file}")}));
    let run = info("run.pt");
    for part in [
        "(model 28, optimizer 46)",
        "optimizer.state.0.step float32 [] = 1.0",
        "optimizer.param_groups.0.betas = [0.9, 0.999]",
        "best = 0.25",
    ] {
        assert_has(&run, part);
    }
    assert_lacks(&(run + &info("types.pt") + &info("arrays.pt")), "warning");
    assert_has(&info("legacy.pt"), "tied float32 [4, 5, 6] (is base, counted once)");
    assert_has(&info("module.pt"), "\n0.weight float32 [3, 4]");
    let mut diff = |path: &str, other: &str| client.text("checkpoint_diff", json!({"path": path, "other": other}));
    let later = diff("data/run.pt", "data/later.pt");
    ["3 differences", "model.0.weight: 2 of 12 values differ, by at most 0.5", "note: only in the second"]
        .iter()
        .for_each(|part| assert_has(&later, part));
    assert_lacks(&diff("data/types.pt", "data/model.safetensors.index.json"), "values differ");
}

#[test]
fn no_pickle_runs_and_no_shard_escapes_the_policy() {
    let project = with_files();
    project.write("bad.pt", b"\x80\x02cposix\nsystem\nX\x09\0\0\0touch ran\x85R.").write(".env", "A=b");
    let mut client = project.write("x.index.json", r#"{"weight_map": {"a": ".env"}}"#).mcp();
    let said = client.text("checkpoint_info", json!({"path": "bad.pt"}));
    ["posix.system(\"touch ran\")", "may run: posix.system"].iter().for_each(|part| assert_has(&said, part));
    assert!(!project.has("ran"));
    client.error("checkpoint_info", json!({"path": "x.index.json"}), "denied");
    let doubling = [&b"\x80\x02]"[..], &b"2\x86".repeat(60), b"."].concat();
    project.write("bomb.pt", doubling).write("deep.pt", [&b"\x80\x02]"[..], &b"\x85".repeat(100_000), b"."].concat());
    ["bomb.pt", "deep.pt"]
        .iter()
        .for_each(|path| _ = client.error("checkpoint_info", json!({"path": path}), "too_large"));
}

#[test]
fn a_cut_or_changed_file_never_crashes_the_parser() {
    let project = with_files();
    let client = std::cell::RefCell::new(project.mcp());
    let files = ["types.pt", "legacy.pt", "arrays.npz", "arrays.pkl", "one.npy", "shard-0.safetensors"]
        .map(|file| std::fs::read(project.path(&format!("data/{file}"))).unwrap());
    for bytes in &files {
        project.write("cut", &bytes[..bytes.len() - 30]);
        assert_has(&client.borrow_mut().error("checkpoint_info", json!({"path": "cut"}), "unreadable"), "cut short");
    }
    let config = Config { cases: 300, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() };
    let change = |(file, changes): (Index, Vec<(Index, u8)>)| {
        let mut bytes = file.get(&files).clone();
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        project.write("changed", bytes);
        let said = client.borrow_mut().call("checkpoint_diff", json!({"path": "changed", "other": "changed"}));
        assert_lacks(&said.to_string(), "gave up");
        Ok(())
    };
    TestRunner::new(config).run(&(any::<Index>(), vec(any::<(Index, u8)>(), 1..4)), change).unwrap();
}

#[test]
fn lazy_views_scales_lists_and_plain_pickles_are_not_misread() {
    let project = with_files();
    let mut client = project.mcp();
    for (file, name, slice, wanted) in [
        ("odd.pt", "conj", "", "1.0-2.0j 3.0+4.0j"),
        ("odd.pt", "negated", "", "-2.0 4.0"),
        ("odd.pt", "losses", "-2:", "1.0 0.5"),
        ("odd.pt", "empty", "", "{}"),
        ("plain.pkl", "row", "", "2 3 4 5"),
        ("plain.pkl", "word", "", "\"né\""),
    ] {
        assert_eq!(
            client.data("tensor_read", json!({"path": format!("data/{file}"), "name": name, "slice": slice}))["text"],
            wanted
        );
    }
    let stats = client.data("tensor_stats", json!({"path": "data/odd.pt", "name": "huge"}))["stats"].take();
    assert!((stats["mean"].as_f64().unwrap() / stats["std"].as_f64().unwrap() - 5.0).abs() < 1e-9);
    let mut diff = |path: &str, other: &str| client.text("checkpoint_diff", json!({"path": path, "other": other}));
    let said = diff("data/odd.pt", "data/odd-later.pt");
    ["2 differences", "quantized.quantization", "1.0, 0.25]"].iter().for_each(|part| assert_has(&said, part));
    assert_has(&diff("data/arrays.npz", "data/arrays.npz"), "0 differences");
}
