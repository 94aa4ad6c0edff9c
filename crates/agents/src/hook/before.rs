//! Judges a tool call before it runs: first the guard, and then `restore`.
//!
//! It never approves a call, so the user's permission rules decide as they would have.

use std::path::Path;

use hushgate_inventory::Context;
use hushgate_platform::debug;
use hushgate_platform::failure::Failure;
use hushgate_platform::log::Name;
use hushgate_redact::Masked;
use serde_json::Value;

use crate::guard::tamper::{self, Effect};
use crate::guard::{self, Objection};
use crate::json;
use crate::restore::call::Restoring;
use crate::restore::{self, patch};
use crate::tool::{self, Action, Call, LONGEST_PATH};

/// The words in the name of an MCP tool that say that it takes files away, or writes them.
const REMOVING_VERBS: &[&str] = &["move", "delete", "rename"];
const WRITING_VERBS: &[&str] = &["write", "edit", "create"];

/// How many texts in the input of such a tool are tried as paths.
const MOST_PATHS_TRIED: usize = 64;

/// What is to become of a call.
pub enum Verdict {
    /// It goes on as it is.
    Unchanged,
    /// It goes on with this input, which has real values in place of markers.
    Restored(Value),
    /// A person has to decide, for this reason.
    Question(Masked),
    /// It must not run, for this reason.
    Refused(Masked),
}

/// Whether this hook can put a question to the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    /// It can.
    Possible,
    /// It cannot, so questions become refusals.
    Impossible,
    /// Another hook of the same client asks, so questions are dropped.
    Elsewhere,
}

impl Verdict {
    /// Returns one word for it.
    fn word(&self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Restored(_) => "restored",
            Self::Question(_) => "question",
            Self::Refused(_) => "refused",
        }
    }
}

/// Judges `call`, for a client that keeps a rewritten input from the model.
pub fn check(context: Context, call: &Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Possible).inspect(|verdict| log(call, verdict))
}

/// Judges `call`, for a client that shows the model a call as a hook rewrote it.
///
/// The verdict is never [`Verdict::Restored`]: a call that needs its values is refused.
pub fn check_as_written(context: Context, call: &Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Leaks).inspect(|verdict| log(call, verdict))
}

fn log(call: &Call, verdict: &Verdict) {
    debug!(
        "judged a call",
        tool = call.name_for_log().map(Name),
        action = call.action.word(),
        verdict = verdict.word(),
    );
}

fn judge(
    mut context: Context,
    call: &Call,
    asking: Asking,
    restoring: Restoring,
) -> Result<Verdict, Failure> {
    if let Action::Shell { directory, .. } = &call.action {
        context = tool::moved(context, directory);
    }

    let Some(mut objection) = objection(&context, call)? else {
        return restore::call::check(context, call, restoring);
    };

    if objection.is_question {
        if asking == Asking::Elsewhere {
            debug!("left a question to another hook");
            return restore::call::check(context, call, restoring);
        }

        // A person's consent must not let a call through that would lose a secret.
        let verdict = restore::call::check(context.clone(), call, restoring)?;
        if matches!(verdict, Verdict::Refused(_)) {
            return Ok(verdict);
        }

        if asking == Asking::Possible {
            return Ok(Verdict::Question(objection.record(&context, &call.name)));
        }
        debug!("made a refusal of a question that this hook cannot ask");
        objection.is_question = false;
    }
    Ok(Verdict::Refused(objection.record(&context, &call.name)))
}

/// Puts `call` to the part of the guard that knows its kind.
fn objection(context: &Context, call: &Call) -> Result<Option<Objection>, Failure> {
    let objection = match &call.action {
        Action::Shell { command, .. } => guard::command(context, command)?,
        Action::Edit { path, old, new, .. } => {
            tamper::in_edit(context, Path::new(path), Some(&old.text), &new.text)
        }
        Action::Write { path, content } => {
            tamper::in_edit(context, Path::new(path), None, &content.text)
        }
        Action::Delete { path } => tamper::in_other_tool(context, Path::new(path), Effect::Removes),
        Action::Patch(patch) => {
            let files = patch::files(&patch.text);
            files.iter().find_map(|file| in_patched_file(context, file))
        }
        Action::Web { url } => guard::outgoing(context, &call.name, &call.input, url.as_deref())?,
        Action::Mcp => in_mcp_tool(context, call)?,
        Action::Notebook { .. } | Action::Search(_) | Action::Other => None,
    };
    Ok(objection)
}

