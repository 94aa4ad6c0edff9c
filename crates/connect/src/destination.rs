//! Decides whether one hop of a call may go ahead, and to which addresses.

use std::net::SocketAddr;

use hushgate_core::HostRule;
use hushgate_core::access::{Decision, IfUnbound, KeyRules, Permit, Protocol, Target, decide};
use hushgate_inventory::Inventory;
use url::{Host, Url};

use crate::Error;
use crate::address::{Allowance, Reach, VettedAddr, reach};
use crate::connector::Network;

const ALLOWLIST: &str = "SECURE_API_ALLOWED_HOSTS";

/// An http or https URL. Parsing has turned every spelling of an IP address into the usual one.
#[derive(Clone)]
pub struct Destination {
    pub url: Url,
    pub host: String,
    pub port: u16,
    as_rule: HostRule,
}

impl Destination {
    pub fn new(url: Result<Url, url::ParseError>) -> Result<Self, Error> {
        let url = url.map_err(|error| Error::Blocked(format!("not a valid URL ({error})")))?;
        let (Some(host), Some(port), "http" | "https") =
            (url.host_str(), url.port_or_known_default(), url.scheme())
        else {
            return Err(Error::Blocked(
                "only http and https URLs are allowed".to_owned(),
            ));
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::Blocked(
                "the URL has a user part; use Basic authentication with a key instead".to_owned(),
            ));
        }
        let host = host.strip_suffix('.').unwrap_or(host).to_owned();
        let as_rule = format!("{host}:{port}")
            .parse()
            .ok()
            .filter(|_| !host.contains('*'));
        let as_rule =
            as_rule.ok_or_else(|| Error::Blocked(format!("{host} is not a host's name")))?;
        Ok(Self {
            url,
            host,
            port,
            as_rule,
        })
    }

    /// The host, with its port if that is not the usual one.
    pub fn authority(&self) -> String {
        self.url
            .port()
            .map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn is_among(&self, rules: &[HostRule]) -> bool {
        rules.iter().any(|rule| rule.covers(&self.as_rule))
    }

    /// Describes this destination to the one decision, as the broker reaches it.
    pub fn target(&self) -> Target {
        Target::new(
            self.as_rule.clone(),
            if self.is_secure() {
                Protocol::Https
            } else {
                Protocol::Plain
            },
        )
    }

    /// The same for a call, which sends a secret over plain HTTP only as [`Self::addresses`] allows.
    fn target_of_call(&self) -> Target {
        let protocol = if self.is_secure() {
            Protocol::Https
        } else {
            Protocol::PlainOnLoopback
        };
        Target {
            protocol,
            ..self.target()
        }
    }

    /// Asks whether a call may carry a value that is under `rules` here. One with no hosts may go.
    pub fn permit<'r>(
        &self,
        inventory: &Inventory,
        rules: &'r KeyRules,
    ) -> Result<Permit<'r>, Error> {
        let here = self.authority();
        if allowlist(inventory).is_some_and(|hosts| !self.is_among(&hosts)) {
            return Err(Error::Blocked(format!("{here} is not in {ALLOWLIST}")));
        }
        match decide(
            rules,
            &Target {
                if_unbound: IfUnbound::Send,
                ..self.target_of_call()
            },
        ) {
            Decision::Allow(permit) => Ok(permit),
            Decision::Ask(reason) | Decision::Deny(reason) => Err(Error::Blocked(format!(
                "{reason}, so it was not sent to {here}. {}",
                reason.remedy(&here)
            ))),
            Decision::Unbound => Err(Error::Blocked(format!("{} has no hosts", rules.key()))),
        }
    }

    /// Tells whether a value would come here only because no rule names any host for it.
    pub fn gets_unbound(&self, inventory: &Inventory, rules: &KeyRules) -> bool {
        matches!(decide(rules, &self.target_of_call()), Decision::Unbound)
            && allowlist(inventory).is_none()
    }

    /// Resolves the name once. What is returned is what gets dialled.
    pub async fn addresses(
        &self,
        network: &impl Network,
        inventory: &Inventory,
        has_secret: bool,
    ) -> Result<Vec<VettedAddr>, Error> {
        let here = self.authority();
        let (addresses, allowance) = match self.url.host() {
            Some(Host::Ipv4(address)) => (
                vec![SocketAddr::from((address, self.port))],
                Allowance::ByAddress,
            ),
            Some(Host::Ipv6(address)) => (
                vec![SocketAddr::from((address, self.port))],
                Allowance::ByAddress,
            ),
            _ => {
                let resolved = network
                    .resolve(self.url.host_str().unwrap_or_default(), self.port)
                    .await;
                (
                    resolved
                        .map_err(|_| Error::Blocked(format!("{} cannot be resolved", self.host)))?,
                    Allowance::ByName,
                )
            }
        };
        let allowance = if self.is_among(&inventory.policy().allow_private()) {
            allowance
        } else {
            Allowance::None
        };
        let vetted = VettedAddr::all(&addresses, allowance).map_err(|refused| match refused {
            Reach::Special => Error::Blocked(format!("{here} leads to a reserved or link-local address")),
            _ => Error::Blocked(format!(
                "{here} leads to a private address. The user can add it to `allow_private` in hushgate's config"
            )),
        })?;
        if has_secret
            && !self.is_secure()
            && addresses
                .iter()
                .any(|address| reach(address.ip()) != Reach::Loopback)
        {
            return Err(Error::Blocked(format!(
                "a secret would travel to {here} over plain HTTP; use https"
            )));
        }
        Ok(vetted)
    }
}

/// An entry's scheme and port are ignored. One that is no host matches nothing.
fn allowlist(inventory: &Inventory) -> Option<Vec<HostRule>> {
    let list = inventory.context().variable(ALLOWLIST)?.to_string_lossy();
    let entries: Vec<&str> = list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
        .collect();
    let rule = |entry: &&str| {
        Some(
            entry
                .rsplit("://")
                .next()?
                .trim_end_matches('/')
                .parse::<HostRule>()
                .ok()?
                .on_any_port(),
        )
    };
    (!entries.is_empty()).then(|| entries.iter().filter_map(rule).collect())
}
