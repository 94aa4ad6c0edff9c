//! Answers the mod in `claude-plugin/`, which hands over every text on its way to the model.
//!
//! Each request has `cwd`, `root`, `session` and a tool's `input`, and one more field:
//!
//! | Field | What it asks | The reply has |
//! |---|---|---|
//! | `tool` | May this call run? | `input` or `deny` |
//! | `texts` | What are these when masked? | `texts`, and a `notice` for the user |
//!
//! What a reply leaves out is unchanged. After a failure it has only `withheld`.

use std::time::Duration;

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use serde_json::Value;

use super::tools::tool_kind;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::payload::{Json, field};
use crate::hook::reply::Part;
use crate::hook::{Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after};
use crate::tool::{Call, PROJECT_VARIABLE, ToolKind};

/// What the logs call a request, and a text that no tool returned.
const MESSAGE: &str = "message";

/// How `hook claude mod` talks to the mod.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: "claude mod",
    events: &[MESSAGE],
    usual_event: |_| MESSAGE,
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    // The client gives a mod's hook 10 seconds.
    deadline: Duration::from_secs(6),
};

fn parse<'p>(_event: &str, request: Json<'p>) -> Result<Event<'p>, Failure> {
    let input = request.get("input");
    if !request.get("tool").is_null() {
        let tool = field::string(request, "tool")?;
        let call = Call::parse(&tool, tool_kind(&tool, input), input)?;
        return Ok(Event::Before(call));
    }

    let tool = input.get("tool").as_str().unwrap_or(MESSAGE.into());
    let texts = field::strings(request, "texts")?;
    Ok(Event::After(ToolResult::new(
        &tool,
        ToolKind::Other,
        input,
        texts,
    )))
}

fn respond(mut context: Context, request: Request) -> Answer {
    let root = field::optional_string(request.payload, "root")?;
    context
        .environment
        .insert(PROJECT_VARIABLE.into(), (*root).into());

    let reply = Reply::new();
    let reply = match &request.event {
        Event::Before(call) => match before::check(context, call, Asking::Elsewhere)? {
            Verdict::Unchanged | Verdict::Question(_) => reply,
            Verdict::Restored(input) => reply.with("input", Part::restored_input(input)),
            Verdict::Refused(reason) => reply.with("deny", reason),
        },
        Event::After(result) => {
            let checked = after::mask(context, result, &request.session("session"))?;
            reply
                .with_some("notice", checked.message)
                .with_some("texts", checked.masked)
        }
        Event::Start | Event::Prompt(_) | Event::Reading { .. } | Event::Ignored => reply,
    };
    Ok(Some(reply))
}

fn withhold(_event: &str, _outline: &Value, failure: &Failure) -> Reply {
    Reply::new().with("withheld", Text::failure_notice(failure))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING, SENDING_UNBOUND, VALUE, parsed, says};

    #[test]
    fn a_request_has_a_tool_or_texts() {
        for (request, expected) in [
            (
                json!({"tool": "Bash", "input": {"command": "ls"}}),
                "before Bash shell",
            ),
            (json!({"texts": ["a"]}), r#"after message ["a"]"#),
            (
                json!({"texts": [], "input": {"tool": "Read"}}),
                "after Read []",
            ),
            (json!({"tool": 1, "texts": []}), "lacks tool"),
            (
                json!({"tool": "Bash", "args": {"command": "ls"}}),
                "lacks command",
            ),
            (json!({"text": "a"}), "lacks texts"),
        ] {
            assert_eq!(parsed(&PROTOCOL, MESSAGE, request), expected);
        }
    }

    #[test]
    fn texts_are_masked_with_the_secrets_of_the_sessions_root() {
        let project = Project::new();
        let root = &project.context.directory;
        let elsewhere = project.context.home().unwrap();
        let request = json!({"cwd": elsewhere, "root": root, "texts": [VALUE]});

        let reply = project.reply(&PROTOCOL, MESSAGE, request);

        let expected = json!({"notice": "hushgate masked API_KEY", "texts": [MARKER]});
        assert_eq!(reply, expected.to_string());
    }

    #[test]
    fn a_call_is_refused_here_and_a_question_is_left_to_the_hook() {
        let project = Project::new();
        let forbidden = json!({"tool": "Bash", "input": {"command": SENDING}});
        let doubtful = json!({"tool": "Bash", "input": {"command": SENDING_UNBOUND}});

        assert!(says(
            &project.answer(&PROTOCOL, MESSAGE, forbidden)["deny"],
            "AIRTABLE_TOKEN"
        ));
        assert_eq!(project.reply(&PROTOCOL, MESSAGE, doubtful), "{}");
    }

    #[test]
    fn what_cannot_be_checked_is_withheld() {
        let reply = Project::new().answer(&PROTOCOL, MESSAGE, json!({"texts": VALUE}));

        assert!(says(&reply["withheld"], "hushgate withheld this"));
    }
}
