use std::fmt::Write;

use htx_testkit::{Mcp, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::with_files;

const CLEAN: &str = "code,city,day,units,price,paid\n007,Köln,2024-01-13,1200,1234.5,true\n012,São Paulo,2024-02-01,2,,false\n\
    113,Köln,2024-03-02,3,0.25,true\n020,\"Genève, CH\",2024-12-31,5,-7,false\n";
const GERMAN: &str = "code;city;day;units;price;paid\n007;Köln;13.01.2024;1.200;1.234,5;TRUE\n012;São Paulo;01.02.2024;2;;FALSE\n\
    113;Köln;02.03.2024;3;0,25;TRUE\n020;Genève, CH;31.12.2024;5;-7;FALSE\n";

fn rows(client: &mut Mcp, path: &str) -> Value {
    client.data("table_read", json!({"path": path}))["rows"].take()
}

fn query(client: &mut Mcp, path: &str, sql: &str) -> Value {
    client.data("table_query", json!({"path": path, "sql": sql}))["rows"].take()
}

#[test]
fn every_format_and_way_of_saving_gives_the_same_answers() {
    let project = with_files();
    let american =
        CLEAN.replace("2024-01-13", "1/13/2024").replace("2024-02-01", "2/1/2024").replace("1200", "\"1,200\"");
    let utf16 = format!("\u{feff}{}", GERMAN.replace(';', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved: [Vec<u8>; 11] = [
        GERMAN.into(),
        GERMAN.chars().map(|letter| letter as u8).collect(),
        utf16,
        american.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n\r\n")).into(),
        CLEAN.replace('\n', "\r").into(),
        format!("sep=;\n{}", GERMAN.trim_end()).into(),
        format!("Sales;;;;;\nAs of;2025\n;;;;;\n{GERMAN}Total;;;1.210;;\n\nSource: the shop\n").into(),
        format!("# made by hand, in a hurry\n{}", CLEAN.replace("\n113", "\n# checked\n113").replace(",2,,", ",2,NA,"))
            .into(),
        CLEAN.replace('\n', ",\n").into(),
        CLEAN.replace(",Köln,", ", Köln , ").into(),
    ];
    let mut paths =
        Vec::from(["xlsx", "xls", "ods", "parquet", "jsonl", "csv.gz"].map(|kind| format!("data/sales.{kind}")));
    for (number, bytes) in saved.iter().enumerate() {
        // The name says nothing.
        paths.push(format!("{number}.xlsx"));
        project.write(&paths[paths.len() - 1], bytes);
    }
    let mut client = project.write("clean.csv", CLEAN).mcp();
    let mut answers = |path: &str| {
        let [info, stats] =
            ["table_info", "table_stats"].map(|tool| client.data(tool, json!({"path": path}))["columns"].take());
        [
            info,
            stats,
            rows(&mut client, path),
            query(&mut client, path, "SELECT * FROM data WHERE day > '2024-02-01' AND paid"),
        ]
    };
    let clean = answers("clean.csv");
    assert_eq!(
        clean[0],
        json!({"code": "text", "city": "text", "day": "date", "units": "integer", "price": "float", "paid": "boolean"})
    );
    assert_eq!(clean[2][1], json!(["012", "São Paulo", "2024-02-01", 2, null, false]));
    assert_eq!(clean[3], json!([["113", "Köln", "2024-03-02", 3, 0.25, 1]]));
    paths.iter().for_each(|path| assert_eq!(answers(path), clean, "{path}"));
    let read_as =
        json!({"format": "csv", "encoding": "windows-1252", "delimiter": ";", "header": 1, "decimal": "comma"});
    assert_eq!(client.data("table_info", json!({"path": "1.xlsx"}))["read_as"], read_as);
}

#[test]
fn odd_shapes_keep_every_cell() {
    let project = with_files();
    let mut client = project.mcp();
    let gbk = b"\xb3\xc7\xca\xd0,\xc8\xcb\xbf\xda\n\xb1\xb1\xbe\xa9,1\n\xc9\xcf\xba\xa3,2\n";
    for (text, columns, wanted) in [
        (&gbk[..], json!(["城市", "人口"]), json!([["北京", 1], ["上海", 2]])),
        (
            b"a,b\n\"x\ny\",1\nz\nw,2,more\n",
            json!(["a", "b", "column_3"]),
            json!([["x\ny", 1, null], ["z", null, null], ["w", 2, "more"]]),
        ),
        (
            b"id,ID\n1234567890123456789,12345678901234567890\n",
            json!(["id", "ID_2"]),
            json!([["1234567890123456789", "12345678901234567890"]]),
        ),
        (b"level\n1,5\n2,25\n", json!(["level"]), json!([[1.5], [2.25]])),
        (b"1,2.5\n3,4.5\n", json!(["column_1", "column_2"]), json!([[1, 2.5], [3, 4.5]])),
        (b"land,2019,2020\nNA,5,NA\nDE,7,8\n", json!(["land", "2019", "2020"]), json!([["NA", 5, null], ["DE", 7, 8]])),
        (b",a\n0,x\n1,y\n", json!(["column_1", "a"]), json!([[0, "x"], [1, "y"]])),
        (b"a\tb\nr1\t1\t2\nr2\t3\t4\n", json!(["row_name", "a", "b"]), json!([["r1", 1, 2], ["r2", 3, 4]])),
        (
            b"at\n2024-01-02T03:00+02:00\n2 Jan 2024 1:00 PM UTC\n",
            json!(["at"]),
            json!([["2024-01-02 01:00:00"], ["2024-01-02 13:00:00"]]),
        ),
        (
            b"{\"a\": \"1\"}\n{\"b\": [1], \"c\": NaN}\n",
            json!(["a", "b", "c"]),
            json!([["1", null, null], [null, "[1]", null]]),
        ),
        (b"a\n1\n\"\"\n3\n", json!(["a"]), json!([[1], [null], [3]])),
        (b"a,b\n", json!(["a", "b"]), json!([])),
    ] {
        project.write("t", text);
        let read = client.data("table_read", json!({"path": "t"}));
        assert_eq!((&read["columns"], &read["rows"]), (&columns, &wanted), "{}", text.escape_ascii());
    }
    let kinds = json!([[
        "2024-05-06 07:08:09",
        "2024-05-06 05:08:09",
        "07:08:09",
        12.5,
        0.1,
        "18446744073709551615",
        r#"{"tags":["a","b"]}"#
    ]]);
    assert_eq!(rows(&mut client, "data/kinds.parquet"), kinds);
    let page = client
        .text("table_read", json!({"path": "data/sales.parquet", "offset": 2, "limit": 1, "columns": "UNITS,code"}));
    ["Rows 3 to 3 of 4", "[3,\"113\"]", "offset=3"].iter().for_each(|part| assert_has(&page, part));
}

#[test]
fn what_is_ambiguous_is_said_and_not_guessed() {
    let project = with_files();
    let mut client = project.write("t.csv", "day;n\n01/02/2024;1.234\n").mcp();
    let said = client.text("table_read", json!({"path": "t.csv"}));
    [r#"["01/02/2024","1.234"]"#, "Give `dates`", "Give `decimal`"].iter().for_each(|part| assert_has(&said, part));
    project.write("flawed.csv", "n,price\nabout 3,$5\n4,$6\n5,$7\n");
    let said = client.text("table_stats", json!({"path": "flawed.csv"}));
    ["`about 3` in row 2", "`$5` in row 2"].iter().for_each(|part| assert_has(&said, part));
    assert_eq!(
        client.data("table_read", json!({"path": "flawed.csv", "skip": 1, "columns": "n"}))["rows"],
        json!([[4], [5]])
    );
    let mut read = |options: Value| client.data("table_read", options)["rows"].take();
    assert_eq!(read(json!({"path": "t.csv", "dates": "day-first", "decimal": "comma"})), json!([["2024-02-01", 1234]]));
    assert_eq!(
        read(json!({"path": "t.csv", "dates": "month-first", "decimal": "point"})),
        json!([["2024-01-02", 1.234]])
    );
    assert_eq!(
        read(json!({"path": "t.csv", "header": 0, "delimiter": "none"})),
        json!([["day;n"], ["01/02/2024;1.234"]])
    );
    assert_eq!(
        read(json!({"path": "data/sales.xlsx", "footer": true, "offset": 4, "columns": "units", "text": "units"})),
        json!([["1210"]])
    );
}

#[test]
fn sheets_show_formulas_merged_headers_and_stray_cells() {
    let project = with_files();
    let mut client = project.mcp();
    let mut sheet = |name: &str| client.text("table_read", json!({"path": "data/sales.xlsx", "sheet": name}));
    for (name, parts) in [
        ("notes", [r#"[1,"09:30:00","=A2*2"]"#, r##"[2,"30:00:00","#DIV/0!"]"##, "the first in C2"]),
        ("3", [r#"["Region","2023 Q1","2023 Q2","2024 Q1","2024 Q2"]"#, "B1:C1", "of 1"]),
        ("Merged", ["[\"A\",2]\n[\"B\",4]", "A2:A3", "of 3"]),
        ("Stray", ["Rows 1 to 3 of 3", "[null,9]", "\"sheet\":\"Stray\""]),
    ] {
        let said = sheet(name);
        parts.iter().for_each(|part| assert_has(&said, part));
    }
    assert_has(&client.error("table_read", json!({"path": "data/sales.xlsx", "sheet": "Sale"}), "not_found"), "Sales");
}

#[test]
fn statistics_are_duckdbs() {
    let project = with_files();
    let mut client = project.mcp();
    let stats = client.data("table_stats", json!({"path": "data/draws.csv"}));
    for (name, theirs) in project.json("data/draws.json").as_object().unwrap() {
        let own = &stats["columns"][name];
        let by_tool = ["min", "max", "mean", "std", "distinct", "nulls"]
            .map(|key| &own[key])
            .into_iter()
            .chain(own["quartiles"].as_array().unwrap());
        let sql = "SELECT min(x), max(x), avg(x), stddev(x), count(DISTINCT x), sum(x IS NULL), quantile(x, .25), median(x), quantile(x, .75)";
        let by_sql = query(&mut client, "data/draws.csv", &format!("{sql} FROM (SELECT \"{name}\" x FROM data)"));
        let (ours, theirs): (Vec<_>, _) =
            (by_tool.chain(by_sql[0].as_array().unwrap()).collect(), theirs.as_array().unwrap());
        assert_eq!(ours.len(), 18);
        for (ours, theirs) in ours.iter().zip(theirs.iter().cycle()) {
            assert!((ours.as_f64().unwrap() - theirs.as_f64().unwrap()).abs() < 1e-7, "{name}: {ours} {theirs}");
        }
    }
}

#[test]
fn the_last_row_of_a_large_file_still_decides_types_and_encoding() {
    let (project, mut text) = (with_files(), "n,code,day,half,word\n".to_owned());
    (0..120_000).for_each(|n| writeln!(text, "{n},{},01/02/2024,{},plain", n % 9, n % 2 * n).unwrap());
    let mut client = project.write("t.csv", [text.as_bytes(), b"0.5,007,25/12/2024,0,K\xf6ln,extra\n"].concat()).mcp();
    let stats = client.data("table_stats", json!({"path": "t.csv"}))["columns"].take();
    let found = [
        &stats["n"]["type"],
        &stats["code"]["type"],
        &stats["day"]["min"],
        &stats["word"]["min"],
        &stats["column_6"]["nulls"],
    ];
    assert_eq!(json!(found), json!(["float", "text", "2024-02-01", "Köln", 120_000]));
    assert_eq!(
        (&stats["n"]["estimated"], &stats["code"]["estimated"]),
        (&json!(["distinct", "quartiles", "top"]), &Value::Null)
    );
    for (estimate, truth) in [
        (&stats["n"]["distinct"], 120_001.0),
        (&stats["n"]["quartiles"][1], 60_000.0),
        (&stats["half"]["top"][0][1], 60_001.0),
    ] {
        assert!((estimate.as_f64().unwrap() / truth - 1.0).abs() < 0.03, "{estimate} for {truth}");
    }
    assert_eq!(query(&mut client, "t.csv", "SELECT code, column_6 FROM data WHERE n = 0.5"), json!([["007", "extra"]]));
}

#[test]
fn sql_reads_its_table_and_nothing_else() {
    let project = with_files();
    let (mut client, before) = (project.write("t.csv", CLEAN).mcp(), project.snapshot());
    for sql in [
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "DELETE FROM data",
        "SELECT 1; DROP TABLE data",
        "PRAGMA temp_store_directory = '.'",
        "SELECT load_extension('x')",
        "SELECT * FROM 'data/draws.csv'",
        "SELECT avg(city) FROM data",
        "SELECT CAST(day AS DATE) FROM data",
        "SELECT * FROM data WHERE day > '01/10/2024'",
        "-- nothing",
    ] {
        client.error("table_query", json!({"path": "t.csv", "sql": sql}), "invalid_input");
    }
    assert_eq!(project.snapshot(), before);
    assert_has(
        &client.error("table_query", json!({"path": "t.csv", "sql": "SELECT \"cty\" FROM data"}), "not_found"),
        "city",
    );
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT";
    client.error(
        "table_query",
        json!({"path": "t.csv", "sql": format!("{endless} count(*) FROM n"), "timeout": 1}),
        "timeout",
    );
    assert_has(
        &client.text("table_query", json!({"path": "t.csv", "sql": format!("{endless} i FROM n")})),
        "OFFSET 100",
    );
    assert_eq!(query(&mut client, "t.csv", "SELECT count(*) FROM data a JOIN data b USING (city)"), json!([[6]]));
    assert_eq!(
        query(&mut client, "t.csv", "SELECT count(*) FROM data, json_each('[1,2]') WHERE city REGEXP '^K'"),
        json!([[4]])
    );
}

#[test]
fn broken_files_bombs_and_secrets_cost_no_more_than_an_answer() {
    let project = with_files();
    let mut client = project.mcp();
    let start = |name: &str| std::fs::read(project.path(name)).unwrap()[..100].to_vec();
    for (bytes, why) in [
        (Vec::new(), "is empty"),
        (b"a,b\n1,\"open\n2,3\n".to_vec(), "quote in line 2"),
        (b"{\"a\": 1}\n{\"a\": ".to_vec(), "in line 2"),
        (b"a\tb\n1\t\"Great\n2\tthe 5\" screen\n".to_vec(), "quotes=false"),
        (b"<html><table>".to_vec(), "HTML"),
        (start("data/paper.pdf"), "is a PDF"),
        (start("data/turned.jpg"), "no text"),
        (start("data/sales.xlsx"), "cut short"),
        (start("data/sales.parquet"), "cut short"),
        (start("data/sales.csv.gz"), "cut short"),
    ] {
        project.write("t", bytes);
        assert_has(&client.error("table_info", json!({"path": "t"}), "unreadable"), why);
    }
    let mut bomb = std::fs::read(project.path("data/sales.xlsx")).unwrap();
    let entry = bomb.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    bomb[entry + 27] = 0xf0;
    project.write("t", bomb);
    client.error("table_info", json!({"path": "t"}), "too_large");
    let token = ["ghp_", "R4nd0mT0k3nV4lu3W1thEn0ughEntr0py9Zq"].concat();
    project.write("t", format!("a,b\n{} {token} end,{token}\n", "x".repeat(480)));
    assert_lacks(&client.call("table_read", json!({"path": "t"})).to_string(), "R4nd0m");
}

#[test]
fn a_reading_that_merges_versions_or_moves_days_says_so() {
    let project = crate::with_every_tool(crate::project());
    project.write("a.csv", "python,at\n3.9,2024-01-01T00:30:00+02:00\n3.10,2024-01-01T12:00:00+02:00\n");
    let said = project.mcp().text("table_query", json!({"path": "a.csv", "sql": "SELECT python, date(at) FROM data"}));
    ["holds versions", "converted to UTC"].iter().for_each(|part| assert_has(&said, part));
}
