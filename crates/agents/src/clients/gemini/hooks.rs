//! Gemini CLI's payloads, and the replies to them.

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use crate::clients::saved_markers;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, JsonDocument, Type, field};
use crate::hook::reply::shapes;
use crate::hook::{
    Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after, notice, prompt,
};
use crate::tool::{Call, ToolKind};

/// The events that hushgate has a hook for.
pub const EVENTS: [&str; 4] = ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool"];

/// How `hook gemini EVENT` talks to the client.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: super::NAME,
    events: &EVENTS,
    usual_event: |_| "AfterTool",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

fn parse<'p>(event: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "SessionStart" => Ok(Event::Start),
        "BeforeAgent" => Ok(Event::Prompt(field::string(payload, "prompt")?)),
        "BeforeTool" => {
            let tool = field::string(payload, "tool_name")?;
            let kind = tool_kind(&tool, payload);
            let input = payload.get("tool_input");
            Ok(Event::Before(Call::parse(&tool, kind, input)?))
        }
        "AfterTool" => {
            let tool = field::optional_string(payload, "tool_name")?;
            let content = for_the_model(field::object(payload, "tool_response")?)?;
            let kind = tool_kind(&tool, payload);
            let input = payload.get("tool_input");
            Ok(Event::After(ToolResult::new(&tool, kind, input, content)))
        }
        _ => Ok(Event::Ignored),
    }
}

fn tool_kind(tool: &str, payload: Json) -> ToolKind {
    match tool {
        "run_shell_command" => ToolKind::Shell {
            command: "command",
            directory: Some("dir_path"),
        },
        "replace" => ToolKind::Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: Some("allow_multiple"),
        },
        "write_file" => ToolKind::Write {
            path: "file_path",
            content: "content",
        },
        "web_fetch" | "google_web_search" => ToolKind::Web,
        _ if tool.starts_with("mcp_") => ToolKind::Mcp,
        _ if payload.get("mcp_context").kind() == Type::Object => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}

/// Picks what the model gets of a tool's response: its content, and its error if it has one.
fn for_the_model(response: Json<'_>) -> Result<JsonDocument<'_>, Failure> {
    let content = field::result(response, "llmContent")?;

    let mut error = response.get("error");
    let message = error.get("message");
    if message.kind() == Type::String {
        error = message;
    }

    if error.is_null() || error.text() == content.text() {
        return Ok(content.into());
    }
    Ok(JsonDocument::array(&[content, error]))
}

fn respond(context: Context, request: Request) -> Answer {
    match &request.event {
        Event::Start => {
            let notice = notice::for_model(&context);
            Ok(Some(shapes::added_context(request.name, notice)))
        }
        Event::Prompt(text) => Ok(prompt::refusal(context, text)?.map(deny)),
        // A hook's question would replace the refusal of one of the user's policies.
        Event::Before(call) => match before::check_as_written(context, call, Asking::Impossible)? {
            Verdict::Unchanged | Verdict::Restored(_) => Ok(None),
            Verdict::Question(reason) | Verdict::Refused(reason) => Ok(Some(deny(reason.into()))),
        },
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let checked = after::mask(context, result, &request.session("session_id"))?;
            let reply = match checked.masked {
                Some(masked) => deny(Text::of_result(&masked)),
                None => Reply::new(),
            };
            let for_model = note.map(|note| {
                Reply::new()
                    .with("hookEventName", request.name)
                    .with("additionalContext", note)
            });
            Ok(reply
                .with_some("hookSpecificOutput", for_model)
                .with_some(shapes::MESSAGE, checked.message)
                .unless_empty())
        }
        Event::Reading { .. } | Event::Ignored => Ok(None),
    }
}

fn withhold(event: &str, _outline: &Value, failure: &Failure) -> Reply {
    match event {
        "BeforeTool" => deny(notice::stopped_call(failure)),
        _ => deny(Text::failure_notice(failure)),
    }
}

