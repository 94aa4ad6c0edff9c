//! `hushgate secret edit`, which opens the stored values in the editor.

use std::process::ExitCode;

use anyhow::anyhow;
use hushgate_store::{Contents, Owner, Scope, text};

use super::follow_up;
use super::selector::{Selection, Selector, describe_scope};
use crate::console::{secret_count, tell};
use crate::tui::{Screen, editor};
use crate::vault::{Change, Vault};

/// Lets the user edit the selected secrets, and delivers what is saved.
pub fn edit(selector: &Selector, vault: &Vault) -> anyhow::Result<ExitCode> {
    let Selection { owner, scope } = selector.resolve(vault, &vault.contents()?)?;
    let only = if selector.has_scope() {
        Some(&scope)
    } else {
        None
    };

    // The screen is given back at the end of this statement, before anything is printed.
    let change = edit_on(&mut Screen::open()?, vault, &owner, only)?;
    let Some(change) = change else {
        tell("Nothing was changed.");
        return Ok(ExitCode::SUCCESS);
    };

    let count = secret_count(change.slots.len());
    tell(format_args!("Saved, with changes to {count}."));
    Ok(follow_up(vault, &change))
}

/// Opens the editor on the secrets of `owner`, in every scope or in `only` one.
///
/// Returns the change, or `None` if the user leaves without saving.
pub fn edit_on(
    screen: &mut Screen,
    vault: &Vault,
    owner: &Owner,
    only: Option<&Scope>,
) -> anyhow::Result<Option<Change<()>>> {
    let mut shown = vault.contents()?;
    shown.retain(|slot| slot.owner == *owner && only.is_none_or(|scope| slot.scope == *scope));

    let mut buffer = text::render(owner, &shown);
    // Without its header, what is typed for an empty scope would be global.
    if let Some(scope) = only
        && buffer.is_empty()
        && !scope.is_global()
    {
        buffer.push_str(&format!("[{scope}]\n"));
    }

    let title = match owner {
        Some(guest) => format!("Secrets of {guest}"),
        None => "Secrets of this machine".to_owned(),
    };
    editor::run(screen, &title, &buffer, |buffer| {
        save(vault, &shown, &text::parse(owner, buffer)?)
    })
}

/// Saves the differences between `shown` and `edited`, unless one of those keys changed meanwhile.
fn save(vault: &Vault, shown: &Contents, edited: &Contents) -> anyhow::Result<Change<()>> {
    vault.change(|contents| {
        contents.merge(shown, edited).map_err(|slot| {
            anyhow!(
                "not saved: {} in {} was changed elsewhere. Undo your change to it, or leave and \
                 edit again",
                slot.key,
                describe_scope(&slot)
            )
        })
    })
}
