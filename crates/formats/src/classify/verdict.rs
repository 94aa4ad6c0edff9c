//! Judges a value as a whole, by its key and by how it looks.

use std::ops::Range;

use hushgate_core::name::{self, Hint};
use hushgate_core::url::UrlParts;
use hushgate_core::{managed, text};
use hushgate_redact::token_label;

use super::mentions::{has_generated_piece, is_only_a_mention, names_a_group};
use super::plain::{self, is_always_setting, is_plain_setting};
use super::shown_names::names_something;
use super::{DefaultClass, is_name_like};
use crate::holds;

/// A round number of up to this many digits, under a key such as `MAX_TOKENS`, is a count.
const LONGEST_COUNT: usize = 6;

/// The lengths of a password that is too short to be found as a fragment of a longer value.
const SHORT_PASSWORD: Range<usize> = 8..12;

/// A shorter number under a setting's name may be an id or a time.
const SHORTEST_GENERATED_NUMBER: usize = 14;

/// How much of a generated value is random, in percent.
const GENERATED_RANDOMNESS: usize = 50;

/// How much of a value is random, in percent, if a mention of a token in its key gives it away.
const MISNAMED_RANDOMNESS: usize = 40;

/// Returns whether the `value` of `key`, which is not empty, is a secret.
pub fn is_secret(key: &str, value: &[u8], default_class: DefaultClass) -> bool {
    match default_class {
        DefaultClass::Declared => return true,
        DefaultClass::Credential => return !plain::is_reference(value),
        DefaultClass::Setting | DefaultClass::Secret => {}
    }

    let is_pem = value.starts_with(b"-----BEGIN");
    if token_label(value).is_some() || (is_pem && has_private_key(value)) {
        return true;
    }

    let hint = name::hint(key.as_bytes());
    if hint == Hint::Setting && is_misnamed(key, value, default_class) {
        return true;
    }
    let needs_a_name = default_class == DefaultClass::Setting;
    if needs_a_name && !hint.is_secret() {
        let is_in_a_group = hint == Hint::Neutral && names_a_group(key);
        return is_in_a_group && !is_always_setting(value) && has_generated_piece(value);
    }
    if is_pem || is_always_setting(value) || (needs_a_name && is_only_a_mention(key, value)) {
        return false;
    }

    match hint {
        Hint::Password => true,
        Hint::Token => value.len() > LONGEST_COUNT || !plain::is_round(value),
        Hint::Neutral => {
            let is_name = is_name_like(value) && names_something(key);
            !is_name && !is_plain_setting(value) && !names_code(key, value)
        }
        // A setting's name does not excuse a value that only a generator makes.
        Hint::Setting => {
            let mut pieces = value.split(|byte| b" ,-./:".contains(byte));
            !plain::is_address(value) && pieces.any(is_generated)
        }
    }
}

/// Returns whether `value` would be a strong secret as a whole, under some other name.
pub fn could_be_a_secret(value: &[u8]) -> bool {
    value.len() >= SHORT_PASSWORD.start
        && !is_plain_setting(value)
        && !is_always_setting(value)
        && !is_name_like(value)
        && UrlParts::parse(value).is_none()
        && !managed::is_not_secret("", value)
}

/// Returns whether `value` is the code that a framework starts, as in `FLASK_APP=shop:create_app`.
fn names_code(key: &str, value: &[u8]) -> bool {
    let mut names = value.split(|byte| b".:/".contains(byte));
    (key.ends_with("_APP") || key.ends_with("_MODULE")) && names.all(is_name_like)
}

/// Returns whether `key` only ends like a setting's name, as `PASSWORD_DB` does.
fn is_misnamed(key: &str, value: &[u8], default_class: DefaultClass) -> bool {
    let is_telling = match name::mention(key.as_bytes()) {
        Hint::Password => !key.ends_with("PWD"),
        Hint::Token => {
            default_class == DefaultClass::Secret && text::is_random(value, MISNAMED_RANDOMNESS)
        }
        Hint::Setting | Hint::Neutral => false,
    };
    is_telling
        && value.len() >= SHORT_PASSWORD.start
        && !is_always_setting(value)
        && !is_plain_setting(value)
        && !plain::is_lower_case_name(value)
        && (default_class == DefaultClass::Secret || !is_only_a_mention(key, value))
}

/// Returns whether only a generator would make `piece`.
pub fn is_generated(piece: &[u8]) -> bool {
    let shortest = if piece.iter().all(u8::is_ascii_digit) {
        SHORTEST_GENERATED_NUMBER
    } else {
        SHORT_PASSWORD.end
    };
    piece.is_ascii()
        && text::is_random(piece, GENERATED_RANDOMNESS)
        && (piece.len() >= shortest || is_short_password(piece))
        && !is_name_like(piece)
}

/// Returns whether `piece` is a password too short to be found as a fragment of a longer value.
pub fn is_short_password(piece: &[u8]) -> bool {
    SHORT_PASSWORD.contains(&piece.len())
        && piece.iter().any(u8::is_ascii_digit)
        && piece.iter().any(u8::is_ascii_lowercase)
        && piece.iter().any(u8::is_ascii_uppercase)
        && text::is_random(piece, GENERATED_RANDOMNESS)
}

/// Returns whether `text` has the label of a private key in PEM form.
pub fn has_private_key(text: &[u8]) -> bool {
    holds(text, b"PRIVATE KEY")
}
