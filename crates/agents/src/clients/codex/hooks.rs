//! Codex's payloads, and the replies to them.

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use serde_json::{Map, Value};

use super::{NAME, rules};
use crate::clients::saved_markers;
use crate::hook::before::{self, Asking, Verdict};
use crate::hook::deadline::DEADLINE;
use crate::hook::payload::{Json, field};
use crate::hook::reply::{Part, shapes};
use crate::hook::{
    Answer, Event, HookProtocol, Reply, Request, Text, ToolResult, after, notice, prompt, wrapper,
};
use crate::tool::{Action, Call, ToolKind};

/// The events that hushgate has a hook for.
pub const EVENTS: [&str; 4] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
];

/// How `hook codex EVENT` talks to the client.
pub const PROTOCOL: HookProtocol = HookProtocol {
    client: NAME,
    events: &EVENTS,
    usual_event: |_| "PostToolUse",
    is_foreign: |_| false,
    parse,
    respond,
    withhold,
    deadline: DEADLINE,
};

fn parse<'p>(event: &str, payload: Json<'p>) -> Result<Event<'p>, Failure> {
    match event {
        "SessionStart" => Ok(Event::Start),
        "UserPromptSubmit" => Ok(Event::Prompt(field::string(payload, "prompt")?)),
        "PreToolUse" => {
            let tool = field::string(payload, "tool_name")?;
            let input = payload.get("tool_input");
            Ok(Event::Before(Call::parse(&tool, tool_kind(&tool), input)?))
        }
        "PostToolUse" => {
            let tool = field::optional_string(payload, "tool_name")?;
            let content = field::result(payload, "tool_response")?;
            let input = payload.get("tool_input");
            Ok(Event::After(ToolResult::new(
                &tool,
                tool_kind(&tool),
                input,
                content,
            )))
        }
        _ => Ok(Event::Ignored),
    }
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "Bash" => ToolKind::BASH,
        "apply_patch" => ToolKind::Patch { text: "command" },
        _ if tool.starts_with("mcp__") => ToolKind::Mcp,
        _ if tool.starts_with("web") => ToolKind::Web,
        _ => ToolKind::Other,
    }
}

fn respond(context: Context, request: Request) -> Answer {
    match &request.event {
        // A resumed conversation has been told already.
        Event::Start if request.payload.get("source").is("resume") => Ok(None),
        Event::Start => {
            let notice = notice::for_model(&context);
            Ok(Some(shapes::added_context(request.name, notice)))
        }
        Event::Prompt(text) => Ok(prompt::refusal(context, text)?.map(block)),
        Event::Before(call) => respond_to_call(&context, call),
        Event::After(result) => {
            let note = saved_markers::note(&context, result);
            let checked = after::mask(context, result, &request.session("session_id"))?;
            let reply = match checked.masked {
                Some(masked) => block(Text::of_result(&masked)),
                None => Reply::new(),
            };
            let for_model = note.map(|note| {
                Reply::new()
                    .with("hookEventName", request.name)
                    .with("additionalContext", note)
            });
            Ok(reply
                .with_some("hookSpecificOutput", for_model)
                .with_some(shapes::MESSAGE, checked.message)
                .unless_empty())
        }
        Event::Reading { .. } | Event::Ignored => Ok(None),
    }
}

fn respond_to_call(context: &Context, call: &Call) -> Answer {
    match before::check(context.clone(), call, Asking::Impossible)? {
        Verdict::Refused(reason) | Verdict::Question(reason) => Ok(Some(shapes::deny_call(reason))),
        Verdict::Restored(input) => Ok(Some(rewrite(Part::restored_input(input)))),
        Verdict::Unchanged => {
            if let Action::Shell { command, .. } = &call.action
                && call.name == "Bash"
                && let Some(wrapped) = wrap(context, command)?
            {
                return Ok(Some(rewrite(Part::wrapped_command(Map::new(), wrapped))));
            }
            Ok(None)
        }
    }
}

/// Puts `command` into the wrapper, unless it has to stay as it is.
///
/// The command follows its wrapper as a line that never runs. Codex still reads that line, so its
/// own checks for dangerous commands, and rules that hushgate cannot see, judge it as before.
fn wrap(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let mut words = wrapper::words(context, NAME, command)?;
    words.insert(0, "exec".to_owned());

    let reason = if command.contains("apply_patch") {
        "Codex carries out a patch in a command itself"
    } else if !wrapper::fits(command) {
        "it is blank or too long"
    } else if rules::may_apply(context, command, &words) {
        "a rule may be about it"
    } else {
        debug!("wrapped a command");
        return Ok(Some(format!("{}\n{command}", wrapper::line(&words))));
    };
    debug!("left a command unwrapped", reason = reason);
    Ok(None)
}

fn withhold(event: &str, _outline: &Value, failure: &Failure) -> Reply {
    match event {
        "PreToolUse" => shapes::deny_call(notice::stopped_call(failure)),
        "PostToolUse" | "UserPromptSubmit" => block(Text::failure_notice(failure)),
        _ => shapes::message(notice::failed(failure)),
    }
}

