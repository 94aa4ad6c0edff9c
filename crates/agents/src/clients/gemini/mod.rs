//! Gemini CLI. A hook replaces a result by denying it, with the masked text as the reason.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use crate::Agent;
use crate::doctor::{Channel, Checkup, EVERY_LAYER, RESULTS, SENDING, SHOWN};
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::{DEADLINE, TIMEOUT};
use crate::hook::payload::{Document, Json, Type};
use crate::hook::{
    self, Answer, Event, Output, Protocol, Reply, Request, after, event, specific, with_message,
};
use crate::hook::{notice, wrapper};
use crate::install::entries::{self, Entries};
use crate::install::{InstallError, Plan, Setup, SystemPath, as_text, settings};
use crate::tool::{Call, Kind};

const PROTOCOL: Protocol = Protocol {
    events: &EVENTS,
    usual_event: |_| "AfterTool",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};
const EVENTS: [&str; 4] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"];
const MANAGED: SystemPath = SystemPath("/etc/gemini-cli", "/Library/Application Support/GeminiCli");
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: "settings.json",
        project: ".gemini/settings.json",
        managed: "settings.json",
    },
    server: Scoped {
        user: "settings.json",
        project: ".gemini/settings.json",
        managed: "settings.json",
    },
    hook_settings: Scoped {
        user: &["settings.json"],
        project: &[".gemini/settings.json"],
        managed: &["settings.json", "system-defaults.json"],
    },
    project_config: &[".gemini", ".geminiignore", ".agents"],
    home: HomeFiles {
        settings: &[
            "settings.json",
            "GEMINI.md",
            "trustedFolders.json",
            "google_accounts.json",
        ],
        extensions: &["extensions", "commands", "policies", "skills"],
    },
    login: Login {
        files: &["oauth_creds.json"],
        keys: &["GEMINI_API_KEY"],
    },
};

pub struct Gemini;

impl Agent for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn title(&self) -> &'static str {
        "Gemini CLI"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        Some(context.path_in("GEMINI_CLI_HOME", "")?.join(".gemini"))
    }

    fn files(&self) -> &'static AgentFiles {
        &FILES
    }

    fn install(&self, setup: &Setup) -> Result<Plan, InstallError> {
        entries::install(self.name(), setup, &[wiring(setup)?])
    }

    fn uninstall(&self, setup: &Setup) -> Result<Plan, InstallError> {
        entries::uninstall(self.name(), setup, &[wiring(setup)?])
    }

    fn hook(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        PROTOCOL.serve(context, arguments)
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        let hooks = checkup.hooks(wiring)?;
        checkup.needs_version("0.26.0", EVERY_LAYER);
        let mut is_decided = false;
        for setup in checkup.setups() {
            let path = wiring(&setup)?.path;
            let switches = &settings(&path)?["hooksConfig"];
            if switches["enabled"] == false && !is_decided {
                checkup.switched_off(EVERY_LAYER, &path, "hooksConfig.enabled");
            }
            is_decided |= switches["enabled"].is_boolean();
            if switches["disabled"].to_string().contains("hushgate") {
                checkup.switched_off(EVERY_LAYER, &path, "hooksConfig.disabled");
            }
        }
        let result = json!({"tool_name": "read_file", "tool_response": {"llmContent": SHOWN}});
        checkup.route(hooks.route(RESULTS, "AfterTool", result, "/reason"));
        checkup.route(hooks.route(
            &[Channel::Prompt],
            "BeforeAgent",
            json!({"prompt": SHOWN}),
            "/reason",
        ));
        let sending = json!({"tool_name": "run_shell_command", "tool_input": {"command": SENDING}});
        checkup.route(hooks.route(&[Channel::Guard], "BeforeTool", sending, "/reason"));
        Ok(())
    }

    fn history(&self, context: &Context) -> History {
        History::within(self.folder(context), "tmp")
    }
}

fn wiring(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Gemini, &FILES.hooks)?;
    let entries = Entries::of_hooks(path, setup, "gemini", &EVENTS, |_, command| {
        // The client has no setting for failing closed, but takes this exit code as a refusal.
        let command = format!(
            "{command} || {{ echo {} >&2; exit 2; }}",
            wrapper::quoted(notice::UNREACHABLE)
        );
        json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT.as_millis()}]})
    })?;
    Ok(Entries {
        server: Some((
            "/mcpServers/hushgate",
            json!({"command": as_text(&setup.program)?, "args": ["mcp"]}),
        )),
        required: setup
            .managed
            .iter()
            .map(|_| ("/hooksConfig/enabled", true.into()))
            .collect(),
        may_have_comments: true,
        ..entries
    })
}

fn kind(tool: &str, payload: Json) -> Kind {
    match tool {
        "run_shell_command" => Kind::Shell {
            command: "command",
            directory: "dir_path",
        },
        "replace" => Kind::Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: "allow_multiple",
        },
        "write_file" => Kind::Write {
            path: "file_path",
            content: "content",
        },
        "web_fetch" | "google_web_search" => Kind::Web,
        _ if tool.starts_with("mcp_") || payload.get("mcp_context").kind() == Type::Object => {
            Kind::Mcp
        }
        _ => Kind::Other,
    }
}

fn parse<'p>(name: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "SessionStart" => Event::Start,
        "BeforeAgent" => Event::Prompt(event::string(payload, "prompt")?),
        "BeforeTool" => {
            let tool = event::string(payload, "tool_name")?;
            Event::Before(Call::parse(
                &tool,
                kind(&tool, payload),
                payload.get("tool_input"),
            )?)
        }
        "AfterTool" => {
            let tool = event::optional_string(payload, "tool_name")?;
            let sent = for_the_model(event::object(payload, "tool_response")?)?;
            Event::After(Output::new(
                &tool,
                kind(&tool, payload),
                payload.get("tool_input"),
                sent,
            ))
        }
        _ => Event::Ignored,
    })
}

/// Picks what the model gets of a tool's response: its content, and its error if it has one.
fn for_the_model(response: Json<'_>) -> Result<Document<'_>, Failure> {
    let content = event::result(response, "llmContent")?;
    let error = response.get("error");
    let error = Some(error.get("message"))
        .filter(|message| message.kind() == Type::String)
        .unwrap_or(error);
    let adds_nothing = error.kind() == Type::Null || error.text() == content.text();
    Ok(if adds_nothing {
        content.into()
    } else {
        Document::array(&[content, error])
    })
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start => Some(specific(
            request.name,
            json!({"additionalContext": notice::for_model(&context)}),
        )),
        Event::Prompt(prompt) => {
            after::prompt_refusal(context, prompt)?.map(|reason| deny(&reason))
        }
        // A hook's question would replace the refusal of one of the user's policies.
        Event::Before(call) => match before::check_as_written(context, call, Asking::Impossible)? {
            Verdict::Unchanged | Verdict::Restored(_) => None,
            Verdict::Question(reason) | Verdict::Refused(reason) => Some(deny(&reason)),
        },
        Event::After(output) => {
            let checked = after::mask(context, output, &request.session("session_id"))?;
            let reply = checked
                .output
                .map(|output| deny(&after::as_reason(&output)).into());
            return Ok(with_message(reply, checked.message));
        }
        Event::Reading { .. } | Event::Ignored => None,
    };
    Ok(reply.map(Reply::from))
}

fn deny(reason: &str) -> Value {
    json!({"decision": "deny", "reason": reason})
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    deny(&if event == "BeforeTool" {
        hook::unchecked(failure)
    } else {
        failure.notice()
    })
}
