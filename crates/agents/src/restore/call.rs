//! Puts values back into a tool call that writes markers, or refuses it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, files, is_source};
use hushgate_platform::failure::Failure;
use hushgate_redact::marker;
use serde_json::Value;

use crate::hook::before::Verdict;
use crate::json;
use crate::restore::{Document, Edit, Refusal, has_marker, patch, shell};
use crate::tool::{Action, Call, Field, inventory};

type Fields = Vec<(&'static str, String)>;
type Judged<T = Fields> = Result<Result<T, Refusal>, Failure>;

/// Why a shell command must not run, if it would write markers over real values.
pub fn overwrite_refusal(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let action = Action::Shell {
        command: command.to_owned(),
        directory: String::new(),
    };
    let judged = judge(
        context.clone(),
        &action,
        &serde_json::json!({"command": command}),
    )?;
    Ok(judged.err().map(|refusal| reason(&refusal)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restoring {
    Possible,
    /// The values would be in the conversation from then on.
    Leaks,
}

pub fn check(
    context: Context,
    Call {
        name,
        action,
        input,
    }: &Call,
    restoring: Restoring,
) -> Result<Verdict, Failure> {
    let judged = match judge(context.clone(), action, input)? {
        Ok(None) => return Ok(Verdict::Unchanged),
        Ok(Some(_)) if restoring == Restoring::Leaks => Err(Refusal::NotRestorable),
        Ok(Some(restored)) => Ok(restored),
        Err(refusal) => Err(refusal),
    };
    let outcome = if judged.is_ok() {
        Outcome::Restored
    } else {
        Outcome::Refused
    };
    let masker = inventory(context.clone(), input)?.masker();
    let labels = json::strings(input)
        .into_iter()
        .flat_map(|text| marker::find(text.as_bytes()));
    Event::new(name, outcome)
        .with_keys(labels.map(|(_, label)| label.to_owned()))
        .record(&context, &masker);
    Ok(judged.map_or_else(
        |refusal| Verdict::Refused(masker.text(&reason(&refusal))),
        Verdict::Restored,
    ))
}

/// The input with its values, if it needs any.
fn judge(context: Context, action: &Action, input: &Value) -> Judged<Option<Value>> {
    let has_markers = json::strings(input).into_iter().any(has_marker);
    let outcome = match action {
        Action::Edit {
            path,
            old,
            new,
            replaces_all,
        } => with_document(context, path, with_line_feeds, |document| {
            let edit = document.edit(&old.text, &new.text, *replaces_all)?;
            Ok(edit
                .into_iter()
                .flat_map(|edit: Edit| [changed(old, edit.old), changed(new, edit.new)])
                .flatten()
                .collect())
        }),
        Action::Write { path, content } if has_markers => write(context, path, content),
        Action::Notebook {
            path,
            replaced_cell: Some(cell),
            source,
        } if has_markers => notebook(context, path, cell, source),
        Action::Patch(patch) if has_markers => patched(&context, patch),
        Action::Shell { command: line, .. } if shell::may_write_markers(line) => {
            command(context, line, input)
        }
        Action::Mcp if has_markers => other_tool(context, input),
        _ => return Ok(Ok(None)),
    };
    let fields = match outcome {
        // A source that is broken must not keep the agent from mending it.
        Err(_) if !has_markers => return Ok(Ok(None)),
        outcome => outcome?,
    };
    Ok(match fields {
        Err(refusal) => Err(refusal),
        Ok(fields) if fields.is_empty() => Ok(None),
        Ok(fields) => {
            let mut input = input.clone();
            for (key, value) in fields {
                *(if input.is_object() {
                    &mut input[key]
                } else {
                    &mut input
                }) = value.into();
            }
            Ok(Some(input))
        }
    })
}

/// Returns the field's name with `text`, unless the field has that already.
fn changed(field: &Field, text: String) -> Fields {
    if field.text == text {
        Vec::new()
    } else {
        vec![(field.name, text)]
    }
}

fn reason(refusal: &Refusal) -> String {
    format!("hushgate refused this, so that no secret is lost: {refusal}.")
}

/// Runs `work` on the file `name`, or on the `part` of it that the call replaces.
fn with_document<T: Default>(
    context: Context,
    name: &str,
    part: impl FnOnce(String) -> String,
    work: impl FnOnce(Document) -> Result<T, Refusal>,
) -> Judged<T> {
    let path = context.resolve(&context.directory, Path::new(name));
    let Some(original) = files::read_text(&path)? else {
        return Ok(Ok(T::default()));
    };
    let masker = inventory(context, &name.into())?.masker();
    Ok(work(Document::new(&masker, part(original))))
}

/// Clients show and edit a file with line feeds alone, and restore its line ends when they save.
fn with_line_feeds(text: String) -> String {
    text.replace("\r\n", "\n")
}

fn write(context: Context, name: &str, field: &Field) -> Judged {
    let content = &field.text;
    let alike = |original| {
        if content.contains("\r\n") {
            original
        } else {
            with_line_feeds(original)
        }
    };
    with_document(context, name, alike, |document| {
        Ok(changed(field, document.write(content)?))
    })
}

fn patched(context: &Context, patch: &Field) -> Judged {
    let (mut restored, files) = (patch.text.clone(), patch::files(&patch.text));
    for file in files.iter().rev().filter(|file| has_marker(file.body)) {
        // The second part would meet other lines than those that it is checked against.
        let is_named_again = files
            .iter()
            .filter(|other| other.path == file.path && !other.body.is_empty())
            .count()
            > 1;
        let body = with_document(context.clone(), file.path, with_line_feeds, |document| {
            if document.has_secrets() && (is_named_again || file.moved_to.is_some()) {
                return Err(Refusal::NotAlone);
            }
            document.patch(file)
        });
        match body? {
            Ok(body) => {
                restored.replace_range(file.range.clone(), body.as_deref().unwrap_or(file.body))
            }
            Err(refusal) => return Ok(Err(refusal)),
        }
    }
    Ok(Ok(changed(patch, restored)))
}

fn notebook(context: Context, path: &str, id: &str, source: &Field) -> Judged {
    let cell_source = |notebook: String| {
        let notebook: Value = serde_json::from_str(&notebook).unwrap_or_default();
        let cells = notebook["cells"]
            .as_array()
            .map(Vec::as_slice)
            .unwrap_or_default();
        // The client numbers cells that have no id.
        let by_number = || cells.get(id.strip_prefix("cell-")?.parse::<usize>().ok()?);
        let cell = cells
            .iter()
            .find(|cell| cell["id"] == id)
            .or_else(by_number);
        cell.map(|cell| json::strings(&cell["source"]).concat())
            .unwrap_or_default()
    };
    with_document(context, path, cell_source, |document| {
        Ok(changed(source, document.write(&source.text)?))
    })
}

fn command(context: Context, command: &str, input: &Value) -> Judged {
    let shell::Transfers {
        targets,
        origins,
        is_masked,
    } = shell::transfers(&context, command);
    if targets.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let mut texts: Vec<String> = origins
        .iter()
        .filter_map(|origin| files::read_text(origin).ok()?)
        .collect();
    if is_masked {
        let masker = inventory(context.clone(), input)?.masker();
        texts = texts
            .iter()
            .map(|text| masker.text(text).to_string())
            .collect();
    }
    // sed and printf want the brackets escaped.
    texts.push(command.replace('\\', ""));
    texts.retain(|text| has_marker(text));
    refuse_overwrite(context, &targets, &texts.concat())
}

/// What an MCP tool does with a path is unknown, so nothing is restored for it.
fn other_tool(context: Context, input: &Value) -> Judged {
    let strings = json::strings(input);
    let paths = strings
        .iter()
        .map(|word| context.resolve(&context.directory, Path::new(word)));
    let targets = paths.filter(|path| path.is_file()).collect();
    refuse_overwrite(context, &targets, &strings.concat())
}

fn refuse_overwrite(context: Context, targets: &BTreeSet<PathBuf>, written: &str) -> Judged {
    if written.is_empty() || targets.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let mut inventory = inventory(context, &Value::Null)?;
    targets
        .iter()
        .try_for_each(|target| inventory.add_path(target))?;
    let masker = inventory.masker();
    let refusal = targets.iter().find_map(|target| {
        let document = Document::new(&masker, files::read_text(target).ok()??);
        // In an env file a marker is never prose, and may be from before a key was renamed.
        let any = || {
            marker::find(written.as_bytes())
                .next()
                .filter(|_| is_source(target) && document.has_secrets())
        };
        let label = document
            .held_label(written)
            .or_else(|| Some(any()?.1))?
            .to_owned();
        Some(Refusal::Overwrite {
            label,
            file: inventory.context().shorten(target),
        })
    });
    Ok(refusal.map_or(Ok(Vec::new()), Err))
}
