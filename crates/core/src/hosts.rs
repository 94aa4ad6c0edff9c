//! Where a secret may be sent.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

/// `host`, `host:port`, or `*.example.com`, which also covers `example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostRule {
    host: String,
    subdomains: bool,
    port: Option<u16>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "a host is written as example.com, example.com:8443 or *.example.com, with no scheme or path"
)]
pub struct InvalidHost;

impl HostRule {
    /// Whether this rule allows everything that `other` allows.
    pub fn covers(&self, other: &Self) -> bool {
        let same = self.host == other.host && (self.subdomains || !other.subdomains);
        let below = self.subdomains
            && other
                .host
                .strip_suffix(&self.host)
                .is_some_and(|rest| rest.ends_with('.'));
        (same || below) && (self.port.is_none() || self.port == other.port)
    }

    /// Lists what both `first` and `second` allow, in the order of `first`.
    #[doc(hidden)]
    pub fn intersection(first: &[Self], second: &[Self]) -> Vec<Self> {
        let mut common = Vec::new();
        for rule in first {
            let is_covered = second.iter().any(|other| other.covers(rule));
            let narrower = second
                .iter()
                .filter(|other| !is_covered && rule.covers(other));
            for found in narrower.chain(is_covered.then_some(rule)) {
                if !common.contains(found) {
                    common.push(found.clone());
                }
            }
        }
        common
    }

    pub fn is_loopback(&self) -> bool {
        crate::loopback::is_host(&self.host)
    }

    pub fn is_wildcard(&self) -> bool {
        self.subdomains
    }

    /// For a message.
    pub fn list(rules: &[Self]) -> String {
        rules
            .iter()
            .map(Self::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn on_any_port(self) -> Self {
        Self { port: None, ..self }
    }
}

impl FromStr for HostRule {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let text = text.trim().to_ascii_lowercase();
        let (host, port) = match text.rsplit_once(':') {
            Some((host, port)) if !text.ends_with(']') => {
                (host, Some(port.parse().map_err(|_| InvalidHost)?))
            }
            _ => (text.as_str(), None),
        };
        if let Some(address) = host
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            let address: Ipv6Addr = address.parse().map_err(|_| InvalidHost)?;
            return Ok(Self {
                host: format!("[{address}]"),
                subdomains: false,
                port,
            });
        }
        let name = host.strip_prefix("*.").unwrap_or(host);
        let is_label = |label: &str| {
            !label.is_empty()
                && label
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"-_".contains(&b))
        };
        if !name.split('.').all(is_label) {
            return Err(InvalidHost);
        }
        Ok(Self {
            host: name.to_owned(),
            subdomains: name.len() < host.len(),
            port,
        })
    }
}

impl TryFrom<String> for HostRule {
    type Error = InvalidHost;

    fn try_from(text: String) -> Result<Self, InvalidHost> {
        text.parse()
    }
}

impl Serialize for HostRule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            if self.subdomains { "*." } else { "" },
            self.host
        )?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_only_what_it_names() {
        let covers = |a: &str, b: &str| a.parse::<HostRule>().unwrap().covers(&b.parse().unwrap());
        assert!(
            covers("*.example.com", "Example.com")
                && covers("*.example.com", "a.b.example.com:8443")
        );
        assert!(covers("[::1]", "[0::1]:80"));
        assert!(
            !covers("*.example.com", "badexample.com") && !covers("example.com", "*.example.com")
        );
        assert!(!covers("example.com:443", "example.com"));
    }

    #[test]
    fn urls_and_bare_wildcards_are_refused() {
        for text in [
            "https://example.com",
            "example.com/x",
            "*",
            "",
            "a:70000",
            "a.*.com",
            "::1",
        ] {
            assert!(text.parse::<HostRule>().is_err(), "{text}");
        }
    }
}
