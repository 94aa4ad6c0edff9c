//! Stops a prompt that holds a secret, or that would attach a file with one.
//!
//! A hook cannot rewrite a prompt or what it pulls in. The mod can, and runs first, so this stops
//! only what the mod has not masked.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hushgate_inventory::{Context, Warning, WarningKind, notices};
use hushgate_platform::debug;
use hushgate_redact::Labels;
use serde_json::Value;

use super::{FILES, MANAGED, attachments};
use crate::hook::after::Checker;
use crate::hook::payload::Json;
use crate::hook::prompt::PROMPT;
use crate::hook::reply::shapes;
use crate::hook::{Answer, Reply, Text, notice};
use crate::tool;

/// The variable in which the mod names the session that it runs in.
const MOD_SESSION_VARIABLE: &str = "HUSHGATE_MOD_SESSION";

/// What the user is told, once in a session without the mod.
const MOD_IS_OFF: &str = "hushgate: its mod is not active in this session, so reminders about \
                          changed files are not masked";

/// Whether the mod has marked a prompt's payload.
///
/// It gets to do so exactly when it also gets to see attachments.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModMark {
    Present,
    Absent,
}

impl ModMark {
    /// Looks for the mark in `payload`.
    pub fn of(payload: Json) -> Self {
        if payload.get("hushgate_mod").is_true() {
            Self::Present
        } else {
            Self::Absent
        }
    }
}

/// Returns the reply that stops `prompt`, or else the warnings that the user has not had yet.
pub fn check(context: Context, prompt: &str, session: &str, mark: ModMark) -> Answer {
    let is_mod_active = mark == ModMark::Present || is_managed_mod_active(&context, session);
    let attached = if is_mod_active {
        BTreeSet::new()
    } else {
        attachments::attached_files(&context, prompt)
    };

    let mut inventory = tool::inventory(context, &Value::Null)?;
    for file in &attached {
        inventory.add_path(file)?;
    }
    let checker = Checker::new(inventory);

    if let Some(names) = checker.secrets_in(PROMPT, prompt) {
        return Ok(Some(block(notice::stopped_prompt(names))));
    }
    for file in &attached {
        if let Some(reason) = refusal_of_attachment(&checker, file) {
            return Ok(Some(block(reason)));
        }
    }
    debug!(
        "left a prompt unchanged",
        mod_active = is_mod_active,
        attached = attached.len()
    );

    let mut lines = Vec::new();
    if !is_mod_active && is_news_that_mod_is_off(checker.inventory.context(), session) {
        lines.push(MOD_IS_OFF.into());
    }
    if let Some(warnings) = notice::for_user(&checker.inventory, &Labels::new(), session) {
        lines.push(warnings);
    }
    Ok(Text::of_lines(lines).map(shapes::message))
}

/// Makes the reply that stops a prompt, and keeps the client from showing it again.
pub fn block(reason: Text) -> Reply {
    let fields = Reply::new().with("suppressOriginalPrompt", true);
    shapes::specific("UserPromptSubmit", fields)
        .with("decision", "block")
        .with("reason", reason)
}

/// Returns whether the mod runs from managed settings, where it cannot mark a payload.
///
/// A user's mod sets the variable too, also where the client's guard keeps attachments from it.
fn is_managed_mod_active(context: &Context, session: &str) -> bool {
    let mods_session = context.variable(MOD_SESSION_VARIABLE);
    mods_session.is_some_and(|told| told == session) && MANAGED.join(FILES.hooks.managed).is_file()
}

/// Says why a prompt must not attach `file`, if that holds a secret.
fn refusal_of_attachment(checker: &Checker, file: &Path) -> Option<Text> {
    let names = checker.secrets_in(PROMPT, &attachments::text_of(file)?)?;
    debug!(
        "stopped a prompt for a file that it would attach",
        path = file
    );

    let path = checker.inventory.context().shorten(file);
    let reason = Text::from("hushgate stopped this prompt, because it would attach ")
        .and(checker.masker.text(&path))
        .and(", which holds a secret (")
        .and(names)
        .and(
            "), and the hushgate mod, which masks attachments, is not active. Name the file \
             without an @, so that the agent reads it masked, or take the value out of it.",
        );
    Some(reason)
}

/// Returns whether the user has yet to be told in this session, and records that they now are.
fn is_news_that_mod_is_off(context: &Context, session: &str) -> bool {
    let warning = Warning {
        kind: WarningKind::Unavailable,
        path: PathBuf::new(),
        message: MOD_IS_OFF.to_owned(),
    };
    notices::is_news(context, &warning, session)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{MARKER, Project, VALUE, says};

    fn reply(project: &Project, prompt: &str, mark: ModMark) -> Value {
        let reply = check(project.context.clone(), prompt, "session", mark).unwrap();
        reply.map(Reply::into_value).unwrap_or_default()
    }

    #[test]
    fn a_prompt_with_a_secret_is_stopped_even_where_the_mod_runs() {
        let reply = reply(&Project::new(), VALUE, ModMark::Present);

        assert_eq!(reply["decision"], "block");
        assert!(says(&reply["reason"], "(API_KEY)"));
    }

    #[test]
    fn an_attached_secret_stops_a_prompt_only_without_the_mod() {
        let project = Project::new();

        let without_mod = reply(&project, "see @.env", ModMark::Absent);

        assert!(says(&without_mod["reason"], "it would attach .env,"));
        assert!(reply(&project, "see @.env", ModMark::Present).is_null());
    }

    #[test]
    fn the_variable_alone_does_not_show_that_the_mod_sees_attachments() {
        let mut project = Project::new();
        let environment = &mut project.context.environment;
        environment.insert(MOD_SESSION_VARIABLE.into(), "session".into());

        assert_eq!(
            reply(&project, "see @.env", ModMark::Absent)["decision"],
            "block"
        );
    }

    #[test]
    fn the_name_of_an_attached_file_is_masked() {
        let project = Project::new();
        let file = project.write(&format!("{VALUE}/CLAUDE.md"), VALUE);
        let mut context = project.context.clone();
        context
            .environment
            .insert("CLAUDE_CONFIG_DIR".into(), file.parent().unwrap().into());

        let reply = check(context, "hello", "session", ModMark::Absent)
            .unwrap()
            .unwrap()
            .to_json();

        assert!(reply.contains(&format!("{MARKER}/CLAUDE.md")));
        assert!(!reply.contains(VALUE));
    }

    #[test]
    fn the_user_is_told_once_that_the_mod_is_off() {
        let project = Project::new();

        let first = reply(&project, "hello", ModMark::Absent);

        assert_eq!(first, json!({"systemMessage": MOD_IS_OFF}));
        assert!(reply(&project, "hello", ModMark::Absent).is_null());
    }
}
