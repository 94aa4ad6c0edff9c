//! `hushgate secret import`, which reads secrets from a file into the store.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use hushgate_core::Secret;
use hushgate_inventory::files::{self, Content};
use hushgate_inventory::{Injection, Inventory, WarningKind};
use hushgate_platform::log::debug;
use hushgate_store::{Contents, Entry, Slot, backup, sandbar, text};

use super::follow_up;
use super::selector::{Selection, Selector, describe_scope};
use crate::console::{confirm, secret_count, tell};
use crate::tui::prompt;
use crate::vault::Vault;

/// The arguments of `hushgate secret import`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A .env file goes into --scope and --guest. Of a backup or sandbar's file, they choose a part
    file: PathBuf,
    #[command(flatten)]
    selector: Selector,
    /// Do not ask about values that differ, or lines that are in doubt
    #[arg(long, short)]
    yes: bool,
}

/// The kinds of file that can be imported.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    /// A backup under a passphrase.
    Backup,
    /// The `secrets.json` of sandbar.
    Sandbar,
    /// What `secret export --plain` writes.
    PlainExport,
    /// An env file, which anything else is taken for.
    EnvFile,
}

impl Format {
    /// Tells a file's format from its first bytes.
    fn of(bytes: &[u8]) -> Self {
        let text = files::decode(bytes);
        if backup::is_backup(bytes) {
            Self::Backup
        } else if text.trim_start().starts_with('{') {
            Self::Sandbar
        } else if text.starts_with(text::HEADING) {
            Self::PlainExport
        } else {
            Self::EnvFile
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Backup => "backup",
            Self::Sandbar => "sandbar",
            Self::PlainExport => "plain export",
            Self::EnvFile => "env file",
        }
    }
}

/// The selected secrets of a file.
struct Found {
    secrets: Contents,
    /// Whether the user was warned that a line may have been misread.
    has_doubtful_lines: bool,
}

/// Stores the secrets of a file. Asks first if it would replace something, or is in doubt.
pub fn import(arguments: &Arguments, vault: &Vault) -> anyhow::Result<ExitCode> {
    let name = arguments.file.display();
    let context = &vault.context;
    let path = context.resolve(&context.directory, &arguments.file);
    let stored = vault.contents()?;
    let bytes = match files::read(&path)? {
        Content::Bytes(bytes) => bytes,
        Content::Pipe => files::read_pipe(&path)?,
        Content::Absent => bail!("{name}: no such file"),
    };

    let format = Format::of(&bytes);
    debug!("read a file to import", path = path, format = format.name());
    let found = find_secrets(arguments, vault, &stored, &path, &bytes, format)?;
    let count = found.secrets.iter().count();
    ensure!(count > 0, "{name}: holds no secrets to import");

    let conflicts = conflicts(&stored, &found.secrets);
    for conflict in &conflicts {
        tell(conflict);
    }
    let is_in_doubt = found.has_doubtful_lines || !conflicts.is_empty();
    if is_in_doubt && !arguments.yes {
        confirm("Import anyway?")?;
    }

    let change = vault.change(|contents| {
        for (slot, entry) in found.secrets.iter() {
            contents.set(slot.clone(), entry.clone());
        }
        Ok(())
    })?;

    let mut message = format!("Imported {}.", secret_count(count));
    if format != Format::Backup {
        message.push_str(&format!(" {name} still has them in plain text."));
    }
    tell(message);
    Ok(follow_up(vault, &change))
}

/// Reads the file's secrets. The options place those of an env file, and select among others.
fn find_secrets(
    arguments: &Arguments,
    vault: &Vault,
    stored: &Contents,
    path: &Path,
    bytes: &[u8],
    format: Format,
) -> anyhow::Result<Found> {
    let selector = &arguments.selector;
    let name = arguments.file.display().to_string();
    let text = files::decode(bytes);

    let all = match format {
        Format::Backup => {
            let passphrase = prompt::secret("The backup's passphrase: ")?;
            backup::open(bytes, &passphrase).context(name)?
        }
        Format::Sandbar => sandbar::parse(&text).context(name)?,
        Format::PlainExport => {
            let chosen_owner = selector.resolve(vault, stored)?.owner;
            let owner = chosen_owner.or_else(|| text::owner(&text));
            text::parse(&owner, &text).context(name)?
        }
        Format::EnvFile => {
            let selection = selector.resolve(vault, stored)?;
            return read_env_file(vault, &selection, path, bytes);
        }
    };
    Ok(Found {
        secrets: selector.select(vault, all)?,
        has_doubtful_lines: false,
    })
}

