//! GitHub Copilot CLI.
//!
//! Its payloads do not name their event, so each hook's command does. The model sees a call as a
//! hook rewrote it, so no value is restored into one.

mod briefing;
mod checkup;
mod hooks;
mod install;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HistoryNames, HomeFiles, Login, Scoped, Switches};
use hushgate_inventory::Context;

use crate::Agent;
use crate::briefing::Briefing;
use crate::doctor::Checkup;
use crate::history::{self, History};
use crate::install::{InstallError, Plan, Setup};

/// The name that `--agent` and `hook` take.
const NAME: &str = "copilot";

/// Where the client keeps its files.
const FILES: AgentFiles = AgentFiles {
    managed_folder: "/etc/github-copilot",
    hooks: Scoped {
        user: "hooks/hushgate.json",
        project: ".github/hooks/hushgate.json",
        managed: "policy.d/hushgate.json",
    },
    server: Scoped {
        user: "mcp-config.json",
        project: ".github/mcp.json",
        managed: "",
    },
    // It obeys Claude Code's project settings too.
    hook_settings: Scoped {
        user: &["settings.json", "config.json"],
        project: &[
            ".github/copilot/settings.local.json",
            ".github/copilot/settings.json",
            ".claude/settings.local.json",
            ".claude/settings.json",
        ],
        managed: &[],
    },
    hook_command_field: Some("bash"),
    switches: Switches::NONE,
    project_config: &[
        ".github/hooks",
        ".github/copilot",
        ".github/mcp.json",
        ".github/lsp.json",
        ".github/agents",
        ".github/extensions",
        ".github/skills",
        ".agents",
        ".claude",
        ".mcp.json",
    ],
    home: HomeFiles {
        settings: &["config.json", "settings.json", "mcp-config.json"],
        extensions: &["hooks", "agents", "skills"],
    },
    login: Login {
        files: &[],
        keys: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    },
    history: HistoryNames {
        project_fields: &["cwd"],
        ..HistoryNames::NONE
    },
};

/// What the client keeps of its sessions, from its folder.
const HISTORY: &[&str] = &[
    "session-state",
    "session-store.db",
    "logs",
    "command-history-state.json",
];

/// The files that mark a session as open, each with the id of a process in its name.
const SESSION_LOCKS: &str = "session-state/*/inuse.*.lock";

/// GitHub's Copilot CLI.
pub struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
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
        context.path_in("COPILOT_HOME", ".copilot")
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        hooks::PROTOCOL.serve(context, arguments)
    }

    fn history(&self, context: &Context) -> History {
        let mut history = History::within(self.folder(context), HISTORY);
        for lock in History::within(self.folder(context), &[SESSION_LOCKS]).roots {
            if owner_of(&lock).is_some_and(history::is_running)
                && let Some(session) = lock.parent()
            {
                history.open_sessions.push(session.display().to_string());
            }
        }
        history
    }
}

/// Returns the id of the process that holds a `lock` called `inuse.ID.lock`.
fn owner_of(lock: &Path) -> Option<i64> {
    let stem = Path::new(lock.file_stem()?);
    stem.extension()?.to_str()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Project;

    #[test]
    fn a_session_is_open_while_the_owner_of_its_lock_runs() {
        let project = Project::new();
        let sessions = "../home/.copilot/session-state";
        project.write(
            &format!("{sessions}/open/inuse.{}.lock", std::process::id()),
            "",
        );
        project.write(&format!("{sessions}/left/inuse.{}.lock", i32::MAX), "");
        project.write(&format!("{sessions}/odd/inuse.none.lock"), "");

        let open = Copilot.history(&project.context).open_sessions;

        assert_eq!(open.len(), 1);
        assert!(open[0].ends_with("/open"));
    }
}
