//! Tells the model when it has saved a marker as text, where it most likely meant the value.
//!
//! That happens when it copies a masked password from one test into another. The write goes ahead,
//! since a document about hushgate may well hold a marker.

use std::path::Path;

use hushgate_inventory::{Context, files};
use hushgate_platform::debug;
use hushgate_redact::{Labels, Masker, marker};

use crate::hook::{Text, ToolResult};
use crate::json;
use crate::restore::patch;
use crate::shell::Script;
use crate::tool::{self, ToolKind};

/// Returns the note for the model, if the call of `result` has left one of its markers in a file.
///
/// It is only advice, so a failure means no note.
pub(super) fn note(context: &Context, result: &ToolResult) -> Option<Text> {
    let mut typed = Labels::new();
    if may_write(&result.kind) {
        for text in json::strings(&result.input) {
            typed.extend(labels_in(text));
        }
    }
    if typed.is_empty() {
        return None;
    }

    let masker = tool::inventory(context.clone(), &result.input)
        .ok()?
        .masker();
    let mut saved = Labels::new();
    for name in files_written(result) {
        let path = context.resolve(&context.directory, Path::new(&name));
        saved.extend(
            markers_in_file(&path, &masker)
                .intersection(&typed)
                .cloned(),
        );
    }
    if saved.is_empty() {
        return None;
    }

    debug!("found a marker that was saved as text", count = saved.len());
    let note = Text::from("hushgate: you saved the marker of ")
        .and(Text::names(&saved))
        .and(
            " in a file, where it is only text and not the value. If the file needs the value, \
             read it at run time from its variable or from the file that has it, or make up a new \
             one for a test. If it is no secret, the user can run `hushgate unmask KEY`.",
        );
    Some(note)
}

fn may_write(kind: &ToolKind) -> bool {
    matches!(
        kind,
        ToolKind::Write { .. }
            | ToolKind::Edit { .. }
            | ToolKind::Notebook
            | ToolKind::Patch { .. }
            | ToolKind::Shell { .. }
    )
}

/// Lists the files that the call of `result` names as those that it writes.
fn files_written(result: &ToolResult) -> Vec<String> {
    let input = &result.input;
    // An input that is no object is itself the one field.
    let field = |name: &str| input[name].as_str().or(input.as_str()).unwrap_or_default();
    match result.kind {
        ToolKind::Write { path, .. } | ToolKind::Edit { path, .. } => vec![field(path).to_owned()],
        ToolKind::Notebook => vec![field("notebook_path").to_owned()],
        ToolKind::Patch { text } => patch::files(field(text))
            .iter()
            .map(|file| file.moved_to.unwrap_or(file.path).to_owned())
            .collect(),
        ToolKind::Shell { command, .. } => Script::parse(field(command)).files_written(),
        _ => Vec::new(),
    }
}

/// Lists the labels of those markers in the file at `path` that `masker` could have made.
fn markers_in_file(path: &Path, masker: &Masker) -> Labels {
    let Ok(Some(text)) = files::read_text(path) else {
        return Labels::new();
    };
    labels_in(&text)
        .filter(|label| masker.is_label(label))
        .collect()
}

fn labels_in(text: &str) -> impl Iterator<Item = String> {
    marker::find(text.as_bytes()).map(|(_, label)| label.to_owned())
}
