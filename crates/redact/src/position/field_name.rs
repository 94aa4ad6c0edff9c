//! Decides whether a name in someone's code or data promises a credential.
//!
//! Most keys and tokens are something else. The name is split into words, which lists then judge:
//!
//! | Name | Credential? |
//! |---|---|
//! | `apiKey`, `secret_key_base`, `STRIPE_KEY` | yes |
//! | `ticketmaster_key`, `stripe.key` | yes: a name that is no word is taken for a service's |
//! | `public_key`, `password_hash` | no: a word denies it |
//! | `nextPageToken` | no: it marks a position |
//! | `cache_key` | no: no word says which kind of key |
//! | `token_owner` | no: the last word says what it is |

use std::ops::Range;

use hushgate_core::name::{self, Hint};
use hushgate_core::text;

use crate::{runs, shapes};

/// Words which say that a value is public, derived or made up.
#[rustfmt::skip]
const NOT_CREDENTIALS: &[&str] = &[
    "public", "pub", "publishable", "hash", "hashed", "digest", "checksum", "fingerprint",
    "signature", "example", "sample", "dummy", "fake", "mock", "expected", "invalid", "csrftoken",
    "csrfmiddlewaretoken",
];

/// Words which say that a token marks a position, a version or a request.
#[rustfmt::skip]
const BOOKMARKS: &[&str] = &[
    "next", "page", "starting", "continuation", "pagination", "sync", "idempotency", "change",
    "lock", "update", "request", "csrf", "xsrf", "authenticity",
];

/// Words which say that a key is a credential, and not the key of a map.
#[rustfmt::skip]
const KINDS_OF_KEY: &[&str] = &[
    "api", "access", "private", "app", "account", "master", "license", "encryption", "signing",
    "subscription", "admin", "decryption", "deploy", "developer", "integration",
    "licence", "service", "shared", "write",
];

/// Words that may follow the telling word, as in `secretValue` and `secret_key_base`.
#[rustfmt::skip]
const SUFFIXES: &[&str] = &[
    "value", "string", "str", "base", "hex", "b", "prod", "production", "live", "staging", "dev",
];

/// Words that put a name beyond doubt. Without one, a UUID is an identifier.
const KINDS_OF_UUID: &[&str] = &[
    "api", "apikey", "access", "auth", "refresh", "secret", "password",
];

/// How much of a password must be unguessable.
const PASSWORD_PERCENT: usize = 45;
/// How much of a token or a key must be unguessable.
const TOKEN_PERCENT: usize = 50;
const SHORTEST_TOKEN: usize = 16;
/// The shortest key under the name of a service.
const SHORTEST_SERVICE_KEY: usize = 20;
/// How far before a name the word that qualifies it may start.
const LONGEST_QUALIFIER: usize = 24;

/// Returns whether the name at `range` of `text` promises a secret, and `value` is long and random
/// enough to be that kind of secret.
pub fn suits(text: &[u8], range: Range<usize>, value: &[u8]) -> bool {
    if is_in_path(text, &range) {
        return false;
    }

    let written = &text[with_qualifier(text, range)];
    let lower = String::from_utf8_lossy(written).to_ascii_lowercase();
    let words = text::words(written).map(|word| &lower[word]).collect();
    let name = FieldName {
        written,
        lower: &lower,
        words,
    };
    // In a signed URL, this is the id of a key and its scope.
    let is_scope = matches!(name.words[..], ["x", "amz" | "goog", "credential"]);
    if name.has(NOT_CREDENTIALS) || name.is_bookmark() || is_scope {
        return false;
    }

    // A variable of the environment holds a setting, so its name is taken at its word.
    // A constant such as `KEY_FOR_THEME` holds the name of a setting.
    if !name.is_variable()
        || (name.words[0] == "key" && name.is_plain_key() && name.words.len() > 2)
    {
        let is_doubtful = name.is_plain_key() || (is_uuid(value) && !name.has(KINDS_OF_UUID));
        let is_of_service = || value.len() >= SHORTEST_SERVICE_KEY && name.names_service();
        if !name.ends_tellingly() || (is_doubtful && !is_of_service()) {
            return false;
        }
    }

    match name::hint(written) {
        Hint::Password => text::is_random(value, PASSWORD_PERCENT),
        Hint::Token => value.len() >= SHORTEST_TOKEN && text::is_random(value, TOKEN_PERCENT),
        Hint::Setting | Hint::Neutral => false,
    }
}

/// Returns whether the name at `range` of `text` ends in a word for a password.
pub fn names_password(text: &[u8], range: Range<usize>) -> bool {
    let written = &text[range.clone()];
    let Some(last) = text::words(written).last() else {
        return false;
    };
    let is_denied = |word: Range<usize>| {
        let word = &written[word];
        NOT_CREDENTIALS
            .iter()
            .any(|listed| word.eq_ignore_ascii_case(listed.as_bytes()))
    };
    // Alone, `pass` is as often a round of a compiler or a renderer.
    let is_clear = last.len() > "pass".len()
        || name::is_variable(written) && !written.iter().any(u8::is_ascii_lowercase);

    name::hint(&written[last]) == Hint::Password
        && is_clear
        && name::hint(written) == Hint::Password
        && !text::words(written).any(is_denied)
        && !is_in_path(text, &range)
}

