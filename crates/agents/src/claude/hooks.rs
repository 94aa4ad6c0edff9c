//! The hooks in Claude Code's settings.
//!
//! Security property: whatever goes wrong, there is a reply in a shape that the client accepts. After a crash, a
//! time-out or a reply of another shape, it would send the original.

use std::io::Read;
use std::sync::Arc;

use hushgate_core::OnError;
use hushgate_exec::failure::Failure;
use hushgate_redact::{Labels, marker};
use hushgate_sources::{Context, notices};
use serde_json::{Value, json};

use super::writes::{self, Verdict};
use super::{inventory, located, prompt, text};
use crate::deadline::{self, DEADLINE};
use crate::payload::{self, Rejected};
use crate::{install, json, notice};

/// The reply to one payload, if it needs one. Without `event`, the payload says which it is.
pub fn answer(context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
    let (payload, rejection) = match payload::read(input) {
        Ok(payload) if payload.is_object() => (payload, None),
        Ok(_) => (
            Value::Null,
            Some(Failure::new("the client sent JSON that is not an object; upgrade the client and hushgate")),
        ),
        Err(Rejected { failure, outline }) => (outline, Some(failure)),
    };
    let event = payload["hook_event_name"].as_str().or(event).unwrap_or("PostToolUse").to_owned();
    let (context, payload) = (located(context, &payload), Arc::new(payload));
    let work = {
        let (context, event, payload) = (context.clone(), event.clone(), payload.clone());
        move || respond(context, &event, &payload)
    };
    rejection.map_or_else(|| deadline::within(DEADLINE, work), Err).unwrap_or_else(|failure| {
        Some(match deadline::on_error(context, &event) {
            OnError::Withhold => withhold(&event, &payload, &failure),
            OnError::Pass => json!({"systemMessage": format!("hushgate let this pass unchecked: {failure}")}),
        })
    })
}

fn respond(context: Context, event: &str, payload: &Value) -> Result<Option<Value>, Failure> {
    match event {
        // A resumed conversation has been told already.
        "SessionStart" if payload["source"] == "resume" => Ok(None),
        "SessionStart" | "SubagentStart" => {
            Ok(Some(specific(event, json!({"additionalContext": introduction(&context)}))))
        }
        "UserPromptSubmit" => prompt::check(context, payload),
        "PreToolUse" => before_tool(context, payload),
        "PostToolUse" => after_tool(context, payload, "tool_response"),
        "PostToolUseFailure" => after_tool(context, payload, "error"),
        _ => Ok(None),
    }
}

fn introduction(context: &Context) -> String {
    notices::forget_old_sessions(context);
    let program = install::this_program(context).ok().filter(|_| install::on_path(context, "hushgate").is_none());
    let quoted = program.and_then(|program| Some(shlex::try_quote(program.to_str()?).ok()?.into_owned()));
    notice::for_model(quoted.as_deref().unwrap_or("hushgate"))
}

/// It never allows anything, so the user's permission rules decide as they would have.
fn before_tool(context: Context, payload: &Value) -> Result<Option<Value>, Failure> {
    Ok(match writes::check(context, text(payload, "tool_name"), &payload["tool_input"])? {
        Verdict::Unchanged => None,
        Verdict::Refused(reason) => Some(deny(&reason)),
        // Auto mode would show the restored values to the model that judges calls.
        Verdict::Restored(input) if payload["permission_mode"] == "auto" => Some(specific(
            "PreToolUse",
            json!({"updatedInput": input, "permissionDecision": "ask", "permissionDecisionReason": writes::HOLDS_SECRETS}),
        )),
        Verdict::Restored(input) => Some(specific("PreToolUse", json!({"updatedInput": input}))),
    })
}

fn after_tool(context: Context, payload: &Value, field: &str) -> Result<Option<Value>, Failure> {
    let (tool, input, mut output) = (text(payload, "tool_name"), &payload["tool_input"], payload[field].clone());
    let inventory = inventory(context, input, &output)?;
    let masker = inventory.masker();
    let mut labels = Labels::new();
    if tool == "Bash" || tool.starts_with("mcp__") {
        // The shell filter has no way to tell the user what it masked.
        let found = json::strings(&output).into_iter().flat_map(|text| marker::find(text.as_bytes()));
        labels.extend(found.map(|(_, label)| label).filter(|label| masker.is_label(label)).map(str::to_owned));
        json::strings(input)
            .iter()
            .flat_map(|text| marker::find(text.as_bytes()))
            .for_each(|(_, typed)| _ = labels.remove(typed));
    }
    // The client ignores a replacement for an error.
    let changed = field != "error" && json::mask(&masker, &mut output, &mut labels);
    notice::log_masking(&inventory, &masker, tool, &labels);
    let mut reply = changed.then(|| specific("PostToolUse", json!({"updatedToolOutput": output})));
    if let Some(message) = notice::for_user(&inventory, &labels, text(payload, "session_id")) {
        reply.get_or_insert_default()["systemMessage"] = message.into();
    }
    Ok(reply)
}

fn withhold(event: &str, payload: &Value, failure: &Failure) -> Value {
    let notice = failure.notice();
    let mut reply = match event {
        "UserPromptSubmit" => return prompt::block(&notice),
        "PreToolUse" => deny(&format!("hushgate could not check that this call keeps the file's secrets: {failure}.")),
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

fn deny(reason: &str) -> Value {
    specific("PreToolUse", json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
}

pub fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}
