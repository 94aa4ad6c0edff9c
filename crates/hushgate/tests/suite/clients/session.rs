//! Sets a client up, runs it once, and spells each kind of step in its own tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use self::Client::*;
use super::model;
use crate::claude::model::{Script, Step};
use crate::claude::session::{self as claude, Record, tool};
use crate::world::{Ran, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Copilot,
    OpenCode,
}

/// Runs `$check(client)` as one test for each client.
#[macro_export]
macro_rules! for_each_client {
    ($check:ident: $($name:ident $client:ident),+) => {
        mod $check {
            $(#[test]
            fn $name() {
                super::$check($crate::clients::session::Client::$client);
            })+
        }
    };
    ($check:ident) => {
        $crate::for_each_client!($check: codex Codex, gemini Gemini, copilot Copilot, opencode OpenCode);
    };
}

impl Client {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The user's own settings, with an MCP server and without hushgate.
    pub fn set_up(self, world: &World) {
        let server = tool("mcp-server.mjs");
        match self {
            Claude => claude::install(world, &[]),
            Codex => {
                let config = "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false\n[mcp_servers.files]\ncommand = 'node'";
                world.write(
                    "~/.codex/config.toml",
                    format!(
                        "{config}\ndefault_tools_approval_mode = 'approve'\nargs = [{server:?}]\n"
                    ),
                );
            }
            Gemini => {
                let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "mcpServers": {"files": {"command": "node", "args": [server]}}});
                world.write("~/.gemini/settings.json", settings.to_string());
            }
            Copilot => {
                let servers = json!({"mcpServers": {"files": {"type": "local", "command": "node", "args": [server], "tools": ["*"]}}});
                world.write("~/.copilot/mcp-config.json", servers.to_string());
            }
            OpenCode => {
                let config = json!({"autoupdate": false, "mcp": {"files": {"type": "local", "command": ["node", server]}}});
                world.write("~/.config/opencode/opencode.json", config.to_string());
            }
        }
    }

    pub fn protect(self, world: &World) {
        world
            .hushgate(&["init", "--agent", &self.name(), "--yes"])
            .ok();
    }

    pub fn shell(self, command: &str) -> Step {
        match self {
            Claude => claude::bash(command),
            Codex => codex_tool("exec_command", json!({"cmd": command})),
            Gemini => ("run_shell_command", json!({"command": command})),
            Copilot | OpenCode => ("bash", json!({"command": command, "description": "run"})),
        }
    }

    pub fn read(self, world: &World, name: &str) -> Step {
        match self {
            Claude => claude::read(world, name),
            Codex => self.shell(&format!("sed -n 1,200p {name}")),
            Gemini => ("read_file", json!({"file_path": world.path(name)})),
            Copilot => ("view", json!({"path": world.path(name)})),
            OpenCode => ("read", json!({"filePath": world.path(name)})),
        }
    }

    pub fn mcp(self, server: &str, tool: &str, input: Value) -> Step {
        let name = match self {
            Claude => format!("mcp__{server}__{tool}"),
            Codex => return codex_tool(&format!("mcp__{server}__{tool}"), input),
            Gemini => format!("mcp_{server}_{tool}"),
            Copilot => format!("{server}-{tool}"),
            OpenCode => format!("{server}_{tool}"),
        };
        (name.leak(), input)
    }

    pub fn play(self, world: &World, steps: Vec<Step>) -> Record {
        self.run(world, "go", steps, self.allowing_all())
    }

    pub fn allowing_all(self) -> &'static [&'static str] {
        match self {
            Codex => &["--sandbox", "danger-full-access"],
            Gemini => &["--yolo"],
            Copilot => &["--allow-all"],
            Claude | OpenCode => &[],
        }
    }

    /// The flags that continue the last session.
    pub fn resuming(self) -> Vec<&'static str> {
        let resume: &[&str] = match self {
            Codex => &["resume", "--last"],
            Gemini => &["--resume", "latest"],
            _ => &["--continue"],
        };
        [self.allowing_all(), resume].concat()
    }

    pub fn program(self) -> PathBuf {
        let platform = if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "x64"
        };
        tool(&match self {
            Claude => format!("node_modules/@anthropic-ai/claude-code-linux-{platform}/claude"),
            OpenCode => format!("node_modules/opencode-linux-{platform}/bin/opencode"),
            _ => format!("node_modules/.bin/{}", self.name()),
        })
    }

    pub fn run(self, world: &World, prompt: &str, steps: Vec<Step>, flags: &[&str]) -> Record {
        if self == Claude {
            return claude::Session {
                prompt,
                steps,
                flags,
                ..claude::Session::default()
            }
            .run(world);
        }
        let script = Arc::new(Mutex::new(Script {
            steps: steps.into(),
            ..Script::default()
        }));
        let mut command = self.command(world, &model::serve(script.clone()));
        let Ran { out, err, code, .. } = Ran::of(
            command
                .args(flags)
                .args(matches!(self, Gemini | Copilot).then_some("-p"))
                .arg(prompt),
            "",
        );
        let (script, shown) = (script.lock().unwrap(), out + &err);
        assert!(
            script.steps.is_empty() && code != Some(124),
            "{self:?} did not finish:\n{shown}"
        );
        Record::of(&script, model::tool_results, shown)
    }

    fn command(self, world: &World, url: &str) -> Command {
        let mut command = world.command("timeout");
        command.arg("120").args(&world.launcher).arg(self.program());
        match self {
            Claude => unreachable!("it has a harness of its own"),
            Codex => command
                .args([
                    "exec",
                    "--skip-git-repo-check",
                    "-c",
                    &format!("openai_base_url='{url}/v1'"),
                ])
                .env("CODEX_API_KEY", "made-up"),
            Gemini => command.args(["-m", "gemini-2.5-pro"]).envs([
                ("GEMINI_API_KEY", "made-up"),
                ("GOOGLE_GEMINI_BASE_URL", url),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ]),
            Copilot => {
                // It insists on a trusted certificate, though it needs none.
                world.write(
                    "~/any.pem",
                    rcgen::generate_simple_self_signed([]).unwrap().cert.pem(),
                );
                command.env("SSL_CERT_FILE", world.path("~/any.pem"));
                // It unpacks itself there, which takes longer than a session.
                command.env(
                    "XDG_CACHE_HOME",
                    Path::new(env!("CARGO_TARGET_TMPDIR")).join("copilot"),
                );
                command.envs([
                    ("COPILOT_OFFLINE", "true"),
                    ("COPILOT_PROVIDER_BASE_URL", &format!("{url}/v1")),
                    ("COPILOT_MODEL", "mock"),
                ])
            }
            OpenCode => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}}, "options": {"baseURL": format!("{url}/v1"), "apiKey": "made-up"}});
                command.env(
                    "OPENCODE_CONFIG_CONTENT",
                    json!({"provider": {"mock": provider}}).to_string(),
                );
                command.args(["run", "-m", "mock/mock"]).envs([
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("npm_config_offline", "true"),
                ])
            }
        };
        command
    }
}

/// Codex's models call their tools from JavaScript.
pub fn codex_tool(name: &str, input: Value) -> Step {
    ("exec", format!("text(await tools.{name}({input}));").into())
}
