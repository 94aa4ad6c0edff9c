//! Codex.
//!
//! No hook sees the output of a command that is still running, or the middle of a long one's. So
//! each command is wrapped, unless one of the user's [`rules`] may be about it.

mod briefing;
mod checkup;
mod hooks;
mod install;
mod requirements;
mod rules;
mod trust;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HistoryNames, HomeFiles, Login, Scoped, Switches};
use hushgate_inventory::Context;

use crate::Agent;
use crate::briefing::Briefing;
use crate::doctor::Checkup;
use crate::history::History;
use crate::hook::shell_filter;
use crate::install::{InstallError, Plan, Setup};

/// The name that `--agent` and `hook` take.
const NAME: &str = "codex";

/// The variable that moves the client's folder.
const FOLDER_VARIABLE: &str = "CODEX_HOME";

/// The folder of the organisation's settings.
const MANAGED: &str = "/etc/codex";

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED,
    hooks: Scoped {
        user: "hooks.json",
        project: ".codex/hooks.json",
        managed: "requirements.toml",
    },
    server: Scoped {
        user: "config.toml",
        project: ".codex/config.toml",
        managed: "config.toml",
    },
    hook_settings: Scoped {
        user: &["config.toml", "hooks.json"],
        project: &[".codex/config.toml", ".codex/hooks.json"],
        managed: &["requirements.toml", "config.toml"],
    },
    hook_command_field: None,
    switches: Switches {
        names: &["trust_level", "trusted_hash"],
        among_hooks: &["state"],
        spelled_off: &["enabled=false"],
    },
    project_config: &[".codex", ".agents"],
    home: HomeFiles {
        settings: &["config.toml", "hooks.json", "AGENTS.md"],
        extensions: &["rules", "skills", "prompts"],
    },
    login: Login {
        files: &["auth.json"],
        keys: &["CODEX_API_KEY"],
    },
    history: HistoryNames {
        shell_snapshots: &["shell_snapshots"],
        project_fields: &["cwd"],
        ..HistoryNames::NONE
    },
};

/// What the client keeps of its sessions, from its folder.
const HISTORY: &[&str] = &[
    "sessions",
    "archived_sessions",
    "shell_snapshots",
    "history.jsonl",
    "log",
    "memories",
    "*.sqlite",
];

/// OpenAI's Codex.
pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Codex"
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

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        context.path_in(FOLDER_VARIABLE, ".codex")
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        match arguments {
            [mode, line] if mode == "shell" => shell_filter::run(context, line),
            _ => hooks::PROTOCOL.serve(context, arguments),
        }
    }

    fn unsent_history(&self) -> &'static [&'static str] {
        &["shell_snapshots"]
    }

    fn history(&self, context: &Context) -> History {
        History {
            has_offsets: true,
            ..History::within(self.folder(context), HISTORY)
        }
    }
}
