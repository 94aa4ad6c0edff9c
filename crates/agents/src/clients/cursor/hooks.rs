//! Cursor's payloads, and the replies to them.

use std::path::PathBuf;

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use super::{search, wrap};
use crate::clients::saved_markers;
use crate::hook::after::{self, Checker};
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, field};
use crate::hook::reply::Part;
use crate::hook::{Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, notice, prompt};
use crate::tool::{self, Action, Call, ToolKind};

/// The events that hushgate has a hook for.
pub const EVENTS: [&str; 8] = [
    "sessionStart",
    "beforeSubmitPrompt",
    "preToolUse",
    "beforeShellExecution",
    "beforeMCPExecution",
    "beforeReadFile",
    "beforeTabFileRead",
    "postToolUse",
];

/// How `hook cursor EVENT` talks to the client.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: super::NAME,
    events: &EVENTS,
    usual_event: |_| "preToolUse",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

/// How the name of an MCP tool starts in `preToolUse` and `postToolUse`.
const MCP_PREFIX: &str = "MCP:";

/// The most folders of a workspace that a search is checked in.
const MOST_ROOTS: usize = 64;

fn parse<'p>(event: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "sessionStart" => Ok(Event::Start),
        "beforeSubmitPrompt" => Ok(Event::Prompt(field::string(payload, "prompt")?)),
        "beforeShellExecution" => Ok(Event::Before(Call::parse(
            "Shell",
            ToolKind::BASH,
            payload,
        )?)),
        "beforeMCPExecution" => {
            let tool = mcp_tool_name(payload)?;
            let input = payload.get("tool_input").unpacked()?;
            Ok(Event::Before(Call::parse(
                &tool,
                ToolKind::Mcp,
                input.root(),
            )?))
        }
        "preToolUse" => {
            let tool = field::string(payload, "tool_name")?;
            let input = payload.get("tool_input").unpacked()?;
            match tool_kind(&tool, input.root()) {
                // Only the event above says which server it belongs to.
                ToolKind::Mcp => Ok(Event::Ignored),
                kind => Ok(Event::Before(Call::parse(&tool, kind, input.root())?)),
            }
        }
        "beforeReadFile" | "beforeTabFileRead" => Ok(Event::Reading {
            path: field::optional_string(payload, "file_path")?,
            content: field::string(payload, "content")?,
        }),
        "postToolUse" => {
            let tool = field::string(payload, "tool_name")?;
            if !tool.starts_with(MCP_PREFIX) {
                return Ok(Event::Ignored);
            }
            let content = field::result(payload, "tool_output")?.unpacked()?;
            let input = payload.get("tool_input").unpacked()?;
            let result = ToolResult::new(&tool, ToolKind::Mcp, input.root(), content);
            Ok(Event::After(result))
        }
        _ => Ok(Event::Ignored),
    }
}

/// Names an MCP tool with its server. One whose server is not told may be hushgate's own.
fn mcp_tool_name(payload: Json) -> Result<String, Failure> {
    let tool = field::string(payload, "tool_name")?;
    let server = field::optional_string(payload, "mcp_server_name")?;
    let command = payload.get("command").as_str().unwrap_or_default();

    if command.ends_with("hushgate mcp") || (server.is_empty() && tool == "api_call") {
        Ok(format!("hushgate:{tool}"))
    } else if server.is_empty() {
        Ok(tool.into_owned())
    } else {
        Ok(format!("{server}:{tool}"))
    }
}

fn tool_kind(tool: &str, input: Json) -> ToolKind {
    let path = spelling(input, "path", "file_path");
    match tool {
        "Shell" => ToolKind::BASH,
        "Write" if input.get("old_string").is_null() => ToolKind::Write {
            path,
            content: spelling(input, "contents", "content"),
        },
        "Write" | "StrReplace" => ToolKind::Edit {
            path,
            old: "old_string",
            new: "new_string",
            all: Some("replace_all"),
        },
        "Delete" => ToolKind::Delete { path },
        "Grep" => ToolKind::Search { path },
        "Fetch" | "FetchMcpResource" | "WebFetch" | "WebSearch" => ToolKind::Web,
        _ if tool.starts_with(MCP_PREFIX) => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}

/// Returns the `other` name for a field if `input` has that, and else the SDK's.
///
/// The editor's spelling is not documented.
fn spelling(input: Json, other: &'static str, in_sdk: &'static str) -> &'static str {
    if input.get(other).is_null() {
        in_sdk
    } else {
        other
    }
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = match &request.event {
        Event::Start => Reply::new().with("additional_context", notice::for_model(&context)),
        Event::Prompt(text) => match prompt::refusal(context, text)? {
            Some(reason) => stop_prompt(reason),
            None => Reply::new().with("continue", true),
        },
        Event::Before(call) => respond_to_call(context, &request, call)?,
        Event::Reading { path, content } => respond_to_read(context, path, content)?,
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let checked = after::mask(context, result, &request.session("conversation_id"))?;
            Reply::new()
                .with_some("updated_mcp_tool_output", checked.masked)
                .with_some("additional_context", note)
        }
        Event::Ignored => Reply::new(),
    };
    // A hook that fails closed must say something, even when it has no objection.
    Ok(Some(reply))
}

