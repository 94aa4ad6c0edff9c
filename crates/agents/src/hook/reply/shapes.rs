//! The replies that Claude Code introduced, and Codex and Gemini CLI adopted.

use super::{Reply, Text};

/// The field with a message for the user, which the model does not get.
pub const MESSAGE: &str = "systemMessage";

/// Makes a reply that only tells the user something.
pub fn message(text: Text) -> Reply {
    Reply::new().with(MESSAGE, text)
}

/// Puts `fields` into the envelope for what only `event` takes.
pub fn specific(event: &'static str, fields: Reply) -> Reply {
    Reply::new().with("hookSpecificOutput", fields.with("hookEventName", event))
}

/// Makes the reply to `event` that adds `text` to what the model knows.
pub fn added_context(event: &'static str, text: Text) -> Reply {
    specific(event, Reply::new().with("additionalContext", text))
}

/// Makes the reply to `PreToolUse` that keeps the call from running.
pub fn deny_call(reason: impl Into<Text>) -> Reply {
    let fields = Reply::new()
        .with("permissionDecision", "deny")
        .with("permissionDecisionReason", reason.into());
    specific("PreToolUse", fields)
}
