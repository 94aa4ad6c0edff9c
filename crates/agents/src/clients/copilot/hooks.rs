//! Copilot CLI's payloads, and the replies to them.

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use crate::clients::saved_markers;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, field};
use crate::hook::{
    Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after, notice, prompt,
};
use crate::tool::{Call, ToolKind};

/// The events that hushgate has a hook for.
pub const EVENTS: [&str; 5] = [
    "sessionStart",
    "userPromptSubmitted",
    "userPromptTransformed",
    "preToolUse",
    "postToolUse",
];

/// For each event, a field that tells its payload from those of the events after it.
const TELLING_FIELDS: [(&str, &str); 6] = [
    ("postToolUse", "toolResult"),
    ("postToolUseFailure", "error"),
    ("preToolUse", "toolName"),
    ("userPromptTransformed", "transformedPrompt"),
    ("userPromptSubmitted", "prompt"),
    ("sessionStart", "source"),
];

/// How `hook copilot EVENT` talks to the client.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: super::NAME,
    events: &EVENTS,
    usual_event,
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

fn usual_event(outline: &Value) -> &'static str {
    for (event, field) in TELLING_FIELDS {
        if outline.get(field).is_some() {
            return event;
        }
    }
    "postToolUse"
}

fn parse<'p>(event: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "sessionStart" => Ok(Event::Start),
        "userPromptSubmitted" => Ok(Event::Prompt(field::string(payload, "prompt")?)),
        "userPromptTransformed" => Ok(Event::Prompt(field::string(payload, "transformedPrompt")?)),
        "preToolUse" => {
            let tool = field::string(payload, "toolName")?;
            let input = payload.get("toolArgs").unpacked()?;
            Ok(Event::Before(Call::parse(
                &tool,
                tool_kind(&tool),
                input.root(),
            )?))
        }
        "postToolUse" => {
            let tool = field::optional_string(payload, "toolName")?;
            let content = field::object(payload, "toolResult")?;
            // The whole result is masked, but one without this field has a shape that is not known.
            field::string(content, "textResultForLlm")?;
            let input = payload.get("toolArgs").unpacked()?;
            let result = ToolResult::new(&tool, tool_kind(&tool), input.root(), content);
            Ok(Event::After(result))
        }
        _ => Ok(Event::Ignored),
    }
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "bash" => ToolKind::BASH,
        "write_bash" => ToolKind::Shell {
            command: "input",
            directory: None,
        },
        "edit" | "str_replace" => ToolKind::Edit {
            path: "path",
            old: "old_str",
            new: "new_str",
            all: None,
        },
        "create" => ToolKind::Write {
            path: "path",
            content: "file_text",
        },
        "apply_patch" => ToolKind::Patch { text: "input" },
        "web_fetch" | "web_search" => ToolKind::Web,
        // An MCP tool is called `server-tool`.
        _ if tool.contains('-') => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}

fn respond(context: Context, request: Request) -> Answer {
    match &request.event {
        Event::Start => {
            let notice = notice::for_model(&context);
            Ok(Some(Reply::new().with("additionalContext", notice)))
        }
        Event::Prompt(text) => {
            let masked = prompt::mask(context, text)?;
            Ok(masked.map(|masked| replacement(request.name, masked)))
        }
        Event::Before(call) => match before::check_as_written(context, call, Asking::Possible)? {
            Verdict::Unchanged | Verdict::Restored(_) => Ok(None),
            Verdict::Question(reason) => Ok(Some(permission("ask", reason.into()))),
            Verdict::Refused(reason) => Ok(Some(permission("deny", reason.into()))),
        },
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let masked = after::mask(context, result, &request.session("sessionId"))?.masked;
            Ok(Reply::new()
                .with_some("modifiedResult", masked)
                .with_some("additionalContext", note)
                .unless_empty())
        }
        Event::Reading { .. } | Event::Ignored => Ok(None),
    }
}

fn withhold(event: &str, _outline: &Value, failure: &Failure) -> Reply {
    match event {
        "preToolUse" => replacement(event, notice::stopped_call(failure)),
        _ => replacement(event, Text::failure_notice(failure)),
    }
}

/// Makes the reply that puts `text` in the place of what `event` is about.
pub fn replacement(event: &str, text: Text) -> Reply {
    match event {
        "userPromptSubmitted" => Reply::new().with("modifiedPrompt", text),
        "userPromptTransformed" => Reply::new().with("modifiedTransformedPrompt", text),
        "preToolUse" => permission("deny", text),
        "postToolUse" => {
            let result = Reply::new()
                .with("resultType", "success")
                .with("textResultForLlm", text);
            Reply::new().with("modifiedResult", result)
        }
        _ => Reply::new(),
    }
}

