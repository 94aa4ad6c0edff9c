//! Cursor, built from its documentation and not run against the client.
//!
//! A hook can replace only an MCP tool's result. So commands are wrapped, and reading a file with a secret is refused.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use hushgate_core::agent_files::{AgentFiles, HomeFiles, Login, Scoped};
use hushgate_exec::failure::Failure;
use hushgate_sources::Context;
use serde_json::{Value, json};

use crate::doctor::{COMMANDS, Channel, Checkup, PRINTING, SENDING, SHOWN};
use crate::history::History;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::TIMEOUT;
use crate::hook::{self, Protocol, Reply, after};
use crate::install::entries::{self, Entries};
use crate::install::{InstallError, Plan, Setup, SystemPath, as_text, settings};
use crate::shell::is_among;
use crate::tool::{self, Call, Kind, text};
use crate::{Agent, json, notice, wrapper};

const PROTOCOL: Protocol = Protocol { usual_event: |_| "preToolUse", respond, withhold };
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
    hooks: Scoped { user: "hooks.json", project: ".cursor/hooks.json", managed: "hooks.json" },
    server: Scoped { user: "mcp.json", project: ".cursor/mcp.json", managed: "" },
    hook_settings: Scoped { user: &["hooks.json"], project: &[".cursor/hooks.json"], managed: &["hooks.json"] },
    project_config: &[".cursor", ".cursorignore"],
    home: HomeFiles { settings: &["hooks.json", "mcp.json", "cli-config.json"], extensions: &["rules", "commands"] },
    login: Login { files: &["../.config/cursor/auth.json"], keys: &["CURSOR_API_KEY"] },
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
        checkup.note("the hooks are tested against Cursor's documented payloads, not against Cursor itself");
        if rules(checkup.context()).is_none_or(|rules| !rules.is_empty()) {
            checkup.note("a command that one of your rules may match is not wrapped, so its output is not masked");
        }
        let printing = json!({"tool_name": "Shell", "tool_input": {"command": PRINTING}});
        checkup.route(hooks.route(COMMANDS, "preToolUse", printing, "/updated_input/command").that_wraps());
        checkup.route(hooks.route(&[FileRead], "beforeReadFile", json!({"content": SHOWN}), "/user_message"));
        let result = json!({"tool_name": "MCP:read", "tool_output": json!({"content": [{"type": "text", "text": SHOWN}]}).to_string()});
        checkup.route(hooks.route(&[McpResult], "postToolUse", result, "/updated_mcp_tool_output"));
        checkup.route(hooks.route(&[Prompt], "beforeSubmitPrompt", json!({"prompt": SHOWN}), "/user_message"));
        checkup.route(hooks.route(&[Guard], "beforeShellExecution", json!({"command": SENDING}), "/agent_message"));
        checkup.gap(McpError, "Cursor lets no hook change a tool's error");
        Ok(())
    }

    fn history(&self, context: &Context) -> History {
        let editor = match cfg!(target_os = "macos") {
            true => context.home().map(|home| home.join("Library/Application Support")),
            false => context.path_in("XDG_CONFIG_HOME", ".config"),
        };
        let stores = "Cursor/User/globalStorage/state.vscdb* Cursor/User/workspaceStorage/*/state.vscdb*";
        let mut history = History::within(self.folder(context), "chats projects");
        history.roots.extend(History::within(editor, stores).roots);
        history
    }
}

fn hook_entries(setup: &Setup) -> Result<Entries, InstallError> {
    let path = setup.choose(&Cursor, &FILES.hooks)?;
    let entries = Entries::of_hooks(
        path,
        setup,
        "cursor",
        &EVENTS,
        |_, command| json!({"command": command, "timeout": TIMEOUT.as_secs(), "failClosed": true}),
    )?;
    Ok(Entries { required: vec![("/version", 1.into())], may_have_comments: true, ..entries })
}

/// The client has no managed place for an MCP server.
fn wiring(setup: &Setup) -> Result<Vec<Entries>, InstallError> {
    let server = Some(("/mcpServers/hushgate", json!({"command": as_text(&setup.program)?, "args": ["mcp"]})));
    let path = setup.choose(&Cursor, &FILES.server)?;
    let server = Entries { path, server, may_have_comments: true, ..Entries::default() };
    Ok([hook_entries(setup)?].into_iter().chain(setup.managed.is_none().then_some(server)).collect())
}

