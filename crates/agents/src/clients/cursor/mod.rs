//! Cursor. The tests run the hook runtime of its SDK; the editor itself has not been run.
//!
//! A hook can replace only an MCP tool's result. So commands are wrapped, and a read or a
//! [`search`] that would show a secret is refused.

mod briefing;
mod checkup;
mod hooks;
mod install;
mod search;
mod wrap;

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
use crate::install::{InstallError, Plan, Setup, SystemPath};

/// The name that `--agent` and `hook` take.
const NAME: &str = "cursor";

/// The folder of the organisation's settings.
const MANAGED: SystemPath = SystemPath {
    linux: "/etc/cursor",
    macos: "/Library/Application Support/Cursor",
};

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: "hooks.json",
        project: ".cursor/hooks.json",
        managed: "hooks.json",
    },
    server: Scoped {
        user: "mcp.json",
        project: ".cursor/mcp.json",
        managed: "",
    },
    hook_settings: Scoped {
        user: &["hooks.json"],
        project: &[".cursor/hooks.json"],
        managed: &["hooks.json"],
    },
    hook_command_field: None,
    switches: Switches::NONE,
    project_config: &[".cursor", ".cursorignore"],
    home: HomeFiles {
        settings: &["hooks.json", "mcp.json", "cli-config.json"],
        extensions: &["rules", "commands"],
    },
    login: Login {
        files: &["../.config/cursor/auth.json"],
        keys: &["CURSOR_API_KEY"],
    },
    history: HistoryNames::NONE,
};

/// The editor's databases, from the system's folder for the settings of applications.
const EDITOR_HISTORY: &[&str] = &[
    "Cursor/User/globalStorage/state.vscdb*",
    "Cursor/User/workspaceStorage/*/state.vscdb*",
];

/// Cursor's editor and its command-line agent.
pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Cursor"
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
        Some(context.home()?.join(".cursor"))
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        match arguments {
            [mode, line] if mode == "shell" => shell_filter::run(context, line),
            _ => hooks::PROTOCOL.serve(context, arguments),
        }
    }

    fn history(&self, context: &Context) -> History {
        let mut history = History::within(self.folder(context), &["chats", "projects"]);
        let editor = History::within(applications_folder(context), EDITOR_HISTORY);
        history.roots.extend(editor.roots);
        history
    }
}

/// Returns the folder in which this system's applications keep their settings.
fn applications_folder(context: &Context) -> Option<PathBuf> {
    if cfg!(target_os = "macos") {
        Some(context.home()?.join("Library/Application Support"))
    } else {
        context.path_in("XDG_CONFIG_HOME", ".config")
    }
}
