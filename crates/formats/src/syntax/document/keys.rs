//! Chooses the name by which a setting is judged.
//!
//! Any JSON or YAML file is read, and most of them use words such as `key`, `token` and `password`
//! for something else. So a name counts only if its value could be what the name says.

use hushgate_core::name::{self, Hint};
use hushgate_core::text;
use hushgate_core::url::UrlParts;

use crate::classify::{is_name_like, is_plain_setting};
use crate::spans::{is_spelled_with, split_once};

/// The names that only say "this is the value of what is above".
const EMPTY_WORDS: [&str; 3] = ["value", "default", "values"];

/// The words that, before `key` or `token`, leave no doubt.
#[rustfmt::skip]
const FIRM_KINDS: [&str; 14] = [
    "api", "secret", "access", "private", "master", "encryption", "signing", "auth", "refresh",
    "bot", "admin", "license", "account", "app",
];

/// The words which say that a value is the name of a secret, or a place in a list of results.
const POINTING_WORDS: [&str; 5] = ["existing", "ref", "pull", "continuation", "pagination"];

/// The names, as lower-case words, of other such places, and of ciphertexts.
const POINTING_NAMES: [&str; 5] = [
    "next token",
    "next page token",
    "page token",
    "next sync token",
    "secure",
];

/// The last words of names that records and data use for ids and digests.
const DATA_WORDS: [&str; 4] = ["key", "keys", "sig", "signature"];

/// How the names of Kubernetes Secrets, and of their entries, end.
const NAME_ENDINGS: [&str; 5] = ["-secret", "-secrets", "-password", "-credentials", "-tls"];

const SHORTEST_TOKEN: usize = 8;

/// A value under a doubtful name is a secret from this length, if this percentage is random.
const SHORTEST_GENERATED: usize = 16;
const GENERATED_RANDOMNESS: usize = 50;

/// How much of a value is random, in percent, if only the name above its own is a secret's.
const ISSUED_RANDOMNESS: usize = 65;

/// A shorter value under a name such as `password_policy` or `pin` is a setting.
const SHORTEST_PASSWORD: usize = 4;

/// Where a value stands.
#[derive(Clone, Copy)]
pub struct Place<'n> {
    /// The last part of its name.
    pub own: &'n str,
    /// The part before that, if there is one.
    pub above: &'n str,
    /// Whether it is a member of one of many records.
    pub is_in_record: bool,
}

impl Place<'_> {
    /// Returns the name that says most about the value.
    pub fn name(&self) -> String {
        let is_own = |words: &[&str]| words.iter().any(|word| self.own.eq_ignore_ascii_case(word));
        if is_own(&EMPTY_WORDS) && !self.above.is_empty() {
            self.above.to_owned()
        } else if is_own(&["key", "keys"]) && !self.above.is_empty() {
            // `api.key` is a secret, and `cache.key` is not.
            format!("{}_{}", self.above, self.own)
        } else {
            self.own.to_owned()
        }
    }
}

/// Returns the name by which to judge a setting's `value`, or nothing if its own misleads.
pub fn of_setting(place: Place, value: &[u8]) -> String {
    let name = place.name();
    let hint = name::hint(name.as_bytes());
    if !hint.is_secret() && !name::mention(name.as_bytes()).is_secret() {
        if is_joined_password(&name, value) {
            return "password".to_owned();
        }
        // Under `api_keys`, the names are those of services.
        let is_listed = hint == Hint::Neutral && name::hint(place.above.as_bytes()).is_secret();
        if is_listed && is_issued(value) && !points_elsewhere(place) {
            return place.above.to_owned();
        }
        return name;
    }

    let is_credible = if points_elsewhere(place) {
        is_generated(value) && hint == Hint::Password
    } else {
        could_be_secret(place, &name, value)
    };
    if is_credible { name } else { String::new() }
}

/// Returns whether a `value` that was picked from a comment or a script is more than prose or code.
pub fn is_more_than_prose(value: &[u8]) -> bool {
    let credential = match UrlParts::parse(value).and_then(|url| url.password) {
        Some(password) => &value[password],
        None => value,
    };
    let has_digit = credential.iter().any(u8::is_ascii_digit);
    let is_words = is_spelled_with(credential, b" _-.,:;()[]'\"`$>") && !has_digit;
    let is_wordy = is_words && !text::is_random(credential, GENERATED_RANDOMNESS);
    let is_sentence =
        credential.split(u8::is_ascii_whitespace).count() > 2 && !value.contains(&b'=');
    !is_wordy && !is_sentence && !is_plain_setting(credential) && !text::is_sample(credential)
}

/// Returns whether `name` is such as `dbpass`. `bypass` ends alike, so `value` must bear it out.
fn is_joined_password(name: &str, value: &[u8]) -> bool {
    const OTHER_WORDS: [&str; 5] = ["bypass", "compass", "overpass", "renderpass", "subpass"];

    let name = name.to_ascii_lowercase();
    ["pass", "pwd"].iter().any(|end| name.ends_with(end))
        && !OTHER_WORDS.iter().any(|word| name.ends_with(word))
        && is_more_than_prose(value)
        && is_unlike_a_name(value)
}

/// Returns whether only a generator would make `value`.
pub fn is_generated(value: &[u8]) -> bool {
    value.len() >= SHORTEST_GENERATED
        && !value.iter().any(u8::is_ascii_whitespace)
        && text::is_random(value, GENERATED_RANDOMNESS)
}

