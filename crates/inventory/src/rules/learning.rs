//! Enters occurrences into the ledger.
//!
//! Security property: a name or a host counts as one that a value was first seen with only if no
//! agent can have given it to the value since.

use std::collections::{BTreeSet, HashSet};

use hushgate_core::{Policy, Secret};
use memchr::memmem;

use super::history::History;
use super::ledger::{Fingerprint, Ledger};
use super::lookup;
use super::occurrence::{KeyOccurrence, Origin, SHORTEST_PIECE};

/// The occurrences that are seen at one time.
pub struct Batch<'b> {
    pub occurrences: &'b [KeyOccurrence],
    pub policy: &'b Policy,
    /// The secrets that this process has seen.
    pub known_secrets: &'b [Secret],
    /// The time, in milliseconds.
    pub now: u64,
    /// When the store was last changed, in milliseconds.
    pub store_changed: u64,
}

impl Batch<'_> {
    /// Adds the values that are new, and the names and inferred hosts of all.
    pub fn apply(&self, ledger: &mut Ledger) {
        let mut learner = Learner {
            batch: self,
            ledger,
            new: HashSet::new(),
            new_in_store: HashSet::new(),
        };

        // All values come first, so that a reference finds its value wherever that stands.
        for occurrence in self.occurrences {
            for part in &occurrence.parts {
                if occurrence.spells_out(part.expose()) {
                    learner.add_value(occurrence, part.expose());
                }
            }
        }
        for occurrence in self.occurrences {
            learner.add_names(occurrence);
        }
    }
}

/// Applies one batch to one ledger.
struct Learner<'l> {
    batch: &'l Batch<'l>,
    ledger: &'l mut Ledger,
    /// The values that were first seen in this batch.
    new: HashSet<Fingerprint>,
    /// Those of them that the store has, which are as old as the store.
    new_in_store: HashSet<Fingerprint>,
}

impl Learner<'_> {
    /// Starts the history of `part`, unless it has one.
    fn add_value(&mut self, occurrence: &KeyOccurrence, part: &[u8]) {
        let fingerprint = self.ledger.fingerprint(part);
        if !self.ledger.values.contains_key(&fingerprint) {
            let history = History {
                since: self.batch.now,
                length: part.len(),
                ..History::default()
            };
            self.ledger.insert(fingerprint.clone(), history);
            self.new.insert(fingerprint.clone());
        }

        if occurrence.origin == Origin::Store
            && self.new.contains(&fingerprint)
            && let Some(history) = self.ledger.values.get_mut(&fingerprint)
        {
            history.since = self.batch.now.min(self.batch.store_changed);
            history.is_transient = true;
            self.new_in_store.insert(fingerprint);
        }
    }

    /// Notes the name of `occurrence` in the history of each value that it has or refers to.
    fn add_names(&mut self, occurrence: &KeyOccurrence) {
        let own = self.own_values(occurrence);
        let referred_to = match occurrence.template {
            Some(_) => lookup::secrets_in(self.ledger, self.batch.known_secrets, occurrence),
            None => BTreeSet::new(),
        };

        for fingerprint in &own {
            self.note_own_value(occurrence, fingerprint);
        }
        // An agent can refer to a value that it has never seen, so that gives the value no host.
        for fingerprint in referred_to.difference(&own) {
            if let Some(history) = self.ledger.values.get_mut(fingerprint) {
                history.note_later_name(&occurrence.name, self.batch.policy);
            }
        }
    }

    /// Returns the values that `occurrence` has in its own right, and not by a reference.
    ///
    /// Those that are new get a history, which says what they were made from.
    fn own_values(&mut self, occurrence: &KeyOccurrence) -> BTreeSet<Fingerprint> {
        let mut own = BTreeSet::new();
        for part in occurrence.parts.iter().map(Secret::expose) {
            if !occurrence.spells_out(part) {
                let inside = lookup::search(self.ledger, self.batch.known_secrets, part, |_| true);
                if !inside.is_empty() {
                    continue;
                }
                // It is made of settings, or it is spelled with escapes.
                self.add_value(occurrence, part);
            }

            let fingerprint = self.ledger.fingerprint(part);
            if self.new.contains(&fingerprint) {
                let mut held = self.made_from(occurrence, part);
                held.remove(&fingerprint);
                if let Some(history) = self.ledger.values.get_mut(&fingerprint) {
                    history.holds.extend(held);
                }
            }
            own.insert(fingerprint);
        }
        lookup::with_held(self.ledger, own)
    }

    /// Finds the values that overlap a new `part`, as the old value does after `A=` became `B=x`.
    fn made_from(&self, occurrence: &KeyOccurrence, part: &[u8]) -> BTreeSet<Fingerprint> {
        let value = occurrence.value.expose();
        let position = memmem::find(value, part);
        // A part that had to be decoded is not in the value, so it is searched alone.
        let text = if position.is_some() { value } else { part };
        let start = position.unwrap_or(0);
        let end = start + part.len();

        let overlapping = lookup::search(self.ledger, self.batch.known_secrets, text, |range| {
            range.len() >= SHORTEST_PIECE && range.start < end && start < range.end
        });
        BTreeSet::from_iter(overlapping)
    }

    /// Notes the name and the inferred hosts of an occurrence that spells the value out.
    fn note_own_value(&mut self, occurrence: &KeyOccurrence, fingerprint: &Fingerprint) {
        let is_new = self.new.contains(fingerprint);
        let is_new_outside_store = is_new && !self.new_in_store.contains(fingerprint);
        let Some(history) = self.ledger.values.get_mut(fingerprint) else {
            return;
        };

        let is_as_first_seen = match occurrence.origin {
            Origin::Store => is_new || history.is_transient,
            Origin::File(changed) => is_new_outside_store || changed < history.since,
            Origin::Environment => is_new_outside_store,
        };
        if is_as_first_seen {
            history.note_first_name(&occurrence.name);
            for inferred in &occurrence.places {
                history.note_inferred(inferred);
            }
        } else {
            history.note_later_name(&occurrence.name, self.batch.policy);
        }

        history.is_confirmed = true;
        history.note_project_hosts(self.batch.policy);
        if matches!(occurrence.origin, Origin::File(_)) {
            history.is_transient = false;
        }
    }
}
