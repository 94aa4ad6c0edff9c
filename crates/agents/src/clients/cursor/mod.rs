//! Cursor. The tests run the hook runtime of its SDK; the editor itself has not been run.
//!
//! A hook can replace only an MCP tool's result. So commands are wrapped, and a read or a search that would show a
//! secret is refused.

mod search;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_core::text::is_among;
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use crate::doctor::{COMMANDS, Channel, Checkup, PRINTING, SENDING, SHOWN};
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::{DEADLINE, TIMEOUT};
use crate::hook::payload::{Json, Type};
use crate::hook::{self, Answer, Event, Output, Protocol, Reply, Request, after, event};
use crate::hook::{notice, wrapper};
use crate::install::entries::{self, Entries};
use crate::install::{InstallError, Plan, Setup, SystemPath, as_text, settings};
use crate::tool::{self, Action, Call, Kind};
use crate::{Agent, json};

const PROTOCOL: Protocol = Protocol {
    events: &EVENTS,
    usual_event: |_| "preToolUse",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};
const EVENTS: [&str; 8] = [
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "beforeShellExecution",
    "beforeMCPExecution",
    "beforeReadFile",
    "beforeTabFileRead",
    "postToolUse",
];
const MANAGED: SystemPath = SystemPath("/etc/cursor", "/Library/Application Support/Cursor");
const FILES: AgentFiles = AgentFiles {
    managed_folder: MANAGED.folder(),
    hooks: Scoped {
        user: "hooks.json",
        project: ".cursor/hooks.json",
        managed: "hooks.json",
    },
    server: Scoped {
        user: "mcp.json",
        project: ".cursor/mcp.json",
        managed: "",
    },
    hook_settings: Scoped {
        user: &["hooks.json"],
        project: &[".cursor/hooks.json"],
        managed: &["hooks.json"],
    },
    project_config: &[".cursor", ".cursorignore"],
    home: HomeFiles {
        settings: &["hooks.json", "mcp.json", "cli-config.json"],
        extensions: &["rules", "commands"],
    },
    login: Login {
        files: &["../.config/cursor/auth.json"],
        keys: &["CURSOR_API_KEY"],
    },
};

pub struct Cursor;

impl Agent for Cursor {
    fn name(&self) -> &'static str {
        "cursor"
    }

    fn title(&self) -> &'static str {
        "Cursor"
    }

    fn folder(&self, context: &Context) -> Option<PathBuf> {
        Some(context.home()?.join(".cursor"))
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
        match arguments {
            [mode, line] if mode == "shell" => wrapper::run(context, line),
            _ => PROTOCOL.serve(context, arguments),
        }
    }

    fn examine(&self, checkup: &mut Checkup) -> Result<(), InstallError> {
        use Channel::*;
        let hooks = checkup.hooks(hook_entries)?;
        checkup.note(
            "the hooks are tested against the runtime of Cursor's SDK, not against the editor",
        );
        if rules(checkup.context()).is_none_or(|rules| !rules.is_empty()) {
            checkup.note("a command that one of your rules may match is not wrapped, so its output is not masked");
        }
        let printing = json!({"tool_name": "Shell", "tool_input": {"command": PRINTING}});
        checkup.route(
            hooks
                .route(COMMANDS, "preToolUse", printing, "/updated_input/command")
                .that_wraps(),
        );
        checkup.route(hooks.route(
            &[FileRead],
            "beforeReadFile",
            json!({"file_path": "notes.txt", "content": SHOWN}),
            "/user_message",
        ));
        let result = json!({"tool_name": "MCP:read", "tool_output": json!({"content": [{"type": "text", "text": SHOWN}]}).to_string()});
        checkup.route(hooks.route(
            &[McpResult],
            "postToolUse",
            result,
            "/updated_mcp_tool_output",
        ));
        checkup.route(hooks.route(
            &[Prompt],
            "beforeSubmitPrompt",
            json!({"prompt": SHOWN}),
            "/user_message",
        ));
        checkup.route(hooks.route(
            &[Guard],
            "beforeShellExecution",
            json!({"command": SENDING}),
            "/agent_message",
        ));
        checkup
            .gap(McpError, "a tool's failed result is masked, but Cursor lets no hook change an error of the protocol");
        Ok(())
    }

    fn history(&self, context: &Context) -> History {
        let editor = match cfg!(target_os = "macos") {
            true => context
                .home()
                .map(|home| home.join("Library/Application Support")),
            false => context.path_in("XDG_CONFIG_HOME", ".config"),
        };
        let stores =
            "Cursor/User/globalStorage/state.vscdb* Cursor/User/workspaceStorage/*/state.vscdb*";
        let mut history = History::within(self.folder(context), "chats projects");
        history.roots.extend(History::within(editor, stores).roots);
        history
    }
}

fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Cursor, &FILES.hooks)?;
    let entries = Entries::of_hooks(path, setup, "cursor", &EVENTS, |event, command| {
        let command = if event == "postToolUse" {
            with_fallback(&command)
        } else {
            command
        };
        json!({"command": command, "timeout": TIMEOUT.as_secs(), "failClosed": true})
    })?;
    Ok(Entries {
        required: vec![("/version", 1.into())],
        may_have_comments: true,
        ..entries
    })
}

/// Makes `command` withhold a result when it fails, which `failClosed` does not do after a tool.
///
/// The command stays last, because Cursor may append the payload to it as a here-document.
fn with_fallback(command: &str) -> String {
    let script = format!(
        "\"$0\" \"$@\" || echo {}",
        wrapper::quoted(&in_place_of_result(notice::UNREACHABLE).to_string())
    );
    format!("/bin/sh -c {} {command}", wrapper::quoted(&script))
}

/// The client has no managed place for an MCP server.
fn wiring(setup: &Setup) -> Result<Vec<Entries>, InstallError> {
    let server = Some((
        "/mcpServers/hushgate",
        json!({"command": as_text(&setup.program)?, "args": ["mcp"]}),
    ));
    let path = setup.choose(&Cursor, &FILES.server)?;
    let server = Entries {
        path,
        server,
        may_have_comments: true,
        ..Entries::default()
    };
    Ok([hook_entries(setup)?]
        .into_iter()
        .chain(setup.managed.is_none().then_some(server))
        .collect())
}

fn parse<'p>(name: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "sessionStart" => Event::Start,
        "beforeSubmitPrompt" => Event::Prompt(event::string(payload, "prompt")?),
        "beforeShellExecution" => Event::Before(Call::parse("Shell", Kind::BASH, payload)?),
        "beforeMCPExecution" => Event::Before(Call::parse(
            &mcp_tool(payload)?,
            Kind::Mcp,
            payload.get("tool_input").unpacked()?.root(),
        )?),
        "preToolUse" => {
            let tool = event::string(payload, "tool_name")?;
            let input = payload.get("tool_input").unpacked()?;
            match kind(&tool, input.root()) {
                // Only the event above says which server it belongs to.
                Kind::Mcp => Event::Ignored,
                kind => Event::Before(Call::parse(&tool, kind, input.root())?),
            }
        }
        "beforeReadFile" | "beforeTabFileRead" => Event::Reading {
            path: event::optional_string(payload, "file_path")?,
            content: event::string(payload, "content")?,
        },
        "postToolUse" => {
            let tool = event::string(payload, "tool_name")?;
            if !tool.starts_with("MCP:") {
                return Ok(Event::Ignored);
            }
            let result = event::result(payload, "tool_output")?.unpacked()?;
            Event::After(Output::new(
                &tool,
                Kind::Mcp,
                payload.get("tool_input").unpacked()?.root(),
                result,
            ))
        }
        _ => Event::Ignored,
    })
}

/// Names an MCP tool with its server. One whose server is not told may be hushgate's own.
fn mcp_tool(payload: Json) -> Result<String, Failure> {
    let tool = event::string(payload, "tool_name")?;
    let server = event::optional_string(payload, "mcp_server_name")?;
    let runs_hushgate = payload
        .get("command")
        .as_str()
        .is_some_and(|command| command.ends_with("hushgate mcp"));
    Ok(match &*server {
        _ if runs_hushgate => format!("hushgate:{tool}"),
        "" if tool == "api_call" => format!("hushgate:{tool}"),
        "" => tool.into_owned(),
        server => format!("{server}:{tool}"),
    })
}

fn kind(tool: &str, input: Json) -> Kind {
    // The SDK spells these fields in the second way. The editor's spelling is not documented.
    let has = |key: &str| input.get(key).kind() != Type::Null;
    let path = if has("path") { "path" } else { "file_path" };
    match tool {
        _ if tool.starts_with("MCP:") => Kind::Mcp,
        "Shell" => Kind::BASH,
        "Write" if !has("old_string") => Kind::Write {
            path,
            content: if has("contents") {
                "contents"
            } else {
                "content"
            },
        },
        "Write" | "StrReplace" => Kind::Edit {
            path,
            old: "old_string",
            new: "new_string",
            all: "replace_all",
        },
        "Delete" => Kind::Delete { path },
        "Grep" => Kind::Search { path },
        "Fetch" | "FetchMcpResource" | "WebFetch" | "WebSearch" => Kind::Web,
        _ => Kind::Other,
    }
}

