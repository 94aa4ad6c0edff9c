//! Chooses what the example has in the place of a value, going by the key's name.

use hushgate_core::{name, url};
use hushgate_formats::classify::is_plain_setting;

/// The words that make a name a secret's, wherever they stand in it.
const SECRET: [&str; 21] = [
    "SECRET",
    "SECRETS",
    "TOKEN",
    "KEY",
    "PASSWORD",
    "PASSWD",
    "PWD",
    "PASS",
    "PIN",
    "CODE",
    "AUTH",
    "CREDENTIAL",
    "CREDENTIALS",
    "PRIVATE",
    "CERT",
    "SIGNATURE",
    "SIGNING",
    "SALT",
    "NONCE",
    "SEED",
    "APIKEY",
];

/// The first words of the names of switches.
const SWITCH: [&str; 12] = [
    "ENABLE", "ENABLED", "USE", "IS", "HAS", "ALLOW", "ALLOWED", "DEBUG", "VERBOSE", "STRICT",
    "FORCE", "FORCED",
];

/// The first words of the names of amounts.
const AMOUNT: [&str; 16] = [
    "TIMEOUT",
    "RETRIES",
    "MAX",
    "MIN",
    "SIZE",
    "LIMIT",
    "WORKERS",
    "THREADS",
    "POOL",
    "BATCH",
    "INTERVAL",
    "DELAY",
    "TTL",
    "DURATION",
    "CONCURRENCY",
    "BACKOFF",
];

/// Tells whether `key` may be the name of a secret. It takes more names for that than masking does.
pub(super) fn is_secret_name(key: &str) -> bool {
    key.split(['_', '-', '.'])
        .any(|word| is_among(&SECRET, word))
        || name::hint(key.as_bytes()).is_secret()
}

/// Returns what the example has for `value`.
///
/// A switch or a plain amount stays as it is, and a web address becomes a made-up one. Any other
/// value becomes empty.
pub(super) fn placeholder<'v>(key: &str, value: &'v str) -> &'v str {
    if is_secret_name(key) {
        ""
    } else if matches!(url::scheme(value.as_bytes()), Some(b"http" | b"https")) {
        "https://example.com"
    } else if is_switch(key, value) || is_amount(key, value) {
        value
    } else {
        ""
    }
}

fn is_switch(key: &str, value: &str) -> bool {
    matches!(value, "true" | "false") && is_among(&SWITCH, first_word(key))
}

fn is_amount(key: &str, value: &str) -> bool {
    let names_port = key.split('_').any(|word| word.eq_ignore_ascii_case("PORT"));
    (names_port || is_among(&AMOUNT, first_word(key)))
        && value.bytes().all(|byte| byte.is_ascii_digit())
        && is_plain_setting(value.as_bytes())
}

fn first_word(key: &str) -> &str {
    key.split('_').next().unwrap_or_default()
}

/// Tells whether `list` has `word`, in any letter case.
fn is_among(list: &[&str], word: &str) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_switches_and_plain_amounts_keep_their_values() {
        for (key, value, expected) in [
            ("DEBUG", "true", "true"),
            ("db_port", "5432", "5432"),
            ("MAX_JOBS", "8", "8"),
            ("API_URL", "http://intranet/a", "https://example.com"),
            ("AUTH_URL", "http://intranet/a", ""),
            ("DATABASE", "postgres://db/a", ""),
            ("USE_AUTH", "true", ""),
            ("BETA", "true", ""),
            ("ACCOUNT", "8", ""),
            ("MAX_JOBS", "48291736", ""),
        ] {
            assert_eq!(placeholder(key, value), expected, "{key}={value}");
        }
    }
}
