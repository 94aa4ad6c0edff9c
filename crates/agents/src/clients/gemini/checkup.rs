//! Tells `doctor` what Gemini CLI's settings leave of the hooks, and how to try them.

use serde_json::json;

use super::install::own_entries;
use crate::doctor::{Channel, Checkup, Layers, RESULTS, SENDING, SHOWN};
use crate::install::{InstallError, settings};

/// The oldest version of the client that hushgate works with.
const OLDEST_VERSION: &str = "0.26.0";

/// Adds to `checkup` what is in the hooks' way, and a trial of each hook.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let hooks = checkup.hooks(own_entries)?;
    checkup.needs_version(OLDEST_VERSION, Layers::Every);
    check_switches(checkup)?;

    let result = json!({"tool_name": "read_file", "tool_response": {"llmContent": SHOWN}});
    checkup.route(hooks.route(RESULTS, "AfterTool", result, "/reason"));

    let prompt = json!({"prompt": SHOWN});
    checkup.route(hooks.route(&[Channel::Prompt], "BeforeAgent", prompt, "/reason"));

    let sending = json!({"tool_name": "run_shell_command", "tool_input": {"command": SENDING}});
    checkup.route(hooks.route(&[Channel::Guard], "BeforeTool", sending, "/reason"));
    Ok(())
}

/// Reports the settings that switch hooks off.
///
/// Of `enabled`, only the file of the highest rank counts. The lists in `disabled` all count.
fn check_switches(checkup: &mut Checkup) -> Result<(), InstallError> {
    let mut is_decided = false;
    for setup in checkup.setups() {
        let path = own_entries(&setup)?.path;
        let switches = &settings(&path)?["hooksConfig"];

        if switches["enabled"] == false && !is_decided {
            checkup.switched_off(Layers::Every, &path, "hooksConfig.enabled");
        }
        is_decided |= switches["enabled"].is_boolean();

        if switches["disabled"].to_string().contains("hushgate") {
            checkup.switched_off(Layers::Every, &path, "hooksConfig.disabled");
        }
    }
    Ok(())
}
