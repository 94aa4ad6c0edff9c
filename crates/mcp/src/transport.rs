//! JSON-RPC on the standard streams. rmcp's own transport is silent about a line that is not JSON.

use std::io::{self, BufRead, Read, Write};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

const LARGEST_MESSAGE: u64 = 64 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    /// A thread of its own reads, because the runtime would wait for a blocked read when it shuts down.
    pub fn open() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel(16);
        std::thread::Builder::new().spawn(move || read(&sender))?;
        Ok(Self(receiver))
    }
}

fn read(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let length = input
            .by_ref()
            .take(LARGEST_MESSAGE + 1)
            .read_until(b'\n', &mut line)? as u64;
        let message = match length {
            0 => return Ok(()),
            _ if length > LARGEST_MESSAGE && !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                Err((
                    Value::Null,
                    INVALID_REQUEST,
                    "The message is larger than 64 MiB, the limit",
                ))
            }
            _ => parse(&hushgate_inventory::files::decode(&line)),
        };
        match message {
            Ok(message) => message.map_or(Ok(()), |message| {
                messages
                    .blocking_send(message)
                    .map_err(|_| io::ErrorKind::BrokenPipe)
            })?,
            Err((id, code, message)) => write(
                &json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}),
            )?,
        }
    }
}

/// The parser's own message is dropped, because it quotes the input.
fn parse(line: &str) -> Result<Option<ClientJsonRpcMessage>, (Value, i32, &'static str)> {
    if line.trim().is_empty() {
        return Ok(None);
    }
    let json: Value = serde_json::from_str(line)
        .map_err(|_| (Value::Null, PARSE_ERROR, "Parse error: not valid JSON"))?;
    // The server asks nothing, so a response answers nothing, and answering it could start an endless exchange.
    if json.get("method").is_none() && (json.get("result").is_some() || json.get("error").is_some())
    {
        return Ok(None);
    }
    let is_notification = json["method"].is_string() && json.get("id").is_none();
    match serde_json::from_str(line) {
        Ok(message @ ClientJsonRpcMessage::Request(_)) => Ok(Some(message)),
        message if is_notification => Ok(message.ok()),
        _ => {
            let id = json.get("id").filter(|id| id.is_string() || id.is_number());
            Err((
                id.cloned().unwrap_or_default(),
                INVALID_REQUEST,
                "Invalid request",
            ))
        }
    }
}

fn write(message: &impl serde::Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    io::stdout().lock().write_all(&line)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let writing = tokio::task::spawn_blocking(move || write(&message));
        async { writing.await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.0.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
