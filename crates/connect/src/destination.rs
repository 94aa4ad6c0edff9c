//! The URL that a connection is made for.
//!
//! This is the only module that uses the `url` crate. A connection needs a conforming parser, which
//! reads a host as a browser does; a value that merely looks like a URL is read by
//! `hushgate_core::url`.
//!
//! Security property: the host that rules are checked against and the host that is dialled come
//! from one reading of the URL.

use std::net::IpAddr;

use hushgate_core::HostRule;
use hushgate_core::access::{Protocol, Target};
use url::{Host, Position, Url};

use crate::Error;

/// An http or https URL without a user part.
///
/// Parsing has turned every spelling of an IP address into the usual one. Two destinations are
/// equal if their whole URLs are.
#[derive(Clone, PartialEq, Eq)]
pub struct Destination {
    url: Url,
    /// The URL's host, without a final dot.
    host: String,
    port: u16,
    /// The host and the port, in the form that rules are compared with.
    as_rule: HostRule,
}

impl Destination {
    /// Reads an absolute URL.
    pub fn parse(url: &str) -> Result<Self, Error> {
        Self::read(url, None)
    }

    /// Reads `host` or `host:port` as the root of an https server.
    pub fn of_authority(authority: &str) -> Result<Self, Error> {
        Self::parse(&format!("https://{authority}"))
    }

    /// Reads a URL that may be relative to this one, as that of a redirect may.
    pub fn join(&self, reference: &str) -> Result<Self, Error> {
        Self::read(reference, Some(&self.url))
    }

    fn read(text: &str, base: Option<&Url>) -> Result<Self, Error> {
        let url = Url::options()
            .base_url(base)
            .parse(text)
            .map_err(|error| Error::Blocked(format!("not a valid URL ({error})")))?;

        let ("http" | "https", Some(host), Some(port)) =
            (url.scheme(), url.host_str(), url.port_or_known_default())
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
        let as_rule = match format!("{host}:{port}").parse() {
            // A rule may have a wildcard, but a host may not.
            Ok(rule) if !host.contains('*') => rule,
            _ => return Err(Error::Blocked(format!("{host} is not a host's name"))),
        };
        Ok(Self {
            url,
            host,
            port,
            as_rule,
        })
    }

    /// Returns the whole URL, whose path and query may hold a secret.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Returns the path and the query, as the first line of a request has them.
    pub fn path_and_query(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }

    /// Returns the host without a final dot. An IPv6 address is in brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// Returns the host as a certificate or a resolver takes it, without an address's brackets.
    pub fn bare_host(&self) -> &str {
        without_brackets(&self.host)
    }

    /// Returns the host with its final dot, if it has one, which keeps a resolver from searching.
    pub fn host_as_written(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    /// Returns the host's address, if the URL gives one in place of a name.
    pub fn address(&self) -> Option<IpAddr> {
        match self.url.host()? {
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(_) => None,
        }
    }

    /// Returns the URL's port, or else the usual one of its scheme.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Returns the host, with its port if that is not the usual one.
    pub fn authority(&self) -> String {
        match self.url.port() {
            Some(port) => format!("{}:{port}", self.host),
            None => self.host.clone(),
        }
    }

    /// Returns the host and the port as a rule, which is also the form that the log takes.
    pub fn as_rule(&self) -> &HostRule {
        &self.as_rule
    }

    /// Tells whether the scheme is https.
    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// Tells whether `other` has the same scheme, host and port.
    pub fn has_origin_of(&self, other: &Self) -> bool {
        self.url.origin() == other.url.origin()
    }

    /// Tells whether one of `rules` covers this host and port.
    pub fn is_among(&self, rules: &[HostRule]) -> bool {
        rules.iter().any(|rule| rule.covers(&self.as_rule))
    }

    /// Describes sending a value here, for [`hushgate_core::access::decide`].
    pub fn target(&self) -> Target {
        let protocol = if self.is_secure() {
            Protocol::Https
        } else {
            Protocol::Plain
        };
        Target::new(self.as_rule.clone(), protocol)
    }
}

/// Returns `host` without the brackets that an IPv6 address has in a URL.
pub(crate) fn without_brackets(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn destination(url: &str) -> Destination {
        Destination::parse(url).unwrap()
    }

    fn is_among(url: &str, rule: &str) -> bool {
        destination(url).is_among(&[rule.parse().unwrap()])
    }

    #[test]
    fn a_host_has_one_form_however_it_is_spelled() {
        for (url, authority) in [
            ("https://API.Example.test./v1", "api.example.test"),
            ("https://api.test:443", "api.test"),
            ("http://api.test:443", "api.test:443"),
            ("http://0x7f.1:8080", "127.0.0.1:8080"),
            ("http://[0:0::1]", "[::1]"),
            ("https://bücher.test", "xn--bcher-kva.test"),
            ("https://good.test\\@other.test/", "good.test"),
        ] {
            assert_eq!(destination(url).authority(), authority, "{url}");
        }
    }

    #[test]
    fn what_is_no_plain_web_address_is_refused() {
        for (url, reason) in [
            ("api.test/v1", "not a valid URL"),
            ("https://api.test:70000", "not a valid URL"),
            ("ftp://api.test/", "only http and https"),
            ("wss://api.test/", "only http and https"),
            ("https://good.test@other.test/", "user part"),
            ("https://:word@api.test/", "user part"),
            ("https://*.api.test/", "is not a host's name"),
            ("https://api..test/", "is not a host's name"),
        ] {
            let Err(Error::Blocked(message)) = Destination::parse(url) else {
                panic!("{url} was not refused");
            };
            assert!(message.contains(reason), "{url}: {message}");
        }
    }

    #[test]
    fn rules_are_compared_with_the_host_and_the_port() {
        assert!(is_among("https://eu.api.test./", "*.api.test"));
        assert!(is_among("https://api.test/", "api.test:443"));
        assert!(!is_among("http://api.test/", "api.test:443"));
        assert!(!is_among("https://api.test.other.test/", "*.api.test"));
        assert!(!is_among(
            "https://other.test/api.test#api.test",
            "api.test"
        ));
    }

    #[test]
    fn a_request_gets_the_path_and_the_query_but_no_fragment() {
        assert_eq!(
            destination("https://api.test/a b?c=d#e").path_and_query(),
            "/a%20b?c=d"
        );
        assert_eq!(destination("https://api.test").path_and_query(), "/");
    }

    #[test]
    fn an_address_is_told_from_a_name() {
        let numeric = destination("https://[::1]:8443/");
        assert_eq!(numeric.address(), Some("::1".parse().unwrap()));
        assert_eq!(numeric.bare_host(), "::1");

        let named = destination("https://api.test./");
        assert_eq!(named.address(), None);
        assert_eq!(named.host_as_written(), "api.test.");
    }

    #[test]
    fn a_redirect_is_read_from_its_source_and_checked_like_any_url() {
        let first = destination("https://api.test/a/b");

        let relative = first.join("../c").unwrap();
        assert_eq!(relative.url(), "https://api.test/c");
        assert!(relative.has_origin_of(&first));

        for elsewhere in [
            "//other.test/",
            "http://api.test/",
            "https://api.test:8443/",
        ] {
            assert!(
                !first.join(elsewhere).unwrap().has_origin_of(&first),
                "{elsewhere}"
            );
        }
        assert!(first.join("file:///tmp/x").is_err());
    }

    #[test]
    fn only_https_is_described_as_secure() {
        assert_eq!(
            destination("https://api.test").target().protocol,
            Protocol::Https
        );
        assert_eq!(
            destination("http://localhost").target().protocol,
            Protocol::Plain
        );
    }
}
