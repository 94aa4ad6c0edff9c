//! Splits URLs into their parts.
//!
//! Connection strings are routinely not valid URLs: a password has a raw `@`, `#` or `/`, or there
//! are several hosts. Masking also needs positions in the original text. So a conforming parser
//! does not serve here, and is used only where hushgate itself makes a connection.
//!
//! [`UrlParts`] answers "where is the password?", and would rather take too much for one than too
//! little. [`Address`] answers "where would a program connect?", and ends the host where programs
//! do. They differ only in that end.

use std::ops::Range;

use crate::text;

/// What stands between a URL's scheme and the rest of it.
#[doc(hidden)]
pub const SCHEME_END: &str = "://";

/// The characters at which a program ends the user, the host and the port.
const AUTHORITY_ENDS: [u8; 3] = *b"/?#";

/// Bounds how far after a `/` the `@` that ends a password is looked for.
const LONGEST_SLASHED_PASSWORD: usize = 256;

/// How much of a password that starts like a port is random, in percent.
const PORT_LIKE_RANDOMNESS: usize = 50;

/// The positions of the user, the password and the host in a text that is one URL.
#[derive(Debug, PartialEq, Eq)]
pub struct UrlParts {
    /// The user, unless that is absent or empty.
    pub user: Option<Range<usize>>,
    /// The password, unless that is absent or empty.
    pub password: Option<Range<usize>>,
    /// The host with its port, or a list of those. It may be empty.
    pub host: Range<usize>,
}

impl UrlParts {
    /// Finds the parts of `url`, or returns `None` if it does not start with a scheme and `://`.
    pub fn parse(url: &[u8]) -> Option<Self> {
        let start = scheme(url)?.len() + SCHEME_END.len();
        let mut end = authority_end(url, start);

        if may_be_cut_in_password(url, start..end)
            && let Some(sign) = url.iter().rposition(|&byte| byte == b'@')
        {
            end = authority_end(url, sign + 1);
        } else if let Some(sign) = sign_after_slash(url, start..end) {
            end = authority_end(url, sign + 1);
        }
        Some(Self::of_authority(url, start..end))
    }

    /// Splits `user:password@host:port`, which is at `authority` in `text`.
    ///
    /// This serves a caller that finds URLs in running text, and knows best where one ends there.
    #[doc(hidden)]
    pub fn of_authority(text: &[u8], authority: Range<usize>) -> Self {
        let Range { start, end } = authority;
        let Some(length) = text[start..end].iter().rposition(|&byte| byte == b'@') else {
            return Self {
                user: None,
                password: None,
                host: start..end,
            };
        };

        let sign = start + length;
        let user_end = text[start..sign]
            .iter()
            .position(|&byte| byte == b':')
            .map_or(sign, |length| start + length);
        Self {
            user: unless_empty(start..user_end),
            password: unless_empty(user_end + 1..sign),
            host: sign + 1..end,
        }
    }
}

/// A URL, or an address with no scheme, as a program that connects to it splits it.
///
/// Each part is as it is written, and is empty if it is absent.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Address<'t> {
    /// What precedes `://`, if anything does before a path or a query starts.
    pub scheme: Option<&'t str>,
    /// The user and the password, with the colon between them.
    pub login: &'t str,
    /// The host. An IPv6 address keeps its brackets.
    pub host: &'t str,
    /// What follows the host's colon, which need not be a number.
    pub port: &'t str,
}

impl<'t> Address<'t> {
    /// Splits `text`. Any text can be split, so the caller checks the parts that it relies on.
    pub fn parse(text: &'t str) -> Self {
        let (scheme, rest) = match text.split_once(SCHEME_END) {
            Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
            _ => (None, text),
        };
        let authority = &rest[..authority_end(rest.as_bytes(), 0)];
        let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (host, port) = match server.rsplit_once(':') {
            Some(parts) if !server.ends_with(']') => parts,
            _ => (server, ""),
        };
        Self {
            scheme,
            login,
            host,
            port,
        }
    }
}

