//! A hook cannot rewrite a prompt or what it pulls in. Where the mod has not masked those, it stops the prompt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hushgate_inventory::{Context, Warning, WarningKind, files, notices};
use hushgate_platform::failure::Failure;
use hushgate_redact::Labels;
use serde_json::{Value, json};

use super::config_folder;
use super::install::{DROP_IN, MANAGED};
use crate::hook::notice;
use crate::hook::{after, specific};
use crate::tool::inventory;

/// The client follows imports this far.
const DEEPEST_IMPORT: usize = 5;
const MOST_FILES: usize = 200;

/// `is_marked` says that the mod has marked the payload. It gets to do so exactly when it also gets to see attachments.
pub fn check(
    context: Context,
    prompt: &str,
    session: &str,
    is_marked: bool,
) -> Result<Option<Value>, Failure> {
    let is_mod_active = is_marked || is_managed_mod_active(&context, session);
    let files = if is_mod_active {
        BTreeSet::new()
    } else {
        attached_files(&context, prompt)
    };
    let mut inventory = inventory(context, &Value::Null)?;
    files.iter().try_for_each(|file| inventory.add_path(file))?;
    let (masker, context) = (Arc::new(inventory.masker()), inventory.context());
    let secrets_in = |text: &str| after::secrets_in(&inventory, &masker, "prompt", text);
    if let Some(names) = secrets_in(prompt) {
        return Ok(Some(block(&notice::stopped_prompt(&names))));
    }
    for file in &files {
        if let Some(names) = files::read_text(file)
            .ok()
            .flatten()
            .and_then(|text| secrets_in(&text))
        {
            return Ok(Some(block(&format!(
                "hushgate stopped this prompt, because it would attach {}, which holds a secret ({names}), and the \
                 hushgate mod, which masks attachments, is not active. Name the file without an @, so that the agent \
                 reads it masked, or take the value out of it.",
                masker.text(&context.shorten(file))
            ))));
        }
    }
    let message = "hushgate: its mod is not active in this session, so reminders about changed files are not masked";
    let warning = Warning {
        kind: WarningKind::Unavailable,
        path: PathBuf::new(),
        message: message.to_owned(),
    };
    let gap =
        (!is_mod_active && notices::is_news(context, &warning, session)).then_some(warning.message);
    let lines: Vec<String> = gap
        .into_iter()
        .chain(notice::for_user(&inventory, &Labels::new(), session))
        .collect();
    Ok((!lines.is_empty()).then(|| json!({"systemMessage": lines.join("\n")})))
}

/// A user's mod sets the variable too, also where the client's guard keeps attachments from it.
fn is_managed_mod_active(context: &Context, session: &str) -> bool {
    context
        .variable("HUSHGATE_MOD_SESSION")
        .is_some_and(|told| told == session)
        && MANAGED.join(DROP_IN).is_file()
}

pub fn block(reason: &str) -> Value {
    let mut reply = specific("UserPromptSubmit", json!({"suppressOriginalPrompt": true}));
    reply["decision"] = "block".into();
    reply["reason"] = reason.into();
    reply
}

/// The files that the prompt mentions, the instruction files, and what those import.
fn attached_files(context: &Context, prompt: &str) -> BTreeSet<PathBuf> {
    const INSTRUCTIONS: [&str; 3] = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"];
    let own = context
        .directory
        .ancestors()
        .flat_map(|folder| INSTRUCTIONS.map(|name| folder.join(name)));
    let mut level: Vec<PathBuf> = own
        .chain(config_folder(context).map(|folder| folder.join("CLAUDE.md")))
        .collect();
    let mut files = BTreeSet::new();
    for _ in 0..=DEEPEST_IMPORT {
        level.retain(|file| {
            file.is_file() && files.len() < MOST_FILES && files.insert(file.clone())
        });
        let imports = |file: &PathBuf| {
            let text = files::read_text(file).ok().flatten().unwrap_or_default();
            // An @ between backticks imports nothing.
            let prose: String = text.split('`').step_by(2).collect();
            mentions(context, file.parent().unwrap_or(file), &prose)
        };
        level = level.iter().flat_map(imports).collect();
    }
    files.extend(mentions(context, &context.directory, prompt));
    files
}

/// `@path`, `@path#L1-9` or `@"a path"`.
fn mentions(context: &Context, base: &Path, text: &str) -> Vec<PathBuf> {
    let starts = text
        .match_indices('@')
        .filter(|&(at, _)| !text[..at].ends_with(char::is_alphanumeric));
    let names =
        starts
            .take(5 * MOST_FILES)
            .filter_map(|(at, _)| match text[at + 1..].strip_prefix('"') {
                Some(quoted) => quoted.split(['"', '\n']).next(),
                None => text[at + 1..]
                    .split(|c: char| c.is_whitespace() || c == '#')
                    .next(),
            });
    let readings =
        names.flat_map(|name| [name, name.trim_end_matches(|c: char| !c.is_alphanumeric())]);
    readings
        .map(|name| context.resolve(base, Path::new(name)))
        .filter(|path| path.is_file())
        .collect()
}

#[test]
fn the_name_of_an_attached_file_is_masked() {
    const VALUE: &str = "fakeZq81Lm42Rt07";
    let scratch = tempfile::tempdir().unwrap();
    let root = scratch.path();
    let folder = root.join(VALUE);
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("CLAUDE.md"), VALUE).unwrap();
    std::fs::write(root.join(".env"), format!("API_KEY={VALUE}\n")).unwrap();
    let context = Context {
        directory: root.to_owned(),
        environment: [("CLAUDE_CONFIG_DIR".into(), folder.into())].into(),
        policy_file: root.join("policy.toml"),
    };

    let reply = check(context, "hello", "session", false).unwrap().unwrap();

    assert!(reply.to_string().contains("[REDACTED:API_KEY]/CLAUDE.md"));
    assert!(!reply.to_string().contains(VALUE));
}
