//! The other end of the mod in `claude-plugin/`, which hands over every text on its way into the conversation.
//!
//! A request has `cwd`, `root`, `session` and a tool's `input`. With `tool` it asks whether that call may run, and
//! gets `input` or `deny`. With `texts` it gets them masked as `texts`, or `withheld`. A field left out is unchanged.

use std::io::Read;
use std::time::Duration;

use hushgate_core::OnError;
use hushgate_exec::failure::Failure;
use hushgate_redact::Labels;
use hushgate_sources::Context;
use serde_json::{Value, json};

use super::call;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::{deadline, located};
use crate::tool::{inventory, text};
use crate::{json, notice, payload};

/// The client gives a mod's hook 10 seconds.
const DEADLINE: Duration = Duration::from_secs(6);

pub fn answer(context: Context, input: impl Read) -> Value {
    let request = payload::read(input);
    let mut context = located(context, request.as_ref().unwrap_or_else(|rejected| &rejected.outline));
    let outcome = request.map_err(|rejected| rejected.failure).and_then(|request| {
        context.environment.insert("CLAUDE_PROJECT_DIR".into(), text(&request, "root").into());
        let context = context.clone();
        deadline::within(DEADLINE, move || respond(context, request))
    });
    outcome.unwrap_or_else(|failure| match deadline::on_error(context, "message") {
        OnError::Withhold => json!({"withheld": failure.notice()}),
        OnError::Pass => json!({}),
    })
}

fn respond(context: Context, request: Value) -> Result<Value, Failure> {
    if let Some(tool) = request["tool"].as_str() {
        return Ok(match before::check(context, call(tool, &request["input"]), Asking::Elsewhere)? {
            Verdict::Unchanged | Verdict::Question(_) => json!({}),
            Verdict::Restored(input) => json!({"input": input}),
            Verdict::Refused(reason) => json!({"deny": *reason}),
        });
    }
    let (mut texts, mut labels, mut reply) = (request["texts"].clone(), Labels::new(), json!({}));
    let inventory = inventory(context, &request["input"], &texts)?;
    let masker = inventory.masker();
    if json::mask(&masker, &mut texts, &mut labels) {
        reply["texts"] = texts;
    }
    notice::log_masking(&inventory, &masker, request["input"]["tool"].as_str().unwrap_or("message"), &labels);
    if let Some(notice) = notice::for_user(&inventory, &labels, text(&request, "session")) {
        reply["notice"] = notice.into();
    }
    Ok(reply)
}
