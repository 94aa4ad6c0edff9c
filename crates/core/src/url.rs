//! Where credentials sit in a URL.
//!
//! Connection strings are routinely not valid URLs (a raw `@`, `#` or `/` in the password, several hosts), and
//! masking needs positions in the original text, so a conforming parser does not serve.

use std::ops::Range;

/// Positions in a value that is one URL.
#[derive(Debug, PartialEq, Eq)]
pub struct UrlParts {
    pub user: Option<Range<usize>>,
    pub password: Option<Range<usize>>,
    /// With the port.
    pub host: Range<usize>,
}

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

impl UrlParts {
    pub fn parse(url: &[u8]) -> Option<Self> {
        let scheme = url
            .iter()
            .take_while(|b| b.is_ascii_alphanumeric() || b"+-.:".contains(b))
            .count();
        if scheme < 2 || url[scheme - 1] != b':' || !url[scheme..].starts_with(b"//") {
            return None;
        }
        let start = scheme + 2;
        let authority_end = |from: usize| {
            url[from..]
                .iter()
                .position(|b| b"/?#".contains(b))
                .map_or(url.len(), |i| from + i)
        };
        let strict = &url[start..authority_end(start)];
        let colon = strict.iter().position(|&b| b == b':').map(|i| start + i);
        // `user:pa/ss@host` has no `@` before the slash, but what follows its colon is no port.
        let has_port = strict
            .rsplit(|&b| b == b':')
            .next()
            .is_some_and(|port| port.iter().all(u8::is_ascii_digit));
        // Nor is it in `user:81/ss@host`, but a web address may well have an `@` in its path, and any URL in its query.
        let before_sign = url[start + strict.len()..]
            .split(|&byte| byte == b'@')
            .next()
            .unwrap_or_default();
        let may_be_path =
            url.starts_with(b"http") || before_sign.iter().any(|byte| b"=;".contains(byte));
        let is_cut = colon.is_some() && !strict.contains(&b'@') && !(has_port && may_be_path);
        let search_end = if is_cut {
            url.len()
        } else {
            start + strict.len()
        };
        let Some(at) = url[..search_end].iter().rposition(|&b| b == b'@') else {
            return Some(Self {
                user: None,
                password: None,
                host: start..start + strict.len(),
            });
        };
        let colon = colon.filter(|&colon| colon < at);
        Some(Self {
            user: Some(start..colon.unwrap_or(at)).filter(|user| !user.is_empty()),
            password: colon
                .map(|colon| colon + 1..at)
                .filter(|password| !password.is_empty()),
            host: at + 1..authority_end(at + 1),
        })
    }
}

#[test]
fn finds_passwords_that_break_url_syntax() {
    for (url, password, host) in [
        ("postgres://app:p4ss@db:5432/x", Some("p4ss"), "db:5432"),
        ("redis://:a@b@cache", Some("a@b"), "cache"),
        ("mysql://app:a/b#c@db/x", Some("a/b#c"), "db"),
        ("mysql://app:81/c@db/x", Some("81/c"), "db"),
        ("jdbc:postgresql://db:5432/x?user=a@b", None, "db:5432"),
        (
            "https://cdn.example.test/@scope/pkg",
            None,
            "cdn.example.test",
        ),
    ] {
        let parts = UrlParts::parse(url.as_bytes()).unwrap();
        assert_eq!(
            (parts.password.map(|range| &url[range]), &url[parts.host]),
            (password, host)
        );
    }
    assert_eq!(UrlParts::parse(b"not a url"), None);
}
