//! Refuses a shell command or an MCP tool that would save markers over the values in a file.
//!
//! What such a call does with its text is not known well enough to give it any value.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, files, is_source};
use hushgate_platform::log::debug;
use serde_json::Value;

use super::call::Stop;
use super::{MaskedDocument, Refusal, first_label, has_marker, shell};
use crate::{json, tool};

/// Checks the shell `command` in a tool's `input`.
///
/// The markers may be in the command itself, or in a file that it copies.
pub(super) fn check_command(context: &Context, command: &str, input: &Value) -> Result<(), Stop> {
    let transfers = shell::transfers(context, command);
    if transfers.targets.is_empty() {
        return Ok(());
    }

    let mut texts: Vec<String> = transfers
        .inputs
        .iter()
        .filter_map(|path| read(path))
        .collect();
    if transfers.is_masked {
        let masker = tool::inventory(context.clone(), input)?.masker();
        for text in &mut texts {
            *text = masker.text(text).to_string();
        }
    }
    // sed and printf want the brackets escaped.
    texts.push(command.replace('\\', ""));
    texts.retain(|text| has_marker(text));

    check_targets(context, &transfers.targets, &texts.concat())
}

/// Checks the `input` of an MCP tool, which may write any of its texts to any file that it names.
pub(super) fn check_other_tool(context: &Context, input: &Value) -> Result<(), Stop> {
    let strings = json::strings(input);
    let targets = strings
        .iter()
        .map(|text| context.resolve(&context.directory, Path::new(text)))
        .filter(|path| path.is_file())
        .collect();
    check_targets(context, &targets, &strings.concat())
}

/// Refuses if a marker in `written` may stand for a value in one of the files at `targets`.
fn check_targets(
    context: &Context,
    targets: &BTreeSet<PathBuf>,
    written: &str,
) -> Result<(), Stop> {
    if written.is_empty() || targets.is_empty() {
        return Ok(());
    }

    let mut inventory = tool::inventory(context.clone(), &Value::Null)?;
    for target in targets {
        inventory.add_path(target)?;
    }
    let masker = inventory.masker();

    for target in targets {
        let Some(text) = read(target) else {
            continue;
        };
        if let Some(label) = label_at_risk(target, &MaskedDocument::new(&masker, text), written) {
            let file = inventory.context().shorten(target);
            return Err(Refusal::Overwrite {
                label: label.to_owned(),
                file,
            }
            .into());
        }
        debug!(
            "found no value that a written marker could replace",
            path = target
        );
    }
    Ok(())
}

/// Returns the label of a marker in `written` that may replace a value in `document`, at `path`.
fn label_at_risk<'w>(path: &Path, document: &MaskedDocument, written: &'w str) -> Option<&'w str> {
    if let Some(label) = document.held_label(written) {
        return Some(label);
    }
    // In an env file a marker is never prose, and may be from before a key was renamed.
    if is_source(path) && document.has_secrets() {
        return first_label(written);
    }
    None
}

/// Returns the text of the file at `path`, if it can be read.
fn read(path: &Path) -> Option<String> {
    files::read_text(path).unwrap_or_else(|_| {
        debug!("did not search for markers in a file that could not be read");
        None
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::guard::testing::{Project, made_up};
    use crate::restore::call::overwrite_refusal;

    fn project() -> Project {
        let value = made_up("token");
        Project::new()
            .file(".env", &format!("API_TOKEN={value}\n"))
            .file("app.js", &format!("const token = '{value}';\n"))
            .file("shown.txt", "API_TOKEN=[REDACTED:API_TOKEN]\n")
            .file("plain.txt", "PORT=1\n")
    }

    #[test]
    fn a_command_that_saves_a_marker_over_its_value_is_refused() {
        let project = project();
        for command in [
            "echo 'API_TOKEN=[REDACTED:API_TOKEN]' > .env",
            "echo 'API_TOKEN=[REDACTED:OLD_NAME]' > .env",
            r"sed -i 's/x/\[REDACTED:API_TOKEN\]/' app.js",
            "cp shown.txt .env",
            "hushgate redact < app.js | tee .env",
        ] {
            let refusal = overwrite_refusal(&project.context, command)
                .unwrap()
                .unwrap_or_default();

            assert!(refusal.contains("over the real value"), "{command}");
            assert!(!refusal.contains(&made_up("token")));
        }
    }

    #[test]
    fn a_command_that_loses_no_value_to_a_marker_passes() {
        let project = project();
        for command in [
            "echo '[REDACTED:API_TOKEN]' > plain.txt",
            "echo '[REDACTED:OTHER]' >> app.js",
            "grep '[REDACTED:API_TOKEN]' .env",
            "cat plain.txt >> .env",
            "cp .env app.js",
        ] {
            assert_eq!(
                overwrite_refusal(&project.context, command).unwrap(),
                None,
                "{command}"
            );
        }
    }

    #[test]
    fn another_tool_is_refused_if_it_names_a_file_with_the_value() {
        let project = project();
        let content = "[REDACTED:API_TOKEN]";

        let harmful = check_other_tool(&project.context, &json!({"to": [".env"], "text": content}));
        let harmless = check_other_tool(
            &project.context,
            &json!({"to": "plain.txt", "text": content}),
        );

        assert!(matches!(
            harmful,
            Err(Stop::Refused(Refusal::Overwrite { .. }))
        ));
        assert!(harmless.is_ok());
    }
}
