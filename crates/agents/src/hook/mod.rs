//! What every client's hooks do, whatever their payloads look like.
//!
//! Security property: whatever goes wrong, there is a reply in a shape that the client accepts. After a crash, a
//! time-out or a reply of another shape, most clients would send the original.

pub mod after;
pub mod before;
pub mod deadline;
pub mod event;
pub mod mcp_filter;
pub mod notice;
pub mod payload;
mod reply;
pub mod wrapper;

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hushgate_core::OnError;
use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use self::deadline::PATIENCE;
pub use self::event::{Event, Output};
pub use self::reply::Reply;
use crate::hook::payload::{Document, Input, Json, Rejected, Type};

/// A reply, if the event needs one.
pub type Answer = Result<Option<Reply>, Failure>;

/// One client's payloads and replies.
pub struct Protocol {
    /// The names of the events that `parse` knows.
    pub events: &'static [&'static str],
    /// The event of a payload that does not name its own, if the arguments do not say either. It gets an outline.
    pub usual_event: fn(&Value) -> &'static str,
    /// Tells whether a payload comes from another client, which has loaded this one's hooks.
    pub is_foreign: fn(Json) -> bool,
    pub parse: for<'p> fn(&str, Json<'p>) -> Result<Event<'p>, Failure>,
    pub respond: fn(Context, Request) -> Answer,
    /// Makes the reply that keeps back what could not be checked, from the event's name and the payload's outline.
    pub withhold: fn(&str, &Value, &Failure) -> Value,
    /// When to give up.
    pub deadline: Duration,
}

/// A payload that has all that its event needs.
pub struct Request<'p> {
    /// The client's name for the event.
    pub name: &'p str,
    pub event: Event<'p>,
    /// For the fields that protection does not depend on.
    pub payload: Json<'p>,
}

impl Request<'_> {
    /// Returns the id of the session, which is in the field `key` if anywhere.
    pub fn session(&self, key: &str) -> String {
        self.payload
            .get(key)
            .as_str()
            .unwrap_or_default()
            .into_owned()
    }
}

impl Protocol {
    /// Returns the reply to one payload, if it needs one. `argument` is the event that the command line names.
    pub fn answer(
        &'static self,
        context: Context,
        argument: Option<&str>,
        input: impl Read,
    ) -> Option<Reply> {
        let started = Instant::now();
        let Rejected { failure, outline } = match payload::read(input) {
            Ok(document) => {
                let document = Arc::new(document);
                let work = {
                    let (context, document) = (context.clone(), document.clone());
                    let argument = argument.map(str::to_owned);
                    move || self.check(context, argument.as_deref(), &document)
                };
                match deadline::within(self.deadline.saturating_sub(started.elapsed()), work) {
                    Ok(reply) => return reply,
                    Err(failure) => Rejected {
                        failure,
                        outline: document.root().outline(),
                    },
                }
            }
            Err(rejected) => rejected,
        };
        let named = outline["hook_event_name"]
            .as_str()
            .filter(|name| self.events.contains(name));
        let name = named
            .or(argument)
            .unwrap_or_else(|| (self.usual_event)(&outline));
        let root = outline["workspace_roots"][0].as_str().unwrap_or_default();
        let context = located(context, root, outline["cwd"].as_str().unwrap_or_default());
        let reply = match deadline::on_error(context, name) {
            OnError::Withhold => (self.withhold)(name, &outline, &failure),
            OnError::Pass => {
                json!({"systemMessage": format!("hushgate let this pass unchecked: {failure}")})
            }
        };
        Some(reply.into())
    }

    fn check(&self, context: Context, argument: Option<&str>, document: &Document) -> Answer {
        let payload = document.root();
        if payload.kind() != Type::Object {
            return Err(Failure::new(
                "the client sent JSON that is not an object; upgrade the client and hushgate",
            ));
        }
        let named = event::optional_string(payload, "hook_event_name")?;
        let name = match argument {
            None if named.is_empty() => (self.usual_event)(&payload.outline()),
            Some(argument) if named.is_empty() || named == argument => argument,
            Some(_) if !self.events.contains(&&*named) && !(self.is_foreign)(payload) => {
                return Err(Failure::new(
                    "the client's payload names an unknown event, and not the one that this hook is for; upgrade the \
                     client and hushgate",
                ));
            }
            _ => &named,
        };
        let root = payload
            .get("workspace_roots")
            .elements()
            .next()
            .and_then(Json::as_str)
            .unwrap_or_default();
        let context = located(context, &root, &event::optional_string(payload, "cwd")?);
        let event = (self.parse)(name, payload)?;
        (self.respond)(
            context,
            Request {
                name,
                event,
                payload,
            },
        )
    }

    /// Answers on the standard streams.
    pub fn serve(&'static self, context: Context, arguments: &[OsString]) -> ExitCode {
        let argument = arguments.first().and_then(|event| event.to_str());
        let input = Input::waiting_at_most(PATIENCE.min(self.deadline));
        match self
            .answer(context, argument, input)
            .map_or(Ok(()), |reply| print(&reply))
        {
            Ok(()) => ExitCode::SUCCESS,
            Err(_) => ExitCode::FAILURE,
        }
    }
}

fn print(reply: &Reply) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    reply.write(&mut out)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// Moves `context` to where the session is now: `directory`, from the workspace's `root`. Either may be empty.
fn located(mut context: Context, root: &str, directory: &str) -> Context {
    context.directory = context
        .directory
        .join(root)
        .join(directory)
        .components()
        .collect();
    context
}

/// The envelope that Claude Code introduced, and Codex and Gemini CLI adopted.
pub fn specific(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = event.into();
    json!({"hookSpecificOutput": fields})
}

pub fn deny(reason: &str) -> Value {
    specific(
        "PreToolUse",
        json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
    )
}

/// Adds a line for the user to `reply`.
pub fn with_message(reply: Option<Reply>, message: Option<String>) -> Option<Reply> {
    Reply::with_text(reply, "systemMessage", message)
}

/// Why a call does not run, when it could not be checked.
pub fn unchecked(failure: &Failure) -> String {
    format!("The call did not run. {}", failure.notice())
}
