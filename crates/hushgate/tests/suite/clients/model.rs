//! Stand-ins for OpenAI's Responses and chat APIs and for Gemini's.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::claude::model::{Script, Step};
use crate::model_server::{self, Response, events};

/// In a step, `"{{after:TEXT}}"` is the number that last followed `TEXT` in the conversation.
pub fn serve(script: Arc<Mutex<Script>>) -> String {
    model_server::serve(move |head, body| {
        let mut script = script.lock().unwrap();
        script.requests.push((head.to_owned(), body.to_owned()));
        let (id, request): (_, Value) = (
            format!("call_{}", script.requests.len()),
            serde_json::from_str(body).unwrap_or_default(),
        );
        let path = model_server::path(head);
        // Side requests, such as for a title, offer no tools.
        let is_turn = path.ends_with("/responses") || request["tools"].get(0).is_some();
        let step = (is_turn && !body.is_empty())
            .then(|| script.steps.pop_front())
            .flatten()
            .map(|(tool, input)| (tool, with_numbers(input, body)));
        match path {
            // This makes Codex give up on WebSocket.
            _ if body.is_empty() => (426, "application/json", "{}".to_owned()),
            _ if path.ends_with("/responses") => responses(&id, step),
            _ if path.ends_with("/chat/completions") => chat(&id, step),
            _ if path.ends_with(":streamGenerateContent") => events(&[gemini(&id, step)]),
            _ => (200, "application/json", gemini(&id, step).to_string()),
        }
    })
}

fn with_numbers(mut input: Value, conversation: &str) -> Value {
    for value in input
        .as_object_mut()
        .into_iter()
        .flat_map(|fields| fields.values_mut())
    {
        if let Some(lead) = value
            .as_str()
            .and_then(|text| text.strip_prefix("{{after:")?.strip_suffix("}}"))
        {
            let number = conversation.rsplit(lead).find_map(|rest| {
                rest.split(|c: char| !c.is_ascii_digit())
                    .next()?
                    .parse::<u64>()
                    .ok()
            });
            *value = number.into();
        }
    }
    input
}

fn responses(id: &str, step: Option<Step>) -> Response {
    let item = match step {
        None => {
            json!({"type": "message", "role": "assistant", "id": format!("msg_{id}"), "content": [{"type": "output_text", "text": "done"}]})
        }
        Some((tool, Value::String(input))) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": tool, "input": input})
        }
        Some((tool, input)) => {
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string()})
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ])
}

fn chat(id: &str, step: Option<Step>) -> Response {
    let (delta, reason) = match step {
        Some((tool, input)) => {
            let call = json!({"index": 0, "id": id, "type": "function", "function": {"name": tool, "arguments": input.to_string()}});
            (
                json!({"role": "assistant", "tool_calls": [call]}),
                "tool_calls",
            )
        }
        None => (json!({"role": "assistant", "content": "done"}), "stop"),
    };
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    let chunk = |delta: Value, reason: Option<&str>| json!({"id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock", "usage": usage, "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
    let (status, kind, body) = events(&[chunk(delta, None), chunk(json!({}), Some(reason))]);
    (status, kind, body + "data: [DONE]\n\n")
}

fn gemini(id: &str, step: Option<Step>) -> Value {
    let part = step.map_or(
        json!({"text": "done"}),
        |(tool, input)| json!({"functionCall": {"id": id, "name": tool, "args": input}}),
    );
    json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}})
}

/// The text of each tool result in a request.
pub fn tool_results(request: &str) -> Vec<String> {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let outputs = list(&request["input"])
        .into_iter()
        .map(|item| item["output"].clone());
    let contents = list(&request["messages"])
        .into_iter()
        .filter(|message| message["role"] == "tool")
        .map(|message| message["content"].clone());
    let parts = list(&request["contents"])
        .into_iter()
        .flat_map(|turn| list(&turn["parts"]))
        .map(|part| part["functionResponse"]["response"].clone());
    let results = outputs
        .chain(contents)
        .chain(parts)
        .filter(|result| !result.is_null());
    results
        .map(|result| {
            result
                .as_str()
                .map_or_else(|| result.to_string(), str::to_owned)
        })
        .collect()
}
