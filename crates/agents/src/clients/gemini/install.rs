//! Wires the hooks and the MCP server into Gemini CLI's settings, and takes them out again.

use serde_json::{Value, json};

use super::hooks::EVENTS;
use super::{FILES, Gemini, NAME};
use crate::hook::deadline::TIMEOUT;
use crate::hook::{notice, wrapper};
use crate::install::entries::{self, Entries, Entry};
use crate::install::{InstallError, Plan, Setup, as_text};

/// Plans the changes of `init`.
pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    entries::install(NAME, setup, &[own_entries(setup)?])
}

/// Plans the changes of `uninstall`.
pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    entries::uninstall(NAME, setup, &[own_entries(setup)?])
}

/// Returns all that hushgate has in the settings, which are one file.
pub fn own_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Gemini, &FILES.hooks)?;
    let mut entries = Entries::of_hooks(path, setup, NAME, &EVENTS, hook_group)?;

    let server = json!({"command": as_text(&setup.program)?, "args": ["mcp"]});
    entries.server = Some(Entry::new("/mcpServers/hushgate", server));
    entries.may_have_comments = true;
    if setup.managed.is_some() {
        entries
            .required
            .push(Entry::new("/hooksConfig/enabled", true));
    }
    Ok(entries)
}

fn hook_group(_event: &str, command: String) -> Value {
    // The client has no setting for failing closed, but takes this exit code as a refusal.
    let notice = wrapper::quoted(notice::UNREACHABLE);
    let command = format!("{command} || {{ echo {notice} >&2; exit 2; }}");
    json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT.as_millis()}]})
}
