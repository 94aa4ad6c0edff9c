//! Tells from a text alone whether it looks real, or looks made up for an example.

use hushgate_core::text;
use hushgate_formats::classify::is_round;

/// The values that examples have in the place of any secret.
const STOCK_VALUES: [&str; 6] = ["", "pass", "secret", "token", "todo", "replaceme"];

/// The starts of values such as `your-key` and `replace me`.
const INSTRUCTIONS: [&str; 5] = ["your", "my-", "replace", "insert", "change"];

/// The ends of values that are left unfinished.
const OPEN_ENDS: [&str; 4] = ["...", "xxx", "_", "*"];

/// What the addresses in examples have in them.
const EXAMPLE_HOSTS: [&str; 4] = ["localhost", "127.0.0.1", "0.0.0.0", "example."];

/// The length from which a word may be a token for that reason alone.
const TOKEN_LENGTH: usize = 20;

// The lengths from which a word may be a generator's, by what it is made of.
const GENERATED_LETTERS: usize = 12;
const GENERATED_MIXTURE: usize = 8;
const GENERATED_DIGITS: usize = 6;

// How random a text must be, in the percent that `text::is_random` takes.
const SOMEWHAT_RANDOM: usize = 35;
const RANDOM: usize = 50;
const VERY_RANDOM: usize = 55;

/// Tells whether `value` says itself that it is not real.
pub(super) fn is_made_up(value: &str) -> bool {
    let lower = value.to_lowercase();
    if STOCK_VALUES.contains(&lower.as_str()) || text::is_slot(value.as_bytes()) {
        return true;
    }

    let is_instruction =
        INSTRUCTIONS.iter().any(|start| lower.starts_with(start)) || lower.ends_with("password");
    let says_so = (is_instruction && !has_digit(value))
        || OPEN_ENDS.iter().any(|end| lower.ends_with(end))
        || lower.contains("generate ")
        || text::is_sample(value.as_bytes());
    says_so && !has_generated_word(value)
}

/// Tells whether `value` has, anywhere in it, a host of the kind that examples have.
///
/// This is no test for loopback: it parses no address, and made-up domains count too.
pub(super) fn mentions_example_host(value: &str) -> bool {
    EXAMPLE_HOSTS.iter().any(|host| value.contains(host))
}

pub(super) fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// Returns the first word of `text` that is long, and has both digits and letters.
pub(super) fn first_token(text: &str) -> Option<&str> {
    words(text).find(|word| {
        word.len() >= TOKEN_LENGTH
            && has_digit(word)
            && word.contains(|c: char| c.is_ascii_alphabetic())
    })
}

/// Tells whether `text` is as long and as random as a token, whatever signs it has.
pub(super) fn is_long_and_random(text: &str) -> bool {
    text.len() >= TOKEN_LENGTH && text::is_random(text.as_bytes(), VERY_RANDOM)
}

/// Tells whether what was read as a key looks more like a line of base64.
pub(super) fn is_base64(key: &str) -> bool {
    const SHORTEST: usize = 16;
    key.len() >= SHORTEST
        && key.contains(char::is_lowercase)
        && text::is_random(key.as_bytes(), RANDOM)
}

/// Tells whether any word of `text` looks as if a generator made it.
pub(super) fn has_generated_word(text: &str) -> bool {
    words(text).any(is_generated)
}

fn is_generated(word: &str) -> bool {
    let bytes = word.as_bytes();
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    if digits == 0 {
        return word.len() >= GENERATED_LETTERS && text::is_random(bytes, SOMEWHAT_RANDOM);
    }
    if digits == word.len() {
        return digits >= GENERATED_DIGITS && !is_round(bytes);
    }

    let has_both_cases =
        word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase);
    word.len() >= GENERATED_MIXTURE
        && ((digits > 1 && has_both_cases) || text::is_random(bytes, SOMEWHAT_RANDOM))
}

/// Lists the runs of ASCII letters and digits in `text`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_made_up_if_it_says_so_and_has_no_generated_word() {
        for value in [
            "",
            "TODO",
            "<key>",
            "your-key-here",
            "sk_test_...",
            "root_password",
        ] {
            assert!(is_made_up(value), "{value}");
        }
        for value in [
            "marmalade",
            "changed4u",
            "fakeZq81Lm42...",
            "hunter2password",
        ] {
            assert!(!is_made_up(value), "{value}");
        }
    }
}
