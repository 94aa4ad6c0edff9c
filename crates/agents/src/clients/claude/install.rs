//! Wires the three layers into Claude Code's settings, and takes them out again.

use std::path::Path;

use serde_json::{Value, json};

use super::hooks::EVENTS;
use super::own_files::{self, PREFIX_SCRIPT};
use super::shell::NEXT_PREFIX;
use super::tools::CHECKED_TOOLS;
use super::{Claude, FILES, NAME, server};
use crate::Agent;
use crate::hook::deadline::TIMEOUT;
use crate::install::entries::{Entries, Entry};
use crate::install::{InstallError, JsonFile, Plan, Receipt, Receipts, Setup, as_text};

/// The variable that names the shell prefix, and the JSON pointer to it in the settings.
pub const PREFIX_VARIABLE: &str = "CLAUDE_CODE_SHELL_PREFIX";
pub const PREFIX: &str = "/env/CLAUDE_CODE_SHELL_PREFIX";

/// The JSON pointer to the marketplace that has the mod.
pub const MARKETPLACE: &str = "/extraKnownMarketplaces/hushgate";

/// The client's name for the mod, and the JSON pointer to its switch.
pub const PLUGIN_NAME: &str = "hushgate@hushgate";
pub const PLUGIN: &str = "/enabledPlugins/hushgate@hushgate";

/// Plans the changes of `init`.
pub fn install(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| add(setup, receipts, plan))
}

/// Plans the changes of `uninstall`.
pub fn uninstall(setup: &Setup) -> Result<Plan, InstallError> {
    Plan::with_receipts(setup, |receipts, plan| remove(setup, receipts, plan))
}

/// Returns the hooks, and the file that they go into.
pub fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let program = as_text(&setup.program)?;
    let mut hooks = Vec::new();
    for event in EVENTS {
        let group = hook_group(program, event);
        hooks.push(Entry::new(format!("/hooks/{event}"), group));
    }

    Ok(Entries {
        path: setup.choose(&Claude, &FILES.hooks)?,
        hooks,
        others: &[PREFIX, MARKETPLACE, PLUGIN],
        ..Entries::default()
    })
}

/// Makes the hook for `event`. With `args`, the client starts it without the shell prefix.
fn hook_group(program: &str, event: &str) -> Value {
    let hook = json!({
        "type": "command",
        "command": program,
        "args": ["hook", NAME, event],
        "timeout": TIMEOUT.as_secs(),
    });
    match event {
        "PreToolUse" => json!({"matcher": CHECKED_TOOLS, "hooks": [hook]}),
        _ => json!({"hooks": [hook]}),
    }
}

fn add(setup: &Setup, receipts: &mut Receipts, plan: &mut Plan) -> Result<(), InstallError> {
    let entries = hook_entries(setup)?;
    let folder = own_files::folder(setup)?;
    own_files::write(setup, plan)?;

    entries.install_with(NAME, setup, receipts, plan, |settings, receipt| {
        let mut summary = add_prefix(setup, &folder, settings, receipt)?;
        summary.push(add_mod(setup, &folder, settings)?);
        Ok(summary)
    })?;

    let receipt = receipts.installs.get_mut(as_text(&entries.path)?);
    if let Some(receipt) = receipt
        && setup.managed.is_none()
    {
        server::register(setup, receipt, plan);
    }
    Ok(())
}

fn remove(setup: &Setup, receipts: &mut Receipts, plan: &mut Plan) -> Result<(), InstallError> {
    let entries = hook_entries(setup)?;
    if setup.managed.is_some() {
        plan.remove_own_file(&entries.path)?;
        return own_files::remove(setup, plan);
    }

    let receipt = receipts.installs.get(as_text(&entries.path)?).cloned();
    entries.uninstall_with(NAME, setup, receipts, plan, |settings| {
        remove_prefix(settings, receipt.as_ref())?;
        settings.remove(MARKETPLACE)?;
        settings.remove(PLUGIN)
    })?;

    // The user's settings and every project's share one script and one mod.
    for (path, other) in &receipts.installs {
        if other.agent == NAME && Path::new(path).exists() {
            plan.warnings
                .push(format!("hushgate stays installed in {path}"));
        }
    }
    if plan.warnings.is_empty() {
        own_files::remove(setup, plan)?;
    }

    server::unregister(setup, receipt.as_ref(), plan);
    Ok(())
}

/// Sets the shell prefix, and keeps the user's own running behind it. Returns the summary's lines.
fn add_prefix(
    setup: &Setup,
    folder: &Path,
    settings: &mut JsonFile,
    receipt: &mut Receipt,
) -> Result<Vec<String>, InstallError> {
    let users_prefix = match settings.get(PREFIX) {
        Some(prefix) => {
            let in_file = foreign_prefix(prefix);
            if in_file.is_some() && !had_prefix(receipt) {
                receipt.existed.push(PREFIX.to_owned());
            }
            in_file
        }
        None if setup.managed.is_none() => inherited_prefix(setup),
        None => None,
    };

    settings.set(PREFIX, as_text(&folder.join(PREFIX_SCRIPT))?.into())?;
    let mut summary =
        vec!["a shell prefix that masks the output of commands and MCP servers".to_owned()];
    if let Some(prefix) = users_prefix {
        settings.set(&next_prefix_pointer(), prefix.into())?;
        summary.push(format!(
            "your own shell prefix still runs, from {NEXT_PREFIX}"
        ));
    }
    Ok(summary)
}

