//! Whether a name in someone's code or data promises a credential. Most keys and tokens are something else.

use std::ops::Range;

use hushgate_core::name::{self, Hint};
use hushgate_core::text;

#[rustfmt::skip]
const NOT_CREDENTIALS: &[&str] = &[
    "public", "pub", "publishable", "hash", "hashed", "digest", "checksum", "fingerprint", "signature", "example",
    "sample", "dummy", "fake", "mock", "expected", "invalid", "csrftoken", "csrfmiddlewaretoken",
];
/// Tokens that mark a position, a version or a request.
#[rustfmt::skip]
const BOOKMARKS: &[&str] = &[
    "next", "page", "starting", "continuation", "pagination", "sync", "idempotency", "change", "lock", "update",
    "request", "csrf", "xsrf", "authenticity",
];
#[rustfmt::skip]
const KINDS_OF_KEY: &[&str] = &[
    "api", "access", "private", "app", "account", "master", "license", "encryption", "signing", "subscription",
];
/// May follow the telling word: `secretValue`, `secret_key_base`.
const SUFFIXES: &[&str] = &[
    "value",
    "string",
    "str",
    "base",
    "hex",
    "b",
    "prod",
    "production",
    "live",
    "staging",
    "dev",
];
/// A UUID is an identifier, unless its name is beyond doubt.
const KINDS_OF_UUID: &[&str] = &[
    "api", "apikey", "access", "auth", "refresh", "secret", "password",
];

/// Whether the name promises a secret, and `value` is long and random enough to be that kind.
pub fn suits(text: &[u8], name: Range<usize>, value: &[u8]) -> bool {
    let is_in_path = match text[..name.start] {
        [.., b'/'] | [.., b':', b':'] => true,
        [.., b':'] => matches!(text[name.end..], [b':', b'!'..=b'~', ..]),
        _ => false,
    };
    let name = &text[name];
    let lower = String::from_utf8_lossy(name).to_ascii_lowercase();
    let words: Vec<&str> = text::words(name).map(|word| &lower[word]).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let is_variable =
        words.len() > 1 && name::is_variable(name) && !name.iter().any(u8::is_ascii_lowercase);
    let ends_tellingly = words
        .last()
        .is_some_and(|last| name::hint(last.as_bytes()).is_secret() || SUFFIXES.contains(last));
    let is_plain_key = has(&["key", "keys"])
        && name::hint(lower.replace("key", "").as_bytes()) == Hint::Neutral
        && !has(KINDS_OF_KEY);
    let is_uuid = value.len() >= 35
        && value.iter().take(36).filter(|&&byte| byte == b'-').count() == 4
        && value
            .iter()
            .take(35)
            .all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    match name::hint(name) {
        _ if is_in_path
            || has(NOT_CREDENTIALS)
            || (has(&["token"]) && has(BOOKMARKS) && !has(&["secret"])) =>
        {
            false
        }
        _ if !is_variable
            && (is_plain_key || !ends_tellingly || (is_uuid && !has(KINDS_OF_UUID))) =>
        {
            false
        }
        Hint::Password => text::is_random(value, 45),
        Hint::Token => value.len() >= 16 && text::is_random(value, 50),
        Hint::Setting | Hint::Neutral => false,
    }
}
