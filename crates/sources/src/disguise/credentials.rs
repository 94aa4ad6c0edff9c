//! The values that are withheld, in the form that the broker works from.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use hushgate_core::{HostRule, Part, Secret};
use hushgate_redact::{Builder, Masker, Role};

use super::Disguise;
use super::sighting::Spot;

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
}

/// What the broker works from.
pub struct Table {
    pub pairs: Vec<Pair>,
    /// Turns values back into stand-ins or markers.
    pub masker: Arc<Masker>,
}

impl Disguise {
    pub(super) fn withhold(&mut self, raw: &[u8], spot: &Spot) {
        let (fake, policy) = (self.memory.fake(raw), self.inventory.policy());
        let pair = self.pairs.entry(fake.clone()).or_insert_with(|| {
            let (keys, hosts, send_in) = Default::default();
            Pair {
                keys,
                fake,
                real: spot.value.clone(),
                prefix: spot.prefix.clone(),
                hosts,
                send_in,
                raw: Secret::new(raw),
                is_weak: spot.is_weak,
            }
        });
        let hosts = policy.hosts(&spot.key).unwrap_or_else(|| spot.hosts.clone());
        let may_be_sent = spot.value.expose().len() >= SHORTEST_SENT;
        let hosts: Vec<_> = hosts.into_iter().filter(|host| may_be_sent && !pair.hosts.contains(host)).collect();
        if pair.keys.insert(spot.key.clone()) || !hosts.is_empty() {
            pair.hosts.extend(hosts);
            pair.send_in.extend(policy.send_in(&spot.key));
            (self.table, self.needles) = (None, None);
        }
    }

    /// Each value that the agent must not see, with its key. A weak one counts only if the broker may send it.
    pub(super) fn hidden(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let sent =
            self.pairs().filter(|pair| !pair.hosts.is_empty() || (!pair.is_weak && pair.real.expose().len() >= 8));
        let sent = sent.flat_map(|pair| {
            [&pair.real, &pair.raw].map(|value| (pair.keys.last().map_or("", String::as_str), value.expose()))
        });
        let known = self
            .finder
            .parts
            .iter()
            .map(|(key, part)| (key.as_str(), part.expose()))
            .filter(|(_, part)| part.len() >= 8);
        let mut seen = HashSet::new();
        sent.chain(known).filter(move |(_, value)| !self.passing.contains(*value) && seen.insert(*value))
    }

    pub fn table(&mut self) -> Arc<Table> {
        let build = || {
            let mut builder =
                Builder::for_programs(self.pairs().map(|pair| (pair.real.clone(), pair.fake.clone())).collect());
            self.hidden().for_each(|(key, value)| {
                _ = builder.secret(if key.is_empty() { "secret" } else { key }, value, Role::Value)
            });
            Arc::new(Table {
                pairs: self.pairs().filter(|pair| !pair.hosts.is_empty()).cloned().collect(),
                masker: Arc::new(builder.build()),
            })
        };
        let table = self.table.clone().unwrap_or_else(build);
        self.table.insert(table).clone()
    }
}
