//! What the user and the model are told.

use hushgate_inventory::audit::{Event, Outcome};
use hushgate_inventory::{Context, Inventory, WarningKind, notices};
use hushgate_redact::{Labels, Masker};

use crate::hook::wrapper;
use crate::install;

/// From a hook's own command line, when the binary does not run.
pub const UNREACHABLE: &str =
    "[hushgate withheld this, because it could not be run. The user can run hushgate doctor.]";

pub fn log_masking(inventory: &Inventory, masker: &Masker, tool: &str, labels: &Labels) {
    if !labels.is_empty() {
        Event::new(tool, Outcome::Masked)
            .with_keys(labels.clone())
            .record(inventory.context(), masker);
    }
}

/// One line on what was masked, and one for each warning that the user has not had yet.
pub fn for_user(inventory: &Inventory, labels: &Labels, session: &str) -> Option<String> {
    let context = inventory.context();
    let news = inventory.warning_lines(|warning| {
        warning.kind != WarningKind::Reading && notices::is_news(context, warning, session)
    });
    let masked = (!labels.is_empty()).then(|| format!("hushgate masked {}", list(labels)));
    let told = news.iter().map(|line| format!("hushgate: {line}"));
    Some(
        masked
            .into_iter()
            .chain(told)
            .collect::<Vec<_>>()
            .join("\n"),
    )
    .filter(|text| !text.is_empty())
}

pub fn list(labels: &Labels) -> String {
    const MOST_NAMED: usize = 5;
    let named = labels
        .iter()
        .take(MOST_NAMED)
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join(", ");
    match labels.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub fn stopped_prompt(names: &str) -> String {
    format!(
        "hushgate stopped this prompt, because it holds a secret ({names}). Put the value in .env and use its name."
    )
}

/// What the model is told when a session starts.
pub fn for_model(context: &Context) -> String {
    notices::forget_old_sessions(context);
    let program = install::this_program(context)
        .ok()
        .filter(|_| install::on_path(context, "hushgate").is_none());
    let program = program
        .and_then(|program| Some(wrapper::quoted(program.to_str()?)))
        .unwrap_or("hushgate".to_owned());
    format!(
        "hushgate hides secrets from you: [REDACTED:NAME] stands for a real value, which is intact. Do not try to \
         reveal one. Use it by name: `{program} run -- sh -c 'some-command \"$NAME\"'` loads .env and the store, and \
         `{program} keys` shows which names are set. When you edit a file, leave lines with markers out of the edit, \
         or keep each marker under its own key. In a command or another file a marker is only text."
    )
}
