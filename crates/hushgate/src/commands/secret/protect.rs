use std::process::ExitCode;

use anyhow::Context as _;
use hushgate_store::{Keeper, Protection};

use crate::console::tell;
use crate::tui::prompt;
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    with: With,
}

#[derive(Clone, clap::ValueEnum)]
enum With {
    Keychain,
    Passphrase,
    File,
}

pub fn protect(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    vault.contents()?;
    vault.store.protect(&match arguments.with {
        With::Keychain => Protection::Keychain,
        With::Passphrase => Protection::Passphrase(prompt::new_passphrase()?),
        With::File => Protection::File,
    })?;
    tell(vault.describe(keeper(vault)?));
    Ok(ExitCode::SUCCESS)
}

pub fn unlock(vault: &Vault) -> anyhow::Result<ExitCode> {
    if keeper(vault)? == Keeper::Passphrase && vault.store.open().is_err() {
        vault
            .store
            .unlock(Some(&prompt::secret("The store's passphrase: ")?))?;
    }
    vault.contents()?;
    tell("The store is unlocked.");
    Ok(ExitCode::SUCCESS)
}

pub fn lock(vault: &Vault) -> anyhow::Result<ExitCode> {
    anyhow::ensure!(
        keeper(vault)? != Keeper::File,
        "a store whose key is in a file cannot be locked; see `hushgate secret protect`"
    );
    tell(match vault.store.lock()? {
        true => {
            "The store is locked. Values that a running program has already are no longer masked."
        }
        false => {
            "The store was not unlocked here. A login with another XDG_RUNTIME_DIR keeps its own key."
        }
    });
    Ok(ExitCode::SUCCESS)
}

fn keeper(vault: &Vault) -> anyhow::Result<Keeper> {
    vault
        .store
        .keeper()?
        .context("there is no store yet; `hushgate secret set KEY` makes one")
}
