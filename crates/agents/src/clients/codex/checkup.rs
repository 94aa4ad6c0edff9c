//! What Codex's config leaves of the hooks.

use std::path::Path;

use serde_json::json;

use super::{Codex, FILES, MANAGED, install, rules, trust};
use crate::Agent;
use crate::doctor::{COMMANDS, Channel, Checkup, EVERY_LAYER, PRINTING, SENDING, SHOWN};
use crate::install::{InstallError, settings};

pub fn examine(checkup: &mut Checkup) -> Result<(), InstallError> {
    use Channel::*;
    let (hooks, context) = (
        checkup.hooks(install::hook_entries)?,
        checkup.context().clone(),
    );
    checkup.needs_version("0.143.0", EVERY_LAYER);
    let requirements = Path::new(MANAGED).join(FILES.hooks.managed);
    let user = Codex
        .folder(&context)
        .ok_or(InstallError::NoHome)?
        .join(FILES.server.user);
    let configs = [
        requirements.clone(),
        checkup.project().join(FILES.server.project),
        user.clone(),
        Path::new(MANAGED).join(FILES.server.managed),
    ];
    for path in &configs {
        let features = &settings(path)?["features"];
        match features["hooks"]
            .as_bool()
            .or(features["codex_hooks"].as_bool())
        {
            Some(false) => checkup.switched_off(EVERY_LAYER, path, "features.hooks"),
            Some(true) => {}
            None => continue,
        }
        break;
    }
    if let Some(path) = hooks.path().filter(|_| !hooks.are_managed()) {
        if settings(&requirements)?["allow_managed_hooks_only"] == true {
            checkup.switched_off(EVERY_LAYER, &requirements, "allow_managed_hooks_only");
        }
        let (file, config) = (settings(path)?, settings(&user)?);
        let is_trusted = |hook: &trust::Hook| {
            let state = &config["hooks"]["state"][&hook.key];
            state["trusted_hash"] == hook.hash() && state["enabled"] != false
        };
        if !trust::hooks(path, &file)
            .iter()
            .filter(|hook| hook.is_own)
            .all(is_trusted)
        {
            checkup.fault(
                EVERY_LAYER,
                "the hooks are untrusted or disabled, so Codex skips them; run `hushgate init` again".to_owned(),
            );
        }
        let project = checkup.project().display().to_string();
        if hooks.are_of_project() && config["projects"][&project]["trust_level"] != "trusted" {
            checkup.fault(
                EVERY_LAYER,
                "Codex does not trust this project, so it skips its hooks; start Codex here and trust it".to_owned(),
            );
        }
    }
    if rules::patterns(&context).is_none_or(|patterns| !patterns.is_empty()) {
        checkup.note("a command that one of your rules may match is not wrapped, so its output is masked only once it has ended, and if it is short");
    }

    let bash = |command: &str| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    let wrapping = hooks.route(
        COMMANDS,
        "PreToolUse",
        bash(PRINTING),
        "/hookSpecificOutput/updatedInput/command",
    );
    checkup.route(wrapping.that_wraps());
    let result = json!({"tool_name": "mcp__files__read", "tool_response": {"content": [{"type": "text", "text": SHOWN}]}});
    checkup.route(hooks.route(
        &[Command, FailingCommand, FileRead, McpResult],
        "PostToolUse",
        result,
        "/reason",
    ));
    checkup.route(hooks.route(
        &[Prompt],
        "UserPromptSubmit",
        json!({"prompt": SHOWN}),
        "/reason",
    ));
    checkup.route(hooks.route(
        &[Guard],
        "PreToolUse",
        bash(SENDING),
        "/hookSpecificOutput/permissionDecisionReason",
    ));
    checkup.gap(McpError, "Codex shows no hook an MCP tool's error");
    Ok(())
}
