//! Puts values back into a tool call that writes markers, or refuses it.

use std::path::Path;

use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, Error, files};
use hushgate_platform::failure::Failure;
use hushgate_platform::log::{Cause, Name, debug};
use hushgate_redact::marker;
use serde_json::{Value, json};

use super::edit::EditScope;
use super::site::SettingsFile;
use super::{MaskedDocument, Refusal, has_marker, overwrite, patch, shell};
use crate::hook::before::Verdict;
use crate::json;
use crate::tool::{self, Action, Call, Field};

/// Whether a client's calls may be given values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restoring {
    /// They may, because the model does not see a call as the hook rewrote it.
    Possible,
    /// They may not, because the values would be in the conversation from then on.
    Leaks,
}

/// New text for one field of a tool's input. It may hold values.
struct Rewrite {
    field: &'static str,
    text: String,
}

/// Why a call can go ahead neither as it is nor rewritten.
pub(super) enum Stop {
    /// It would lose a value, or move one.
    Refused(Refusal),
    /// It could not be checked.
    Failed(Error),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Returns why a shell command must not run, if it would write markers over real values.
pub fn overwrite_refusal(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let action = Action::Shell {
        command: command.to_owned(),
        directory: String::new(),
    };
    match rewrites(context, &action, &json!({"command": command})) {
        Ok(_) => Ok(None),
        Err(Stop::Refused(refusal)) => {
            debug!(
                "refused a command that writes markers",
                reason = refusal.summary()
            );
            Ok(Some(refusal.message()))
        }
        Err(Stop::Failed(error)) => Err(error.into()),
    }
}

/// Decides whether `call` goes ahead as it is, with values in place of its markers, or not at all.
///
/// The last two are added to the audit log.
pub(crate) fn check(
    context: Context,
    call: &Call,
    restoring: Restoring,
) -> Result<Verdict, Failure> {
    let restored = match rewrites(&context, &call.action, &call.input) {
        Ok(rewrites) if rewrites.is_empty() => return Ok(Verdict::Unchanged),
        Ok(_) if restoring == Restoring::Leaks => Err(Refusal::NotRestorable),
        Ok(rewrites) => Ok(rewritten(&call.input, rewrites)),
        Err(Stop::Refused(refusal)) => Err(refusal),
        Err(Stop::Failed(error)) => return Err(error.into()),
    };

    let masker = tool::inventory(context.clone(), &call.input)?.masker();
    let labels = labels_in(&call.input);
    let keys: Vec<Name> = labels.iter().map(|label| Name(label)).collect();
    let tool = Name(&call.name);

    let (outcome, verdict) = match restored {
        Ok(input) => {
            debug!(
                "put values back under the keys that they had",
                tool = tool,
                keys = keys
            );
            (Outcome::Restored, Verdict::Restored(input))
        }
        Err(refusal) => {
            debug!(
                "refused a write",
                tool = tool,
                keys = keys,
                reason = refusal.summary()
            );
            (
                Outcome::Refused,
                Verdict::Refused(masker.text(&refusal.message())),
            )
        }
    };
    Event::new(&call.name, outcome)
        .with_keys(labels)
        .record(&context, &masker);
    Ok(verdict)
}

/// Lists the label of each marker in `input`.
fn labels_in(input: &Value) -> Vec<String> {
    let mut labels = Vec::new();
    for text in json::strings(input) {
        labels.extend(marker::find(text.as_bytes()).map(|(_, label)| label.to_owned()));
    }
    labels
}

/// Returns `input` with `rewrites` made. An input that is no object is itself the one field.
fn rewritten(input: &Value, rewrites: Vec<Rewrite>) -> Value {
    let mut input = input.clone();
    for Rewrite { field, text } in rewrites {
        if input.is_object() {
            input[field] = text.into();
        } else {
            input = text.into();
        }
    }
    input
}

/// Lists the fields of `input` that need values. There are none if it can go ahead as it is.
fn rewrites(context: &Context, action: &Action, input: &Value) -> Result<Vec<Rewrite>, Stop> {
    let has_markers = json::strings(input).into_iter().any(has_marker);

    let result = match action {
        // Even without markers, an edit can cut into a value, and a command can copy a masked file.
        Action::Edit {
            path,
            old,
            new,
            replaces_all,
        } => {
            let scope = if *replaces_all {
                EditScope::All
            } else {
                EditScope::One
            };
            of_edit(context, path, old, new, scope)
        }
        Action::Shell { command, .. } if shell::may_write_markers(command) => {
            overwrite::check_command(context, command, input).map(|()| Vec::new())
        }
        Action::Write { path, content } if has_markers => of_write(context, path, content),
        Action::Notebook {
            path,
            replaced_cell: Some(cell),
            source,
        } if has_markers => of_notebook(context, path, cell, source),
        Action::Patch(patch) if has_markers => of_patch(context, patch),
        Action::Mcp if has_markers => {
            overwrite::check_other_tool(context, input).map(|()| Vec::new())
        }
        _ => Ok(Vec::new()),
    };

    match result {
        // A source that is broken must not keep the agent from mending it.
        Err(Stop::Failed(error)) if !has_markers => {
            debug!(
                "passed a write without markers that could not be checked",
                cause = Cause(&error)
            );
            Ok(Vec::new())
        }
        result => result,
    }
}

fn of_edit(
    context: &Context,
    path: &str,
    old: &Field,
    new: &Field,
    scope: EditScope,
) -> Result<Vec<Rewrite>, Stop> {
    let Some(document) = open(context, path, with_line_feeds)? else {
        return Ok(Vec::new());
    };
    let Some(edit) = document.edit(&old.text, &new.text, scope)? else {
        return Ok(Vec::new());
    };

    let mut rewrites = rewrite(old, edit.old);
    rewrites.extend(rewrite(new, edit.new));
    Ok(rewrites)
}

fn of_write(context: &Context, path: &str, content: &Field) -> Result<Vec<Rewrite>, Stop> {
    // A value of several lines gets the line ends of the text around it.
    let document = if content.text.contains("\r\n") {
        open(context, path, |text| text)?
    } else {
        open(context, path, with_line_feeds)?
    };
    of_whole_text(document, content)
}

fn of_notebook(
    context: &Context,
    path: &str,
    cell: &str,
    source: &Field,
) -> Result<Vec<Rewrite>, Stop> {
    let document = open(context, path, |notebook| source_of_cell(&notebook, cell))?;
    of_whole_text(document, source)
}

/// Restores `field`, which replaces all of `document`. A file that is new has no values.
fn of_whole_text(document: Option<MaskedDocument>, field: &Field) -> Result<Vec<Rewrite>, Stop> {
    match document {
        Some(document) => Ok(rewrite(field, document.write(&field.text)?)),
        None => Ok(Vec::new()),
    }
}

fn of_patch(context: &Context, patch: &Field) -> Result<Vec<Rewrite>, Stop> {
    let files = patch::files(&patch.text);
    let mut restored = patch.text.clone();

    // Going backwards keeps the ranges of the earlier files valid.
    for file in files.iter().rev().filter(|file| has_marker(file.body)) {
        let document = open(context, file.path, with_line_feeds)?;

        let mut body = None;
        if let Some(document) = document {
            // A second part would meet other lines than those that it is checked against.
            let parts = files
                .iter()
                .filter(|other| other.path == file.path && !other.body.is_empty());
            if document.has_secrets() && (parts.count() > 1 || file.moved_to.is_some()) {
                return Err(Refusal::NotAlone.into());
            }
            body = document.patch(file)?;
        }
        restored.replace_range(file.range.clone(), body.as_deref().unwrap_or(file.body));
    }
    Ok(rewrite(patch, restored))
}

/// Returns the rewrite that gives `field` this `text`, or none if it has that already.
fn rewrite(field: &Field, text: String) -> Vec<Rewrite> {
    if field.text == text {
        return Vec::new();
    }
    vec![Rewrite {
        field: field.name,
        text,
    }]
}

/// Reads the file `name`, if there is one. `part` picks from its text what the call replaces.
fn open(
    context: &Context,
    name: &str,
    part: impl FnOnce(String) -> String,
) -> Result<Option<MaskedDocument>, Stop> {
    let path = context.resolve(&context.directory, Path::new(name));
    let Some(text) = files::read_text(&path)? else {
        debug!("restored nothing, because the file to write does not exist yet");
        return Ok(None);
    };

    let inventory = tool::inventory(context.clone(), &name.into())?;
    let mut document = MaskedDocument::new(&inventory.masker(), part(text));
    if document.has_secrets() {
        document.settings = SettingsFile::of(&inventory, &path);
    }
    Ok(Some(document))
}

/// Returns `text` as clients show and edit it. They restore its line ends when they save.
fn with_line_feeds(text: String) -> String {
    text.replace("\r\n", "\n")
}

/// Returns the source of the cell `id` in `notebook`, or an empty text if it has no such cell.
fn source_of_cell(notebook: &str, id: &str) -> String {
    let notebook: Value = match serde_json::from_str(notebook) {
        Ok(notebook) => notebook,
        Err(error) => {
            debug!(
                "restored nothing into a notebook that is not JSON",
                line = error.line()
            );
            return String::new();
        }
    };
    let Some(cells) = notebook["cells"].as_array() else {
        return String::new();
    };

    // The client numbers cells that have no id.
    let cell = cells
        .iter()
        .find(|cell| cell["id"] == id)
        .or_else(|| cells.get(id.strip_prefix("cell-")?.parse::<usize>().ok()?));
    cell.map(|cell| json::strings(&cell["source"]).concat())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests;
