//! `hushgate unseal`, which writes sealed values back into their files.

use std::process::ExitCode;

use anyhow::ensure;
use hushgate_formats::holds;
use hushgate_inventory::sealed::{self, Sealed};
use hushgate_inventory::{Context, files};
use hushgate_redact::stand_in;

use super::file::ChosenFile;
use super::{UnsealArguments, load_stand_ins};
use crate::console::{confirm, tell};
use crate::vault::Vault;

/// Puts the real values back into the chosen files, and then takes them out of the store.
pub fn unseal(arguments: &UnsealArguments, context: Context) -> anyhow::Result<ExitCode> {
    let vault = Vault::new(context)?;
    let all_sealed = sealed::all(&vault.contents()?);
    let files = ChosenFile::read_sealed(&vault.context, &arguments.files, &all_sealed)?;
    if all_sealed.is_empty() && !files.iter().any(|file| stand_in::is_in(&file.text())) {
        tell("Nothing is sealed.");
        return Ok(ExitCode::SUCCESS);
    }
    if !arguments.yes {
        confirm("Write the real values back into their files?")?;
    }

    let mut code = ExitCode::SUCCESS;
    for file in files {
        let text = sealed::open(&all_sealed, &vault.context, &file.path, &file.text());
        write_back(&file, &text)?;
        release_from_store(&vault, &all_sealed, &file, &text)?;

        if stand_in::is_in(&text) {
            tell(format_args!(
                "hushgate: {} still has a stand-in, which was moved from its key or its folder",
                file.name
            ));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

/// Saves `text` in the file's own encoding, unless the file has that text already.
fn write_back(file: &ChosenFile, text: &[u8]) -> anyhow::Result<()> {
    let name = &file.name;
    let sealed_text = file.text();
    if text == *sealed_text {
        return Ok(());
    }

    ensure!(
        files::encode_like(&file.bytes, &sealed_text) == *file.bytes,
        "{name} has bytes that are not text, and was left as it is; take them out and try again"
    );
    file.replace_with(&files::encode_like(&file.bytes, text))?;
    tell(format_args!("Unsealed {name}."));
    Ok(())
}

/// Removes from the store those values of `file` that are in its saved `text`, and names the rest.
fn release_from_store(
    vault: &Vault,
    all_sealed: &[Sealed],
    file: &ChosenFile,
    text: &[u8],
) -> anyhow::Result<()> {
    let context = &vault.context;
    let mut returned = Vec::new();
    let mut staying = Vec::new();
    for entry in all_sealed {
        if !entry.is_for(context, &file.path) || entry.is_orphaned(context) {
            continue;
        }
        if holds(text, entry.raw.expose()) {
            returned.push(entry);
        } else {
            staying.push(entry);
        }
    }

    if !returned.is_empty() {
        load_stand_ins(context)?.note_unsealed(&returned)?;
        vault.change(|contents| {
            for entry in &returned {
                contents.remove(&entry.slot);
            }
            Ok(())
        })?;
    }

    for entry in staying {
        tell(format_args!(
            "{} no longer has the stand-in of {}. Its value stays in the store, as {}.",
            file.name, entry.key, entry.slot.key
        ));
    }
    Ok(())
}
