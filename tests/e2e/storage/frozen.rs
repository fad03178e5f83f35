//! Samples of every stored format, as releases wrote them. A sample never changes: `FREEZE=NAME cargo test frozen`
//! adds one.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use htx_core::store::now;
use htx_testkit::{Scratch, assert_has, assert_lacks};
use rusqlite::types::Value as Cell;
use rusqlite::{Connection, params_from_iter};
use serde_json::{Value, json};

use super::{DATABASES, lived_in};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/storage/samples");
/// Stands for the folder that holds the project and the home.
const BASE: &str = "/BASE";
const YEAR_MILLIS: i64 = 366 * 24 * 60 * 60 * 1000;

fn databases(project: &Scratch) -> impl Iterator<Item = (&str, Connection)> {
    let names = DATABASES.iter().map(|(name, _)| *name).chain(["revisions.db"]);
    names.map(|name| (name, Connection::open(project.data_home().join(name)).unwrap()))
}

fn rows(database: &Connection, query: &str) -> Vec<Vec<Value>> {
    let mut statement = database.prepare(query).unwrap();
    let cell = |cell: Cell| match cell {
        Cell::Null => json!(null),
        Cell::Integer(number) => json!(number),
        Cell::Real(number) => json!(number),
        Cell::Text(text) => json!(text),
        Cell::Blob(bytes) => json!([BASE64_STANDARD.encode(bytes)]),
    };
    let count = statement.column_count();
    statement
        .query_map([], |row| (0..count).map(|place| row.get(place).map(cell)).collect())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

fn schema(database: &Connection) -> Vec<Vec<Value>> {
    rows(
        database,
        "SELECT type, name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%' ORDER BY type != 'table', name",
    )
}

fn freeze(project: &Scratch, token: &str) -> String {
    let base = project.root.parent().unwrap();
    let dump = |(name, database): (&str, Connection)| {
        let tables = schema(&database)
            .into_iter()
            .filter(|entry| entry[0] == "table")
            .map(|entry| entry[1].as_str().unwrap().to_owned());
        let tables: BTreeMap<_, _> =
            tables.map(|table| (table.clone(), rows(&database, &format!("SELECT * FROM {table}")))).collect();
        (
            name.to_owned(),
            json!({"version": rows(&database, "PRAGMA user_version")[0][0], "schema": schema(&database), "tables": tables}),
        )
    };
    let walk = |folder: &Path| {
        ignore::WalkBuilder::new(folder)
            .standard_filters(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .build()
    };
    let files = walk(&project.root)
        .chain(walk(&project.data_home().join("trash")))
        .flatten()
        .filter(|entry| entry.path().is_file());
    let files: BTreeMap<_, _> =
        files.map(|file| (file.path().display().to_string(), std::fs::read_to_string(file.path()).unwrap())).collect();
    let mut databases: BTreeMap<_, _> = databases(project).map(dump).collect();
    // The chain of hashes covers the project's path, so the log keeps the one that it had.
    let log = databases.get_mut("state.db").unwrap()["tables"]["audit"].take();
    let sample = json!({"made": now(), "token": token.split_at(8), "files": files, "databases": databases});
    let mut sample: Value = serde_json::from_str(&sample.to_string().replace(base.to_str().unwrap(), BASE)).unwrap();
    sample["databases"]["state.db"]["tables"]["audit"] = log;
    format!("{sample:#}\n")
}

/// As if the sample had been made here, just now.
fn thaw(text: &str) -> (Scratch, String) {
    let project = crate::repository();
    let sample: Value =
        serde_json::from_str(&text.replace(BASE, project.root.parent().unwrap().to_str().unwrap())).unwrap();
    sample["files"]
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(path, text)| _ = project.write(path, text.as_str().unwrap()));
    let made = sample["made"].as_i64().unwrap();
    for (name, database) in databases(&project) {
        let own = &sample["databases"][name];
        let run = |entry: &Value| database.execute_batch(entry[2].as_str().unwrap()).unwrap();
        let (tables, rest): (Vec<_>, Vec<_>) =
            own["schema"].as_array().unwrap().iter().partition(|entry| entry[0] == "table");
        database
            .execute_batch(&format!(
                "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; PRAGMA user_version = {}",
                own["version"]
            ))
            .unwrap();
        tables.into_iter().for_each(run);
        for (table, rows) in own["tables"].as_object().unwrap() {
            let cell = |value: &Value| match (value, value.as_i64()) {
                (_, Some(time)) if table != "audit" && time.abs_diff(made) < YEAR_MILLIS as u64 => {
                    Cell::Integer(time - made + now())
                }
                (_, Some(number)) => Cell::Integer(number),
                (Value::String(text), _) => Cell::Text(text.clone()),
                (Value::Array(bytes), _) => Cell::Blob(BASE64_STANDARD.decode(bytes[0].as_str().unwrap()).unwrap()),
                _ => value.as_f64().map_or(Cell::Null, Cell::Real),
            };
            for row in rows.as_array().unwrap().iter().map(|row| row.as_array().unwrap()) {
                let insert = format!("INSERT INTO {table} VALUES ({})", vec!["?"; row.len()].join(","));
                database.execute(&insert, params_from_iter(row.iter().map(cell))).unwrap();
            }
        }
        rest.into_iter().for_each(run);
    }
    (project, sample["token"].as_array().unwrap().iter().map(|half| half.as_str().unwrap()).collect())
}

fn assert_whole(project: &Scratch, token: &str) {
    project.ok(&["audit", "--verify"]);
    assert_has(&project.ok(&["audit", "--all", "--action", "file_trash"]), "draft.md");
    assert_has(&project.ok(&["agent", "show", "t1"]), "The tax is a sixth");
    assert_has(&project.ui().get("permissions").body, "revision");
    // Only the trusted profile has this tool.
    assert_eq!(project.serve(&[]).call(token, "file_restore", json!({"path": "draft.md"}))["ok"], true);
    assert_eq!(project.read("draft.md"), "A draft.\n");
    assert_has(&project.ok(&["task", "common.knowledge-asker", "--query=Fridays"]), "Fridays are bad");
    assert_has(
        &project.ok(&["task", "common.truth-keeper", "--action=get", "--domain=money", "--key=currency"]),
        "EUR",
    );
    assert_has(
        &project.write("old.txt", crate::secrets::token(7)).ok(&["task", "security.secret-scanner"]),
        "1 in the baseline",
    );
    assert_has(&project.fails(&["profile", "update", "org"]), "Cannot fetch from");
    project.ok(&["undo"]);
    assert_lacks(&project.read("AGENTS.md"), "Use tabs.");
    project.ok(&["clean"]);
    assert_eq!(project.read("AGENTS.md"), "Be brief.\n");
}

#[test]
fn every_frozen_sample_opens_whole_and_ends_in_todays_format() {
    let (fresh, token) = lived_in();
    if let Some(name) = std::env::var_os("FREEZE") {
        let file = std::fs::File::create_new(Path::new(SAMPLES).join(name).with_added_extension("json"));
        std::io::Write::write_all(&mut file.unwrap(), freeze(&fresh, &token).as_bytes()).unwrap();
    }
    let samples: Vec<_> = std::fs::read_dir(SAMPLES).unwrap().flatten().collect();
    assert!(!samples.is_empty());
    for sample in samples {
        let (project, token) = thaw(&std::fs::read_to_string(sample.path()).unwrap());
        assert_whole(&project, &token);
        for ((name, migrated), (_, made)) in databases(&project).zip(databases(&fresh)) {
            assert_eq!(schema(&migrated), schema(&made), "{name} has changed without a migration");
        }
    }
}
