use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, ensure};
use hushgate_platform::disk;
use hushgate_store::{backup, text};
use zeroize::Zeroizing;

use super::{Target, counted};
use crate::console::{confirm, tell, wrong_call};
use crate::tui::prompt;
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    /// A new file; without it, standard output
    file: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
    /// Write the values of this machine, or of --guest, unencrypted
    #[arg(long)]
    plain: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

pub fn export(
    Arguments {
        file,
        target,
        plain,
        yes,
    }: &Arguments,
    vault: &Vault,
) -> anyhow::Result<ExitCode> {
    if !plain && file.is_none() && io::stdout().is_terminal() {
        return Err(wrong_call("name a file for the backup"));
    }
    let path = file.as_ref().map(|file| vault.context.directory.join(file));
    if let Some(path) = &path {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists already; choose a new name",
            vault.context.shorten(path)
        );
    }
    let stored = vault.contents()?;
    let (owner, _) = target.resolve(vault, &stored)?;
    let mut chosen = target.select(vault, stored)?;
    chosen.retain(|slot| !plain || slot.owner == owner);
    let count = chosen.iter().count();
    ensure!(count > 0, "there are no secrets to export");
    let bytes = Zeroizing::new(if *plain {
        confirm(&format!("Write {} in plain text?", counted(count)), *yes)?;
        [
            text::heading(&owner).as_str(),
            &text::render(&owner, &chosen),
        ]
        .concat()
        .into_bytes()
    } else {
        backup::seal(&chosen, &prompt::new_passphrase()?)?
    });
    match &path {
        Some(path) => {
            disk::replace(path, &bytes, 0o600).with_context(|| vault.context.shorten(path))?
        }
        None => io::stdout()
            .write_all(&bytes)
            .and_then(|()| io::stdout().flush())?,
    }
    tell(format_args!(
        "Exported {}. `hushgate secret import` reads them.",
        counted(count)
    ));
    Ok(ExitCode::SUCCESS)
}
