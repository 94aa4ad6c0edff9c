//! What a client tells a hook, in terms that every client shares.

use std::borrow::Cow;

use hushgate_platform::debug;
use serde_json::Value;

use super::payload::{Json, JsonDocument};
use crate::tool::{Call, ToolKind};

/// The reason that a client runs a hook, with all that the hook needs for it.
pub enum Event<'p> {
    /// A session or a subagent begins, or moves to another folder.
    Start,
    /// The user's prompt is about to be sent.
    Prompt(Cow<'p, str>),
    /// A tool is about to run.
    Before(Call),
    /// A tool has run.
    After(ToolResult<'p>),
    /// A file is about to be shown. A hook can stop that, and cannot change it.
    Reading {
        path: Cow<'p, str>,
        content: Cow<'p, str>,
    },
    /// Something happens that hushgate has no part in.
    Ignored,
}

/// What a tool has returned.
pub struct ToolResult<'p> {
    /// The client's name for the tool.
    pub tool: String,
    pub kind: ToolKind,
    /// The tool's input, which is only a hint at the files that the result may show.
    pub input: Value,
    /// All that the model would get.
    pub content: JsonDocument<'p>,
}

impl<'p> ToolResult<'p> {
    /// Gathers a result. Of an input that is too large for a tree, it keeps the outline.
    pub fn new(
        tool: &str,
        kind: ToolKind,
        input: Json,
        content: impl Into<JsonDocument<'p>>,
    ) -> Self {
        let input = input.to_value().unwrap_or_else(|_| {
            debug!("took only the outline of a tool's input as a hint at files");
            input.outline()
        });
        Self {
            tool: tool.to_owned(),
            kind,
            input,
            content: content.into(),
        }
    }
}
