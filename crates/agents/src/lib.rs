//! Talks to coding agents. Each has one module, behind [`Agent`], over the same masking and write-back code.

pub mod claude;
mod deadline;
pub mod install;
mod json;
mod mcp_filter;
pub mod network;
mod notice;
mod payload;
mod restore;
mod syntax;

use std::ffi::OsString;
use std::process::ExitCode;

use hushgate_sources::Context;

pub use crate::claude::overwrite_refusal;
use crate::install::{InstallError, Plan, Setup};
pub use crate::json::mask as mask_json;

pub trait Agent: Sync {
    /// As `--agent` and `hook` spell it.
    fn name(&self) -> &'static str;
    fn title(&self) -> &'static str;
    /// Whether the user seems to have this agent.
    fn is_present(&self, context: &Context) -> bool;
    fn install(&self, setup: &Setup) -> Result<Plan, InstallError>;
    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError>;
    /// Serves `hushgate hook NAME ARGUMENTS…` on the standard streams.
    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode;
}

pub const AGENTS: [&dyn Agent; 1] = [&claude::Claude];

pub fn agent(name: &str) -> Option<&'static dyn Agent> {
    AGENTS.into_iter().find(|agent| agent.name() == name)
}
