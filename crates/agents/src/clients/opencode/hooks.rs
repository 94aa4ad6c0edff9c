//! Answers the requests of the plugin in `opencode-plugin/`.
//!
//! | Event | The request has | The reply has |
//! |---|---|---|
//! | `start` | | `notice` |
//! | `before` | `tool` and `args` | `args` or `deny` |
//! | `mask` | `texts` | `texts` or `withheld` |
//!
//! What a reply leaves out is unchanged.

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use crate::clients::saved_markers;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, field};
use crate::hook::reply::{Part, shapes};
use crate::hook::{Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after, notice};
use crate::tool::{Call, ToolKind};

/// How `hook opencode EVENT` talks to the plugin.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: super::NAME,
    events: &["start", "before", "mask"],
    usual_event: |_| "mask",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

fn parse<'p>(event: &str, request: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "start" => Ok(Event::Start),
        "before" => {
            let tool = field::string(request, "tool")?;
            let input = request.get("args");
            Ok(Event::Before(Call::parse(&tool, tool_kind(&tool), input)?))
        }
        _ => {
            let tool = request.get("tool").as_str().unwrap_or("message".into());
            let input = request.get("args");
            let texts = field::strings(request, "texts")?;
            Ok(Event::After(ToolResult::new(
                &tool,
                tool_kind(&tool),
                input,
                texts,
            )))
        }
    }
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "bash" => ToolKind::Shell {
            command: "command",
            directory: Some("workdir"),
        },
        "edit" => ToolKind::Edit {
            path: "filePath",
            old: "oldString",
            new: "newString",
            all: Some("replaceAll"),
        },
        "write" => ToolKind::Write {
            path: "filePath",
            content: "content",
        },
        "apply_patch" => ToolKind::Patch { text: "patchText" },
        "webfetch" | "websearch" | "codesearch" => ToolKind::Web,
        // An MCP tool is called `server_tool`.
        _ if tool.contains('_') => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}

fn respond(context: Context, request: Request) -> Answer {
    let reply = Reply::new();
    let reply = match &request.event {
        Event::Start => reply.with("notice", notice::for_model(&context)),
        Event::Before(call) => match before::check(context, call, Asking::Impossible)? {
            Verdict::Unchanged => reply,
            Verdict::Restored(input) => reply.with("args", Part::restored_input(input)),
            Verdict::Question(reason) | Verdict::Refused(reason) => reply.with("deny", reason),
        },
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let checked = after::mask(context, result, &request.session("session"))?;
            reply
                .with_some(shapes::MESSAGE, checked.message)
                .with_some("texts", checked.masked)
                .with_some("note", note)
        }
        Event::Prompt(_) | Event::Reading { .. } | Event::Ignored => reply,
    };
    Ok(reply.unless_empty())
}

fn withhold(event: &str, _outline: &Value, failure: &Failure) -> Reply {
    match event {
        "before" => Reply::new().with("deny", notice::stopped_call(failure)),
        _ => Reply::new().with("withheld", Text::failure_notice(failure)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING_UNBOUND, VALUE, parsed, says};

    #[test]
    fn each_tool_is_told_by_its_name() {
        for (tool, args, action) in [
            ("bash", json!({"command": "ls"}), "shell"),
            (
                "edit",
                json!({"filePath": "a", "oldString": "b", "newString": "c"}),
                "edit",
            ),
            ("write", json!({"filePath": "a", "content": "b"}), "write"),
            ("apply_patch", json!({"patchText": "a"}), "patch"),
            ("codesearch", json!({}), "web"),
            ("files_read", json!({}), "mcp"),
            ("read", json!(null), "other"),
        ] {
            let event = parsed(&PROTOCOL, "before", json!({"tool": tool, "args": args}));

            assert_eq!(event, format!("before {tool} {action}"));
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        for (event, request, field) in [
            ("before", json!({}), "tool"),
            (
                "before",
                json!({"tool": "write", "args": {"path": "a"}}),
                "filePath",
            ),
            ("mask", json!({"texts": null}), "texts"),
            ("mask", json!({"texts": [{"text": "a"}]}), "texts"),
            ("unknown", json!({}), "texts"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, request), format!("lacks {field}"));
        }
    }

    #[test]
    fn texts_come_back_masked_and_in_their_order() {
        let project = Project::new();

        let masked = project.reply(&PROTOCOL, "mask", json!({"texts": ["a", VALUE]}));
        let plain = project.reply(&PROTOCOL, "mask", json!({"texts": ["a"]}));

        let expected = json!({"systemMessage": "hushgate masked API_KEY", "texts": ["a", MARKER]});
        assert_eq!(masked, expected.to_string());
        assert_eq!(plain, "");
    }

    #[test]
    fn an_edit_gets_its_values_back_and_a_question_is_a_refusal() {
        let project = Project::new();
        let args = json!({
            "filePath": ".env",
            "oldString": format!("API_KEY={MARKER}"),
            "newString": format!("# note\nAPI_KEY={MARKER}"),
        });
        let doubtful = json!({"tool": "bash", "args": {"command": SENDING_UNBOUND}});

        let restored = project.reply(&PROTOCOL, "before", json!({"tool": "edit", "args": args}));

        assert_eq!(
            restored,
            json!({"args": args}).to_string().replace(MARKER, VALUE)
        );
        assert!(says(
            &project.answer(&PROTOCOL, "before", doubtful)["deny"],
            "API_KEY"
        ));
    }

    #[test]
    fn what_cannot_be_checked_is_denied_or_withheld() {
        let project = Project::new();

        let call = project.answer(&PROTOCOL, "before", json!({}));
        let texts = project.answer(&PROTOCOL, "mask", json!({}));

        assert!(says(&call["deny"], "The call did not run"));
        assert!(says(&texts["withheld"], "hushgate withheld this"));
    }
}
