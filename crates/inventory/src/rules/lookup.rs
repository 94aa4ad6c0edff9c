//! Finds the remembered values in an occurrence.
//!
//! Security property: what lies within one of an occurrence's own parts counts only if that part
//! was made from it. Otherwise an agent could write down a guess at a piece of a value, and learn
//! from the rules whether it was right.

use std::collections::BTreeSet;
use std::ops::Range;

use hushgate_core::Secret;
use memchr::memmem;

use super::ledger::{Fingerprint, Ledger};
use super::occurrence::{KeyOccurrence, SHORTEST_PIECE};

/// Returns all the remembered values in `occurrence`, with those that they were made from.
pub fn secrets_in(
    ledger: &Ledger,
    known_secrets: &[Secret],
    occurrence: &KeyOccurrence,
) -> BTreeSet<Fingerprint> {
    let value = occurrence.value.expose();

    let mut secrets = BTreeSet::new();
    let mut own_parts = Vec::new();
    for part in occurrence.parts.iter().map(Secret::expose) {
        let fingerprint = ledger.fingerprint(part);
        if !ledger.values.contains_key(&fingerprint) {
            continue;
        }
        secrets.insert(fingerprint);
        if let Some(start) = memmem::find(value, part) {
            own_parts.push(start..start + part.len());
        }
    }

    if !own_parts.contains(&(0..value.len())) {
        // A short value may be in a longer one by chance, but not if a reference put it there.
        let shortest = match occurrence.template {
            Some(_) => 0,
            None => SHORTEST_PIECE.min(value.len()),
        };
        secrets.extend(search(ledger, known_secrets, value, |range| {
            range.len() >= shortest && !is_within_any(range, &own_parts)
        }));
    }
    with_held(ledger, secrets)
}

fn is_within_any(range: &Range<usize>, parts: &[Range<usize>]) -> bool {
    parts
        .iter()
        .any(|part| part.start <= range.start && range.end <= part.end)
}

/// Adds to `secrets` the values that they were made from, through any number of steps.
pub fn with_held(ledger: &Ledger, mut secrets: BTreeSet<Fingerprint>) -> BTreeSet<Fingerprint> {
    let mut pending = Vec::from_iter(secrets.iter().cloned());
    while let Some(fingerprint) = pending.pop() {
        let Some(history) = ledger.values.get(&fingerprint) else {
            continue;
        };
        for held in &history.holds {
            if secrets.insert(held.clone()) {
                pending.push(held.clone());
            }
        }
    }
    secrets
}

/// Finds the remembered values in `text`, at the ranges that `is_wanted` accepts.
///
/// The ledger searches only the ends of a long text, so its middle is searched for the
/// `known_secrets`.
pub fn search(
    ledger: &Ledger,
    known_secrets: &[Secret],
    text: &[u8],
    is_wanted: impl Fn(&Range<usize>) -> bool,
) -> Vec<Fingerprint> {
    let mut found = ledger.search(text, &is_wanted);
    if !Ledger::is_long(text) {
        return found;
    }

    for secret in known_secrets.iter().map(Secret::expose) {
        let mut starts = memmem::find_iter(text, secret);
        if starts.any(|start| is_wanted(&(start..start + secret.len()))) {
            found.push(ledger.fingerprint(secret));
        }
    }
    found.retain(|fingerprint| ledger.values.contains_key(fingerprint));
    found
}