fn in_patched_file(context: &Context, file: &patch::File) -> Option<Objection> {
    let path = Path::new(file.path);
    if let Some(target) = file.moved_to
        && let Some(objection) = tamper::in_move(context, path, Path::new(target), file.body)
    {
        return Some(objection);
    }
    tamper::in_edit(context, path, file.removed().as_deref(), &file.added())
}

fn in_mcp_tool(context: &Context, call: &Call) -> Result<Option<Objection>, Failure> {
    let Call { name, input, .. } = call;
    if name.ends_with("api_call") && name.contains("hushgate") {
        return Ok(guard::api_call(context, input)?);
    }

    match in_file_tool(context, name, input) {
        Some(refusal) if !refusal.is_question => Ok(Some(refusal)),
        question => Ok(guard::outgoing(context, name, input, None)?.or(question)),
    }
}

/// Takes each text in the input of an MCP tool for a path, if its name says that it changes files.
fn in_file_tool(context: &Context, name: &str, input: &Value) -> Option<Objection> {
    let texts = json::strings(input);
    let effect = if REMOVING_VERBS.iter().any(|verb| name.contains(verb)) {
        Effect::Removes
    } else if WRITING_VERBS.iter().any(|verb| name.contains(verb)) {
        Effect::Writes(&texts)
    } else {
        return None;
    };

    let paths = texts.iter().filter(|text| may_be_whole_path(text));
    paths
        .take(MOST_PATHS_TRIED)
        .find_map(|path| tamper::in_other_tool(context, Path::new(path), effect))
}

/// Returns whether `text` may be the path of the file that an MCP tool changes.
///
/// Such a tool is told a whole path. `/` or `.` is more likely a route, or a place to move
/// something to.
fn may_be_whole_path(text: &str) -> bool {
    text.len() < LONGEST_PATH && text.contains(char::is_alphabetic) && !text.contains('\n')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, SENDING, SENDING_UNBOUND, VALUE, document};
    use crate::tool::ToolKind;

    fn call(name: &str, kind: ToolKind, input: Value) -> Call {
        Call::parse(name, kind, document(input).root()).unwrap()
    }

    fn verdict(project: &Project, call: &Call, asking: Asking) -> &'static str {
        check(project.context.clone(), call, asking).unwrap().word()
    }

    #[test]
    fn only_a_question_depends_on_who_can_ask() {
        let project = Project::new();
        let doubtful = call("Bash", ToolKind::BASH, json!({"command": SENDING_UNBOUND}));
        let forbidden = call("Bash", ToolKind::BASH, json!({"command": SENDING}));

        for (asking, expected) in [
            (Asking::Possible, "question"),
            (Asking::Impossible, "refused"),
            (Asking::Elsewhere, "unchanged"),
        ] {
            assert_eq!(verdict(&project, &doubtful, asking), expected);
            assert_eq!(verdict(&project, &forbidden, asking), "refused");
        }
    }

    #[test]
    fn no_question_is_asked_about_a_command_that_would_lose_a_secret() {
        let project = Project::new();
        let command = format!("{SENDING_UNBOUND}; echo 'API_KEY={MARKER}' > .env");
        let call = call("Bash", ToolKind::BASH, json!({"command": command}));

        assert_eq!(verdict(&project, &call, Asking::Possible), "refused");
        assert_eq!(verdict(&project, &call, Asking::Elsewhere), "refused");
    }

    #[test]
    fn a_value_is_restored_only_where_the_model_does_not_see_the_call() {
        let project = Project::new();
        project.write("notes.txt", &format!("key {VALUE}\n"));
        let kind = ToolKind::Write {
            path: "path",
            content: "content",
        };
        let content = format!("key {MARKER}\nmore\n");
        let call = call(
            "Write",
            kind,
            json!({"path": "notes.txt", "content": content}),
        );

        let hidden = check(project.context.clone(), &call, Asking::Possible).unwrap();
        let shown = check_as_written(project.context.clone(), &call, Asking::Possible).unwrap();

        let expected = format!("key {VALUE}\nmore\n");
        assert!(matches!(hidden, Verdict::Restored(input) if input["content"] == expected));
        assert!(matches!(shown, Verdict::Refused(reason) if !reason.contains(VALUE)));
    }

    #[test]
    fn an_mcp_tool_is_taken_to_change_a_file_only_if_its_name_says_so() {
        let project = Project::new();
        let config = project.write("../home/.config/hushgate/config.toml", "");

        for (name, is_stopped) in [("delete_file", true), ("write_file", true), ("read", false)] {
            let call = call(name, ToolKind::Mcp, json!({"path": config}));

            let verdict = verdict(&project, &call, Asking::Impossible);

            assert_eq!(verdict == "refused", is_stopped, "{name}");
        }
    }
}
