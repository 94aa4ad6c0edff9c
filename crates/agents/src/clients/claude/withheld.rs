//! The replies of Claude Code's hooks to a payload that could not be checked.
//!
//! Security property: a withheld result has the shape of the original. The client silently drops
//! a replacement of another shape, and sends the original.

use hushgate_platform::failure::Failure;
use serde_json::{Value, json};

use super::prompt;
use super::tools::MCP_PREFIX;
use crate::hook::reply::{Part, shapes};
use crate::hook::{Reply, Text, notice};

/// Makes the reply that keeps back what `event` is about, from the `outline` of its payload.
pub fn reply(event: &str, outline: &Value, failure: &Failure) -> Reply {
    let reply = match event {
        "UserPromptSubmit" => return prompt::block(Text::failure_notice(failure)),
        "PreToolUse" => shapes::deny_call(notice::stopped_call(failure)),
        "PostToolUse" => replace_result(outline, failure),
        _ => return shapes::message(notice::failed(failure)),
    };
    let message = Text::from("hushgate withheld a tool's result or call: ");
    reply.with(shapes::MESSAGE, message.and(Text::failure(failure)))
}

fn replace_result(outline: &Value, failure: &Failure) -> Reply {
    let fields = Reply::new().with("updatedToolOutput", withheld_result(outline, failure));
    let reply = shapes::specific("PostToolUse", fields);
    if has_known_shape(&outline["tool_response"]) {
        return reply;
    }

    // The replacement is only a guess, so the turn ends before the original can be sent.
    reply
        .with("continue", false)
        .with("stopReason", Text::failure_notice(failure))
}

fn withheld_result(outline: &Value, failure: &Failure) -> Part {
    let response = &outline["tool_response"];
    let notice = Text::failure_notice(failure);
    match outline["tool_name"].as_str().unwrap_or_default() {
        // An image or a notebook has no room for text, so it becomes a text file.
        "Read" => text_file(Text::path_asked_for(&outline["tool_input"]), notice).into(),
        tool if tool.starts_with(MCP_PREFIX) && !response.is_string() => {
            vec![Reply::new().with("type", "text").with("text", notice)].into()
        }
        "Bash" | "" if response.is_object() || !has_known_shape(response) => {
            Part::withheld_like(&command_output(response), failure)
        }
        _ if has_known_shape(response) => Part::withheld_like(response, failure),
        _ => notice.into(),
    }
}

/// Makes the result of reading a file whose one line is `content`.
fn text_file(path: Text, content: Text) -> Reply {
    let file = Reply::new()
        .with("filePath", path)
        .with("content", content)
        .with("numLines", 1)
        .with("startLine", 1)
        .with("totalLines", 1);
    Reply::new().with("type", "text").with("file", file)
}

/// Makes the shape of a command's plain output from `response`.
///
/// A payload that was cut short may lack fields that the client insists on. The fields that would
/// make it show an image, or a file with the whole output, are left out.
fn command_output(response: &Value) -> Value {
    let mut output = json!({"stdout": "", "stderr": "", "interrupted": false});
    for (name, value) in response.as_object().into_iter().flatten() {
        if name == "isImage" {
            output[name] = false.into();
        } else if !name.starts_with("persisted") {
            output[name] = value.clone();
        }
    }
    output
}

fn has_known_shape(response: &Value) -> bool {
    response.is_object() || response.is_array() || response.is_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::VALUE;

    /// Returns the reply to `outline`, with `NOTICE` for the notice.
    fn withheld(event: &str, outline: Value) -> Value {
        let failure = Failure::new("a reason");
        let notice = Value::from(failure.notice()).to_string();
        let json = reply(event, &outline, &failure).to_json();
        assert!(!json.contains(VALUE));
        serde_json::from_str(&json.replace(&notice, "\"NOTICE\"")).unwrap()
    }

    fn result(tool: &str, response: Value) -> Value {
        let outline = json!({
            "tool_name": tool, "tool_input": {"file_path": "a.png"}, "tool_response": response,
        });
        let reply = withheld("PostToolUse", outline);
        assert!(reply.get("continue").is_none());
        reply["hookSpecificOutput"]["updatedToolOutput"].clone()
    }

    #[test]
    fn a_commands_output_becomes_plain_and_complete() {
        let response = json!({"stdout": VALUE, "isImage": true, "persistedOutputPath": "/a"});

        let expected =
            json!({"stdout": "NOTICE", "stderr": "", "interrupted": false, "isImage": false});
        assert_eq!(result("Bash", response), expected);
    }

    #[test]
    fn whatever_was_read_becomes_a_text_file() {
        let image = json!({"type": "image", "file": {"base64": VALUE}});

        let file = json!({
            "filePath": "a.png", "content": "NOTICE", "numLines": 1, "startLine": 1,
            "totalLines": 1,
        });
        assert_eq!(result("Read", image), json!({"type": "text", "file": file}));
    }

    #[test]
    fn other_results_keep_their_shape() {
        let grep = json!({"mode": "content", "content": VALUE});

        assert_eq!(
            result("Grep", grep),
            json!({"mode": "content", "content": "NOTICE"})
        );
        assert_eq!(result("mcp__a__b", json!(VALUE)), "NOTICE");
        assert_eq!(
            result("mcp__a__b", json!({"data": VALUE})),
            json!([{"type": "text", "text": "NOTICE"}])
        );
    }

    #[test]
    fn the_turn_ends_where_the_shape_of_the_result_is_unknown() {
        let reply = withheld(
            "PostToolUse",
            json!({"tool_name": "Grep", "renamed": VALUE}),
        );

        assert_eq!(reply["continue"], false);
        assert_eq!(reply["stopReason"], "NOTICE");
    }

    #[test]
    fn a_prompt_and_a_call_are_stopped_and_a_start_is_only_reported() {
        let prompt = withheld("UserPromptSubmit", json!({"prompt": VALUE}));
        let call = withheld("PreToolUse", Value::Null);
        let start = withheld("SessionStart", Value::Null);

        assert_eq!(prompt["decision"], "block");
        assert_eq!(prompt["hookSpecificOutput"]["suppressOriginalPrompt"], true);
        assert_eq!(call["hookSpecificOutput"]["permissionDecision"], "deny");
        assert_eq!(start, json!({"systemMessage": "hushgate: a reason"}));
    }
}
