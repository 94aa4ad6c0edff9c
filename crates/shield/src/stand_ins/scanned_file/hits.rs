//! Searches the text of a source for every secret that must be hidden in it.
//!
//! Security property: what an agent may have chosen is searched for last, in what the other values
//! leave. So a value that it made up cannot match a part of a real one, and tell it of a guess.

use std::collections::HashSet;
use std::ops::Range;

use hushgate_core::Secret;
use hushgate_inventory::Key;

use crate::stand_ins::StandIns;
use crate::stand_ins::copies::{CopyMatcher, Needle, blanked};
use crate::stand_ins::finder::{Finder, Hit};

/// A shorter match of a value from elsewhere may be chance.
pub(super) const SHORTEST_FOREIGN_HIT: usize = 12;

impl StandIns {
    /// Finds the values of `keys` in their `text`, and with `copies` those of other sources.
    pub(super) fn hits_in_source(
        &self,
        keys: &[Key],
        text: &[u8],
        copies: Option<&CopyMatcher>,
    ) -> Vec<Hit> {
        let vouched = self.vouched_hits(keys, text, copies);

        // A hit by shape alone may hold a value of the agent's, so it is searched again.
        let names: HashSet<&str> = keys.iter().map(|key| key.name.as_str()).collect();
        let certain = vouched
            .iter()
            .filter(|hit| hit.is_known || names.contains(hit.label.as_str()));
        let rest = blanked(text, certain.map(|hit| &hit.range));

        joined(self.chosen_hits(keys, &rest, copies), vouched)
    }

    /// Finds the values that no agent can have chosen, with weak values and tokens.
    fn vouched_hits(&self, keys: &[Key], text: &[u8], copies: Option<&CopyMatcher>) -> Vec<Hit> {
        let own =
            Finder::of_some(keys, &self.inventory, |part| !self.is_agents_own(part)).find(text);
        let foreign = match copies {
            Some(copies) => copies_as_hits(text, copies.vouched_copies(text)),
            None => Vec::new(),
        };
        joined(own, foreign)
    }

    /// Finds the other known values in `rest`, a text in which the vouched ones are blanked.
    fn chosen_hits(&self, keys: &[Key], rest: &[u8], copies: Option<&CopyMatcher>) -> Vec<Hit> {
        let mut hits = Vec::new();
        let agents = Finder::of_some(keys, &self.inventory, |part| self.is_agents_own(part));
        if !agents.parts.is_empty() {
            hits = agents.find(rest);
        }
        if let Some(copies) = copies {
            let foreign = self.finder.find(rest).into_iter();
            hits.extend(foreign.filter(|hit| hit.range.len() >= SHORTEST_FOREIGN_HIT));
            hits.extend(copies_as_hits(rest, copies.chosen_copies(rest)));
        }
        hits.retain(|hit| hit.is_known && !touches_blank(rest, hit));
        hits
    }
}

pub(super) fn copies_as_hits(text: &[u8], copies: Vec<(Range<usize>, &Needle)>) -> Vec<Hit> {
    copies
        .into_iter()
        .map(|(range, needle)| Hit {
            value: Secret::new(&text[range.clone()]),
            range,
            label: needle.key.clone(),
            is_known: true,
        })
        .collect()
}

/// Returns whether `hit` takes in a part of `text` that was [`blanked`].
pub(super) fn touches_blank(text: &[u8], hit: &Hit) -> bool {
    text[hit.range.clone()].contains(&0)
}

/// Sorts two lists of hits into one, in which hits that overlap are one hit.
///
/// That hit has the label and the value of whichever starts first, or else of the one in `first`.
pub(super) fn joined(mut first: Vec<Hit>, second: Vec<Hit>) -> Vec<Hit> {
    first.extend(second);
    first.sort_by_key(|hit| hit.range.start);

    let mut hits: Vec<Hit> = Vec::with_capacity(first.len());
    for hit in first {
        match hits.last_mut() {
            Some(last) if hit.range.start < last.range.end => {
                last.range.end = last.range.end.max(hit.range.end);
            }
            _ => hits.push(hit),
        }
    }
    hits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit(label: &str, range: Range<usize>) -> Hit {
        Hit {
            range,
            label: label.to_owned(),
            value: Secret::new(label),
            is_known: true,
        }
    }

    #[test]
    fn hits_that_overlap_become_one_that_covers_them_all() {
        let first = vec![hit("a", 0..4), hit("d", 9..10)];
        let second = vec![hit("b", 0..2), hit("c", 3..9)];

        let hits = joined(first, second);

        let found: Vec<_> = hits
            .iter()
            .map(|hit| (&*hit.label, hit.range.clone()))
            .collect();
        assert_eq!(found, [("a", 0..9), ("d", 9..10)]);
    }
}
