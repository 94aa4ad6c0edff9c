//! Runs the client once, and collects what the model and the user got.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::model::{self, Script, Step};
use crate::world::{Ran, World};

const SETTINGS: &str = "~/.claude/settings.json";
const TOOLS: &str = "Bash,Read,Grep,Edit,Write,NotebookEdit,Agent";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layer {
    Hooks,
    Shell,
    Mod,
}

pub const ALL: &[Layer] = &[Layer::Hooks, Layer::Shell, Layer::Mod];

pub fn tool(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../tools")
        .join(name);
    path.canonicalize()
        .unwrap_or_else(|_| panic!("{name} is missing; scripts/test installs it"))
}

pub fn bash(command: &str) -> Step {
    ("Bash", json!({"command": command}))
}

pub fn read(world: &World, name: &str) -> Step {
    ("Read", json!({"file_path": world.path(name)}))
}

/// Runs `init` on settings that allow every tool, then takes out what is not among `layers`.
pub fn install(world: &World, layers: &[Layer]) {
    if !world.path(SETTINGS).exists() {
        let allowed: Vec<_> = TOOLS.split(',').chain(["mcp__files"]).collect();
        world.write(
            SETTINGS,
            json!({"permissions": {"defaultMode": "default", "allow": allowed}}).to_string(),
        );
    }
    if layers.is_empty() {
        return;
    }
    world.hushgate(&["init", "--yes"]).ok();
    let mut settings: Value = serde_json::from_str(&world.read(SETTINGS)).unwrap();
    for (layer, key) in [
        (Layer::Hooks, "hooks"),
        (Layer::Shell, "env"),
        (Layer::Mod, "enabledPlugins"),
    ] {
        if !layers.contains(&layer) {
            settings[key] = json!({});
            world.write(SETTINGS, settings.to_string());
        }
    }
}

#[derive(Default)]
pub struct Session<'a> {
    pub prompt: &'a str,
    pub steps: Vec<Step>,
    pub subagent_steps: Vec<Step>,
    pub flags: &'a [&'a str],
    /// Through a program built on the Agent SDK, not the command line.
    pub is_sdk: bool,
}

pub struct Record {
    /// Every request, whole.
    pub sent: String,
    /// The text of each tool result in the main conversation.
    pub results: Vec<String>,
    /// The messages that the client printed.
    pub shown: String,
}

impl Record {
    pub fn of(script: &Script, tool_results: fn(&str) -> Vec<String>, shown: String) -> Self {
        crate::model_server::assert_searchable(&script.requests);
        let main = script
            .requests
            .iter()
            .filter(|(head, _)| !head.contains("x-claude-code-agent-id"));
        let results = main
            .map(|(_, body)| tool_results(body))
            .max_by_key(Vec::len)
            .unwrap_or_default();
        Self {
            sent: script
                .requests
                .iter()
                .map(|(head, body)| format!("{head}{body}\n"))
                .collect(),
            results,
            shown,
        }
    }
}

pub fn play(world: &World, steps: Vec<Step>) -> Record {
    Session {
        steps,
        ..Session::default()
    }
    .run(world)
}

impl Session<'_> {
    pub fn run(self, world: &World) -> Record {
        let script = Script {
            steps: self.steps.into(),
            subagent_steps: self.subagent_steps.into(),
            ..Script::default()
        };
        let script = Arc::new(Mutex::new(script));
        let servers = json!({"files": {"command": "node", "args": [tool("mcp-server.mjs")]}});
        let mut command = world.command("timeout");
        command.arg("120").args(&world.launcher);
        if self.is_sdk {
            let options = json!({"tools": TOOLS.split(',').collect::<Vec<_>>(), "mcpServers": servers, "systemPrompt": {"type": "preset", "preset": "claude_code"}});
            command
                .arg("node")
                .arg(tool("sdk-program.mjs"))
                .arg(options.to_string());
        } else {
            command.arg(crate::clients::session::Client::Claude.program());
            command
                .args([
                    "-p",
                    "--output-format",
                    "stream-json",
                    "--verbose",
                    "--tools",
                    TOOLS,
                ])
                .args(self.flags);
            command.args(["--mcp-config", &json!({"mcpServers": servers}).to_string()]);
        }
        command
            .env("ANTHROPIC_BASE_URL", model::serve(script.clone()))
            .env("ANTHROPIC_API_KEY", "made-up");
        command
            .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
            .env("CLAUDE_CODE_MAX_RETRIES", "0");
        let Ran {
            out: shown, err, ..
        } = Ran::of(
            &mut command,
            if self.prompt.is_empty() {
                "go"
            } else {
                self.prompt
            },
        );
        assert!(
            shown.contains(r#""type":"result""#),
            "the client did not finish:\n{shown}{err}"
        );

        let script = script.lock().unwrap();
        assert!(
            script.steps.is_empty() && script.subagent_steps.is_empty(),
            "steps were left over:\n{shown}"
        );
        Record::of(&script, tool_results, shown)
    }
}

fn tool_results(request: &str) -> Vec<String> {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let messages = request["messages"].as_array().into_iter().flatten();
    let blocks = messages
        .filter_map(|message| message["content"].as_array())
        .flatten();
    let contents = blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|block| &block["content"]);
    contents
        .map(|content| {
            content
                .as_str()
                .map_or_else(|| content.to_string(), str::to_owned)
        })
        .collect()
}
