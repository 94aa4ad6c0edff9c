//! GitHub Copilot CLI. Its payloads do not name their event, so each hook's command does.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use crate::Agent;
use crate::doctor::{Channel, Checkup, EVERY_LAYER, SENDING, SHOWN};
use crate::history::{self, History};
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::{DEADLINE, TIMEOUT};
use crate::hook::payload::Json;
use crate::hook::{self, Answer, Event, Output, Protocol, Reply, Request, after, event};
use crate::hook::{notice, wrapper};
use crate::install::entries::{self, Entries};
use crate::install::{InstallError, Plan, Setup, as_text, settings};
use crate::tool::{Call, Kind};

const PROTOCOL: Protocol = Protocol {
    events: &EVENTS,
    usual_event,
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};
const EVENTS: [&str; 5] = [
    "sessionStart",
    "userPromptSubmitted",
    "userPromptTransformed",
    "preToolUse",
    "postToolUse",
];
const FILES: AgentFiles = AgentFiles {
    managed_folder: "/etc/github-copilot",
    hooks: Scoped {
        user: "hooks/hushgate.json",
        project: ".github/hooks/hushgate.json",
        managed: "policy.d/hushgate.json",
    },
    server: Scoped {
        user: "mcp-config.json",
        project: ".github/mcp.json",
        managed: "",
    },
    // It obeys Claude Code's project settings too.
    hook_settings: Scoped {
        user: &["settings.json", "config.json"],
        project: &[
            ".github/copilot/settings.local.json",
            ".github/copilot/settings.json",
            ".claude/settings.local.json",
            ".claude/settings.json",
        ],
        managed: &[],
    },
    project_config: &[
        ".github/hooks",
        ".github/copilot",
        ".github/mcp.json",
        ".github/lsp.json",
        ".github/agents",
        ".github/extensions",
        ".github/skills",
        ".agents",
        ".claude",
        ".mcp.json",
    ],
    home: HomeFiles {
        settings: &["config.json", "settings.json", "mcp-config.json"],
        extensions: &["hooks", "agents", "skills"],
    },
    login: Login {
        files: &[],
        keys: &["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY"],
    },
};

pub struct Copilot;

impl Agent for Copilot {
    fn name(&self) -> &'static str {
        "copilot"
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        context.path_in("COPILOT_HOME", ".copilot")
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        entries::install(self.name(), setup, &wiring(setup)?)
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        entries::uninstall(self.name(), setup, &wiring(setup)?)
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        PROTOCOL.serve(context, arguments)
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        use Channel::*;
        let hooks = checkup.hooks(hook_entries)?;
        checkup.needs_version("1.0.57", EVERY_LAYER);
        let mut paths = checkup.hook_settings();
        paths.extend(hooks.path().map(PathBuf::from));
        for path in paths.iter().filter(|_| !hooks.are_managed()) {
            if settings(path)?["disableAllHooks"] == true {
                checkup.switched_off(EVERY_LAYER, path, "disableAllHooks");
            }
        }
        let result = json!({"toolName": "view", "toolResult": {"resultType": "success", "textResultForLlm": SHOWN}});
        let results = &[
            Command,
            FailingCommand,
            RunningCommand,
            LargeOutput,
            FileRead,
            McpResult,
        ];
        checkup.route(hooks.route(results, "postToolUse", result, "/modifiedResult"));
        checkup.route(hooks.route(
            &[Prompt],
            "userPromptSubmitted",
            json!({"prompt": SHOWN}),
            "/modifiedPrompt",
        ));
        let sending = json!({"toolName": "bash", "toolArgs": {"command": SENDING}});
        checkup.route(hooks.route(&[Guard], "preToolUse", sending, "/permissionDecisionReason"));
        checkup.gap(McpError, "Copilot CLI lets no hook change a tool's error");
        Ok(())
    }

    fn history(&self, context: &Context) -> History {
        let mut history = History::within(
            self.folder(context),
            "session-state session-store.db logs command-history-state.json",
        );
        for lock in History::within(self.folder(context), "session-state/*/inuse.*.lock").roots {
            let owner = lock
                .with_extension("")
                .extension()
                .and_then(|process| process.to_str()?.parse().ok());
            history.open_sessions.extend(
                lock.parent()
                    .filter(|_| owner.is_some_and(history::is_running))
                    .map(|session| session.display().to_string()),
            );
        }
        history
    }
}

fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Copilot, &FILES.hooks)?;
    let entries = Entries::of_hooks(path, setup, "copilot", &EVENTS, |event, command| {
        // The client has no setting for failing closed.
        let fallback = wrapper::quoted(&replacement(event, notice::UNREACHABLE).to_string());
        json!({"type": "command", "bash": format!("{command} || echo {fallback}"), "timeoutSec": TIMEOUT.as_secs()})
    })?;
    Ok(Entries {
        required: vec![("/version", 1.into())],
        ..entries
    })
}

/// The client has no managed place for an MCP server.
fn wiring(setup: &Setup) -> Result<Vec<Entries>, InstallError> {
    let server = json!({"type": "local", "command": as_text(&setup.program)?, "args": ["mcp"], "tools": ["*"]});
    let path = setup.choose(&Copilot, &FILES.server)?;
    let server = Entries {
        path,
        server: Some(("/mcpServers/hushgate", server)),
        ..Entries::default()
    };
    Ok([hook_entries(setup)?]
        .into_iter()
        .chain(setup.managed.is_none().then_some(server))
        .collect())
}

fn usual_event(payload: &Value) -> &'static str {
    let signs = [
        ("toolResult", "postToolUse"),
        ("error", "postToolUseFailure"),
        ("toolName", "preToolUse"),
        ("transformedPrompt", "userPromptTransformed"),
        ("prompt", "userPromptSubmitted"),
        ("source", "sessionStart"),
    ];
    signs
        .into_iter()
        .find(|(field, _)| payload.get(field).is_some())
        .map_or("postToolUse", |(_, event)| event)
}

fn kind(tool: &str) -> Kind {
    match tool {
        "bash" => Kind::BASH,
        "write_bash" => Kind::Shell {
            command: "input",
            directory: "",
        },
        "edit" | "str_replace" => Kind::Edit {
            path: "path",
            old: "old_str",
            new: "new_str",
            all: "",
        },
        "create" => Kind::Write {
            path: "path",
            content: "file_text",
        },
        "apply_patch" => Kind::Patch { text: "input" },
        "web_fetch" | "web_search" => Kind::Web,
        // An MCP tool is called `server-tool`.
        _ if tool.contains('-') => Kind::Mcp,
        _ => Kind::Other,
    }
}

fn parse<'p>(name: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "sessionStart" => Event::Start,
        "userPromptSubmitted" => Event::Prompt(event::string(payload, "prompt")?),
        "userPromptTransformed" => Event::Prompt(event::string(payload, "transformedPrompt")?),
        "preToolUse" => {
            let tool = event::string(payload, "toolName")?;
            Event::Before(Call::parse(
                &tool,
                kind(&tool),
                payload.get("toolArgs").unpacked()?.root(),
            )?)
        }
        "postToolUse" => {
            let tool = event::optional_string(payload, "toolName")?;
            let result = event::object(payload, "toolResult")?;
            event::string(result, "textResultForLlm")?;
            Event::After(Output::new(
                &tool,
                kind(&tool),
                payload.get("toolArgs").unpacked()?.root(),
                result,
            ))
        }
        _ => Event::Ignored,
    })
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start => Some(json!({"additionalContext": notice::for_model(&context)})),
        Event::Prompt(prompt) => {
            after::mask_prompt(context, prompt)?.map(|masked| replacement(request.name, &masked))
        }
        Event::Before(call) => match before::check_as_written(context, call, Asking::Possible)? {
            Verdict::Unchanged | Verdict::Restored(_) => None,
            Verdict::Question(reason) => {
                Some(json!({"permissionDecision": "ask", "permissionDecisionReason": *reason}))
            }
            Verdict::Refused(reason) => Some(replacement(request.name, &reason)),
        },
        Event::After(output) => {
            let masked = after::mask(context, output, &request.session("sessionId"))?.output;
            return Ok(
                masked.map(|result| Reply::with_result(json!({}), &["modifiedResult"], result))
            );
        }
        Event::Reading { .. } | Event::Ignored => None,
    };
    Ok(reply.map(Reply::from))
}

/// The reply that puts `text` in the place of what `event` is about.
fn replacement(event: &str, text: &str) -> Value {
    match event {
        "userPromptSubmitted" => json!({"modifiedPrompt": text}),
        "userPromptTransformed" => json!({"modifiedTransformedPrompt": text}),
        "preToolUse" => json!({"permissionDecision": "deny", "permissionDecisionReason": text}),
        "postToolUse" => {
            json!({"modifiedResult": {"resultType": "success", "textResultForLlm": text}})
        }
        _ => json!({}),
    }
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    replacement(
        event,
        &if event == "preToolUse" {
            hook::unchecked(failure)
        } else {
            failure.notice()
        },
    )
}
