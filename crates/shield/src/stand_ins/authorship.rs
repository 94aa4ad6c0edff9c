//! Tells the values that an agent wrote from those that it must not learn.
//!
//! An agent can write a value that is some text of a file plus a guess at the start of a secret there.
//! If that were searched for in the real text, what gets hidden would tell whether the guess was right.
//!
//! Security property: a value that an agent may have chosen is searched for only in text whose other
//! values are blanked out.

use std::collections::HashSet;
use std::path::Path;

use hushgate_formats::holds;
use hushgate_inventory::{Error, Source, files};
use hushgate_redact::stand_in;

use super::StandIns;

fn mark(value: &[u8]) -> Vec<u8> {
    [b"\0written by an agent\0", value].concat()
}

impl StandIns {
    /// Whether an agent has ever written `value` into a source of this project.
    pub(super) fn is_agents_own(&self, value: &[u8]) -> bool {
        self.memory.was_withheld(&mark(value))
    }

    /// Returns the secret parts that only the expansion of a file's references gives. An agent can compose those.
    pub(super) fn composed_values(&self) -> HashSet<&[u8]> {
        let mut composed = HashSet::new();
        let mut plain: HashSet<&[u8]> = self
            .withheld_values()
            .map(|pair| pair.real.expose())
            .collect();
        for key in &self.inventory.keys {
            let is_from_project =
                matches!(&key.source, Source::File(path) if path.starts_with(&self.root));
            for (part, _) in &key.parts.secret {
                let part = &part.expose()[stand_in::secret_part(part.expose())];
                if is_from_project {
                    composed.insert(part)
                } else {
                    plain.insert(part)
                };
            }
        }
        &composed - &plain
    }

    /// Records each value in a text that the agent wrote for the source at `path`, and lets it see the new ones.
    #[doc(hidden)]
    pub fn note_agents_text(&mut self, path: &Path, bytes: &[u8]) -> Result<(), Error> {
        let mut text = files::decode_source(bytes);
        // A program outside may have written a value into the file, which is then not the agent's.
        for (range, needle) in self.copy_matcher().vouched_copies(&text) {
            text[range].copy_from_slice(&needle.cover);
        }
        let mut values = Vec::new();
        for key in self.keys_of(path, &text)? {
            let strong = key.parts.secret.iter().map(|(part, _)| part);
            for part in strong.chain(&key.parts.weak) {
                values.push(part.expose()[stand_in::secret_part(part.expose())].to_vec());
            }
        }
        let spots = self.sight_text(path, text, None)?.spots;
        values.extend(
            spots
                .iter()
                .flat_map(|spot| [spot.value.expose().to_vec(), spot.raw.expose().to_vec()]),
        );
        // One that the agent was given is not its own for writing it back.
        let marks: Vec<_> = values
            .iter()
            .filter(|value| !self.passing.contains(*value))
            .map(|value| mark(value))
            .collect();
        self.memory.remember(marks.iter().map(Vec::as_slice))?;

        for spot in spots {
            let value = spot.value.expose();
            let is_known = self.passing.contains(value)
                || self
                    .inventory
                    .sealed
                    .iter()
                    .any(|sealed| sealed.raw.expose() == value)
                || self.hidden().any(|(_, hidden)| hidden == value)
                || self.memory.was_withheld(value);
            let was_there = self
                .views
                .get(path)
                .is_some_and(|(old, _)| holds(old.expose(), value));
            if !is_known && !was_there {
                self.unreported.insert(value.to_vec());
                self.pass(&spot);
            }
        }
        Ok(())
    }
}
