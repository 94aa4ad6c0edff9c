//! The rules that a value is under.

use super::placement::Placement;
use super::{Protocol, Purpose, Target};
use crate::{HostRule, Part, providers};

/// What a grant lets a value be used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    /// The value may be sent to the host.
    Any,
    /// The host may be anyone's, so it gets only signed requests.
    Signing,
    /// The value is a login for something that is no web server, such as a database.
    OwnProtocol,
}

impl Usage {
    /// Tells whether sending a value under `rules` to `target` is a use of this kind.
    pub(super) fn fits(self, rules: &KeyRules, target: &Target) -> bool {
        match self {
            Self::Any => true,
            // Only HTTP has such signatures. Another protocol would send the login as it is.
            Self::Signing if target.protocol == Protocol::Other => false,
            Self::Signing => match target.purpose {
                Purpose::Send => false,
                Purpose::Sign => true,
                Purpose::SendWithSignature => !rules.is_signing_key,
            },
            Self::OwnProtocol => target.protocol == Protocol::Other,
        }
    }
}

/// Lets a value go to one host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub(super) host: HostRule,
    pub(super) usage: Usage,
    pub(super) placement: Placement,
}

impl Grant {
    /// Grants `host` to the key named `key`.
    ///
    /// One of the key's built-in hosts keeps its provider's terms even when a config lists it,
    /// because `hushgate allow` copies those hosts there.
    pub fn new(key: &str, host: HostRule, send_in: Vec<Part>) -> Self {
        if providers::hosts(key).contains(&host) {
            return Self::at_provider(key, host, send_in);
        }
        Self {
            host,
            usage: Usage::Any,
            placement: Placement {
                fields: None,
                send_in,
            },
        }
    }

    /// Grants a host of the provider of `key`, on that provider's terms.
    pub fn at_provider(key: &str, host: HostRule, send_in: Vec<Part>) -> Self {
        let provider = providers::find(key);
        let fields = provider.map(|provider| provider.fields);
        if provider.is_some_and(|provider| provider.only_signs) {
            return Self {
                host,
                usage: Usage::Signing,
                placement: Placement {
                    fields,
                    send_in: Vec::new(),
                },
            };
        }
        Self {
            host,
            usage: Usage::Any,
            placement: Placement { fields, send_in },
        }
    }

    /// Grants `host` to a login that does not travel over HTTP.
    pub fn for_own_protocol(host: HostRule) -> Self {
        Self {
            host,
            usage: Usage::OwnProtocol,
            placement: Placement {
                fields: Some(&[]),
                send_in: Vec::new(),
            },
        }
    }
}

/// Keeps a value within some hosts, and grants none of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    /// The name that has these hosts.
    pub key: String,
    /// The value goes to no others.
    pub hosts: Vec<HostRule>,
    /// Whether it is the organisation's, which no user can lift.
    pub is_organisations: bool,
}

impl Limit {
    /// Tells whether `host` is within the limit.
    pub(super) fn covers(&self, host: &HostRule) -> bool {
        self.hosts.iter().any(|rule| rule.covers(host))
    }
}

/// All the rules of one value, which may hold several secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyRules {
    /// The name that messages use.
    pub(super) key: String,
    /// The grants of each secret that has hosts. A target needs one from each.
    pub(super) bindings: Vec<Vec<Grant>>,
    pub(super) limits: Vec<Limit>,
    /// Whether one of its secrets has no hosts.
    pub(super) is_unbound: bool,
    /// No request needs the text of such a key, so the broker never writes it.
    pub(super) is_signing_key: bool,
}

impl KeyRules {
    /// Makes the rules of a secret that has no hosts.
    pub fn unbound(key: &str) -> Self {
        Self {
            bindings: Vec::new(),
            is_unbound: true,
            ..Self::bound(key, Vec::new())
        }
    }

    /// Makes the rules of a secret that may go only where `grants` say.
    pub fn bound(key: &str, grants: Vec<Grant>) -> Self {
        let mut rules = Self {
            key: key.to_owned(),
            bindings: vec![grants],
            limits: Vec::new(),
            is_unbound: false,
            is_signing_key: false,
        };
        rules.note_name(key);
        rules
    }

    /// Takes into account that the value also has the name `key`.
    pub fn note_name(&mut self, key: &str) {
        self.is_signing_key |= key.to_ascii_lowercase().ends_with("secret_access_key");
    }

    /// Adds a limit.
    pub fn limit(&mut self, limit: Limit) {
        self.limits.push(limit);
    }

    /// Adds the rules of another secret in the same value. Both must then allow a target.
    pub fn restrict(&mut self, other: Self) {
        self.bindings.extend(other.bindings);
        self.limits.extend(other.limits);
        self.is_unbound |= other.is_unbound;
        self.is_signing_key |= other.is_signing_key;
    }

    /// Returns the name that messages use.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Returns the name under which the organisation keeps the value from `host`, if it does.
    pub fn organisation_forbids(&self, host: &HostRule) -> Option<&str> {
        let limit = self
            .limits
            .iter()
            .find(|limit| limit.is_organisations && !limit.covers(host))?;
        Some(&limit.key)
    }

    /// Lists the hosts that the value may go to, or returns `None` if it has none yet.
    pub fn hosts(&self) -> Option<Vec<HostRule>> {
        if self.is_unbound {
            return None;
        }
        Some(self.granted(|_| true))
    }

    /// Lists those of [`Self::hosts`] that it can be used at over HTTPS.
    pub fn web_hosts(&self) -> Vec<HostRule> {
        if self.is_unbound {
            return Vec::new();
        }
        self.granted(|grant| grant.usage != Usage::OwnProtocol)
    }

    /// Lists those of [`Self::hosts`] that get only requests which it has signed.
    pub fn signing_hosts(&self) -> Vec<HostRule> {
        self.granted(|grant| grant.usage == Usage::Signing)
    }

    /// Lists the hosts that every binding and every limit has, going by the grants that count.
    pub(super) fn granted(&self, counts: impl Fn(&Grant) -> bool) -> Vec<HostRule> {
        let mut common: Option<Vec<HostRule>> = None;
        for binding in &self.bindings {
            let hosts: Vec<_> = binding
                .iter()
                .filter(|grant| counts(grant))
                .map(|grant| grant.host.clone())
                .collect();
            common = Some(HostRule::intersection(
                common.as_deref().unwrap_or(&hosts),
                &hosts,
            ));
        }
        let mut common = common.unwrap_or_default();
        for limit in &self.limits {
            common = HostRule::intersection(&common, &limit.hosts);
        }
        common
    }
}
