//! `hushgate secret export`, which writes a backup of the store, or its values as plain text.
//!
//! Security property: values leave the store unencrypted only with `--plain` and the user's
//! consent, and a file that is written is new and private.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_inventory::Context;
use hushgate_platform::disk;
use hushgate_store::{Contents, Owner, backup, text};
use zeroize::Zeroizing;

use super::Selector;
use crate::console::{confirm, secret_count, tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

/// The mode of a file that only its owner can read and write.
const PRIVATE: u32 = 0o600;

/// The arguments of `hushgate secret export`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A new file; without it, standard output
    file: Option<PathBuf>,
    #[command(flatten)]
    selector: Selector,
    /// Write the values of this machine, or of --guest, unencrypted
    #[arg(long)]
    plain: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

/// Writes the selected secrets to a new file, or to standard output.
pub fn export(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let path = match &arguments.file {
        Some(file) => Some(unused_path(&vault.context, file)?),
        None if !arguments.plain && io::stdout().is_terminal() => {
            return Err(wrong_call("name a file for the backup"));
        }
        None => None,
    };

    let stored = vault.contents()?;
    let owner = arguments.selector.resolve(vault, &stored)?.owner;
    let mut chosen = arguments.selector.select(vault, stored)?;
    if arguments.plain {
        // Plain text has room for only one owner.
        chosen.retain(|slot| slot.owner == owner);
    }
    let count = chosen.iter().count();
    ensure!(count > 0, "there are no secrets to export");

    let bytes = if arguments.plain {
        if !arguments.yes {
            confirm(&format!("Write {} in plain text?", secret_count(count)))?;
        }
        plain_text(&owner, &chosen)
    } else {
        Zeroizing::new(backup::seal(&chosen, &prompt::new_passphrase()?)?)
    };

    if let Some(path) = &path {
        disk::replace(path, &bytes, PRIVATE).with_context(|| vault.context.shorten(path))?;
    } else {
        io::stdout().write_all(&bytes)?;
        io::stdout().flush()?;
    }
    tell(format_args!(
        "Exported {}. `hushgate secret import` reads them.",
        secret_count(count)
    ));
    Ok(ExitCode::SUCCESS)
}

/// Returns the full path of `file`, or fails if anything has that name, even a broken link.
fn unused_path(context: &Context, file: &Path) -> anyhow::Result<PathBuf> {
    let path = context.directory.join(file);
    ensure!(
        path.symlink_metadata().is_err(),
        "{} exists already; choose a new name",
        context.shorten(&path)
    );
    Ok(path)
}

/// Returns the real values of `owner`, under the heading by which `import` knows them.
fn plain_text(owner: &Owner, contents: &Contents) -> Zeroizing<Vec<u8>> {
    let heading = text::heading(owner);
    let values = text::render(owner, contents);
    Zeroizing::new([heading.as_bytes(), values.as_bytes()].concat())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn an_export_replaces_no_file_and_follows_no_link() {
        let scratch = Scratch::new();
        let context = scratch.context();
        scratch.write("project/file", "");
        symlink("nowhere", context.directory.join("link")).unwrap();

        assert!(unused_path(&context, Path::new("file")).is_err());
        assert!(unused_path(&context, Path::new("link")).is_err());
        assert!(unused_path(&context, Path::new("new")).is_ok());
    }
}
