//! `hushgate secret protect`, `unlock` and `lock`, which manage the store's key.

use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_store::{Keeper, Protection};

use crate::console::tell;
use crate::tui::prompt;
use crate::vault::Vault;

/// The arguments of `hushgate secret protect`.
#[derive(clap::Args)]
pub struct Arguments {
    with: KeeperChoice,
}

/// Where the user wants the store's key to be kept.
#[derive(Clone, clap::ValueEnum)]
enum KeeperChoice {
    Keychain,
    Passphrase,
    File,
}

/// Gives the store a new key, which is kept where the user chose.
pub fn protect(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    // The old passphrase is asked for before the new one.
    vault.contents()?;

    let protection = match arguments.with {
        KeeperChoice::Keychain => Protection::Keychain,
        KeeperChoice::Passphrase => Protection::Passphrase(prompt::new_passphrase()?),
        KeeperChoice::File => Protection::File,
    };
    vault.store.protect(&protection)?;

    tell(vault.describe(keeper(vault)?));
    Ok(ExitCode::SUCCESS)
}

/// Unlocks the store for this login. Unlike other commands, it takes a piped passphrase too.
pub fn unlock(vault: &Vault) -> anyhow::Result<ExitCode> {
    if keeper(vault)? == Keeper::Passphrase && vault.store.open().is_err() {
        let passphrase = prompt::secret("The store's passphrase: ")?;
        vault.store.unlock(Some(&passphrase))?;
    }
    // This unlocks a store of another kind, and proves that the key fits.
    vault.contents()?;

    tell("The store is unlocked.");
    Ok(ExitCode::SUCCESS)
}

/// Forgets the key that this login has unlocked.
pub fn lock(vault: &Vault) -> anyhow::Result<ExitCode> {
    ensure!(
        keeper(vault)? != Keeper::File,
        "a store whose key is in a file cannot be locked; see `hushgate secret protect`"
    );

    let was_unlocked = vault.store.lock()?;
    if was_unlocked {
        tell(
            "The store is locked. Values that a running program has already are no longer masked.",
        );
    } else {
        tell(
            "The store was not unlocked here. A login with another XDG_RUNTIME_DIR keeps its own \
             key.",
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns where the store's key is kept, or fails if there is no store.
fn keeper(vault: &Vault) -> anyhow::Result<Keeper> {
    vault
        .store
        .keeper()?
        .context("there is no store yet; `hushgate secret set KEY` makes one")
}
