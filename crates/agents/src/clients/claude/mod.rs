//! Claude Code.
//!
//! No one mechanism of this client sees all that goes to the model, so hushgate uses three layers.
//! Each also covers what it can when another is switched off.
//!
//! | Layer | Module | What it covers |
//! |---|---|---|
//! | Hooks in the settings | `hooks` | Tool calls, results that succeed, and prompts |
//! | The shell prefix | `shell` | All output of commands and of MCP servers |
//! | The mod, which is a plugin | `plugin` | Errors, prompts, attachments and reminders |

mod attachments;
mod briefing;
mod checkup;
mod hooks;
mod install;
mod own_files;
mod plugin;
mod prompt;
mod scoped;
mod server;
mod shell;
mod tools;
mod withheld;

use std::ffi::OsString;
use std::io::Read;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HistoryNames, HomeFiles, Login, Scoped, Switches};
use hushgate_inventory::Context;
use serde_json::Value;

use crate::Agent;
use crate::briefing::Briefing;
use crate::doctor::Checkup;
use crate::history::{self, History};
use crate::hook::Reply;
use crate::install::{InstallError, Plan, Setup, SystemPath, settings};

/// The name that `--agent` and `hook` take.
const NAME: &str = "claude";

/// The variable that moves the client's folder.
const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// The folder of the organisation's settings.
const MANAGED: SystemPath = SystemPath {
    linux: "/etc/claude-code",
    macos: "/Library/Application Support/ClaudeCode",
};

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    // A project's shared settings would carry this machine's paths to everyone else's.
    hooks: Scoped {
        user: "settings.json",
        project: ".claude/settings.local.json",
        managed: "managed-settings.d/hushgate.json",
    },
    // It goes into the client's own state file, for a project too.
    server: Scoped {
        user: "",
        project: "",
        managed: "",
    },
    hook_settings: Scoped {
        user: &["settings.json"],
        project: &[".claude/settings.local.json", ".claude/settings.json"],
        managed: &["managed-settings.json"],
    },
    hook_command_field: None,
    switches: Switches {
        names: &[
            "CLAUDE_CODE_SHELL_PREFIX",
            "CLAUDE_CODE_SIMPLE",
            "CLAUDE_CODE_SAFE_MODE",
            "prependPlugins",
        ],
        ..Switches::NONE
    },
    project_config: &[".claude", ".mcp.json"],
    home: HomeFiles {
        settings: &[
            "settings.json",
            "CLAUDE.md",
            "keybindings.json",
            ".claude.json",
            "../.claude.json",
        ],
        extensions: &[
            "plugins",
            "skills",
            "agents",
            "commands",
            "hooks",
            "rules",
            "output-styles",
            "local",
        ],
    },
    login: Login {
        files: &[".credentials.json"],
        keys: &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "primaryApiKey",
        ],
    },
    history: HistoryNames {
        shell_snapshots: &["shell-snapshots"],
        project_fields: &["cwd", "project"],
        ..HistoryNames::NONE
    },
};

/// What the client keeps of its sessions, from its folder.
const HISTORY: &[&str] = &[
    "projects",
    "file-history",
    "session-env",
    "shell-snapshots",
    "history.jsonl",
    "paste-cache",
    "debug",
    "todos",
    "tasks",
    "plans",
];

/// Anthropic's Claude Code.
pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn briefing(&self) -> Option<&'static Briefing> {
        Some(&briefing::BRIEFING)
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::install(setup)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::uninstall(setup)
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        checkup::examine(checkup)
    }

    fn shares_project_settings(&self) -> bool {
        false
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        context.path_in(FOLDER_VARIABLE, ".claude")
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        match arguments {
            [mode, line] if mode == "shell" => shell::run(context, line),
            [mode] if mode == "env" => scoped::print(context),
            [mode] if mode == "mod" => plugin::PROTOCOL.serve(context, &[]),
            _ => hooks::PROTOCOL.serve(context, arguments),
        }
    }

    fn unsent_history(&self) -> &'static [&'static str] {
        // The first has the copies of edited files, by which a user can undo an edit.
        &["file-history", "session-env", "shell-snapshots"]
    }

    fn history(&self, context: &Context) -> History {
        let mut history = History::within(self.folder(context), HISTORY);
        // The client opens a transcript only while it appends to it, but it lists its sessions.
        for path in History::within(self.folder(context), &["sessions/*.json"]).roots {
            if let Ok(session) = settings(&path)
                && session["pid"].as_i64().is_some_and(history::is_running)
                && let Some(id) = session["sessionId"].as_str()
            {
                history.open_sessions.push(id.to_owned());
            }
        }
        history
    }
}

/// Returns the reply of the hook in the settings to the payload in `input`, if it needs one.
///
/// Without `event`, the payload says which it is.
pub fn answer(context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
    let reply = hooks::PROTOCOL.answer(context, event, input);
    reply.map(Reply::into_value)
}
