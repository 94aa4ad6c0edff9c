//! What `allow`, `allow --remove` and `trust` change in the histories of values.

use std::collections::BTreeSet;

use hushgate_core::HostRule;
use hushgate_core::access::KeyRules;

use super::Rulebook;
use super::history::{History, InferredHost, Standing};
use super::ledger::Fingerprint;
use crate::Error;

impl Rulebook {
    /// Returns the rules of each value that has the name `key` here.
    pub fn of_name(&self, key: &str) -> Vec<KeyRules> {
        let present = self
            .named(key)
            .iter()
            .filter(|occurrence| occurrence.is_present);
        present
            .map(|occurrence| self.of_occurrence(occurrence))
            .collect()
    }

    /// Tells whether a value of `key` stands beside `host` now, but was not first seen there.
    pub fn has_moved(&self, key: &str, host: &HostRule) -> bool {
        !self.moves(key, host).is_empty()
    }

    /// Accepts that the values of `key` have moved to `host`. That changes nothing for other values.
    pub fn allow_move(&mut self, key: &str, host: &HostRule) -> Result<(), Error> {
        let moves = self.moves(key, host);
        self.ledger.update(|ledger| {
            for (fingerprint, place) in &moves {
                if let Some(history) = ledger.values.get_mut(fingerprint) {
                    history.places.retain(|known| !known.is_at(place));
                    history.places.push(InferredHost {
                        standing: Standing::Allowed,
                        ..place.clone()
                    });
                    history.is_transient = false;
                }
            }
        })
    }

    /// Lets the `hosts` of the name `key` count for the values that have this name here.
    ///
    /// The rulebook must have been opened before the config got these hosts.
    pub fn allow(&mut self, key: &str, hosts: &[HostRule]) -> Result<(), Error> {
        let values = self.values_named(key);
        self.ledger.update(|ledger| {
            for fingerprint in &values {
                let Some(history) = ledger.values.get_mut(fingerprint) else {
                    continue;
                };
                let before = history.clone();
                let presence = self.presence.get(fingerprint).cloned().unwrap_or_default();
                history.note_later_name(key, &self.policy);
                let is_bound = history
                    .rules(key, &self.policy, &presence)
                    .hosts()
                    .is_some();
                let adds = is_bound && !history.has_claim(key, &self.policy, &presence);
                let name = history.names.entry(key.to_owned()).or_default();
                name.adds |= adds;
                name.ignored.retain(|host| !hosts.contains(host));
                if name.is_later {
                    add_missing(&mut name.allowed, hosts);
                }
                history.is_transient &= *history == before;
            }
        })
    }

    /// Takes `hosts` away from the values of `key`, whichever other name or place gave them.
    pub fn withdraw(&mut self, key: &str, hosts: &[HostRule]) -> Result<(), Error> {
        let here = self.values_named(key);
        self.ledger.update(|ledger| {
            for (fingerprint, history) in &mut ledger.values {
                if here.contains(fingerprint) || history.is_first_name(key) {
                    let before = history.clone();
                    withdraw_from(history, key, hosts);
                    history.is_transient &= *history == before;
                }
            }
        })
    }

    /// Lets a project's config, which a person has just trusted, count for the values here.
    pub fn accept_project(&mut self) -> Result<(), Error> {
        self.ledger.update(|ledger| {
            for (fingerprint, presence) in &self.presence {
                let names = ledger
                    .values
                    .get_mut(fingerprint)
                    .into_iter()
                    .flat_map(|history| &mut history.names);
                for (key, name) in names {
                    name.project_hosts = self.policy.settings(key).project_hosts.map(<[_]>::to_vec);
                    if name.is_later && presence.names.contains(key) {
                        let mut new = name.project_hosts.clone().unwrap_or_default();
                        new.retain(|host| !name.ignored.contains(host));
                        add_missing(&mut name.allowed, &new);
                    }
                }
            }
        })
    }

    fn values_named(&self, key: &str) -> BTreeSet<Fingerprint> {
        let present = self
            .named(key)
            .iter()
            .filter(|occurrence| occurrence.is_present);
        present
            .flat_map(|occurrence| self.histories(occurrence))
            .map(|(fingerprint, _)| fingerprint.clone())
            .collect()
    }

    /// Lists the values of `key` that stand beside `host` without having it as a place.
    fn moves(&self, key: &str, host: &HostRule) -> Vec<(Fingerprint, InferredHost)> {
        let mut moves = Vec::new();
        for occurrence in self
            .named(key)
            .iter()
            .filter(|occurrence| occurrence.is_present)
        {
            let is_meant = |place: &&InferredHost| {
                place.host.clone().on_any_port() == host.clone().on_any_port()
            };
            for place in occurrence.places.iter().filter(is_meant) {
                for (fingerprint, history) in self.histories(occurrence) {
                    if !history
                        .places
                        .iter()
                        .any(|known| known.is_at(place) && known.standing != Standing::Removed)
                    {
                        moves.push((fingerprint.clone(), place.clone()));
                    }
                }
            }
        }
        moves
    }
}

fn add_missing(hosts: &mut Vec<HostRule>, more: &[HostRule]) {
    for host in more {
        if !hosts.contains(host) {
            hosts.push(host.clone());
        }
    }
}

/// The config takes the hosts away from `key` itself.
fn withdraw_from(history: &mut History, key: &str, hosts: &[HostRule]) {
    for (other, name) in &mut history.names {
        name.allowed.retain(|host| !hosts.contains(host));
        if other != key {
            add_missing(&mut name.ignored, hosts);
        }
    }
    for place in history
        .places
        .iter_mut()
        .filter(|place| hosts.contains(&place.host))
    {
        place.standing = Standing::Removed;
    }
}
