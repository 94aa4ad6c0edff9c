//! What Claude Code's settings, taken together, leave of the three layers.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::FILES;
use super::install::{MANAGED, MARKETPLACE, PLUGIN, PREFIX, PREFIX_NAME, hook_entries, own_folder};
use crate::clients::paths_from;
use crate::doctor::{COMMANDS, Channel, Checkup, HOOKS, Route, SENDING, SHOWN, program_in};
use crate::install::{InstallError, settings};

const SHELL: &str = "shell prefix";
const MOD: &str = "mod";
const MOD_SINCE: &str = "2.1.287";

pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    use Channel::*;
    let hooks = checkup.hooks(hook_entries)?;
    let context = checkup.context().clone();
    let mut managed =
        hushgate_inventory::expand_pattern(&MANAGED.join("managed-settings.d/*.json"));
    managed.reverse();
    managed.extend(paths_from(
        Path::new(FILES.managed_folder),
        FILES.hook_settings.managed,
    ));
    let paths = managed.iter().cloned().chain(checkup.hook_settings());
    let files = paths
        .map(|path| Ok((settings(&path)?, path)))
        .collect::<Result<Vec<(Value, PathBuf)>, InstallError>>()?;
    // The value that wins, and the file that has it.
    let setting = |pointer: &str| {
        files
            .iter()
            .find_map(|(file, path)| Some((file.pointer(pointer)?, path)))
    };
    let is_on = |pointer: &str| {
        setting(pointer)
            .filter(|(value, _)| **value == true)
            .map(|(_, path)| path)
    };
    let is_managed = hooks.are_managed();

    let only_managed =
        is_on("/allowManagedHooksOnly").filter(|path| managed.contains(path) && !is_managed);
    let disabled = is_on("/disableAllHooks").filter(|path| managed.contains(path) || !is_managed);
    for (path, key) in [
        (only_managed, "allowManagedHooksOnly"),
        (disabled, "disableAllHooks"),
    ] {
        path.into_iter()
            .for_each(|path| checkup.switched_off(&[HOOKS, MOD], path, key));
    }
    checkup.needs_version(MOD_SINCE, &[MOD]);
    let is_ahead = setting("/prependPlugins/0")
        .is_some_and(|(name, path)| name == "hushgate@hushgate" && managed.contains(path));
    if let Some((_, path)) = files
        .iter()
        .find(|(file, path)| managed.contains(path) && !file.is_null() && !is_ahead)
    {
        let path = path.display();
        checkup.fault(&[], format!("under the managed settings in {path}, the mod cannot mask attachments and reminders; have an administrator run `hushgate init --managed`"));
    }

    // A repository's settings may name any program, so only hushgate's own files are run.
    let folders: Vec<PathBuf> = checkup
        .setups()
        .iter()
        .filter_map(|setup| own_folder(setup).ok())
        .collect();
    let in_own_folder = |pointer: &str, name: &str| {
        let (value, path) =
            setting(pointer).ok_or("it is not in the settings; run `hushgate init`")?;
        let found = folders.iter().find(|folder| {
            value
                .as_str()
                .is_some_and(|value| folder.join(name) == Path::new(value))
        });
        found
            .map(|folder| folder.join(name))
            .ok_or(format!("{} sets another", context.shorten(path)))
    };
    let prefix =
        in_own_folder(PREFIX, PREFIX_NAME).map(|script| vec![script.display().to_string()]);
    checkup.route(Route::filter(SHELL, COMMANDS, prefix));

    let plugin = in_own_folder(&format!("{MARKETPLACE}/source/path"), "").and_then(|folder| {
        is_on(PLUGIN).ok_or("it is not enabled; run `hushgate init`")?;
        Ok([
            program_in(&folder.join("mod/hooks/program.ts"))?,
            "hook".into(),
            "claude".into(),
            "mod".into(),
        ]
        .into())
    });
    let request = json!({"root": checkup.scratch(), "texts": [SHOWN]});
    checkup.route(
        Route::hook(
            &[FailingCommand, FileRead, McpResult, McpError, Prompt],
            plugin,
            request,
            "/texts",
        )
        .of_layer(MOD),
    );

    let read =
        json!({"tool_name": "Read", "tool_response": {"type": "text", "file": {"content": SHOWN}}});
    checkup.route(hooks.route(
        &[Command, FileRead, McpResult],
        "PostToolUse",
        read,
        "/hookSpecificOutput/updatedToolOutput",
    ));
    checkup.route(hooks.route(
        &[Prompt],
        "UserPromptSubmit",
        json!({"prompt": SHOWN}),
        "/reason",
    ));
    let sending = json!({"tool_name": "Bash", "tool_input": {"command": SENDING}});
    checkup.route(hooks.route(
        &[Guard],
        "PreToolUse",
        sending,
        "/hookSpecificOutput/permissionDecisionReason",
    ));
    Ok(())
}
