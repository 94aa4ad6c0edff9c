//! Reads and writes JSON-RPC on the standard streams.
//!
//! rmcp has a transport of its own, but that is silent about a line that is not JSON.

use std::io::{self, BufRead, Read, Write};

use hushgate_inventory::files;
use hushgate_platform::debug;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

/// The size in bytes of the largest message that is read.
const LARGEST_MESSAGE: u64 = 64 << 20;

/// How many messages are read ahead of the server.
const READ_AHEAD: usize = 16;

/// JSON-RPC's code for a message that is not JSON.
const PARSE_ERROR: i32 = -32700;

/// JSON-RPC's code for a message that is no valid request.
const INVALID_REQUEST: i32 = -32600;

/// The transport, which holds the messages that have been read.
pub struct Stdio(mpsc::Receiver<ClientJsonRpcMessage>);

impl Stdio {
    /// Starts to read standard input.
    ///
    /// That takes a thread of its own, because the runtime would wait for a blocked read when it
    /// shuts down.
    pub fn open() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel(READ_AHEAD);
        std::thread::Builder::new().spawn(move || read(&sender))?;
        Ok(Self(receiver))
    }
}

/// The answer to a line that the server cannot take. It never quotes the line.
struct Rejection {
    id: Value,
    code: i32,
    message: &'static str,
}

impl Rejection {
    fn without_id(code: i32, message: &'static str) -> Self {
        Self {
            id: Value::Null,
            code,
            message,
        }
    }

    fn send(&self) -> io::Result<()> {
        debug!(
            "rejected a message from the MCP client",
            reason = self.message
        );
        let error = json!({"code": self.code, "message": self.message});
        write(&json!({"jsonrpc": "2.0", "id": self.id, "error": error}))
    }
}

/// Hands each message on standard input to `messages`, until the input ends.
fn read(messages: &mpsc::Sender<ClientJsonRpcMessage>) -> io::Result<()> {
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        let mut limited = input.by_ref().take(LARGEST_MESSAGE + 1);
        let length = limited.read_until(b'\n', &mut line)? as u64;
        if length == 0 {
            return Ok(());
        }
        if length > LARGEST_MESSAGE && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            let message = "The message is larger than 64 MiB, the limit";
            Rejection::without_id(INVALID_REQUEST, message).send()?;
            continue;
        }

        match parse(&files::decode(&line)) {
            Ok(Some(message)) => {
                if messages.blocking_send(message).is_err() {
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
            }
            Ok(None) => {}
            Err(rejection) => rejection.send()?,
        }
    }
}

/// Parses one line. Returns `None` for a line that needs neither the server nor an answer.
fn parse(line: &str) -> Result<Option<ClientJsonRpcMessage>, Rejection> {
    if line.trim().is_empty() {
        return Ok(None);
    }
    // The parser's own message is dropped, because it quotes the input.
    let Ok(json) = serde_json::from_str::<Value>(line) else {
        return Err(Rejection::without_id(
            PARSE_ERROR,
            "Parse error: not valid JSON",
        ));
    };

    // The server asks nothing, and answering a response could start an endless exchange.
    let has_outcome = json.get("result").is_some() || json.get("error").is_some();
    if has_outcome && json.get("method").is_none() {
        return Ok(None);
    }

    let is_notification = json["method"].is_string() && json.get("id").is_none();
    let message = serde_json::from_str(line).ok();
    if is_notification || matches!(message, Some(ClientJsonRpcMessage::Request(_))) {
        return Ok(message);
    }

    let id = json.get("id").filter(|id| id.is_string() || id.is_number());
    Err(Rejection {
        id: id.cloned().unwrap_or_default(),
        code: INVALID_REQUEST,
        message: "Invalid request",
    })
}

/// Writes `message` as one line of standard output.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_goes_to_the_server_and_a_response_is_dropped() {
        let request = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
        let response = r#"{"jsonrpc": "2.0", "id": 1, "result": {}}"#;
        assert!(matches!(parse(request), Ok(Some(_))));
        assert!(matches!(parse(response), Ok(None)));
        assert!(matches!(parse(" \r\n"), Ok(None)));
    }

    #[test]
    fn a_rejection_has_the_id_if_there_is_one() {
        let broken = parse("{fakeZq81").err().unwrap();
        assert_eq!((broken.id, broken.code), (Value::Null, PARSE_ERROR));

        let no_method = parse(r#"{"jsonrpc": "2.0", "id": 7}"#).err().unwrap();
        assert_eq!((no_method.id, no_method.code), (json!(7), INVALID_REQUEST));
    }
}
