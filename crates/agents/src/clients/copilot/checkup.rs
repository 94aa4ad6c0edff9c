//! Tells `doctor` what Copilot CLI's settings leave of the hooks, and how to try them.

use serde_json::json;

use super::install::hook_entries;
use crate::doctor::{Channel, Checkup, Layers, SENDING, SHOWN};
use crate::install::{InstallError, settings};

/// The oldest version of the client that hushgate works with.
const OLDEST_VERSION: &str = "1.0.57";

/// The results that a hook can replace, which are all but a tool's error.
const REPLACEABLE: &[Channel] = &[
    Channel::Command,
    Channel::FailingCommand,
    Channel::RunningCommand,
    Channel::LargeOutput,
    Channel::FileRead,
    Channel::McpResult,
];

/// Adds to `checkup` what is in the hooks' way, and a trial of each hook.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let hooks = checkup.hooks(hook_entries)?;
    checkup.needs_version(OLDEST_VERSION, Layers::Every);

    // No setting switches managed hooks off.
    if !hooks.are_managed() {
        let mut paths = checkup.hook_settings();
        if let Some(own_file) = hooks.path() {
            paths.push(own_file.to_owned());
        }
        for path in paths {
            if settings(&path)?["disableAllHooks"] == true {
                checkup.switched_off(Layers::Every, &path, "disableAllHooks");
            }
        }
    }

    let result = json!({
        "toolName": "view",
        "toolResult": {"resultType": "success", "textResultForLlm": SHOWN},
    });
    checkup.route(hooks.route(REPLACEABLE, "postToolUse", result, "/modifiedResult"));

    let prompt = json!({"prompt": SHOWN});
    let answer = "/modifiedPrompt";
    checkup.route(hooks.route(&[Channel::Prompt], "userPromptSubmitted", prompt, answer));

    let sending = json!({"toolName": "bash", "toolArgs": {"command": SENDING}});
    let answer = "/permissionDecisionReason";
    checkup.route(hooks.route(&[Channel::Guard], "preToolUse", sending, answer));

    checkup.gap(
        Channel::McpError,
        "Copilot CLI lets no hook change a tool's error",
    );
    Ok(())
}
