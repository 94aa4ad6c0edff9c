use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::{name, quote};
use hushgate_inventory::{Context, Injection, Inventory, WarningKind};

use crate::console::{tell, warn};
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    /// The syntax to write
    #[arg(long, default_value = "sh")]
    shell: Shell,
}

#[derive(Clone, PartialEq, clap::ValueEnum)]
enum Shell {
    Sh,
    Bash,
    Zsh,
    Fish,
}

pub fn env(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    // A shell with only some of its values is harder to notice than an error.
    Vault::new(context.clone())?.contents()?;
    let inventory = Inventory::load(context, Injection::Project)?;
    warn(&inventory, |warning| warning.kind == WarningKind::Reading);
    let mut out = io::stdout().lock();
    for (key, value) in inventory.variables() {
        if !name::is_variable(key.as_bytes()) {
            tell(format_args!(
                "hushgate: {} is left out, because a shell cannot have that name",
                key.escape_debug()
            ));
        } else if arguments.shell == Shell::Fish {
            out.write_all(
                &[
                    format!("set -gx {key} ").as_bytes(),
                    &quote::bytes(value.expose()),
                    b"\n",
                ]
                .concat(),
            )?;
        } else {
            out.write_all(&quote::export(key, value.expose()))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
