//! Describes what is remembered of one value. This is the stored format of the ledger's entries.
//!
//! A value's *first names* are those that it was first seen with. Any other is a *later name*,
//! which an agent may have given it. `claims` works out the rules that follow from a history.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::access::provider_hosts;
use hushgate_core::{HostRule, Policy};
use hushgate_formats::classify::is_public;
use serde::{Deserialize, Serialize};

use super::claims::hosts_of_name;
use super::ledger::Fingerprint;

/// All that is remembered of one value.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
pub struct History {
    /// When it was first seen, in milliseconds. What a file that is older than this says of the
    /// value counts as seen first too.
    pub since: u64,
    /// Its length in bytes, so that it can be found inside a longer value.
    pub length: usize,
    /// Every name that it has had.
    pub names: BTreeMap<String, NameHistory>,
    /// The hosts that it was first seen beside, or that a person has let it move to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<InferredHost>,
    /// The values that were known already, and that this one was made from.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub holds: BTreeSet<Fingerprint>,
    /// Whether a release that tells public values from secrets has taken it for a secret.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_confirmed: bool,
    /// Whether only the store has the value. Its history is then not saved, so that a guess at it
    /// costs the store's passphrase.
    #[serde(skip)]
    pub is_transient: bool,
}

/// What is remembered of one of a value's names.
#[derive(Clone, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct NameHistory {
    /// Whether the value got this name after it was first seen, or by a reference.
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
    /// Whether the name's hosts came from `allow`, and so add to those that the value had.
    #[serde(skip_serializing_if = "is_false")]
    pub adds: bool,
    /// What a trusted project last said of the name. That outlasts the trust, as a limit.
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

/// What names an inferred host.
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

/// What a person has said of an inferred host.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    /// Nobody has said anything.
    Seen,
    /// A person has accepted that the value moved there.
    Allowed,
    /// A person has taken it away.
    Removed,
}

impl History {
    /// Tells whether `value`, which is or holds the remembered value, is a secret for that.
    ///
    /// Earlier releases remembered ids too. Those are told by the names that they had.
    pub fn makes_secret(&self, value: &[u8]) -> bool {
        self.is_confirmed || !self.first_names().all(|name| is_public(name, value))
    }

    /// Notes one of the names that the value was first seen with.
    pub fn note_first_name(&mut self, key: &str) {
        let name = self.names.entry(key.to_owned()).or_default();
        if name.is_later {
            *name = NameHistory {
                adds: name.adds,
                ..NameHistory::default()
            };
        }
    }

    /// Notes a name that an agent may have given the value, unless the name is known.
    ///
    /// The hosts that the name has at this moment will not count for the value.
    pub fn note_later_name(&mut self, key: &str, policy: &Policy) {
        if self.names.contains_key(key) {
            return;
        }

        let configured_then = policy.settings(key).user_hosts.map(<[_]>::to_vec);
        let mut ignored = configured_then.clone().unwrap_or_default();
        add_missing(
            &mut ignored,
            &hosts_of_name(policy, key, None).unwrap_or_default(),
        );
        add_missing(&mut ignored, &provider_hosts(key));

        let name = NameHistory {
            is_later: true,
            ignored,
            configured_then,
            ..NameHistory::default()
        };
        self.names.insert(key.to_owned(), name);
    }

    /// Notes an inferred host, unless it is known.
    pub fn note_inferred(&mut self, inferred: &InferredHost) {
        if !self.places.iter().any(|known| known.is_same_as(inferred)) {
            self.places.push(inferred.clone());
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

    /// Lists the names that the value was first seen with.
    pub fn first_names(&self) -> impl Iterator<Item = &str> {
        self.names
            .iter()
            .filter(|(_, name)| !name.is_later)
            .map(|(key, _)| key.as_str())
    }
}

impl InferredHost {
    /// Describes a host that no person has judged.
    pub fn new(key: &str, host: HostRule, kind: InferredFrom) -> Self {
        Self {
            key: key.to_owned(),
            host,
            kind,
            standing: Standing::Seen,
        }
    }

    /// Tells whether `other` is the same host and was inferred in the same way, under any name.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.host == other.host && self.kind == other.kind
    }
}

/// Adds to `hosts` each of `more` that it lacks.
pub fn add_missing(hosts: &mut Vec<HostRule>, more: &[HostRule]) {
    for host in more {
        if !hosts.contains(host) {
            hosts.push(host.clone());
        }
    }
}

fn is_false(value: &bool) -> bool {
    !value
}