fn respond_to_call(context: Context, request: &Request, call: &Call) -> Result<Reply, Failure> {
    match (request.name, &call.action) {
        // Cursor puts a question to the user only here. Anywhere else it takes one for consent.
        ("beforeShellExecution", _) => judge(context, call, Asking::Possible),
        ("preToolUse", Action::Shell { command, .. }) => {
            let Some(wrapped) = wrap::wrap(&context, command)? else {
                return Ok(Reply::new());
            };
            let input = call.input.as_object().cloned().unwrap_or_default();
            Ok(Reply::new().with("updated_input", Part::wrapped_command(input, wrapped)))
        }
        (_, Action::Search(wanted)) => {
            let roots = workspace_roots(request.payload)?;
            match search::refusal(context, wanted, &roots)? {
                Some(reason) => Ok(permission("deny", reason)),
                None => Ok(Reply::new()),
            }
        }
        _ => judge(context, call, Asking::Impossible),
    }
}

fn judge(context: Context, call: &Call, asking: Asking) -> Result<Reply, Failure> {
    match before::check_as_written(context, call, asking)? {
        Verdict::Unchanged | Verdict::Restored(_) => Ok(Reply::new()),
        Verdict::Question(reason) => Ok(permission("ask", reason.into())),
        Verdict::Refused(reason) => Ok(permission("deny", reason.into())),
    }
}

/// Lists the folders of the workspace. Too many are a failure, because a search covers them all.
fn workspace_roots(payload: Json) -> Result<Vec<PathBuf>, Failure> {
    let mut roots = Vec::new();
    for root in payload
        .get("workspace_roots")
        .elements()
        .filter_map(Json::as_str)
    {
        if roots.len() == MOST_ROOTS {
            return Err(Failure::new(format_args!(
                "the workspace has more than {MOST_ROOTS} folders; search in the terminal"
            )));
        }
        roots.push(PathBuf::from(&*root));
    }
    Ok(roots)
}

/// Refuses to show a file that holds a secret, since no hook can mask it.
fn respond_to_read(context: Context, path: &str, content: &str) -> Result<Reply, Failure> {
    let checker = Checker::new(tool::inventory(context, &Value::from(path))?);
    let Some(names) = checker.secrets_in("Read", content) else {
        debug!("let a file be read");
        return Ok(Reply::new());
    };

    let reason = Text::from("hushgate: this file holds a secret (")
        .and(names)
        .and("). Show it with `cat` in the terminal, where the value is masked.");
    Ok(permission("deny", reason))
}

fn withhold(event: &str, _outline: &Value, failure: &Failure) -> Reply {
    match event {
        "sessionStart" => Reply::new(),
        "beforeSubmitPrompt" => stop_prompt(Text::failure_notice(failure)),
        "postToolUse" => in_place_of_result(Text::failure_notice(failure)),
        _ => permission("deny", notice::stopped_call(failure)),
    }
}

/// Makes the reply that puts `notice` in the place of an MCP tool's result.
pub fn in_place_of_result(notice: Text) -> Reply {
    let text = Reply::new().with("type", "text").with("text", notice);
    let result = Reply::new().with("content", vec![text]);
    Reply::new().with("updated_mcp_tool_output", result)
}

fn stop_prompt(reason: Text) -> Reply {
    Reply::new()
        .with("continue", false)
        .with("user_message", reason)
}

