use htx_testkit::{assert_has, assert_lacks};
use serde_json::json;

use super::images::shown;
use super::with_files;

const PAPER: &str = "data/paper.pdf";

#[test]
fn columns_are_read_one_by_one_however_they_were_drawn() {
    let project = with_files();
    let mut client = project.mcp();
    let mut page = |number: u8| client.data("pdf_read", json!({"path": PAPER, "pages": number}))["text"].take();
    let column =
        |side: &str| (0..5).map(|line| format!("{side} line {line} of a column full of words\n")).collect::<String>();
    for number in 1..=3 {
        let heading = "A heading that runs across both of the columns";
        assert_eq!(page(number), format!("[page {number}]\n{heading}\n{}{}Foot", column("Left"), column("Right")));
    }
    assert_eq!(page(4), "[page 4]\n数据分析是研究\n工作的基础。");
    assert_has(page(5).as_str().unwrap(), "cell 00\tcell 01\tcell 02\ncell 10\t\tcell 12");
    let info = client.data("pdf_info", json!({"path": PAPER}))["pdf"].take();
    assert_eq!(
        (&info["title"], &info["pages"], &info["outline"][1]),
        (&json!("Über columns"), &json!(6), &json!(" Backwards, page 2"))
    );
    for pages in ["0", "7", "3-2", "x"] {
        assert_has(&client.error("pdf_read", json!({"path": PAPER, "pages": pages}), "invalid_input"), "6 pages");
    }
}

#[test]
fn a_search_crosses_line_ends_and_pages_through_its_matches() {
    let project = with_files();
    let mut client = project.mcp();
    for (query, wanted) in
        [("研究工作", "1 match on pages 4"), ("WORDS left line 1", "3 matches on pages 1-3"), ("(", "0 matches in 6")]
    {
        assert_has(&client.text("pdf_search", json!({"path": PAPER, "query": query})), wanted);
    }
    let said = client.text(
        "pdf_search",
        json!({"path": PAPER, "query": r"line \d", "regex": true, "pages": "2-", "offset": 10, "limit": 1}),
    );
    ["20 matches", "page 3: ", "continue with offset=11"].iter().for_each(|part| assert_has(&said, part));
}

#[test]
fn scanned_encrypted_and_cut_files_say_which_they_are() {
    let project = with_files();
    let bytes = std::fs::read(project.path(PAPER)).unwrap();
    let mut client = project.write("start.pdf", &bytes[..200]).write("most.pdf", &bytes[..bytes.len() - 300]).mcp();
    assert_has(&client.text("pdf_read", json!({"path": PAPER})), "no text to read: pages 6.");
    let scan =
        shown(&mut client, "pdf_render", json!({"path": PAPER, "page": 6, "crop": "0,25,100,50", "max_side": 100}));
    assert_eq!((scan.dimensions(), scan[(50, 10)].0, scan[(50, 60)].0), ((100, 71), [255, 0, 0], [255; 3]));
    for (path, why) in
        [("data/locked.pdf", "is encrypted"), ("start.pdf", "cut short"), ("data/draws.csv", "is no PDF")]
    {
        assert_has(&client.error("pdf_info", json!({"path": path}), "unreadable"), why);
    }
    assert_has(&client.text("pdf_read", json!({"path": "most.pdf"})), "is cut short");
    assert_has(
        &client.text("pdf_read", json!({"path": "data/locked.pdf", "password": "open-sesame"})),
        "Behind the lock",
    );
    assert_lacks(&project.ok(&["audit", "--json"]), "sesame");
}
