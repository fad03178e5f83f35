use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// A client that speaks the wire protocol itself, so that tests see exactly what a server sends.
pub struct Mcp {
    pub child: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    next_id: u64,
    /// Sent with every request, in the protocol era that has no `initialize`.
    meta: Option<Value>,
    /// What arrived while a reply was awaited.
    pub backlog: Vec<Value>,
}

impl Mcp {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()));
        Self { child, input, output, next_id: 0, meta: None, backlog: Vec::new() }
    }

    pub fn connect(command: &mut Command, capabilities: Value) -> Self {
        let mut client = Self::spawn(command);
        client.initialize("2025-11-25", capabilities);
        client
    }

    /// Protocol 2026-07-28.
    pub fn connect_stateless(command: &mut Command, capabilities: Value) -> Self {
        let mut client = Self::spawn(command);
        client.meta = Some(json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        }));
        client
    }

    pub fn initialize(&mut self, version: &str, capabilities: Value) -> Value {
        let hello = json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": {"name": "tests", "version": "1"}});
        let result = self.request("initialize", hello);
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        result
    }

    pub fn send(&mut self, message: &impl std::fmt::Display) {
        self.input.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the server sent {line:?}"))
    }

    /// Sends a request, and returns its id.
    pub fn start(&mut self, method: &str, mut params: Value) -> u64 {
        self.next_id += 1;
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.send(&json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}));
        self.next_id
    }

    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(place) = self.backlog.iter().position(&wanted) {
                return self.backlog.remove(place);
            }
            let message = self.receive();
            self.backlog.push(message);
        }
    }

    pub fn reply_to(&mut self, id: u64) -> Value {
        self.wait_for(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        let mut reply = self.reply_to(id);
        assert!(reply.get("error").is_none(), "{method} failed: {reply}");
        reply["result"].take()
    }

    pub fn tools(&mut self) -> Vec<Value> {
        std::mem::take(self.request("tools/list", json!({}))["tools"].as_array_mut().unwrap())
    }

    pub fn tool_names(&mut self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The text of a call that must succeed.
    #[track_caller]
    pub fn text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["isError"], false, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// The `data` of a call that must succeed.
    #[track_caller]
    pub fn data(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call(tool, arguments);
        assert_eq!(result["structuredContent"]["ok"], true, "{result}");
        result["structuredContent"]["data"].take()
    }

    /// The error of a call that must fail with `code`.
    #[track_caller]
    pub fn error(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(
            (&result["isError"], &result["structuredContent"]["data"]["code"]),
            (&json!(true), &json!(code)),
            "{result}"
        );
        result["structuredContent"]["error"].as_str().unwrap().to_owned()
    }

    /// What is said of a tool that must not exist.
    #[track_caller]
    pub fn unknown(&mut self, tool: &str) -> String {
        let id = self.start("tools/call", json!({"name": tool}));
        let error = self.reply_to(id)["error"].take();
        assert_eq!((&error["code"], &error["data"]["code"]), (&json!(-32602), &json!("unknown_tool")), "{error}");
        error["message"].as_str().unwrap().to_owned()
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The most memory that a running process has held. Linux only.
pub fn peak_memory_kb(child: &Child) -> f64 {
    memory_kb(child, "VmHWM:")
}

pub fn memory_kb(child: &Child, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}
