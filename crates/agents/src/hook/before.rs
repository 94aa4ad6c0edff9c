//! Looks at a tool call before it runs. It never approves one, so the user's permission rules decide as they would have.

use std::path::Path;

use hushgate_exec::failure::Failure;
use hushgate_redact::Masked;
use hushgate_sources::Context;
use serde_json::Value;

use crate::guard::{self, Objection, own};
use crate::json;
use crate::restore::call::Restoring;
use crate::restore::{self, patch};
use crate::tool::{self, Call, Kind, text};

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

pub fn check(context: Context, call: Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Possible)
}

/// For a client that shows the model a call as a hook rewrote it. The verdict is never [`Verdict::Restored`].
pub fn check_as_written(context: Context, call: Call, asking: Asking) -> Result<Verdict, Failure> {
    judge(context, call, asking, Restoring::Leaks)
}

fn judge(context: Context, call: Call, asking: Asking, restoring: Restoring) -> Result<Verdict, Failure> {
    // hushgate's own tool runs a command that the client's shell hooks never see.
    let call = if call.name.ends_with("run_with_env") {
        Call { kind: Kind::Shell { command: "command", directory: "project_dir" }, ..call }
    } else {
        call
    };
    let context = match call.kind {
        Kind::Shell { directory, .. } => tool::moved(context, text(call.input, directory)),
        _ => context,
    };
    let objection = objection(&context, call)?.filter(|found| !found.is_question || asking != Asking::Elsewhere);
    let Some(mut objection) = objection else { return restore::call::check(context, call, restoring) };
    if objection.is_question
        && let refusal @ Verdict::Refused(_) = restore::call::check(context.clone(), call, restoring)?
    {
        return Ok(refusal);
    }
    objection.is_question &= asking == Asking::Possible;
    let verdict = if objection.is_question { Verdict::Question } else { Verdict::Refused };
    Ok(verdict(objection.record(&context, call.name)))
}

fn objection(context: &Context, Call { name, kind, input }: Call) -> Result<Option<Objection>, Failure> {
    let path = |key| Path::new(text(input, key));
    Ok(match kind {
        Kind::Shell { command, .. } => guard::command(context, text(input, command))?,
        Kind::Edit { path: key, old, new, .. } => {
            own::in_edit(context, path(key), Some(text(input, old)), text(input, new))
        }
        Kind::Write { path: key, content } => own::in_edit(context, path(key), None, text(input, content)),
        Kind::Patch { text: key } => patch::files(patch::text(input, key)).iter().find_map(|file| {
            let moved = file
                .moved_to
                .and_then(|target| own::in_move(context, Path::new(file.path), Path::new(target), file.body));
            moved.or_else(|| own::in_edit(context, Path::new(file.path), file.removed().as_deref(), &file.added()))
        }),
        Kind::Web => guard::outgoing(context, name, input, input["url"].as_str())?,
        Kind::Mcp if name.ends_with("api_call") && name.contains("hushgate") => guard::api_call(context, input)?,
        Kind::Mcp => {
            let has_verb = |verbs: &[&str]| verbs.iter().any(|verb| name.contains(verb));
            let removes = has_verb(&["move", "delete", "rename"]);
            let writes = removes || has_verb(&["write", "edit", "create"]);
            let texts = json::strings(input);
            let paths = texts.iter().filter(|word| writes && !word.is_empty() && !word.contains('\n')).take(64);
            let changed = paths.map(Path::new).find_map(|path| own::in_other_tool(context, path, removes, &texts));
            changed.map_or_else(|| guard::outgoing(context, name, input, None), |found| Ok(Some(found)))?
        }
        Kind::Notebook | Kind::Other => None,
    })
}
