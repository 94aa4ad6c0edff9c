//! Looks at a tool call that may write, before it runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_exec::failure::Failure;
use hushgate_redact::marker;
use hushgate_sources::audit::{Event, Outcome};
use hushgate_sources::{Context, is_source};
use serde_json::Value;

use super::{inventory, text};
use crate::json;
use crate::restore::{self, Document, Edit, Refusal, has_marker, shell};

pub const HOLDS_SECRETS: &str = "hushgate put this file's secrets back into the edit, so a person has to judge it";

pub enum Verdict {
    Unchanged,
    /// The tool's input, with values in place of markers.
    Restored(Value),
    Refused(String),
}

type Fields = Vec<(&'static str, String)>;

/// Why a shell command must not run, if it would write markers over real values.
pub fn overwrite_refusal(context: &Context, command: &str) -> Result<Option<String>, Failure> {
    let verdict = judge(context.clone(), "Bash", &serde_json::json!({"command": command}))?;
    Ok(if let Verdict::Refused(reason) = verdict { Some(reason) } else { None })
}

pub fn check(context: Context, tool: &str, input: &Value) -> Result<Verdict, Failure> {
    let verdict = judge(context.clone(), tool, input)?;
    let outcome = match verdict {
        Verdict::Unchanged => return Ok(verdict),
        Verdict::Restored(_) => Outcome::Restored,
        Verdict::Refused(_) => Outcome::Refused,
    };
    let masker = inventory(context.clone(), input, &Value::Null)?.masker();
    let labels = json::strings(input).into_iter().flat_map(|text| marker::find(text.as_bytes()));
    Event::new(tool, outcome).with_keys(labels.map(|(_, label)| label.to_owned())).record(&context, &masker);
    Ok(verdict)
}

fn judge(context: Context, tool: &str, input: &Value) -> Result<Verdict, Failure> {
    let has_markers = json::strings(input).into_iter().any(has_marker);
    let outcome = match tool {
        "Edit" => edit(context, input),
        "Write" if has_markers => write(context, input),
        "NotebookEdit" if has_markers => notebook(context, input),
        "Bash" if shell::may_write_markers(text(input, "command")) => command(context, input),
        _ if has_markers && tool.starts_with("mcp__") => other_tool(context, input),
        _ => return Ok(Verdict::Unchanged),
    };
    let fields = match outcome {
        // A broken config must not keep the agent from mending it.
        Err(_) if !has_markers => return Ok(Verdict::Unchanged),
        outcome => outcome?,
    };
    Ok(match fields {
        Err(refusal) => Verdict::Refused(format!("hushgate refused this, so that no secret is lost: {refusal}.")),
        Ok(fields) if fields.iter().all(|(key, value)| input[key] == *value) => Verdict::Unchanged,
        Ok(fields) => {
            let mut input = input.clone();
            fields.into_iter().for_each(|(key, value)| input[key] = value.into());
            Verdict::Restored(input)
        }
    })
}

/// Runs `work` on the file that `input[key]` names, or on the `part` of it that the call replaces.
fn with_document(
    context: Context,
    input: &Value,
    key: &str,
    part: impl FnOnce(String) -> String,
    work: impl FnOnce(Document) -> Result<Fields, Refusal>,
) -> Result<Result<Fields, Refusal>, Failure> {
    let path = context.resolve(&context.directory, Path::new(text(input, key)));
    let Some(original) = restore::read_text(&path)? else { return Ok(Ok(Vec::new())) };
    let masker = inventory(context, &input[key], &Value::Null)?.masker();
    Ok(work(Document::new(&masker, part(original))))
}

/// The client shows and edits a file with line feeds alone, and restores its line ends when it saves.
fn with_line_feeds(text: String) -> String {
    text.replace("\r\n", "\n")
}

fn edit(context: Context, input: &Value) -> Result<Result<Fields, Refusal>, Failure> {
    with_document(context, input, "file_path", with_line_feeds, |document| {
        let edit = document.edit(text(input, "old_string"), text(input, "new_string"), input["replace_all"] == true)?;
        Ok(edit.map(|Edit { old, new }| vec![("old_string", old), ("new_string", new)]).unwrap_or_default())
    })
}

fn write(context: Context, input: &Value) -> Result<Result<Fields, Refusal>, Failure> {
    let content = text(input, "content");
    let alike = |original| if content.contains("\r\n") { original } else { with_line_feeds(original) };
    with_document(context, input, "file_path", alike, |document| Ok(vec![("content", document.write(content)?)]))
}

fn notebook(context: Context, input: &Value) -> Result<Result<Fields, Refusal>, Failure> {
    if !matches!(text(input, "edit_mode"), "" | "replace") {
        return Ok(Ok(Vec::new()));
    }
    let cell_source = |notebook: String| {
        let (notebook, id): (Value, _) = (serde_json::from_str(&notebook).unwrap_or_default(), text(input, "cell_id"));
        let cells = notebook["cells"].as_array().map(Vec::as_slice).unwrap_or_default();
        // The client numbers cells that have no id.
        let by_number = || cells.get(id.strip_prefix("cell-")?.parse::<usize>().ok()?);
        let cell = cells.iter().find(|cell| cell["id"] == id).or_else(by_number);
        cell.map(|cell| json::strings(&cell["source"]).concat()).unwrap_or_default()
    };
    with_document(context, input, "notebook_path", cell_source, |document| {
        Ok(vec![("new_source", document.write(text(input, "new_source"))?)])
    })
}

fn command(context: Context, input: &Value) -> Result<Result<Fields, Refusal>, Failure> {
    let command = text(input, "command");
    let shell::Transfers { targets, origins, is_masked } = shell::transfers(&context, command);
    if targets.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let mut texts: Vec<String> = origins.iter().filter_map(|origin| restore::read_text(origin).ok()?).collect();
    if is_masked {
        let masker = inventory(context.clone(), input, &Value::Null)?.masker();
        texts = texts.iter().map(|text| masker.mask_str(text, &mut BTreeSet::new()).as_str().to_owned()).collect();
    }
    // sed and printf want the brackets escaped.
    texts.push(command.replace('\\', ""));
    texts.retain(|text| has_marker(text));
    refuse_overwrite(context, &targets, &texts.concat())
}

/// What an MCP tool does with a path is unknown, so nothing is restored for it.
fn other_tool(context: Context, input: &Value) -> Result<Result<Fields, Refusal>, Failure> {
    let strings = json::strings(input);
    let paths = strings.iter().map(|word| context.resolve(&context.directory, Path::new(word)));
    let targets = paths.filter(|path| path.is_file()).collect();
    refuse_overwrite(context, &targets, &strings.concat())
}

fn refuse_overwrite(
    context: Context,
    targets: &BTreeSet<PathBuf>,
    written: &str,
) -> Result<Result<Fields, Refusal>, Failure> {
    if written.is_empty() || targets.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let mut inventory = inventory(context, &Value::Null, &Value::Null)?;
    targets.iter().try_for_each(|target| inventory.add_path(target))?;
    let masker = inventory.masker();
    let refusal = targets.iter().find_map(|target| {
        let document = Document::new(&masker, restore::read_text(target).ok()??);
        // In an env file a marker is never prose, and may be from before a key was renamed.
        let any = || marker::find(written.as_bytes()).next().filter(|_| is_source(target) && document.has_secrets());
        let label = document.held_label(written).or_else(|| Some(any()?.1))?.to_owned();
        Some(Refusal::Overwrite { label, file: inventory.context().shorten(target) })
    });
    Ok(refusal.map_or(Ok(Vec::new()), Err))
}
