//! `hushgate env`, which prints this directory's real values as a shell's exports.
//!
//! Security property: the output is meant for `eval`, so each value is quoted, and a key that is no
//! variable's name is left out.

use std::io::{self, Write};
use std::process::ExitCode;

use hushgate_core::{Secret, name, quote};
use hushgate_inventory::managers::{Demand, Session};
use hushgate_inventory::{Context, Injection, Inventory, WarningKind};

use crate::console::{tell, warn};
use crate::vault::Vault;

/// The arguments of `hushgate env`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The syntax to write
    #[arg(long, default_value = "sh")]
    shell: Shell,
}

/// A shell whose syntax can be written.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Sh,
    Bash,
    Zsh,
    Fish,
}

/// Prints an export for each value that the store, the env files and secret managers have here.
pub fn env(arguments: &Arguments, context: Context) -> anyhow::Result<ExitCode> {
    // The store must open: a shell with only some of its values is harder to notice than an error.
    Vault::new(context.clone())?.contents()?;
    let mut inventory = Inventory::load(context, Injection::Project)?;
    let resolved = inventory.resolve_references(&Session::default(), Demand::default());
    warn(&inventory, |warning| {
        matches!(warning.kind, WarningKind::Reading | WarningKind::Untrusted)
    });
    resolved?;

    let mut out = io::stdout().lock();
    for (key, value) in inventory.variables() {
        if name::is_variable(key.as_bytes()) {
            out.write_all(&export_line(arguments.shell, key, value))?;
        } else {
            tell(format_args!(
                "hushgate: {} is left out, because a shell cannot have that name",
                key.escape_debug()
            ));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns the line that gives the variable `key` its real value in `shell`.
fn export_line(shell: Shell, key: &str, value: &Secret) -> Vec<u8> {
    match shell {
        Shell::Sh | Shell::Bash | Shell::Zsh => quote::export(key, value.expose()),
        Shell::Fish => {
            let start = format!("set -gx {key} ");
            [start.as_bytes(), &quote::bytes(value.expose()), b"\n"].concat()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_quoted_for_each_shell() {
        let value = Secret::new("$(id) x");

        let posix = export_line(Shell::Bash, "KEY", &value);
        let fish = export_line(Shell::Fish, "KEY", &value);

        assert_eq!(posix, b"export KEY='$(id) x'\n");
        assert_eq!(fish, b"set -gx KEY '$(id) x'\n");
    }
}