/// Reads an env file's variables into `selection`, and warns of lines that may be misread.
fn read_env_file(
    vault: &Vault,
    selection: &Selection,
    path: &Path,
    bytes: &[u8],
) -> anyhow::Result<Found> {
    let mut inventory = Inventory::load(vault.context.clone(), Injection::None)?;
    let is_strict = true;
    let variables = inventory.add_env_file(path, bytes, is_strict)?;

    let doubts = inventory
        .warning_lines(|warning| warning.kind == WarningKind::Reading && warning.path == path);
    for doubt in &doubts {
        tell(format_args!("hushgate: {doubt}"));
    }

    let mut secrets = Contents::default();
    for (key, value) in &variables {
        add_variable(&mut secrets, selection, key, value).with_context(|| {
            let name = vault.context.shorten(path);
            format!("{name}: nothing was imported: {}", key.escape_debug())
        })?;
    }
    Ok(Found {
        secrets,
        has_doubtful_lines: !doubts.is_empty(),
    })
}

/// Adds a variable to `secrets`, or fails if the store cannot hold its name or its value.
fn add_variable(
    secrets: &mut Contents,
    selection: &Selection,
    key: &str,
    value: &Secret,
) -> anyhow::Result<()> {
    let Ok(value) = str::from_utf8(value.expose()) else {
        bail!("the value is not UTF-8");
    };
    let slot = Slot::new(&selection.owner, &selection.scope, key)?;
    secrets.set(slot, Entry::new(value)?);
    Ok(())
}

/// Returns a line for each stored secret whose value or hosts `found` would replace.
fn conflicts(stored: &Contents, found: &Contents) -> Vec<String> {
    let mut lines = Vec::new();
    for (slot, new) in found.iter() {
        let what = match stored.get(slot) {
            Some(old) if old.expose() != new.expose() => "another value",
            Some(old) if !new.hosts.is_empty() && old.hosts != new.hosts => "other hosts",
            _ => continue,
        };
        let scope = describe_scope(slot);
        lines.push(format!("{} in {scope} has {what} now.", slot.key));
    }
    lines
}

#[cfg(test)]
mod tests {
    use hushgate_store::Scope;

    use super::*;

    fn one_secret(value: &str, hosts: &[&str]) -> Contents {
        let mut entry = Entry::new(value).unwrap();
        entry.hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
        let mut contents = Contents::default();
        contents.set(Slot::new(&None, &Scope::default(), "KEY").unwrap(), entry);
        contents
    }

    #[test]
    fn a_format_is_told_from_the_start_of_the_file() {
        let export = text::heading(&None) + "A=b\n";

        assert_eq!(Format::of(export.as_bytes()), Format::PlainExport);
        assert_eq!(Format::of(b"\n {}"), Format::Sandbar);
        assert_eq!(Format::of(b"# note\nA={}"), Format::EnvFile);
        assert_eq!(Format::of(b""), Format::EnvFile);
    }

    #[test]
    fn another_value_or_other_hosts_are_a_conflict() {
        let stored = one_secret("old", &["a.example"]);

        assert_eq!(
            conflicts(&stored, &one_secret("new", &[])),
            ["KEY in the global scope has another value now."]
        );
        assert_eq!(
            conflicts(&stored, &one_secret("old", &["b.example"])),
            ["KEY in the global scope has other hosts now."]
        );
    }

    #[test]
    fn a_new_key_or_the_same_value_is_no_conflict() {
        let stored = one_secret("old", &["a.example"]);

        assert!(conflicts(&Contents::default(), &stored).is_empty());
        assert!(conflicts(&stored, &stored).is_empty());
        assert!(conflicts(&stored, &one_secret("old", &[])).is_empty());
    }
}