/// Takes hushgate's prefix out, and puts the user's back if it came from this file.
fn remove_prefix(settings: &mut JsonFile, receipt: Option<&Receipt>) -> Result<(), InstallError> {
    let next = next_prefix_pointer();
    let current = settings.get(PREFIX);
    let is_replaced_by_user = current.and_then(foreign_prefix).is_some();
    let is_set = current.is_some_and(|prefix| prefix != "");

    if !is_replaced_by_user {
        if receipt.is_none_or(had_prefix)
            && let Some(previous) = settings.get(&next).cloned()
        {
            settings.set(PREFIX, previous)?;
        } else if is_set {
            settings.remove(PREFIX)?;
        }
    }
    settings.remove(&next)
}

/// Enables the mod. Returns the summary's line.
fn add_mod(setup: &Setup, folder: &Path, settings: &mut JsonFile) -> Result<String, InstallError> {
    let marketplace = json!({"source": {"source": "directory", "path": as_text(folder)?}});
    settings.set(MARKETPLACE, marketplace)?;
    settings.set(PLUGIN, true.into())?;

    // Under managed settings, only a mod that is ahead of the client's own guard sees attachments.
    if setup.managed.is_some() {
        settings.set(
            "/prependPlugins",
            json!([PLUGIN_NAME, "sec-default@builtin"]),
        )?;
    }

    let folder = setup.context.shorten(folder);
    Ok(format!(
        "a mod that masks prompts, attachments and errors, from {folder}"
    ))
}

fn next_prefix_pointer() -> String {
    format!("/env/{NEXT_PREFIX}")
}

/// Returns whether the file of `receipt` had a prefix of the user's before `init`.
fn had_prefix(receipt: &Receipt) -> bool {
    receipt.had(PREFIX)
}

/// Returns the text of `prefix`, unless it is empty or hushgate's own.
fn foreign_prefix(prefix: &Value) -> Option<String> {
    let prefix = prefix.as_str()?;
    if prefix.is_empty() || prefix.ends_with(PREFIX_SCRIPT) {
        return None;
    }
    Some(prefix.to_owned())
}

/// Finds the user's prefix that these settings would override.
///
/// It is in settings of lower rank, or else in the environment.
fn inherited_prefix(setup: &Setup) -> Option<String> {
    let mut lower_folders = Vec::new();
    if let Some(root) = &setup.project {
        lower_folders.push(root.join(".claude"));
        if let Some(users) = Claude.folder(&setup.context) {
            lower_folders.push(users);
        }
    }

    for folder in lower_folders {
        if let Ok(file) = JsonFile::open(&folder.join("settings.json"))
            && let Some(prefix) = file.get(PREFIX)
        {
            return foreign_prefix(prefix);
        }
    }

    let exported = setup.context.variable(PREFIX_VARIABLE)?.to_str()?;
    foreign_prefix(&exported.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::install::settings;
    use crate::testing::Project;

    const USERS_SETTINGS: &str = "../home/.claude/settings.json";
    const WITH_PREFIX: &str = r#"{"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/logger"}}"#;

    #[test]
    fn the_users_prefix_runs_behind_hushgates_and_comes_back() {
        let project = Project::new();
        let path = project.write(USERS_SETTINGS, WITH_PREFIX);
        let before = settings(&path).unwrap();

        install(&project.setup()).unwrap().apply().unwrap();
        let installed = settings(&path).unwrap();
        uninstall(&project.setup()).unwrap().apply().unwrap();

        assert_eq!(foreign_prefix(&installed["env"][PREFIX_VARIABLE]), None);
        assert_eq!(installed["env"][NEXT_PREFIX], "/bin/logger");
        assert_eq!(settings(&path).unwrap(), before);
    }

    #[test]
    fn a_prefix_of_lower_rank_is_kept_running_and_not_copied_up() {
        let project = Project::new();
        project.write(USERS_SETTINGS, WITH_PREFIX);
        let path = project.write(FILES.hooks.project, "{}");
        let mut setup = project.setup();
        setup.project = Some(project.context.directory.clone());

        install(&setup).unwrap().apply().unwrap();
        let installed = settings(&path).unwrap();
        uninstall(&setup).unwrap().apply().unwrap();

        assert_eq!(installed["env"][NEXT_PREFIX], "/bin/logger");
        assert_eq!(settings(&path).unwrap(), json!({}));
    }
}
