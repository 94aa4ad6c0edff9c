//! Edits the hooks in the organisation's `requirements.toml`.
//!
//! Hooks there need no trust, and no user can switch them off. They have the structure that they
//! have in `hooks.json`.

use serde_json::{Value, json};
use toml_edit::{ArrayOfTables, Item, Table};

use super::NAME;
use super::hooks::EVENTS;
use crate::install::entries::{Entries, runs_hushgate};
use crate::install::{InstallError, TomlFile};

/// Puts the hooks of `entries` into `file`, in place of any that hushgate has there.
pub fn add_hooks(file: &mut TomlFile, entries: &Entries) -> Result<(), InstallError> {
    remove_hooks(file)?;
    file.set(&["features"], "hooks", true)?;

    for (event, group) in EVENTS.iter().zip(&entries.hooks) {
        let groups = file
            .table(&["hooks"])?
            .entry(event)
            .or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let Some(groups) = groups.as_array_of_tables_mut() else {
            return Err(InstallError::Settings {
                path: entries.path.clone(),
                reason: format!("hooks.{event} is not written as [[hooks.{event}]]"),
            });
        };
        groups.push(group_as_toml(&group.value));
    }
    Ok(())
}

/// Removes hushgate's hooks from `file`.
pub fn remove_hooks(file: &mut TomlFile) -> Result<(), InstallError> {
    for event in EVENTS {
        // Asking for the table would make it.
        if file.get(&["hooks", event]).is_none() {
            continue;
        }
        if let Some(Item::ArrayOfTables(groups)) = file.table(&["hooks"])?.get_mut(event) {
            groups.retain(|group| !is_own(group));
        }
    }
    Ok(())
}

/// Translates a group with one hook, whose fields are numbers and strings.
fn group_as_toml(group: &Value) -> Table {
    let mut hook = Table::new();
    for (name, value) in group["hooks"][0].as_object().into_iter().flatten() {
        let item = match value.as_i64() {
            Some(number) => toml_edit::value(number),
            None => toml_edit::value(value.as_str().unwrap_or_default()),
        };
        hook.insert(name, item);
    }

    let hooks = ArrayOfTables::from_iter([hook]);
    Table::from_iter([("hooks", Item::ArrayOfTables(hooks))])
}

fn is_own(group: &Table) -> bool {
    runs_hushgate(&json!({"command": first_command(group)}), NAME)
}

fn first_command(group: &Table) -> Option<&str> {
    group.get("hooks")?.get(0)?.get("command")?.as_str()
}
