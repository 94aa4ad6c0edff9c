//! Wires the hooks and the MCP server into Cursor's settings, and takes them out again.

use serde_json::{Value, json};

use super::hooks::{EVENTS, in_place_of_result};
use super::{Cursor, FILES, NAME};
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

/// Returns the hooks, and the file that they go into.
pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Cursor, &FILES.hooks)?;
    let mut entries = Entries::of_hooks(path, setup, NAME, &EVENTS, hook)?;
    entries.required.push(Entry::new("/version", 1));
    entries.may_have_comments = true;
    Ok(entries)
}

fn own_entries(setup: &Setup) -> Result<Vec<Entries>, InstallError> {
    let server = json!({"command": as_text(&setup.program)?, "args": ["mcp"]});
    hooks_and_server(&Cursor, setup, hook_entries(setup)?, server)
}

fn hook(event: &str, mut command: String) -> Value {
    if event == "postToolUse" {
        command = with_fallback(&command);
    }
    json!({"command": command, "timeout": TIMEOUT.as_secs(), "failClosed": true})
}

/// Makes `command` withhold a result when it fails, which `failClosed` does not do after a tool.
///
/// The command stays last, because Cursor may append the payload to it as a here-document.
fn with_fallback(command: &str) -> String {
    let fallback = in_place_of_result(notice::UNREACHABLE.into()).to_json();
    let script = format!("\"$0\" \"$@\" || echo {}", wrapper::quoted(&fallback));
    format!("/bin/sh -c {} {command}", wrapper::quoted(&script))
}
