//! What the user and the model are told.

use hushgate_redact::{Labels, Masker};
use hushgate_sources::audit::{Event, Outcome};
use hushgate_sources::{Inventory, WarningKind, notices};

pub fn log_masking(inventory: &Inventory, masker: &Masker, tool: &str, labels: &Labels) {
    if !labels.is_empty() {
        Event::new(tool, Outcome::Masked).with_keys(labels.clone()).record(inventory.context(), masker);
    }
}

/// One line on what was masked, and one for each warning that the user has not had yet.
pub fn for_user(inventory: &Inventory, labels: &Labels, session: &str) -> Option<String> {
    let context = inventory.context();
    let warnings = inventory.warnings().iter().filter(|warning| warning.kind != WarningKind::Reading);
    let news = warnings.filter(|warning| notices::is_news(context, warning, session));
    let masked = (!labels.is_empty()).then(|| format!("hushgate masked {}", list(labels)));
    let told = news.map(|warning| format!("hushgate: {}: {}", context.shorten(&warning.path), warning.message));
    Some(masked.into_iter().chain(told).collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

pub fn list(labels: &Labels) -> String {
    const MOST_NAMED: usize = 5;
    let named = labels.iter().take(MOST_NAMED).map(String::as_str).collect::<Vec<_>>().join(", ");
    match labels.len().saturating_sub(MOST_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// `program` is how a shell command names hushgate.
pub fn for_model(program: &str) -> String {
    format!(
        "hushgate hides secrets from you: [REDACTED:NAME] stands for a real value, which is intact. Do not try to \
         reveal one. Use it by name: `{program} run -- sh -c 'some-command \"$NAME\"'` loads .env, and \
         `{program} keys` shows which names are set. When you edit a file, keep each marker under its own key, or \
         leave its line out of the edit, and the value is kept. In a command or another file a marker is only text."
    )
}
