//! Describes one event, and makes its entry in the audit log.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::SystemTime;

use hushgate_platform::log::debug;
use hushgate_redact::Masker;
use serde_json::{Value, json};

use super::file;
use crate::{Context, files};

/// The version of an entry's format.
const VERSION: u32 = 1;

/// How many keys an entry names. It counts all of them.
const MOST_KEYS: usize = 200;

/// How many characters of a text an entry keeps.
const LONGEST_TEXT: usize = 512;

/// How many hex digits of a command's digest an entry keeps.
const COMMAND_HASH_LENGTH: usize = 16;

/// How an event ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The work was done.
    Done,
    /// A request was passed on. If it then fails, that is another entry.
    Sent,
    /// Values were replaced by markers.
    Masked,
    /// Markers were replaced by their values.
    Restored,
    /// The work failed.
    Failed,
    /// The work took too long.
    TimedOut,
    /// The caller gave the work up.
    Cancelled,
    /// Output could not be checked or masked, so it was not shown.
    Withheld,
    /// The decision was left to a person, whose answer hushgate does not learn.
    Questioned,
    /// hushgate did not allow it.
    Refused,
}

impl Outcome {
    /// Returns the entry's `status`, which groups the outcomes.
    fn status(self) -> &'static str {
        match self {
            Self::Done | Self::Sent | Self::Masked | Self::Restored => "success",
            Self::Failed | Self::TimedOut | Self::Cancelled => "error",
            Self::Withheld | Self::Questioned | Self::Refused => "blocked",
        }
    }

    /// Returns the entry's `outcome`.
    fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Sent => "sent",
            Self::Masked => "masked",
            Self::Restored => "restored",
            Self::Failed => "failed",
            Self::TimedOut => "timed out",
            Self::Cancelled => "cancelled",
            Self::Withheld => "withheld",
            Self::Questioned => "asked",
            Self::Refused => "refused",
        }
    }
}

/// One use or masking of secrets.
pub struct Event {
    /// The tool or the command in which it happened.
    pub(super) tool: String,
    pub outcome: Outcome,
    /// The names of the keys that it concerns.
    pub keys: BTreeSet<String>,
    /// Where the values went, or were to go.
    pub destination: Option<String>,
    /// The command that was run. Only its hash is kept.
    pub command: Option<String>,
}

impl Event {
    /// Makes an event with no keys, no destination and no command.
    pub fn new(tool: &str, outcome: Outcome) -> Self {
        Self {
            tool: tool.to_owned(),
            outcome,
            keys: BTreeSet::new(),
            destination: None,
            command: None,
        }
    }

    /// Returns the event with `keys` in the place of its own.
    pub fn with_keys(self, keys: impl IntoIterator<Item = String>) -> Self {
        Self {
            keys: keys.into_iter().collect(),
            ..self
        }
    }

    /// Adds the event to the audit log. A log that cannot be written stops nothing.
    pub fn record(&self, context: &Context, masker: &Masker) {
        let Some(path) = file::path(context) else {
            return;
        };
        let line = format!("{}\n", self.entry(context, masker));
        let written =
            file::open_with_room(&path).and_then(|mut log| log.write_all(line.as_bytes()));
        if let Err(error) = written {
            debug!("cannot write the audit log", path = path, cause = error);
        }
    }

    /// Returns the event's entry, with every text masked.
    pub(super) fn entry(&self, context: &Context, masker: &Masker) -> Value {
        let keys = self.keys.iter().take(MOST_KEYS);
        let keys: Vec<String> = keys.map(|key| masked_and_cut(masker, key)).collect();
        let destination = self
            .destination
            .as_deref()
            .map(|text| masked_and_cut(masker, text));

        let mut entry = json!({
            "version": VERSION,
            "timestamp": timestamp(),
            "project": masked_and_cut(masker, &context.directory.to_string_lossy()),
            "tool": masked_and_cut(masker, &self.tool),
            "keys": keys,
            "keysAccessedCount": self.keys.len(),
            "destination": destination,
            "status": self.outcome.status(),
            "outcome": self.outcome.name(),
        });
        if let Some(command) = &self.command {
            // The hash of a command with a value in it would confirm a guess at the value.
            let digest = files::digest(masker.text(command).to_string().as_bytes());
            entry["commandHash"] = digest[..COMMAND_HASH_LENGTH].into();
        }
        entry
    }
}

fn masked_and_cut(masker: &Masker, text: &str) -> String {
    let masked = masker.text(text).to_string();
    masked.chars().take(LONGEST_TEXT).collect()
}

/// Returns the time of day as entries have it, which is always of the same length.
pub(super) fn timestamp() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, made_up};

    /// Returns the entry of an event that has the secret `value` in all of its texts.
    fn entry_with(value: &str) -> Value {
        let mut scratch = Scratch::new();
        scratch.export("CI_TOKEN", value);
        let mut event = Event::new(value, Outcome::Questioned).with_keys([value.to_owned()]);
        event.destination = Some(format!("{}{value}", "/".repeat(LONGEST_TEXT - 6)));
        event.command = Some(format!("echo {value}"));
        event.entry(&scratch.context, &scratch.load().masker())
    }

    #[test]
    fn an_entry_has_no_value_no_start_of_one_and_no_hash_of_one() {
        let value = made_up("one");
        let entry = entry_with(&value);

        assert!(!entry.to_string().contains(&value[..6]));
        assert_eq!(
            entry["commandHash"],
            entry_with(&made_up("two"))["commandHash"]
        );
        assert_eq!([&entry["status"], &entry["outcome"]], ["blocked", "asked"]);
    }
}
