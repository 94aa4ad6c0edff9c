//! Notices, inside the sandbox, that a tool has missed a path which the sandbox may not show.
//!
//! Security property: it looks only at the sandbox's own files, so the hint is the same whether or
//! not the path exists outside.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use hushgate_core::path::without_parents;
use hushgate_inventory::Context;
use serde_json::Value;

const HINT: &str = "That call names a path outside the project, which hushgate's shield does not \
                    show. If it exists on the user's machine, they can restart the shield with \
                    `--read PATH`, or with `--write DIR` if you must change it.";

/// The fields in which clients put a tool's input.
const INPUT_FIELDS: [&str; 2] = ["tool_input", "toolArgs"];

/// The fields in which clients put a tool's result or error.
const RESULT_FIELDS: [&str; 4] = ["tool_response", "tool_output", "toolResult", "error"];

/// What programs say of a missing path, in small letters.
const COMPLAINTS: [&str; 4] = ["no such file", "enoent", "does not exist", "not found"];

/// The most paths of one call that are looked up.
const MOST_PATHS: usize = 50;

/// Returns a hint if the call in a hook's `payload` has missed a path beside the `project`.
pub(super) fn hint(context: &Context, project: &Path, payload: &Value) -> Option<&'static str> {
    let mut complaints = Vec::new();
    for text in texts(payload, &RESULT_FIELDS) {
        if is_complaint(text) {
            complaints.push(text);
        }
    }
    if complaints.is_empty() {
        return None;
    }

    let directory = context
        .directory
        .join(payload["cwd"].as_str().unwrap_or(""));
    let words = texts(payload, &INPUT_FIELDS)
        .into_iter()
        .flat_map(|text| text.split(is_separator));
    let paths = words.filter_map(|word| path_of(word, &directory, context.home()));
    for path in paths.take(MOST_PATHS) {
        if is_left_out(&path, project, context.home()) && is_named(&path, &complaints) {
            return Some(HINT);
        }
    }
    None
}

/// Returns every string in these `fields` of a payload, at any depth.
fn texts<'p>(payload: &'p Value, fields: &[&str]) -> Vec<&'p str> {
    let mut texts = Vec::new();
    let mut pending = Vec::from_iter(fields.iter().map(|field| &payload[field]));
    while let Some(value) = pending.pop() {
        match value {
            Value::String(text) => texts.push(text.as_str()),
            Value::Array(elements) => pending.extend(elements),
            Value::Object(fields) => pending.extend(fields.values()),
            _ => {}
        }
    }
    texts
}

fn is_complaint(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    COMPLAINTS.iter().any(|words| text.contains(words))
}

fn is_separator(sign: char) -> bool {
    sign.is_whitespace() || "\"'`=:;,&|<>()\\".contains(sign)
}

/// Returns where `word` leads, if it is spelled like a path that may leave `directory`.
fn path_of(word: &str, directory: &Path, home: Option<&Path>) -> Option<PathBuf> {
    if let Some(rest) = word.strip_prefix("~/") {
        return Some(without_parents(&home?.join(rest)));
    }
    if word.starts_with("../") {
        return Some(without_parents(&directory.join(word)));
    }
    // The path of a URL begins with a slash too, but not with a folder of this machine.
    let top: PathBuf = Path::new(word).components().take(2).collect();
    (word.starts_with('/') && top.is_dir()).then(|| without_parents(word.as_ref()))
}

/// Tells whether `path` ends in a folder of which the sandbox has only a part.
///
/// Those are the home folder and the folders above the project.
fn is_left_out(path: &Path, project: &Path, home: Option<&Path>) -> bool {
    let is_missing = path
        .symlink_metadata()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound);
    let Some(folder) = path.ancestors().find(|above| above.exists()) else {
        return false;
    };
    is_missing && folder != project && (project.starts_with(folder) || Some(folder) == home)
}

fn is_named(path: &Path, complaints: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    complaints.iter().any(|text| text.contains(&*name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn only_a_complaint_about_a_path_beside_the_project_gets_the_hint() {
        let scratch = Scratch::new();
        scratch.write("shown/file", "");
        let absolute = format!("cat {}", scratch.path("lib/a").display());

        for (command, error, expected) in [
            ("npm i ../lib", "ENOENT: open '/x/lib/package.json'", true),
            ("npm i file:../lib", "enoent lib", true),
            ("cat ~/notes/a", "cat: notes/a: No such file", true),
            (&absolute, "a: No such file", true),
            ("npm i ../lib", "added lib", false),
            ("ls ../lib; frob", "frob: command not found", false),
            ("cat ../project/a", "a: No such file", false),
            ("cat ../shown/a", "a: No such file", false),
            ("grep /api/users log", "/api/users not found", false),
        ] {
            let payload = json!({"tool_input": {"command": command}, "error": error});

            let hint = hint(&scratch.context(), &scratch.path("project"), &payload);

            assert_eq!(hint.is_some(), expected, "{command}: {error}");
        }
    }
}
