//! `hushgate redact`, which masks standard input to standard output.
//!
//! Security property: if the secrets cannot be loaded, nothing is written, unless the config's
//! `on_error` says to pass the text.

use std::process::ExitCode;

use anyhow::{Context as _, bail};
use hushgate_core::OnError;
use hushgate_exec::Masking;
use hushgate_inventory::{Context, Injection, Inventory, WarningKind, config, notices};
use hushgate_platform::failure::Failure;

use crate::console::{tell, warn};

/// Copies the input with its secrets masked, and fails if any of it had to be withheld.
pub fn redact(context: Context) -> anyhow::Result<ExitCode> {
    let mut masking = load_masking(&context)?;
    hushgate_exec::copy(&mut masking)?;

    if let Some(failure) = masking.withheld() {
        bail!("output withheld: {failure}");
    }
    Ok(ExitCode::SUCCESS)
}

/// Loads the secrets, and warns of those that may not be masked.
fn load_masking(context: &Context) -> anyhow::Result<Masking> {
    let inventory = match Inventory::load(context.clone(), Injection::None) {
        Ok(inventory) => inventory,
        Err(error) if config::on_error(context) == OnError::Pass => {
            tell(format_args!(
                "hushgate: passing the text unmasked, as on_error says: {error}"
            ));
            return Ok(Masking::failed(Failure::new(error), OnError::Pass));
        }
        Err(error) => return Err(error).context("output withheld"),
    };

    warn(&inventory, |warning| match warning.kind {
        WarningKind::Reading => false,
        WarningKind::Weak => notices::is_news(context, warning, ""),
        WarningKind::Unavailable | WarningKind::Untrusted => true,
    });
    Ok(Masking::new(inventory))
}
