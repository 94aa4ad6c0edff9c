//! `hushgate secret set` and `rm`, which store and remove one value.
//!
//! Security property: a value is never taken from the command line, nor repeated if it is there.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::bail;
use hushgate_core::HostRule;
use hushgate_inventory::sealed;
use hushgate_store::{Entry, Slot, forge};

use super::follow_up;
use super::selector::{Selection, Selector, describe_scope};
use crate::cli::NO_VALUES;
use crate::console::{tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

/// The arguments of `hushgate secret set`.
#[derive(clap::Args)]
pub struct Arguments {
    key: String,
    #[command(flatten)]
    selector: Selector,
    /// A host that it may be sent to; may be repeated
    #[arg(long = "host", value_name = "HOST")]
    hosts: Vec<String>,
    /// Caught here, because the argument parser would quote it.
    #[arg(hide = true, allow_hyphen_values = false)]
    value: Vec<OsString>,
}

/// The arguments of `hushgate secret rm`.
#[derive(clap::Args)]
pub struct Removal {
    key: String,
    #[command(flatten)]
    selector: Selector,
}

/// Reads a value from a hidden prompt or from standard input, and stores it.
pub fn set(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let key = &arguments.key;
    if !arguments.value.is_empty() || key.contains('=') {
        return Err(wrong_call(NO_VALUES));
    }
    let mut hosts = Vec::new();
    for host in &arguments.hosts {
        hosts.push(host.parse::<HostRule>().map_err(wrong_call)?);
    }
    let Selection { owner, scope } = arguments.selector.resolve(vault, &vault.contents()?)?;
    let slot = Slot::new(&owner, &scope, key).map_err(wrong_call)?;

    let mut entry = Entry::new(&prompt::text(&format!("{key}: "))?)?;
    entry.hosts = hosts;
    let git_note = git_note(&slot, &entry);
    let change = vault.change(|contents| Ok(contents.set(slot.clone(), entry)))?;

    let had_value = change.outcome;
    let verb = if had_value { "Replaced" } else { "Stored" };
    tell(format_args!("{verb} {key} in {}.", describe_scope(&slot)));
    let code = follow_up(vault, &change);
    if let Some(note) = git_note {
        tell(note);
    }
    if owner.is_none() && !scope.folder(&vault.home).is_dir() {
        tell(format_args!("{scope} does not exist yet."));
    }
    Ok(code)
}

/// Removes a value from the store.
pub fn remove(arguments: &Removal, vault: &Vault) -> anyhow::Result<ExitCode> {
    let key = &arguments.key;
    let contents = vault.contents()?;
    let Selection { owner, scope } = arguments.selector.resolve(vault, &contents)?;
    let slot = Slot::new(&owner, &scope, key).map_err(wrong_call)?;
    let place = describe_scope(&slot);

    if contents.get(&slot).is_none() {
        if sealed::all(&contents).iter().any(|entry| entry.key == *key) {
            bail!(
                "{key} is sealed. `hushgate unseal` puts it back into its file; \
                 `hushgate secret list --json` has its name in the store"
            );
        }
        bail!("there is no such key in {place}; `hushgate secret list` shows each key's scope");
    }

    let change = vault.change(|contents| Ok(contents.remove(&slot)))?;
    tell(format_args!("Removed {key} from {place}."));
    Ok(follow_up(vault, &change))
}

/// Returns a line that says whether git will use the value, if its key is that of a forge's token.
fn git_note(slot: &Slot, entry: &Entry) -> Option<String> {
    let note = match forge::explain(slot, entry)? {
        Ok(login) if login.is_usable() => format!("git uses it there for https://{}.", login.host),
        Ok(_) => "git cannot use it: it has a line break.".to_owned(),
        Err(reason) => format!("git does not use it: {reason}."),
    };
    Some(note)
}
