//! Gives Bash commands the stored secrets of their directory.
//!
//! The client runs the file `$CLAUDE_ENV_FILE` before each command, and keeps that file. So it
//! holds a call of `hook claude env`, and not the values.

use std::fs::File;
use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::quote;
use hushgate_inventory::{Context, Injection, Inventory};
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;

use crate::install::{as_text, this_program};

/// Adds the call to the client's file, if this event has one and the user can have a store.
pub fn announce(context: &Context) -> Result<(), Failure> {
    let Some(path) = context.variable("CLAUDE_ENV_FILE") else {
        return Ok(());
    };
    let Some(store) = context.store() else {
        return Ok(());
    };

    let program = quote::word(as_text(&this_program(context)?)?);
    let store = quote::word(as_text(&store.path)?);
    // Each event has a file of its own, and one call is enough.
    let line = format!(
        "if [ -z \"${{_hushgate_env-}}\" ] && [ -e {store} ]; then _hushgate_env=1; \
         eval \"$({program} hook claude env)\"; fi\n"
    );

    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(line.as_bytes())?;
    Ok(())
}

/// Serves `hook claude env`: prints a script that exports **the real values**, for `eval`.
///
/// It never unlocks the store, because the hooks would not know what it had handed out.
pub fn print(context: Context) -> ExitCode {
    match write_script(context) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            debug!("could not export the stored secrets", cause = failure);
            ExitCode::FAILURE
        }
    }
}

fn write_script(context: Context) -> Result<(), Failure> {
    let script = Inventory::load(context, Injection::None)?.scope_script();
    io::stdout().write_all(script.expose())?;
    Ok(())
}
