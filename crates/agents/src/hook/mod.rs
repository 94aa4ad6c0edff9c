//! What every client's hooks do, whatever their payloads look like.
//!
//! Security property: whatever goes wrong, there is a reply in a shape that the client accepts. After a crash, a
//! time-out or a reply of another shape, most clients would send the original.

pub mod after;
pub mod before;
pub mod deadline;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use hushgate_core::OnError;
use hushgate_exec::failure::Failure;
use hushgate_sources::Context;
use serde_json::{Value, json};

use self::deadline::DEADLINE;
use crate::payload::{self, Rejected};
use crate::tool::text;

pub type Reply = Result<Option<Value>, Failure>;

/// One client's payloads and replies.
pub struct Protocol {
    /// The event of a payload that is unreadable, if the arguments do not say either.
    pub usual_event: fn(&Value) -> &'static str,
    pub respond: fn(Context, &str, &Value) -> Reply,
    /// The reply that keeps back what could not be checked.
    pub withhold: fn(&str, &Value, &Failure) -> Value,
}

impl Protocol {
    /// The reply to one payload, if it needs one. The payload's own word on its event beats `event`.
    pub fn answer(&self, context: Context, event: Option<&str>, input: impl Read) -> Option<Value> {
        let (payload, rejection) = match payload::read(input) {
            Ok(payload) if payload.is_object() => (payload, None),
            Ok(_) => (
                Value::Null,
                Some(Failure::new("the client sent JSON that is not an object; upgrade the client and hushgate")),
            ),
            Err(Rejected { failure, outline }) => (outline, Some(failure)),
        };
        let event = payload["hook_event_name"].as_str().or(event).unwrap_or((self.usual_event)(&payload)).to_owned();
        let (context, payload) = (located(context, &payload), Arc::new(payload));
        let work = {
            let (context, event, payload, respond) = (context.clone(), event.clone(), payload.clone(), self.respond);
            move || respond(context, &event, &payload)
        };
        rejection.map_or_else(|| deadline::within(DEADLINE, work), Err).unwrap_or_else(|failure| {
            Some(match deadline::on_error(context, &event) {
                OnError::Withhold => (self.withhold)(&event, &payload, &failure),
                OnError::Pass => json!({"systemMessage": format!("hushgate let this pass unchecked: {failure}")}),
            })
        })
    }

    /// Answers on the standard streams.
    pub fn serve(&self, context: Context, arguments: &[OsString]) -> ExitCode {
        print(self.answer(context, arguments.first().and_then(|event| event.to_str()), io::stdin().lock()))
    }
}

pub fn print(reply: Option<Value>) -> ExitCode {
    let written = reply.map_or(Ok(()), |reply| io::stdout().write_all(format!("{reply}\n").as_bytes()));
    if written.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Moves `context` to where the session is now.
pub fn located(mut context: Context, payload: &Value) -> Context {
    let roots = payload["workspace_roots"][0].as_str().unwrap_or_default();
    context.directory = context.directory.join(roots).join(text(payload, "cwd")).components().collect();
    context
}

/// The envelope that Claude Code introduced, and Codex and Gemini CLI adopted.
pub fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}

pub fn deny(reason: &str) -> Value {
    specific("PreToolUse", json!({"permissionDecision": "deny", "permissionDecisionReason": reason}))
}

/// Adds a line for the user to `reply`.
pub fn with_message(mut reply: Option<Value>, message: Option<String>) -> Option<Value> {
    if let Some(message) = message {
        reply.get_or_insert_default()["systemMessage"] = message.into();
    }
    reply
}

/// Why a call does not run, when it could not be checked.
pub fn unchecked(failure: &Failure) -> String {
    format!("The call did not run. {}", failure.notice())
}
