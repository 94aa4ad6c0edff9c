//! `hushgate guest rm`, which deletes a guest's secrets, and its VM if hushgate created it.

use anyhow::bail;
use hushgate_store::GuestId;

use super::resolve;
use crate::console::{confirm, secret_count, tell};
use crate::vault::Vault;

/// The arguments of `hushgate guest rm`.
#[derive(clap::Args)]
pub struct Arguments {
    guest: String,
    /// Leave the VM, and only take the secrets out of it
    #[arg(long)]
    keep_vm: bool,
    /// Forget it even if its machine cannot be deleted or cleaned
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// What a removal does with a VM that hushgate created. Any other machine stays.
#[derive(Clone, Copy, PartialEq)]
pub enum CreatedVm {
    /// The VM is deleted, with all that is on it.
    Delete,
    /// The VM stays, without its secrets.
    Keep,
}

/// Asks, and then removes the guest.
pub fn remove(arguments: &Arguments, vault: &Vault) -> anyhow::Result<()> {
    let id = resolve(&arguments.guest, vault)?;
    let vm = if arguments.keep_vm {
        CreatedVm::Keep
    } else {
        CreatedVm::Delete
    };

    // This also refuses a name that nothing is known of, even with `--yes`.
    let question = removal_question(&id, vm, vault)?;
    if !arguments.yes {
        confirm(&question)?;
    }

    let fleet = vault.fleet();
    fleet.remove(&id, arguments.keep_vm, arguments.force)?;
    tell(format_args!("Removed {}.", arguments.guest));
    Ok(())
}

/// Returns the question that says what a removal would delete, or fails if there is nothing.
pub fn removal_question(id: &GuestId, vm: CreatedVm, vault: &Vault) -> anyhow::Result<String> {
    let registry = vault.fleet().registry()?;
    let label = registry.label(id);
    let count = vault.contents()?.of(&Some(id.clone())).count();

    let ending = match registry.guest(id) {
        Some(guest) if guest.recipe.is_some() && vm == CreatedVm::Delete => {
            ", and its VM with all that is on it?"
        }
        Some(_) => "? The machine stays.",
        None if count > 0 => "?",
        None => bail!("there is no guest {label}"),
    };
    let secrets = secret_count(count);
    Ok(format!("Delete {label} and its {secrets}{ending}"))
}
