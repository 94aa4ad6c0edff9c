//! Gemini CLI.
//!
//! A hook replaces a result by denying it, with the masked text as the reason. The model sees a
//! call as a hook rewrote it, so no value is restored into one.

mod briefing;
mod checkup;
mod hooks;
mod install;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HistoryNames, HomeFiles, Login, Scoped, Switches};
use hushgate_inventory::Context;

use crate::Agent;
use crate::briefing::Briefing;
use crate::doctor::Checkup;
use crate::history::History;
use crate::install::{InstallError, Plan, Setup, SystemPath};

/// The name that `--agent` and `hook` take.
const NAME: &str = "gemini";

/// The folder of the organisation's settings.
const MANAGED: SystemPath = SystemPath {
    linux: "/etc/gemini-cli",
    macos: "/Library/Application Support/GeminiCli",
};

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: "settings.json",
        project: ".gemini/settings.json",
        managed: "settings.json",
    },
    server: Scoped {
        user: "settings.json",
        project: ".gemini/settings.json",
        managed: "settings.json",
    },
    hook_settings: Scoped {
        user: &["settings.json"],
        project: &[".gemini/settings.json"],
        managed: &["settings.json", "system-defaults.json"],
    },
    hook_command_field: None,
    switches: Switches {
        among_hooks: &["enabled", "disabled"],
        spelled_off: &["hooks:{enabled", "hooks:{disabled"],
        ..Switches::NONE
    },
    project_config: &[".gemini", ".geminiignore", ".agents"],
    home: HomeFiles {
        settings: &[
            "settings.json",
            "GEMINI.md",
            "trustedFolders.json",
            "google_accounts.json",
        ],
        extensions: &["extensions", "commands", "policies", "skills"],
    },
    login: Login {
        files: &["oauth_creds.json"],
        keys: &["GEMINI_API_KEY"],
    },
    history: HistoryNames {
        project_files: &[".project_root"],
        ..HistoryNames::NONE
    },
};

/// Google's Gemini CLI.
pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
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
        Some(context.path_in("GEMINI_CLI_HOME", "")?.join(".gemini"))
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        hooks::PROTOCOL.serve(context, arguments)
    }

    fn history(&self, context: &Context) -> History {
        History::within(self.folder(context), &["tmp"])
    }
}
