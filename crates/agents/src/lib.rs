//! Talks to coding agents. Each has one module, behind [`Agent`], over the same masking, guard and write-back code.

pub mod claude;
mod codex;
mod copilot;
mod cursor;
pub mod doctor;
mod gemini;
mod guard;
pub mod history;
mod hook;
pub mod install;
mod json;
pub mod kit;
mod masking;
mod mcp_filter;
pub mod network;
mod notice;
mod opencode;
mod payload;
mod restore;
mod shell;
mod tool;
mod wrapper;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::AgentFiles;
use hushgate_inventory::Context;
use hushgate_inventory::config::PROJECT_FILE;

use crate::doctor::Checkup;
use crate::history::History;
use crate::install::{InstallError, Plan, Setup};
pub use crate::json::mask as mask_json;
pub use crate::restore::call::overwrite_refusal;

pub trait Agent: Sync {
    /// As `--agent` and `hook` spell it.
    fn name(&self) -> &'static str;
    fn title(&self) -> &'static str;
    /// Where the client keeps the user's settings.
    fn folder(&self, context: &Context) -> Option<PathBuf>;
    fn install(&self, setup: &Setup) -> Result<Plan, InstallError>;
    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError>;
    /// Serves `hushgate hook NAME ARGUMENTS…` on the standard streams.
    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode;
    /// Tells `doctor` what the client's settings make of the hooks, and how to try them.
    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError>;
    fn history(&self, context: &Context) -> History;

    /// Where the client keeps its settings, extensions and login.
    #[doc(hidden)]
    fn files(&self) -> &'static AgentFiles {
        &AgentFiles::NONE
    }

    /// Whether the user seems to have this agent.
    fn is_present(&self, context: &Context) -> bool {
        self.folder(context).is_some_and(|folder| folder.is_dir())
            || install::on_path(context, self.name()).is_some()
    }
}

pub const AGENTS: [&dyn Agent; 6] = [
    &claude::Claude,
    &codex::Codex,
    &cursor::Cursor,
    &gemini::Gemini,
    &copilot::Copilot,
    &opencode::OpenCode,
];

pub fn agent(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.into_iter().find(|agent| agent.name() == name)
}

/// Lists every file and folder, from a project's root, that decides what any agent runs or what hushgate permits.
///
/// Instructions such as `AGENTS.md` are only text for the model, and are not among them.
#[doc(hidden)]
pub fn project_files() -> Vec<&'static str> {
    let mut names = vec![PROJECT_FILE];
    for agent in AGENTS {
        names.extend(agent.files().project_config);
    }
    names.sort_unstable();
    names.dedup();
    names
}

#[test]
fn the_project_files_cover_all_that_init_writes_and_the_guard_watches() {
    let listed = project_files();
    for agent in AGENTS {
        let files = agent.files();
        let written = [files.hooks.project, files.server.project];
        for name in written
            .iter()
            .chain(files.hook_settings.project)
            .filter(|name| !name.is_empty())
        {
            assert!(
                listed
                    .iter()
                    .any(|above| std::path::Path::new(name).starts_with(above)),
                "{name}"
            );
        }
    }
}
