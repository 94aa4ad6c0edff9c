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

use hushgate_sources::Context;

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

    /// Whether the user seems to have this agent.
    fn is_present(&self, context: &Context) -> bool {
        self.folder(context).is_some_and(|folder| folder.is_dir()) || install::on_path(context, self.name()).is_some()
    }
}

pub const AGENTS: [&dyn Agent; 6] =
    [&claude::Claude, &codex::Codex, &cursor::Cursor, &gemini::Gemini, &copilot::Copilot, &opencode::OpenCode];

pub fn agent(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.into_iter().find(|agent| agent.name() == name)
}
