//! Claude Code's tools, as both the hooks and the mod report them.

use crate::hook::payload::{Json, Type};
use crate::tool::ToolKind;

/// How the name of an MCP tool starts.
pub const MCP_PREFIX: &str = "mcp__";

/// Matches the name of each tool whose kind is not [`ToolKind::Other`].
pub const CHECKED_TOOLS: &str = "Bash|Monitor|Edit|Write|NotebookEdit|WebFetch|WebSearch|mcp__.*";

/// Returns what the tool called `name` does with `input`.
pub fn tool_kind(name: &str, input: Json) -> ToolKind {
    match name {
        // It listens either to a WebSocket or to a command.
        "Monitor" if input.get("ws").kind() == Type::Object && input.get("command").is_null() => {
            ToolKind::Web
        }
        "Bash" | "Monitor" => ToolKind::BASH,
        "Edit" => ToolKind::Edit {
            path: "file_path",
            old: "old_string",
            new: "new_string",
            all: Some("replace_all"),
        },
        "Write" => ToolKind::Write {
            path: "file_path",
            content: "content",
        },
        "NotebookEdit" => ToolKind::Notebook,
        "WebFetch" | "WebSearch" => ToolKind::Web,
        _ if name.starts_with(MCP_PREFIX) => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::document;

    fn kind(name: &str, input: Value) -> ToolKind {
        tool_kind(name, document(input).root())
    }

    #[test]
    fn each_tool_that_the_hook_is_asked_about_is_checked() {
        for name in CHECKED_TOOLS.split('|') {
            assert_ne!(kind(name, json!({})), ToolKind::Other, "{name}");
        }
        assert_eq!(kind("Read", json!({})), ToolKind::Other);
    }

    #[test]
    fn a_monitor_is_a_command_unless_it_has_only_a_websocket() {
        assert_eq!(kind("Monitor", json!({"ws": {}})), ToolKind::Web);
        assert_eq!(
            kind("Monitor", json!({"ws": {}, "command": "ls"})),
            ToolKind::BASH
        );
        assert_eq!(kind("Monitor", json!({})), ToolKind::BASH);
    }
}