/// A hook that fails closed must say something, even when it has no objection.
fn respond(context: Context, event: &str, payload: &Value) -> Reply {
    let (name, input) = (text(payload, "tool_name"), tool::unpacked(&payload["tool_input"]));
    let call = Call { name, kind: kind(event, name, &input), input: &input };
    let reply = match event {
        "sessionStart" => Some(json!({"additional_context": notice::for_model(&context)})),
        "beforeSubmitPrompt" => Some(match after::prompt_refusal(context, text(payload, "prompt"))? {
            Some(reason) => json!({"continue": false, "user_message": reason}),
            None => json!({"continue": true}),
        }),
        "beforeShellExecution" => decided(before::check_as_written(
            context,
            Call { name: "Shell", kind: Kind::BASH, input: payload },
            Asking::Possible,
        )?),
        "beforeMCPExecution" => decided(before::check_as_written(context, call, Asking::Possible)?),
        // This event cannot ask, so the two above judge commands and MCP tools.
        "preToolUse" if name == "Shell" => wrapped(&context, text(&input, "command"))?.map(|command| {
            let mut input = input.clone();
            input["command"] = command.into();
            json!({"updated_input": input})
        }),
        "preToolUse" if call.kind != Kind::Mcp => decided(before::check_as_written(context, call, Asking::Impossible)?),
        "beforeReadFile" | "beforeTabFileRead" => {
            let inventory = tool::inventory(context, &payload["file_path"], &Value::Null)?;
            after::secrets_in(&inventory, &inventory.masker(), "Read", text(payload, "content")).map(|names| {
                permission("deny", &format!("hushgate: this file holds a secret ({names}). Show it with `cat` in the terminal, where the value is masked."))
            })
        }
        "postToolUse" if call.kind == Kind::Mcp => {
            let checked =
                after::mask(context, call, &tool::unpacked(&payload["tool_output"]), text(payload, "conversation_id"))?;
            checked.output.map(|output| json!({"updated_mcp_tool_output": output}))
        }
        _ => None,
    };
    Ok(Some(reply.unwrap_or(json!({}))))
}

fn kind(event: &str, name: &str, input: &Value) -> Kind {
    // The documentation does not give these tools' fields, so both usual spellings count.
    let either = |first, second| if input.get(first).is_some() { first } else { second };
    let path = either("path", "file_path");
    match name {
        _ if event == "beforeMCPExecution" || name.starts_with("MCP:") => Kind::Mcp,
        "Write" | "StrReplace" if input.get("old_string").is_some() => {
            Kind::Edit { path, old: "old_string", new: "new_string", all: "replace_all" }
        }
        "Write" | "Delete" => Kind::Write { path, content: either("contents", "content") },
        "WebFetch" | "WebSearch" => Kind::Web,
        _ => Kind::Other,
    }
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
    while let Some((_, after)) = rest.split_once("&&").filter(|(first, _)| only_changes("cd export unset", first)) {
        rest = after.trim_start();
    }
    let has_rule = rules(context).is_none_or(|rules| rules.iter().any(|rule| wrapper::may_match(rule, command)));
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
    let folders = context.project_folders(&context.directory).into_iter().map(|folder| folder.join(".cursor"));
    let mut rules = Vec::new();
    for folder in folders.chain(Cursor.folder(context)) {
        for name in ["cli-config.json", "cli.json", "permissions.json"] {
            let file = settings(&folder.join(name)).ok()?;
            let in_cli = json::strings(&file["permissions"])
                .into_iter()
                .filter_map(|rule| rule.strip_prefix("Shell(")?.strip_suffix(')'));
            let listed = in_cli.chain(json::strings(&file["terminalAllowlist"]));
            rules.extend(listed.map(|rule| rule.split([' ', ':']).take(1).map(|word| vec![word.to_owned()]).collect()));
        }
    }
    Some(rules)
}

fn withhold(event: &str, _: &Value, failure: &Failure) -> Value {
    match event {
        "sessionStart" => json!({}),
        "beforeSubmitPrompt" => json!({"continue": false, "user_message": failure.notice()}),
        "postToolUse" => json!({"updated_mcp_tool_output": {"content": [{"type": "text", "text": failure.notice()}]}}),
        _ => permission("deny", &hook::unchecked(failure)),
    }
}
