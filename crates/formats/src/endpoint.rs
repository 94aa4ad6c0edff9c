//! The servers that a file names for its secrets.
//!
//! Security property: an endpoint is only text from a file. It becomes a host rule only if it is
//! exactly one host, so a file's `*` never becomes a wildcard.

use std::ops::Deref;
use std::sync::Arc;

use hushgate_core::url::{UrlParts, without_port};
use hushgate_core::{HostRule, Secret};

/// How a program speaks to an [`Endpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// A web server, such as a package registry or a forge.
    Https,
    /// A PostgreSQL server.
    Postgres,
    /// A MySQL or MariaDB server.
    MySql,
    /// Any database. Its host is empty if the file names none.
    Database,
    /// A Kubernetes cluster, which hands out other secrets.
    Kubernetes,
    /// A web server that hands out other secrets, such as Vault or a cloud's API. Its host is
    /// empty if the file names none.
    SecretStore,
}

/// A server that a secret is for.
#[derive(Clone)]
pub struct Endpoint {
    /// How the secret gets there.
    pub scheme: Scheme,
    /// The host as the file writes it, which need not be a valid name.
    pub host: String,
    /// The port, if it is written with the host.
    pub port: Option<u16>,
    /// The user, if it is written with the host. A URL's user may itself be a token.
    pub user: Option<Secret>,
}

impl Endpoint {
    /// Reads `host` or `host:port`.
    pub(crate) fn new(scheme: Scheme, address: &str) -> Self {
        let (host, port) = match address.rsplit_once(':') {
            // The colons of a bare IPv6 address start no port.
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => port
                .parse()
                .map_or((address, None), |port| (host, Some(port))),
            _ => (address, None),
        };
        Self {
            scheme,
            host: host.to_owned(),
            port,
            user: None,
        }
    }

    /// Reads a URL, or an address that has no scheme and may have a path.
    pub(crate) fn of_address(scheme: Scheme, address: &str) -> Self {
        Self::of_url(scheme, address.as_bytes()).unwrap_or_else(|| {
            let host = address.split_once('/').map_or(address, |(host, _)| host);
            Self::new(scheme, host)
        })
    }

    /// Reads `url`, if that is an HTTPS URL.
    pub(crate) fn of_https_url(url: &[u8]) -> Option<Self> {
        if !url.starts_with(b"https://") {
            return None;
        }
        Self::of_url(Scheme::Https, url)
    }

    fn of_url(scheme: Scheme, url: &[u8]) -> Option<Self> {
        let parts = UrlParts::parse(url)?;
        Some(Self {
            user: parts.user.map(|user| Secret::new(&url[user])),
            ..Self::new(scheme, &String::from_utf8_lossy(&url[parts.host]))
        })
    }

    /// Returns the rule for this host and port, unless the host is a pattern or no name at all.
    pub(crate) fn host_rule(&self) -> Option<HostRule> {
        match self.port {
            Some(port) => exact_host(&format!("{}:{port}", self.host)),
            None => exact_host(&self.host),
        }
    }
}

/// A list of endpoints that many fields can share without copying it.
#[derive(Clone, Default)]
pub struct Endpoints(Option<Arc<[Endpoint]>>);

impl Deref for Endpoints {
    type Target = [Endpoint];

    fn deref(&self) -> &[Endpoint] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl From<Endpoint> for Endpoints {
    fn from(endpoint: Endpoint) -> Self {
        Self(Some(Arc::from([endpoint])))
    }
}

impl From<Option<Endpoint>> for Endpoints {
    fn from(endpoint: Option<Endpoint>) -> Self {
        endpoint.map(Self::from).unwrap_or_default()
    }
}

impl FromIterator<Endpoint> for Endpoints {
    fn from_iter<I: IntoIterator<Item = Endpoint>>(endpoints: I) -> Self {
        Self(Some(endpoints.into_iter().collect()))
    }
}

/// Returns the rule for `address`, if that is one host with or without a port.
pub(crate) fn exact_host(address: &str) -> Option<HostRule> {
    let rule: HostRule = address.parse().ok()?;
    if rule.is_wildcard() { None } else { Some(rule) }
}

/// Returns whether `address` is a host, with or without a port, that is this machine.
pub(crate) fn is_loopback(address: &[u8]) -> bool {
    let rule = String::from_utf8_lossy(address).parse::<HostRule>();
    rule.is_ok_and(|rule| rule.is_loopback())
}

/// Returns whether a database's client takes `address` for this machine.
///
/// Such a client also accepts `::1` without brackets.
pub(crate) fn is_local_server(address: &[u8]) -> bool {
    address == b"::1" || is_loopback(without_port(address.trim_ascii()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_split_from_its_host() {
        for (address, host, port) in [
            ("a.test", "a.test", None),
            ("a.test:8443/npm/", "a.test", Some(8443)),
            ("https://a.test:1/v1/", "a.test", Some(1)),
            ("[::1]:5432", "[::1]", Some(5432)),
            ("::1", "::1", None),
            ("a.test:70000", "a.test:70000", None),
        ] {
            let endpoint = Endpoint::of_address(Scheme::Https, address);
            assert_eq!((endpoint.host.as_str(), endpoint.port), (host, port));
        }
    }

    #[test]
    fn only_an_https_url_is_a_web_endpoint() {
        let endpoint = Endpoint::of_https_url(b"https://me:pw@a.test/x").unwrap();
        assert_eq!(endpoint.host, "a.test");
        assert_eq!(endpoint.user.unwrap().expose(), b"me");
        assert!(Endpoint::of_https_url(b"http://me:pw@a.test").is_none());
    }

    #[test]
    fn a_pattern_or_a_broken_name_gives_no_rule() {
        for address in ["*", "*.a.test", "", "a b", "a.test:x", "/run/db"] {
            let rule = Endpoint::new(Scheme::Https, address).host_rule();
            assert_eq!(rule, None, "{address}");
        }
    }
}
