//! Claude Code, in three layers that each cover when another is off: `hooks`, the `shell` filter and the `plugin`.

mod checkup;
mod hooks;
mod install;
mod plugin;
mod prompt;
mod scoped;
mod server;
mod shell;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_inventory::Context;

pub use self::hooks::answer;
use crate::Agent;
use crate::doctor::Checkup;
use crate::history::{self, History};
use crate::hook::payload::{Json, Type};
use crate::install::{InstallError, Plan, Setup, settings};
use crate::tool::Kind;

const FILES: AgentFiles = AgentFiles {
    managed_folder: install::MANAGED.folder(),
    // A project's shared settings would carry this machine's paths to everyone else's.
    hooks: Scoped {
        user: "settings.json",
        project: ".claude/settings.local.json",
        managed: install::DROP_IN,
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
};

pub struct Claude;

impl Agent for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        config_folder(context)
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn shares_project_settings(&self) -> bool {
        false
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::install(setup)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::uninstall(setup)
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        match arguments {
            [mode, line] if mode == "shell" => shell::run(context, line),
            [mode] if mode == "env" => scoped::print(context),
            [mode] if mode == "mod" => plugin::PROTOCOL.serve(context, &[]),
            _ => hooks::PROTOCOL.serve(context, arguments),
        }
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        checkup::examine(checkup)
    }

    fn history(&self, context: &Context) -> History {
        let kept = "projects file-history session-env shell-snapshots history.jsonl paste-cache debug todos tasks plans";
        let mut history = History::within(config_folder(context), kept);
        // The client opens a transcript only while it appends to it, but it lists its sessions.
        let sessions = History::within(config_folder(context), "sessions/*.json").roots;
        let sessions = sessions.iter().filter_map(|path| settings(path).ok());
        let running =
            sessions.filter(|session| session["pid"].as_i64().is_some_and(history::is_running));
        history.open_sessions = running
            .filter_map(|session| Some(session["sessionId"].as_str()?.to_owned()))
            .collect();
        history
    }
}

fn config_folder(context: &Context) -> Option<PathBuf> {
    context.path_in("CLAUDE_CONFIG_DIR", ".claude")
}

fn kind(name: &str, input: Json) -> Kind {
    match name {
        // It listens either to a command or to a WebSocket.
        "Monitor"
            if input.get("ws").kind() == Type::Object
                && input.get("command").kind() == Type::Null =>
        {
            Kind::Web
        }
        "Bash" | "Monitor" => Kind::BASH,
        "Edit" => Kind::Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: "replace_all",
        },
        "Write" => Kind::Write {
            path: "file_path",
            content: "content",
        },
        "NotebookEdit" => Kind::Notebook,
        "WebFetch" | "WebSearch" => Kind::Web,
        _ if name.starts_with("mcp__") => Kind::Mcp,
        _ => Kind::Other,
    }
}
