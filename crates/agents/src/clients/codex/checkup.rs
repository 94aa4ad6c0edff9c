//! Tells `doctor` what Codex's config leaves of the hooks, and how to try them.

use std::path::Path;

use serde_json::json;

use super::{Codex, FILES, MANAGED, install, rules, trust};
use crate::Agent;
use crate::doctor::{COMMANDS, Channel, Checkup, Layers, PRINTING, SENDING, SHOWN};
use crate::install::{InstallError, settings};

/// The oldest version of the client that hushgate works with.
const OLDEST_VERSION: &str = "0.143.0";

/// The results that a hook sees whole, without the wrapper.
const SEEN_WHOLE: &[Channel] = &[
    Channel::Command,
    Channel::FailingCommand,
    Channel::FileRead,
    Channel::McpResult,
];

/// Adds to `checkup` what is in the hooks' way, and a trial of each hook.
pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    let hooks = checkup.hooks(install::hook_entries)?;
    checkup.needs_version(OLDEST_VERSION, Layers::Every);

    let folder = Codex
        .folder(checkup.context())
        .ok_or(InstallError::NoHome)?;
    let user_config = folder.join(FILES.server.user);
    let requirements = Path::new(MANAGED).join(FILES.hooks.managed);
    check_feature(checkup, &requirements, &user_config)?;

    if let Some(path) = hooks.path()
        && !hooks.are_managed()
    {
        if settings(&requirements)?["allow_managed_hooks_only"] == true {
            checkup.switched_off(Layers::Every, &requirements, "allow_managed_hooks_only");
        }
        check_trust_in_hooks(checkup, path, &user_config)?;
        if hooks.are_of_project() {
            check_trust_in_project(checkup, &user_config)?;
        }
    }

    if rules::prefixes(checkup.context()).is_none_or(|prefixes| !prefixes.is_empty()) {
        checkup.note(
            "a command that one of your rules may match is not wrapped, so its output is masked \
             only once it has ended, and if it is short",
        );
    }

    let printing = json!({"tool_name": "Bash", "tool_input": {"command": PRINTING}});
    let answer = "/hookSpecificOutput/updatedInput/command";
    checkup.route(
        hooks
            .route(COMMANDS, "PreToolUse", printing, answer)
            .that_wraps(),
    );

    let result = json!({
        "tool_name": "mcp__files__read",
        "tool_response": {"content": [{"type": "text", "text": SHOWN}]},
    });
    checkup.route(hooks.route(SEEN_WHOLE, "PostToolUse", result, "/reason"));

    let prompt = json!({"prompt": SHOWN});
    checkup.route(hooks.route(&[Channel::Prompt], "UserPromptSubmit", prompt, "/reason"));

    let sending = json!({"tool_name": "Bash", "tool_input": {"command": SENDING}});
    let answer = "/hookSpecificOutput/permissionDecisionReason";
    checkup.route(hooks.route(&[Channel::Guard], "PreToolUse", sending, answer));

    checkup.gap(Channel::McpError, "Codex shows no hook an MCP tool's error");
    Ok(())
}

/// Reports a config that switches hooks off. Of those that say anything, the first in rank counts.
fn check_feature(
    checkup: &mut Checkup,
    requirements: &Path,
    user_config: &Path,
) -> Result<(), InstallError> {
    let project_config = checkup.project().join(FILES.server.project);
    let managed_config = Path::new(MANAGED).join(FILES.server.managed);

    for path in [requirements, &project_config, user_config, &managed_config] {
        let features = &settings(path)?["features"];
        let switch = features["hooks"]
            .as_bool()
            .or(features["codex_hooks"].as_bool());
        if let Some(is_on) = switch {
            if !is_on {
                checkup.switched_off(Layers::Every, path, "features.hooks");
            }
            break;
        }
    }
    Ok(())
}

fn check_trust_in_hooks(
    checkup: &mut Checkup,
    hooks_file: &Path,
    user_config: &Path,
) -> Result<(), InstallError> {
    let file = settings(hooks_file)?;
    if !trust::is_recorded(&settings(user_config)?, &trust::hooks(hooks_file, &file)) {
        let reason =
            "the hooks are untrusted or disabled, so Codex skips them; run `hushgate init` again";
        checkup.fault(Layers::Every, reason.to_owned());
    }
    Ok(())
}

fn check_trust_in_project(checkup: &mut Checkup, user_config: &Path) -> Result<(), InstallError> {
    let project = checkup.project().display().to_string();
    if settings(user_config)?["projects"][&project]["trust_level"] != "trusted" {
        let reason = "Codex does not trust this project, so it skips its hooks; start Codex here \
                      and trust it";
        checkup.fault(Layers::Every, reason.to_owned());
    }
    Ok(())
}
