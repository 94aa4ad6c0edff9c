use std::process::ExitCode;

use anyhow::anyhow;
use hushgate_store::{Owner, Scope, text};

use super::target::{Target, place};
use super::{conclude, counted};
use crate::console::tell;
use crate::tui::{Screen, editor};
use crate::vault::{Change, Vault};

pub fn edit(target: &Target, vault: &Vault) -> anyhow::Result<ExitCode> {
    let (owner, scope) = target.resolve(vault, &vault.contents()?)?;
    let change = edit_on(
        &mut Screen::open()?,
        vault,
        &owner,
        target.scope.is_some().then_some(&scope),
    )?;
    let Some(change) = change else {
        tell("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    };
    Ok(conclude(
        vault,
        &change,
        format!("Saved, with changes to {}.", counted(change.slots.len())),
    ))
}

/// `None` if the user leaves without saving.
pub fn edit_on(
    screen: &mut Screen,
    vault: &Vault,
    owner: &Owner,
    only: Option<&Scope>,
) -> anyhow::Result<Option<Change<()>>> {
    let mut shown = vault.contents()?;
    shown.retain(|slot| slot.owner == *owner && only.is_none_or(|scope| slot.scope == *scope));
    let mut buffer = text::render(owner, &shown);
    if let Some(scope) = only.filter(|scope| buffer.is_empty() && !scope.is_global()) {
        buffer.push_str(&format!("[{scope}]\n"));
    }
    let title = format!(
        "Secrets of {}",
        owner
            .as_ref()
            .map_or("this machine".to_owned(), ToString::to_string)
    );
    editor::run(screen, &title, &buffer, |buffer| {
        let edited = text::parse(owner, buffer)?;
        vault.change(|contents| {
            contents.merge(&shown, &edited).map_err(|slot| {
                anyhow!(
                    "not saved: {} in {} was changed elsewhere. Undo your change to it, or leave and edit again",
                    slot.key,
                    place(&slot)
                )
            })
        })
    })
}
