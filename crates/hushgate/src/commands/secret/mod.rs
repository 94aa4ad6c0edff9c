mod edit;
mod export;
mod import;
mod list;
mod protect;
mod set;
mod target;

use std::process::ExitCode;

use hushgate_inventory::Context;

pub use self::edit::edit_on;
use self::target::Target;
use crate::console::{counted, tell};
use crate::vault::{Change, Vault};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a value, from a hidden prompt or standard input
    Set(set::Arguments),
    /// Remove a value
    Rm(set::Removal),
    /// List the names and scopes, never the values
    List(list::Arguments),
    /// Edit the values in the terminal
    Edit(Target),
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

pub fn secret(command: Command, context: Context) -> anyhow::Result<ExitCode> {
    let vault = &Vault::new(context)?;
    match command {
        Command::Set(arguments) => set::set(&arguments, vault),
        Command::Rm(arguments) => set::remove(&arguments, vault),
        Command::List(arguments) => list::list(&arguments, vault),
        Command::Edit(target) => edit::edit(&target, vault),
        Command::Import(arguments) => import::import(&arguments, vault),
        Command::Export(arguments) => export::export(&arguments, vault),
        Command::Protect(arguments) => protect::protect(&arguments, vault),
        Command::Unlock => protect::unlock(vault),
        Command::Lock => protect::lock(vault),
    }
}

/// Says what was `done`, and does what must follow.
fn conclude<T>(vault: &Vault, change: &Change<T>, done: String) -> ExitCode {
    tell(done);
    let (lines, is_well) = vault.follow(change);
    lines.iter().for_each(tell);
    if is_well {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