/// Returns whether `value` is spelled as tokens are, and is no pattern, constant or class's name.
fn is_issued(value: &[u8]) -> bool {
    is_generated(value)
        && is_spelled_with(value, b"-_+/=.:")
        && text::is_random(value, ISSUED_RANDOMNESS)
        && value.iter().any(u8::is_ascii_digit)
}

fn could_be_secret(place: Place, name: &str, value: &[u8]) -> bool {
    if value.starts_with(b"-----BEGIN") || matches!(value, [b'{', .., b'}']) {
        return true;
    }
    if is_version(value) || is_name_of_a_variable(value) {
        return false;
    }

    let words = words_of(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_one_word = !credential_in(value).iter().any(u8::is_ascii_whitespace);
    match words[..] {
        [.., last] if last != "pin" && name::hint(last.as_bytes()) == Hint::Password => {
            !is_label(value)
        }
        [.., kind, "key" | "token"] if FIRM_KINDS.contains(&kind) => is_firm_token(value),
        [.., last] if last.ends_with("secret") || last.ends_with("apikey") => is_firm_token(value),
        _ if is_name_of_a_class(value) => false,
        [.., last] if DATA_WORDS.contains(&last) => {
            let is_bare = DATA_WORDS
                .iter()
                .any(|word| place.own.eq_ignore_ascii_case(word));
            if is_bare {
                return is_generated(value) && !place.is_in_record;
            }
            is_unlike_a_name(value) && (is_one_word || is_salt(value))
        }
        _ if !is_one_word => is_salt(value),
        _ if name::mention(name.as_bytes()) == Hint::Password => {
            value.len() >= SHORTEST_PASSWORD && !is_plain_setting(value)
        }
        _ => is_unlike_a_name(credential_in(value)),
    }
}

fn is_firm_token(value: &[u8]) -> bool {
    let is_a_secrets_name = is_name_like(value)
        && NAME_ENDINGS
            .iter()
            .any(|end| value.ends_with(end.as_bytes()));
    !is_a_secrets_name && !is_label(value)
}

/// Returns whether `value` is random although it has spaces, as WordPress's keys and salts are.
fn is_salt(value: &[u8]) -> bool {
    value.is_ascii() && text::is_random(value, GENERATED_RANDOMNESS) && !is_label(value)
}

fn is_unlike_a_name(value: &[u8]) -> bool {
    // `Jobs[-1].id` and `aws.auth#sigv4` are paths.
    let is_path =
        is_spelled_with(value, b".[]#-_") && value.contains(&b'.') && !is_generated(value);
    value.len() >= SHORTEST_TOKEN && !is_path && !is_plain_setting(value) && !is_name_like(value)
}

/// Returns what follows the scheme of an `Authorization` header, or else all of `value`.
fn credential_in(value: &[u8]) -> &[u8] {
    match split_once(value, b' ') {
        Some((scheme, credential)) if scheme.iter().all(u8::is_ascii_alphabetic) => credential,
        _ => value,
    }
}

/// Returns whether `value` is a text for people, such as "Enter your password" or "Passwort".
fn is_label(value: &[u8]) -> bool {
    let Ok(label) = str::from_utf8(value) else {
        return false;
    };
    let is_prose = label
        .chars()
        .all(|letter| letter.is_alphabetic() || " .,:!?'-()".contains(letter));
    let is_sentence = label.contains(' ')
        && (label.starts_with(char::is_uppercase) || name::mention(value).is_secret());
    let is_heading = label.starts_with("Passw") || label.ends_with(" phrase here");
    is_prose && (is_sentence || is_heading)
}

/// Returns whether `value` is such as `^9.0.0` or `>=1.2`.
fn is_version(value: &[u8]) -> bool {
    value.contains(&b'.')
        && value
            .iter()
            .all(|byte| byte.is_ascii_digit() || b".^~<>=*|, xv".contains(byte))
}

/// Returns whether `value` is such as `django.contrib.auth.hashers.PBKDF2PasswordHasher`.
fn is_name_of_a_class(value: &[u8]) -> bool {
    let Some(dot) = memchr::memrchr(b'.', value) else {
        return false;
    };
    let (package, class) = (&value[..dot], &value[dot + 1..]);
    let is_in_package = |byte: &u8| byte.is_ascii_lowercase() || b"._".contains(byte);
    package.contains(&b'.')
        && package.iter().all(is_in_package)
        && class.first().is_some_and(u8::is_ascii_uppercase)
        && is_spelled_with(class, b"_")
}

/// Returns whether `value` is such as `DB_PASSWORD`.
fn is_name_of_a_variable(value: &[u8]) -> bool {
    value.contains(&b'_')
        && value
            .iter()
            .all(|&byte| byte.is_ascii_uppercase() || byte == b'_')
        && name::mention(value).is_secret()
}

fn points_elsewhere(place: Place) -> bool {
    let own = words_of(place.own);
    own.iter()
        .any(|word| POINTING_WORDS.contains(&word.as_str()))
        || POINTING_NAMES.contains(&own.join(" ").as_str())
        || words_of(place.above)
            .last()
            .is_some_and(|word| word == "ref")
}

/// Lists the words of `name` in lower case.
pub fn words_of(name: &str) -> Vec<String> {
    text::words(name.as_bytes())
        .map(|word| name[word].to_ascii_lowercase())
        .collect()
}
