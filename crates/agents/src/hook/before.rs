//! Looks at a tool call before it runs. It never approves one, so the user's permission rules decide as they would have.

use std::path::Path;

use hushgate_inventory::Context;
use hushgate_platform::failure::Failure;
use hushgate_redact::Masked;
use serde_json::Value;

use crate::guard::tamper::{self, Effect};
use crate::guard::{self, Objection};
use crate::json;
use crate::restore::call::Restoring;
use crate::restore::{self, patch};
use crate::tool::{self, Action, Call, LONGEST_PATH};

pub enum Verdict {
    Unchanged,
    /// The tool's input, with values in place of markers.
    Restored(Value),
    /// For a person to decide.
    Question(Masked),
    Refused(Masked),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    Possible,
    /// Questions become refusals.
    Impossible,
    /// Another hook of the same client asks.
    Elsewhere,
}

pub fn check(context: Context, call: &Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Possible)
}

/// For a client that shows the model a call as a hook rewrote it. The verdict is never [`Verdict::Restored`].
pub fn check_as_written(context: Context, call: &Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Leaks)
}

fn judge(
    context: Context,
    call: &Call,
    asking: Asking,
    restoring: Restoring,
) -> Result<Verdict, Failure> {
    let context = match &call.action {
        Action::Shell { directory, .. } => tool::moved(context, directory),
        _ => context,
    };
    let objection = objection(&context, call)?
        .filter(|found| !found.is_question || asking != Asking::Elsewhere);
    let Some(mut objection) = objection else {
        return restore::call::check(context, call, restoring);
    };
    if objection.is_question
        && let refusal @ Verdict::Refused(_) =
            restore::call::check(context.clone(), call, restoring)?
    {
        return Ok(refusal);
    }
    objection.is_question &= asking == Asking::Possible;
    let verdict = if objection.is_question {
        Verdict::Question
    } else {
        Verdict::Refused
    };
    Ok(verdict(objection.record(&context, &call.name)))
}

fn objection(
    context: &Context,
    Call {
        name,
        action,
        input,
    }: &Call,
) -> Result<Option<Objection>, Failure> {
    Ok(match action {
        Action::Shell { command, .. } => guard::command(context, command)?,
        Action::Edit { path, old, new, .. } => {
            tamper::in_edit(context, Path::new(path), Some(&old.text), &new.text)
        }
        Action::Write { path, content } => {
            tamper::in_edit(context, Path::new(path), None, &content.text)
        }
        Action::Delete { path } => tamper::in_other_tool(context, Path::new(path), Effect::Removes),
        Action::Patch(patch) => patch::files(&patch.text)
            .iter()
            .find_map(|file| in_patch(context, file)),
        Action::Web { url } => guard::outgoing(context, name, input, url.as_deref())?,
        Action::Mcp if name.ends_with("api_call") && name.contains("hushgate") => {
            guard::api_call(context, input)?
        }
        Action::Mcp => match in_file_tool(context, name, input) {
            Some(refusal) if !refusal.is_question => Some(refusal),
            question => guard::outgoing(context, name, input, None)?.or(question),
        },
        Action::Notebook { .. } | Action::Search(_) | Action::Other => None,
    })
}

fn in_patch(context: &Context, file: &patch::File) -> Option<Objection> {
    let path = Path::new(file.path);
    let moved = file
        .moved_to
        .and_then(|target| tamper::in_move(context, path, Path::new(target), file.body));
    moved.or_else(|| tamper::in_edit(context, path, file.removed().as_deref(), &file.added()))
}

/// Takes each text in the input of an MCP tool for a path, if the tool's name says that it changes files.
fn in_file_tool(context: &Context, name: &str, input: &Value) -> Option<Objection> {
    let has_verb = |verbs: &[&str]| verbs.iter().any(|verb| name.contains(verb));
    let texts = json::strings(input);
    let effect = if has_verb(&["move", "delete", "rename"]) {
        Effect::Removes
    } else if has_verb(&["write", "edit", "create"]) {
        Effect::Writes(&texts)
    } else {
        return None;
    };
    // Such a tool is told a whole path, and `/` or `.` is more likely a route or a place to move something to.
    let is_path = |text: &&&str| {
        text.len() < LONGEST_PATH && text.contains(char::is_alphabetic) && !text.contains('\n')
    };
    texts
        .iter()
        .filter(is_path)
        .take(64)
        .find_map(|path| tamper::in_other_tool(context, Path::new(path), effect))
}
