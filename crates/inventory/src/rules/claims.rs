//! Works out a value's rules from its history and the config.
//!
//! A value has the hosts of the names that it was first seen with, and those that it was first seen
//! beside. Those names are looked up afresh each time, so a change of config counts at once.
//!
//! Security property: a later name gives a value only the hosts that a person has given it since,
//! and the organisation's rule for any name that the value has had always holds.

use std::collections::{BTreeMap, BTreeSet};

use hushgate_core::access::{Grant, KeyRules, Limit, provider_hosts};
use hushgate_core::{HostRule, Part, Policy};
use hushgate_platform::log::{Name, debug};

use super::history::{History, InferredFrom, InferredHost, NameHistory, Standing};

/// What this process sees of a value.
#[derive(Clone, Default, PartialEq)]
pub struct CurrentUse {
    /// The names that it has here.
    pub names: BTreeSet<String>,
    /// The hosts that the store has for it, by name.
    pub stored_hosts: BTreeMap<String, Vec<HostRule>>,
}

impl CurrentUse {
    fn stored_under(&self, key: &str) -> Option<&[HostRule]> {
        self.stored_hosts.get(key).map(Vec::as_slice)
    }
}

/// The hosts that one name gives a value.
struct Claim<'h> {
    key: &'h str,
    hosts: Vec<HostRule>,
    /// Whether a person wrote them down. If not, they are built in.
    is_configured: bool,
    /// Whether the value has this name here.
    is_present: bool,
    /// Whether they take the place of those that the value would have without this name.
    replaces: bool,
}

impl History {
    /// Works out the value's rules. Messages will call it `key`.
    pub fn rules(&self, key: &str, policy: &Policy, current: &CurrentUse) -> KeyRules {
        let claims = self.claims(policy, current);
        let is_bound = !claims.is_empty() || !self.places.is_empty();
        let mut rules = if is_bound {
            let mut grants = self.grants_of_names(&claims, policy);
            grants.extend(self.grants_of_inferred(&claims, policy));
            KeyRules::bound(key, grants)
        } else {
            KeyRules::unbound(key)
        };

        self.limit_by_organisation(&mut rules, policy);
        if !is_bound {
            self.limit_by_names(&mut rules, policy);
        }
        rules
    }

    /// Tells whether the name `key` gives the value any list of hosts, even an empty one.
    pub fn has_claim(&self, key: &str, policy: &Policy, current: &CurrentUse) -> bool {
        let claims = self.claims(policy, current);
        claims.iter().any(|claim| claim.key == key)
    }

    /// Puts `rules` under the organisation's hosts for each name that the value has had.
    fn limit_by_organisation(&self, rules: &mut KeyRules, policy: &Policy) {
        for key in self.names.keys() {
            rules.note_name(key);
            if let Some(hosts) = policy.settings(key).organisation_hosts {
                debug!(
                    "the organisation limits a value",
                    name = Name(key),
                    hosts = hosts
                );
                rules.limit(Limit {
                    key: key.clone(),
                    hosts: hosts.to_vec(),
                    is_organisations: true,
                });
            }
        }
    }

    /// Limits an unbound value to the hosts of its names.
    ///
    /// A name that grants nothing still keeps the value from going everywhere else.
    fn limit_by_names(&self, rules: &mut KeyRules, policy: &Policy) {
        for (key, name) in &self.names {
            let hosts = hosts_of_name(policy, key, None).or_else(|| name.project_hosts.clone());
            if let Some(hosts) = hosts {
                debug!(
                    "a name limits a value, but grants nothing",
                    name = Name(key),
                    hosts = hosts
                );
                rules.limit(Limit {
                    key: key.clone(),
                    hosts,
                    is_organisations: false,
                });
            }
        }
    }