/// Makes the reply that stops a prompt or a call, or puts `reason` in the place of a result.
fn deny(reason: Text) -> Reply {
    Reply::new().with("decision", "deny").with("reason", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING_UNBOUND, VALUE, parsed, says};

    #[test]
    fn each_tool_is_told_by_its_name_or_its_mcp_context() {
        let input = json!({
            "command": "ls", "file_path": "a", "content": "b", "old_string": "c", "new_string": "d",
        });

        for (tool, context, action) in [
            ("run_shell_command", json!(null), "shell"),
            ("replace", json!(null), "edit"),
            ("write_file", json!(null), "write"),
            ("google_web_search", json!(null), "web"),
            ("mcp_files_read", json!(null), "mcp"),
            ("read", json!({}), "mcp"),
            ("read_file", json!(null), "other"),
        ] {
            let payload = json!({"tool_name": tool, "tool_input": input, "mcp_context": context});

            assert_eq!(
                parsed(&PROTOCOL, "BeforeTool", payload),
                format!("before {tool} {action}")
            );
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        let renamed = json!({"tool_name": "run_shell_command", "tool_input": {"cmd": "ls"}});

        for (event, payload, expected) in [
            ("BeforeAgent", json!({"text": "a"}), "lacks prompt"),
            ("BeforeTool", json!({}), "lacks tool_name"),
            ("BeforeTool", renamed, "lacks command"),
            (
                "AfterTool",
                json!({"tool_response": "a"}),
                "lacks tool_response",
            ),
            (
                "AfterTool",
                json!({"tool_response": {"content": "a"}}),
                "lacks llmContent",
            ),
            ("SessionStart", json!({}), "start"),
            ("SessionEnd", json!({}), "ignored"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload), expected);
        }
    }

    #[test]
    fn an_error_is_checked_too_unless_it_repeats_the_content() {
        for (error, expected) in [
            (json!(null), r#"after t "a""#),
            (json!({"message": "a"}), r#"after t "a""#),
            (json!({"message": "b"}), r#"after t ["a","b"]"#),
            (json!({"text": "b"}), r#"after t ["a",{"text":"b"}]"#),
        ] {
            let response = json!({"llmContent": "a", "error": error});
            let payload = json!({"tool_name": "t", "tool_response": response});

            assert_eq!(parsed(&PROTOCOL, "AfterTool", payload), expected);
        }
    }

    #[test]
    fn a_result_with_a_secret_is_denied_with_its_masked_text() {
        let project = Project::new();
        let secret = json!({"tool_response": {"llmContent": VALUE}});
        let plain = json!({"tool_response": {"llmContent": "plain"}});

        let expected = json!({
            "decision": "deny",
            "reason": format!(
                "hushgate masked secrets in this result. The call did run, and its result \
                 follows.\n{MARKER}"
            ),
            "systemMessage": "hushgate masked API_KEY",
        });
        assert_eq!(
            project.reply(&PROTOCOL, "AfterTool", secret),
            expected.to_string()
        );
        assert_eq!(project.reply(&PROTOCOL, "AfterTool", plain), "");
    }

    #[test]
    fn a_question_becomes_a_refusal() {
        let input = json!({"command": SENDING_UNBOUND});
        let payload = json!({"tool_name": "run_shell_command", "tool_input": input});

        assert_eq!(
            Project::new().answer(&PROTOCOL, "BeforeTool", payload)["decision"],
            "deny"
        );
    }

    #[test]
    fn what_cannot_be_checked_is_denied() {
        let project = Project::new();

        for event in ["BeforeAgent", "BeforeTool", "AfterTool"] {
            let reply = project.answer(&PROTOCOL, event, json!({"renamed": VALUE}));

            assert_eq!(reply["decision"], "deny");
            assert_eq!(
                says(&reply["reason"], "The call did not run"),
                event == "BeforeTool"
            );
        }
    }
}
