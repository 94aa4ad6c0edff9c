//! Codex. No hook sees a running command's output or the middle of a long one's, so commands are wrapped.

mod checkup;
mod install;
mod rules;
mod trust;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_exec::failure::Failure;
use hushgate_sources::Context;
use serde_json::{Value, json};

use crate::doctor::Checkup;
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::{self, Protocol, Reply, after, deny, specific, with_message};
use crate::install::{InstallError, Plan, Setup};
use crate::tool::{Call, Kind, text};
use crate::{Agent, notice, wrapper};

const PROTOCOL: Protocol = Protocol { usual_event: |_| "PostToolUse", respond, withhold };
const MANAGED: &str = "/etc/codex";
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED,
    hooks: Scoped { user: "hooks.json", project: ".codex/hooks.json", managed: "requirements.toml" },
    server: Scoped { user: "config.toml", project: ".codex/config.toml", managed: "config.toml" },
    hook_settings: Scoped {
        user: &["config.toml", "hooks.json"],
        project: &[".codex/config.toml", ".codex/hooks.json"],
        managed: &["requirements.toml", "config.toml"],
    },
    project_config: &[".codex", ".agents"],
    home: HomeFiles {
        settings: &["config.toml", "hooks.json", "AGENTS.md"],
        extensions: &["rules", "skills", "prompts"],
    },
    login: Login { files: &["auth.json"], keys: &["CODEX_API_KEY"] },
};

pub struct Codex;

impl Agent for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        context.path_in("CODEX_HOME", ".codex")
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::install(setup)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        install::uninstall(setup)
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        match arguments {
            [mode, line] if mode == "shell" => wrapper::run(context, line),
            _ => PROTOCOL.serve(context, arguments),
        }
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        checkup::examine(checkup)
    }

    fn history(&self, context: &Context) -> History {
        let kept = "sessions archived_sessions shell_snapshots history.jsonl log memories *.sqlite";
        History { has_offsets: true, ..History::within(self.folder(context), kept) }
    }
}

fn respond(context: Context, event: &str, payload: &Value) -> Reply {
    let (name, input) = (text(payload, "tool_name"), &payload["tool_input"]);
    let kind = match name {
        "Bash" => Kind::BASH,
        "apply_patch" => Kind::Patch { text: "command" },
        _ if name.starts_with("mcp__") => Kind::Mcp,
        _ if name.starts_with("web") => Kind::Web,
        _ => Kind::Other,
    };
    let call = Call { name, kind, input };
    // Codex takes new input only with this word, and then applies its rules and its sandbox to that input.
    let rewritten = |input: Value| specific(event, json!({"permissionDecision": "allow", "updatedInput": input}));
    Ok(match event {
        "SessionStart" if payload["source"] != "resume" => {
            Some(specific(event, json!({"additionalContext": notice::for_model(&context)})))
        }
        "UserPromptSubmit" => after::prompt_refusal(context, text(payload, "prompt"))?.map(|reason| block(&reason)),
        "PreToolUse" => match before::check(context.clone(), call, Asking::Impossible)? {
            Verdict::Refused(reason) | Verdict::Question(reason) => Some(deny(&reason)),
            Verdict::Restored(input) => Some(rewritten(input)),
            Verdict::Unchanged if kind == Kind::BASH => {
                wrapped(&context, text(input, "command"))?.map(|command| rewritten(json!({"command": command})))
            }
            Verdict::Unchanged => None,
        },
        "PostToolUse" => {
            let checked = after::mask(context, call, &payload["tool_response"], text(payload, "session_id"))?;
            with_message(checked.output.map(|output| block(&after::as_reason(&output))), checked.message)
        }
        _ => None,
    })
}

/// The command follows its wrapper as a line that never runs. Codex still reads that line, so its own checks for
/// dangerous commands, and rules that hushgate cannot see, judge it as before.
fn wrapped(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let words = [&["exec".to_owned()][..], &wrapper::words(context, "codex", command)?].concat();
    // Codex carries out a patch in a command itself.
    let stays =
        command.contains("apply_patch") || !wrapper::fits(command) || rules::may_apply(context, command, &words);
    Ok((!stays).then(|| format!("{}\n{command}", wrapper::line(&words))))
}

fn block(reason: &str) -> Value {
    json!({"decision": "block", "reason": reason})
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    match event {
        "PreToolUse" => deny(&hook::unchecked(failure)),
        "PostToolUse" | "UserPromptSubmit" => block(&failure.notice()),
        _ => json!({"systemMessage": format!("hushgate: {failure}")}),
    }
}
