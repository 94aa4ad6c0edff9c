//! Codex. No hook sees a running command's output or the middle of a long one's, so commands are wrapped.

mod checkup;
mod install;
mod rules;
mod trust;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use crate::Agent;
use crate::doctor::Checkup;
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::Json;
use crate::hook::{
    self, Answer, Event, Output, Protocol, Reply, Request, after, deny, event, specific,
    with_message,
};
use crate::hook::{notice, wrapper};
use crate::install::{InstallError, Plan, Setup};
use crate::tool::{Action, Call, Kind};

const PROTOCOL: Protocol = Protocol {
    events: &install::EVENTS,
    usual_event: |_| "PostToolUse",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};
const MANAGED: &str = "/etc/codex";
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED,
    hooks: Scoped {
        user: "hooks.json",
        project: ".codex/hooks.json",
        managed: "requirements.toml",
    },
    server: Scoped {
        user: "config.toml",
        project: ".codex/config.toml",
        managed: "config.toml",
    },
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
    login: Login {
        files: &["auth.json"],
        keys: &["CODEX_API_KEY"],
    },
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
        History {
            has_offsets: true,
            ..History::within(self.folder(context), kept)
        }
    }
}

fn kind(tool: &str) -> Kind {
    match tool {
        "Bash" => Kind::BASH,
        "apply_patch" => Kind::Patch { text: "command" },
        _ if tool.starts_with("mcp__") => Kind::Mcp,
        _ if tool.starts_with("web") => Kind::Web,
        _ => Kind::Other,
    }
}

fn parse<'p>(name: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "SessionStart" => Event::Start,
        "UserPromptSubmit" => Event::Prompt(event::string(payload, "prompt")?),
        "PreToolUse" => {
            let tool = event::string(payload, "tool_name")?;
            Event::Before(Call::parse(&tool, kind(&tool), payload.get("tool_input"))?)
        }
        "PostToolUse" => {
            let tool = event::optional_string(payload, "tool_name")?;
            let result = event::result(payload, "tool_response")?;
            Event::After(Output::new(
                &tool,
                kind(&tool),
                payload.get("tool_input"),
                result,
            ))
        }
        _ => Event::Ignored,
    })
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start
            if request
                .payload
                .get("source")
                .as_str()
                .is_some_and(|source| source == "resume") =>
        {
            None
        }
        Event::Start => Some(specific(
            request.name,
            json!({"additionalContext": notice::for_model(&context)}),
        )),
        Event::Prompt(prompt) => {
            after::prompt_refusal(context, prompt)?.map(|reason| block(&reason))
        }
        Event::Before(call) => decide(&context, call)?,
        Event::After(output) => {
            let checked = after::mask(context, output, &request.session("session_id"))?;
            let reply = checked
                .output
                .map(|output| block(&after::as_reason(&output)).into());
            return Ok(with_message(reply, checked.message));
        }
        Event::Reading { .. } | Event::Ignored => None,
    };
    Ok(reply.map(Reply::from))
}

fn decide(context: &Context, call: &Call) -> Result<Option<Value>, Failure> {
    // Codex takes new input only with this word, and then applies its rules and its sandbox to that input.
    let rewritten = |input: Value| {
        specific(
            "PreToolUse",
            json!({"permissionDecision": "allow", "updatedInput": input}),
        )
    };
    Ok(
        match (
            before::check(context.clone(), call, Asking::Impossible)?,
            &call.action,
        ) {
            (Verdict::Refused(reason) | Verdict::Question(reason), _) => Some(deny(&reason)),
            (Verdict::Restored(input), _) => Some(rewritten(input)),
            (Verdict::Unchanged, Action::Shell { command, .. }) if call.name == "Bash" => {
                wrapped(context, command)?.map(|command| rewritten(json!({"command": command})))
            }
            (Verdict::Unchanged, _) => None,
        },
    )
}

/// The command follows its wrapper as a line that never runs. Codex still reads that line, so its own checks for
/// dangerous commands, and rules that hushgate cannot see, judge it as before.
fn wrapped(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let words = [
        &["exec".to_owned()][..],
        &wrapper::words(context, "codex", command)?,
    ]
    .concat();
    // Codex carries out a patch in a command itself.
    let stays = command.contains("apply_patch")
        || !wrapper::fits(command)
        || rules::may_apply(context, command, &words);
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
