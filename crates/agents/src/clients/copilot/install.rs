//! Wires the hooks and the MCP server into Copilot CLI's settings, and takes them out again.

use serde_json::{Value, json};

use super::hooks::{EVENTS, replacement};
use super::{Copilot, FILES, NAME};
use crate::clients::entries::hooks_and_server;
use crate::hook::deadline::TIMEOUT;
use crate::hook::{notice, wrapper};
use crate::install::entries::{self, Entries, Entry};
use crate::install::{InstallError, Plan, Setup, as_text};

/// Plans the changes of `init`.
pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    entries::install(NAME, setup, &own_entries(setup)?)
}

/// Plans the changes of `uninstall`.
pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    entries::uninstall(NAME, setup, &own_entries(setup)?)
}

/// Returns the hooks, which have a file of their own.
pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Copilot, &FILES.hooks)?;
    let mut entries = Entries::of_hooks(path, setup, NAME, &EVENTS, hook)?;
    entries.required.push(Entry::new("/version", 1));
    Ok(entries)
}

fn own_entries(setup: &Setup) -> Result<Vec<Entries>, InstallError> {
    let program = as_text(&setup.program)?;
    let server = json!({"type": "local", "command": program, "args": ["mcp"], "tools": ["*"]});
    hooks_and_server(&Copilot, setup, hook_entries(setup)?, server)
}

fn hook(event: &str, command: String) -> Value {
    // The client has no setting for failing closed.
    let fallback = replacement(event, notice::UNREACHABLE.into()).to_json();
    let script = format!("{command} || echo {}", wrapper::quoted(&fallback));
    json!({"type": "command", "bash": script, "timeoutSec": TIMEOUT.as_secs()})
}
