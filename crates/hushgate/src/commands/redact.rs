use std::process::ExitCode;

use anyhow::{Context as _, bail};
use hushgate_core::OnError;
use hushgate_exec::Masking;
use hushgate_inventory::{Context, Injection, Inventory, WarningKind, config, notices};
use hushgate_platform::failure::Failure;

use crate::console::{tell, warn};

pub fn redact(context: Context) -> anyhow::Result<ExitCode> {
    let mut masking = match Inventory::load(context.clone(), Injection::None) {
        Ok(inventory) => {
            warn(&inventory, |warning| match warning.kind {
                WarningKind::Reading => false,
                WarningKind::Weak => notices::is_news(&context, warning, ""),
                WarningKind::Unavailable | WarningKind::Untrusted => true,
            });
            Masking::new(inventory)
        }
        Err(error) if config::on_error(&context) == OnError::Pass => {
            tell(format_args!(
                "hushgate: passing the text unmasked, as on_error says: {error}"
            ));
            Masking::failed(Failure::new(error), OnError::Pass)
        }
        Err(error) => return Err(error).context("output withheld"),
    };
    hushgate_exec::copy(&mut masking)?;
    if let Some(failure) = masking.withheld() {
        bail!("output withheld: {failure}");
    }
    Ok(ExitCode::SUCCESS)
}
