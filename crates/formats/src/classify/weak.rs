//! Recognises the secrets that are too common to hide everywhere, such as `postgres` or `123456`.

use hushgate_core::{name, text};

use super::is_name_like;

/// A value with fewer characters turns up in any output.
const FEWEST_CHARACTERS: usize = 4;

const LONGEST_WEAK_VALUE: usize = 64;

/// Returns whether hiding the `value` of `key` everywhere would damage ordinary output.
pub fn is_weak(key: &str, value: &[u8]) -> bool {
    let characters = String::from_utf8_lossy(value)
        .chars()
        .filter(|character| !character.is_whitespace())
        .count();
    if characters < FEWEST_CHARACTERS {
        return true;
    }
    if value.len() > LONGEST_WEAK_VALUE {
        return false;
    }

    text::is_common_word(value)
        || text::is_ordinary_word(value)
        || is_run(value)
        || is_sample(value)
        || is_name_of_a_secret(value)
        || (is_in_key(key, value) && is_name_like(value))
}

/// Returns whether `value` counts up or repeats one character, as `123456` and `aaaa` do.
fn is_run(value: &[u8]) -> bool {
    const LONGEST_RUN: usize = 10;
    // Only the first character is a surprise, and the last of `1234567890`.
    const MOST_SURPRISES: usize = 2;

    let is_one_kind =
        value.iter().all(u8::is_ascii_digit) || value.iter().all(|&byte| byte == value[0]);
    is_one_kind
        && value.len() <= LONGEST_RUN
        && text::surprises(value, 0..value.len()) <= MOST_SURPRISES
        && text::surprises(value, 1..value.len().min(LONGEST_RUN - 1)) == 0
}

/// Returns whether `value` is a few words such as `your-api-key-here`.
fn is_sample(value: &[u8]) -> bool {
    const MOST_WORDS: usize = 5;
    const RANDOMNESS: usize = 30;

    is_words(value)
        && text::is_sample(value)
        && !text::is_random(value, RANDOMNESS)
        && text::words(value).count() <= MOST_WORDS
}

/// Returns whether `value` could itself be the key of a secret, as `my_secret` could.
fn is_name_of_a_secret(value: &[u8]) -> bool {
    const MOST_WORDS: usize = 2;
    const SHORTEST_LISTED_WORD: usize = 3;

    is_words(value)
        && text::words(value)
            .all(|word| word.len() < SHORTEST_LISTED_WORD || text::is_common_word(&value[word]))
        && text::words(value).count() <= MOST_WORDS
        && name::hint(value).is_secret()
}

fn is_words(value: &[u8]) -> bool {
    value
        .iter()
        .all(|byte| byte.is_ascii_alphabetic() || b"-_ ".contains(byte))
}

fn is_in_key(key: &str, value: &[u8]) -> bool {
    let value = String::from_utf8_lossy(value).to_ascii_lowercase();
    key.to_ascii_lowercase().contains(&value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_name_is_weak_only_under_a_key_that_shows_it() {
        assert!(is_weak("REDFINCH_PASSWORD", b"redfinch"));
        assert!(!is_weak("DB_PASSWORD", b"redfinch"));
    }

    #[test]
    fn a_number_is_weak_only_if_it_is_short_or_a_run() {
        for value in ["482", "4 8 2", "1234567890", "0000"] {
            assert!(is_weak("PIN", value.as_bytes()), "{value}");
        }
        for value in ["4829", "12345678901"] {
            assert!(!is_weak("PIN", value.as_bytes()), "{value}");
        }
    }
}
