//! Tells the values that an agent wrote from those that it must not learn.
//!
//! An agent can write a value that is some text of a file plus a guess at the start of a secret
//! there. If that were searched for in the real text, what gets hidden would tell whether the guess
//! was right.
//!
//! Security property: a value that an agent may have chosen is searched for only in text whose
//! other values are blanked out.

use std::collections::HashSet;
use std::path::Path;

use hushgate_core::Secret;
use hushgate_inventory::{Error, Source, files};
use hushgate_platform::log;
use hushgate_redact::stand_in;

use super::StandIns;
use super::passing::withhold_from_log;
use super::state::Mark;

/// Returns `value` without its public prefix.
pub(super) fn secret_part(value: &Secret) -> &[u8] {
    &value.expose()[stand_in::secret_part(value.expose())]
}

impl StandIns {
    /// Tells whether an agent has ever written `value` into a source of this project.
    pub(super) fn is_agents_own(&self, value: &[u8]) -> bool {
        self.state.has(Mark::WrittenByAgent(value))
    }

    /// Returns the secret parts that only the expansion of a file's references gives.
    ///
    /// An agent can compose those.
    pub(super) fn composed_values(&self) -> HashSet<&[u8]> {
        let mut composed = HashSet::new();
        let mut plain = HashSet::new();
        for withheld in self.credentials.values() {
            plain.insert(withheld.value.expose());
        }
        for key in &self.inventory.keys {
            let is_from_project =
                matches!(&key.source, Source::File(path) if path.starts_with(self.root()));
            for (part, _) in &key.parts.secret {
                if is_from_project {
                    composed.insert(secret_part(part));
                } else {
                    plain.insert(secret_part(part));
                }
            }
        }
        &composed - &plain
    }

    /// Tells whether an agent may have chosen `value`, in a source or in any other file.
    pub(super) fn may_be_chosen(&self, value: &[u8]) -> bool {
        self.is_agents_own(value) || self.state.has(Mark::InAgentsFile(value))
    }

    /// Marks each value in a text that the agent wrote for the source at `path` as the agent's own,
    /// and lets it see the new ones.
    #[doc(hidden)]
    pub fn note_agents_text(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let _hold = log::hold();
        let mut text = files::decode_source(bytes);
        // A program outside may have written a value into the file, which is then not the agent's.
        for (range, needle) in self.copy_matcher().vouched_copies(&text) {
            text[range].copy_from_slice(&needle.cover);
        }
        let keys = self.keys_of(path, &text)?;
        let occurrences = self.scan_text(path, text, None)?.occurrences;

        let mut values = Vec::new();
        for key in &keys {
            values.extend(key.parts.secret.iter().map(|(part, _)| secret_part(part)));
            values.extend(key.parts.weak.iter().map(secret_part));
        }
        for occurrence in &occurrences {
            withhold_from_log(occurrence);
            values.push(occurrence.value.expose());
            values.push(occurrence.raw.expose());
        }
        // One that the agent was given is not its own for writing it back.
        values.retain(|value| !self.passing.contains(value));
        self.state
            .remember(values.into_iter().map(Mark::WrittenByAgent))?;

        for occurrence in &occurrences {
            self.pass_if_new(path, occurrence);
        }
        self.publish();
        Ok(())
    }
}
