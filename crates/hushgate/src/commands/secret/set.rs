use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::ensure;
use hushgate_core::HostRule;
use hushgate_store::{Entry, Slot, forge};

use super::conclude;
use super::target::{Target, place};
use crate::cli::NO_VALUES;
use crate::console::{tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    key: String,
    #[command(flatten)]
    target: Target,
    /// A host that it may be sent to; may be repeated
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<String>,
    /// Caught here, because the argument parser would quote it.
    #[arg(hide = true, allow_hyphen_values = false)]
    value: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct Removal {
    key: String,
    #[command(flatten)]
    target: Target,
}

pub fn set(
    Arguments {
        key,
        target,
        hosts,
        value,
    }: &Arguments,
    vault: &Vault,
) -> anyhow::Result<ExitCode> {
    if !value.is_empty() || key.contains('=') {
        return Err(wrong_call(NO_VALUES));
    }
    let hosts = hosts
        .iter()
        .map(|host| host.parse())
        .collect::<Result<Vec<HostRule>, _>>()
        .map_err(wrong_call)?;
    let (owner, scope) = target.resolve(vault, &vault.contents()?)?;
    let slot = Slot::new(&owner, &scope, key).map_err(wrong_call)?;
    let mut entry = Entry::new(&prompt::text(&format!("{key}: "))?)?;
    entry.hosts = hosts;

    let note = forge::explain(&slot, &entry).map(|login| match login {
        Ok(login) if login.is_usable() => format!("git uses it there for https://{}.", login.host),
        Ok(_) => "git cannot use it: it has a line break.".to_owned(),
        Err(reason) => format!("git does not use it: {reason}."),
    });
    let change = vault.change(|contents| Ok(contents.set(slot.clone(), entry)))?;
    let verb = if change.outcome { "Replaced" } else { "Stored" };
    let code = conclude(vault, &change, format!("{verb} {key} in {}.", place(&slot)));
    note.iter().for_each(tell);
    if owner.is_none() && !scope.folder(&vault.home).is_dir() {
        tell(format_args!("{scope} does not exist yet."));
    }
    Ok(code)
}

pub fn remove(Removal { key, target }: &Removal, vault: &Vault) -> anyhow::Result<ExitCode> {
    let contents = vault.contents()?;
    let (owner, scope) = target.resolve(vault, &contents)?;
    let slot = Slot::new(&owner, &scope, key).map_err(wrong_call)?;
    ensure!(
        contents.get(&slot).is_some()
            || !hushgate_inventory::sealed::all(&contents)
                .iter()
                .any(|sealed| sealed.key == *key),
        "{key} is sealed. `hushgate unseal` puts it back into its file; `hushgate secret list --json` has its name in the store"
    );
    ensure!(
        contents.get(&slot).is_some(),
        "there is no such key in {}; `hushgate secret list` shows each key's scope",
        place(&slot)
    );
    let change = vault.change(|contents| Ok(contents.remove(&slot)))?;
    Ok(conclude(
        vault,
        &change,
        format!("Removed {key} from {}.", place(&slot)),
    ))
}
