//! The hooks in Claude Code's settings.

use std::io::Read;

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use super::{kind, prompt, scoped};
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::notice;
use crate::hook::payload::{Json, Type};
use crate::hook::{
    self, Answer, Event, Output, Protocol, Reply, Request, after, deny, event, specific,
    with_message,
};
use crate::json;
use crate::tool::{Call, text};

const EVENTS: [&str; 7] = [
    "SessionStart",
    "CwdChanged",
    "SubagentStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
];
const HOLDS_SECRETS: &str =
    "hushgate put this file's secrets back into the edit, so a person has to judge it";

pub const PROTOCOL: Protocol = Protocol {
    events: &EVENTS,
    usual_event: |_| "PostToolUse",
    is_foreign: is_from_cursor,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

/// The reply to one payload, if it needs one. Without `event`, the payload says which it is.
pub fn answer(context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
    PROTOCOL
        .answer(context, event, input)
        .map(Reply::into_value)
}

/// Cursor runs these hooks under its own names for the events. Its own hooks do the work.
fn is_from_cursor(payload: Json) -> bool {
    payload.get("cursor_version").kind() == Type::String
        || payload.get("workspace_roots").kind() == Type::Array
        || payload
            .get("tool_name")
            .as_str()
            .is_some_and(|tool| tool == "Shell")
}

fn parse<'p>(name: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    Ok(match name {
        "SessionStart" | "SubagentStart" | "CwdChanged" => Event::Start,
        "UserPromptSubmit" => Event::Prompt(event::string(payload, "prompt")?),
        "PreToolUse" => {
            let tool = event::string(payload, "tool_name")?;
            let input = payload.get("tool_input");
            Event::Before(Call::parse(&tool, kind(&tool, input), input)?)
        }
        "PostToolUse" | "PostToolUseFailure" => {
            let tool = event::optional_string(payload, "tool_name")?;
            let input = payload.get("tool_input");
            let result = event::result(
                payload,
                if name == "PostToolUse" {
                    "tool_response"
                } else {
                    "error"
                },
            )?;
            Event::After(Output::new(&tool, kind(&tool, input), input, result))
        }
        _ => Event::Ignored,
    })
}

fn respond(context: Context, request: Request) -> Answer {
    let session = request.session("session_id");
    Ok(match &request.event {
        Event::Start => start(&context, &request)?.map(Reply::from),
        Event::Prompt(text) => {
            let is_marked = request.payload.get("hushgate_mod").is_true();
            prompt::check(context, text, &session, is_marked)?.map(Reply::from)
        }
        Event::Before(call) => {
            decided(before::check(context, call, Asking::Possible)?, &request).map(Reply::from)
        }
        Event::After(output) if request.name == "PostToolUseFailure" => {
            with_message(None, after::report(context, output, &session)?.message)
        }
        Event::After(output) => {
            let checked = after::mask(context, output, &session)?;
            let path = &["hookSpecificOutput", "updatedToolOutput"];
            let reply = checked
                .output
                .map(|masked| Reply::with_result(specific(request.name, json!({})), path, masked));
            with_message(reply, checked.message)
        }
        Event::Reading { .. } | Event::Ignored => None,
    })
}

fn start(
    context: &Context,
    Request { name, payload, .. }: &Request,
) -> Result<Option<Value>, Failure> {
    if *name != "SubagentStart" {
        scoped::announce(context)?;
    }
    // A resumed conversation has been told already.
    let is_told = *name == "CwdChanged"
        || payload
            .get("source")
            .as_str()
            .is_some_and(|source| source == "resume");
    Ok((!is_told).then(|| {
        specific(
            name,
            json!({"additionalContext": notice::for_model(context)}),
        )
    }))
}

fn decided(verdict: Verdict, request: &Request) -> Option<Value> {
    let mut fields = json!({});
    let question = match verdict {
        Verdict::Unchanged => return None,
        Verdict::Refused(reason) => return Some(deny(&reason)),
        Verdict::Question(reason) => Some(reason.to_string()),
        Verdict::Restored(input) => {
            fields["updatedInput"] = input;
            // Auto mode would show the restored values to the model that judges calls.
            let is_auto = request
                .payload
                .get("permission_mode")
                .as_str()
                .is_some_and(|mode| mode == "auto");
            is_auto.then(|| HOLDS_SECRETS.to_owned())
        }
    };
    if let Some(reason) = question {
        fields["permissionDecision"] = "ask".into();
        fields["permissionDecisionReason"] = reason.into();
    }
    Some(specific(request.name, fields))
}

fn withhold(event: &str, payload: &Value, failure: &Failure) -> Value {
    let notice = failure.notice();
    let mut reply = match event {
        "UserPromptSubmit" => return prompt::block(&notice),
        "PreToolUse" => deny(&hook::unchecked(failure)),
        "PostToolUse" => specific(
            event,
            json!({"updatedToolOutput": withheld_output(payload, &notice)}),
        ),
        _ => return json!({"systemMessage": format!("hushgate: {failure}")}),
    };
    // The client sends the original in place of a result of the wrong shape, so the turn ends where that is unknown.
    if event == "PostToolUse" && !holds_text(&payload["tool_response"]) {
        reply["continue"] = false.into();
        reply["stopReason"] = notice.into();
    }
    reply["systemMessage"] = format!("hushgate withheld a tool's result or call: {failure}").into();
    reply
}

fn withheld_output(payload: &Value, notice: &str) -> Value {
    let response = &payload["tool_response"];
    match text(payload, "tool_name") {
        // An image or a notebook has no room for text.
        "Read" => {
            json!({"type": "text", "file": {"filePath": text(&payload["tool_input"], "file_path"), "content": notice, "numLines": 1, "startLine": 1, "totalLines": 1}})
        }
        tool if tool.starts_with("mcp__") && !response.is_string() => {
            json!([{"type": "text", "text": notice}])
        }
        // A payload that was cut short may lack fields that the client insists on.
        "Bash" | "" if response.is_object() || !holds_text(response) => {
            let mut output = json!({"stdout": "", "stderr": "", "interrupted": false});
            let kept = response
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| !key.starts_with("persisted"));
            kept.for_each(|(key, value)| {
                output[key] = if key == "isImage" {
                    false.into()
                } else {
                    value.clone()
                }
            });
            json::withhold(&output, notice)
        }
        _ if holds_text(response) => json::withhold(response, notice),
        _ => notice.into(),
    }
}

fn holds_text(response: &Value) -> bool {
    response.is_object() || response.is_array() || response.is_string()
}
