//! `hushgate guest shell`, which opens a shell or runs a command in a guest.

use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context as _, bail};
use hushgate_guests::{Guest, State};

use super::resolve;
use crate::console::tell;
use crate::vault::Vault;

/// The arguments of `hushgate guest shell`.
#[derive(clap::Args)]
pub struct Arguments {
    guest: String,
    #[arg(last = true)]
    command: Vec<String>,
}

/// Replaces this process with the shell, and so returns only if it fails.
pub fn shell(arguments: &Arguments, vault: &Vault) -> anyhow::Result<()> {
    let guest = vault.fleet().guest(&resolve(&arguments.guest, vault)?)?;
    let words: Vec<&str> = arguments.command.iter().map(String::as_str).collect();

    let error = shell_command(&guest, &words, vault)?.exec();
    Err(error).context("cannot open a shell")
}

/// Returns the command that runs `words` in a running guest, or a shell if there are none.
///
/// What is pending is delivered first, since the VM may have been started without hushgate.
pub fn shell_command(guest: &Guest, words: &[&str], vault: &Vault) -> anyhow::Result<Command> {
    let name = &guest.id.name;
    let fleet = vault.fleet();
    match fleet.state(guest) {
        State::Running => {}
        State::Unreachable(reason) => bail!("{name} cannot be reached: {reason}"),
        state => bail!("{name} is {}; see `hushgate guest start`", state.name()),
    }

    if fleet.is_pending(guest)? {
        match vault.apply(&guest.id) {
            Ok(line) => tell(line),
            Err(reason) => tell(format_args!("hushgate: {reason}")),
        }
    }
    Ok(fleet.machine(guest)?.shell(words)?)
}
