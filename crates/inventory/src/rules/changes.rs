//! Applies what `allow`, `allow --remove` and `trust` change in the histories of values.
//!
//! Only a person runs those commands. A history that `allow` changes is saved even if only the
//! store has its value, since the decision would otherwise be lost.

use std::collections::BTreeSet;

use hushgate_core::{HostRule, Policy};

use super::Rulebook;
use super::claims::CurrentUse;
use super::history::{History, InferredHost, Standing, add_missing};
use super::ledger::Fingerprint;
use crate::Error;

/// A value that stands beside a host which its history does not have.
struct Move {
    value: Fingerprint,
    to: InferredHost,
}

impl Rulebook {
    /// Tells whether a value of `key` stands beside `host`, but was not first seen there.
    pub fn has_moved(&self, key: &str, host: &HostRule) -> bool {
        !self.moves(key, host).is_empty()
    }

    /// Accepts that the values of `key` have moved to `host`. Other values gain nothing by that.
    pub fn allow_move(&mut self, key: &str, host: &HostRule) -> Result<(), Error> {
        let moves = self.moves(key, host);
        self.ledger.update(|ledger| {
            for Move { value, to } in &moves {
                if let Some(history) = ledger.values.get_mut(value) {
                    history.allow_move(to);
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
                if let Some(history) = ledger.values.get_mut(fingerprint) {
                    let current = self.uses.get(fingerprint).cloned().unwrap_or_default();
                    history.allow(key, hosts, &self.policy, &current);
                }
            }
        })
    }

    /// Takes `hosts` away from the values of `key`, whichever other name or address gave them.
    pub fn withdraw(&mut self, key: &str, hosts: &[HostRule]) -> Result<(), Error> {
        let here = self.values_named(key);
        self.ledger.update(|ledger| {
            for (fingerprint, history) in &mut ledger.values {
                if here.contains(fingerprint) || history.is_first_name(key) {
                    history.withdraw(key, hosts);
                }
            }
        })
    }

    /// Lets a project's config, which a person has just trusted, count for the values here.
    pub fn accept_project(&mut self) -> Result<(), Error> {
        self.ledger.update(|ledger| {
            for (fingerprint, current) in &self.uses {
                if let Some(history) = ledger.values.get_mut(fingerprint) {
                    history.accept_project(&self.policy, current);
                }
            }
        })
    }

    /// Returns the remembered values that have the name `key` here.
    fn values_named(&self, key: &str) -> BTreeSet<Fingerprint> {
        let mut values = BTreeSet::new();
        for occurrence in self.present_under(key) {
            for (fingerprint, _) in self.histories(occurrence) {
                values.insert(fingerprint.clone());
            }
        }
        values
    }

    /// Lists the values of `key` that stand beside `host`, on any port, without having it.
    fn moves(&self, key: &str, host: &HostRule) -> Vec<Move> {
        let host = host.clone().on_any_port();
        let mut moves = Vec::new();
        for occurrence in self.present_under(key) {
            for inferred in &occurrence.places {
                if inferred.host.clone().on_any_port() != host {
                    continue;
                }
                for (fingerprint, history) in self.histories(occurrence) {
                    if !history.has_inferred(inferred) {
                        moves.push(Move {
                            value: fingerprint.clone(),
                            to: inferred.clone(),
                        });
                    }
                }
            }
        }
        moves
    }
}

impl History {
    /// Tells whether the value has this inferred host, and no person has removed it.
    fn has_inferred(&self, inferred: &InferredHost) -> bool {
        self.places
            .iter()
            .any(|known| known.is_same_as(inferred) && known.standing != Standing::Removed)
    }

    /// Records that a person has allowed this inferred host.
    fn allow_move(&mut self, to: &InferredHost) {
        self.places.retain(|known| !known.is_same_as(to));
        self.places.push(InferredHost {
            standing: Standing::Allowed,
            ..to.clone()
        });
        self.is_transient = false;
    }

    /// Records that a person has allowed `hosts` for the value, under the name `key`.
    fn allow(&mut self, key: &str, hosts: &[HostRule], policy: &Policy, current: &CurrentUse) {
        let before = self.clone();
        self.note_later_name(key, policy);

        // If the value's hosts come from elsewhere, the name's first hosts must not replace them.
        let is_bound = self.rules(key, policy, current).hosts().is_some();
        let adds = is_bound && !self.has_claim(key, policy, current);

        let name = self.names.entry(key.to_owned()).or_default();
        name.adds |= adds;
        name.ignored.retain(|host| !hosts.contains(host));
        if name.is_later {
            add_missing(&mut name.allowed, hosts);
        }

        if *self != before {
            self.is_transient = false;
        }
    }

    /// Takes `hosts` away from the value. The config takes them away from `key` itself.
    fn withdraw(&mut self, key: &str, hosts: &[HostRule]) {
        let before = self.clone();
        for (other, name) in &mut self.names {
            name.allowed.retain(|host| !hosts.contains(host));
            if other != key {
                add_missing(&mut name.ignored, hosts);
            }
        }
        for inferred in &mut self.places {
            if hosts.contains(&inferred.host) {
                inferred.standing = Standing::Removed;
            }
        }

        if *self != before {
            self.is_transient = false;
        }
    }

    /// Records what the trusted project says of each name, and allows that for the later names
    /// which the value has here.
    fn accept_project(&mut self, policy: &Policy, current: &CurrentUse) {
        for (key, name) in &mut self.names {
            name.project_hosts = policy.settings(key).project_hosts.map(<[_]>::to_vec);
            if name.is_later && current.names.contains(key) {
                let mut hosts = name.project_hosts.clone().unwrap_or_default();
                hosts.retain(|host| !name.ignored.contains(host));
                add_missing(&mut name.allowed, &hosts);
            }
        }
    }
}
