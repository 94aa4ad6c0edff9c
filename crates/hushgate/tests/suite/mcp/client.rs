//! Talks to `hushgate mcp` line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::world::{HUSHGATE, World};

pub struct Client<'w> {
    world: &'w World,
    pub server: Child,
    replies: BufReader<ChildStdout>,
}

impl<'w> Client<'w> {
    pub fn start(world: &'w World) -> Self {
        let mut server = world
            .command(HUSHGATE)
            .arg("mcp")
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            world,
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
        }
    }

    pub fn connect(world: &'w World) -> Self {
        let mut client = Self::start(world);
        client.initialize();
        client
    }

    pub fn initialize(&mut self) {
        let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        self.send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}));
        assert_eq!(self.receive()["result"]["protocolVersion"], "2025-06-18");
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.server
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    /// `project_dir` is the world's project, unless it is given.
    pub fn begin(&mut self, id: u32, tool: &str, mut arguments: Value) {
        arguments
            .as_object_mut()
            .unwrap()
            .entry("project_dir")
            .or_insert(json!(self.world.project));
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}));
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.begin(1, tool, arguments);
        result(&self.receive()["result"])
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.server.stdin = None;
        self.server.wait().unwrap();
    }
}

/// A tool's result is one text item of JSON, and never an MCP error.
#[track_caller]
pub fn result(reply: &Value) -> Value {
    assert!(
        reply["isError"] != true
            && reply["content"]
                .as_array()
                .is_some_and(|items| items.len() == 1),
        "{reply}"
    );
    serde_json::from_str(reply["content"][0]["text"].as_str().unwrap()).unwrap()
}

pub fn call(world: &World, tool: &str, arguments: Value) -> Value {
    Client::connect(world).call(tool, arguments)
}
