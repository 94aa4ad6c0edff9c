//! The part of a value that decides where a secret in it goes.
//!
//! Security property: only what is known to be harmless is left out, so a change to anything else
//! makes another frame.

use hushgate_core::HostRule;
use hushgate_core::url::{UrlParts, without_port};
use hushgate_redact::stand_in;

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
const STRICT: [&str; 5] = [
    "sslmode=require",
    "sslmode=verify-ca",
    "sslmode=verify-full",
    "ssl=true",
    "tls=true",
];

/// Returns `value` without what may change: a remote URL's port, a plain path, and tuning parameters.
pub fn of(value: &[u8]) -> Vec<u8> {
    let Some(url) = UrlParts::parse(value) else {
        return value.to_vec();
    };
    let address = &value[url.host.clone()];
    let rest = &value[url.host.end..];
    if address.is_empty() || stand_in::is_in(rest) {
        return value.to_vec();
    }
    let mut frame = value[..url.host.start].to_vec();
    // On this machine, anyone can listen on another port.
    frame.extend(if is_loopback(address) {
        address
    } else {
        without_port(address)
    });
    let (path, query) = rest.split_at(memchr::memchr(b'?', rest).unwrap_or(rest.len()));
    if !is_plain(path, b"_-./") {
        frame.extend(path);
    }
    for parameter in query
        .get(1..)
        .unwrap_or_default()
        .split(|&byte| byte == b'&')
    {
        if !is_harmless(parameter) {
            frame.push(b'&');
            frame.extend(parameter);
        }
    }
    frame
}

/// Whether `host` is this machine, or a bare name such as a container's.
pub fn is_nearby(host: &[u8]) -> bool {
    let is_bare_name = host.first().is_none_or(u8::is_ascii_alphabetic) && is_plain(host, b"_-");
    is_bare_name || is_loopback(host)
}

/// Whether `frame` is only a login at a host that [`is_nearby`].
pub fn is_nearby_login(frame: &[u8]) -> bool {
    let url =
        UrlParts::parse(frame).filter(|url| url.password.is_some() && url.host.end == frame.len());
    url.is_some_and(|url| !url.host.is_empty() && is_nearby(without_port(&frame[url.host])))
}

fn is_loopback(address: &[u8]) -> bool {
    String::from_utf8_lossy(address)
        .parse()
        .is_ok_and(|rule: HostRule| rule.is_loopback())
}

fn is_plain(text: &[u8], signs: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || signs.contains(byte))
}

fn is_harmless(parameter: &[u8]) -> bool {
    let parameter = String::from_utf8_lossy(parameter).to_ascii_lowercase();
    let (name, value) = parameter.split_once('=').unwrap_or_default();
    let is_tuning = TUNING.contains(&name) && is_plain(value.as_bytes(), b"_-.");
    parameter.is_empty() || is_tuning || STRICT.contains(&parameter.as_str())
}

#[test]
fn a_frame_changes_with_anything_that_may_choose_a_server() {
    let frame = |rest: &str| of(format!("postgres://app:HUSHFAKE@{rest}").as_bytes());
    for same in [
        "db.test",
        "db.test:5433/two",
        "db.test/one?schema=public&sslmode=require",
    ] {
        assert_eq!(frame(same), frame("db.test/one"), "{same}");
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
        assert_ne!(frame(other), frame("db.test/one"), "{other}");
    }
    assert_ne!(frame("localhost:5432/one"), frame("localhost:5433/one"));
}
