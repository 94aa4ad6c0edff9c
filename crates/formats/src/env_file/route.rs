//! Reduces a value to its route: the part that decides where a secret in it goes.
//!
//! Security property: only what is known to be harmless is left out, so a change to anything else
//! makes another route.

use hushgate_core::url::{UrlParts, without_port};
use hushgate_redact::stand_in;

use crate::endpoint::is_loopback;
use crate::spans::{is_spelled_with, split_once};

/// Parameters of a database's URL that choose no server and weaken nothing.
const TUNING: [&str; 17] = [
    "application_name",
    "appname",
    "charset",
    "connect_timeout",
    "connection_limit",
    "encoding",
    "maxpoolsize",
    "minpoolsize",
    "parsetime",
    "pgbouncer",
    "pool",
    "pool_timeout",
    "retrywrites",
    "schema",
    "timeout",
    "timezone",
    "w",
];

/// Parameters that can only make a connection safer.
const STRICT: [&str; 5] = [
    "sslmode=require",
    "sslmode=verify-ca",
    "sslmode=verify-full",
    "ssl=true",
    "tls=true",
];

/// Returns `value` without what may change: a remote URL's port, a plain path, and harmless
/// parameters.
pub fn of(value: &[u8]) -> Vec<u8> {
    let Some(url) = UrlParts::parse(value) else {
        return value.to_vec();
    };
    let address = &value[url.host.clone()];
    let rest = &value[url.host.end..];
    if address.is_empty() || stand_in::is_in(rest) {
        return value.to_vec();
    }

    let mut route = value[..url.host.start].to_vec();
    if is_loopback(address) {
        // On this machine, anyone can listen on another port.
        route.extend(address);
    } else {
        route.extend(without_port(address));
    }

    let (path, query) = split_once(rest, b'?').unwrap_or((rest, b""));
    if !is_spelled_with(path, b"_-./") {
        route.extend(path);
    }
    for parameter in query.split(|&byte| byte == b'&') {
        if !is_harmless(parameter) {
            route.push(b'&');
            route.extend(parameter);
        }
    }
    route
}

/// Returns whether `host` is this machine, or a bare name such as a container's.
pub fn is_nearby(host: &[u8]) -> bool {
    // A bare number is an IP address.
    let is_bare_name =
        host.first().is_none_or(u8::is_ascii_alphabetic) && is_spelled_with(host, b"_-");
    is_bare_name || is_loopback(host)
}

/// Returns whether `route` is only a login at a host that [`is_nearby`].
pub fn is_nearby_login(route: &[u8]) -> bool {
    let Some(url) = UrlParts::parse(route) else {
        return false;
    };
    url.password.is_some()
        && url.host.end == route.len()
        && !url.host.is_empty()
        && is_nearby(without_port(&route[url.host]))
}

fn is_harmless(parameter: &[u8]) -> bool {
    let parameter = String::from_utf8_lossy(parameter).to_ascii_lowercase();
    let (name, value) = parameter.split_once('=').unwrap_or_default();
    let is_tuning = TUNING.contains(&name) && is_spelled_with(value.as_bytes(), b"_-.");
    parameter.is_empty() || is_tuning || STRICT.contains(&parameter.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn route(rest: &str) -> Vec<u8> {
        of(format!("postgres://app:HUSHFAKE@{rest}").as_bytes())
    }

    #[test]
    fn a_route_changes_with_anything_that_may_choose_a_server() {
        for same in [
            "db.test",
            "db.test:5433/two",
            "db.test/one?schema=public&sslmode=require",
        ] {
            assert_eq!(route(same), route("db.test/one"), "{same}");
        }
        for other in [
            "other.test/one",
            "db.test,other.test/one",
            "db.test:5432,other.test:5432/one",
            "db.test/one?host=other.test",
            "db.test/one?%68ost=other.test",
            "db.test/one?schema=a;host=other.test",
            "db.test/one?sslmode=disable",
            "db.test/one;serverName=other.test",
            "db.test/one@other.test",
        ] {
            assert_ne!(route(other), route("db.test/one"), "{other}");
        }
        assert_ne!(route("localhost:5432/one"), route("localhost:5433/one"));
    }

    #[test]
    fn a_login_is_nearby_only_with_nothing_after_its_host() {
        for rest in ["db/one", "localhost:5432/one?schema=a"] {
            assert!(is_nearby_login(&route(rest)), "{rest}");
        }
        for rest in ["db.test/one", "db/one?host=db.test", "16843009", ""] {
            assert!(!is_nearby_login(&route(rest)), "{rest}");
        }
    }
}
