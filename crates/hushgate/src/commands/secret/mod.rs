//! `hushgate secret`, whose commands manage the encrypted store.

mod edit;
mod export;
mod import;
mod list;
mod protect;
mod selector;
mod set;

use std::process::ExitCode;

use hushgate_inventory::Context;

pub use self::edit::edit_on;
use self::selector::Selector;
use crate::console::{success_if, tell};
use crate::vault::{Change, Vault};

/// A command of `hushgate secret`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a value, from a hidden prompt or standard input
    Set(set::Arguments),
    /// Remove a value
    Rm(set::Removal),
    /// List the names and scopes, never the values
    List(list::Arguments),
    /// Edit the values in the terminal
    Edit(Selector),
    /// Read a .env file, an export, or sandbar's secrets.json
    Import(import::Arguments),
    /// Write a backup under a passphrase, or plain text
    Export(export::Arguments),
    /// Choose where the store's key is kept
    Protect(protect::Arguments),
    /// Open the store for this login, so that hooks can mask its values
    Unlock,
    /// Forget the unlocked key
    Lock,
}

/// Runs one of the commands.
pub fn secret(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    let vault = &Vault::new(context)?;
    match command {
        Command::Set(arguments) => set::set(&arguments, vault),
        Command::Rm(arguments) => set::remove(&arguments, vault),
        Command::List(arguments) => list::list(&arguments, vault),
        Command::Edit(selector) => edit::edit(&selector, vault),
        Command::Import(arguments) => import::import(&arguments, vault),
        Command::Export(arguments) => export::export(&arguments, vault),
        Command::Protect(arguments) => protect::protect(&arguments, vault),
        Command::Unlock => protect::unlock(vault),
        Command::Lock => protect::lock(vault),
    }
}

/// Brings git and the guests up to date with `change`, says how that went, and returns the exit
/// code.
fn follow_up<T>(vault: &Vault, change: &Change<T>) -> ExitCode {
    let follow_up = vault.follow(change);
    for line in &follow_up.lines {
        tell(line);
    }
    success_if(!follow_up.has_failed)
}
