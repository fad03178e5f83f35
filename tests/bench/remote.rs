//! Many clients at once over HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use htx_testkit::http::Served;
use htx_testkit::{Scratch, peak_memory_kb};
use serde_json::json;

use crate::{HTX, corpus, millis, race, report, report_alone};

/// Microseconds for each call, when `clients` sessions make `calls` each. The client is bare, to leave the cores to the server.
fn load(server: &Served, token: &str, clients: usize, calls: usize) -> f64 {
    let sessions: Vec<_> = (0..clients).map(|_| server.session(token)).collect();
    let client = |session: &String| {
        let (mut stream, mut buffer) =
            (TcpStream::connect(&server.origin["http://".len()..]).unwrap(), vec![0; 1 << 16]);
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nMcp-Session-Id: {session}\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream"
        );
        for id in 1..=calls {
            let body = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "common-smart-read", "arguments": {"path": "read.rs"}}}).to_string();
            stream.write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
            let mut filled = 0;
            while !buffer[..filled].ends_with(b"\r\n0\r\n\r\n") {
                let count = stream.read(&mut buffer[filled..]).unwrap();
                filled += count;
                assert!(count > 0 && buffer.starts_with(b"HTTP/1.1 200"));
            }
            assert!(str::from_utf8(&buffer[..filled]).unwrap().contains("item.price"));
        }
    };
    let (time, ()) = millis(|| {
        std::thread::scope(|threads| sessions.iter().for_each(|session| _ = threads.spawn(|| client(session))))
    });
    sessions.iter().for_each(|session| {
        _ = server.send(
            "DELETE",
            "/mcp",
            &[("authorization", &format!("Bearer {token}")), ("mcp-session-id", session)],
            "",
        )
    });
    time * 1_000.0 / (clients * calls) as f64
}

pub fn run() {
    let project = Scratch::repository(HTX);
    project
        .write("read.rs", "let total = items.iter().map(|item| item.price).sum();\n".repeat(2_000 / 55))
        .ok(&["init"]);
    let script = corpus().with_file_name("peers").join("sdk-server.mjs");
    std::fs::write(&script, include_str!("sdk-server.mjs")).unwrap();
    let (ours, theirs) = (
        project.configure("oauth.toml", "requests_per_minute = 9_999_999").serve(&[]),
        Served::start(project.command("node").arg(script)),
    );
    let token = project.token(&["bench"]);
    for (clients, calls) in [(1, 2_000), (200, 50)] {
        let times = race(3, || load(&ours, &token, clients, calls), || load(&theirs, &token, clients, calls));
        report(&format!("Read 2 KB over HTTP, {clients} at once, for each call"), "TypeScript SDK", times, "µs");
    }
    let peaks =
        [(); 4].map(|()| (load(&ours, &token, 200, 125), format!("{:.0}", peak_memory_kb(&ours.child) / 1024.0)).1);
    report_alone("Peak memory after each 25,000 more calls", &format!("{} MB", peaks.join(", ")));
    let log = rusqlite::Connection::open(project.data_home().join("state.db")).unwrap();
    assert_eq!(
        log.query_row("SELECT count(*) FROM audit WHERE client = 'bench' AND outcome = 'ok'", [], |row| row.get(0)),
        Ok(148_000)
    );
}
