//! A stand-in for the Messages API, on loopback.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::model_server::{self, Response};

/// A tool and its input. In the input, `{{path:END}}` is the conversation's first path that has `END` in it.
pub type Step = (&'static str, Value);

#[derive(Default)]
pub struct Script {
    pub steps: VecDeque<Step>,
    pub subagent_steps: VecDeque<Step>,
    /// How long the model takes over each step.
    pub delay: std::time::Duration,
    /// Head and body of each.
    pub requests: Vec<(String, String)>,
}

/// Returns the base URL.
pub fn serve(script: Arc<Mutex<Script>>) -> String {
    model_server::serve(move |head, body| answer(head, body, &mut script.lock().unwrap()))
}

fn answer(head: &str, body: &str, script: &mut Script) -> Response {
    script.requests.push((head.to_owned(), body.to_owned()));
    let (number, request): (_, Value) = (
        script.requests.len(),
        serde_json::from_str(body).unwrap_or_default(),
    );
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}});
    match model_server::path(head) {
        "/v1/messages" if request["stream"] == true => {
            let steps = if head.to_lowercase().contains("x-claude-code-agent-id") {
                &mut script.subagent_steps
            } else {
                &mut script.steps
            };
            // Side requests, such as for a title, offer no tools.
            let step = request["tools"].get(0).and_then(|_| steps.pop_front());
            std::thread::sleep(script.delay * u32::from(step.is_some()));
            events(message, step, body)
        }
        "/v1/messages" => {
            let mut message = message;
            message["content"] = json!([{"type": "text", "text": "done"}]);
            (200, "application/json", message.to_string())
        }
        "/v1/messages/count_tokens" => (
            200,
            "application/json",
            json!({"input_tokens": 10}).to_string(),
        ),
        _ => (404, "application/json", String::new()),
    }
}

fn events(message: Value, step: Option<Step>, conversation: &str) -> Response {
    let (block, delta, stop) = match step {
        Some((tool, input)) => (
            json!({"type": "tool_use", "id": message["id"].as_str().unwrap().replace("msg", "toolu"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": with_paths(&input.to_string(), conversation)}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "done"}),
            "end_turn",
        ),
    };
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 1}}),
        json!({"type": "message_stop"}),
    ];
    model_server::events(&events)
}

fn with_paths(input: &str, conversation: &str) -> String {
    let Some((before, (end, after))) = input
        .split_once("{{path:")
        .and_then(|(before, rest)| Some((before, rest.split_once("}}")?)))
    else {
        return input.to_owned();
    };
    let at = conversation.find(end).unwrap_or_default();
    let start = conversation[..at].rfind(": /").map_or(0, |colon| colon + 2);
    let length = conversation[at..]
        .find([' ', '\\', '"'])
        .unwrap_or_default();
    format!(
        "{before}{}{after}",
        conversation[start..at + length].trim_end_matches('.')
    )
}
