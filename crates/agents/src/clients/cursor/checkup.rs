//! Tells `doctor` how to try Cursor's hooks, and what they leave out.

use serde_json::json;

use super::install::hook_entries;
use super::wrap;
use crate::doctor::{COMMANDS, Channel, Checkup, PRINTING, SENDING, SHOWN};
use crate::install::InstallError;

/// Adds to `checkup` a trial of each hook, and the limits that the user should know.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let hooks = checkup.hooks(hook_entries)?;
    checkup
        .note("the hooks are tested against the runtime of Cursor's SDK, not against the editor");
    if wrap::rules(checkup.context()).is_none_or(|rules| !rules.is_empty()) {
        checkup.note(
            "a command that one of your rules may match is not wrapped, so its output is not \
             masked",
        );
    }

    let printing = json!({"tool_name": "Shell", "tool_input": {"command": PRINTING}});
    let answer = "/updated_input/command";
    checkup.route(
        hooks
            .route(COMMANDS, "preToolUse", printing, answer)
            .that_wraps(),
    );

    let file = json!({"file_path": "notes.txt", "content": SHOWN});
    checkup.route(hooks.route(
        &[Channel::FileRead],
        "beforeReadFile",
        file,
        "/user_message",
    ));

    let output = json!({"content": [{"type": "text", "text": SHOWN}]});
    let result = json!({"tool_name": "MCP:read", "tool_output": output.to_string()});
    let answer = "/updated_mcp_tool_output";
    checkup.route(hooks.route(&[Channel::McpResult], "postToolUse", result, answer));

    let prompt = json!({"prompt": SHOWN});
    checkup.route(hooks.route(
        &[Channel::Prompt],
        "beforeSubmitPrompt",
        prompt,
        "/user_message",
    ));

    let sending = json!({"command": SENDING});
    let answer = "/agent_message";
    checkup.route(hooks.route(&[Channel::Guard], "beforeShellExecution", sending, answer));

    checkup.gap(
        Channel::McpError,
        "a tool's failed result is masked, but Cursor lets no hook change an error of the protocol",
    );
    Ok(())
}
