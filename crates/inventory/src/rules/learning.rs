//! Enters occurrences into the ledger, and finds the remembered values in one.
//!
//! Security property: a name or a place counts as one that a value was first seen with only if no
//! agent can have given it to the value since.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use hushgate_core::{Policy, Secret};
use memchr::memmem;

use super::history::History;
use super::ledger::{Fingerprint, Ledger};
use super::occurrence::{Occurrence, Origin, SHORTEST_PIECE};

/// The occurrences that are seen at one time.
pub struct Lesson<'l> {
    pub occurrences: &'l [Occurrence],
    pub policy: &'l Policy,
    /// The secrets that this process has at hand.
    pub at_hand: &'l [Secret],
    /// The time, in milliseconds.
    pub now: u64,
    /// When the store was last changed.
    pub store_changed: u64,
}

/// Whether a value was first seen in this lesson, and where.
#[derive(Default)]
struct Arrivals {
    all: HashSet<Fingerprint>,
    /// Those that the store has, which are as old as the store.
    stored: HashSet<Fingerprint>,
}

impl Lesson<'_> {
    /// Adds the values that are new, and the names and places of all.
    pub fn apply(&self, ledger: &mut Ledger) {
        let mut arrivals = Arrivals::default();
        for occurrence in self.occurrences {
            for part in occurrence
                .parts
                .iter()
                .filter(|part| occurrence.spells_out(part.expose()))
            {
                self.add(ledger, &mut arrivals, occurrence, part.expose());
            }
        }
        for occurrence in self.occurrences {
            let own = self.own_parts(ledger, &mut arrivals, occurrence);
            let mut borrowed = BTreeSet::new();
            if occurrence.template.is_some() {
                borrowed = secrets_in(ledger, self.at_hand, occurrence);
            }
            for fingerprint in &own {
                self.note(ledger, &arrivals, occurrence, fingerprint);
            }
            // An agent can refer to a value that it has never seen, so that gives it no host.
            for fingerprint in borrowed.difference(&own) {
                if let Some(history) = ledger.values.get_mut(fingerprint) {
                    history.note_later_name(&occurrence.name, self.policy);
                }
            }
        }
    }

    /// Starts the history of `part`, unless it has one.
    fn add(
        &self,
        ledger: &mut Ledger,
        arrivals: &mut Arrivals,
        occurrence: &Occurrence,
        part: &[u8],
    ) {
        let fingerprint = ledger.fingerprint(part);
        if !ledger.values.contains_key(&fingerprint) {
            ledger.insert(
                fingerprint.clone(),
                History {
                    since: self.now,
                    length: part.len(),
                    ..History::default()
                },
            );
            arrivals.all.insert(fingerprint.clone());
        }
        if occurrence.origin == Origin::Store
            && arrivals.all.contains(&fingerprint)
            && let Some(history) = ledger.values.get_mut(&fingerprint)
        {
            history.since = self.now.min(self.store_changed);
            history.is_transient = true;
            arrivals.stored.insert(fingerprint);
        }
    }

    /// Returns the values that `occurrence` has in its own right, and not by a reference.
    fn own_parts(
        &self,
        ledger: &mut Ledger,
        arrivals: &mut Arrivals,
        occurrence: &Occurrence,
    ) -> BTreeSet<Fingerprint> {
        let mut own = BTreeSet::new();
        for part in occurrence.parts.iter().map(Secret::expose) {
            if !occurrence.spells_out(part) {
                if !search(ledger, self.at_hand, part, |_| true).is_empty() {
                    continue;
                }
                // It is made of settings, or it is spelled with escapes.
                self.add(ledger, arrivals, occurrence, part);
            }
            let fingerprint = ledger.fingerprint(part);
            if arrivals.all.contains(&fingerprint) {
                let mut held = self.made_from(ledger, occurrence, part);
                held.remove(&fingerprint);
                if let Some(history) = ledger.values.get_mut(&fingerprint) {
                    history.holds.extend(held);
                }
            }
            own.insert(fingerprint);
        }
        with_held(ledger, own)
    }

    /// Finds the values that overlap a new `part`, as the old value does after `A=` became `B=x`.
    fn made_from(
        &self,
        ledger: &Ledger,
        occurrence: &Occurrence,
        part: &[u8],
    ) -> BTreeSet<Fingerprint> {
        let value = occurrence.value.expose();
        let (text, start) = memmem::find(value, part).map_or((part, 0), |start| (value, start));
        let overlaps = |range: &Range<usize>| {
            range.len() >= SHORTEST_PIECE && range.start < start + part.len() && start < range.end
        };
        search(ledger, self.at_hand, text, overlaps)
            .into_iter()
            .collect()
    }

    /// Notes the name and the places of an occurrence that spells the value out.
    fn note(
        &self,
        ledger: &mut Ledger,
        arrivals: &Arrivals,
        occurrence: &Occurrence,
        fingerprint: &Fingerprint,
    ) {
        let Some(history) = ledger.values.get_mut(fingerprint) else {
            return;
        };
        if is_as_first_seen(history, arrivals, occurrence, fingerprint) {
            history.note_first_name(&occurrence.name);
            for place in &occurrence.places {
                history.note_place(place.clone());
            }
        } else {
            history.note_later_name(&occurrence.name, self.policy);
        }
        history.note_project_hosts(self.policy);
        if matches!(occurrence.origin, Origin::File(_)) {
            history.is_transient = false;
        }
    }
}

