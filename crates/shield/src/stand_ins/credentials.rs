//! The values that are withheld, in the form that the broker works from.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::Arc;

use hushgate_core::access::Credential;
use hushgate_core::{HostRule, Part, Secret};
use hushgate_inventory::Error;
use hushgate_inventory::rules::{Occurrence as RuleOccurrence, Rulebook};
use hushgate_redact::{Builder, Role};

use super::scanned_file::Occurrence;
use super::{Snapshot, StandIn, StandIns};

/// The echo of a shorter value could not be found in every encoding.
const SHORTEST_SENT: usize = 5;

#[derive(Clone)]
pub struct Pair {
    pub keys: BTreeSet<String>,
    pub fake: String,
    pub real: Secret,
    /// The public start of the token, which both have before them.
    pub prefix: Vec<u8>,
    pub hosts: Vec<HostRule>,
    pub send_in: Vec<Part>,
    raw: Secret,
    is_weak: bool,
    /// One for each name. Only a weak value has other rules under each.
    occurrences: Vec<RuleOccurrence>,
    credentials: Vec<Credential<StandIn>>,
}

impl Pair {
    /// Works out the value's rules afresh.
    fn apply(&mut self, rulebook: &Rulebook) {
        self.credentials.clear();
        self.hosts.clear();
        if self.real.expose().len() < SHORTEST_SENT {
            return;
        }
        for occurrence in &self.occurrences {
            let rules = rulebook.of_occurrence(occurrence);
            for host in rules.web_hosts() {
                if !self.hosts.contains(&host) {
                    self.hosts.push(host);
                }
            }
            self.credentials.push(Credential::with_stand_in(
                StandIn {
                    text: self.fake.clone(),
                    keys: self.keys.clone(),
                    prefix: self.prefix.clone(),
                },
                self.real.clone(),
                rules,
            ));
        }
    }
}

impl StandIns {
    /// Remembers the names and hosts of secrets that are seen together, before they are withheld.
    ///
    /// A variable's path is empty.
    pub(super) fn learn_rules<'s>(
        &mut self,
        spots: impl Iterator<Item = (&'s Path, &'s Occurrence)>,
    ) -> Result<(), Error> {
        let strong = spots.filter(|(_, spot)| !spot.is_weak);
        let occurrences: Vec<_> = strong
            .map(|(path, spot)| self.occurrence(path, spot))
            .collect();
        if !occurrences.is_empty() && self.rules.learn(&occurrences)? {
            self.apply_rules();
        }
        Ok(())
    }

    /// Hands the secret at `spot`, which is written as `raw`, to the broker.
    pub(super) fn withhold(&mut self, raw: &[u8], spot: &Occurrence) {
        let fake = self.memory.fake(raw);
        let occurrence = self.occurrence(Path::new(""), spot);
        let pair = self.pairs.entry(fake.clone()).or_insert_with(|| Pair {
            keys: BTreeSet::new(),
            fake,
            real: spot.value.clone(),
            prefix: spot.prefix.clone(),
            hosts: Vec::new(),
            send_in: Vec::new(),
            raw: Secret::new(raw),
            is_weak: spot.is_weak,
            occurrences: Vec::new(),
            credentials: Vec::new(),
        });
        let is_new_name = pair.keys.insert(spot.key.clone());
        if is_new_name
            || (spot.is_weak
                && !pair
                    .occurrences
                    .iter()
                    .any(|known| known.is_like(&occurrence)))
        {
            pair.send_in
                .extend(self.inventory.policy().send_in(&spot.key));
            pair.occurrences.push(occurrence);
            pair.apply(&self.rules);
            self.forget_table();
        }
    }

    fn occurrence(&self, path: &Path, spot: &Occurrence) -> RuleOccurrence {
        let mut occurrence = RuleOccurrence::in_shield(
            &self.inventory,
            path,
            &spot.key,
            spot.value.expose(),
            &spot.hosts,
        );
        occurrence.trace_to(self.rules.named(&spot.key));
        if spot.is_weak {
            occurrence.parts.clear();
        }
        occurrence
    }

    fn apply_rules(&mut self) {
        for pair in self.pairs.values_mut() {
            pair.apply(&self.rules);
        }
        self.forget_table();
    }

    fn forget_table(&mut self) {
        self.generation += 1;
        self.table = None;
        self.needles = None;
    }

    /// Each value that the agent must not see, with its key. A weak one counts only if the broker may send it.
    pub(super) fn hidden(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let sent = self.withheld_values().filter(|pair| {
            !pair.hosts.is_empty() || (!pair.is_weak && pair.real.expose().len() >= 8)
        });
        let sent = sent.flat_map(|pair| {
            [&pair.real, &pair.raw]
                .map(|value| (pair.keys.last().map_or("", String::as_str), value.expose()))
        });
        let known = self
            .finder
            .parts
            .iter()
            .map(|(key, part)| (key.as_str(), part.expose()))
            .filter(|(_, part)| part.len() >= 8);
        let mut seen = HashSet::new();
        sent.chain(known)
            .filter(move |(_, value)| !self.passing.contains(*value) && seen.insert(*value))
    }

    /// Returns what the broker works from, under the rules as a person has last set them.
    pub(crate) fn refreshed_snapshot(&mut self) -> Arc<Snapshot> {
        if self.rules.refresh() {
            self.apply_rules();
        }
        let snapshot = self.snapshot();
        self.table.insert(snapshot).clone()
    }

    /// Returns the current snapshot, without looking for a change of rules.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        let build = || {
            // How an echo is masked would tell whether a value that an agent chose overlaps a real one.
            let composed = self.composed_values();
            let is_vouched = |value: &[u8]| !composed.contains(value) && !self.is_agents_own(value);
            let pairs = self
                .withheld_values()
                .filter(|pair| is_vouched(pair.real.expose()));
            let mut builder = Builder::for_programs(
                pairs
                    .map(|pair| (pair.real.clone(), pair.fake.clone()))
                    .collect(),
            );
            for (key, value) in self.hidden().filter(|(_, value)| is_vouched(value)) {
                builder.secret(
                    if key.is_empty() { "secret" } else { key },
                    value,
                    Role::Value,
                );
            }
            let mut snapshot = Snapshot {
                generation: self.generation,
                credentials: Vec::new(),
                hosts: Vec::new(),
                keys_with_hosts: BTreeSet::new(),
                keys_without_hosts: BTreeSet::new(),
                masker: Arc::new(builder.build()),
            };
            for pair in self.withheld_values() {
                if pair.hosts.is_empty() {
                    snapshot.keys_without_hosts.extend(pair.keys.clone());
                } else {
                    snapshot.keys_with_hosts.extend(pair.keys.clone());
                    snapshot.hosts.extend(pair.hosts.clone());
                    snapshot.credentials.extend(pair.credentials.clone());
                }
            }
            Arc::new(snapshot)
        };
        self.table.clone().unwrap_or_else(build)
    }
}