/// Makes the reply that gives a tool another input.
///
/// Codex takes one only with "allow", and then applies its rules and its sandbox to that input.
fn rewrite(input: Part) -> Reply {
    let fields = Reply::new()
        .with("permissionDecision", "allow")
        .with("updatedInput", input);
    shapes::specific("PreToolUse", fields)
}

/// Makes the reply that stops a prompt, or puts `reason` in the place of a result.
fn block(reason: Text) -> Reply {
    Reply::new()
        .with("decision", "block")
        .with("reason", reason)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING_UNBOUND, VALUE, parsed, says};

    fn before(project: &Project, tool: &str, command: &str) -> Value {
        let payload = json!({"tool_name": tool, "tool_input": {"command": command}});
        project.answer(&PROTOCOL, "PreToolUse", payload)["hookSpecificOutput"].clone()
    }

    #[test]
    fn each_tool_is_told_by_its_name() {
        for (tool, action) in [
            ("Bash", "shell"),
            ("apply_patch", "patch"),
            ("mcp__files__read", "mcp"),
            ("web_search", "web"),
            ("view_image", "other"),
        ] {
            let payload = json!({"tool_name": tool, "tool_input": {"command": "ls"}});

            assert_eq!(
                parsed(&PROTOCOL, "PreToolUse", payload),
                format!("before {tool} {action}")
            );
        }
    }

    #[test]
    fn a_missing_or_renamed_field_is_a_failure() {
        let renamed = json!({"tool_name": "Bash", "tool_input": {"cmd": "ls"}});

        for (event, payload, expected) in [
            ("UserPromptSubmit", json!({"prompt": ["a"]}), "lacks prompt"),
            ("PreToolUse", json!({}), "lacks tool_name"),
            ("PreToolUse", renamed, "lacks command"),
            (
                "PostToolUse",
                json!({"tool_result": "a"}),
                "lacks tool_response",
            ),
            (
                "PostToolUse",
                json!({"tool_response": "a"}),
                r#"after  "a""#,
            ),
            ("Stop", json!({}), "ignored"),
        ] {
            assert_eq!(parsed(&PROTOCOL, event, payload), expected);
        }
    }

    #[test]
    fn a_command_is_wrapped_and_follows_its_wrapper() {
        let reply = before(&Project::new(), "Bash", "echo a");

        let wrapped = reply["updatedInput"]["command"].as_str().unwrap();
        assert!(wrapped.starts_with("exec "));
        assert!(wrapped.ends_with(" hook codex shell 'echo a'\necho a"));
        assert_eq!(reply["permissionDecision"], "allow");
    }

    #[test]
    fn a_command_that_codex_must_see_as_written_is_not_wrapped() {
        let project = Project::new();
        project.write(
            ".codex/rules/a.rules",
            "prefix_rule(pattern = ['git', 'push'])",
        );

        assert!(before(&project, "Bash", "git push").is_null());
        assert!(before(&project, "Bash", "apply_patch <<E\nE").is_null());
        assert!(before(&project, "mcp__hushgate__run_with_env", "ls").is_null());
        assert!(!before(&project, "Bash", "git status").is_null());
    }

    #[test]
    fn a_question_becomes_a_refusal() {
        let reply = before(&Project::new(), "Bash", SENDING_UNBOUND);

        assert_eq!(reply["permissionDecision"], "deny");
        assert!(reply["updatedInput"].is_null());
    }

    #[test]
    fn a_result_or_a_prompt_with_a_secret_is_blocked() {
        let project = Project::new();

        let result = project.answer(&PROTOCOL, "PostToolUse", json!({"tool_response": VALUE}));
        let prompt = project.answer(&PROTOCOL, "UserPromptSubmit", json!({"prompt": VALUE}));

        assert_eq!(result["decision"], "block");
        assert!(says(&result["reason"], MARKER));
        assert_eq!(result["systemMessage"], "hushgate masked API_KEY");
        assert_eq!(prompt["decision"], "block");
        assert!(!format!("{result}{prompt}").contains(VALUE));
    }

    #[test]
    fn the_model_is_told_of_markers_unless_the_conversation_is_resumed() {
        let project = Project::new();

        let new = project.answer(&PROTOCOL, "SessionStart", json!({"source": "startup"}));
        let resumed = project.answer(&PROTOCOL, "SessionStart", json!({"source": "resume"}));

        assert!(says(
            &new["hookSpecificOutput"]["additionalContext"],
            "[REDACTED:NAME]"
        ));
        assert!(resumed.is_null());
    }

    #[test]
    fn what_cannot_be_checked_is_denied_or_blocked() {
        let project = Project::new();

        for (event, pointer, expected) in [
            (
                "PreToolUse",
                "/hookSpecificOutput/permissionDecision",
                "deny",
            ),
            ("PostToolUse", "/decision", "block"),
            ("UserPromptSubmit", "/decision", "block"),
        ] {
            let reply = project.answer(&PROTOCOL, event, json!({}));

            assert_eq!(reply.pointer(pointer).unwrap(), expected);
        }
    }
}
