use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, bail, ensure};
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Injection, Inventory, Warning, WarningKind};
use hushgate_store::{Contents, Entry, Slot, backup, sandbar, text};

use super::target::{Target, place};
use super::{conclude, counted};
use crate::console::{confirm, tell, warn};
use crate::tui::prompt;
use crate::vault::Vault;

#[derive(clap::Args)]
pub struct Arguments {
    /// A .env file goes into --scope and --guest. Of a backup or sandbar's file, they choose a part
    file: PathBuf,
    #[command(flatten)]
    target: Target,
    /// Do not ask about values that differ, or lines that are in doubt
    #[arg(long, short)]
    yes: bool,
}

pub fn import(
    Arguments { file, target, yes }: &Arguments,
    vault: &Vault,
) -> anyhow::Result<ExitCode> {
    let (path, stored) = (
        vault.context.resolve(&vault.context.directory, file),
        vault.contents()?,
    );
    let bytes = match files::read(&path)? {
        Content::Bytes(bytes) => bytes,
        Content::Pipe => files::read_pipe(&path)?,
        Content::Absent => bail!("{}: no such file", file.display()),
    };
    let (name, decoded) = (|| file.display().to_string(), files::decode(&bytes));
    let (is_encrypted, mut is_in_doubt) = (backup::is_backup(&bytes), false);
    let found = if is_encrypted {
        target.select(
            vault,
            backup::open(&bytes, &prompt::secret("The backup's passphrase: ")?)
                .with_context(name)?,
        )?
    } else if decoded.trim_start().starts_with('{') {
        target.select(vault, sandbar::parse(&decoded).with_context(name)?)?
    } else if decoded.starts_with(text::HEADING) {
        let owner = target
            .resolve(vault, &stored)?
            .0
            .or_else(|| text::owner(&decoded));
        target.select(vault, text::parse(&owner, &decoded).with_context(name)?)?
    } else {
        env_file(vault, target, &stored, &path, &bytes, &mut is_in_doubt)?
    };
    let count = found.iter().count();
    ensure!(count > 0, "{}: holds no secrets to import", name());

    for (slot, new) in found.iter() {
        let what = match stored.get(slot) {
            Some(old) if old.expose() != new.expose() => "another value",
            Some(old) if !new.hosts.is_empty() && old.hosts != new.hosts => "other hosts",
            _ => continue,
        };
        tell(format_args!(
            "{} in {} has {what} now.",
            slot.key,
            place(slot)
        ));
        is_in_doubt = true;
    }
    confirm("Import anyway?", *yes || !is_in_doubt)?;
    let change = vault.change(|contents| {
        found
            .iter()
            .for_each(|(slot, entry)| _ = contents.set(slot.clone(), entry.clone()));
        Ok(())
    })?;
    let reminder = if is_encrypted {
        String::new()
    } else {
        format!(" {} still has them in plain text.", name())
    };
    Ok(conclude(
        vault,
        &change,
        format!("Imported {}.{reminder}", counted(count)),
    ))
}

fn env_file(
    vault: &Vault,
    target: &Target,
    stored: &Contents,
    path: &Path,
    bytes: &[u8],
    is_in_doubt: &mut bool,
) -> anyhow::Result<Contents> {
    let (owner, scope) = target.resolve(vault, stored)?;
    let (mut inventory, mut found) = (
        Inventory::load(vault.context.clone(), Injection::None)?,
        Contents::default(),
    );
    let variables = inventory.add_env_file(path, bytes, true)?;
    let is_doubt = |warning: &Warning| warning.kind == WarningKind::Reading && warning.path == path;
    warn(&inventory, is_doubt);
    *is_in_doubt = !inventory.warning_lines(is_doubt).is_empty();
    for (key, value) in &variables {
        let mut add = || {
            let value =
                str::from_utf8(value.expose()).map_err(|_| anyhow!("the value is not UTF-8"))?;
            anyhow::Ok(found.set(Slot::new(&owner, &scope, key)?, Entry::new(value)?))
        };
        add().with_context(|| {
            format!(
                "{}: nothing was imported: {}",
                vault.context.shorten(path),
                key.escape_debug()
            )
        })?;
    }
    Ok(found)
}
