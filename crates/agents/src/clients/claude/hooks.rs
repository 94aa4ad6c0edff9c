//! The payloads of the hooks in Claude Code's settings, and the replies to them.

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;

use super::prompt::{self, ModMark};
use super::tools::tool_kind;
use super::{scoped, withheld};
use crate::clients::saved_markers;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, Type, field};
use crate::hook::reply::{Part, shapes};
use crate::hook::{Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after, notice};
use crate::tool::Call;

/// The events that hushgate has a hook for.
pub const EVENTS: [&str; 7] = [
    "SessionStart",
    "CwdChanged",
    "SubagentStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
];

/// How `hook claude EVENT` talks to the client.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: super::NAME,
    events: &EVENTS,
    usual_event: |_| "PostToolUse",
    is_foreign: is_from_cursor,
    parse,
    respond,
    withhold: withheld::reply,
    deadline: DEADLINE,
};

/// Why the user is asked about an edit with restored values in auto mode.
const HOLDS_SECRETS: &str =
    "hushgate put this file's secrets back into the edit, so a person has to judge it";

/// Returns whether Cursor sent `payload`.
///
/// It runs these hooks under its own names for the events. Its own hooks do the work.
fn is_from_cursor(payload: Json) -> bool {
    payload.get("cursor_version").kind() == Type::String
        || payload.get("workspace_roots").kind() == Type::Array
        || payload.get("tool_name").is("Shell")
}

fn parse<'p>(event: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "SessionStart" | "SubagentStart" | "CwdChanged" => Ok(Event::Start),
        "UserPromptSubmit" => Ok(Event::Prompt(field::string(payload, "prompt")?)),
        "PreToolUse" => {
            let tool = field::string(payload, "tool_name")?;
            let input = payload.get("tool_input");
            Ok(Event::Before(Call::parse(
                &tool,
                tool_kind(&tool, input),
                input,
            )?))
        }
        "PostToolUse" => parse_result(payload, "tool_response"),
        "PostToolUseFailure" => parse_result(payload, "error"),
        _ => Ok(Event::Ignored),
    }
}

/// Reads a payload that has what a tool returned in the field `name`.
fn parse_result<'p>(payload: Json<'p>, name: &str) -> Result<Event<'p>, Failure> {
    let tool = field::optional_string(payload, "tool_name")?;
    let input = payload.get("tool_input");
    let content = field::result(payload, name)?;
    let result = ToolResult::new(&tool, tool_kind(&tool, input), input, content);
    Ok(Event::After(result))
}

fn respond(context: Context, request: Request) -> Answer {
    let session = request.session("session_id");
    match &request.event {
        Event::Start => respond_to_start(&context, &request),
        Event::Prompt(text) => prompt::check(context, text, &session, ModMark::of(request.payload)),
        Event::Before(call) => respond_to_call(context, &request, call),
        Event::After(result) if request.name == "PostToolUseFailure" => {
            Ok(after::report(context, result, &session)?.map(shapes::message))
        }
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let checked = after::mask(context, result, &session)?;
            let has_news = checked.masked.is_some() || note.is_some();
            let for_model = has_news.then(|| {
                Reply::new()
                    .with("hookEventName", request.name)
                    .with_some("updatedToolOutput", checked.masked)
                    .with_some("additionalContext", note)
            });
            let reply = Reply::new()
                .with_some(shapes::MESSAGE, checked.message)
                .with_some("hookSpecificOutput", for_model);
            Ok(reply.unless_empty())
        }
        Event::Reading { .. } | Event::Ignored => Ok(None),
    }
}

fn respond_to_start(context: &Context, request: &Request) -> Answer {
    if request.name != "SubagentStart" {
        scoped::announce(context)?;
    }

    // A conversation that moves or is resumed has been told already.
    if request.name == "CwdChanged" || request.payload.get("source").is("resume") {
        return Ok(None);
    }
    let notice = notice::for_model(context);
    Ok(Some(shapes::added_context(request.name, notice)))
}

fn respond_to_call(context: Context, request: &Request, call: &Call) -> Answer {
    let fields = match before::check(context, call, Asking::Possible)? {
        Verdict::Unchanged => return Ok(None),
        Verdict::Refused(reason) => return Ok(Some(shapes::deny_call(reason))),
        Verdict::Question(reason) => asking(Reply::new(), reason.into()),
        Verdict::Restored(input) => {
            let fields = Reply::new().with("updatedInput", Part::restored_input(input));
            // Auto mode would show the restored values to the model that judges calls.
            if request.payload.get("permission_mode").is("auto") {
                asking(fields, HOLDS_SECRETS.into())
            } else {
                fields
            }
        }
    };
    Ok(Some(shapes::specific(request.name, fields)))
}

