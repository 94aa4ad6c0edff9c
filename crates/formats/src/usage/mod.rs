//! Tells where a secret is used, going by the URL, the file or the variables around it.
//!
//! Security property: a secret gets only hosts that are written beside it, and never a wildcard.

mod credential_file;
mod database;

use hushgate_core::HostRule;
use hushgate_core::url::{self, UrlParts};

pub use self::credential_file::CredentialFile;
pub(crate) use self::credential_file::ends_url;
pub use self::database::{Variable, purpose_of};
pub(crate) use self::database::{is_database, password_stem};
use crate::endpoint::{exact_host, is_local_server};
use crate::{Endpoint, Scheme};

/// What a secret is for, as far as that decides whether the shield may let it pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum UsedFor {
    /// It is the password of a database on this machine.
    LocalDatabase,
    /// It may be a database's password, but has no host beside it.
    SomeDatabase,
    /// It is for anything else.
    Other,
}

/// Where a secret is used.
pub struct InferredUse {
    /// What it is for.
    pub purpose: UsedFor,
    /// The hosts that get it over HTTP.
    pub web: Vec<HostRule>,
    /// The hosts of a database, or of another service that the broker does not speak to. They have
    /// no ports.
    pub services: Vec<HostRule>,
    /// Whether it is a login that can fetch other secrets, and so needs a person's leave.
    pub fetches_secrets: bool,
    /// The web hosts of such a login. They are not among `web`.
    pub once_allowed: Vec<HostRule>,
}

impl InferredUse {
    /// Tells where a secret that is for these `endpoints` is used.
    pub fn of_endpoints(endpoints: &[Endpoint]) -> Self {
        let mut usage = Self::nowhere();
        for endpoint in endpoints {
            if matches!(endpoint.scheme, Scheme::Kubernetes | Scheme::SecretStore) {
                usage.fetches_secrets = true;
                usage.once_allowed.extend(endpoint.host_rule());
            }
            match (endpoint.scheme, endpoint.host_rule()) {
                (_, None) | (Scheme::SecretStore, _) => {}
                (Scheme::Https, Some(host)) => usage.web.push(host),
                (_, Some(host)) => usage.services.push(host.on_any_port()),
            }
        }
        usage.purpose = purpose_of_endpoints(endpoints);
        usage
    }

    /// Tells where the secrets in `value` are used, if that is a URL of any scheme.
    pub fn of_url(value: &[u8]) -> Self {
        let mut usage = Self::nowhere();
        let Some(parts) = UrlParts::parse(value) else {
            return usage;
        };

        if may_be_in_password(value, &parts) {
            return usage;
        }

        let address = &value[parts.host];
        let is_web = match url::scheme(value) {
            Some(b"https" | b"wss") => true,
            Some(b"http") => !is_local_server(address),
            _ => false,
        };
        let address = String::from_utf8_lossy(address);
        if is_web {
            usage.web = Vec::from_iter(exact_host(&address));
        } else {
            // A database's URL may list several servers.
            let hosts = address.split(',').filter_map(exact_host);
            usage.services = hosts.map(HostRule::on_any_port).collect();
        }
        usage
    }

    fn nowhere() -> Self {
        Self {
            purpose: UsedFor::Other,
            web: Vec::new(),
            services: Vec::new(),
            fetches_secrets: false,
            once_allowed: Vec::new(),
        }
    }
}

/// Lists the host of `value`, if that is an HTTPS URL.
pub fn url_hosts(value: &[u8]) -> Vec<HostRule> {
    InferredUse::of_endpoints(Endpoint::of_https_url(value).as_slice()).web
}

/// Returns whether what was taken for the host of `url` may be a piece of a password with an `@`.
fn may_be_in_password(url: &[u8], parts: &UrlParts) -> bool {
    let address = &url[parts.host.clone()];
    let looks_like_a_host = address.contains(&b'.') || is_local_server(address);
    parts.password.is_some() && !looks_like_a_host && url[parts.host.end..].contains(&b'@')
}

fn purpose_of_endpoints(endpoints: &[Endpoint]) -> UsedFor {
    let mut purpose = UsedFor::Other;
    for endpoint in endpoints {
        if is_local_database(endpoint) {
            purpose = UsedFor::LocalDatabase;
        } else if endpoint.scheme != Scheme::Database || !endpoint.host.is_empty() {
            return UsedFor::Other;
        } else if purpose == UsedFor::Other {
            purpose = UsedFor::SomeDatabase;
        }
    }
    purpose
}

fn is_local_database(endpoint: &Endpoint) -> bool {
    matches!(
        endpoint.scheme,
        Scheme::Postgres | Scheme::MySql | Scheme::Database
    ) && is_local_server(endpoint.host.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_of_a_url_tells_a_web_host_from_a_service() {
        for (url, web, services) in [
            ("https://me:pw@a.test:8443/x", "a.test:8443", ""),
            ("wss://a.test/?token=pw", "a.test", ""),
            ("http://me:pw@a.test", "a.test", ""),
            ("http://me:pw@localhost:81", "", "localhost"),
            ("mongodb://me:pw@a.test:1,b.test:2/x", "", "a.test, b.test"),
            ("https://me:pw@*.a.test", "", ""),
            ("postgres://me:pw@more#of-it@db/shop", "", ""),
            ("https://me:pw@a.test/@scope/name", "a.test", ""),
            ("a.test", "", ""),
        ] {
            let usage = InferredUse::of_url(url.as_bytes());
            assert_eq!(HostRule::list(&usage.web), web, "{url}");
            assert_eq!(HostRule::list(&usage.services), services, "{url}");
        }
    }

    #[test]
    fn a_database_is_local_only_if_all_of_its_hosts_are() {
        for (scheme, hosts, purpose) in [
            (
                Scheme::MySql,
                &["localhost", "::1"][..],
                UsedFor::LocalDatabase,
            ),
            (Scheme::MySql, &["localhost", "a.test"], UsedFor::Other),
            (Scheme::Postgres, &["localhost", "*"], UsedFor::Other),
            (Scheme::Postgres, &[], UsedFor::Other),
            (Scheme::Https, &["localhost"], UsedFor::Other),
            (Scheme::Kubernetes, &["localhost"], UsedFor::Other),
        ] {
            let endpoints: Vec<_> = hosts
                .iter()
                .map(|host| Endpoint::new(scheme, host))
                .collect();
            assert_eq!(
                InferredUse::of_endpoints(&endpoints).purpose,
                purpose,
                "{hosts:?}"
            );
        }
    }
}
