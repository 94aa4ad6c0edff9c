//! The hooks in Claude Code's settings.

use std::io::Read;

use hushgate_exec::failure::Failure;
use hushgate_sources::Context;
use serde_json::{Value, json};

use super::{call, prompt, scoped};
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::{self, Protocol, Reply, after, deny, specific, with_message};
use crate::tool::text;
use crate::{json, notice};

const HOLDS_SECRETS: &str = "hushgate put this file's secrets back into the edit, so a person has to judge it";

pub const PROTOCOL: Protocol = Protocol { usual_event: |_| "PostToolUse", respond, withhold };

/// The reply to one payload, if it needs one. Without `event`, the payload says which it is.
pub fn answer(context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
    PROTOCOL.answer(context, event, input)
}

fn respond(context: Context, event: &str, payload: &Value) -> Reply {
    let (call, session) = (call(text(payload, "tool_name"), &payload["tool_input"]), text(payload, "session_id"));
    if matches!(event, "SessionStart" | "CwdChanged") {
        scoped::announce(&context)?;
    }
    Ok(match event {
        // A resumed conversation has been told already.
        "SessionStart" if payload["source"] == "resume" => None,
        "SessionStart" | "SubagentStart" => {
            Some(specific(event, json!({"additionalContext": notice::for_model(&context)})))
        }
        "UserPromptSubmit" => prompt::check(context, payload)?,
        "PreToolUse" => match before::check(context, call, Asking::Possible)? {
            Verdict::Unchanged => None,
            Verdict::Refused(reason) => Some(deny(&reason)),
            Verdict::Question(reason) => {
                Some(specific(event, json!({"permissionDecision": "ask", "permissionDecisionReason": *reason})))
            }
            // Auto mode would show the restored values to the model that judges calls.
            Verdict::Restored(input) if payload["permission_mode"] == "auto" => Some(specific(
                event,
                json!({"updatedInput": input, "permissionDecision": "ask", "permissionDecisionReason": HOLDS_SECRETS}),
            )),
            Verdict::Restored(input) => Some(specific(event, json!({"updatedInput": input}))),
        },
        "PostToolUse" => {
            let checked = after::mask(context, call, &payload["tool_response"], session)?;
            with_message(
                checked.output.map(|output| specific(event, json!({"updatedToolOutput": output}))),
                checked.message,
            )
        }
        "PostToolUseFailure" => with_message(None, after::report(context, call, &payload["error"], session)?.message),
        _ => None,
    })
}

fn withhold(event: &str, payload: &Value, failure: &Failure) -> Value {
    let notice = failure.notice();
    let mut reply = match event {
        "UserPromptSubmit" => return prompt::block(&notice),
        "PreToolUse" => deny(&hook::unchecked(failure)),
        "PostToolUse" => specific(event, json!({"updatedToolOutput": withheld_output(payload, &notice)})),
        _ => return json!({"systemMessage": format!("hushgate: {failure}")}),
    };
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
        tool if tool.starts_with("mcp__") && !response.is_string() => json!([{"type": "text", "text": notice}]),
        // A payload that was cut short may lack fields that the client insists on.
        "Bash" | "" if response.is_object() || response.is_null() => {
            let mut output = json!({"stdout": "", "stderr": "", "interrupted": false});
            let kept = response.as_object().into_iter().flatten().filter(|(key, _)| !key.starts_with("persisted"));
            kept.for_each(|(key, value)| output[key] = if key == "isImage" { false.into() } else { value.clone() });
            json::withhold(&output, notice)
        }
        _ => json::withhold(response, notice),
    }
}
