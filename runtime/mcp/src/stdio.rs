//! JSON-RPC lines on standard input and output. Unlike rmcp's own transport, it answers a line that is not JSON.

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, ErrorData, JsonRpcRequest, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

const LONGEST_LINE: usize = 16 << 20;

pub struct Stdio {
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
    client_gone: watch::Sender<bool>,
    parent: u32,
}

/// The transport, and a flag that is raised when the client has gone.
pub fn open() -> (Stdio, watch::Receiver<bool>) {
    // Roomy, since a client may send many requests before it reads any reply.
    let (sender, messages) = mpsc::channel(100_000);
    std::thread::spawn(move || read_lines(&sender));
    let (client_gone, flag) = watch::channel(false);
    (Stdio { messages, client_gone, parent: parent() }, flag)
}

fn parent() -> u32 {
    #[cfg(unix)]
    return std::os::unix::process::parent_id();
    #[cfg(not(unix))]
    return 0;
}

fn read_lines(sender: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.len() == LONGEST_LINE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            let error = ErrorData::invalid_request(format!("A message is at most {} MB.", LONGEST_LINE >> 20), None);
            write(&ServerJsonRpcMessage::error(error, None))?;
            continue;
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match parse(line) {
            Ok(message) => sender.blocking_send(message).map_err(|_| io::ErrorKind::BrokenPipe)?,
            Err(_) => complaint(line).map_or(Ok(()), |reply| write(&reply))?,
        }
    }
}

/// rmcp finds a message's kind by trying each in turn, and the commonest comes late.
fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    match serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(line) {
        Ok(call) => Ok(ClientJsonRpcMessage::request(call.request.into(), call.id)),
        Err(_) => serde_json::from_slice(line),
    }
}

/// The reply to a line that is no message of the protocol. Blank lines and notifications get none.
fn complaint(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    let (error, id) = match serde_json::from_slice::<Value>(line) {
        _ if line.is_empty() => return None,
        Err(error) => (ErrorData::parse_error(format!("The line is not JSON: {error}."), None), None),
        Ok(value) if value.get("method").is_some() && value.get("id").is_none() => return None,
        Ok(value) => {
            let id = value.get("id").and_then(|id| serde_json::from_value(id.clone()).ok());
            (ErrorData::invalid_request("The line is not one JSON-RPC 2.0 message.", None), id)
        }
    };
    Some(ServerJsonRpcMessage::error(error, id))
}

fn write(message: &ServerJsonRpcMessage) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            match tokio::time::timeout(Duration::from_secs(1), self.messages.recv()).await {
                Ok(Some(message)) => return Some(message),
                // A killed client's other children can keep our input open.
                Err(_) if parent() == self.parent => {}
                _ => break,
            }
        }
        self.client_gone.send_replace(true);
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
