//! OpenCode.
//!
//! It has no hooks in its settings. `init` gives it the plugin in `opencode-plugin/`, which calls
//! hushgate for each tool call and for each text on its way to the model.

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
const NAME: &str = "opencode";

/// The folder of the organisation's settings.
const MANAGED: SystemPath = SystemPath {
    linux: "/etc/opencode",
    macos: "/Library/Application Support/opencode",
};

/// The plugin's file, from a folder of settings.
const PLUGIN: &str = "plugins/hushgate.js";

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: PLUGIN,
        project: ".opencode/plugins/hushgate.js",
        managed: PLUGIN,
    },
    server: Scoped {
        user: "opencode.json",
        project: ".opencode/opencode.json",
        managed: "opencode.json",
    },
    // Only the managed settings name the plugin; elsewhere the client finds it.
    hook_settings: Scoped {
        user: &[],
        project: &[],
        managed: &["opencode.jsonc", "opencode.json"],
    },
    hook_command_field: None,
    switches: Switches::NONE,
    project_config: &[".opencode", "opencode.json", "opencode.jsonc", ".agents"],
    home: HomeFiles {
        settings: &["opencode.json", "opencode.jsonc", "AGENTS.md"],
        extensions: &["plugins", "agents", "commands", "node_modules"],
    },
    login: Login {
        files: &["../../.local/share/opencode/auth.json"],
        keys: &[],
    },
    history: HistoryNames::NONE,
};

/// The OpenCode client.
pub struct OpenCode;

impl Agent for OpenCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "OpenCode"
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
        let config = context.path_in("XDG_CONFIG_HOME", ".config")?;
        Some(config.join("opencode"))
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        hooks::PROTOCOL.serve(context, arguments)
    }

    fn history(&self, context: &Context) -> History {
        let data = context.path_in("XDG_DATA_HOME", ".local/share");
        let folder = data.map(|data| data.join("opencode"));
        History::within(folder, &["*.db", "storage", "tool-output", "log"])
    }
}
