//! Rules that name the hosts to which a secret may be sent.
//!
//! Security property: a rule covers a host only by whole labels, so `*.example.com` never covers
//! `badexample.com`, and no rule covers every host.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};

use crate::loopback;

/// A host or a set of hosts: `host`, `host:port`, or `*.example.com`, which also covers
/// `example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostRule {
    /// A name in lower case, or an address. An IPv6 address is in brackets and in its usual form.
    host: String,
    /// Whether the names below `host` are covered too.
    subdomains: bool,
    /// The only port that is covered, or `None` for all of them.
    port: Option<u16>,
}

/// The error for a text that is no [`HostRule`].
#[derive(Debug, thiserror::Error)]
#[error(
    "a host is written as example.com, example.com:8443 or *.example.com, with no scheme or path"
)]
pub struct InvalidHost;

impl HostRule {
    /// Returns whether this rule allows everything that `other` allows.
    pub fn covers(&self, other: &Self) -> bool {
        let is_same = self.host == other.host && (self.subdomains || !other.subdomains);
        let is_below = self.subdomains
            && other
                .host
                .strip_suffix(&self.host)
                .is_some_and(|rest| rest.ends_with('.'));
        let covers_port = self.port.is_none() || self.port == other.port;
        (is_same || is_below) && covers_port
    }

    /// Lists what both `first` and `second` allow, in the order of `first`.
    #[doc(hidden)]
    pub fn intersection(first: &[Self], second: &[Self]) -> Vec<Self> {
        let mut common = Vec::new();
        for rule in first {
            if second.iter().any(|other| other.covers(rule)) {
                rule.add_to(&mut common);
                continue;
            }
            for narrower in second.iter().filter(|other| rule.covers(other)) {
                narrower.add_to(&mut common);
            }
        }
        common
    }

    /// Returns whether the host is `localhost` or a loopback address.
    pub fn is_loopback(&self) -> bool {
        loopback::is_host(&self.host)
    }

    /// Returns whether the rule starts with `*.`.
    pub fn is_wildcard(&self) -> bool {
        self.subdomains
    }

    /// Joins `rules` with commas, for a message.
    pub fn list(rules: &[Self]) -> String {
        let written: Vec<String> = rules.iter().map(Self::to_string).collect();
        written.join(", ")
    }

    /// Returns the rule for the same hosts, on all of their ports.
    pub fn on_any_port(self) -> Self {
        Self { port: None, ..self }
    }

    /// Adds this rule to `rules`, unless it is among them.
    fn add_to(&self, rules: &mut Vec<Self>) {
        if !rules.contains(self) {
            rules.push(self.clone());
        }
    }

    /// Reads a host in lower case that has no port.
    fn of_host(host: &str) -> Result<Self, InvalidHost> {
        if let Some(rest) = host.strip_prefix('[')
            && let Some(address) = rest.strip_suffix(']')
        {
            let address: Ipv6Addr = address.parse().map_err(|_| InvalidHost)?;
            return Ok(Self {
                host: format!("[{address}]"),
                subdomains: false,
                port: None,
            });
        }

        let name = host.strip_prefix("*.").unwrap_or(host);
        if !name.split('.').all(is_label) {
            return Err(InvalidHost);
        }
        Ok(Self {
            host: name.to_owned(),
            subdomains: name.len() < host.len(),
            port: None,
        })
    }
}

/// Returns whether `label` may stand between the dots of a host's name.
fn is_label(label: &str) -> bool {
    !label.is_empty()
        && label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl FromStr for HostRule {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let text = text.trim().to_ascii_lowercase();
        match text.rsplit_once(':') {
            // A colon inside brackets is a part of the address.
            Some((host, port)) if !text.ends_with(']') => Ok(Self {
                port: Some(port.parse().map_err(|_| InvalidHost)?),
                ..Self::of_host(host)?
            }),
            _ => Self::of_host(&text),
        }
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
        if self.subdomains {
            f.write_str("*.")?;
        }
        f.write_str(&self.host)?;
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(texts: &[&str]) -> Vec<HostRule> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    fn covers(rule: &str, other: &str) -> bool {
        let rules = rules(&[rule, other]);
        rules[0].covers(&rules[1])
    }

    #[test]
    fn a_rule_covers_only_what_it_names() {
        assert!(covers("*.example.com", "Example.com"));
        assert!(covers("*.example.com", "a.b.example.com:8443"));
        assert!(covers("[::1]", "[0::1]:80"));
        assert!(!covers("*.example.com", "badexample.com"));
        assert!(!covers("example.com", "*.example.com"));
        assert!(!covers("example.com:443", "example.com"));
    }

    #[test]
    fn an_intersection_has_the_narrower_of_each_pair_once() {
        let first = rules(&["*.a.test", "b.test:1", "c.test", "x.a.test"]);
        let second = rules(&["b.test", "x.a.test", "d.test"]);
        let common = HostRule::intersection(&first, &second);
        assert_eq!(HostRule::list(&common), "x.a.test, b.test:1");
    }

    #[test]
    fn a_rule_is_written_in_one_form() {
        let rules = rules(&[" *.Example.com:0443 ", "[0:0::1]:80"]);
        assert_eq!(HostRule::list(&rules), "*.example.com:443, [::1]:80");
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