fn permission(decision: &'static str, reason: Text) -> Reply {
    Reply::new()
        .with("permissionDecision", decision)
        .with("permissionDecisionReason", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING, SENDING_UNBOUND, VALUE, parsed, says};

    #[test]
    fn a_payload_is_told_by_its_fields() {
        for (outline, expected) in [
            (json!({"toolName": "a", "toolResult": {}}), "postToolUse"),
            (json!({"toolName": "a", "error": "b"}), "postToolUseFailure"),
            (json!({"toolName": "a"}), "preToolUse"),
            (
                json!({"prompt": "a", "transformedPrompt": "b"}),
                "userPromptTransformed",
            ),
            (json!({"prompt": "a"}), "userPromptSubmitted"),
            (json!({"source": "new"}), "sessionStart"),
            (json!(null), "postToolUse"),
        ] {
            assert_eq!(usual_event(&outline), expected);
        }
    }

    #[test]
    fn a_tools_arguments_are_read_whether_or_not_they_are_packed_in_a_string() {
        for (tool, arguments, action) in [
            ("bash", json!({"command": "ls"}), "shell"),
            ("write_bash", json!({"input": "ls"}), "shell"),
            (
                "edit",
                json!({"path": "a", "old_str": "b", "new_str": "c"}),
                "edit",
            ),
            ("create", json!({"path": "a", "file_text": "b"}), "write"),
            ("apply_patch", json!({"input": "a"}), "patch"),
            ("web_fetch", json!({}), "web"),
            ("files-read", json!({}), "mcp"),
            ("view", json!({}), "other"),
        ] {
            for arguments in [json!(arguments.to_string()), arguments] {
                let payload = json!({"toolName": tool, "toolArgs": arguments});

                let event = parsed(&PROTOCOL, "preToolUse", payload);

                assert_eq!(event, format!("before {tool} {action}"));
            }
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        for (event, payload, field) in [
            ("userPromptSubmitted", json!({}), "prompt"),
            (
                "userPromptTransformed",
                json!({"prompt": "a"}),
                "transformedPrompt",
            ),
            ("preToolUse", json!({"tool_name": "bash"}), "toolName"),
            (
                "preToolUse",
                json!({"toolName": "bash", "args": {}}),
                "command",
            ),
            ("postToolUse", json!({"toolResult": "a"}), "toolResult"),
            (
                "postToolUse",
                json!({"toolResult": {"text": "a"}}),
                "textResultForLlm",
            ),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload), format!("lacks {field}"));
        }
    }

    #[test]
    fn prompts_and_results_are_replaced_by_their_masked_text() {
        let project = Project::new();

        for (event, payload, expected) in [
            (
                "userPromptSubmitted",
                json!({"prompt": VALUE}),
                json!({"modifiedPrompt": MARKER}),
            ),
            (
                "userPromptTransformed",
                json!({"transformedPrompt": VALUE}),
                json!({"modifiedTransformedPrompt": MARKER}),
            ),
            (
                "postToolUse",
                json!({"toolResult": {"textResultForLlm": VALUE, "log": VALUE}}),
                json!({"modifiedResult": {"textResultForLlm": MARKER, "log": MARKER}}),
            ),
        ] {
            assert_eq!(
                project.reply(&PROTOCOL, event, payload),
                expected.to_string()
            );
        }
    }

    #[test]
    fn a_call_is_refused_or_asked_about_and_never_approved() {
        let project = Project::new();

        for (command, expected) in [
            (SENDING, json!("deny")),
            (SENDING_UNBOUND, json!("ask")),
            ("ls", json!(null)),
        ] {
            let payload = json!({"toolName": "bash", "toolArgs": {"command": command}});

            let reply = project.answer(&PROTOCOL, "preToolUse", payload);

            assert_eq!(reply["permissionDecision"], expected);
        }
    }

    #[test]
    fn what_cannot_be_checked_is_replaced_by_a_notice() {
        let project = Project::new();

        for (event, pointer) in [
            ("userPromptSubmitted", "/modifiedPrompt"),
            ("userPromptTransformed", "/modifiedTransformedPrompt"),
            ("preToolUse", "/permissionDecisionReason"),
            ("postToolUse", "/modifiedResult/textResultForLlm"),
        ] {
            let reply = project.answer(&PROTOCOL, event, json!({"renamed": VALUE}));

            assert!(says(
                reply.pointer(pointer).unwrap(),
                "hushgate withheld this"
            ));
        }
    }
}
