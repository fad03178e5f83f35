//! A running HTTP server, and a client that follows no redirect and hides no status.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Scratch;

pub struct Served {
    pub child: Child,
    /// As in `http://127.0.0.1:1234`.
    pub origin: String,
    /// The first line that it printed.
    pub greeting: String,
    _output: BufReader<ChildStdout>,
    agent: ureq::Agent,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    headers: ureq::http::HeaderMap,
    pub body: String,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The body, or the last event of a stream.
    #[track_caller]
    pub fn json(&self) -> Value {
        let event = self.body.lines().rev().find_map(|line| line.strip_prefix("data: "));
        serde_json::from_str(event.unwrap_or(&self.body)).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Served {
    /// `command` prints a line with its port once it listens.
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut output, mut greeting) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut greeting).unwrap();
        let port: String =
            greeting.rsplit("127.0.0.1:").next().unwrap().chars().take_while(char::is_ascii_digit).collect();
        assert!(!port.is_empty(), "the server printed {greeting:?}");
        let agent =
            ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None).build().into();
        Self { child, origin: format!("http://127.0.0.1:{port}"), greeting, _output: output, agent }
    }

    pub fn port(&self) -> &str {
        self.origin.rsplit(':').next().unwrap()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Answer {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.origin));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let (parts, mut body) = self.agent.run(request.body(body).unwrap()).unwrap().into_parts();
        Answer { status: parts.status.as_u16(), headers: parts.headers, body: body.read_to_string().unwrap() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], "")
    }

    pub fn post_mcp(&self, token: &str, headers: &[(&str, &str)], message: &Value) -> Answer {
        let bearer = format!("Bearer {token}");
        let usual = [
            ("authorization", bearer.as_str()),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        self.send("POST", "/mcp", &[&usual, headers].concat(), &message.to_string())
    }

    /// In protocol 2026-07-28, which has no sessions.
    pub fn request(&self, token: &str, method: &str, mut params: Value) -> Answer {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let name = params["name"].as_str().map(|name| ("mcp-name", name));
        let headers =
            Vec::from_iter([("mcp-protocol-version", "2026-07-28"), ("mcp-method", method)].into_iter().chain(name));
        self.post_mcp(token, &headers, &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    /// The envelope.
    pub fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        self.request(token, "tools/call", json!({"name": tool, "arguments": arguments})).json()["result"]["structuredContent"].take()
    }

    /// The id of a new session of the earlier protocol.
    pub fn session(&self, token: &str) -> String {
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tests", "version": "1"}});
        let id = self
            .post_mcp(token, &[], &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}))
            .header("mcp-session-id")
            .to_owned();
        assert_eq!(
            self.post_mcp(
                token,
                &[("mcp-session-id", &id)],
                &json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
            )
            .status,
            202
        );
        id
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Scratch {
    /// `htx serve` on a free port, unless `flags` name one. Its log is `../serve.log`.
    pub fn serve(&self, flags: &[&str]) -> Served {
        let log = std::fs::File::options().create(true).append(true).open(self.path("../serve.log")).unwrap();
        let free = (!flags.contains(&"--port")).then_some("--port=0");
        Served::start(self.htx_command(&["serve"]).args(flags).args(free).stderr(log))
    }

    pub fn token(&self, flags: &[&str]) -> String {
        let printed = self.htx(&[&["token", "create"], flags].concat());
        printed.exits(0);
        printed.stdout.trim().to_owned()
    }

    /// Writes a file of the user's own `config/`.
    pub fn configure(&self, name: &str, text: &str) -> &Self {
        self.write(self.data_home().join("config").join(name).to_str().unwrap(), text)
    }

    pub fn owner_secret(&self) -> String {
        std::fs::read_to_string(self.data_home().join("config/secrets.toml"))
            .unwrap()
            .split('"')
            .nth(1)
            .unwrap()
            .to_owned()
    }
}