/// A hook that fails closed must say something, even when it has no objection.
fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start => Some(json!({"additional_context": notice::for_model(&context)})),
        Event::Prompt(prompt) => Some(match after::prompt_refusal(context, prompt)? {
            Some(reason) => json!({"continue": false, "user_message": reason}),
            None => json!({"continue": true}),
        }),
        Event::Before(call) => decide(context, &request, call)?,
        Event::Reading { path, content } => {
            let inventory = tool::inventory(context, &Value::from(&**path))?;
            after::secrets_in(&inventory, &Arc::new(inventory.masker()), "Read", content).map(
                |names| {
                    let advice = "Show it with `cat` in the terminal, where the value is masked.";
                    permission(
                        "deny",
                        &format!("hushgate: this file holds a secret ({names}). {advice}"),
                    )
                },
            )
        }
        Event::After(output) => {
            match after::mask(context, output, &request.session("conversation_id"))?.output {
                Some(masked) => {
                    return Ok(Some(Reply::with_result(
                        json!({}),
                        &["updated_mcp_tool_output"],
                        masked,
                    )));
                }
                None => None,
            }
        }
        Event::Ignored => None,
    };
    Ok(Some(reply.unwrap_or(json!({})).into()))
}

fn decide(context: Context, request: &Request, call: &Call) -> Result<Option<Value>, Failure> {
    Ok(match (request.name, &call.action) {
        // Cursor puts a question to the user only here. Anywhere else it takes one for consent.
        ("beforeShellExecution", _) => {
            decided(before::check_as_written(context, call, Asking::Possible)?)
        }
        ("preToolUse", Action::Shell { command, .. }) => {
            wrapped(&context, command)?.map(|command| {
                let mut input = call.input.clone();
                input["command"] = command.into();
                json!({"updated_input": input})
            })
        }
        (_, Action::Search(wanted)) => {
            let roots = request
                .payload
                .get("workspace_roots")
                .elements()
                .filter_map(Json::as_str);
            let roots: Vec<PathBuf> = roots
                .take(search::MOST_ROOTS)
                .map(|root| (*root).into())
                .collect();
            search::refusal(context, wanted, &roots)?.map(|reason| permission("deny", &reason))
        }
        _ => decided(before::check_as_written(context, call, Asking::Impossible)?),
    })
}

fn decided(verdict: Verdict) -> Option<Value> {
    match verdict {
        Verdict::Unchanged | Verdict::Restored(_) => None,
        Verdict::Question(reason) => Some(permission("ask", &reason)),
        Verdict::Refused(reason) => Some(permission("deny", &reason)),
    }
}

fn permission(decision: &str, reason: &str) -> Value {
    json!({"permission": decision, "user_message": reason, "agent_message": reason})
}

/// Cursor's shell lives on between commands, so a leading `cd` or `export` stays outside the wrapper.
fn wrapped(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let only_changes = |builtins: &str, part: &str| {
        let words = shlex::split(part).filter(|_| !part.contains([';', '|', '&', '(', '`', '\n']));
        words.is_some_and(|words| words.first().is_some_and(|first| is_among(builtins, first)))
    };
    let mut rest = command;
    while let Some((_, after)) = rest
        .split_once("&&")
        .filter(|(first, _)| only_changes("cd export unset", first))
    {
        rest = after.trim_start();
    }
    let has_rule = rules(context)
        .is_none_or(|rules| rules.iter().any(|rule| wrapper::may_match(rule, command)));
    if has_rule || !wrapper::fits(command) || only_changes("cd export unset source .", rest) {
        return Ok(None);
    }
    Ok(Some(format!(
        "{}{}",
        &command[..command.len() - rest.len()],
        wrapper::line(&wrapper::words(context, "cursor", rest)?)
    )))
}

/// The beginnings of the commands that the user allows or denies. `None` if they cannot be read.
fn rules(context: &Context) -> Option<Vec<Vec<Vec<String>>>> {
    let folders = context
        .project_folders(&context.directory)
        .into_iter()
        .map(|folder| folder.join(".cursor"));
    let mut rules = Vec::new();
    for folder in folders.chain(Cursor.folder(context)) {
        for name in ["cli-config.json", "cli.json", "permissions.json"] {
            let file = settings(&folder.join(name)).ok()?;
            let in_cli = json::strings(&file["permissions"])
                .into_iter()
                .filter_map(|rule| rule.strip_prefix("Shell(")?.strip_suffix(')'));
            let listed = in_cli.chain(json::strings(&file["terminalAllowlist"]));
            rules.extend(listed.map(|rule| {
                rule.split([' ', ':'])
                    .take(1)
                    .map(|word| vec![word.to_owned()])
                    .collect()
            }));
        }
    }
    Some(rules)
}

fn in_place_of_result(notice: &str) -> Value {
    json!({"updated_mcp_tool_output": {"content": [{"type": "text", "text": notice}]}})
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    match event {
        "sessionStart" => json!({}),
        "beforeSubmitPrompt" => json!({"continue": false, "user_message": failure.notice()}),
        "postToolUse" => in_place_of_result(&failure.notice()),
        _ => permission("deny", &hook::unchecked(failure)),
    }
}
