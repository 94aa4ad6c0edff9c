//! The other end of the mod in `claude-plugin/`, which hands over every text on its way into the conversation.
//!
//! A request has `cwd`, `root`, `session` and a tool's `input`. With `tool` it asks whether that call may run, and
//! gets `input` or `deny`. With `texts` it gets them masked as `texts`, or `withheld`. A field left out is unchanged.

use std::time::Duration;

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::json;

use super::kind;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::payload::{Json, Type};
use crate::hook::{Answer, Event, Output, Protocol, Reply, Request, after, event};
use crate::tool::{Call, Kind};

pub const PROTOCOL: Protocol = Protocol {
    events: &[],
    usual_event: |_| "message",
    is_foreign: |_| false,
    parse,
    respond,
    withhold: |_, _, failure| json!({"withheld": failure.notice()}),
    // The client gives a mod's hook 10 seconds.
    deadline: Duration::from_secs(6),
};

fn parse<'p>(_: &str, request: Json<'p>) -> Result<Event<'p>, Failure> {
    let input = request.get("input");
    if request.get("tool").kind() != Type::Null {
        let tool = event::string(request, "tool")?;
        return Ok(Event::Before(Call::parse(
            &tool,
            kind(&tool, input),
            input,
        )?));
    }
    let tool = input.get("tool").as_str().unwrap_or("message".into());
    Ok(Event::After(Output::new(
        &tool,
        Kind::Other,
        input,
        event::strings(request, "texts")?,
    )))
}

fn respond(mut context: Context, request: Request) -> Answer {
    let root = event::optional_string(request.payload, "root")?;
    context
        .environment
        .insert("CLAUDE_PROJECT_DIR".into(), (*root).into());
    let reply = match &request.event {
        Event::Before(call) => match before::check(context, call, Asking::Elsewhere)? {
            Verdict::Unchanged | Verdict::Question(_) => None,
            Verdict::Restored(input) => Some(json!({"input": input}).into()),
            Verdict::Refused(reason) => Some(json!({"deny": *reason}).into()),
        },
        Event::After(output) => {
            let checked = after::mask(context, output, &request.session("session"))?;
            let reply = checked
                .output
                .map(|texts| Reply::with_result(json!({}), &["texts"], texts));
            Reply::with_text(reply, "notice", checked.message)
        }
        _ => None,
    };
    Ok(Some(reply.unwrap_or_else(|| json!({}).into())))
}