/// Returns `name` with the word before it, where that is part of it: `API key`, `stripe.key`.
fn with_qualifier(text: &[u8], name: Range<usize>) -> Range<usize> {
    let written = &text[name.clone()];
    let is_lone = written.eq_ignore_ascii_case(b"key") || written.eq_ignore_ascii_case(b"token");
    let [before @ .., sign @ (b' ' | b'.')] = &text[..name.start] else {
        return name;
    };
    let length = runs::trailing(before, LONGEST_QUALIFIER, |byte| byte.is_ascii_alphabetic());
    let word = String::from_utf8_lossy(&before[before.len() - length..]).to_ascii_lowercase();

    let qualifies = *sign == b'.'
        || word == "secret"
        || KINDS_OF_KEY.contains(&word.as_str())
        || NOT_CREDENTIALS.contains(&word.as_str())
        || BOOKMARKS.contains(&word.as_str());
    if is_lone && qualifies {
        name.start - 1 - length..name.end
    } else {
        name
    }
}

/// A name, and its words.
struct FieldName<'n> {
    written: &'n [u8],
    lower: &'n str,
    /// The words, in lower case.
    words: Vec<&'n str>,
}

impl FieldName<'_> {
    /// Returns whether any of its words is in `list`.
    fn has(&self, list: &[&str]) -> bool {
        self.words.iter().any(|word| list.contains(word))
    }

    fn is_bookmark(&self) -> bool {
        self.has(&["token"]) && self.has(BOOKMARKS) && !self.has(&["secret"])
    }

    /// Returns whether it is several words in capitals, as a variable of the environment is.
    fn is_variable(&self) -> bool {
        self.words.len() > 1
            && name::is_variable(self.written)
            && !self.written.iter().any(u8::is_ascii_lowercase)
    }

    /// Returns whether nothing but the word `key` hints at a secret.
    fn is_plain_key(&self) -> bool {
        self.has(&["key", "keys"])
            && name::hint(self.lower.replace("key", "").as_bytes()) == Hint::Neutral
            && !self.has(KINDS_OF_KEY)
    }

    /// Returns whether it starts with the name of a provider, or with a word that is no word.
    fn names_service(&self) -> bool {
        const SHORTEST_NAME: usize = 5;

        let [first, _, ..] = self.words[..] else {
            return false;
        };
        let is_unknown = first.len() >= SHORTEST_NAME && !text::is_ordinary_word(first.as_bytes());
        (is_unknown || shapes::is_provider(first))
            && !self.has(&["site", "project", "event", "consumer"])
    }

    /// Returns whether its last word hints at a secret, or is a suffix that may follow such a word.
    fn ends_tellingly(&self) -> bool {
        self.words
            .last()
            .is_some_and(|last| name::hint(last.as_bytes()).is_secret() || SUFFIXES.contains(last))
    }
}

/// Returns whether the `name` is a step in a path, as in `a/token`, `a::token` or `a:token:b`.
fn is_in_path(text: &[u8], name: &Range<usize>) -> bool {
    match text[..name.start] {
        [.., b'/'] | [.., b':', b':'] => true,
        [.., b':'] => matches!(text[name.end..], [b':', b'!'..=b'~', ..]),
        _ => false,
    }
}

/// Returns whether `value` starts with a UUID, or with one that lacks a character.
fn is_uuid(value: &[u8]) -> bool {
    const LENGTH: usize = 36;
    const DASHES: usize = 4;

    value.len() >= LENGTH - 1
        && value
            .iter()
            .take(LENGTH)
            .filter(|&&byte| byte == b'-')
            .count()
            == DASHES
        && value
            .iter()
            .take(LENGTH - 1)
            .all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::VALUE;

    fn name_suits(name: &str, value: &str) -> bool {
        suits(name.as_bytes(), 0..name.len(), value.as_bytes())
    }

    #[test]
    fn only_some_keys_and_tokens_are_credentials() {
        for name in [
            "apiKey",
            "secret_key_base",
            "STRIPE_KEY",
            "password",
            "ticketmaster_key",
            "stripeKey",
            "next_secret_token",
        ] {
            assert!(name_suits(name, VALUE), "{name}");
        }
        for name in [
            "public_key",
            "PASSWORD_HASH",
            "nextPageToken",
            "cache_key",
            "token_owner",
            "X-Amz-Credential",
            "oauth_consumer_key",
        ] {
            assert!(!name_suits(name, VALUE), "{name}");
        }
    }

    #[test]
    fn a_token_must_be_longer_than_a_password() {
        assert!(name_suits("password", &VALUE[..8]));
        assert!(!name_suits("token", &VALUE[..15]));
        assert!(name_suits("token", &VALUE[..16]));
    }

    #[test]
    fn a_uuid_needs_a_name_beyond_doubt() {
        let uuid = ["7c19e5b3", "8d2f", "4a61", "9e07", "5b83d1c6f294"].join("-");
        assert!(!name_suits("token", &uuid));
        assert!(name_suits("refresh_token", &uuid));
    }

    #[test]
    fn a_step_in_a_path_is_no_field() {
        assert!(!suits(b"a/token=", 2..7, VALUE.as_bytes()));
        assert!(!suits(b"a:token:b", 2..7, VALUE.as_bytes()));
        assert!(suits(b"1:token: ", 2..7, VALUE.as_bytes()));
    }
}