/// Returns the scheme that `url` starts with, if `://` follows it.
///
/// It is as it is written, and may have several parts, as `jdbc:postgresql` has.
#[doc(hidden)]
pub fn scheme(url: &[u8]) -> Option<&[u8]> {
    let length = url
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.:".contains(byte))
        .count();
    let scheme = url[..length].strip_suffix(b":")?;
    if scheme.is_empty() || !url[length..].starts_with(b"//") {
        return None;
    }
    Some(scheme)
}

/// Returns what follows the last `://` in `text`, or all of it if it has none.
#[doc(hidden)]
pub fn without_scheme(text: &str) -> &str {
    text.rsplit_once(SCHEME_END).map_or(text, |(_, rest)| rest)
}

/// Returns `host` without the colon and the digits at its end.
pub fn without_port(host: &[u8]) -> &[u8] {
    let digits = host
        .iter()
        .rev()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    host[..host.len() - digits]
        .strip_suffix(b":")
        .unwrap_or(host)
}

/// Returns the port that a web URL with this lower-case `scheme` has when it names none.
#[doc(hidden)]
pub fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "https" | "wss" => Some(443),
        "http" | "ws" => Some(80),
        _ => None,
    }
}

/// Finds the `@` of `me:a/b@host` in running text, where a `/` seems to end the `authority`.
///
/// It finds none in `host:$PORT/@scope/name`, `host:81/users/me@a.test` or `host:81/name@1.2`.
#[doc(hidden)]
pub fn sign_after_slash(text: &[u8], authority: Range<usize>) -> Option<usize> {
    let login = &text[authority.clone()];
    if text.get(authority.end) != Some(&b'/') || login.contains(&b'@') || login.contains(&b'[') {
        return None;
    }
    let colon = login.iter().position(|&byte| byte == b':')?;
    let length = text[authority.end..]
        .iter()
        .take(LONGEST_SLASHED_PASSWORD)
        .position(|byte| !byte.is_ascii_graphic() || b"@\"'`<>".contains(byte))?;
    let sign = authority.end + length;
    if !matches!(text[sign..], [b'@', next, ..] if next.is_ascii_alphanumeric() || next == b'[') {
        return None;
    }

    let user = &login[..colon];
    let password = &text[authority.start + colon + 1..sign];
    if !may_be_a_port(&login[colon + 1..]) {
        return Some(sign);
    }
    let is_host = user.contains(&b'.') || user == b"localhost";
    let is_generated = password
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte))
        && password.iter().any(u8::is_ascii_uppercase)
        && text::is_random(password, PORT_LIKE_RANDOMNESS);
    (!is_host && is_generated).then_some(sign)
}

/// Returns whether `written` is a port, or stands for one in a template or in documentation.
fn may_be_a_port(written: &[u8]) -> bool {
    const MOST_DIGITS: usize = 5;

    (written.len() <= MOST_DIGITS && written.iter().all(u8::is_ascii_digit))
        || written.to_ascii_lowercase().ends_with(b"port")
        || matches!(
            written,
            [b'$' | b'%' | b'{' | b'#' | b'*' | b'(' | b'\\', ..]
        )
}

/// Returns where the path, the query or the fragment starts, searching `url` from `from`.
fn authority_end(url: &[u8], from: usize) -> usize {
    url[from..]
        .iter()
        .position(|byte| AUTHORITY_ENDS.contains(byte))
        .map_or(url.len(), |length| from + length)
}

/// Returns whether the sign that ends `authority` may be a part of a password, as in `me:a/b@host`.
fn may_be_cut_in_password(url: &[u8], authority: Range<usize>) -> bool {
    let rest = &url[authority.end..];
    let authority = &url[authority];
    if !authority.contains(&b':') || authority.contains(&b'@') {
        return false;
    }

    let has_port = without_port(authority).len() < authority.len();
    if !has_port {
        return true;
    }

    // `me:81/b@host` seems to have a port too. But a web address may well have an `@` in its path,
    // and any URL in its query.
    let has_parameter = rest
        .iter()
        .take_while(|&&byte| byte != b'@')
        .any(|byte| b"=;".contains(byte));
    !url.starts_with(b"http") && !has_parameter
}

