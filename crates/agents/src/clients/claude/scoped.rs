//! Gives Bash commands the stored secrets of their directory.
//!
//! The client runs `$CLAUDE_ENV_FILE` before each command, and keeps that file. So it holds a call, not the values.

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::quote;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_platform::failure::Failure;

use crate::install;

pub fn announce(context: &Context) -> Result<(), Failure> {
    let (Some(file), Some(store)) = (context.variable("CLAUDE_ENV_FILE"), context.store()) else {
        return Ok(());
    };
    let program = quote::word(install::as_text(&install::this_program(context)?)?);
    let store = quote::word(install::as_text(&store.path)?);
    // Each event has a file of its own, and one call is enough.
    let line = format!(
        "if [ -z \"${{_hushgate_env-}}\" ] && [ -e {store} ]; then _hushgate_env=1; eval \"$({program} hook claude env)\"; fi\n"
    );
    Ok(File::options()
        .append(true)
        .create(true)
        .open(file)?
        .write_all(line.as_bytes())?)
}

/// Never unlocks the store: the hooks would not know what it had handed out.
pub fn print(context: Context) -> ExitCode {
    let script =
        Inventory::load(context, Injection::None).map(|inventory| inventory.scope_script());
    let is_written = script.is_ok_and(|script| io::stdout().write_all(script.expose()).is_ok());
    if is_written {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