    /// Lists what each of the value's names gives it. A name with no list of hosts has no claim.
    fn claims(&self, policy: &Policy, current: &CurrentUse) -> Vec<Claim<'_>> {
        let mut claims = Vec::new();
        for (key, name) in &self.names {
            let stored = current.stored_under(key);
            let mut configured = configured_hosts(policy, key, stored);
            if configured.is_none() && !name.is_later {
                configured = self.hosts_of_synonym(key, policy, current);
            }
            let is_configured = configured.is_some();

            let hosts = if name.is_later {
                name.hosts_given_since(key, policy, stored)
            } else {
                name.hosts_as_first_name(key, configured)
            };
            if let Some(hosts) = hosts {
                claims.push(Claim {
                    key,
                    hosts,
                    is_configured,
                    is_present: current.names.contains(key),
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
        current: &CurrentUse,
    ) -> Option<Vec<HostRule>> {
        let built_in = built_in_hosts(key)?;
        self.first_names()
            .filter(|other| provider_hosts(other) == built_in)
            .find_map(|other| configured_hosts(policy, other, current.stored_under(other)))
    }

    /// Returns a grant for each host of the claims that count.
    fn grants_of_names(&self, claims: &[Claim], policy: &Policy) -> Vec<Grant> {
        // A name that the value has lost speaks for it only while no present name does.
        let is_spoken_for = claims
            .iter()
            .any(|claim| claim.is_present && claim.replaces);

        let mut grants = Vec::new();
        for claim in claims {
            if is_spoken_for && !claim.is_present {
                debug!(
                    "a former name gives way to a present one",
                    name = Name(claim.key)
                );
                continue;
            }
            debug!(
                "a name gives a value hosts",
                name = Name(claim.key),
                hosts = claim.hosts,
                from = if claim.is_configured {
                    "the config or the store"
                } else {
                    "the provider"
                },
            );
            let send_in = self.send_in(claim.key, policy);
            for host in &claim.hosts {
                grants.push(Grant::new(claim.key, host.clone(), send_in.clone()));
            }
        }
        grants
    }

    /// Returns a grant for each inferred host that counts beside the claims.
    fn grants_of_inferred(&self, claims: &[Claim], policy: &Policy) -> Vec<Grant> {
        let mut grants = Vec::new();
        for inferred in &self.places {
            let key = &inferred.key;
            if !inferred.counts_beside(claims) {
                debug!(
                    "an inferred host was removed, or gives way to the hosts of a name",
                    name = Name(key),
                    host = inferred.host,
                );
                continue;
            }
            debug!(
                "a value's surroundings give it a host",
                name = Name(key),
                host = inferred.host,
                from = inferred.kind.describe(),
            );

            let host = inferred.host.clone();
            let send_in = self.send_in(key, policy);
            grants.push(match inferred.kind {
                InferredFrom::Url | InferredFrom::Login => Grant::new(key, host, send_in),
                InferredFrom::Endpoint => Grant::at_provider(key, host, send_in),
                InferredFrom::Service => Grant::for_own_protocol(host),
            });
        }
        grants
    }

    /// Returns the `send_in` of `key`, within the organisation's for each of the value's names.
    fn send_in(&self, key: &str, policy: &Policy) -> Vec<Part> {
        let mut parts = policy.send_in(key);
        for name in self.names.keys() {
            if let Some(permitted) = policy.settings(name).organisation_send_in {
                parts.retain(|part| permitted.contains(part));
            }
        }
        parts
    }
}

impl NameHistory {
    /// Returns the hosts that a first name gives: those that are `configured`, or else its built-in
    /// ones, without those that a person has taken away.
    fn hosts_as_first_name(
        &self,
        key: &str,
        configured: Option<Vec<HostRule>>,
    ) -> Option<Vec<HostRule>> {
        let mut hosts = configured.or_else(|| built_in_hosts(key))?;
        hosts.retain(|host| !self.ignored.contains(host));
        Some(hosts)
    }

    /// Returns the hosts that a person has given this later name since the value got it.
    ///
    /// A project's config counts only through `trust`, because an agent can take it away for a
    /// moment, and so make it look new.
    fn hosts_given_since(
        &self,
        key: &str,
        policy: &Policy,
        stored: Option<&[HostRule]>,
    ) -> Option<Vec<HostRule>> {
        let user_hosts = policy.settings(key).user_hosts;
        let is_reconfigured = user_hosts.is_some() && user_hosts != self.configured_then.as_deref();
        if !is_reconfigured && self.allowed.is_empty() && stored.is_none() {
            return None;
        }

        let mut given = self.allowed.clone();
        for host in user_hosts.unwrap_or_default() {
            if !self.ignored.contains(host) {
                given.push(host.clone());
            }
        }
        given.extend_from_slice(stored.unwrap_or_default());

        let hosts_of_name = hosts_of_name(policy, key, stored)?;
        Some(HostRule::intersection(&given, &hosts_of_name))
    }
}

impl InferredHost {
    /// Tells whether this host counts for a value whose names make these `claims`.
    ///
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

impl InferredFrom {
    /// Returns the words for it in the diagnostic log.
    fn describe(self) -> &'static str {
        match self {
            Self::Url => "a URL, or a credential file in the project",
            Self::Login => "one of the user's credential files",
            Self::Endpoint => "a neighbouring setting",
            Self::Service => "the address of a service",
        }
    }
}

/// Returns the configured hosts of `key`, or else its built-in ones.
pub fn hosts_of_name(
    policy: &Policy,
    key: &str,
    stored: Option<&[HostRule]>,
) -> Option<Vec<HostRule>> {
    configured_hosts(policy, key, stored).or_else(|| built_in_hosts(key))
}

/// Returns the hosts that a person has written down for `key`, before the organisation's limit.
///
/// The project's come first, then the user's together with the `stored` ones, and then the
/// organisation's.
fn configured_hosts(
    policy: &Policy,
    key: &str,
    stored: Option<&[HostRule]>,
) -> Option<Vec<HostRule>> {
    let settings = policy.settings(key);
    if let Some(hosts) = settings.project_hosts {
        return Some(hosts.to_vec());
    }
    if settings.user_hosts.is_none() && stored.is_none() {
        return settings.organisation_hosts.map(<[_]>::to_vec);
    }
    Some(
        [
            settings.user_hosts.unwrap_or_default(),
            stored.unwrap_or_default(),
        ]
        .concat(),
    )
}

/// Returns the hosts of the provider that the name `key` is known to belong to.
fn built_in_hosts(key: &str) -> Option<Vec<HostRule>> {
    let hosts = provider_hosts(key);
    if hosts.is_empty() { None } else { Some(hosts) }
}
