//! Tells `doctor` what Claude Code's settings leave of the three layers, and how to try each.

use std::path::{Path, PathBuf};

use hushgate_inventory::expand_pattern;
use serde_json::{Value, json};

use super::install::{MARKETPLACE, PLUGIN, PLUGIN_NAME, PREFIX, hook_entries};
use super::own_files::{self, PREFIX_SCRIPT, PROGRAM_MODULE};
use super::{FILES, MANAGED, NAME};
use crate::clients::paths_from;
use crate::doctor::{COMMANDS, Channel, Checkup, HOOKS, Layers, Route, SENDING, SHOWN, program_in};
use crate::install::{InstallError, settings};

/// What `doctor` calls the layers other than the hooks.
const SHELL: &str = "shell prefix";
const MOD: &str = "mod";

/// The first version of the client that loads mods.
const MOD_SINCE: &str = "2.1.287";

/// What the mod masks.
const MOD_CHANNELS: &[Channel] = &[
    Channel::FailingCommand,
    Channel::FileRead,
    Channel::McpResult,
    Channel::McpError,
    Channel::Prompt,
];

/// The results that a hook can replace.
const REPLACEABLE: &[Channel] = &[Channel::Command, Channel::FileRead, Channel::McpResult];

/// All of the client's files of settings, highest rank first.
struct Settings(Vec<SettingsFile>);

struct SettingsFile {
    path: PathBuf,
    /// Its content, which is null if there is no such file.
    content: Value,
    is_managed: bool,
}

/// The value of a setting that wins, and the file that has it.
struct Setting<'s> {
    value: &'s Value,
    file: &'s SettingsFile,
}

/// Adds to `checkup` what is in each layer's way, and a trial of each.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let hooks = checkup.hooks(hook_entries)?;
    let settings = Settings::read(checkup)?;

    // Only the organisation can shut out the user's hooks, or switch off its own.
    if let Some(file) = settings.switched_on_in("/allowManagedHooksOnly")
        && file.is_managed
        && !hooks.are_managed()
    {
        checkup.switched_off(
            Layers::Only(&[HOOKS, MOD]),
            &file.path,
            "allowManagedHooksOnly",
        );
    }
    if let Some(file) = settings.switched_on_in("/disableAllHooks")
        && (file.is_managed || !hooks.are_managed())
    {
        checkup.switched_off(Layers::Only(&[HOOKS, MOD]), &file.path, "disableAllHooks");
    }
    checkup.needs_version(MOD_SINCE, Layers::Only(&[MOD]));
    check_order_of_plugins(checkup, &settings);

    let prefix = own_path(checkup, &settings, PREFIX, PREFIX_SCRIPT);
    let prefix = prefix.map(|script| vec![script.display().to_string()]);
    checkup.route(Route::filter(SHELL, COMMANDS, prefix));

    let command = command_of_mod(checkup, &settings);
    let request = json!({"root": checkup.scratch(), "texts": [SHOWN]});
    checkup.route(Route::hook(MOD_CHANNELS, command, request, "/texts").of_layer(MOD));

    let read = json!({
        "tool_name": "Read",
        "tool_response": {"type": "text", "file": {"content": SHOWN}},
    });
    let answer = "/hookSpecificOutput/updatedToolOutput";
    checkup.route(hooks.route(REPLACEABLE, "PostToolUse", read, answer));

    let prompt = json!({"prompt": SHOWN});
    checkup.route(hooks.route(&[Channel::Prompt], "UserPromptSubmit", prompt, "/reason"));

    let sending = json!({"tool_name": "Bash", "tool_input": {"command": SENDING}});
    let answer = "/hookSpecificOutput/permissionDecisionReason";
    checkup.route(hooks.route(&[Channel::Guard], "PreToolUse", sending, answer));
    Ok(())
}

/// Reports managed settings that do not put the mod first.
///
/// Under any managed setting the client loads a guard, which keeps attachments from later mods.
fn check_order_of_plugins(checkup: &mut Checkup, settings: &Settings) {
    if let Some(first) = settings.get("/prependPlugins/0")
        && first.value == PLUGIN_NAME
        && first.file.is_managed
    {
        return;
    }

    let mut files = settings.0.iter();
    if let Some(managed) = files.find(|file| file.is_managed && !file.content.is_null()) {
        let reason = format!(
            "under the managed settings in {}, the mod cannot mask attachments and reminders; \
             have an administrator run `hushgate init --managed`",
            managed.path.display()
        );
        checkup.fault(Layers::Only(&[]), reason);
    }
}

/// Returns the words that the mod runs, or why the client does not load it.
fn command_of_mod(checkup: &Checkup, settings: &Settings) -> Result<Vec<String>, String> {
    let folder = own_path(checkup, settings, &format!("{MARKETPLACE}/source/path"), "")?;
    if settings.switched_on_in(PLUGIN).is_none() {
        return Err("it is not enabled; run `hushgate init`".to_owned());
    }

    let program = program_in(&folder.join(PROGRAM_MODULE))?;
    Ok([&program, "hook", NAME, "mod"].map(str::to_owned).into())
}

/// Returns the path in the setting at `pointer`, if it is `name` in one of hushgate's own folders.
///
/// A repository's settings may name any program, so only hushgate's own files are run.
fn own_path(
    checkup: &Checkup,
    settings: &Settings,
    pointer: &str,
    name: &str,
) -> Result<PathBuf, String> {
    let Some(setting) = settings.get(pointer) else {
        return Err("it is not in the settings; run `hushgate init`".to_owned());
    };

    for setup in checkup.setups() {
        if let Ok(folder) = own_files::folder(&setup)
            && let Some(path) = setting.value.as_str()
            && folder.join(name) == Path::new(path)
        {
            return Ok(folder.join(name));
        }
    }
    let file = checkup.context().shorten(&setting.file.path);
    Err(format!("{file} sets another"))
}

impl Settings {
    fn read(checkup: &Checkup) -> Result<Self, InstallError> {
        // Of the drop-in files, the last by name has the highest rank.
        let mut managed = expand_pattern(&MANAGED.join("managed-settings.d/*.json"));
        managed.reverse();
        let managed_folder = Path::new(FILES.managed_folder);
        managed.extend(paths_from(managed_folder, FILES.hook_settings.managed));

        let mut files = Vec::new();
        for path in managed.iter().cloned().chain(checkup.hook_settings()) {
            files.push(SettingsFile {
                content: settings(&path)?,
                is_managed: managed.contains(&path),
                path,
            });
        }
        Ok(Self(files))
    }

    /// Returns the setting at the JSON `pointer`, from the first file that has it.
    fn get(&self, pointer: &str) -> Option<Setting<'_>> {
        for file in &self.0 {
            if let Some(value) = file.content.pointer(pointer) {
                return Some(Setting { value, file });
            }
        }
        None
    }

    /// Returns the file that decides the switch at `pointer`, if it sets it to true.
    fn switched_on_in(&self, pointer: &str) -> Option<&SettingsFile> {
        match self.get(pointer)? {
            Setting {
                value: Value::Bool(true),
                file,
            } => Some(file),
            _ => None,
        }
    }
}
