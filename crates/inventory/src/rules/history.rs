//! What is remembered of one value, and the rules that follow from it.
//!
//! A value has the hosts of the names and places that it was first seen with. Those names are
//! looked up afresh each time, so a change of config counts at once.
//!
//! Security property: a later name gives a value only the hosts that a person has given it since,
//! and the organisation's rule for any name that the value has had always holds.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::access::{Grant, KeyRules, Limit, provider_hosts};
use hushgate_core::{HostRule, Part, Policy};
use serde::{Deserialize, Serialize};

use super::ledger::Fingerprint;

/// All that is remembered of one value.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct History {
    /// When it was first seen, in milliseconds. A file that is unchanged since then is as good.
    pub since: u64,
    /// In bytes, so that it can be found inside a longer value.
    pub length: usize,
    pub names: BTreeMap<String, Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<InferredHost>,
    /// The values that were known already, and that this one was made from.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub holds: BTreeSet<Fingerprint>,
    /// Only the store has the value. It is not saved, so that a guess costs the store's passphrase.
    #[serde(skip)]
    pub is_transient: bool,
}

/// One of a value's names.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Name {
    /// The value got this name after it was first seen, or by a reference.
    #[serde(skip_serializing_if = "is_false")]
    pub is_later: bool,
    /// The name's hosts that do not count for this value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<HostRule>,
    /// What the user's config said of a later name when the value got it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub configured_then: Option<Vec<HostRule>>,
    /// The name's hosts that a person has allowed for this value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed: Vec<HostRule>,
    /// Its hosts came from `allow`, and so add to those that the value had.
    #[serde(skip_serializing_if = "is_false")]
    pub adds: bool,
    /// What a trusted project last said of it. That outlasts the trust, as a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_hosts: Option<Vec<HostRule>>,
}

/// A host that a value's surroundings name.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct InferredHost {
    /// The name that the value had there.
    pub key: String,
    pub host: HostRule,
    pub kind: InferredFrom,
    pub standing: Standing,
}

/// What names a place's host.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InferredFrom {
    /// A web address that holds the value, or a credential file in the project.
    Url,
    /// One of the user's own credential files.
    Login,
    /// A neighbouring setting, with the customer's own host at the key's provider.
    Endpoint,
    /// The address of a database, or of another service that the broker does not speak to.
    Service,
}

/// What a person has said of a place.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Seen,
    Allowed,
    Removed,
}

/// What this process sees of a value.
#[derive(Clone, Default, PartialEq)]
pub struct Presence {
    /// The names that it has here and now.
    pub names: BTreeSet<String>,
    /// The hosts that the store has for it, by name.
    pub stored_hosts: BTreeMap<String, Vec<HostRule>>,
}

/// The hosts that one name gives a value.
struct Claim<'h> {
    key: &'h str,
    hosts: Vec<HostRule>,
    /// A person wrote them down; they are not built in.
    is_configured: bool,
    is_present: bool,
    /// They take the place of those that the value would have without this name.
    replaces: bool,
}

fn is_false(value: &bool) -> bool {
    !value
}

/// Returns the hosts that a person has written down for `key`, before the organisation's limit.
fn configured_hosts(
    policy: &Policy,
    key: &str,
    stored: Option<&Vec<HostRule>>,
) -> Option<Vec<HostRule>> {
    let settings = policy.settings(key);
    if let Some(hosts) = settings.project_hosts {
        return Some(hosts.to_vec());
    }
    match (settings.user_hosts, stored) {
        (None, None) => settings.organisation_hosts.map(<[_]>::to_vec),
        (user, stored) => {
            Some([user.unwrap_or_default(), stored.map_or(&[], Vec::as_slice)].concat())
        }
    }
}

/// Returns the configured hosts of `key`, or else its built-in ones.
fn hosts_of_name(
    policy: &Policy,
    key: &str,
    stored: Option<&Vec<HostRule>>,
) -> Option<Vec<HostRule>> {
    configured_hosts(policy, key, stored)
        .or_else(|| Some(provider_hosts(key)).filter(|hosts| !hosts.is_empty()))
}

