//! The server: one scripted call each turn, then "done".

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::Value;
use tiny_http::{Header, Response, Server};

use crate::replies::{self, Move};
use crate::requests::Turn;

/// How many turns a step waits for its tool to be offered.
const MOST_WAITS: usize = 10;

#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The end of the tool's name, since each assistant adds its own prefix and punctuation.
    pub tool: String,
    pub arguments: Value,
}

/// What the assistant showed the model.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The instructions and messages of the first turn.
    pub text: String,
    /// The same of the last turn, with the tools' descriptions.
    pub final_text: String,
    /// The tools offered in the last turn.
    pub tools: Vec<String>,
    /// One for each scripted call. `None` if it was never made or never answered.
    pub results: Vec<Option<String>>,
}

pub struct Model {
    server: Arc<Server>,
    player: JoinHandle<Transcript>,
}

impl Model {
    /// `filler` is a harmless call that passes a turn while a server's tools are still on their way.
    pub fn start(script: Vec<ToolCall>, filler: ToolCall) -> io::Result<Self> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(io::Error::other)?);
        let serving = server.clone();
        let mut player =
            Player { script, filler, next: 0, waits: 0, results: BTreeMap::new(), transcript: Transcript::default() };
        let player = std::thread::spawn(move || {
            // A request that breaks off is the assistant's business.
            serving.incoming_requests().for_each(|request| drop(player.answer(request)));
            player.finish()
        });
        Ok(Self { server, player })
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn stop(self) -> Transcript {
        self.server.unblock();
        self.player.join().unwrap_or_default()
    }
}

struct Player {
    script: Vec<ToolCall>,
    filler: ToolCall,
    next: usize,
    waits: usize,
    results: BTreeMap<String, String>,
    transcript: Transcript,
}

fn call_id(step: usize) -> String {
    format!("scripted_{step}")
}

fn offered<'a>(tools: &'a [String], wanted: &str) -> Option<&'a String> {
    let plain = |name: &str| name.replace(['-', '.'], "_");
    tools
        .iter()
        .find(|name| *name == wanted)
        .or_else(|| tools.iter().find(|name| plain(name).ends_with(&format!("_{}", plain(wanted)))))
}

impl Player {
    fn answer(&mut self, mut request: tiny_http::Request) -> io::Result<()> {
        let turn = Turn::read(&serde_json::from_reader(io::BufReader::new(request.as_reader())).unwrap_or_default());
        // A request without tools is a side job, such as naming the conversation.
        let next = if turn.tools.is_empty() { None } else { self.play(turn) };
        let Some((content_type, body)) = replies::reply(request.url(), next.as_ref()) else {
            return request.respond(Response::empty(404));
        };
        let header = Header::from_bytes("Content-Type", content_type).map_err(|()| io::ErrorKind::InvalidData)?;
        request.respond(Response::from_string(body).with_header(header))
    }

    fn play(&mut self, turn: Turn) -> Option<Move> {
        if self.transcript.text.is_empty() {
            self.transcript.text.clone_from(&turn.text);
        }
        self.results.extend(turn.results);
        (self.transcript.final_text, self.transcript.tools) = (turn.text + &turn.tool_text, turn.tools);
        let step = self.script.get(self.next)?;
        let (id, call) = if offered(&self.transcript.tools, &step.tool).is_some() || self.waits == MOST_WAITS {
            self.next += 1;
            (call_id(self.next - 1), step)
        } else {
            self.waits += 1;
            std::thread::sleep(Duration::from_millis(300));
            (format!("filler_{}", self.waits), &self.filler)
        };
        let name = offered(&self.transcript.tools, &call.tool).unwrap_or(&call.tool).clone();
        Some(Move { id, name, arguments: call.arguments.clone() })
    }

    fn finish(self) -> Transcript {
        // Some assistants put a prefix of their own before the id.
        let result =
            |step| self.results.iter().find(|(id, _)| id.ends_with(&call_id(step))).map(|(_, result)| result.clone());
        Transcript { results: (0..self.script.len()).map(result).collect(), ..self.transcript }
    }
}