fn is_as_first_seen(
    history: &History,
    arrivals: &Arrivals,
    occurrence: &Occurrence,
    fingerprint: &Fingerprint,
) -> bool {
    let is_new = arrivals.all.contains(fingerprint);
    let is_new_outside_store = is_new && !arrivals.stored.contains(fingerprint);
    match occurrence.origin {
        Origin::Store => is_new || history.is_transient,
        Origin::File(changed) => is_new_outside_store || changed < history.since,
        Origin::Environment => is_new_outside_store,
    }
}

/// Finds all the remembered values in an occurrence.
///
/// What lies within one of its own parts counts only if that part was made from it. Otherwise an
/// agent could write down a guess at a piece of a value, and learn from the rules if it was right.
pub fn secrets_in(
    ledger: &Ledger,
    at_hand: &[Secret],
    occurrence: &Occurrence,
) -> BTreeSet<Fingerprint> {
    let value = occurrence.value.expose();
    let mut secrets = BTreeSet::new();
    let mut covered = Vec::new();
    for part in occurrence.parts.iter().map(Secret::expose) {
        let fingerprint = ledger.fingerprint(part);
        if ledger.values.contains_key(&fingerprint) {
            secrets.insert(fingerprint);
            covered.extend(memmem::find(value, part).map(|start| start..start + part.len()));
        }
    }
    let is_wanted = |range: &Range<usize>| {
        let is_telling =
            range.len() >= SHORTEST_PIECE.min(value.len()) || occurrence.template.is_some();
        is_telling
            && !covered
                .iter()
                .any(|part| part.start <= range.start && range.end <= part.end)
    };
    if !covered.contains(&(0..value.len())) {
        secrets.extend(search(ledger, at_hand, value, is_wanted));
    }
    with_held(ledger, secrets)
}

/// Adds the values that `secrets` were made from.
pub fn with_held(ledger: &Ledger, mut secrets: BTreeSet<Fingerprint>) -> BTreeSet<Fingerprint> {
    let mut pending = Vec::from_iter(secrets.iter().cloned());
    while let Some(fingerprint) = pending.pop() {
        for held in ledger
            .values
            .get(&fingerprint)
            .into_iter()
            .flat_map(|history| &history.holds)
        {
            if secrets.insert(held.clone()) {
                pending.push(held.clone());
            }
        }
    }
    secrets
}

/// Searches by fingerprint, and the middle of a long text for the secrets at hand.
fn search(
    ledger: &Ledger,
    at_hand: &[Secret],
    text: &[u8],
    is_wanted: impl Fn(&Range<usize>) -> bool,
) -> Vec<Fingerprint> {
    let mut found = ledger.search(text, &is_wanted);
    if Ledger::is_long(text) {
        for secret in at_hand.iter().map(Secret::expose) {
            if memmem::find_iter(text, secret)
                .any(|start| is_wanted(&(start..start + secret.len())))
            {
                found.push(ledger.fingerprint(secret));
            }
        }
        found.retain(|fingerprint| ledger.values.contains_key(fingerprint));
    }
    found
}