/// Adds to `fields` that the user must be asked.
fn asking(fields: Reply, reason: Text) -> Reply {
    fields
        .with("permissionDecision", "ask")
        .with("permissionDecisionReason", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{MARKER, Project, SENDING, SENDING_UNBOUND, VALUE, parsed, says};

    fn before(project: &Project, payload: Value) -> Value {
        project.answer(&PROTOCOL, "PreToolUse", payload)["hookSpecificOutput"].clone()
    }

    #[test]
    fn each_event_is_read_from_its_own_fields() {
        let payload = json!({
            "prompt": "a", "tool_name": "Bash", "tool_input": {"command": "ls"},
            "tool_response": {"stdout": "b"}, "error": "c",
        });

        for (event, expected) in [
            ("CwdChanged", "start"),
            ("UserPromptSubmit", "prompt a"),
            ("PreToolUse", "before Bash shell"),
            ("PostToolUse", r#"after Bash {"stdout":"b"}"#),
            ("PostToolUseFailure", r#"after Bash "c""#),
            ("Stop", "ignored"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload.clone()), expected);
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        let renamed = json!({"tool_name": "Write", "tool_input": {"file_path": "a", "text": "b"}});

        for (event, payload, field) in [
            ("UserPromptSubmit", json!({"user_prompt": "a"}), "prompt"),
            ("PreToolUse", json!({"tool": "Bash"}), "tool_name"),
            (
                "PreToolUse",
                json!({"tool_name": "Bash", "input": {}}),
                "command",
            ),
            ("PreToolUse", renamed, "content"),
            ("PostToolUse", json!({"tool_output": "a"}), "tool_response"),
            (
                "PostToolUse",
                json!({"tool_name": 1, "tool_response": "a"}),
                "tool_name",
            ),
            ("PostToolUseFailure", json!({"tool_response": "a"}), "error"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload), format!("lacks {field}"));
        }
    }

    #[test]
    fn an_event_under_cursors_name_is_left_to_cursors_hooks() {
        let project = Project::new();
        let unknown = json!({"hook_event_name": "preToolUse"});
        let from_cursor = json!({"hook_event_name": "preToolUse", "cursor_version": "2"});

        assert_eq!(before(&project, unknown)["permissionDecision"], "deny");
        assert_eq!(project.reply(&PROTOCOL, "PreToolUse", from_cursor), "");
    }

    #[test]
    fn a_result_is_replaced_in_its_own_shape() {
        let project = Project::new();
        let secret = json!({"tool_name": "Read", "tool_response": {"file": {"content": VALUE}}});
        let plain = json!({"tool_name": "Read", "tool_response": {"file": {"content": "a"}}});

        let expected = json!({
            "systemMessage": "hushgate masked API_KEY",
            "hookSpecificOutput": {
                "hookEventName": "PostToolUse",
                "updatedToolOutput": {"file": {"content": MARKER}},
            },
        });
        assert_eq!(
            project.reply(&PROTOCOL, "PostToolUse", secret),
            expected.to_string()
        );
        assert_eq!(project.reply(&PROTOCOL, "PostToolUse", plain), "");
    }

    #[test]
    fn of_a_failed_call_only_what_a_filter_masked_is_reported() {
        let project = Project::new();
        let filtered = json!({"tool_name": "Bash", "error": MARKER});
        let unfiltered = json!({"tool_name": "Bash", "error": VALUE});

        let reply = project.answer(&PROTOCOL, "PostToolUseFailure", filtered);

        assert_eq!(reply, json!({"systemMessage": "hushgate masked API_KEY"}));
        assert_eq!(
            project.reply(&PROTOCOL, "PostToolUseFailure", unfiltered),
            ""
        );
    }

    #[test]
    fn a_command_is_refused_or_asked_about_and_never_approved() {
        let project = Project::new();

        for (command, expected) in [
            (SENDING, json!("deny")),
            (SENDING_UNBOUND, json!("ask")),
            ("ls", json!(null)),
        ] {
            let payload = json!({"tool_name": "Bash", "tool_input": {"command": command}});

            assert_eq!(before(&project, payload)["permissionDecision"], expected);
        }
    }

    #[test]
    fn restored_values_go_to_a_person_where_a_model_would_judge_them() {
        let project = Project::new();
        let input = json!({
            "file_path": ".env",
            "old_string": format!("API_KEY={MARKER}"),
            "new_string": format!("# note\nAPI_KEY={MARKER}"),
        });

        for (mode, expected) in [("default", json!(null)), ("auto", json!("ask"))] {
            let payload =
                json!({"tool_name": "Edit", "tool_input": input, "permission_mode": mode});

            let reply = before(&project, payload);

            assert_eq!(
                reply["updatedInput"]["old_string"],
                format!("API_KEY={VALUE}")
            );
            assert_eq!(reply["permissionDecision"], expected);
        }
    }

    #[test]
    fn the_model_is_told_of_markers_once_for_each_conversation() {
        let project = Project::new();

        for (event, source, expected) in [
            ("SessionStart", "startup", true),
            ("SubagentStart", "", true),
            ("SessionStart", "resume", false),
            ("CwdChanged", "", false),
        ] {
            let reply = project.answer(&PROTOCOL, event, json!({"source": source}));

            let notice = &reply["hookSpecificOutput"]["additionalContext"];
            assert_eq!(
                says(notice, "[REDACTED:NAME]"),
                expected,
                "{event} {source}"
            );
        }
    }
}