fn unless_empty(range: Range<usize>) -> Option<Range<usize>> {
    if range.is_empty() { None } else { Some(range) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_passwords_that_break_url_syntax() {
        for (url, password, host) in [
            ("postgres://app:p4ss@db:5432/x", Some("p4ss"), "db:5432"),
            ("redis://:a@b@cache", Some("a@b"), "cache"),
            ("mysql://app:a/b#c@db/x", Some("a/b#c"), "db"),
            ("mysql://app:81/c@db/x", Some("81/c"), "db"),
            ("https://app:81/Zq8Lm4+Rt@db/x", Some("81/Zq8Lm4+Rt"), "db"),
            ("mysql://app:@db/x", None, "db"),
            ("mysql://app@db:3306/x", None, "db:3306"),
            ("jdbc:postgresql://db:5432/x?user=a@b", None, "db:5432"),
            ("https://cdn.test:8443/@scope/pkg", None, "cdn.test:8443"),
            (
                "https://cdn.example.test/@scope/pkg",
                None,
                "cdn.example.test",
            ),
        ] {
            let parts = UrlParts::parse(url.as_bytes()).unwrap();
            assert_eq!(parts.password.map(|range| &url[range]), password, "{url}");
            assert_eq!(&url[parts.host], host, "{url}");
        }
    }

    #[test]
    fn a_slash_is_in_a_password_unless_a_port_precedes_it() {
        for (text, is_password) in [
            ("me:a/b@host/x y", true),
            (":Summer/26!@10.0.0.1", true),
            ("me:/Zq8Lm4Rt0=@host", true),
            ("me:81/Zq8Lm4Rt0@host", true),
            ("host:$PORT/@scope/name", false),
            ("host:port/users/me@a.test", false),
            ("host:81/users/me@a.test", false),
            ("host:81/name@1.2", false),
            ("a.test:81/Zq8Lm4Rt0@host", false),
            ("[::1]/me@a.test", false),
            ("me:a/b c@host", false),
            ("me:a/b@", false),
        ] {
            let authority = 0..text.find('/').unwrap();
            let expected = text.find('@').filter(|_| is_password);
            assert_eq!(
                sign_after_slash(text.as_bytes(), authority),
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn a_url_starts_with_a_scheme() {
        for text in ["not a url", "", "://host", "a:/host", "see https://a.test"] {
            assert_eq!(UrlParts::parse(text.as_bytes()), None, "{text}");
        }
        assert_eq!(scheme(b"jdbc:mysql://db"), Some(&b"jdbc:mysql"[..]));
    }

    #[test]
    fn an_authority_in_running_text_keeps_its_positions() {
        let parts = UrlParts::of_authority(b"at x://me:a:b@c@db:1 and@", 7..20);
        assert_eq!(parts.user, Some(7..9));
        assert_eq!(parts.password, Some(10..15));
        assert_eq!(parts.host, 16..20);
    }

    #[test]
    fn an_address_ends_its_host_where_a_program_does() {
        for (text, scheme, parts) in [
            ("HTTPS://a.test/x", Some("HTTPS"), ["", "a.test", ""]),
            ("a.test:81?x", None, ["", "a.test", "81"]),
            (
                "ftp://me:p@w@a.test#x",
                Some("ftp"),
                ["me:p@w", "a.test", ""],
            ),
            ("x://a.test:b/c@other.test", Some("x"), ["", "a.test", "b"]),
            ("a.test/?to=https://other.test", None, ["", "a.test", ""]),
            ("[::1]", None, ["", "[::1]", ""]),
            ("[::1]:80", None, ["", "[::1]", "80"]),
        ] {
            let address = Address::parse(text);
            assert_eq!(address.scheme, scheme, "{text}");
            assert_eq!([address.login, address.host, address.port], parts, "{text}");
        }
    }

    #[test]
    fn only_a_colon_and_digits_are_a_port() {
        for (host, bare) in [
            ("db:5432", "db"),
            ("db:", "db"),
            ("db2", "db2"),
            ("[::1]", "[::1]"),
            ("db:x1", "db:x1"),
        ] {
            assert_eq!(without_port(host.as_bytes()), bare.as_bytes());
        }
    }

    #[test]
    fn a_scheme_is_optional_in_a_list_of_hosts() {
        assert_eq!(without_scheme("https://a.test/x"), "a.test/x");
        assert_eq!(without_scheme("a.test"), "a.test");
    }
}