impl History {
    /// Notes one of the names that the value was first seen with.
    pub fn note_first_name(&mut self, key: &str) {
        let name = self.names.entry(key.to_owned()).or_default();
        if name.is_later {
            *name = Name {
                adds: name.adds,
                ..Name::default()
            };
        }
    }

    /// Notes a name that an agent may have given the value, with the hosts that the name has now.
    pub fn note_later_name(&mut self, key: &str, policy: &Policy) {
        if self.names.contains_key(key) {
            return;
        }
        let configured_then = policy.settings(key).user_hosts.map(<[_]>::to_vec);
        let mut ignored = configured_then.clone().unwrap_or_default();
        for host in hosts_of_name(policy, key, None)
            .into_iter()
            .flatten()
            .chain(provider_hosts(key))
        {
            if !ignored.contains(&host) {
                ignored.push(host);
            }
        }
        self.names.insert(
            key.to_owned(),
            Name {
                is_later: true,
                ignored,
                configured_then,
                ..Name::default()
            },
        );
    }

    /// Notes a place, unless it is known.
    pub fn note_place(&mut self, place: InferredHost) {
        if !self.places.iter().any(|known| known.is_at(&place)) {
            self.places.push(place);
        }
    }

    /// Notes what the project's trusted config says of the value's names.
    pub fn note_project_hosts(&mut self, policy: &Policy) {
        for (key, name) in &mut self.names {
            if let Some(hosts) = policy.settings(key).project_hosts {
                name.project_hosts = Some(hosts.to_vec());
            }
        }
    }

    /// Tells whether `key` is one of the names that the value was first seen with.
    pub fn is_first_name(&self, key: &str) -> bool {
        self.names.get(key).is_some_and(|name| !name.is_later)
    }

    /// Tells whether the name `key` gives the value any list of hosts, even an empty one.
    pub fn has_claim(&self, key: &str, policy: &Policy, presence: &Presence) -> bool {
        self.claims(policy, presence)
            .iter()
            .any(|claim| claim.key == key)
    }

    /// Works out the value's rules. Messages will call it `key`.
    pub fn rules(&self, key: &str, policy: &Policy, presence: &Presence) -> KeyRules {
        let claims = self.claims(policy, presence);
        let is_bound = !claims.is_empty() || !self.places.is_empty();
        let mut rules = if is_bound {
            KeyRules::bound(key, self.grants(&claims, policy))
        } else {
            KeyRules::unbound(key)
        };
        for key in self.names.keys() {
            rules.note_name(key);
            if let Some(hosts) = policy.settings(key).organisation_hosts {
                rules.limit(Limit {
                    key: key.clone(),
                    hosts: hosts.to_vec(),
                    is_organisations: true,
                });
            }
        }
        if !is_bound {
            // A name that grants nothing still keeps the value from going everywhere else.
            for (key, name) in &self.names {
                if let Some(hosts) =
                    hosts_of_name(policy, key, None).or_else(|| name.project_hosts.clone())
                {
                    rules.limit(Limit {
                        key: key.clone(),
                        hosts,
                        is_organisations: false,
                    });
                }
            }
        }
        rules
    }