fn permission(decision: &'static str, reason: Text) -> Reply {
    Reply::new()
        .with("permission", decision)
        .with("user_message", reason.clone())
        .with("agent_message", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING_UNBOUND, VALUE, parsed, says};

    #[test]
    fn each_tool_is_told_by_its_name_in_either_spelling_of_its_fields() {
        for (tool, input, action) in [
            ("Shell", json!({"command": "ls"}), "shell"),
            ("Write", json!({"file_path": "a", "content": "b"}), "write"),
            ("Write", json!({"path": "a", "contents": "b"}), "write"),
            (
                "Write",
                json!({"path": "a", "old_string": "b", "new_string": "c"}),
                "edit",
            ),
            ("Delete", json!({"file_path": "a"}), "delete"),
            ("Grep", json!({"pattern": "a"}), "search"),
            ("FetchMcpResource", json!({}), "web"),
            ("Task", json!({}), "other"),
        ] {
            let payload = json!({"tool_name": tool, "tool_input": input});

            assert_eq!(
                parsed(&PROTOCOL, "preToolUse", payload),
                format!("before {tool} {action}")
            );
        }
    }

    #[test]
    fn an_mcp_tool_is_named_with_its_server() {
        for (tool, server, command, expected) in [
            ("read", "files", "npx files", "files:read"),
            ("read", "", "", "read"),
            ("api_call", "", "", "hushgate:api_call"),
            ("api_call", "other", "", "other:api_call"),
            (
                "api_call",
                "renamed",
                "/bin/hushgate mcp",
                "hushgate:api_call",
            ),
        ] {
            let payload = json!({
                "tool_name": tool, "mcp_server_name": server, "command": command,
                "tool_input": "{}",
            });

            let event = parsed(&PROTOCOL, "beforeMCPExecution", payload);

            assert_eq!(event, format!("before {expected} mcp"));
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        for (event, payload, expected) in [
            ("beforeSubmitPrompt", json!({}), "lacks prompt"),
            (
                "beforeShellExecution",
                json!({"cmd": "ls"}),
                "lacks command",
            ),
            ("beforeMCPExecution", json!({}), "lacks tool_name"),
            (
                "preToolUse",
                json!({"tool_name": "Delete", "tool_input": {}}),
                "lacks file_path",
            ),
            ("beforeTabFileRead", json!({"text": "a"}), "lacks content"),
            (
                "postToolUse",
                json!({"tool_output": "a"}),
                "lacks tool_name",
            ),
            (
                "postToolUse",
                json!({"tool_name": "MCP:a"}),
                "lacks tool_output",
            ),
            ("postToolUse", json!({"tool_name": "Shell"}), "ignored"),
            ("preToolUse", json!({"tool_name": "MCP:a"}), "ignored"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload), expected);
        }
    }

    #[test]
    fn a_search_is_refused_if_not_every_root_can_be_checked() {
        for (count, permission) in [(MOST_ROOTS, Value::Null), (MOST_ROOTS + 1, json!("deny"))] {
            let payload = json!({
                "tool_name": "Grep",
                "tool_input": {"pattern": "no such text"},
                "workspace_roots": vec!["/no/such/folder"; count],
            });

            let reply = Project::new().answer(&PROTOCOL, "preToolUse", payload);

            assert_eq!(reply["permission"], permission);
        }
    }

    #[test]
    fn a_wrapped_command_keeps_the_rest_of_its_input() {
        let payload = json!({"tool_name": "Shell", "tool_input": {"command": "ls", "timeout": 5}});

        let reply = Project::new().answer(&PROTOCOL, "preToolUse", payload);

        assert!(says(
            &reply["updated_input"]["command"],
            " hook cursor shell ls"
        ));
        assert_eq!(reply["updated_input"]["timeout"], 5);
        assert!(reply["permission"].is_null());
    }

    #[test]
    fn a_question_is_asked_only_where_cursor_puts_it_to_the_user() {
        let project = Project::new();
        let input = json!({"command": SENDING_UNBOUND});
        let in_tool = json!({"tool_name": "run_with_env", "tool_input": input});

        let shell = project.answer(&PROTOCOL, "beforeShellExecution", input);
        let tool = project.answer(&PROTOCOL, "beforeMCPExecution", in_tool);

        assert_eq!(shell["permission"], "ask");
        assert_eq!(tool["permission"], "deny");
    }

    #[test]
    fn a_file_is_shown_only_if_it_holds_no_secret() {
        let project = Project::new();

        let secret = project.answer(&PROTOCOL, "beforeReadFile", json!({"content": VALUE}));
        let plain = project.reply(&PROTOCOL, "beforeReadFile", json!({"content": "plain"}));

        assert_eq!(secret["permission"], "deny");
        assert!(says(&secret["agent_message"], "holds a secret (API_KEY)"));
        assert_eq!(plain, "{}");
    }

    #[test]
    fn an_mcp_result_comes_back_masked_and_unpacked() {
        let output = json!({"content": [{"text": VALUE}]});
        let payload = json!({"tool_name": "MCP:read", "tool_output": output.to_string()});

        let reply = Project::new().reply(&PROTOCOL, "postToolUse", payload);

        let expected = json!({"updated_mcp_tool_output": {"content": [{"text": MARKER}]}});
        assert_eq!(reply, expected.to_string());
    }

    #[test]
    fn what_cannot_be_checked_is_stopped_or_replaced() {
        let project = Project::new();

        for (event, pointer, expected) in [
            ("beforeSubmitPrompt", "/continue", json!(false)),
            ("beforeReadFile", "/permission", json!("deny")),
            ("preToolUse", "/permission", json!("deny")),
            (
                "postToolUse",
                "/updated_mcp_tool_output/content/0/type",
                json!("text"),
            ),
        ] {
            let reply = project.answer(&PROTOCOL, event, json!({}));

            assert_eq!(reply.pointer(pointer), Some(&expected));
        }
    }
}