    fn claims(&self, policy: &Policy, presence: &Presence) -> Vec<Claim<'_>> {
        let mut claims = Vec::new();
        for (key, name) in &self.names {
            let stored = presence.stored_hosts.get(key);
            let mut configured = configured_hosts(policy, key, stored);
            let hosts = if name.is_later {
                name.hosts_given_since(key, policy, stored)
            } else {
                configured = configured.or_else(|| self.hosts_of_synonym(key, policy, presence));
                let listed = configured
                    .clone()
                    .or_else(|| hosts_of_name(policy, key, None));
                listed.map(|hosts| {
                    hosts
                        .into_iter()
                        .filter(|host| !name.ignored.contains(host))
                        .collect()
                })
            };
            if let Some(hosts) = hosts {
                let is_present = presence.names.contains(key);
                claims.push(Claim {
                    key,
                    hosts,
                    is_configured: configured.is_some(),
                    is_present,
                    replaces: !name.adds,
                });
            }
        }
        claims
    }

    /// Returns what is configured for another of the provider's names, as `GH_TOKEN` is for
    /// `GITHUB_TOKEN`. That takes the place of the built-in hosts under both.
    fn hosts_of_synonym(
        &self,
        key: &str,
        policy: &Policy,
        presence: &Presence,
    ) -> Option<Vec<HostRule>> {
        let built_in = provider_hosts(key);
        if built_in.is_empty() {
            return None;
        }
        let mut synonyms = self
            .names
            .keys()
            .filter(|other| self.is_first_name(other) && provider_hosts(other) == built_in);
        synonyms.find_map(|other| configured_hosts(policy, other, presence.stored_hosts.get(other)))
    }

    fn grants(&self, claims: &[Claim], policy: &Policy) -> Vec<Grant> {
        let mut grants = Vec::new();
        // A name that the value no longer has speaks for it only while no present name does.
        let is_spoken_for = claims
            .iter()
            .any(|claim| claim.is_present && claim.replaces);
        for claim in claims
            .iter()
            .filter(|claim| claim.is_present || !is_spoken_for)
        {
            let send_in = self.send_in(claim.key, policy);
            grants.extend(
                claim
                    .hosts
                    .iter()
                    .map(|host| Grant::new(claim.key, host.clone(), send_in.clone())),
            );
        }
        for place in self
            .places
            .iter()
            .filter(|place| place.counts_beside(claims))
        {
            let send_in = self.send_in(&place.key, policy);
            grants.push(match place.kind {
                InferredFrom::Url | InferredFrom::Login => {
                    Grant::new(&place.key, place.host.clone(), send_in)
                }
                InferredFrom::Endpoint => {
                    Grant::at_provider(&place.key, place.host.clone(), send_in)
                }
                InferredFrom::Service => Grant::for_own_protocol(place.host.clone()),
            });
        }
        grants
    }

    /// Returns the `send_in` of `key`, within the organisation's for each of the value's names.
    fn send_in(&self, key: &str, policy: &Policy) -> Vec<Part> {
        let mut parts = policy.send_in(key);
        for bound in self
            .names
            .keys()
            .filter_map(|name| policy.settings(name).organisation_send_in)
        {
            parts.retain(|part| bound.contains(part));
        }
        parts
    }
}

impl Name {
    /// Returns the hosts that a person has given this later name since the value got it.
    ///
    /// A project's config counts only through `trust`, because an agent can take it away for a
    /// moment, and so make it look new.
    fn hosts_given_since(
        &self,
        key: &str,
        policy: &Policy,
        stored: Option<&Vec<HostRule>>,
    ) -> Option<Vec<HostRule>> {
        let user_hosts = policy.settings(key).user_hosts;
        let is_reconfigured = user_hosts.is_some() && user_hosts != self.configured_then.as_deref();
        if !is_reconfigured && self.allowed.is_empty() && stored.is_none() {
            return None;
        }
        let mut given = self.allowed.clone();
        for host in user_hosts
            .into_iter()
            .flatten()
            .filter(|host| !self.ignored.contains(host))
        {
            given.push(host.clone());
        }
        given.extend(stored.into_iter().flatten().cloned());
        Some(HostRule::intersection(
            &given,
            &hosts_of_name(policy, key, stored)?,
        ))
    }
}

impl InferredHost {
    /// Describes a place that no person has judged.
    pub fn new(key: &str, host: HostRule, kind: InferredFrom) -> Self {
        Self {
            key: key.to_owned(),
            host,
            kind,
            standing: Standing::Seen,
        }
    }

    /// Tells whether `other` is the same place, under any name.
    pub fn is_at(&self, other: &Self) -> bool {
        self.host == other.host && self.kind == other.kind
    }

    /// A host that is only inferred never widens hosts that a person has written down.
    fn counts_beside(&self, claims: &[Claim]) -> bool {
        let mut replacing = claims.iter().filter(|claim| claim.replaces);
        match (self.standing, self.kind) {
            (Standing::Removed, _) => false,
            (Standing::Allowed, _) => {
                !replacing.any(|claim| claim.is_configured && claim.key == self.key)
            }
            (Standing::Seen, InferredFrom::Login | InferredFrom::Endpoint) => {
                !replacing.any(|claim| claim.is_configured)
            }
            (Standing::Seen, InferredFrom::Url | InferredFrom::Service) => {
                replacing.next().is_none()
            }
        }
    }
}
